//! Saving and editing a log. Each line is a memory of its kind, and all are written in one transaction.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use memtext::{ParsedSessionLog, SessionLogLine, escape_line, format_log_line, normalize_text};

use super::{NAME_TAG_PREFIX, SessionLog, iter_log_names};
use crate::access::Scope;
use crate::transfer::ImportItem;
use crate::types::{Error, Memory, MemoryPatch, NewMemory, Result, SESSION_LOG_TAG};
use crate::write::{WriteOperation, WriteOutcome, WriteResult};

const MAX_TOPIC_CHARS: usize = 48;
/// A log is one transaction, which blocks every other writer.
const MAX_LINES: usize = 10_000;

/// The result of saving or editing a log.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SaveLogResult {
    /// The log's name.
    pub name: String,
    /// The lines that were added or changed.
    pub written: Vec<WriteResult>,
    /// The lines that an edit removed.
    pub removed: Vec<WriteResult>,
    /// The numbers of the lines that were skipped because they have no marker.
    pub unmarked: Vec<usize>,
}

/// The name of a log about `topic` that began at `started`.
pub fn format_log_name(started: DateTime, topic: &str) -> String {
    // Redacted first, because a secret is no longer recognised once it is a slug.
    let topic: String = build_slug(&memtext::redact_secrets(topic)).chars().take(MAX_TOPIC_CHARS).collect();
    format!("{}-{topic}", started.strftime("%Y-%m-%d-%H%M")).trim_end_matches('-').to_owned()
}

pub(super) fn build_slug(text: &str) -> String {
    let text = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    text.collect::<Vec<_>>().join("-").to_lowercase()
}

/// Builds one memory for each of `lines`. Their times increase from `time`, which preserves the order.
pub fn build_log_memories(
    name: &str,
    block: Option<&str>,
    time: Timestamp,
    lines: &[SessionLogLine],
) -> Vec<NewMemory> {
    let new_memory = |(line, position): (&SessionLogLine, i64)| NewMemory {
        text: line.text.clone(),
        kind: Some(line.kind),
        tags: vec![
            SESSION_LOG_TAG.to_owned(),
            crate::types::normalize_label(&format!("{NAME_TAG_PREFIX}{name}")),
        ],
        block: block.map(Into::into),
        source: Some(format_source(name)),
        time: Timestamp::from_microsecond(time.as_microsecond() + position).ok(),
        ..NewMemory::default()
    };
    lines.iter().zip(0..).map(new_memory).collect()
}

fn format_source(name: &str) -> String {
    format!("session log {name}")
}

impl Scope {
    /// Saves a new log, or appends to the log on `topic` that was created in the same minute.
    pub fn save_log(&self, topic: &str, block: Option<&str>, text: &str) -> Result<SaveLogResult> {
        let parsed_log = ParsedSessionLog::parse(text);
        let name = format_log_name(TimeZone::UTC.to_datetime(self.vault.get_current_time()), topic);
        let new_memories = self.validate_lines(&name, block.or(parsed_log.block.as_deref()), &parsed_log)?;
        let written = self.write_atomically(
            new_memories.into_iter().map(|(_, new_memory)| WriteOperation::Add(new_memory.into())),
        )?;
        Ok(SaveLogResult { name, written, removed: Vec::new(), unmarked: parsed_log.unmarked })
    }

