//! A write transaction. All changes to a memory's record and its secondary table entries go through it.

use std::cell::Cell;

use redb::{Key, ReadableTable, Table, TableDefinition, Value};
use serde::Serialize;

use super::ReadTables;
use super::tables::*;
use crate::types::{Id, Memory, Result, ReviewReason, Vector};

pub(crate) fn encode_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("stored types have string keys and no failing serialisers")
}

pub(crate) struct WriteTransaction {
    txn: redb::WriteTransaction,
    has_changes: Cell<bool>,
}

impl ReadTables for WriteTransaction {
    fn get_table<K: Key + 'static, V: Value + 'static>(
        &self,
        table: TableDefinition<K, V>,
    ) -> Result<impl ReadableTable<K, V>> {
        Ok(self.txn.open_table(table)?)
    }
}

impl WriteTransaction {
    pub(super) fn new(txn: redb::WriteTransaction) -> Self {
        Self { txn, has_changes: Cell::new(false) }
    }

    /// Commits, or aborts if nothing changed, so that a no-op such as a duplicate skips the `fsync`.
    pub(super) fn commit_if_changed(self) -> Result<()> {
        if self.has_changes.get() { Ok(self.txn.commit()?) } else { Ok(self.txn.abort()?) }
    }

    pub(crate) fn get_table_mut<K: Key + 'static, V: Value + 'static>(
        &self,
        table: TableDefinition<K, V>,
    ) -> Result<Table<'_, K, V>> {
        self.has_changes.set(true);
        Ok(self.txn.open_table(table)?)
    }

    pub(crate) fn set_setting(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.get_table_mut(SETTINGS)?.insert(name, encode_json(value).as_slice())?;
        Ok(())
    }

    /// Appends `record` to its partition, replacing any record with its id. If `vector` is empty, the memory
    /// is queued for embedding.
    pub(crate) fn insert_record(&self, record: &mut MemoryRecord, vector: &[u8]) -> Result<()> {
        if let Some(old) = self.get_record(record.memory.id)? {
            self.remove_index_entries(&old)?;
            if old.space_id != record.space_id {
                self.set_setting(LAST_REMOVAL, &Id::generate_random())?;
            }
            record.previous_space_ids =
                old.list_space_ids().filter(|space_id| *space_id != record.space_id).collect();
        }
        record.sequence_number =
            self.append_to_partition(record.get_partition(), record.memory.id, vector)?;
        self.get_table_mut(TEXTS)?.insert(record.get_text_key(), ())?;
        self.set_index_membership(SecondaryIndex::Unembedded, record, Vector::is_pending(vector))?;
        self.update_metadata(record)
    }

    /// Stores a change that does not affect the search index, such as a link or a pending change.
    pub(crate) fn update_metadata(&self, record: &MemoryRecord) -> Result<()> {
        let memory = &record.memory;
        self.get_table_mut(MEMORIES)?.insert(memory.id.0, encode_json(record).as_slice())?;
        self.set_index_membership(SecondaryIndex::Rules, record, record.is_active_rule())?;
        self.set_review_entry(record, memory.get_review_reason().filter(|_| memory.needs_review()))
    }

    fn set_review_entry(&self, record: &MemoryRecord, review_reason: Option<ReviewReason>) -> Result<()> {
        let (key, mut table) = ((record.space_id.0, record.memory.id.0), self.get_table_mut(REVIEW)?);
        match review_reason {
            Some(review_reason) => {
                table.insert(key, (review_reason as u8, record.memory.time.as_microsecond()))?
            }
            None => table.remove(key)?,
        };
        Ok(())
    }

    pub(crate) fn append_version(&self, version: &Memory) -> Result<()> {
        let id = version.id.0;
        let mut table = self.get_table_mut(VERSIONS)?;
        let last =
            table.range((id, 0)..=(id, u32::MAX))?.next_back().transpose()?.map(|(key, _)| key.value().1);
        table.insert((id, last.map_or(0, |last| last + 1)), encode_json(version).as_slice())?;
        Ok(())
    }

    /// Removes a memory with all its versions. Its bytes stay in the file until that is vacuumed.
    pub(crate) fn erase_record(&self, record: &MemoryRecord) -> Result<()> {
        let Id(id) = record.memory.id;
        self.remove_index_entries(record)?;
        self.set_setting(LAST_REMOVAL, &Id::generate_random())?;
        self.get_table_mut(MEMORIES)?.remove(id)?;
        Ok(self.get_table_mut(VERSIONS)?.retain_in((id, 0)..=(id, u32::MAX), |_, _| false)?)
    }

    pub(crate) fn set_index_membership(
        &self,
        index: SecondaryIndex,
        record: &MemoryRecord,
        is_member: bool,
    ) -> Result<()> {
        let key = (index as u8, record.space_id.0, record.memory.id.0);
        let mut table = self.get_table_mut(SECONDARY_INDEXES)?;
        if is_member {
            table.insert(key, ())?
        } else {
            table.remove(key)?
        };
        Ok(())
    }

    /// Appends an entry to `partition`, and returns its sequence number.
    pub(crate) fn append_to_partition(&self, partition: PartitionId, id: Id, vector: &[u8]) -> Result<u64> {
        let sequence_number = self.generate_sequence_number(partition)?;
        self.get_table_mut(PARTITION_ENTRIES)?.insert((partition.0, sequence_number), (id.0, vector))?;
        Ok(sequence_number)
    }

    /// Removes the entry at `sequence_number`. Zero has no entry, so it only advances the partition's head.
    pub(crate) fn remove_from_partition(&self, partition: PartitionId, sequence_number: u64) -> Result<()> {
        let removal_number = self.generate_sequence_number(partition)?;
        self.get_table_mut(PARTITION_ENTRIES)?.remove((partition.0, sequence_number))?;
        self.get_table_mut(REMOVED_ENTRIES)?.insert((partition.0, removal_number), sequence_number)?;
        Ok(())
    }

    fn remove_index_entries(&self, record: &MemoryRecord) -> Result<()> {
        self.remove_from_partition(record.get_partition(), record.sequence_number)?;
        self.get_table_mut(TEXTS)?.remove(record.get_text_key())?;
        self.set_review_entry(record, None)?;
        [SecondaryIndex::Rules, SecondaryIndex::Unembedded]
            .into_iter()
            .try_for_each(|index| self.set_index_membership(index, record, false))
    }

    /// See [`ReadTables::contains_sequence_number`] for why the increment is random.
    fn generate_sequence_number(&self, partition: PartitionId) -> Result<u64> {
        Ok(self.get_head(partition)? + fastrand::u64(1..1 << 24))
    }

    /// Removes the conflict between two stored memories.
    pub(crate) fn remove_link(&self, first_id: Id, second_id: Id) -> Result<()> {
        self.remove_one_side(first_id, second_id)?;
        self.remove_one_side(second_id, first_id)
    }

    pub(crate) fn remove_one_side(&self, id: Id, other_id: Id) -> Result<()> {
        let Some(mut record) = self.get_record(id)? else { return Ok(()) };
        record.memory.conflicts.retain(|link| link.id != other_id);
        self.update_metadata(&record)
    }
}
