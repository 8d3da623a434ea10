//! `memhooks status`.

use std::process::ExitCode;

use memcli::{DirectoryOptions, HookMode, load_environment};
use memcore::{Launch, Vault, Workspace};
use memhosts::{FileError, Host, HostEnvironment, HostIssue, HostIssueKind, HostStatus};
use serde_json::json;

use super::{print_escaped, select_hosts};
use crate::rules_files::{self, SectionStatus};

#[derive(clap::Args)]
pub struct Args {
    /// [default: those found on this machine]
    #[arg(value_name = "HOST")]
    hosts: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run_status(args: &Args, directories: &DirectoryOptions) -> anyhow::Result<ExitCode> {
    let (environment, vault, workspace) =
        (load_environment()?, directories.open_vault()?, directories.find_workspace(&[]));
    let mut statuses = Vec::new();
    for host in select_hosts(&args.hosts, directories, |_| true)? {
        let status = check_host(&host, &environment, &vault, workspace.as_ref());
        let is_relevant = !args.hosts.is_empty() || environment.is_installed(&host) || status.is_attached();
        // Report an issue in a shared workspace file even if only a host that is not installed reads it.
        let is_new =
            |host_issue| statuses.iter().all(|reported: &HostStatus| !reported.findings.contains(host_issue));
        if is_relevant || status.findings.iter().any(is_new) {
            statuses.push(status);
        }
    }
    let vault_problem = vault
        .scope(Launch::for_user(workspace))
        .get_project()
        .err()
        .map(|error| memcli::format_error(&error.into()));
    let has_problems = vault_problem.is_some() || statuses.iter().any(|status| !status.findings.is_empty());
    let result = match (statuses.iter().all(HostStatus::is_complete), has_problems) {
        (false, _) => "incomplete",
        (true, true) => "problems",
        (true, false) => "clean",
    };

    let mode = HookMode::read_from_vault(vault.get_directory()).to_string();
    if args.json {
        memcli::print_json(
            &json!({ "result": result, "mode": mode, "vault_problem": vault_problem, "hosts": statuses }),
        )?;
    } else {
        print_escaped(format_args!("vault: {}\nmode: {mode}", vault.get_directory().display()))?;
        vault_problem
            .iter()
            .try_for_each(|problem| print_escaped(format_args!("  no host can use the vault: {problem}")))?;
        statuses.iter().try_for_each(print_status)?;
        print_escaped(format_args!("result: {result}"))?;
    }
    Ok(ExitCode::from(u8::from(has_problems)))
}

fn check_host(
    host: &Host,
    environment: &HostEnvironment,
    vault: &Vault,
    workspace: Option<&Workspace>,
) -> HostStatus {
    let mut status = HostStatus::check_host(
        host,
        environment,
        vault.get_directory(),
        workspace.map(Workspace::get_directory),
    );
    for file in rules_files::list_files(host, environment, workspace) {
        let issue = match rules_files::check_section(&file, vault, workspace) {
            Ok(SectionStatus::Absent | SectionStatus::Current(_)) => continue,
            Ok(SectionStatus::Stale) => HostIssueKind::StaleRules,
            Err(error) => match error.downcast::<FileError>() {
                Ok(error) => HostIssue::from(error).issue,
                Err(error) => HostIssueKind::Unreadable { reason: memcli::format_error(&error) },
            },
        };
        status.findings.push(HostIssue { file: file.path, issue });
    }
    status
}

fn print_status(status: &HostStatus) -> std::io::Result<()> {
    let interfaces = match (status.hooks, status.server) {
        (true, true) => "configured (hooks, MCP)",
        (true, false) => "configured (hooks)",
        (false, true) => "configured (MCP)",
        (false, false) if status.extension => "configured (extension)",
        (false, false) => "not attached",
    };
    print_escaped(format_args!("{}: {interfaces}", status.host))?;
    status.findings.iter().try_for_each(|host_issue| print_escaped(format_args!("  {host_issue}")))
}
