//! Renders Memvault's digest into coding agents' rules files.

mod renderer;
mod report;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use memcli::DirectoryOptions;

use self::renderer::RulesRenderer;

const EXAMPLES: &str = "Examples:
  memrules render zed      Write the digest where Zed reads it
  memrules render --check  Fail if a rendered file is stale
  memrules remove          Remove every digest";

/// Renders Memvault's digest into coding agents' rules files, between two markers.
///
/// Shareable project memories go into the project's files, and personal ones into user-level files.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    places: DirectoryOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Write the digest, and update every managed section in the project
    Render {
        /// [default: those found on this machine; with --check, only existing managed sections]
        #[arg(value_name = "HOST")]
        hosts: Vec<String>,
        /// Change nothing, and exit 1 if a file is not up to date
        #[arg(long)]
        check: bool,
    },
    /// Remove the digest from rules files
    Remove {
        /// [default: all]
        #[arg(value_name = "HOST")]
        hosts: Vec<String>,
    },
    Completions(memcli::Completions),
}

impl Cli {
    fn run_command(&self) -> anyhow::Result<ExitCode> {
        let report = match &self.command {
            Command::Render { hosts, check } => {
                RulesRenderer::new(&self.places)?.render_files(hosts, *check)?
            }
            Command::Remove { hosts } => RulesRenderer::new(&self.places)?.remove_sections(hosts)?,
            Command::Completions(command) => {
                return command.print_script::<Self>().map(|()| ExitCode::SUCCESS);
            }
        };
        report.print_report(self.json)
    }
}

fn main() -> ExitCode {
    memcli::report_exit_status(Cli::parse().run_command())
}
