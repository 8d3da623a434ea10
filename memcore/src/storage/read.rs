//! Table queries for both read and write transactions.

use std::cmp::Reverse;
use std::ops::{Bound, ControlFlow};

use redb::{Key, ReadTransaction, ReadableTable, TableDefinition, Value};
use serde::de::DeserializeOwned;

use super::tables::*;
use crate::types::{Error, Id, Memory, Result};

/// One entry of a partition.
pub(crate) struct PartitionEntry<'a> {
    pub sequence_number: u64,
    pub id: Id,
    /// Empty until the memory is embedded.
    pub vector: &'a [u8],
}

/// An entry of the review queue. The highest priority sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ReviewQueueEntry {
    pub review_reason: u8,
    pub time: Reverse<i64>,
    pub id: Id,
}

pub(crate) fn decode_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(Error::from_corruption)
}

pub(crate) trait ReadTables {
    fn get_table<K: Key + 'static, V: Value + 'static>(
        &self,
        table: TableDefinition<K, V>,
    ) -> Result<impl ReadableTable<K, V>>;

    fn get_setting<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.get_table(SETTINGS)?.get(name)?.map(|json| decode_json(json.value())).transpose()
    }

    fn get_record(&self, id: Id) -> Result<Option<MemoryRecord>> {
        read_stored_record(self, id)
    }

    fn is_redaction_outdated(&self) -> Result<bool> {
        Ok(self.get_setting(REDACTION_SETTING)? < Some(REDACTION_VERSION))
    }

    /// Like [`list_versions`](Self::list_versions), for anything but showing them to the user.
    fn read_redacted_versions(&self, id: Id) -> Result<Vec<Memory>> {
        Ok(self.list_versions(id)?.into_iter().map(Memory::into_redacted).collect())
    }

    /// Returns the record `id`, which another table references. A missing record is corruption.
    fn get_required_record(&self, id: Id) -> Result<MemoryRecord> {
        self.get_record(id)?
            .ok_or_else(|| Error::from_corruption(format!("memory {id} is listed but missing")))
    }

    /// Returns the earlier versions of memory `id`, oldest first.
    fn list_versions(&self, id: Id) -> Result<Vec<Memory>> {
        let table = self.get_table(VERSIONS)?;
        table.range((id.0, 0)..=(id.0, u32::MAX))?.map(|entry| decode_json(entry?.1.value())).collect()
    }

    /// Returns the memories of any status whose normalized text equals that of `text`. Any number of keys can
    /// have one text, so at most 32 are returned.
    fn list_ids_with_text(&self, space_id: SpaceId, block: Option<&str>, text: &str) -> Result<Vec<Id>> {
        let text = space_id.hash_text(block, text);
        self.get_table(TEXTS)?
            .range((text, 0)..=(text, u64::MAX))?
            .take(32)
            .map(|entry| Ok(Id(entry?.0.value().1)))
            .collect()
    }

    /// The first memory with this text that satisfies `predicate`. The records after it are not read.
    fn find_with_text(
        &self,
        space_id: SpaceId,
        block: Option<&str>,
        text: &str,
        predicate: impl Fn(&MemoryRecord) -> bool,
    ) -> Result<Option<MemoryRecord>> {
        let text = space_id.hash_text(block, text);
        for entry in self.get_table(TEXTS)?.range((text, 0)..=(text, u64::MAX))? {
            let record = self.get_required_record(Id(entry?.0.value().1))?;
            if predicate(&record) {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    fn list_index_ids(&self, index: SecondaryIndex, space_id: SpaceId) -> Result<Vec<Id>> {
        let table = self.get_table(SECONDARY_INDEXES)?;
        let entries = table.range((index as u8, space_id.0, 0)..=(index as u8, space_id.0, u64::MAX))?;
        entries.map(|entry| Ok(Id(entry?.0.value().2))).collect()
    }

    /// Returns the review queue entries of `space_id`.
    fn list_review_entries(&self, space_id: SpaceId) -> Result<Vec<ReviewQueueEntry>> {
        let table = self.get_table(REVIEW)?;
        let queued = table.range((space_id.0, 0)..=(space_id.0, u64::MAX))?.map(|entry| {
            let (key, value) = entry?;
            let (review_reason, time) = value.value();
            Ok(ReviewQueueEntry { review_reason, time: Reverse(time), id: Id(key.value().1) })
        });
        queued.collect()
    }

    /// Returns up to `limit` memories, of any space, that are pending embedding.
    fn list_unembedded_ids(&self, limit: usize) -> Result<Vec<Id>> {
        let table = self.get_table(SECONDARY_INDEXES)?;
        let index = SecondaryIndex::Unembedded as u8;
        let entries = table.range((index, 0, 0)..=(index, u64::MAX, u64::MAX))?;
        entries.take(limit).map(|entry| Ok(Id(entry?.0.value().2))).collect()
    }

    fn get_vector(&self, record: &MemoryRecord) -> Result<Vec<u8>> {
        let table = self.get_table(PARTITION_ENTRIES)?;
        let entry = table.get((record.get_partition().0, record.sequence_number))?;
        Ok(entry.map_or_default(|entry| entry.value().1.to_vec()))
    }

    /// Returns the sequence number of the latest change to `partition`, or zero.
    fn get_head(&self, partition: PartitionId) -> Result<u64> {
        Ok(get_last_sequence_number(&self.get_table(PARTITION_ENTRIES)?, partition)?
            .max(get_last_sequence_number(&self.get_table(REMOVED_ENTRIES)?, partition)?))
    }

    /// Calls `visit` for each entry inserted after `sequence_number`, in order.
    fn visit_entries_after(
        &self,
        partition: PartitionId,
        sequence_number: u64,
        mut visit: impl FnMut(PartitionEntry<'_>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        for entry in
            self.get_table(PARTITION_ENTRIES)?.range(build_bounds_after(partition, sequence_number))?
        {
            let (key, value) = entry?;
            let (id, vector) = value.value();
            if visit(PartitionEntry { sequence_number: key.value().1, id: Id(id), vector })?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Returns the ids in `partition`, least recently changed first.
    fn list_partition_ids(&self, partition: PartitionId) -> Result<Vec<Id>> {
        self.get_table(PARTITION_ENTRIES)?
            .range(build_bounds_after(partition, 0))?
            .map(|entry| Ok(Id(entry?.1.value().0)))
            .collect()
    }

    /// Returns the sequence numbers of the entries that were removed after `sequence_number`.
    fn list_removed_after(&self, partition: PartitionId, sequence_number: u64) -> Result<Vec<u64>> {
        self.get_table(REMOVED_ENTRIES)?
            .range(build_bounds_after(partition, sequence_number))?
            .map(|entry| Ok(entry?.1.value()))
            .collect()
    }

    /// Returns whether `partition` ever used `sequence_number`. Increments are random, so this rejects an
    /// index built from another copy of the database or from a write that was rolled back.
    fn contains_sequence_number(&self, partition: PartitionId, sequence_number: u64) -> Result<bool> {
        Ok(self.get_table(PARTITION_ENTRIES)?.get((partition.0, sequence_number))?.is_some()
            || self.get_table(REMOVED_ENTRIES)?.get((partition.0, sequence_number))?.is_some()
            || self.list_removed_after(partition, sequence_number)?.contains(&sequence_number))
    }

    /// Returns every partition that has entries.
    fn list_partitions(&self) -> Result<Vec<PartitionId>> {
        let table = self.get_table(PARTITION_ENTRIES)?;
        let mut partitions = Vec::new();
        let mut next = 0;
        while let Some(entry) = table.range((next, 0)..)?.next() {
            let partition = entry?.0.value().0;
            partitions.push(PartitionId(partition));
            next = partition + 1;
        }
        Ok(partitions)
    }
}

fn read_stored_record(txn: &(impl ReadTables + ?Sized), id: Id) -> Result<Option<MemoryRecord>> {
    txn.get_table(MEMORIES)?.get(id.0)?.map(|json| decode_json(json.value())).transpose()
}

type SequenceBounds = (Bound<(u64, u64)>, Bound<(u64, u64)>);

fn build_bounds_after(partition: PartitionId, sequence_number: u64) -> SequenceBounds {
    (Bound::Excluded((partition.0, sequence_number)), Bound::Included((partition.0, u64::MAX)))
}

fn get_last_sequence_number<V: Value + 'static>(
    table: &impl ReadableTable<(u64, u64), V>,
    partition: PartitionId,
) -> Result<u64> {
    Ok(table
        .range(build_bounds_after(partition, 0))?
        .next_back()
        .transpose()?
        .map_or(0, |(key, _)| key.value().1))
}

impl ReadTables for ReadTransaction {
    /// Redacts the record until a write has upgraded the vault, because a prompt hook cannot write.
    fn get_record(&self, id: Id) -> Result<Option<MemoryRecord>> {
        match read_stored_record(self, id)? {
            Some(record) if self.is_redaction_outdated()? => {
                Ok(Some(MemoryRecord { memory: record.memory.into_redacted(), ..record }))
            }
            record => Ok(record),
        }
    }

    fn get_table<K: Key + 'static, V: Value + 'static>(
        &self,
        table: TableDefinition<K, V>,
    ) -> Result<impl ReadableTable<K, V>> {
        Ok(self.open_table(table)?)
    }
}
