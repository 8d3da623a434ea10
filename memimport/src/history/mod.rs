//! Streams transcripts, chat exports and JSON lines into the history.

mod files;
mod transcripts;
mod writer;

use std::cell::RefCell;
use std::path::Path;

use memcli::format_count;
use memcore::{Scope, Space};
use memhosts::HostEnvironment;

pub use self::writer::HistoryImportReport;
use self::writer::HistoryWriter;
use crate::ImportMode;
use crate::progress::{EventSink, ImportEvent};

/// An input for [`import_history`].
///
/// A transcript's turns go to the project of its working directory, with the permissions of the host that wrote
/// it, whatever the scope's workspace is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum HistorySource<'a> {
    /// A ChatGPT or Claude.ai export, or JSON lines.
    File {
        /// A zip file, a directory, a JSON file, or `-` for JSON lines on standard input.
        path: &'a Path,
        /// The destination. The default is unfiled for an export, else the scope's project.
        space: Option<Space>,
    },
    /// One transcript.
    Transcript {
        /// The transcript's file.
        path: &'a Path,
        /// The id of the host that wrote it.
        host: &'a str,
    },
    /// All transcripts in the hosts' directories and in known workspaces.
    AllTranscripts {
        /// Locates the hosts' directories.
        environment: &'a HostEnvironment,
        /// If set, only the transcripts of the host with this id.
        host: Option<&'a str>,
    },
}

/// Imports `source` into the history of the vault of `scope`.
///
/// Keyword search finds the turns immediately. Semantic search needs [`memcore::Vault::embed_history`].
///
/// # Errors
///
/// Fails if `source` cannot be opened or the vault cannot be written. Turns that were stored before the error
/// are kept, and the message has their count.
pub fn import_history(
    scope: &Scope,
    source: HistorySource<'_>,
    mode: ImportMode,
    on_event: impl FnMut(ImportEvent<'_>),
) -> anyhow::Result<HistoryImportReport> {
    let on_event = RefCell::new(on_event);
    let on_event: EventSink<'_> = &|event| on_event.borrow_mut()(event);
    let dry_run = mode == ImportMode::DryRun;
    let mut writer = HistoryWriter::new(dry_run, on_event);
    let result = match source {
        HistorySource::File { path, space } => files::import_file(scope, &mut writer, path, space),
        HistorySource::Transcript { path, host } => {
            transcripts::import_transcript(scope.get_vault(), &mut writer, path, host)
        }
        HistorySource::AllTranscripts { environment, host } => {
            transcripts::import_all_transcripts(scope, &mut writer, environment, host)
        }
    };
    let result = result
        .and_then(|()| writer.flush())
        .and_then(|()| if dry_run { Ok(()) } else { Ok(scope.get_vault().reindex_history()?) });
    let report = writer.finish();
    match (result, report.recorded.added + report.recorded.updated) {
        (Err(error), stored_count @ 1..) => {
            let turns = format_count(stored_count, "turn");
            Err(error
                .context(format!("the import stopped after it stored {turns}; run it again for the rest")))
        }
        (result, _) => result.map(|()| report),
    }
}
