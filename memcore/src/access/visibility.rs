//! Removes the links that lead out of a scope from the memories that it returns.

use super::ResolvedScope;
use crate::conflict::{Comparator, list_newest_first, list_outdated_links};
use crate::storage::{MemoryRecord, ReadTables};
use crate::types::{Conflict, Memory, Result, Space};

impl ResolvedScope<'_> {
    /// Returns the memory of `record` for a reader, with only the conflicts that exist in this scope. It must not be
    /// stored again.
    pub(crate) fn to_visible(&self, txn: &impl ReadTables, record: MemoryRecord) -> Result<Memory> {
        let outdated_ids = list_outdated_links(txn, &record)?;
        let mut memory = record.memory;
        for conflict in std::mem::take(&mut memory.conflicts) {
            let is_in_scope = self.contains_conflict(txn, &conflict)?;
            memory
                .conflicts
                .extend((is_in_scope && !outdated_ids.contains(&conflict.id)).then_some(conflict));
        }
        self.remove_foreign_successions(txn, &mut memory)?;
        Ok(memory)
    }

    /// Removes the links to other projects' memories from `versions`.
    pub(crate) fn filter_version_links(
        &self,
        txn: &impl ReadTables,
        mut versions: Vec<Memory>,
    ) -> Result<Vec<Memory>> {
        for version in &mut versions {
            for conflict in std::mem::take(&mut version.conflicts) {
                version.conflicts.extend(self.contains_conflict(txn, &conflict)?.then_some(conflict));
            }
            self.remove_foreign_successions(txn, version)?;
        }
        Ok(versions)
    }

    /// A personal or group memory can replace a memory of any project, or be replaced by one.
    fn remove_foreign_successions(&self, txn: &impl ReadTables, memory: &mut Memory) -> Result<()> {
        if memory.space == Space::Project {
            return Ok(());
        }
        for id in memory.replaces.clone().into_iter().chain(memory.replaced_by) {
            if txn.get_record(id)?.is_some_and(|other| {
                other.memory.space == Space::Project && !self.space_ids.contains(&other.space_id)
            }) {
                memory.replaces.retain(|replaced_id| *replaced_id != id);
                memory.replaced_by.take_if(|successor_id| *successor_id == id);
            }
        }
        Ok(())
    }

    /// Returns whether the other memory of `conflict` is in this scope. It can be in any project.
    pub(crate) fn contains_conflict(&self, txn: &impl ReadTables, conflict: &Conflict) -> Result<bool> {
        Ok(conflict.space.is_none()
            || txn.get_record(conflict.id)?.is_some_and(|other| self.can_read_record(&other)))
    }

    /// Returns the members of `memory`'s conflict set that conflict with it, newest first.
    pub(crate) fn list_conflicting(&self, txn: &impl ReadTables, memory: &Memory) -> Result<Vec<Memory>> {
        let mut members =
            list_newest_first(memory.clone(), usize::MAX, |id| self.find_active_memory(txn, id))?;
        let comparator = Comparator::new(memory);
        members.retain(|other| {
            memory.is_linked_to(other.id) || comparator.find_difference(other, None).is_some()
        });
        Ok(members)
    }
}
