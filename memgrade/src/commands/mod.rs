//! Command-line parsing and dispatch.

mod checks;
mod grades;
mod table;
mod turns;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use memcli::{DirectoryOptions, UsageError};
use memcore::Vault;
use memhosts::delivery::DeliveryReport;

const EXAMPLES: &str = "Examples:
  memgrade                   Grade every host
  memgrade codex --since 7d  One host, over the last week
  memgrade who k3v9x0q2mh    Which sessions were given this memory
  memgrade audit -- memmcp   Check the parameters of an MCP server
  memgrade leaks dist/       Search a build for private text";

/// Shows which coding agent read what from Memvault, and exits 1 on a problem.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, override_usage = "memgrade [OPTIONS] [HOST]\n       memgrade [OPTIONS] <COMMAND>")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Grade only this host
    host: Option<String>,
    #[command(flatten)]
    options: GlobalOptions,
}

#[derive(clap::Args)]
struct GlobalOptions {
    /// Exclude turns before this date or age, such as 2026-03-01 or 2h
    #[arg(long, global = true, value_name = "TIME", default_value = "90d")]
    since: String,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    places: DirectoryOptions,
}

#[derive(Subcommand)]
enum Command {
    /// List the latest turns and the memories delivered in each
    Turns(turns::TurnsArgs),
    /// List the sessions that received a memory, and which version
    Who(turns::WhoArgs),
    /// List the parameters through which a model could widen any MCP server's scope
    Audit(checks::AuditArgs),
    /// Search a directory or an archive for private memories, history, secrets and database files
    Leaks(checks::LeaksArgs),
    Completions(memcli::Completions),
}

impl Cli {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let options = &self.options;
        let is_clean = match (self.command, self.host) {
            (None, host) => grades::run(host.as_deref(), options)?,
            (Some(_), Some(host)) => {
                return Err(UsageError(format!("`{host}` cannot come before a command")).into());
            }
            (Some(Command::Turns(turns)), None) => turns.run(options).map(|()| true)?,
            (Some(Command::Who(who)), None) => who.run(options).map(|()| true)?,
            (Some(Command::Audit(audit)), None) => audit.run(options)?,
            (Some(Command::Leaks(leaks)), None) => leaks.run(options)?,
            (Some(Command::Completions(command)), None) => command.print_script::<Self>().map(|()| true)?,
        };
        Ok(ExitCode::from(u8::from(!is_clean)))
    }
}

impl GlobalOptions {
    /// Builds the delivery report for all hosts, or only for `host_filter`.
    fn build_delivery_report(
        &self,
        vault: &Vault,
        host_filter: Option<&str>,
    ) -> anyhow::Result<DeliveryReport> {
        let since = memcli::parse_time(&self.since, vault.get_current_time())
            .map_err(|error| UsageError(error.to_string()))?;
        let (environment, hosts) =
            (memcli::load_environment()?, memcli::select_hosts(vault.get_directory(), &[], |_| true)?);
        let host_filter =
            memcli::select_hosts(vault.get_directory(), host_filter.map(String::from).as_slice(), |_| false)?
                .pop();

        // Ignore errors, so that a read-only vault can be graded.
        _ = vault.remove_old_receipts();
        let mut report = DeliveryReport::build_report(vault, &environment, hosts, since)?;
        if let Some(host_filter) = host_filter {
            report.hosts.retain(|activity| activity.host.id == host_filter.id);
            report.unmatched.clear();
        }
        Ok(report)
    }

    /// Prints `json` if `--json` is set, otherwise the lines that `text` returns.
    fn print_report(
        &self,
        json: &impl serde::Serialize,
        text: impl FnOnce() -> Vec<String>,
    ) -> anyhow::Result<()> {
        if self.json {
            return memcli::print_json(json);
        }
        Ok(writeln!(io::stdout(), "{}", text().join("\n"))?)
    }
}
