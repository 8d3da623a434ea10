//! `history import`: imports transcripts, chat exports and JSON lines, then embeds the new turns.

use std::path::PathBuf;
use std::process::ExitCode;

use memcli::{UsageError, format_count};
use memcore::{Space, Vault};
use memimport::{HistorySource, ImportMode};

use crate::context::CommandContext;
use crate::import_progress::create_event_printer;

#[derive(clap::Args)]
pub struct HistoryImportArgs {
    /// An export (zip, directory or conversations.json), JSON lines, or - [default: every agent's transcripts]
    path: Option<PathBuf>,
    /// Only this host's transcripts; with PATH, the host that wrote that transcript
    #[arg(long, conflicts_with = "to")]
    host: Option<String>,
    /// Where a file goes: project, personal or unfiled [default: unfiled for an export, else this project]
    #[arg(long, value_name = "SPACE", requires = "path", alias = "space")]
    to: Option<Space>,
    /// Show the sessions and their destinations, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Skip embedding; keyword search works, and the MCP server embeds the turns when it is idle
    #[arg(long)]
    no_vectors: bool,
}

impl HistoryImportArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<ExitCode> {
        if self.to == Some(Space::Project) && context.scope.get_launch().workspace.is_none() {
            return Err(UsageError("there is no project here; pass --workspace DIR".into()).into());
        }
        if self.to == Some(Space::Group) {
            return Err(
                UsageError("a group has no history; choose project, personal or unfiled".into()).into()
            );
        }
        let source = match (self.path.as_deref(), self.host.as_deref()) {
            (Some(path), None) => HistorySource::File { path, space: self.to },
            (Some(path), Some(host)) => HistorySource::Transcript { path, host },
            (None, host) => HistorySource::AllTranscripts { environment: &memcli::load_environment()?, host },
        };
        let mode = if self.dry_run { ImportMode::DryRun } else { ImportMode::Write };
        let report = memimport::import_history(&context.scope, source, mode, create_event_printer())?;
        context.print_report(&report, || report.to_string())?;
        if !self.dry_run && !self.no_vectors && context.get_vault().count_unembedded_turns()? > 0 {
            embed_pending_turns(context.get_scope_with_model()?.get_vault())?;
        }
        Ok(ExitCode::from(u8::from(report.problems.failed > 0)))
    }
}

/// Embeds pending turns. Each batch is committed, so any later process can resume after an interruption.
fn embed_pending_turns(vault: &Vault) -> anyhow::Result<()> {
    const MIN_COUNT_FOR_NOTE: usize = 2000;
    let pending_count = vault.count_unembedded_turns()?;
    let mut embedded_count = vault.embed_history()?;
    if embedded_count > 0 && pending_count > MIN_COUNT_FOR_NOTE {
        let turns = format_count(pending_count, "turn");
        memcli::print_note(format_args!(
            "search works already; making vectors for {turns}, which is safe to interrupt"
        ));
    }
    let bar = memcli::create_progress_bar("Embedding", "{human_pos}/{human_len}", pending_count as u64);
    while embedded_count > 0 {
        bar.inc(embedded_count as u64);
        embedded_count = vault.embed_history()?;
    }
    bar.finish_and_clear();
    Ok(vault.reindex_history()?)
}
