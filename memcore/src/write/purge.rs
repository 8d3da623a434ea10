//! The part of a purge that changes the memories' database: erasure and tombstones.

use redb::ReadableTable;

use super::transaction::ScopedWriteTransaction;
use crate::project;
use crate::storage::{KEYS, MemoryRecord, ReadTables, SpaceId, TOMBSTONES};
use crate::types::{Id, Memory, Result, Status, hash_parts};

impl ScopedWriteTransaction<'_> {
    pub(crate) fn purge_memory(&mut self, id: Id) -> Result<Vec<Memory>> {
        let mut record = self.get_writable_record(id)?;
        self.unlink_conflicts(&mut record.memory)?;
        let memory = &record.memory;
        for version in self.txn.list_versions(id)?.iter().chain([memory]) {
            let mut tombstones = self.txn.get_table_mut(TOMBSTONES)?;
            for tombstone in record
                .list_space_ids()
                .flat_map(|space_id| compute_tombstones(space_id, Some(id), &version.text))
            {
                tombstones.insert(tombstone, ())?;
            }
        }
        self.txn.get_table_mut(KEYS)?.retain(|_, (owner, _)| owner != id.0)?;
        self.purge_sync_state(&record)?;
        self.txn.erase_record(&record)?;
        self.purge_copies(id)?;

        // Transfer the predecessors to the successor, or reactivate them if there is none.
        let mut successor = memory.replaced_by.map_or(Ok(None), |id| self.txn.get_record(id))?;
        if let Some(successor) = &mut successor {
            successor.memory.replaces.retain(|replaced| *replaced != id);
            successor.memory.replaces.extend(&memory.replaces);
            self.txn.update_metadata(successor)?;
        }
        let mut restored = Vec::new();
        for earlier in &memory.replaces {
            let Some(mut earlier) = self.txn.get_record(*earlier)? else { continue };
            earlier.memory.replaced_by = successor.as_ref().map(|successor| successor.memory.id);
            // The reason was written with the purged text, and may well repeat it.
            earlier.memory.reason = None;
            self.txn.update_metadata(&earlier)?;
            if successor.is_none() && earlier.memory.status == Status::Superseded {
                restored.push(self.restore_memory(earlier)?.memory);
            }
        }
        Ok(restored)
    }

    pub(super) fn purge_sync_state(&self, record: &MemoryRecord) -> Result<()> {
        crate::sync_state::purge_memory_state(self.txn, record, self.get_current_time(), |space_id| {
            project::list_linked_spaces(self.txn, space_id)
        })
    }

    pub(crate) fn was_purged(&self, space_id: SpaceId, id: Option<Id>, text: &str) -> Result<bool> {
        let tombstones = self.txn.get_table(TOMBSTONES)?;
        for tombstone in self
            .list_linked_spaces(space_id)
            .into_iter()
            .flat_map(|space_id| compute_tombstones(space_id, id, text))
        {
            if tombstones.get(tombstone)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn compute_tombstones(space_id: SpaceId, id: Option<Id>, text: &str) -> impl Iterator<Item = u128> + use<> {
    id.map(compute_id_tombstone).into_iter().chain([space_id.hash_text(None, text)])
}

/// Returns the tombstone that a purge stores for `id`.
pub(crate) fn compute_id_tombstone(id: Id) -> u128 {
    hash_parts(&[b"id", &id.0.to_le_bytes()])
}
