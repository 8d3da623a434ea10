//! Memvault's hook policy: what to inject, deny or record at each event of a coding agent's session.
//!
//! [`handle_event`] maps a host's event and JSON payload to a [`HookOutput`], in the host's own format. Deliver
//! its text to the host, then record its receipts, so that the session receives each memory only once.
//! [`run_cli`] does the same on standard input and output, with a deadline, and has the installation commands.
//!
//! ```
//! use memcore::{Launch, Vault};
//! use memhosts::{HostEnvironment, Os};
//!
//! # let directories = testkit::TestEnvironment::without_model();
//! # let (home, project) = (&directories.home, &directories.project);
//! let vault = Vault::at(&directories.vault).open();
//! vault.scope(Launch::agent("codex", project)).remember("Deploys need the staging VPN.")?;
//!
//! // `HostEnvironment::from_process` returns the real environment.
//! let environment = HostEnvironment::new(Os::Linux, home);
//! let payload = serde_json::json!({"session_id": "s1", "cwd": project, "source": "startup"}).to_string();
//! let output = memhooks::handle_event(&vault, &environment, "claude", "SessionStart", payload.as_bytes())?;
//! assert!(output.text.contains("Deploys need the staging VPN."));
//! output.record_receipts()?;
//! # assert!(!vault.open_session("claude", Some("s1")).read_receipts()?.is_empty());
//! # anyhow::Ok(())
//! ```

mod browser;
mod commands;
mod hook;
mod rules_files;

use std::process::ExitCode;

use clap::Parser;

pub use self::hook::{HookOutput, handle_event};

/// Runs the `memhooks` program with the process's arguments, and returns its exit status.
///
/// `memhooks run` does not return: it exits the process with status 0.
pub fn run_cli() -> ExitCode {
    if let Some(args) = hook::Args::parse_arguments(std::env::args_os().skip(1)) {
        hook::run_hook(&args);
    }
    memcli::report_exit_status(commands::Cli::parse().run_command())
}
