//! The search index. It is derived from the database, so any part of it can be deleted.
//!
//! Each partition is indexed by a chain of immutable [segment files](segment_file). Entries inserted after
//! the last file are read from the database into a [memory segment](memory_segment). A write is therefore
//! searchable immediately, and a missing or corrupt file affects latency but never results.

mod columns;
mod document;
mod flush;
mod inverted_index;
mod memory_document;
mod memory_segment;
mod partition;
mod passages;
mod searcher;
mod segment_file;
mod segment_reader;
mod sign_table;
mod top_k;
mod verify;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use self::document::{Document, DocumentSource, Facet};
pub(crate) use self::flush::MergePolicy;
use self::partition::PartitionIndex;
pub(crate) use self::searcher::{Postings, Row, Searcher};
use self::segment_file::SegmentFile;
use crate::storage::{INDEX_DIRECTORY, PartitionId, ReadTables, filesystem};
use crate::types::Result;

pub(crate) struct Index {
    directory: PathBuf,
    partitions: Mutex<HashMap<PartitionId, Arc<PartitionIndex>>>,
}

/// The indexes of several partitions, consistent with one transaction.
pub(crate) struct IndexSnapshot(Vec<Arc<PartitionIndex>>);

impl Index {
    pub(crate) fn new(vault_directory: &Path) -> Self {
        Self { directory: vault_directory.join(INDEX_DIRECTORY), partitions: Mutex::default() }
    }

    /// Opens the partitions `ids` with the vectors of the model that has `fingerprint`.
    pub(crate) fn open_snapshot<S: DocumentSource>(
        &self,
        txn: &impl ReadTables,
        ids: impl IntoIterator<Item = PartitionId>,
        fingerprint: u64,
    ) -> Result<IndexSnapshot> {
        let mut partitions = Vec::new();
        for id in ids {
            let head = txn.get_head(id)?;
            if head == 0 {
                continue;
            }
            // Removed from the cache, so that `Arc::make_mut` usually needs no copy.
            let mut partition = self.lock_cache().remove(&id).unwrap_or_default();
            if !partition.is_current(head, fingerprint) {
                Arc::make_mut(&mut partition).refresh_from_database::<S>(
                    txn,
                    id,
                    &self.get_partition_directory(id),
                    fingerprint,
                )?;
            }
            self.lock_cache().insert(id, partition.clone());
            partitions.push(partition);
        }
        Ok(IndexSnapshot(partitions))
    }

    /// Returns whether the cached memory segment of partition `id` is below the flush threshold of `policy`.
    pub(crate) fn can_skip_flush(&self, id: PartitionId, policy: MergePolicy) -> bool {
        self.lock_cache()
            .get(&id)
            .is_some_and(|partition| partition.memory_segment.weight + 1 < policy.get_flush_threshold())
    }

    /// Unmaps all segment files.
    pub(crate) fn close_handles(&self) {
        self.lock_cache().clear();
    }

    /// Deletes all segment files, which may contain terms of purged memories.
    pub(crate) fn delete_segments(&self) -> Result<()> {
        self.close_handles();
        filesystem::remove_directory(&self.directory)
    }

    fn get_partition_directory(&self, id: PartitionId) -> PathBuf {
        self.directory.join(format!("{:x}", id.0))
    }

    fn get_open_segments(&self, id: PartitionId) -> Vec<Arc<SegmentFile>> {
        self.lock_cache().get(&id).map_or_default(|partition| partition.segments.clone())
    }

    /// Caches the open `segments` and drops the memory segment, which the next search rebuilds.
    fn reset_partition(&self, id: PartitionId, segments: Vec<Arc<SegmentFile>>) {
        self.lock_cache().insert(id, Arc::new(PartitionIndex { segments, ..PartitionIndex::default() }));
    }

    fn lock_cache(&self) -> MutexGuard<'_, HashMap<PartitionId, Arc<PartitionIndex>>> {
        self.partitions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
