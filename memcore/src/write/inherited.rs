//! Copy-on-write for the memories that several projects have inherited in a split.
//!
//! The project that changes one takes the record with its id. Each other project gets a copy of the old state.

use super::transaction::ScopedWriteTransaction;
use crate::project::{self, Project, erase_copy};
use crate::storage::{KEYS, MemoryRecord, ReadTables, SpaceId};
use crate::types::{Id, Memory, Result, Space};

impl ScopedWriteTransaction<'_> {
    /// If the stored form of `record` is shared with another project, moves it to this project's own partition.
    pub(super) fn detach_inherited(&mut self, record: &mut MemoryRecord) -> Result<()> {
        let inherited =
            self.resolved_scope.project.as_ref().map_or_default(|project| project.inherited.clone());
        if inherited.is_empty() {
            return Ok(());
        }
        let mut stored = self.txn.get_required_record(record.memory.id)?;
        let Some(source_id) = inherited.into_iter().find(|id| SpaceId::from_project(*id) == stored.space_id)
        else {
            return Ok(());
        };
        // This also stores a split that has only been derived so far.
        let own_partition = self.resolve_space_id(Some(Space::Project))?;
        let mut others = project::load_projects(self.txn)?;
        others.retain(|other| {
            other.inherited.contains(&source_id) && Some(other.id) != self.resolved_scope.get_project_id()
        });
        if others.is_empty() {
            return Ok(());
        }
        // No known checkout reads a dormant project, and the user could not find a copy in it.
        for other in others.iter().filter(|other| !other.is_dormant()) {
            self.store_copy(&stored, other)?;
        }
        if record.space_id == stored.space_id {
            record.space_id = own_partition;
        }
        stored.space_id = own_partition;
        self.insert_record(&mut stored, None)?;
        (record.sequence_number, record.previous_space_ids) =
            (stored.sequence_number, stored.previous_space_ids);
        Ok(())
    }

    fn store_copy(&mut self, original: &MemoryRecord, project: &Project) -> Result<()> {
        let (original_id, partition) = (original.memory.id, SpaceId::from_project(project.id));
        let id = derive_copy_id(original_id, project.id);
        for version in self.txn.list_versions(original_id)? {
            self.txn.append_version(&Memory { id, ..version })?;
        }
        let memory = Memory { id, conflicts: Vec::new(), ..original.memory.clone() };
        let mut copy = MemoryRecord { copy_of: Some(original_id), ..MemoryRecord::new(partition, memory) };
        self.insert_record(&mut copy, self.resolve_vector(original, None)?.as_ref())?;

        if let Some(key) = &original.memory.key
            && let Some((holder, arrival)) = self.find_by_key(original.space_id, Some(key))?
            && holder.memory.id == original_id
        {
            self.txn.get_table_mut(KEYS)?.insert(partition.hash_key(key), (id.0, arrival))?;
        }
        let linked_ids = original.memory.conflicts.iter().map(|link| link.id);
        self.split_sets.borrow_mut().extend(linked_ids.map(|linked_id| vec![id, linked_id]));
        crate::sync_state::replace_local_id(self.txn, &project.list_space_ids(), original_id, id)
    }

    /// Erases the unchanged copies of memory `id`, which hold a text that is being purged.
    pub(super) fn purge_copies(&self, id: Id) -> Result<()> {
        for project_id in project::load_projects(self.txn)?.iter().flat_map(Project::iter_member_ids) {
            let copy = self.txn.get_record(derive_copy_id(id, project_id))?;
            if let Some(copy) = copy.filter(|copy| copy.copy_of == Some(id)) {
                self.purge_sync_state(&copy)?;
                erase_copy(self.txn, &copy)?;
            }
        }
        Ok(())
    }
}

fn derive_copy_id(original_id: Id, project_id: Id) -> Id {
    Id::derive_from_parts(&[b"copy", &original_id.0.to_le_bytes(), &project_id.0.to_le_bytes()])
}
