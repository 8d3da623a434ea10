//! Finds segment files that are corrupt or inconsistent with the database.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::ops::ControlFlow;
use std::path::PathBuf;

use super::Index;
use super::segment_file::{SegmentFile, SequenceRange};
use crate::storage::{PartitionId, ReadTables, filesystem};
use crate::types::Result;

impl Index {
    /// Returns the segment files that fail their checksum or whose rows differ from their range of the
    /// partition. Rows are not compared for a file that no search would use, such as one from before a
    /// restore.
    pub(crate) fn list_corrupt_segments(&self, txn: &impl ReadTables) -> Result<Vec<PathBuf>> {
        let mut corrupt_paths = Vec::new();
        for partition in txn.list_partitions()? {
            let directory = self.get_partition_directory(partition);
            for path in filesystem::list_directory(&directory).unwrap_or_default() {
                let Some(range) = SequenceRange::from_path(&path) else { continue };
                let is_valid = match SegmentFile::open(&directory, range, true) {
                    Ok(segment) => {
                        !txn.contains_sequence_number(partition, range.as_of)?
                            || matches_database(txn, partition, &segment)?
                    }
                    // Other errors mean that a merge just deleted the file, or that another release wrote it.
                    Err(error) => error.kind() != ErrorKind::InvalidData,
                };
                corrupt_paths.extend((!is_valid).then_some(path));
            }
        }
        Ok(corrupt_paths)
    }
}

fn matches_database(txn: &impl ReadTables, partition: PartitionId, segment: &SegmentFile) -> Result<bool> {
    let removed: HashSet<u64> = txn.list_removed_after(partition, segment.range.as_of)?.into_iter().collect();
    let columns = segment.get_columns();
    let rows = columns.sequence_numbers.iter().copied().zip(columns.ids.iter().copied());
    let mut entries = Vec::new();
    txn.visit_entries_after(partition, segment.range.after, |entry| {
        if entry.sequence_number > segment.range.to {
            return Ok(ControlFlow::Break(()));
        }
        entries.push((entry.sequence_number, entry.id.0));
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(rows.filter(|(sequence_number, _)| !removed.contains(sequence_number)).eq(entries))
}
