//! Integration tests that run the `memvault` program as a user would.

#[cfg(target_os = "linux")]
mod atomic_commands;
mod backups;
mod check_and_config;
mod commands;
mod curation;
#[cfg(unix)]
mod enrichment;
mod erasure;
mod filters;
mod formats;
mod history;
mod import_formats;
mod import_lines;
#[cfg(target_os = "linux")]
mod io_failures;
#[cfg(unix)]
mod kill;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(unix)]
mod processes;
mod projects;
mod snapshots;
mod sync_and_groups;
mod web_ui;

use serde_json::{Value, json};
use testkit::TestEnvironment;

/// Returns `field` of each result in a `search`, `list` or `context` report.
fn collect_field<'a>(report: &'a Value, field: &str) -> Vec<&'a str> {
    report["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| result[field].as_str().unwrap_or_default())
        .collect()
}

/// Runs `memvault COMMAND - --json` with `lines` on standard input.
fn import_json_lines(
    environment: &TestEnvironment,
    command: &[&str],
    lines: impl IntoIterator<Item = Value>,
) -> Value {
    let input: String = lines.into_iter().map(|line| format!("{line}\n")).collect();
    testkit::run_command(environment.build_command("memvault", command).args(["-", "--json"]), input)
        .parse_json()
}

/// Adds `texts` as turns of the history session `session`.
fn add_history_turns(
    environment: &TestEnvironment,
    session: &str,
    texts: impl IntoIterator<Item = impl AsRef<str>>,
) {
    let turns = texts.into_iter().zip(1..);
    import_json_lines(
        environment,
        &["history", "import"],
        turns.map(|(text, key)| json!({"key": key, "session": session, "text": text.as_ref()})),
    );
}

/// Returns the export of all memories and all history.
fn export_all(environment: &TestEnvironment) -> String {
    environment.run_program("memvault", &["export"]).assert_success()
        + &environment.run_program("memvault", &["history", "export"]).assert_success()
}
