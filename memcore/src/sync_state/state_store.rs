//! Stores the change graphs of one space, and detects local changes to its memories.

use std::collections::HashSet;

use jiff::Timestamp;
use redb::ReadableTable;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::FileName;
use super::change::{Change, SyncedState};
use super::change_graph::{ChangeGraph, PendingApproval, TrackedMemory, compute_fingerprint};
use crate::storage::{
    CHANGE_GRAPHS, MemoryRecord, ReadTables, SYNC_SETTINGS, SYNCED, SpaceId, WriteTransaction, decode_json,
    encode_json,
};
use crate::types::{Error, Id, Memory, Result, Status};

/// The settings key of the author name for the user's changes.
pub(crate) const AUTHOR_KEY: &str = "author";
/// A lineage that is longer than this has a cycle.
const MAX_SUCCESSORS: usize = 256;

pub(crate) struct SyncStateStore<'a, T> {
    pub(crate) txn: &'a T,
    pub space_id: SpaceId,
    /// `space_id` and the space ids of all linked projects.
    pub(crate) space_ids: Vec<SpaceId>,
}

impl<'a, T: ReadTables> SyncStateStore<'a, T> {
    /// `space_ids` form one space, and writes go to the first.
    pub(crate) fn new(txn: &'a T, space_ids: Vec<SpaceId>) -> Self {
        Self { txn, space_id: space_ids[0], space_ids }
    }

    pub(crate) fn get_setting<V: DeserializeOwned>(&self, name: &str) -> Result<Option<V>> {
        self.txn
            .get_table(SYNC_SETTINGS)?
            .get((self.space_id.0, name))?
            .map(|json| decode_json(json.value()))
            .transpose()
    }

    /// Returns those `files` that this vault has neither imported nor exported.
    pub(crate) fn filter_unread(&self, files: &[FileName]) -> Result<Vec<FileName>> {
        let synced = self.txn.get_table(SYNCED)?;
        let mut unread = Vec::new();
        for file in files {
            unread.extend(synced.get((self.space_id.0, file.change.0))?.is_none().then_some(*file));
        }
        Ok(unread)
    }

    pub(super) fn find_graph(&self, root: Id) -> Result<Option<ChangeGraph>> {
        self.txn
            .get_table(CHANGE_GRAPHS)?
            .get((self.space_id.0, root.0))?
            .map(|json| decode_json(json.value()))
            .transpose()
    }

    pub(crate) fn get_graph_or_new(&self, root: Id) -> Result<ChangeGraph> {
        Ok(self.find_graph(root)?.unwrap_or_else(|| ChangeGraph::new(root)))
    }

    pub(crate) fn list_graphs(&self) -> Result<Vec<ChangeGraph>> {
        let table = self.txn.get_table(CHANGE_GRAPHS)?;
        let entries = table.range((self.space_id.0, 0)..=(self.space_id.0, u64::MAX))?;
        entries.map(|entry| decode_json(entry?.1.value())).collect()
    }

    /// Returns the ids of the active memories that are in none of `graphs`.
    pub(crate) fn list_untracked_ids(&self, graphs: &[ChangeGraph]) -> Result<Vec<Id>> {
        let members: HashSet<Id> =
            graphs.iter().flat_map(|graph| &graph.members).map(|member| member.local_id).collect();
        let partitions = self
            .space_ids
            .iter()
            .map(|space_id| self.txn.list_partition_ids(space_id.get_partition(Status::Active)));
        let active = partitions.collect::<Result<Vec<_>>>()?.concat();
        Ok(active.into_iter().filter(|id| !members.contains(id)).collect())
    }

    /// Returns the change graph for the first export of memory `local`.
    pub(crate) fn build_graph_for_memory(&self, local: Id) -> Result<ChangeGraph> {
        let mut graph = self.get_graph_or_new(local)?;
        while graph.purged || graph.find_member(graph.root).is_some_and(|member| member.local_id != local) {
            graph = self.get_graph_or_new(Id::derive_from_parts(&[b"again", &graph.root.0.to_le_bytes()]))?;
        }
        if graph.find_member(graph.root).is_none() {
            graph.members.push(TrackedMemory::new(graph.root, local));
        }
        Ok(graph)
    }

    /// Returns record `local`, unless it is marked local or is in another space, where sync ignores it.
    pub(crate) fn find_syncable_record(&self, local: Id) -> Result<Option<MemoryRecord>> {
        Ok(self
            .txn
            .get_record(local)?
            .filter(|record| self.space_ids.contains(&record.space_id) && !record.memory.local))
    }

    /// Returns memory `local` if its current version may be exported.
    fn find_exportable_memory(&self, local: Id) -> Result<Option<Memory>> {
        Ok(self.find_syncable_record(local)?.map(|record| record.memory).filter(is_exportable))
    }

