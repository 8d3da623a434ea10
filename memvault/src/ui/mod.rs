//! `memvault ui`: serves the web UI on loopback. Its static files are in `assets/`.

mod api;
mod assets;
mod auth;
mod browser_launch;
mod server;
mod tabs;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::Context;
use serde_json::json;

use self::auth::RequestValidator;
use self::server::Server;
use crate::context::CommandContext;

#[derive(clap::Args)]
pub struct UiArgs {
    /// Listen on this port of 127.0.0.1 [default: any that is free]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the address, and serve until Ctrl-C
    #[arg(long)]
    no_open: bool,
}

impl UiArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        // Report an unreadable vault in the terminal instead of the browser.
        context.scope.get_project()?;
        let address = (Ipv4Addr::LOCALHOST, self.port.unwrap_or(0));
        let listener =
            TcpListener::bind(address).with_context(|| format!("could not listen on port {}", address.1))?;
        let validator = RequestValidator::new(listener.local_addr()?.port())?;
        let url = validator.format_url();
        context.print_report(&json!({"url": url}), || {
            format!(
                "Memvault is at {url}\nThe address is the key, so keep it to yourself. Ctrl-C stops serving."
            )
        })?;

        let server = Arc::new(Server::new(context.clone(), validator));
        if !self.no_open {
            let server = server.clone();
            std::thread::spawn(move || match browser_launch::open_in_browser(&url, &server.tabs) {
                Ok(()) => server.stop_after_tabs_close(),
                Err(error) => memcli::print_note(format_args!("open that address yourself; {error:#}")),
            });
        }
        server.serve(listener)
    }
}
