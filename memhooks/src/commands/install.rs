//! `memhooks install` and `memhooks uninstall`.

use std::io::{self, Write};
use std::process::ExitCode;

use memcli::{DirectoryOptions, load_environment};
use memhosts::{Host, InstallPlan, InstallReport, ProgramCommands, Registry};
use serde_json::json;

use super::{print_escaped, select_hosts};
use crate::browser::list_extension_sources;

const RECORDING_NOTICE: &str = "
The hooks record receipts on this machine: host, session, turn, memory ids and times, without prompts or memory text.
If you ask for something lasting, that one sentence is kept until your next prompt.
They also keep your prompts and the final answers as history, without secrets or <private> spans. It is searched only
on request, and `memvault history off` stops it for a project.
`memhooks mode observe` never denies or continues, `memhooks mode paused` stops the hooks, and
`memhooks uninstall` removes them.";

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "HOST")]
    hosts: Vec<String>,
    /// Show the diff and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn install_hosts(args: &Args, directories: &DirectoryOptions) -> anyhow::Result<ExitCode> {
    let (environment, vault) = (load_environment()?, directories.open_vault()?);
    let hosts = select_hosts(&args.hosts, directories, |host| environment.is_installed(host))?;
    if hosts.is_empty() {
        memcli::print_note(
            "no host was found; run this again once one is installed, or name it: `memhooks install claude`",
        );
    }
    let commands = ProgramCommands::find_programs(
        &environment,
        vault.get_directory(),
        directories.get_custom_models_directory().as_deref(),
    );
    if !args.dry_run {
        vault.create_directory()?;
    }
    let reports: Vec<_> = hosts
        .iter()
        .map(|host| {
            args.execute_plan(InstallPlan::for_install_with_extension(
                host,
                &environment,
                &commands,
                &list_extension_sources(),
            ))
        })
        .collect();
    let exit_code = args.print_reports(&reports)?;
    if !args.json && hosts.iter().any(|host| host.hooks.is_some()) {
        print_escaped(RECORDING_NOTICE)?;
    }
    if !args.json && args.hosts.is_empty() && !hosts.iter().any(Host::is_web) {
        print_escaped("\nFor ChatGPT, Claude and Gemini in a browser, run `memhooks install browser`.")?;
    }
    if !args.dry_run {
        memcli::fetch_model_if_missing(&vault, directories)?;
        memcli::embed_pending_memories(&vault)?;
    }
    if !args.json {
        let valid_hosts = memcli::load_valid_hosts(vault.get_directory());
        super::import_suggestions::format_suggestions(&valid_hosts, &environment, directories)
            .map(print_escaped)
            .transpose()?;
    }
    Ok(exit_code)
}

pub fn uninstall_hosts(args: &Args, directories: &DirectoryOptions) -> anyhow::Result<ExitCode> {
    let (environment, vault) = (load_environment()?, directories.get_vault_directory()?);
    // An invalid entry in `hosts.toml` must not prevent uninstalling the other hosts.
    let (hosts, errors) = match &args.hosts[..] {
        [] => Registry::load_valid_hosts(&vault),
        names => (select_hosts(names, directories, |_| true)?, Vec::new()),
    };
    let hosts: Vec<_> = hosts.into_iter().filter(|host| host.through.is_none()).collect();
    let reports =
        hosts.iter().map(|host| args.execute_plan(InstallPlan::for_uninstall(host, &environment, &vault)));
    let should_print = |report: &InstallReport| {
        !args.hosts.is_empty() || !report.changes.is_empty() || !report.errors.is_empty()
    };
    let reports: Vec<_> = reports.filter(should_print).collect();
    if reports.is_empty() {
        memcli::print_note("no host was attached");
    }
    let exit_code = args.print_reports(&reports)?;
    errors.into_iter().next().map_or(Ok(exit_code), |error| Err(error.into()))
}

impl Args {
    fn execute_plan(&self, plan: InstallPlan<'_>) -> InstallReport {
        if self.dry_run { plan.preview_changes() } else { plan.apply_changes() }
    }

    fn print_reports(&self, reports: &[InstallReport]) -> anyhow::Result<ExitCode> {
        if self.json {
            let hosts: Vec<_> = reports.iter().map(|report| self.serialize_report(report)).collect();
            memcli::print_json(&json!({ "dry_run": self.dry_run, "hosts": hosts }))?;
        } else {
            for report in reports {
                print_escaped(report)?;
                for change in report.iter_config_changes().filter(|_| self.dry_run) {
                    write!(io::stdout(), "{}", change.format_diff())?;
                }
            }
        }
        Ok(ExitCode::from(u8::from(reports.iter().any(|report| !report.errors.is_empty()))))
    }

    fn serialize_report(&self, report: &InstallReport) -> serde_json::Value {
        let changes = report.changes.iter().map(|change| {
            json!({ "file": change.path, "change": change.get_change_kind(), "diff": self.dry_run.then(|| change.format_diff()) })
        });
        json!({
            "host": report.host,
            "states": report.list_states(),
            "changes": changes.collect::<Vec<_>>(),
            "errors": report.errors.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "missing": report.missing,
            "note": report.note,
        })
    }
}
