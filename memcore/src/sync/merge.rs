//! Applies the change graphs that sync has read to the stored memories.

use std::collections::HashMap;

use memtext::Difference;

use crate::access::Scope;
use crate::storage::{ReadTables, WriteTransaction};
use crate::sync_state::{
    Change, ChangeGraph, FileName, ImportUndo, MergedState, SyncStateStore, SyncedFields, TrackedMemory,
    compute_fingerprint,
};
use crate::types::{Conflict, Error, Id, Memory, Result, Status, Vector, add_missing};
use crate::write::ScopedWriteTransaction;

/// The setting that names the import which can be undone.
const LAST_IMPORT_KEY: &str = "last import";
const SAME_TEXT_REASON: &str = "another vault has the same text";
const LINKED_PROJECT_REASON: &str = "a linked project had the same memory";

/// One write transaction of sync.
pub(crate) struct MergeTransaction<'d, 'a> {
    transaction: &'d mut ScopedWriteTransaction<'a>,
    pub state_store: SyncStateStore<'a, WriteTransaction>,
    vectors: HashMap<&'d str, &'d Vector>,
    /// `None` in an export.
    import: Option<Id>,
    /// The stored memories, each with its source file and expected fields, for read-back verification.
    stored: Vec<(Id, FileName, SyncedFields)>,
    /// The superseded memories, each with its local and remote successors.
    superseded: Vec<(Id, Vec<Id>)>,
}

impl Scope {
    /// Embeds `texts`, then runs `operation` in a sync write transaction.
    pub(crate) fn run_merge_transaction<T>(
        &self,
        texts: &[&str],
        state_store: impl FnOnce(&WriteTransaction) -> Result<SyncStateStore<'_, WriteTransaction>>,
        operation: impl FnOnce(&mut MergeTransaction<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let embedded = self.embed_texts(texts)?;
        self.run_write_transaction(embedded.first(), |transaction| {
            let (state_store, vectors) =
                (state_store(transaction.txn)?, texts.iter().copied().zip(&embedded).collect());
            let mut merge = MergeTransaction {
                transaction,
                state_store,
                vectors,
                import: None,
                stored: Vec::new(),
                superseded: Vec::new(),
            };
            let result = operation(&mut merge)?;
            merge.link_successors()?;
            Ok(result)
        })
    }
}

impl MergeTransaction<'_, '_> {
    /// Imports `changes`, which must be grouped by root, and returns the memories to verify by reading back.
    pub(crate) fn import_changes(
        &mut self,
        import: Id,
        changes: &[(FileName, Change)],
    ) -> Result<Vec<(Id, FileName, SyncedFields)>> {
        self.import = Some(import);
        for incoming in changes.chunk_by(|left, right| left.0.root == right.0.root) {
            let mut graph = self.state_store.get_graph_or_new(incoming[0].0.root)?;
            self.track_existing_memory(&mut graph, incoming)?;
            // Record local edits as heads first, so that they are merged and not overwritten.
            self.state_store.stage_local_changes(&mut graph)?;
            for (file, change) in incoming {
                self.state_store.mark_published(&mut graph, file.change)?;
                let local = self.state_store.resolve_local_id(&graph, change.memory)?;
                let purged = |text| self.transaction.was_purged(self.state_store.space_id, Some(local), text);
                if !graph.purged && !change.get_text().map_or(Ok(false), purged)? {
                    graph.insert_published_change(file.change, change.clone());
                }
            }
            let duplicate = self.find_duplicate(&graph)?;
            self.apply_merged_state(&mut graph)?;
            duplicate.map_or(Ok(()), |duplicate| self.supersede_duplicate(&mut graph, duplicate))?;
            self.state_store.save_graph(&graph)?;
        }
        Ok(std::mem::take(&mut self.stored))
    }

    /// Adds a memory that exists without sync, such as from `import`, to `graph` at the change with its text.
    fn track_existing_memory(&self, graph: &mut ChangeGraph, incoming: &[(FileName, Change)]) -> Result<()> {
        let local = self.state_store.resolve_local_id(graph, graph.root)?;
        let Some(record) =
            self.transaction.txn.get_record(local)?.filter(|_| graph.find_member(graph.root).is_none())
        else {
            return Ok(());
        };
        let mut member = TrackedMemory::new(graph.root, local);
        if let Some((file, _)) =
            incoming.iter().find(|(_, change)| change.get_text() == Some(&record.memory.text))
        {
            member.heads = vec![file.change];
            member.synced_fingerprint = record.memory.is_live().then(|| compute_fingerprint(&record.memory));
        }
        graph.members.push(member);
        Ok(())
    }