    /// Replaces the contents of `log` with `text`. A line that replaces one of its kind is a new version.
    ///
    /// An omitted line is deleted, unless it is also in another log or existed before this log.
    pub fn edit_log(&self, log: &SessionLog, text: &str) -> Result<SaveLogResult> {
        let parsed_log = ParsedSessionLog::parse(text);
        // A line that has only lost its marker would otherwise be deleted.
        if let Some(&line) = parsed_log.unmarked.first() {
            return Err(Error::MissingMarker { line });
        }
        let mut removed_lines: Vec<&Memory> = log.lines.iter().collect();
        let mut new = self.validate_lines(&log.name, log.block.as_deref(), &parsed_log)?;
        let old_lines: HashSet<String> = log.lines.iter().map(normalize_line).collect();
        let new_lines: HashSet<&String> = new.iter().map(|(line, _)| line).collect();
        removed_lines.retain(|old| !new_lines.contains(&normalize_line(old)));
        new.retain(|(line, _)| !old_lines.contains(line));

        let mut indexes_by_kind = HashMap::<_, VecDeque<_>>::new();
        for (index, (_, new_memory)) in new.iter().enumerate() {
            indexes_by_kind.entry(new_memory.kind).or_default().push_back(index);
        }
        let mut additions: Vec<_> = new.into_iter().map(|(_, new_memory)| Some(new_memory)).collect();
        let (mut removals, mut writes) = (Vec::new(), Vec::new());
        for old in removed_lines {
            if old.provenance.source != Some(format_source(&log.name)) || iter_log_names(old).count() > 1 {
                removals.push(WriteOperation::Edit(old.id, build_untag_patch(old, &log.name).into()));
            } else if let Some(index) = indexes_by_kind.get_mut(&Some(old.kind)).and_then(VecDeque::pop_front)
            {
                let patch = MemoryPatch {
                    text: additions[index].take().map(|new_memory| new_memory.text),
                    ..MemoryPatch::default()
                };
                writes.push(WriteOperation::Edit(old.id, patch.into()));
            } else {
                removals.push(WriteOperation::Delete(old.id));
            }
        }
        writes
            .extend(additions.into_iter().flatten().map(|new_memory| WriteOperation::Add(new_memory.into())));
        let removal_count = removals.len();
        let mut removed = self.write_atomically(removals.into_iter().chain(writes))?;
        let written = removed.split_off(removal_count);
        Ok(SaveLogResult { name: log.name.clone(), written, removed, unmarked: Vec::new() })
    }

    /// Validates all lines before any is written. Returns each one's normalized form and its new memory.
    fn validate_lines(
        &self,
        name: &str,
        block: Option<&str>,
        log: &ParsedSessionLog,
    ) -> Result<Vec<(String, NewMemory)>> {
        if log.lines.is_empty() {
            let empty = Error::Empty { field: "session log" };
            return Err(log.unmarked.first().map_or(empty, |&line| Error::MissingMarker { line }));
        }
        if log.lines.len() > MAX_LINES {
            let size = log.lines.len();
            return Err(Error::TooLarge { field: "session log", size, limit: MAX_LINES, unit: "lines" });
        }
        let check = |(new_memory, line): (NewMemory, &SessionLogLine)| {
            let stored = ImportItem::try_from(new_memory.clone())?;
            Ok((normalize_text(&format_log_line(line.kind, stored.get_text())), new_memory))
        };
        build_log_memories(name, block, self.vault.get_current_time(), &log.lines)
            .into_iter()
            .zip(&log.lines)
            .map(check)
            .collect()
    }
}

fn normalize_line(line: &Memory) -> String {
    normalize_text(&format_log_line(line.kind, &line.text))
}

/// Builds the patch that removes the tags of log `name` from `line`.
fn build_untag_patch(line: &Memory, name: &str) -> MemoryPatch {
    let is_in_other_log = iter_log_names(line).count() > 1;
    let is_retained = |tag: &&String| {
        tag.strip_prefix(NAME_TAG_PREFIX) != Some(name) && (is_in_other_log || *tag != SESSION_LOG_TAG)
    };
    MemoryPatch {
        tags: Some(line.tags.iter().filter(is_retained).cloned().collect()),
        ..MemoryPatch::default()
    }
}

/// A report for the user or a model. It contains no stored text.
impl fmt::Display for SaveLogResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Log {}: {} written, {} removed.",
            escape_line(&self.name),
            self.written.len(),
            self.removed.len()
        )?;
        for WriteResult { memory, outcome, .. } in self.written.iter().chain(&self.removed) {
            let conflict_ids: Vec<_> =
                memory.conflicts.iter().map(|conflict| conflict.id.to_string()).collect();
            let id = memory.id;
            match outcome {
                WriteOutcome::Quarantined => write!(f, "\n[{id}] is quarantined until `memvault review`.")?,
                _ if memory.pending_change.is_some() => {
                    write!(f, "\n[{id}] is a rule, and waits for `memvault review`.")?
                }
                WriteOutcome::Conflict => write!(f, "\n[{id}] conflicts with {}.", conflict_ids.join(", "))?,
                _ => {}
            }
        }
        if !self.unmarked.is_empty() {
            let numbers: Vec<_> = self.unmarked.iter().map(usize::to_string).collect();
            write!(f, "\nNot saved, because the marker is missing: line {}.", numbers.join(", "))?;
        }
        Ok(())
    }
}
