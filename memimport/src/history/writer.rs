//! Stores turns in bounded batches and counts them by destination.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::rc::Rc;

use memcli::format_count;
use memcore::history::{InsertCounts, NewTurn, Period};
use memcore::{Error, Scope, Space};
use memtext::escape_line;
use serde::Serialize;

use crate::errors::ImportErrors;
use crate::progress::EventSink;

/// Each batch is one transaction, short enough to stay within a stop hook's lock timeout.
const BATCH_TURNS: usize = 1000;
const BATCH_BYTES: usize = 1 << 20;

/// The destination and origin of a group of turns.
pub struct ImportTarget {
    pub scope: Scope,
    pub space: Option<Space>,
    /// The host, the chat app or the kind of file.
    pub source_name: String,
    /// The periods in which the hooks were paused.
    pub pauses: Rc<[Period]>,
    /// The turns could be from any project.
    pub is_untraced: bool,
}

impl ImportTarget {
    /// Returns the destination's display name and, for a project, its directory.
    fn get_destination(&self) -> (String, Option<PathBuf>) {
        match (self.space, &self.scope.get_launch().workspace) {
            (None | Some(Space::Project), Some(workspace)) => {
                (workspace.get_name(), Some(workspace.get_source_directory().to_owned()))
            }
            (space, _) => (space.unwrap_or(Space::Unfiled).to_string(), None),
        }
    }
}

pub struct HistoryWriter<'a> {
    pub on_event: EventSink<'a>,
    target: Option<Rc<ImportTarget>>,
    batch: Vec<NewTurn>,
    batch_bytes: usize,
    rows: BTreeMap<((String, Option<PathBuf>), String), ReportRow>,
    hasher: RandomState,
    pub report: HistoryImportReport,
}

/// The counts for one source and one destination.
#[derive(Default, Serialize)]
struct ReportRow {
    place: String,
    dir: Option<PathBuf>,
    from: String,
    sessions: usize,
    turns: usize,
    #[serde(skip)]
    session_hashes: HashSet<u64>,
}

/// The outcomes of a history import's turns.
#[derive(Default, Serialize)]
pub struct HistoryImportReport {
    dry_run: bool,
    found: Vec<ReportRow>,
    /// The turns that reached the history, by outcome.
    #[serde(flatten)]
    pub recorded: InsertCounts,
    /// Turns skipped because their host is denied the project.
    pub closed: usize,
    /// Transcripts that have not changed since they were last read.
    pub unchanged: usize,
    /// Transcript rows and export items that could not be parsed.
    pub unreadable: usize,
    /// The files and lines that could not be imported.
    #[serde(flatten)]
    pub problems: ImportErrors,
}

impl<'a> HistoryWriter<'a> {
    pub fn new(dry_run: bool, on_event: EventSink<'a>) -> Self {
        let report = HistoryImportReport { dry_run, ..HistoryImportReport::default() };
        let (target, batch, batch_bytes, rows, hasher) = Default::default();
        Self { on_event, target, batch, batch_bytes, rows, hasher, report }
    }

    pub fn record_error(&mut self, error: &anyhow::Error) {
        self.report.problems.record_error(error, self.on_event);
    }

    pub fn is_dry_run(&self) -> bool {
        self.report.dry_run
    }

    pub fn add_turn(&mut self, target: &Rc<ImportTarget>, turn: NewTurn) -> anyhow::Result<()> {
        let is_full = self.batch.len() >= BATCH_TURNS || self.batch_bytes >= BATCH_BYTES;
        if is_full || !self.target.as_ref().is_some_and(|current| Rc::ptr_eq(current, target)) {
            self.flush()?;
            self.target = Some(target.clone());
        }
        self.batch_bytes += turn.text.len();
        self.batch.push(turn);
        Ok(())
    }

    /// Stores the current batch.
    pub fn flush(&mut self) -> anyhow::Result<()> {
        let Some(target) = self.target.as_ref().filter(|_| !self.batch.is_empty()) else { return Ok(()) };
        let (batch, row) = (
            std::mem::take(&mut self.batch),
            self.rows.entry((target.get_destination(), target.source_name.clone())).or_default(),
        );
        self.batch_bytes = 0;
        row.turns += batch.len();
        row.session_hashes.extend(batch.iter().map(|turn| self.hasher.hash_one(&turn.session)));
        if self.report.dry_run {
            return Ok(());
        }
        let history = target
            .space
            .into_iter()
            .fold(target.scope.get_history(), |history, space| history.in_space(space));
        let count = batch.len();
        match history.exclude_periods(&target.pauses).set_untraced(target.is_untraced).record_turns(batch) {
            Err(Error::ProjectAccessDenied { .. }) => self.report.closed += count,
            recorded => self.report.recorded += recorded?,
        }
        Ok(())
    }

    pub fn finish(self) -> HistoryImportReport {
        let rows = self.rows.into_iter();
        let results = rows.map(|(((destination, directory), from), row)| ReportRow {
            place: destination,
            dir: directory,
            from,
            sessions: row.session_hashes.len(),
            ..row
        });
        HistoryImportReport { found: results.collect(), ..self.report }
    }
}

impl fmt::Display for HistoryImportReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.found.iter().map(|row| row.place.chars().count()).max().unwrap_or(0);
        for ReportRow { place: destination, dir: directory, from, sessions, turns, .. } in &self.found {
            let (sessions, turns) = (format_count(*sessions, "session"), format_count(*turns, "turn"));
            let directory = directory
                .as_ref()
                .map_or_default(|directory| format!("  {}", escape_line(&directory.to_string_lossy())));
            writeln!(
                f,
                "{:<width$}  {from:<10} {sessions:>13} {turns:>13}{directory}",
                escape_line(destination)
            )?;
        }
        let InsertCounts { added, updated, duplicate, deleted, off, empty, over_limit, .. } = self.recorded;
        let parts = [
            (added, "turn", "added"),
            (updated, "turn", "updated"),
            (duplicate, "turn", "already there"),
            (deleted, "turn", "of deleted sessions left out"),
            (off + self.closed, "turn", "left out where history or a project was off or paused"),
            (empty, "turn", "with nothing to keep"),
            (over_limit, "turn", "skipped, over the limit of 1,048,575 for one session"),
            (self.unchanged, "transcript", "unchanged"),
            (self.unreadable, "invalid row", "skipped"),
            (self.problems.failed, "error", "above"),
        ];
        let parts = parts.iter().filter(|(count, ..)| *count > 0);
        let parts: Vec<_> = parts
            .map(|(count, noun, description)| format!("{} {description}", format_count(*count, noun)))
            .collect();
        match (&parts[..], self.found.is_empty()) {
            ([], true) => writeln!(f, "There is nothing to import.")?,
            ([], false) => {}
            (parts, _) => writeln!(f, "{}.", parts.join(", "))?,
        }
        if self.dry_run {
            writeln!(f, "This was a dry run, and nothing was stored.")?;
        } else if added > 0
            && self.found.iter().any(|row| row.dir.is_none() && row.place == Space::Unfiled.as_str())
        {
            writeln!(f, "No project sees what is unfiled. `memvault history search --space unfiled` does.")?;
        }
        Ok(())
    }
}
