//! Lists the changes that a sync directory lacks, and writes them after the user has approved the list.

use std::collections::{BTreeMap, HashSet};

use super::directory::{Exclusions, SHARD_COUNT};
use super::{ChangeSummary, SyncReport, SyncTarget};
use crate::storage::ReadTables;
use crate::sync_state::{ChangeGraph, FileName, SyncStateStore};
use crate::types::{Id, Result};

impl SyncTarget {
    /// Lists the changes that an export would write, without modifying anything.
    pub fn list_outgoing_changes(&self) -> Result<SyncReport> {
        self.scope.vault.get_store().read(|txn| self.open_state_store(txn).map(drop))?;
        let exclusions = self.directory.read_exclusions()?;
        let mut report =
            SyncReport { excluded: super::list_exclusions(&exclusions), ..SyncReport::default() };
        let existing_files = self.list_files(0..SHARD_COUNT, &exclusions, &mut report.problems)?;
        let unread = self.read_changes(&self.filter_unread(existing_files.clone())?, &mut report.problems);

        let mut changes = Vec::new();
        self.scope.vault.get_store().read(|txn| {
            let state_store = self.open_state_store(txn)?;
            for (file, change) in &unread {
                // A change that was imported but is marked as unread failed verification.
                let graph = state_store.get_graph_or_new(file.root)?;
                if graph.changes.contains_key(&file.change)
                    && !graph.unpublished.contains(&file.change)
                    && !state_store.filter_unread(&[*file])?.is_empty()
                {
                    report.problems.push(
                        self.build_mismatch_error(
                            *file,
                            state_store.resolve_local_id(&graph, change.memory)?,
                        ),
                    );
                }
            }
            for mut graph in list_exportable_graphs(&state_store, &exclusions)? {
                state_store.stage_local_changes(&mut graph)?;
                let exportable = state_store.list_exportable_heads(&graph)?.into_iter();
                let is_missing =
                    |change| existing_files.binary_search(&FileName { root: graph.root, change }).is_err();
                let missing = exportable.filter(|(change_id, _)| is_missing(*change_id));
                changes.extend(
                    missing.map(|(change_id, change)| {
                        (change.time, ChangeSummary::from_change(change_id, change))
                    }),
                );
            }
            Ok(())
        })?;
        changes.sort_by_key(|(time, _)| *time);
        report.changes = changes.into_iter().map(|(_, summary)| summary).collect();
        Ok(report)
    }

    /// Writes the `approved` changes from [`list_outgoing_changes`](Self::list_outgoing_changes), and returns their count.
    /// Later changes are not exported, because the user has not reviewed them.
    pub fn export_changes(&self, approved: &SyncReport) -> Result<usize> {
        if let Some(error) = approved.problems.first() {
            return Err(error.clone().into());
        }
        let exclusions = self.directory.read_exclusions()?;
        self.directory.remove_temporary_files()?;
        let approved: HashSet<Id> = approved.changes.iter().map(|summary| summary.change).collect();
        // Commit to the vault first: if a file write then fails, the next export lists it again.
        let files = self.scope.run_merge_transaction(
            &[],
            |txn| self.open_state_store(txn),
            |transaction| {
                let mut files = Vec::new();
                for stored in list_exportable_graphs(&transaction.state_store, &exclusions)? {
                    let mut graph = stored.clone();
                    transaction.state_store.stage_local_changes(&mut graph)?;
                    let exportable = transaction
                        .state_store
                        .list_exportable_heads(&graph)?
                        .into_iter()
                        .filter(|(change_id, _)| approved.contains(change_id));
                    for (change_id, change) in
                        exportable.map(|(change_id, change)| (change_id, change.clone())).collect::<Vec<_>>()
                    {
                        transaction.state_store.mark_published(&mut graph, change_id)?;
                        files.push((FileName { root: graph.root, change: change_id }, change));
                    }
                    transaction.apply_merged_state(&mut graph)?;
                    if graph != stored && (graph.is_published() || graph.purged) {
                        transaction.state_store.save_graph(&graph)?;
                    }
                }
                Ok(files)
            },
        )?;
        files.iter().try_for_each(|(file, change)| self.directory.write_change(*file, change))?;
        Ok(files.len())
    }
}

/// Returns the stored change graphs and a new one for each untracked memory, except excluded ones.
fn list_exportable_graphs(
    state_store: &SyncStateStore<'_, impl ReadTables>,
    exclusions: &Exclusions,
) -> Result<Vec<ChangeGraph>> {
    let stored = state_store.list_graphs()?;
    let new_graphs =
        state_store.list_untracked_ids(&stored)?.into_iter().map(|id| state_store.build_graph_for_memory(id));
    let by_root =
        stored.into_iter().map(Ok).chain(new_graphs).map(|graph| graph.map(|loaded| (loaded.root, loaded)));
    let mut graphs: Vec<ChangeGraph> = by_root.collect::<Result<BTreeMap<_, _>>>()?.into_values().collect();
    let is_excluded = |id| exclusions.contains_key(&id);
    graphs.retain(|graph| {
        !is_excluded(graph.root) && !graph.members.iter().any(|member| is_excluded(member.local_id))
    });
    Ok(graphs)
}