    /// Updates the memories of `graph` to its merged state.
    pub(crate) fn apply_merged_state(&mut self, graph: &mut ChangeGraph) -> Result<()> {
        let resolved = graph.compute_merged_states();
        let is_obsolete = |member: &mut TrackedMemory| {
            !graph.purged && member.id != graph.root && resolved.iter().all(|memory| memory.id != member.id)
        };
        // A concurrent version exists only while its change is a head; later changes replace it.
        // One that the user approved as a rule stays, because only the user removes a rule.
        for member in graph.members.extract_if(.., is_obsolete) {
            let unmodified = self.state_store.find_syncable_record(member.local_id)?.filter(|own| {
                own.memory.rule.is_none()
                    && member.synced_fingerprint == Some(compute_fingerprint(&own.memory))
            });
            if let Some(mut record) = unmodified {
                self.transaction.unlink_conflicts(&mut record.memory)?;
                self.transaction.txn.erase_record(&record)?;
            }
        }
        resolved.iter().try_for_each(|memory| self.apply_memory_state(graph, memory))?;
        resolved.iter().try_for_each(|memory| self.link_concurrent_version(graph, memory))
    }

    fn apply_memory_state(&mut self, graph: &mut ChangeGraph, theirs: &MergedState) -> Result<()> {
        let local = self.state_store.resolve_local_id(graph, theirs.id)?;
        let mut member =
            graph.find_member(theirs.id).cloned().unwrap_or_else(|| TrackedMemory::new(theirs.id, local));
        let is_current = member.merged_hash == Some(theirs.compute_hash());
        if is_current && member.heads == theirs.heads {
            return Ok(());
        }
        let ours = self.state_store.find_syncable_record(local)?;
        if ours.is_none()
            && (theirs.get_text_change().is_none() || self.transaction.txn.get_record(local)?.is_some())
        {
            return Ok(());
        }
        let successors: Vec<Id> = theirs
            .successors
            .iter()
            .map(|id| self.state_store.resolve_local_id(graph, *id))
            .collect::<Result<_>>()?;
        if !is_current {
            let from = ours.as_ref().map(|ours| ours.memory.version);
            let vector = theirs.change.get_text().and_then(|text| self.vectors.get(text).copied());
            let record = ours
                .map_or_else(|| self.transaction.create_empty_record(local, self.state_store.space_id), Ok)?;
            let memory;
            (memory, member.pending_approval) =
                self.transaction.apply_synced_state(record, theirs, successors.first().copied(), vector)?;
            (member.merged_hash, member.synced_fingerprint) =
                (Some(theirs.compute_hash()), Some(compute_fingerprint(&memory)));
            if let Some(import) = self.import {
                member.undo = Some(ImportUndo { import, from, to: memory.version, displaced: None });
                self.state_store.set_setting(LAST_IMPORT_KEY, &import)?;
            }
            let file = FileName { root: graph.root, change: theirs.heads[0] };
            let content = theirs.change.get_fields().filter(|_| from != Some(memory.version));
            self.stored.extend(content.map(|content| (local, file, content.clone())));
        }
        member.heads.clone_from(&theirs.heads);
        self.superseded.extend((!successors.is_empty()).then_some((local, successors)));
        match graph.members.iter_mut().find(|known| known.id == member.id) {
            Some(known) => *known = member,
            None => graph.members.push(member),
        }
        Ok(())
    }

    /// Links a concurrent version to the memory that kept the id, or unlinks it once that is resolved.
    fn link_concurrent_version(&self, graph: &mut ChangeGraph, theirs: &MergedState) -> Result<()> {
        let original =
            theirs.concurrent_with.and_then(|id| graph.find_member(id)).map(|original| original.local_id);
        let Some(member) = graph.members.iter_mut().find(|member| member.id == theirs.id) else {
            return Ok(());
        };
        if let Some(former) = member.concurrent_with.take().filter(|former| Some(*former) != original) {
            self.set_conflict([member.local_id, former], false)?;
        }
        if let Some(original) = original {
            member.concurrent_with =
                self.set_conflict([member.local_id, original], true)?.then_some(original);
        }
        Ok(())
    }

    /// Records supersessions. If a memory has two successors, or was also edited, the results conflict.
    fn link_successors(&mut self) -> Result<()> {
        for (local, successors) in std::mem::take(&mut self.superseded) {
            let replaced_by = self.transaction.txn.get_required_record(local)?.memory.replaced_by;
            if let Some(mut successor) =
                replaced_by.map_or(Ok(None), |id| self.state_store.find_syncable_record(id))?
            {
                add_missing(&mut successor.memory.replaces, [local]);
                self.transaction.txn.update_metadata(&successor)?;
            }
            for other in successors.iter().skip(1).chain([&local]) {
                self.set_conflict([successors[0], *other], true)?;
            }
        }
        Ok(())
    }

    /// Adds or removes the conflict between `pair`. Returns false, and does nothing, unless both are active.
    fn set_conflict(&self, pair: [Id; 2], should_conflict: bool) -> Result<bool> {
        let active = |id| {
            Ok::<_, Error>(self.state_store.find_syncable_record(id)?.filter(|own| own.memory.is_active()))
        };
        let (Some(mut left), Some(mut right)) = (active(pair[0])?, active(pair[1])?) else {
            return Ok(false);
        };
        if pair[0] == pair[1]
            || left.memory.conflicts.iter().any(|conflict| conflict.id == pair[1]) == should_conflict
        {
            return Ok(true);
        }
        if should_conflict {
            let newer = (right.memory.time, pair[1]) > (left.memory.time, pair[0]);
            self.transaction
                .link_conflict(&mut left.memory, Conflict::new(pair[1], newer, Difference::Value))?;
        } else {
            left.memory.conflicts.retain(|conflict| conflict.id != pair[1]);
            right.memory.conflicts.retain(|conflict| conflict.id != pair[0]);
            self.transaction.txn.update_metadata(&right)?;
        }
        self.transaction.txn.update_metadata(&left)?;
        Ok(true)
    }

