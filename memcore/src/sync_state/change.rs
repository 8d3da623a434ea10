//! One immutable sync file: a new state of a memory, and the ids of its ancestor changes.
//!
//! These types define the file format. A change's id is the hash of its fields in this order, so
//! any change to them requires a new [`FORMAT`].

use std::collections::BTreeSet;

use jiff::Timestamp;
use memtext::Kind;
use serde::{Deserialize, Serialize};

use crate::storage::encode_json;
use crate::types::{CodeSnapshot, Id, Memory, Provenance, Result, Rule, Space, Status, SyncFileErrorKind};

/// The newest format of synced files that this build reads, and the one that it writes.
pub(crate) const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub format: u32,
    pub memory: Id,
    /// For a memory created by a concurrent edit, the original memory, whose change graph it shares.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "rival_of")]
    pub concurrent_with: Option<Id>,
    #[serde(flatten)]
    pub state: SyncedState,
    /// When the text was stated. It only breaks ties, and never decides whether a change applies.
    pub time: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// All ancestors, not only the parents, so that a missing file never causes a false conflict.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    #[serde(rename = "after")]
    pub ancestors: BTreeSet<Id>,
    /// The ancestor that introduced this text, if this change did not modify the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_from: Option<Id>,
}

/// Inactive states have no text, so that an edit which was never exported is not disclosed with them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub(crate) enum SyncedState {
    Active(Box<SyncedFields>),
    Superseded { by: Option<Id>, reason: Option<String> },
    Deleted,
}

/// The fields of a memory that are synced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SyncedFields {
    pub text: String,
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "anchor")]
    pub code_snapshot: Option<CodeSnapshot>,
}

impl Change {
    /// Parses `json` and verifies `root` and `change_id`. Whitespace and a byte order mark are ignored.
    pub(crate) fn parse(json: &str, root: Id, change_id: Id) -> Result<Self, SyncFileErrorKind> {
        #[derive(Deserialize)]
        struct FormatHeader {
            format: u32,
        }
        check_format(
            serde_json::from_str::<FormatHeader>(json).map_err(SyncFileErrorKind::from_read_error)?.format,
        )?;
        let change: Self = serde_json::from_str(json).map_err(SyncFileErrorKind::from_read_error)?;
        if change.compute_id() != change_id || change.get_root_id() != root {
            return Err(SyncFileErrorKind::HashMismatch);
        }
        change.sanitize_fields().map_err(SyncFileErrorKind::from_read_error)
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a change has string keys") + "\n"
    }

    pub(super) fn compute_id(&self) -> Id {
        Id::derive_from_parts(&[&encode_json(self)])
    }

    pub(super) fn get_root_id(&self) -> Id {
        self.concurrent_with.unwrap_or(self.memory)
    }

    pub(crate) fn get_fields(&self) -> Option<&SyncedFields> {
        match &self.state {
            SyncedState::Active(fields) => Some(fields),
            _ => None,
        }
    }

    pub(crate) fn get_text(&self) -> Option<&str> {
        self.get_fields().map(|fields| &*fields.text)
    }

    pub(crate) fn build_provenance(&self) -> Provenance {
        let snapshot = self.get_fields().and_then(|fields| fields.code_snapshot.clone()).unwrap_or_default();
        let (author, host, source) = (self.author.clone(), self.host.clone(), self.source.clone());
        Provenance {
            author,
            host,
            source,
            commit: snapshot.commit,
            branch: snapshot.branch,
            ..Provenance::default()
        }
    }

    /// Sanitizes every field as a normal write does, before any of it is stored.
    fn sanitize_fields(mut self) -> Result<Self> {
        // A model may read these fields, and they cannot be quarantined, so threats are dropped.
        let filter_threats =
            |field: Option<String>| field.filter(|field| memtext::detect_threat(field).is_none());
        let Provenance { author, host, source, .. } = self.build_provenance().sanitize_fields();
        (self.author, self.host, self.source) = (filter_threats(author), filter_threats(host), source);
        match &mut self.state {
            SyncedState::Active(fields) => {
                let mut memory = Memory::new(self.memory, Space::Project, self.time);
                fields.apply_to_memory(&mut memory);
                **fields = SyncedFields::from_memory(&memory.sanitize_fields()?);
            }
            SyncedState::Superseded { reason, .. } => {
                *reason = filter_threats(crate::types::sanitize_optional_line("reason", reason.take())?)
            }
            SyncedState::Deleted => {}
        }
        Ok(self)
    }
}

impl SyncedState {
    /// Returns the state of `memory`. A successor is referenced by its local id.
    pub(super) fn from_memory(memory: &Memory) -> Self {
        match memory.status {
            Status::Active | Status::Quarantined => Self::Active(SyncedFields::from_memory(memory).into()),
            Status::Superseded => Self::Superseded { by: memory.replaced_by, reason: memory.reason.clone() },
            Status::Deleted => Self::Deleted,
        }
    }
}

impl SyncedFields {
    pub(crate) fn from_memory(memory: &Memory) -> Self {
        let Memory { text, kind, summary, tags, files, block, key, rule, code_snapshot: snapshot, .. } =
            memory.clone();
        Self { text, kind, summary, tags, files, block, key, rule, code_snapshot: snapshot }
    }

    pub(crate) fn apply_to_memory(&self, memory: &mut Memory) {
        Self {
            text: memory.text,
            kind: memory.kind,
            summary: memory.summary,
            tags: memory.tags,
            files: memory.files,
            block: memory.block,
            key: memory.key,
            rule: memory.rule,
            code_snapshot: memory.code_snapshot,
        } = self.clone();
    }

    /// Three-way merge: applies the changes from `base` to `other`, except to the text.
    pub(super) fn merge_fields(&mut self, other: &Self, base: Option<&Self>) {
        fn merge_value<T: Clone + PartialEq>(ours: &mut T, theirs: &T, base: Option<&T>) {
            if base == Some(ours) {
                ours.clone_from(theirs);
            }
        }
        fn merge_list(ours: &mut Vec<String>, theirs: &[String], base: &[String]) {
            ours.retain(|item| theirs.contains(item) || !base.contains(item));
            let added: Vec<String> = theirs.iter().filter(|item| !base.contains(item)).cloned().collect();
            crate::types::merge_labels(ours, &added);
        }
        merge_value(&mut self.kind, &other.kind, base.map(|base| &base.kind));
        merge_value(&mut self.block, &other.block, base.map(|base| &base.block));
        merge_value(&mut self.rule, &other.rule, base.map(|base| &base.rule));
        if self.text == other.text {
            merge_value(&mut self.summary, &other.summary, base.map(|base| &base.summary));
            merge_value(&mut self.code_snapshot, &other.code_snapshot, base.map(|base| &base.code_snapshot));
        }
        merge_list(&mut self.tags, &other.tags, base.map_or(&[], |base| &base.tags));
        merge_list(&mut self.files, &other.files, base.map_or(&[], |base| &base.files));
    }
}

pub(crate) fn check_format(found: u32) -> Result<(), SyncFileErrorKind> {
    if found > FORMAT { Err(SyncFileErrorKind::UnsupportedFormat { found, known: FORMAT }) } else { Ok(()) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct FileName {
    pub root: Id,
    pub change: Id,
}
