//! `check`.

use std::process::ExitCode;

use memcli::format_count;
use memcore::{IntegrityError, IntegrityReport};
use memtext::escape_line;
use serde_json::json;

use crate::context::CommandContext;

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Rebuild damaged or missing derived data. No memory is changed
    #[arg(long)]
    repair: bool,
}

impl CheckArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<ExitCode> {
        let vault = context.get_vault();
        let repaired = if self.repair { vault.repair_integrity()? } else { Vec::new() };
        let IntegrityReport { memories, turns, findings, .. } = vault.check_integrity()?;
        if self.repair && findings.is_empty() {
            memcli::embed_pending_memories(vault)?;
        }
        let hosts =
            memhosts::Registry::load(vault.get_directory()).and_then(|registry| registry.list_hosts());
        let config_error = hosts.err().map(|error| memcli::format_error(&error.into()));
        let problems: Vec<String> =
            findings.iter().map(IntegrityError::to_string).chain(config_error).collect();
        let json = json!({
            "ok": problems.is_empty(), "memories": memories, "turns": turns,
            "problems": problems, "findings": findings, "repaired": repaired,
        });
        context.print_report(&json, || {
            let repair_lines = repaired.iter().map(|finding| format!("Repaired {finding}"));
            let counts = format!(
                "{} and {} of history",
                format_count(memories, "memory"),
                format_count(turns, "turn")
            );
            let conclusion = match &findings[..] {
                [] if problems.is_empty() => format!("The vault is valid: {counts}."),
                [] => format!("The databases are valid: {counts}."),
                errors if errors.iter().all(IntegrityError::is_repairable) => {
                    "`memvault check --repair` repairs this.".into()
                }
                _ => {
                    "`memvault backup restore` replaces it with a backup, and keeps the damaged file.".into()
                }
            };
            repair_lines
                .chain(problems.clone())
                .chain([conclusion])
                .map(|line| escape_line(&line) + "\n")
                .collect()
        })?;
        Ok(ExitCode::from(u8::from(!problems.is_empty())))
    }
}
