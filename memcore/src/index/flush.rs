//! Flushes unindexed entries to segment files, and merges small segment files.
//!
//! Every segment file is built from the database alone, so flush, merge and repair are one operation.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use redb::ReadableTable;

use super::columns::ColumnsBuf;
use super::document::{self, Document, DocumentSource};
use super::segment_file::{SegmentFile, SequenceRange};
use super::{Index, inverted_index, partition};
use crate::embedding::ModelSelection;
use crate::storage::{FileLock, PARTITION_ENTRIES, PartitionId, ReadTables, filesystem};
use crate::types::{Error, Result, Vector};

/// Bounds the time and memory needed to build one segment file.
const MAX_ROWS: usize = 32_768;
const MAX_TERMS: u64 = 4 << 20;
/// A segment is merged with its successors unless it is this many times their total size.
const MERGE_SIZE_RATIO: usize = 3;
/// A search reads every removal since the oldest segment was built, so above this count it is rebuilt.
const MAX_REMOVED_ENTRIES: usize = 1024;

/// How much flushing and merging a caller allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MergePolicy {
    /// During a write: only bound the number of unflushed entries.
    Quick,
    /// During maintenance: minimize the latency of the next search.
    Full,
}

impl MergePolicy {
    /// Returns the total weight of unflushed entries that triggers a flush.
    pub(super) fn get_flush_threshold(self) -> usize {
        match self {
            Self::Quick => 48,
            Self::Full => 12,
        }
    }

    fn get_merge_limit(self) -> usize {
        match self {
            Self::Quick => 512,
            Self::Full => MAX_ROWS,
        }
    }
}

impl Index {
    /// Builds one segment file if partition `id` needs one, and returns whether it did. Does nothing if
    /// another process holds the flush lock; searches index the unflushed entries in memory.
    pub(crate) fn flush_partition<S: DocumentSource>(
        &self,
        txn: &impl ReadTables,
        id: PartitionId,
        policy: MergePolicy,
    ) -> Result<bool> {
        let directory = self.get_partition_directory(id);
        if self.find_range_to_build::<S>(txn, id, &directory, policy)?.is_none() {
            return Ok(false);
        }
        filesystem::create_private_directory(&directory)?;
        let Some(_lock) = FileLock::try_acquire_exclusive(&directory.with_extension("lock"))? else {
            return Ok(false);
        };
        let Some(range) = self.find_range_to_build::<S>(txn, id, &directory, policy)? else {
            return Ok(false);
        };
        build_segment::<S>(txn, id, &directory, range)?;
        let chain = partition::open_segment_chain(txn, id, &directory, &self.get_open_segments(id))?;
        let kept: Vec<_> = chain.iter().map(|segment| segment.range.to_path(&directory)).collect();
        for path in filesystem::list_directory(&directory)?.iter().filter(|path| !kept.contains(path)) {
            // Windows cannot delete a mapped file. It is no longer in the chain, and a later flush retries.
            let _ = fs::remove_file(path);
        }
        self.reset_partition(id, chain);
        Ok(true)
    }

    /// Returns the sequence range that most needs a new segment file, if any.
    fn find_range_to_build<S: DocumentSource>(
        &self,
        txn: &impl ReadTables,
        id: PartitionId,
        directory: &Path,
        policy: MergePolicy,
    ) -> Result<Option<SequenceRange>> {
        let head = txn.get_head(id)?;
        let segments = partition::open_segment_chain(txn, id, directory, &self.get_open_segments(id))?;
        let (unflushed_count, unflushed_weight) = measure_unflushed_entries::<S>(
            txn,
            id,
            partition::get_last_sequence_number(&segments),
            policy.get_flush_threshold(),
        )?;
        let needs_flush = unflushed_weight >= policy.get_flush_threshold();
        if !needs_flush && policy == MergePolicy::Quick {
            return Ok(None);
        }
        let merge_count = count_mergeable_segments(&segments, unflushed_count, policy.get_merge_limit());
        if needs_flush || merge_count > 1 {
            return Ok(Some(SequenceRange {
                after: partition::get_last_sequence_number(&segments[..segments.len() - merge_count]),
                to: head,
                as_of: head,
            }));
        }
        for segment in &segments {
            let removed = txn.list_removed_after(id, segment.range.as_of)?;
            let removed_count = removed
                .iter()
                .filter(|sequence_number| {
                    (segment.range.after + 1..=segment.range.to).contains(sequence_number)
                })
                .count();
            if removed.len() > MAX_REMOVED_ENTRIES
                || removed_count * 8 > segment.get_columns().ids.len()
                || (segment.range.as_of < head && lacks_vectors::<S>(txn, id, segment)?)
            {
                return Ok(Some(SequenceRange { as_of: head, ..segment.range }));
            }
        }
        Ok(None)
    }
}

