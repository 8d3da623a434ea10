//! Reverts a user's change and its effects on other memories. An undo adds versions and erases none.

use super::transaction::ScopedWriteTransaction;
use super::{WriteOutcome, WriteResult};
use crate::access::Scope;
use crate::storage::ReadTables;
use crate::types::{Error, Id, Memory, Provenance, Result, Vector};

/// The inverse of one write.
#[derive(Clone, Debug)]
pub struct UndoOperation {
    scope: Scope,
    /// The memory that the change added.
    added: Option<Memory>,
    /// The memories that it changed, each before and after.
    changed: Vec<(Memory, Memory)>,
}

impl Scope {
    /// Runs `change`, which edits `subject` or adds a memory, and returns its inverse if anything changed.
    pub fn write_with_undo(
        &self,
        subject: Option<Id>,
        change: impl FnOnce(&Self) -> Result<WriteResult>,
    ) -> Result<(WriteResult, Option<UndoOperation>)> {
        self.require_user("undo a change")?;
        let mut before = self.load_memories(subject)?;
        let mut affected_ids = std::collections::BTreeSet::new();
        for memory in &before {
            let conflicting =
                self.vault.get_store().read(|txn| self.resolve_scope(txn)?.list_conflicting(txn, memory))?;
            affected_ids.extend(conflicting.iter().map(|other| other.id).chain(memory.replaced_by));
            affected_ids
                .extend(memory.pending_change.iter().filter_map(|pending_change| pending_change.replaces));
        }
        before.extend(self.load_memories(affected_ids)?);

        let write_result = change(self)?;
        let after = self.load_memories(before.iter().map(|memory| memory.id))?;
        let mut changed: Vec<_> =
            before.into_iter().zip(after).filter(|(previous, current)| previous != current).collect();
        let WriteResult { memory, outcome, .. } = &write_result;
        let is_new =
            Some(memory.id) != subject && memory.parent.is_none() && *outcome != WriteOutcome::Duplicate;
        // The memories that a new text supersedes are known only after the write.
        for current in
            self.load_memories(memory.replaces.iter().copied().filter(|id| is_new && Some(*id) != subject))?
        {
            changed.extend(self.list_versions(current.id)?.pop().map(|previous| (previous, current)));
        }
        let added = is_new.then(|| memory.clone());
        let undo =
            (is_new || !changed.is_empty()).then(|| UndoOperation { scope: self.clone(), added, changed });
        Ok((write_result, undo))
    }

    fn load_memories(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Memory>> {
        self.vault.get_store().read(|txn| {
            let records = ids.into_iter().filter_map(|id| txn.get_record(id).transpose());
            records.map(|record| Ok(record?.memory)).collect()
        })
    }
}

impl UndoOperation {
    /// Reverts the write atomically, or fails with [`Error::VersionConflict`] and changes nothing.
    pub fn apply(&self) -> Result<()> {
        let texts: Vec<_> = self.changed.iter().map(|(before, _)| before.text.as_str()).collect();
        let vectors = self.scope.embed_texts(&texts)?;
        self.scope.run_write_transaction(vectors.first(), |transaction| {
            for expected in self.changed.iter().map(|(_, after)| after).chain(&self.added) {
                if strip_version_metadata(&transaction.get_writable_record(expected.id)?.memory)
                    != strip_version_metadata(expected)
                {
                    return Err(Error::VersionConflict { id: expected.id });
                }
            }
            if let Some(added) = &self.added {
                let mut record = transaction.get_writable_record(added.id)?;
                record.memory.replaces.clear();
                transaction.delete_memory(record)?;
            }
            for (index, (before, _)) in self.changed.iter().enumerate() {
                transaction.restore_previous_state(before, vectors.get(index))?;
            }
            self.changed.iter().try_for_each(|(before, _)| transaction.restore_conflicts(before))
        })
    }
}

impl ScopedWriteTransaction<'_> {
    fn restore_previous_state(&mut self, before: &Memory, vector: Option<&Vector>) -> Result<()> {
        let mut record = self.get_writable_record(before.id)?;
        if (record.memory.space, &record.memory.group) != (before.space, &before.group) {
            record.memory.group.clone_from(&before.group);
            self.move_to_space(record, before.space, before.local)?;
            record = self.get_writable_record(before.id)?;
        }
        let current = record.memory;
        let is_same = strip_version_metadata(&current) == strip_version_metadata(before);
        if current.text != before.text || !before.is_active() {
            self.unlink_conflicts(&mut current.clone())?;
        }
        let conflicts =
            if current.text == before.text && before.is_active() { current.conflicts } else { Vec::new() };
        record.memory = Memory {
            version: current.version,
            parent: current.parent,
            changed: current.changed,
            provenance: current.provenance,
            conflicts,
            ..before.clone()
        };
        if is_same { self.txn.update_metadata(&record) } else { self.store_new_version(&mut record, vector) }
    }

    /// Restores the conflicts that a memory had with those that are still active.
    fn restore_conflicts(&self, before: &Memory) -> Result<()> {
        let mut record = self.get_writable_record(before.id)?;
        for conflict in &before.conflicts {
            if !record.memory.is_linked_to(conflict.id)
                && self.txn.get_record(conflict.id)?.is_some_and(|conflicting| conflicting.memory.is_active())
            {
                self.link_conflict(&mut record.memory, *conflict)?;
            }
        }
        self.txn.update_metadata(&record)
    }
}

/// Returns `memory` without version metadata and links, so that one undo does not block the next.
fn strip_version_metadata(memory: &Memory) -> Memory {
    Memory {
        version: memory.id,
        parent: None,
        changed: memory.time,
        provenance: Provenance::default(),
        conflicts: Vec::new(),
        keep_verdicts: Vec::new(),
        restates: Vec::new(),
        ..memory.clone()
    }
}
