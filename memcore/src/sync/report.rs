//! The reports of sync operations.

use serde::Serialize;

use crate::sync_state::{Change, SyncedState};
use crate::types::{Id, SyncFileError, named_enum};

named_enum! {
    /// What a change does to its memory.
    ChangeKind, "action" {
        /// Creates the memory.
        Add = "add",
        /// Edits or restores the memory.
        Edit = "edit",
        /// Replaces the memory with another.
        Supersede = "supersede",
        /// Deletes the memory.
        Delete = "delete",
    }
}

/// A summary of one incoming or outgoing change.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ChangeSummary {
    /// The memory's id in the sync files.
    pub id: Id,
    /// The change's id.
    pub change: Id,
    /// The kind of change.
    pub action: ChangeKind,
    /// The change's author.
    pub author: Option<String>,
    /// The memory's text, or the reason why it is superseded.
    pub text: Option<String>,
    /// The file's other non-empty text fields, by name: summary, tags, files, block, key and source.
    #[serde(skip)]
    pub details: Vec<(&'static str, String)>,
    /// Whether the memory is a rule.
    pub rule: bool,
}

/// The pending or completed changes in one direction.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SyncReport {
    /// The changes, except those that a later one in the list overrides.
    pub changes: Vec<ChangeSummary>,
    /// The memories that the sync directory's config excludes.
    pub excluded: Vec<Exclusion>,
    /// Files that cannot be used. While there are any, nothing is exported.
    pub problems: Vec<SyncFileError>,
    /// Whether an import reached its deadline. The next import resumes it.
    pub unfinished: bool,
}

/// A memory that is neither imported nor exported.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Exclusion {
    /// The memory's id.
    pub id: Id,
    /// The reason given in the config.
    pub reason: String,
}

impl ChangeSummary {
    pub(super) fn from_change(change_id: Id, change: &Change) -> Self {
        let (action, text) = match &change.state {
            SyncedState::Active(fields) if change.ancestors.is_empty() => {
                (ChangeKind::Add, Some(fields.text.clone()))
            }
            SyncedState::Active(fields) => (ChangeKind::Edit, Some(fields.text.clone())),
            SyncedState::Superseded { reason, .. } => (ChangeKind::Supersede, reason.clone()),
            SyncedState::Deleted => (ChangeKind::Delete, None),
        };
        let details = change.get_fields().into_iter().flat_map(|fields| {
            [
                ("summary", fields.summary.clone().unwrap_or_default()),
                ("tags", fields.tags.join(", ")),
                ("files", fields.files.join(", ")),
                ("block", fields.block.clone().unwrap_or_default()),
                ("key", fields.key.clone().unwrap_or_default()),
                ("source", change.source.clone().unwrap_or_default()),
            ]
        });
        Self {
            id: change.memory,
            change: change_id,
            action,
            author: change.author.clone(),
            text,
            details: details.filter(|(_, value)| !value.is_empty()).collect(),
            rule: change.get_fields().is_some_and(|fields| fields.rule.is_some()),
        }
    }
}