    /// Returns the local id for `id` from the sync files. A fork has the same files as its source, so a
    /// vault can import an id twice, and then uses an alias.
    pub(crate) fn resolve_local_id(&self, graph: &ChangeGraph, id: Id) -> Result<Id> {
        let local = |graph: &ChangeGraph| graph.find_member(id).map(|member| member.local_id);
        if let Some(local) = local(graph) {
            return Ok(local);
        }
        if let Some(local) = self.find_graph(id)?.as_ref().and_then(local) {
            return Ok(local);
        }
        let is_in_space = |id| {
            Ok::<_, Error>(self.txn.get_record(id)?.map(|record| self.space_ids.contains(&record.space_id)))
        };
        let alias = derive_alias(self.space_id, id);
        Ok(if is_in_space(alias)? == Some(true) || is_in_space(id)? == Some(false) { alias } else { id })
    }

    /// Returns the id of memory `local` in the sync files, if it is the root of a published graph.
    pub(crate) fn find_published_id(&self, local: Id) -> Result<Option<Id>> {
        for root in
            std::iter::once(local).chain(self.space_ids.iter().map(|space_id| derive_alias(*space_id, local)))
        {
            let is_root_member =
                |graph: &ChangeGraph| graph.find_member(root).is_some_and(|member| member.local_id == local);
            if self.find_graph(root)?.is_some_and(|graph| graph.is_published() && is_root_member(&graph)) {
                return Ok(Some(root));
            }
        }
        Ok(None)
    }

    /// Stages a change for each locally modified member of `graph`. Only the current state is used, so
    /// earlier versions are never exported.
    pub(crate) fn stage_local_changes(&self, graph: &mut ChangeGraph) -> Result<()> {
        for index in 0..graph.members.len() {
            let member = &graph.members[index];
            let Some(memory) = self.find_exportable_memory(member.local_id)?.filter(|_| !graph.purged) else {
                continue;
            };
            let current_fingerprint = Some(compute_fingerprint(&memory));
            let is_conflict_resolved = memory.is_active()
                && member
                    .concurrent_with
                    .is_some_and(|other_id| memory.conflicts.iter().all(|conflict| conflict.id != other_id));
            if current_fingerprint == member.synced_fingerprint && !is_conflict_resolved {
                continue;
            }
            let Some(mut state) = self.build_synced_state(graph, &memory)? else { continue };
            let base = member.heads.first().and_then(|name| graph.changes.get(name)).map(|base| &base.state);
            if let Some((approval, base)) = member.pending_approval.zip(base) {
                revert_review_effects(&mut state, base, approval, &memory);
            }
            if is_conflict_resolved || base != Some(&state) {
                graph.stage_change(index, state, &memory, self.get_setting::<String>(AUTHOR_KEY)?.as_deref());
                graph.members[index].concurrent_with = None;
            }
            let member = &mut graph.members[index];
            member.synced_fingerprint = current_fingerprint;
            member
                .pending_approval
                .take_if(|approval| *approval == PendingApproval::RuleChange || memory.rule.is_some());
        }
        Ok(())
    }

    /// Returns `None` if the successor of `memory` is not exportable, so it stays active in other vaults.
    pub(crate) fn build_synced_state(
        &self,
        graph: &ChangeGraph,
        memory: &Memory,
    ) -> Result<Option<SyncedState>> {
        let mut state = SyncedState::from_memory(memory);
        let SyncedState::Superseded { by, .. } = &mut state else { return Ok(Some(state)) };
        for _ in 0..MAX_SUCCESSORS {
            let Some(local) = *by else { break };
            let member_id =
                graph.members.iter().find(|member| member.local_id == local).map(|member| member.id);
            if let Some(id) = member_id.map_or_else(|| self.find_published_id(local), |id| Ok(Some(id)))? {
                *by = Some(id);
                break;
            }
            match self.find_exportable_memory(local)? {
                Some(successor) if successor.is_active() => break,
                // The successor was created and removed between two exports.
                Some(successor) => *by = successor.replaced_by,
                None if self.txn.get_record(local)?.is_some() => return Ok(None),
                None => break,
            }
        }
        Ok(Some(state))
    }

    /// Returns the heads of `graph` that match this vault's memories and may be exported.
    pub(crate) fn list_exportable_heads<'f>(&self, graph: &'f ChangeGraph) -> Result<Vec<(Id, &'f Change)>> {
        let mut heads = Vec::new();
        for (name, change) in super::iter_heads(&graph.changes) {
            let Some(member) = graph.members.iter().find(|member| member.heads.contains(&name)) else {
                continue;
            };
            // A staged change that lost the merge is still exported, so that all vaults merge one set.
            let is_public = |from| graph.changes.contains_key(&from) && !graph.unpublished.contains(&from);
            let adds_no_text = graph.unpublished.contains(&name)
                && (change.get_text().is_none() || change.text_from.is_some_and(is_public));
            let is_current = match self.find_exportable_memory(member.local_id)? {
                Some(_) if adds_no_text => true,
                Some(memory) if memory.is_active() => change.get_text() == Some(&memory.text),
                Some(_) => change.get_text().is_none(),
                // A purge or a withdrawal.
                None => graph.purged || change.state == SyncedState::Deleted,
            };
            // A change that was modified by sanitizing no longer hashes to its file name.
            heads.extend((is_current && change.compute_id() == name).then_some((name, change)));
        }
        Ok(heads)
    }
}

