//! Erases the copies of inherited memories that a merge of projects makes redundant.

use std::collections::HashSet;

use super::Project;
use crate::storage::{KEYS, MemoryRecord, ReadTables, WriteTransaction};
use crate::types::Result;

/// After a merge, erases each unchanged copy whose original, or another copy of it, is in `project` too.
pub(crate) fn remove_redundant_copies(txn: &WriteTransaction, project: &Project) -> Result<()> {
    let partitions = project.list_space_ids();
    let mut copied_ids = HashSet::new();
    for partition_id in partitions.iter().flat_map(|partition| partition.list_partitions()) {
        for id in txn.list_partition_ids(partition_id)? {
            let copy = txn.get_required_record(id)?;
            let Some(original_id) = copy.copy_of else { continue };
            let has_original =
                txn.get_record(original_id)?.is_some_and(|original| partitions.contains(&original.space_id));
            if has_original {
                crate::sync_state::replace_local_id(txn, &partitions, id, original_id)?;
            }
            if has_original || !copied_ids.insert(original_id) {
                erase_copy(txn, &copy)?;
            }
        }
    }
    Ok(())
}

pub(crate) fn erase_copy(txn: &WriteTransaction, copy: &MemoryRecord) -> Result<()> {
    copy.memory.conflicts.iter().try_for_each(|link| txn.remove_link(copy.memory.id, link.id))?;
    txn.get_table_mut(KEYS)?.retain(|_, (holder, _)| holder != copy.memory.id.0)?;
    txn.erase_record(copy)
}
