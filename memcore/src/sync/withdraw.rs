//! The copies that others still have of a memory which no longer syncs, and their withdrawal.

use redb::ReadableTable;
use serde::Serialize;

use crate::access::Scope;
use crate::project;
use crate::storage::{CHANGE_GRAPHS, ReadTables, SpaceId, decode_json};
use crate::sync_state::{ChangeGraph, REPOSITORY_ENABLED_KEY, SyncStateStore, TrackedMemory, state_store};
use crate::types::{Error, Id, Memory, Result, Space};
use crate::write::{WriteOutcome, WriteResult};

/// A memory that is active in other vaults, and that later changes here no longer reach.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SharedCopy {
    /// The memory's id in this vault.
    pub id: Id,
    /// The text that others have.
    pub text: String,
    /// The space that it was synced from.
    pub space: Space,
    /// Whether it was synced through the project's repository, as opposed to only a private directory.
    pub in_repository: bool,
}

/// Where a [`SharedCopy`] is recorded.
struct Location {
    space_id: SpaceId,
    graph: ChangeGraph,
    member_index: usize,
}

impl Scope {
    /// The copies that `written` has left behind, by making a memory local, moving it or superseding it.
    pub fn list_shared_copies(&self, written: &WriteResult) -> Result<Vec<SharedCopy>> {
        let memory = &written.memory;
        let mut ids = memory.replaces.clone();
        ids.extend((written.outcome != WriteOutcome::Added).then_some(memory.id));
        self.vault.get_store().read(|txn| {
            let is_moved =
                txn.get_record(memory.id)?.is_some_and(|record| !record.previous_space_ids.is_empty());
            // An ordinary write skips the scan of the change graphs.
            if ids.is_empty() || (memory.is_shareable() && !is_moved) {
                return Ok(Vec::new());
            }
            Ok(find_copies(txn, &ids)?.into_iter().map(|(copy, _)| copy).collect())
        })
    }

    /// Has the next export delete the copies of memory `id` that others have, and leaves it unchanged here.
    /// Returns those copies: none for a memory that still syncs, or was never exported.
    pub fn withdraw_shared_copies(&self, id: Id) -> Result<Vec<SharedCopy>> {
        self.require_user("sync")?;
        self.vault.get_store().write(|txn| {
            let memory = self.resolve_scope(txn)?.get_readable_record(txn, id)?.memory;
            let mut copies = Vec::new();
            for (copy, Location { space_id, mut graph, member_index }) in find_copies(txn, &[id])? {
                let state_store = SyncStateStore::new(txn, vec![space_id]);
                graph.stage_withdrawal(
                    member_index,
                    &memory,
                    state_store.get_setting::<String>(state_store::AUTHOR_KEY)?.as_deref(),
                );
                state_store.save_graph(&graph)?;
                copies.push(copy);
            }
            Ok(copies)
        })
    }
}

fn find_copies(txn: &impl ReadTables, ids: &[Id]) -> Result<Vec<(SharedCopy, Location)>> {
    let mut graphs: Vec<(SpaceId, ChangeGraph)> = Vec::new();
    for entry in txn.get_table(CHANGE_GRAPHS)?.iter()? {
        let (key, json) = entry?;
        let graph: ChangeGraph = decode_json(json.value())?;
        if graph.members.iter().any(|member| ids.contains(&member.local_id)) {
            graphs.push((SpaceId(key.value().0), graph));
        }
    }
    let mut copies = Vec::new();
    for (space_id, graph) in graphs {
        let state_store =
            SyncStateStore { txn, space_id, space_ids: project::list_linked_spaces(txn, space_id)? };
        let mut published = graph.clone();
        published.changes.retain(|name, _| !graph.unpublished.contains(name));
        for merged in published.compute_merged_states() {
            let is_requested =
                |member: &TrackedMemory| member.id == merged.id && ids.contains(&member.local_id);
            let (Some(member_index), Some(text)) =
                (graph.members.iter().position(is_requested), merged.change.get_text())
            else {
                continue;
            };
            let id = graph.members[member_index].local_id;
            let is_synced =
                |memory: &Memory| Ok::<_, Error>(state_store.build_synced_state(&graph, memory)?.is_some());
            if !state_store.find_syncable_record(id)?.map_or(Ok(false), |record| is_synced(&record.memory))? {
                let in_repository = state_store.get_setting(REPOSITORY_ENABLED_KEY)? == Some(true);
                let copy =
                    SharedCopy { id, text: text.to_owned(), space: space_id.get_space(), in_repository };
                copies.push((copy, Location { space_id, graph: graph.clone(), member_index }));
            }
        }
    }
    Ok(copies)
}
