//! Verifies the secondary tables against the records.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use redb::{Key, ReadableTable, TableDefinition, Value};

use super::tables::*;
use super::{ReadTables, WriteTransaction, decode_json};
use crate::types::{Error, Id, Memory, Result};

/// The differences between the records and the secondary tables.
#[derive(Default)]
pub(crate) struct TableInconsistencies {
    /// The number of records checked.
    pub record_count: usize,
    /// Records that lack an entry in a secondary table.
    pub unindexed_ids: BTreeSet<Id>,
    /// Entries that belong to no record.
    orphaned_entries: Vec<(u64, u64)>,
    orphaned_texts: Vec<(u128, u64)>,
    orphaned_index_keys: Vec<(u8, u64, u64)>,
    orphaned_reviews: Vec<(u64, u64)>,
}

impl TableInconsistencies {
    /// Reads every memory and every version.
    pub(crate) fn check_memories(txn: &impl ReadTables) -> Result<Self> {
        let (mut entries, mut texts, mut lists) = (HashMap::new(), HashMap::new(), HashMap::new());
        let (mut queued, mut space_ids, mut conflicting) = (HashMap::new(), HashMap::new(), HashSet::new());
        for entry in txn.get_table(MEMORIES)?.iter()? {
            let record: MemoryRecord = decode_json(entry?.1.value())?;
            let id = record.memory.id;
            entries.insert((record.get_partition().0, record.sequence_number), id);
            texts.insert(record.get_text_key(), id);
            let (memory, space_id) = (&record.memory, record.space_id.0);
            lists.extend(
                record.is_active_rule().then_some(((SecondaryIndex::Rules as u8, space_id, id.0), id)),
            );
            queued.extend(memory.needs_review().then_some(((space_id, id.0), id)));
            conflicting.extend((!memory.conflicts.is_empty()).then_some((space_id, id.0)));
            space_ids.insert(id.0, record.space_id.0);
        }
        for entry in txn.get_table(VERSIONS)?.iter()? {
            let Memory { id, .. } = decode_json(entry?.1.value())?;
            if !space_ids.contains_key(&id.0) {
                return Err(Error::from_corruption(format!("memory {id} has versions but is missing")));
            }
        }
        let mut inconsistencies = Self::check_partitions(txn, entries)?;
        inconsistencies.orphaned_texts = inconsistencies.compare_table(txn, TEXTS, texts)?;
        inconsistencies.orphaned_reviews = inconsistencies.compare_table(txn, REVIEW, queued)?;
        // Until its conflicts are upgraded, a vault queues more members of a conflict set than the newest.
        inconsistencies.orphaned_reviews.retain(|key| !conflicting.contains(key));
        inconsistencies.orphaned_index_keys = inconsistencies.compare_table(txn, SECONDARY_INDEXES, lists)?;
        // Any memory may be pending embedding, since the model can change.
        inconsistencies.orphaned_index_keys.retain(|(list, space_id, id)| {
            *list != SecondaryIndex::Unembedded as u8 || space_ids.get(id) != Some(space_id)
        });
        Ok(inconsistencies)
    }

    /// Checks the partition entries against `expected`, the partition and sequence number of each record.
    pub(crate) fn check_partitions(
        txn: &impl ReadTables,
        mut expected: HashMap<(u64, u64), Id>,
    ) -> Result<Self> {
        let mut inconsistencies = Self { record_count: expected.len(), ..Self::default() };
        for entry in txn.get_table(PARTITION_ENTRIES)?.iter()? {
            let (position, id) = entry.map(|(key, value)| (key.value(), Id(value.value().0)))?;
            if expected.get(&position) == Some(&id) {
                expected.remove(&position);
            } else {
                inconsistencies.orphaned_entries.push(position);
            }
        }
        inconsistencies.unindexed_ids.extend(expected.into_values());
        Ok(inconsistencies)
    }

    /// Records the ids whose `expected` key is missing from `table`, and returns the unexpected keys.
    fn compare_table<K, V: Value + 'static>(
        &mut self,
        txn: &impl ReadTables,
        table: TableDefinition<K, V>,
        mut expected: HashMap<K, Id>,
    ) -> Result<Vec<K>>
    where
        K: for<'a> Key<SelfType<'a> = K> + Eq + Hash + 'static,
    {
        let mut orphaned_keys = Vec::new();
        for entry in txn.get_table(table)?.iter()? {
            let key = entry?.0.value();
            if expected.remove(&key).is_none() {
                orphaned_keys.push(key);
            }
        }
        self.unindexed_ids.extend(expected.into_values());
        Ok(orphaned_keys)
    }

    pub(crate) fn len(&self) -> usize {
        self.unindexed_ids.len()
            + self.orphaned_entries.len()
            + self.orphaned_texts.len()
            + self.orphaned_index_keys.len()
            + self.orphaned_reviews.len()
    }

    /// Removes orphaned entries, and calls `reinsert` for each record that lacks an entry.
    pub(crate) fn repair_tables(
        self,
        txn: &WriteTransaction,
        reinsert: fn(&WriteTransaction, Id) -> Result<()>,
    ) -> Result<()> {
        for (partition, sequence_number) in self.orphaned_entries {
            txn.remove_from_partition(PartitionId(partition), sequence_number)?;
        }
        for key in self.orphaned_texts {
            txn.get_table_mut(TEXTS)?.remove(key)?;
        }
        for key in self.orphaned_index_keys {
            txn.get_table_mut(SECONDARY_INDEXES)?.remove(key)?;
        }
        for key in self.orphaned_reviews {
            txn.get_table_mut(REVIEW)?.remove(key)?;
        }
        self.unindexed_ids.into_iter().try_for_each(|id| reinsert(txn, id))
    }
}