/// Returns whether the database has vectors that `segment` lacks.
fn lacks_vectors<S: DocumentSource>(
    txn: &impl ReadTables,
    id: PartitionId,
    segment: &SegmentFile,
) -> Result<bool> {
    let columns = segment.get_columns();
    let Some(last) = columns.ids.len().checked_sub(1).filter(|_| S::IS_EMBEDDED_IN_PLACE) else {
        return Ok(false);
    };
    let fingerprint = ModelSelection::read(txn)?.fingerprint;
    if segment.get_fingerprint() == fingerprint && columns.get_vector(last).is_some() {
        return Ok(false);
    }
    let table = txn.get_table(PARTITION_ENTRIES)?;
    let entry = table.range((id.0, columns.sequence_numbers[last])..=(id.0, u64::MAX))?.next().transpose()?;
    Ok(entry.is_some_and(|(_, entry)| Vector::from_bytes(entry.value().1, fingerprint).is_some()))
}

/// Returns the count and weight of the entries after `sequence_number`. The weight stops at `limit`.
fn measure_unflushed_entries<S: DocumentSource>(
    txn: &impl ReadTables,
    id: PartitionId,
    sequence_number: u64,
    limit: usize,
) -> Result<(usize, usize)> {
    let (mut rows, mut weight) = (0, 0);
    txn.visit_entries_after(id, sequence_number, |entry| {
        rows += 1;
        if weight < limit {
            weight += document::read_entry_weight::<S>(txn, &entry)?;
        }
        Ok(if rows < MAX_ROWS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    Ok((rows, weight))
}

/// Returns how many trailing `segments` to merge with the unflushed entries.
fn count_mergeable_segments(segments: &[Arc<SegmentFile>], unflushed_count: usize, limit: usize) -> usize {
    let (mut rows, mut terms, mut count) = (0, 0, 0);
    for segment in segments.iter().rev() {
        rows += segment.get_columns().ids.len();
        terms += segment.get_total_length();
        if rows + unflushed_count > limit || terms > MAX_TERMS / 2 {
            break;
        }
        count += 1;
    }
    // Start at the oldest segment that is smaller than `MERGE_SIZE_RATIO` times everything after it.
    let sizes: Vec<usize> =
        segments[segments.len() - count..].iter().map(|segment| segment.get_columns().ids.len()).collect();
    let is_mergeable = |index: &usize| {
        sizes[*index] < MERGE_SIZE_RATIO * (sizes[index + 1..].iter().sum::<usize>() + unflushed_count)
    };
    (0..count).find(is_mergeable).map_or(0, |first| count - first)
}

/// Writes a segment file for the longest prefix of `range` that is within the size limits.
fn build_segment<S: DocumentSource>(
    txn: &impl ReadTables,
    id: PartitionId,
    directory: &Path,
    mut range: SequenceRange,
) -> Result<()> {
    let fingerprint = ModelSelection::read(txn)?.fingerprint;
    let mut builder = inverted_index::Builder::new().map_err(Error::from_index_error)?;
    let mut rows = ColumnsBuf::default();
    txn.visit_entries_after(id, range.after, |entry| {
        if entry.sequence_number > range.to {
            return Ok(ControlFlow::Break(()));
        }
        let document = Document::from_entry::<S>(txn, &entry, fingerprint)?;
        builder.add_document(&document.terms).map_err(Error::from_index_error)?;
        rows.push(&document);
        if rows.as_columns().ids.len() < MAX_ROWS && rows.total_length < MAX_TERMS {
            return Ok(ControlFlow::Continue(()));
        }
        range.to = entry.sequence_number;
        Ok(ControlFlow::Break(()))
    })?;
    SegmentFile::write_file(
        directory,
        range,
        fingerprint,
        &rows,
        &builder.finish().map_err(Error::from_index_error)?,
    )
}
