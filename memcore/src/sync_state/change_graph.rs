//! The change graph of one synced memory and its concurrent versions.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::change::{Change, FORMAT, SyncedState};
use super::resolve::{self, Changes, MergedState};
use crate::storage::encode_json;
use crate::types::{Id, Memory};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChangeGraph {
    /// The id of the original memory, which is the prefix of the graph's file names.
    pub root: Id,
    pub(crate) changes: Changes,
    /// Ids of local changes that the user has not exported yet.
    #[serde(rename = "drafts")]
    pub(crate) unpublished: BTreeSet<Id>,
    pub members: Vec<TrackedMemory>,
    /// Whether a member was purged. If so, no text of this graph is stored or imported again.
    pub purged: bool,
}

/// Associates a local memory with the changes that were last applied to it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TrackedMemory {
    /// The memory's id in the sync files.
    pub id: Id,
    /// The id in this vault, which differs from `id` if another space already used that.
    #[serde(rename = "local")]
    pub local_id: Id,
    pub heads: Vec<Id>,
    /// The [hash](MergedState::compute_hash) of the merged state of `heads`.
    #[serde(rename = "resolved")]
    pub merged_hash: Option<Id>,
    /// The [`compute_fingerprint`] of the memory at the last sync. A different one means a local change.
    #[serde(rename = "settled")]
    pub synced_fingerprint: Option<Id>,
    #[serde(rename = "held")]
    pub pending_approval: Option<PendingApproval>,
    /// The memory that this is a concurrent version of. Resolving that conflict creates a change.
    #[serde(rename = "rival_of")]
    pub concurrent_with: Option<Id>,
    pub undo: Option<ImportUndo>,
}

/// The part of the heads that awaits the user's approval. The decision does not create a change.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PendingApproval {
    /// The memory becomes a rule.
    #[serde(rename = "Promotion")]
    NewRule,
    /// A rule is edited, superseded or deleted.
    #[serde(rename = "Amendment")]
    RuleChange,
}

/// The data needed to undo the last import's effect on a member.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct ImportUndo {
    pub import: Id,
    /// The versions before and after.
    pub from: Option<Id>,
    pub to: Id,
    /// A duplicate memory that this one replaced.
    pub displaced: Option<Id>,
}

pub(crate) fn compute_fingerprint(memory: &Memory) -> Id {
    Id::derive_from_parts(&[&encode_json(&SyncedState::from_memory(memory))])
}

impl TrackedMemory {
    pub(crate) fn new(id: Id, local_id: Id) -> Self {
        Self {
            id,
            local_id,
            heads: Vec::new(),
            merged_hash: None,
            synced_fingerprint: None,
            pending_approval: None,
            concurrent_with: None,
            undo: None,
        }
    }
}

impl ChangeGraph {
    pub(super) fn new(root: Id) -> Self {
        Self {
            root,
            changes: Changes::new(),
            unpublished: BTreeSet::new(),
            members: Vec::new(),
            purged: false,
        }
    }

    pub(crate) fn compute_merged_states(&self) -> Vec<MergedState> {
        if self.purged { Vec::new() } else { resolve::merge_changes(&self.changes) }
    }

    pub(crate) fn find_member(&self, id: Id) -> Option<&TrackedMemory> {
        self.members.iter().find(|member| member.id == id)
    }

    pub(crate) fn insert_published_change(&mut self, change_id: Id, change: Change) {
        self.unpublished.remove(&change_id);
        self.changes.insert(change_id, change);
    }

    pub(crate) fn is_published(&self) -> bool {
        self.changes.len() > self.unpublished.len()
    }

    /// Stages a change that sets the member at `index` to `state`, replacing its unpublished changes.
    pub(super) fn stage_change(
        &mut self,
        index: usize,
        state: SyncedState,
        memory: &Memory,
        author: Option<&str>,
    ) {
        let mut change = self.build_change(index, state, memory.time, author);
        if let Some(text) = change.get_text() {
            let base = self.members[index]
                .heads
                .first()
                .and_then(|change_id| Some((*change_id, self.changes.get(change_id)?)));
            let unchanged_base = base.filter(|(_, base)| base.get_text() == Some(text));
            change.text_from = unchanged_base.map(|(change_id, base)| base.text_from.unwrap_or(change_id));
            (change.host, change.source) = (memory.provenance.host.clone(), memory.provenance.source.clone());
        }
        self.changes.retain(|change_id, _| {
            !(change.ancestors.contains(change_id) && self.unpublished.remove(change_id))
        });
        // The removal of a memory that was never published needs no change.
        let heads = match change.get_text().is_some() || self.is_published() {
            true => vec![self.insert_unpublished_change(change)],
            false => Vec::new(),
        };
        let merged = self
            .compute_merged_states()
            .iter()
            .find(|merged| merged.heads == heads)
            .map(MergedState::compute_hash);
        (self.members[index].heads, self.members[index].merged_hash) = (heads, merged);
    }

    /// Stages the deletion of the member at `index`, after every change to it that this vault has read.
    pub(crate) fn stage_withdrawal(&mut self, index: usize, memory: &Memory, author: Option<&str>) {
        let id = self.members[index].id;
        let heads = resolve::iter_heads(&self.changes).filter(|(_, change)| change.memory == id);
        self.members[index].heads = heads.map(|(change_id, _)| change_id).collect();
        self.stage_change(index, SyncedState::Deleted, memory, author);
        // If the memory becomes shareable again, it differs from the deletion and is exported.
        self.members[index].synced_fingerprint = None;
    }

    /// Removes every text. If `should_publish`, stages the deletion of the member at `index`.
    pub(super) fn purge_texts(
        &mut self,
        index: usize,
        should_publish: bool,
        now: Timestamp,
        author: Option<&str>,
    ) {
        let deletion = (should_publish && self.is_published())
            .then(|| self.build_change(index, SyncedState::Deleted, now, author));
        (self.changes, self.unpublished, self.purged) = (Changes::new(), BTreeSet::new(), true);
        self.members[index].heads =
            deletion.map(|change| self.insert_unpublished_change(change)).into_iter().collect();
    }

    fn insert_unpublished_change(&mut self, change: Change) -> Id {
        let change_id = change.compute_id();
        if self.changes.insert(change_id, change).is_none() {
            self.unpublished.insert(change_id);
        }
        change_id
    }

    fn build_change(
        &self,
        index: usize,
        state: SyncedState,
        time: Timestamp,
        author: Option<&str>,
    ) -> Change {
        let TrackedMemory { id, heads, .. } = &self.members[index];
        let ancestors =
            heads.iter().filter_map(|change_id| self.changes.get(change_id)).flat_map(|head| &head.ancestors);
        Change {
            format: FORMAT,
            memory: *id,
            concurrent_with: Some(self.root).filter(|root| root != id),
            state,
            time,
            author: author.map(String::from),
            host: None,
            source: None,
            ancestors: heads.iter().chain(ancestors).copied().collect(),
            text_from: None,
        }
    }
}
