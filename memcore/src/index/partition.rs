//! The index of one partition: a chain of segment files, followed by a memory segment.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::document::DocumentSource;
use super::memory_segment::MemorySegment;
use super::segment_file::{SegmentFile, SequenceRange};
use crate::storage::{PartitionId, ReadTables, filesystem};
use crate::types::Result;

/// Attempts to list the directory. A concurrent merge rarely deletes a file between listing and opening.
const MAX_LISTING_ATTEMPTS: usize = 3;

#[derive(Clone, Default)]
pub(super) struct PartitionIndex {
    pub segments: Vec<Arc<SegmentFile>>,
    pub memory_segment: MemorySegment,
    /// The sorted sequence numbers of rows that were removed from the partition.
    pub removed: Vec<u64>,
    /// The fingerprint of the model whose vectors the memory segment holds.
    pub fingerprint: u64,
}

impl PartitionIndex {
    pub(super) fn is_current(&self, head: u64, fingerprint: u64) -> bool {
        self.memory_segment.to == head
            && self.fingerprint == fingerprint
            && self.segments.iter().all(|segment| segment.is_unmodified())
    }

    /// Updates this index to the state of `txn`, reusing the segments that are still valid.
    pub(super) fn refresh_from_database<S: DocumentSource>(
        &mut self,
        txn: &impl ReadTables,
        id: PartitionId,
        directory: &Path,
        fingerprint: u64,
    ) -> Result<()> {
        let segments = open_segment_chain(txn, id, directory, &self.segments)?;
        let has_same_segments = segments
            .iter()
            .map(|segment| segment.range)
            .eq(self.segments.iter().map(|segment| segment.range));
        let is_continuation = has_same_segments
            && self.fingerprint == fingerprint
            && self.memory_segment.to > 0
            && txn.contains_sequence_number(id, self.memory_segment.to)?;
        if is_continuation {
            self.removed.extend(txn.list_removed_after(id, self.memory_segment.to)?);
        } else {
            // A new memory segment has no removed rows, so only segment files can have any.
            let oldest = segments.iter().map(|segment| segment.range.as_of).min();
            self.removed = oldest
                .map_or(Ok(Vec::new()), |sequence_number| txn.list_removed_after(id, sequence_number))?;
        }
        // The stable sort is linear on a sorted list with a few additions.
        self.removed.sort();
        if !is_continuation || self.is_memory_segment_mostly_removed() {
            self.memory_segment = MemorySegment::from_sequence_number(get_last_sequence_number(&segments));
            self.removed.retain(|sequence_number| *sequence_number <= self.memory_segment.to);
        }
        self.memory_segment.read_new_entries::<S>(txn, id, txn.get_head(id)?, fingerprint)?;
        (self.segments, self.fingerprint) = (segments, fingerprint);
        Ok(())
    }

    /// Each new version leaves a removed row in the cached memory segment, and only live rows trigger a
    /// flush. Without a reload, the cost of a write would grow with the number of earlier versions.
    fn is_memory_segment_mostly_removed(&self) -> bool {
        let sequence_numbers = self.memory_segment.columns.as_columns().sequence_numbers;
        let Some(first) = sequence_numbers.first() else { return false };
        let removed_count =
            self.removed.len() - self.removed.partition_point(|sequence_number| sequence_number < first);
        removed_count > sequence_numbers.len() / 2
    }
}

/// Returns the last sequence number that `segments` cover, or zero.
pub(super) fn get_last_sequence_number(segments: &[Arc<SegmentFile>]) -> u64 {
    segments.last().map_or(0, |segment| segment.range.to)
}

/// Returns the longest contiguous segment files from the start of the partition. A file that is corrupt or
/// was built from another database is skipped, and the memory segment covers its range.
pub(super) fn open_segment_chain(
    txn: &impl ReadTables,
    id: PartitionId,
    directory: &Path,
    open_segments: &[Arc<SegmentFile>],
) -> Result<Vec<Arc<SegmentFile>>> {
    let mut segments = Vec::new();
    for _ in 0..MAX_LISTING_ATTEMPTS {
        let mut ranges: Vec<SequenceRange> = filesystem::list_directory(directory)
            .unwrap_or_default()
            .iter()
            .filter_map(|path| SequenceRange::from_path(path))
            .collect();
        ranges.sort_unstable_by_key(|range| (range.after, std::cmp::Reverse(*range)));
        segments.clear();
        let mut was_deleted = false;
        for range in ranges {
            if range.after != get_last_sequence_number(&segments)
                || !txn.contains_sequence_number(id, range.as_of)?
            {
                continue;
            }
            let cached = open_segments
                .iter()
                .find(|segment| segment.range == range && segment.is_unmodified())
                .cloned();
            match cached.map_or_else(|| SegmentFile::open(directory, range, false).map(Arc::new), Ok) {
                Ok(segment) => segments.push(segment),
                Err(error) => was_deleted |= error.kind() == io::ErrorKind::NotFound,
            }
        }
        if !was_deleted {
            break;
        }
    }
    Ok(segments)
}
