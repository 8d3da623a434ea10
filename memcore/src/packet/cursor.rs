//! A position in the vault's change logs, from which the memories that changed later are found directly.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use redb::ReadTransaction;
use serde::{Deserialize, Serialize};

use crate::access::ResolvedScope;
use crate::storage::{LAST_REMOVAL, ReadTables, SpaceId};
use crate::types::{Id, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ChangeCursor {
    /// For each visible space, the head of the log of each status.
    heads: Vec<(SpaceId, Vec<u64>)>,
    /// A memory that is erased, or moved to another space, leaves no id in these logs.
    last_removal: Option<Id>,
}

impl ChangeCursor {
    pub(super) fn read_current(txn: &ReadTransaction, resolved_scope: &ResolvedScope<'_>) -> Result<Self> {
        let read_heads = |space_id: &SpaceId| {
            Ok((
                *space_id,
                space_id.list_partitions().map(|partition| txn.get_head(partition)).collect::<Result<_>>()?,
            ))
        };
        let heads = resolved_scope.space_ids.iter().map(read_heads).collect::<Result<_>>()?;
        Ok(Self { heads, last_removal: txn.get_setting(LAST_REMOVAL)? })
    }

    /// The memories that were written between this cursor and `current`.
    /// `None` if there are more than `max_count`, or if the logs are insufficient to determine them.
    pub(super) fn list_changed_ids(
        &self,
        txn: &ReadTransaction,
        current: &Self,
        max_count: usize,
    ) -> Result<Option<BTreeSet<Id>>> {
        let get_spaces = |cursor: &Self| Vec::from_iter(cursor.heads.iter().map(|(space_id, _)| *space_id));
        if self.last_removal != current.last_removal || get_spaces(self) != get_spaces(current) {
            return Ok(None);
        }
        let mut ids = BTreeSet::new();
        for ((space_id, old_heads), (_, new_heads)) in self.heads.iter().zip(&current.heads) {
            for (partition, (&old_head, &new_head)) in
                space_id.list_partitions().zip(old_heads.iter().zip(new_heads))
            {
                if old_head == new_head {
                    continue;
                }
                // A restored backup has different sequence numbers.
                if old_head != 0 && !txn.contains_sequence_number(partition, old_head)? {
                    return Ok(None);
                }
                txn.visit_entries_after(partition, old_head, |entry| {
                    ids.insert(entry.id);
                    Ok(if ids.len() > max_count { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
                })?;
            }
        }
        Ok((ids.len() <= max_count).then_some(ids))
    }
}
