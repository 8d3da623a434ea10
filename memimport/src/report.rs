//! The report of an import.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use memcore::{Id, Kind, Memory, Space, WriteOutcome};
use memtext::{escape_line, truncate_text};
use serde::Serialize;

use super::errors::ImportErrors;

const MAX_PREVIEW_BYTES: usize = 200;

/// The outcomes of an import's items.
#[derive(Serialize)]
pub struct ImportReport {
    /// The space for items that specify none.
    space: Space,
    project: Option<String>,
    /// The display names of the spaces that received new memories.
    #[serde(skip)]
    destinations: BTreeSet<String>,
    #[serde(flatten)]
    outcomes: BTreeMap<WriteOutcome, usize>,
    /// Items skipped because they were purged from this vault.
    pub(super) purged: usize,
    #[serde(flatten)]
    /// The items that could not be imported.
    pub problems: ImportErrors,
    pub(super) skipped: Vec<SkippedItem>,
    /// Previously imported memories that are no longer in their source. They are kept.
    #[serde(rename = "gone")]
    pub(super) missing_from_source: Vec<Id>,
    /// The error that ended the import early. The counted items are stored.
    #[serde(skip)]
    pub failure: Option<anyhow::Error>,
    /// The location of the first item that was not stored because of `failure`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stopped_at: Option<String>,
    /// In a dry run, every item.
    #[serde(skip_serializing_if = "Option::is_none")]
    planned: Option<Vec<PlannedItem>>,
}

/// An item that was skipped deliberately.
#[derive(Serialize)]
pub struct SkippedItem {
    pub at: String,
    pub reason: String,
}

#[derive(Serialize)]
pub struct PlannedItem {
    pub at: String,
    pub outcome: WriteOutcome,
    pub kind: Kind,
    pub text: String,
}

impl ImportReport {
    /// Returns the number of items whose result is `outcome`.
    pub fn get_outcome_count(&self, outcome: WriteOutcome) -> usize {
        self.outcomes.get(&outcome).copied().unwrap_or(0)
    }

    pub(super) fn new(space: Space, project: Option<String>, dry_run: bool) -> Self {
        let outcomes = WriteOutcome::ALL.iter().map(|outcome| (*outcome, 0)).collect();
        let (destinations, purged, problems, skipped, missing_from_source) = Default::default();
        let planned = dry_run.then(Vec::new);
        Self {
            space,
            project,
            destinations,
            outcomes,
            purged,
            problems,
            skipped,
            missing_from_source,
            planned,
            failure: None,
            stopped_at: None,
        }
    }

    pub(super) fn record_destination(&mut self, memory: &Memory) {
        self.destinations.insert(memcli::format_space(memory, self.project.as_deref()));
    }

    pub(super) fn count_outcome(&mut self, outcome: WriteOutcome) {
        *self.outcomes.entry(outcome).or_default() += 1;
    }

    pub(super) fn change_outcome(&mut self, from: WriteOutcome, to: WriteOutcome) {
        self.outcomes.entry(from).and_modify(|count| *count -= 1);
        self.count_outcome(to);
    }

    pub(super) fn add_planned_item(&mut self, planned: PlannedItem) {
        self.count_outcome(planned.outcome);
        self.planned.get_or_insert_default().push(planned);
    }

    fn format_counts(&self) -> Vec<String> {
        let outcomes = self.outcomes.iter().map(|(outcome, count)| {
            let label = match outcome {
                WriteOutcome::Duplicate => "already there",
                WriteOutcome::Superseded => "added in place of another",
                WriteOutcome::Conflict => "added in conflict with another",
                other => other.as_str(),
            };
            (*count, label)
        });
        let others = [
            (self.purged, "left out because they were purged"),
            (self.skipped.len(), "skipped"),
            (self.problems.failed, "not readable"),
        ];
        outcomes
            .chain(others)
            .filter(|(count, _)| *count > 0)
            .map(|(count, label)| format!("{count} {label}"))
            .collect()
    }
}

impl fmt::Display for ImportReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for PlannedItem { outcome, kind, text, .. } in self.planned.iter().flatten() {
            writeln!(f, "{outcome:<9} {kind:<10} {}", escape_line(&truncate_text(text, MAX_PREVIEW_BYTES)))?;
        }
        for SkippedItem { at: location, reason } in &self.skipped {
            writeln!(f, "skipped {}: {}", escape_line(location), escape_line(reason))?;
        }
        match self.format_counts().join(", ") {
            counts if counts.is_empty() && self.failure.is_some() => write!(f, "Nothing was imported.")?,
            counts if counts.is_empty() => write!(f, "No memories were found there.")?,
            counts if self.planned.is_some() => {
                let destination = memcli::format_space_name(self.space, self.project.as_deref());
                write!(f, "Nothing was written to {destination}. It would be {counts}.")?;
            }
            counts => write!(f, "{counts}.")?,
        }
        if !self.destinations.is_empty() {
            write!(
                f,
                " What is new is in {}.",
                Vec::from_iter(self.destinations.iter().cloned()).join(" and ")
            )?;
        }
        if self.destinations.contains(&memcli::format_space_name(Space::Unfiled, None)) {
            write!(f, "\n{}", memcli::UNFILED_ADVICE)?;
        }
        if !self.missing_from_source.is_empty() {
            let ids: Vec<_> = self.missing_from_source.iter().map(Id::to_string).collect();
            write!(
                f,
                "\nImported earlier, no longer stated there, and kept until you delete them: {}",
                ids.join(" ")
            )?;
        }
        if let Some(location) = &self.stopped_at {
            write!(
                f,
                "\nThe import stopped at {}: that entry and those after it are not stored.",
                escape_line(location)
            )?;
        }
        if self.problems.failed > 0 || self.failure.is_some() {
            write!(f, "\nFix the reported errors and import again; stored entries will not be duplicated.")?;
        }
        Ok(())
    }
}