    /// Returns an existing memory with the text that the new `graph` is about to create.
    fn find_duplicate(&self, graph: &ChangeGraph) -> Result<Option<Id>> {
        let new = graph
            .compute_merged_states()
            .into_iter()
            .find(|new| new.id == graph.root && graph.members.is_empty());
        let Some(content) = new.as_ref().and_then(|new| new.change.get_fields()) else { return Ok(None) };
        let duplicate = self.transaction.find_by_text_and_kind(
            self.state_store.space_id,
            content.block.as_deref(),
            &content.text,
            content.key.as_deref(),
            Some(content.kind),
        )?;
        Ok(duplicate.map(|duplicate| duplicate.memory.id))
    }

    /// Supersedes one of two memories that have the same text. Every vault picks the same one.
    fn supersede_duplicate(&mut self, graph: &mut ChangeGraph, duplicate: Id) -> Result<()> {
        let root = graph.root;
        let Some(member) = graph.members.iter_mut().find(|member| member.id == root) else { return Ok(()) };
        let is_plain =
            |memory: &Memory| memory.is_active() && memory.rule.is_none() && memory.pending_change.is_none();
        let plain = |id| {
            Ok::<_, Error>(self.state_store.find_syncable_record(id)?.filter(|own| is_plain(&own.memory)))
        };
        let (Some(new), Some(old)) = (plain(member.local_id)?, plain(duplicate)?) else { return Ok(()) };
        let new_wins = self.state_store.find_published_id(duplicate)?.is_none_or(|id| root < id);
        let (mut winner, loser) = if new_wins { (new, old) } else { (old, new) };
        self.transaction.supersede_memory(
            loser.memory.id,
            &mut winner.memory,
            Some(SAME_TEXT_REASON.to_owned()),
        )?;
        self.transaction.txn.update_metadata(&winner)?;
        member.undo.iter_mut().for_each(|undo| undo.displaced = new_wins.then_some(duplicate));
        Ok(())
    }

    /// Merges `copy`, a linked project's change graph, into this project's, and supersedes its duplicates.
    pub(crate) fn merge_linked_graph(&mut self, copy: ChangeGraph) -> Result<()> {
        let mut graph = self.state_store.get_graph_or_new(copy.root)?;
        self.state_store.stage_local_changes(&mut graph)?;
        let redundant = graph.merge_graph(copy);
        self.apply_merged_state(&mut graph)?;
        for TrackedMemory { id, local_id: local, .. } in redundant {
            let kept = graph.find_member(id).map(|member| member.local_id).filter(|kept| *kept != local);
            let kept = kept.map_or(Ok(None), |kept| self.state_store.find_syncable_record(kept))?;
            let redundant = self
                .state_store
                .find_syncable_record(local)?
                .filter(|redundant| redundant.memory.is_active());
            // Only the user removes a rule, and may have approved just one of the two.
            if let Some((mut kept, redundant)) = kept.zip(redundant)
                && (redundant.memory.rule.is_none() || kept.memory.rule.is_some())
            {
                self.transaction.supersede_memory(
                    local,
                    &mut kept.memory,
                    Some(LINKED_PROJECT_REASON.to_owned()),
                )?;
                self.transaction.txn.update_metadata(&kept)?;
            }
        }
        self.state_store.save_graph(&graph)
    }

    /// Reverts the last import, and returns the ids of the reverted memories.
    pub(crate) fn undo_last_import(&mut self) -> Result<Vec<Id>> {
        let last: Option<Id> = self.state_store.get_setting(LAST_IMPORT_KEY)?;
        let mut undone = Vec::new();
        for mut graph in self.state_store.list_graphs()? {
            let before = undone.len();
            for member in &mut graph.members {
                let Some(undo) = member.undo.take_if(|undo| Some(undo.import) == last) else { continue };
                let Some(record) = self
                    .state_store
                    .find_syncable_record(member.local_id)?
                    .filter(|own| own.memory.version == undo.to)
                else {
                    continue;
                };
                let memory = self.transaction.revert_import(record, undo.from)?;
                (member.synced_fingerprint, member.concurrent_with) =
                    (Some(compute_fingerprint(&memory)), None);
                let displaced =
                    undo.displaced.map_or(Ok(None), |id| self.state_store.find_syncable_record(id))?;
                if let Some(duplicate) =
                    displaced.filter(|duplicate| duplicate.memory.status == Status::Superseded)
                {
                    self.transaction.restore_memory(duplicate)?;
                }
                undone.push(member.local_id);
            }
            if undone.len() > before {
                self.state_store.save_graph(&graph)?;
            }
        }
        Ok(undone)
    }
}
