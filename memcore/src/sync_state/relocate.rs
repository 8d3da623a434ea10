//! Copies and moves sync state between spaces, when projects are split or linked.

use redb::ReadableTable;

use super::{ChangeGraph, REPOSITORY_ENABLED_KEY, SyncStateStore, TrackedMemory, remove_space_state};
use crate::storage::{ReadTables, SYNC_SETTINGS, SYNCED, SpaceId, WriteTransaction};
use crate::types::{Id, Result};

/// Copies the sync state of `sources`, which a project has inherited in a split, to its `space_ids`.
///
/// A private directory stays with the old origin, whose next clone could read it.
pub(crate) fn inherit_sync_state(
    txn: &WriteTransaction,
    sources: &[SpaceId],
    space_ids: Vec<SpaceId>,
    has_left_origin: bool,
) -> Result<()> {
    let state_store = SyncStateStore::new(txn, space_ids);
    for source in filter_synced_spaces(txn, sources)? {
        for graph in SyncStateStore::new(txn, vec![source]).list_graphs()? {
            if state_store.find_graph(graph.root)?.is_none() {
                state_store.save_graph(&graph)?;
            }
        }
        state_store.copy_settings_and_files(source, |name| {
            !has_left_origin || [REPOSITORY_ENABLED_KEY, super::AUTHOR_KEY].contains(&name)
        })?;
    }
    Ok(())
}

/// Makes the change graphs of `space_ids` track memory `new_id` in place of `old_id`.
pub(crate) fn replace_local_id(
    txn: &WriteTransaction,
    space_ids: &[SpaceId],
    old_id: Id,
    new_id: Id,
) -> Result<()> {
    for partition in filter_synced_spaces(txn, space_ids)? {
        let state_store = SyncStateStore::new(txn, vec![partition]);
        // A family is usually stored under its member's id, which saves a scan.
        let graphs = state_store
            .find_graph(old_id)?
            .map_or_else(|| state_store.list_graphs(), |graph| Ok(vec![graph]))?;
        for mut graph in graphs {
            if let Some(member) = graph.members.iter_mut().find(|member| member.local_id == old_id) {
                member.local_id = new_id;
                state_store.save_graph(&graph)?;
            }
        }
    }
    Ok(())
}

/// Returns those `space_ids` that have ever synced, which is shown by their having sync settings.
pub(crate) fn filter_synced_spaces(txn: &impl ReadTables, space_ids: &[SpaceId]) -> Result<Vec<SpaceId>> {
    let (settings, mut synced) = (txn.get_table(SYNC_SETTINGS)?, Vec::new());
    for &space_id in space_ids {
        synced.extend(settings.range((space_id.0, "")..(space_id.0 + 1, ""))?.next().map(|_| space_id));
    }
    Ok(synced)
}

impl SyncStateStore<'_, WriteTransaction> {
    /// Moves the rows of `source` into this space. Returns the graphs that both have, as a fork and its
    /// source do, with their local changes staged.
    pub(crate) fn move_state_from(&self, source: SpaceId) -> Result<Vec<ChangeGraph>> {
        let source_store =
            SyncStateStore { txn: self.txn, space_id: source, space_ids: self.space_ids.clone() };
        let (mut duplicates, mut others) = (Vec::new(), Vec::new());
        for mut graph in source_store.list_graphs()? {
            if self.find_graph(graph.root)?.is_some() {
                source_store.stage_local_changes(&mut graph)?;
                duplicates.push(graph);
            } else {
                others.push(graph);
            }
        }
        others.iter().try_for_each(|graph| self.save_graph(graph))?;
        self.copy_settings_and_files(source, |_| true)?;
        remove_space_state(self.txn, source).map(|()| duplicates)
    }

    fn copy_settings_and_files(
        &self,
        SpaceId(source): SpaceId,
        is_copied: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let mut settings = self.txn.get_table_mut(SYNC_SETTINGS)?;
        let rows = settings.range((source, "")..(source + 1, ""))?;
        let rows = rows.map(|row| row.map(|(key, json)| (key.value().1.to_owned(), json.value().to_vec())));
        for (name, json) in rows.collect::<Result<Vec<_>, _>>()? {
            if is_copied(&name) && settings.get((self.space_id.0, &*name))?.is_none() {
                settings.insert((self.space_id.0, &*name), &*json)?;
            }
        }
        let mut synced = self.txn.get_table_mut(SYNCED)?;
        let changes =
            synced.range((source, 0)..(source + 1, 0))?.map(|row| row.map(|(key, _)| key.value().1));
        for change in changes.collect::<Result<Vec<_>, _>>()? {
            synced.insert((self.space_id.0, change), ())?;
        }
        Ok(())
    }
}

impl ChangeGraph {
    /// Merges the changes of `copy`, another copy of this graph, and returns the now redundant members.
    pub(crate) fn merge_graph(&mut self, mut copy: Self) -> Vec<TrackedMemory> {
        // The other copy still has the text, and receives the purge as a deletion.
        if self.purged {
            std::mem::swap(self, &mut copy);
        }
        for (name, change) in copy.changes {
            if !copy.unpublished.contains(&name) {
                self.insert_published_change(name, change);
            } else if self.changes.insert(name, change).is_none() {
                self.unpublished.insert(name);
            }
        }
        copy.members
    }
}
