//! Detects conflicts between imported memories and existing ones.
//!
//! Imported memories are not compared with each other: the export has their conflicts and review decisions.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::ImportOutcome;
use crate::access::Scope;
use crate::storage::{ReadTables, SpaceId};
use crate::types::{Conflict, Id, Result, Status, add_missing};
use crate::write::{BATCH_SIZE, ScopedWriteTransaction, WriteOutcome};

/// The ids of the exported memories that one import has processed so far.
#[derive(Debug, Default)]
pub struct ImportedIds {
    all: HashSet<Id>,
    added: BTreeSet<Id>,
    updated: BTreeSet<Id>,
}

impl ImportedIds {
    pub(super) fn record_outcome(&mut self, imported: ImportOutcome) {
        let ImportOutcome::Stored(id, outcome) = imported else { return };
        self.all.insert(id);
        self.added.extend((outcome == WriteOutcome::Added).then_some(id));
        self.updated.extend((outcome == WriteOutcome::Updated).then_some(id));
    }
}

impl Scope {
    /// The last step of [`Self::import_items`]. Returns the added memories that conflict with existing ones.
    pub fn detect_import_conflicts(&self, imported_ids: &ImportedIds) -> Result<BTreeSet<Id>> {
        self.require_user("import")?;
        let mut in_conflict = BTreeSet::new();
        for batch in self.list_ids_to_compare(imported_ids)?.chunks(BATCH_SIZE) {
            self.run_write_transaction(None, |transaction| {
                for &id in batch {
                    in_conflict.extend(transaction.link_imported_memory(id, imported_ids)?.then_some(id));
                }
                Ok(())
            })?;
        }
        Ok(&in_conflict & &imported_ids.added)
    }

    /// Returns the added and updated ids whose space has active memories that are not from this import.
    fn list_ids_to_compare(&self, imported_ids: &ImportedIds) -> Result<Vec<Id>> {
        self.vault.get_store().read(|txn| {
            let (mut has_others, mut ids) = (HashMap::new(), Vec::new());
            for &id in imported_ids.added.union(&imported_ids.updated) {
                let Some(space_id) = txn.get_record(id)?.map(|record| record.space_id) else { continue };
                if let Entry::Vacant(entry) = has_others.entry(space_id) {
                    let mut space_ids = crate::project::list_linked_spaces(txn, space_id)?;
                    add_missing(&mut space_ids, self.resolve_scope(txn)?.space_ids);
                    let active = space_ids
                        .iter()
                        .map(|space_id| txn.list_partition_ids(space_id.get_partition(Status::Active)));
                    let active = active.collect::<Result<Vec<_>>>()?.concat();
                    // A personal memory is also compared with the projects that are out of scope.
                    entry.insert(
                        space_id == SpaceId::PERSONAL
                            || active.iter().any(|id| !imported_ids.all.contains(id)),
                    );
                }
                ids.extend(has_others[&space_id].then_some(id));
            }
            Ok(ids)
        })
    }
}

impl ScopedWriteTransaction<'_> {
    /// Links memory `id` to the existing memories that conflict with it, and returns whether there were any.
    fn link_imported_memory(&self, id: Id, imported_ids: &ImportedIds) -> Result<bool> {
        let Some(mut record) = self.txn.get_record(id)?.filter(|record| record.memory.is_comparable()) else {
            return Ok(false);
        };
        let previous_count = record.memory.conflicts.len();
        for neighbor in self.list_neighbors(&record, self.resolve_vector(&record, None)?.as_ref())? {
            let (id, newer) = (neighbor.record.memory.id, neighbor.record.memory.time > record.memory.time);
            if let Some(difference) = neighbor.relation.get_difference()
                && !imported_ids.all.contains(&id)
                && !record.memory.is_linked_to(id)
            {
                self.link_conflict(&mut record.memory, Conflict::new(id, newer, difference))?;
            }
        }
        let found = record.memory.conflicts.len() > previous_count;
        found.then(|| self.txn.update_metadata(&record)).transpose().map(|_| found)
    }
}
