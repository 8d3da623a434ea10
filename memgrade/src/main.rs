//! Shows which coding agent read what from Memvault.

mod commands;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    memcli::report_exit_status(commands::Cli::parse().run())
}