impl SyncStateStore<'_, WriteTransaction> {
    pub(crate) fn set_setting(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.txn
            .get_table_mut(SYNC_SETTINGS)?
            .insert((self.space_id.0, name), encode_json(value).as_slice())?;
        Ok(())
    }

    pub(crate) fn save_graph(&self, graph: &ChangeGraph) -> Result<()> {
        self.txn
            .get_table_mut(CHANGE_GRAPHS)?
            .insert((self.space_id.0, graph.root.0), encode_json(graph).as_slice())?;
        Ok(())
    }

    /// Records that change `name` has a sync file, so that the file is never imported.
    pub(crate) fn mark_published(&self, graph: &mut ChangeGraph, name: Id) -> Result<()> {
        graph.unpublished.remove(&name);
        self.txn.get_table_mut(SYNCED)?.insert((self.space_id.0, name.0), ())?;
        Ok(())
    }

    /// Makes the next import reapply `change_ids`. The memory's current state does not count as an edit.
    pub(crate) fn mark_for_reimport(
        &self,
        root: Id,
        local: Id,
        change_ids: impl Iterator<Item = Id>,
    ) -> Result<()> {
        let mut graph = self.get_graph_or_new(root)?;
        let current_fingerprint =
            self.txn.get_record(local)?.map(|record| compute_fingerprint(&record.memory));
        for member in graph.members.iter_mut().filter(|member| member.local_id == local) {
            (member.merged_hash, member.synced_fingerprint) = (None, current_fingerprint);
        }
        for name in change_ids {
            self.txn.get_table_mut(SYNCED)?.remove((self.space_id.0, name.0))?;
        }
        self.save_graph(&graph)
    }
}

/// Removes the texts of a memory that is about to be purged, in every space that it was synced from.
pub(crate) fn purge_memory_state(
    txn: &WriteTransaction,
    record: &MemoryRecord,
    now: Timestamp,
    list_linked_spaces: impl Fn(SpaceId) -> Result<Vec<SpaceId>>,
) -> Result<()> {
    let mut matches = Vec::new();
    for entry in txn.get_table(CHANGE_GRAPHS)?.iter()? {
        let (key, json) = entry?;
        let graph: ChangeGraph = decode_json(json.value())?;
        let index = graph.members.iter().position(|member| member.local_id == record.memory.id);
        matches.extend(index.map(|index| (SpaceId(key.value().0), graph, index)));
    }
    for (space_id, mut graph, index) in matches {
        let state_store = SyncStateStore { txn, space_id, space_ids: list_linked_spaces(space_id)? };
        let is_rejected = graph.members[index].pending_approval == Some(PendingApproval::NewRule)
            && record.memory.rule.is_none();
        let should_publish = state_store.find_exportable_memory(record.memory.id)?.is_some() && !is_rejected;
        graph.purge_texts(
            index,
            should_publish,
            now,
            state_store.get_setting::<String>(AUTHOR_KEY)?.as_deref(),
        );
        state_store.save_graph(&graph)?;
    }
    Ok(())
}

/// Removes all sync state of `space_id`, including the setting that enables sync.
pub(crate) fn remove_space_state(txn: &WriteTransaction, space_id: SpaceId) -> Result<()> {
    let SpaceId(space_id) = space_id;
    txn.get_table_mut(CHANGE_GRAPHS)?.retain_in((space_id, 0)..(space_id + 1, 0), |_, _| false)?;
    txn.get_table_mut(SYNCED)?.retain_in((space_id, 0)..(space_id + 1, 0), |_, _| false)?;
    Ok(txn.get_table_mut(SYNC_SETTINGS)?.retain_in((space_id, "")..(space_id + 1, ""), |_, _| false)?)
}

/// Maps `id` to its alias in `space_id`. The mapping is its own inverse.
fn derive_alias(space_id: SpaceId, id: Id) -> Id {
    Id(id.0 ^ (Id::derive_from_parts(&[b"alias", &space_id.0.to_le_bytes()]).0 >> 1))
}

/// Whether `memory` is neither hidden from models nor has a text change that awaits approval.
fn is_exportable(memory: &Memory) -> bool {
    !memory.is_hidden_from_models()
        && !memory.pending_change.as_ref().is_some_and(|pending| pending.with_text)
}

/// Reverts the differences from `base` in `state` that only result from the decision on `approval`.
fn revert_review_effects(
    state: &mut SyncedState,
    base: &SyncedState,
    approval: PendingApproval,
    memory: &Memory,
) {
    let is_rejected = approval == PendingApproval::NewRule && memory.rule.is_none();
    match (&mut *state, base) {
        (SyncedState::Active(local), SyncedState::Active(incoming)) => {
            if is_rejected {
                local.rule.clone_from(&incoming.rule);
            }
            if local.text == incoming.text {
                local.code_snapshot.clone_from(&incoming.code_snapshot);
            }
        }
        (SyncedState::Active(_), _) => {}
        (_, SyncedState::Active(_)) if !is_rejected => {}
        _ => state.clone_from(base),
    }
}

/// The settings key that records that the user has enabled sync through the repository.
pub(crate) const REPOSITORY_ENABLED_KEY: &str = "repository";
