//! Memvault's command-line interface for users.

mod commands;
mod context;
mod destination;
mod enrichment;
mod erasure;
mod format;
mod help;
mod import_progress;
mod ui;

use std::process::ExitCode;

use clap::Parser;
use memcli::DirectoryOptions;

use self::commands::Command;
use self::context::CommandContext;

const MORE_HELP: &str = "\
Examples:
  memvault add \"Migrations need the direct database URL; the pooler breaks them.\"
  memvault search \"why do migrations fail?\"
  memvault context \"add an index on invoices\"    what an agent would be told

The other programs:
  memhooks   attaches your coding agents; start with `memhooks install`
  memmcp     the MCP server that they run
  memrules   renders the digest into rules files, for agents without hooks
  memgrade   shows from evidence which agent has read what";

/// One memory for all your coding agents, on your own disk.
#[derive(Parser)]
#[command(version, after_help = MORE_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    places: DirectoryOptions,
}

fn main() -> ExitCode {
    let Cli { command, json, places: directories } = help::parse_arguments();
    memcli::report_exit_status(
        CommandContext::new(directories, json).and_then(|context| command.run(&context)),
    )
}
