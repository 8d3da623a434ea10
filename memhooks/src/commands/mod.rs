//! The subcommands that a user runs.

mod import_suggestions;
mod install;
mod status;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use memcli::{DirectoryOptions, HookMode};
use memhosts::{Host, Registry};

const EXAMPLES: &str = "Examples:
  memhooks install                  Attach every agent on this machine
  memhooks install codex --dry-run  Show what would change
  memhooks install browser          Set up the browser extension
  memhooks status                   See what is attached, and what is wrong
  memhooks mode paused              Stop the hooks for now";

/// Attaches coding agents to Memvault and handles their hooks.
#[derive(Parser)]
#[command(version, after_help = format!("{EXAMPLES}\n\nHosts: {}", Registry::default().iter_ids().collect::<Vec<_>>().join(", ")))]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    places: DirectoryOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Attach hosts, or repair them [default: those found on this machine]
    Install(install::Args),
    /// Remove everything that install wrote; the vault stays [default: from all hosts]
    Uninstall(install::Args),
    /// Check how hosts are attached; exit 1 on a problem
    Status(status::Args),
    /// Show or set the hook mode
    Mode {
        mode: Option<HookMode>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Handle one hook, with its payload on standard input; always exits 0
    #[command(override_usage = "memhooks run [OPTIONS] <HOST> <EVENT>")]
    Run,
    /// Handle the browser extension's requests; a browser starts this
    BrowserHost,
    Completions(memcli::Completions),
}

impl Cli {
    pub fn run_command(self) -> anyhow::Result<ExitCode> {
        match self.command {
            Command::Install(args) => install::install_hosts(&args, &self.places),
            Command::Uninstall(args) => install::uninstall_hosts(&args, &self.places),
            Command::Status(args) => status::run_status(&args, &self.places),
            Command::Mode { mode, json } => set_mode(mode, json, &self.places),
            Command::BrowserHost => crate::browser::serve_requests(&self.places),
            Command::Completions(command) => command.print_script::<Self>().map(|()| ExitCode::SUCCESS),
            // `main` handles hooks before clap runs. The variant exists only for the help text.
            Command::Run => Ok(ExitCode::SUCCESS),
        }
    }
}

fn set_mode(mode: Option<HookMode>, json: bool, directories: &DirectoryOptions) -> anyhow::Result<ExitCode> {
    let vault = directories.open_vault()?;
    if let Some(mode) = mode {
        mode.write_to_vault(&vault)?;
    }
    let mode = HookMode::read_from_vault(vault.get_directory()).to_string();
    if json {
        memcli::print_json(&serde_json::json!({ "mode": mode }))?;
    } else {
        print_escaped(mode)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the hosts in `names`, or those that match `is_default` if it is empty. A site resolves to the
/// extension's host.
fn select_hosts(
    names: &[String],
    directories: &DirectoryOptions,
    is_default: impl Fn(&Host) -> bool,
) -> anyhow::Result<Vec<Host>> {
    let vault = directories.get_vault_directory()?;
    let mut hosts: Vec<Host> = Vec::new();
    for host in memcli::select_hosts(&vault, names, is_default)? {
        let host = host.through.clone().map_or(Ok(host), |id| Registry::load(&vault)?.get_host(&id))?;
        if hosts.iter().all(|seen| seen.id != host.id) {
            hosts.push(host);
        }
    }
    Ok(hosts)
}

/// Prints `text` with control characters escaped, since it may contain names from untrusted files.
fn print_escaped(text: impl std::fmt::Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", memtext::escape_multiline(&text.to_string()))
}
