//! Suggests, after `install`, the commands that import the existing memory and history of the user's agents.

use std::path::Path;

use memcli::DirectoryOptions;
use memhosts::{Host, HostEnvironment, import_discovery, transcript};

/// Returns the suggested commands, or `None` if there is nothing to import.
pub fn format_suggestions(
    hosts: &[Host],
    environment: &HostEnvironment,
    directories: &DirectoryOptions,
) -> Option<String> {
    let format_command = |flag: &str, path: &Path| {
        let path = path.to_string_lossy();
        format!("memvault import {flag}{}", shlex::try_quote(&path).unwrap_or_default())
    };
    let mut commands = Vec::new();
    if let Some(workspace) = directories.find_workspace(&[]) {
        let files = import_discovery::list_workspace_sources(hosts, workspace.get_directory());
        let names: Vec<_> = files
            .iter()
            .filter_map(|file| file.strip_prefix(workspace.get_directory()).ok()?.to_str())
            .collect();
        if !names.is_empty() {
            commands.push(format!(
                "{}  # {}",
                format_command("", workspace.get_directory()),
                names.join(", ")
            ));
        }
        let directories = import_discovery::list_host_memory_directories(
            hosts,
            environment,
            workspace.get_source_directory(),
        );
        commands.extend(directories.iter().map(|directory| format_command("", directory)));
    }
    commands.extend(
        import_discovery::list_user_rules_files(hosts, environment)
            .iter()
            .map(|file| format_command("--personal ", file)),
    );
    let transcript_count: usize =
        hosts.iter().map(|host| transcript::count_transcripts(host, environment)).sum();
    if transcript_count > 0 {
        commands.push(format!(
            "memvault history import  # {}",
            memcli::format_count(transcript_count, "transcript")
        ));
    }
    let lines: String =
        commands.iter().map(|command| format!("\n  {}", memtext::escape_line(command))).collect();
    (!lines.is_empty()).then(|| format!("\nTo import what your agents already know:{lines}"))
}
