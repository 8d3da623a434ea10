//! Adds and removes the links of conflict sets, and keeps each set connected with a bounded number of them.

use super::transaction::ScopedWriteTransaction;
use crate::conflict::{Comparator, may_hide_verdict};
use crate::project;
use crate::storage::ReadTables;
use crate::types::{Conflict, Id, Memory, Result};

/// The most links that a memory keeps to newer memories, and to older ones, while others lead to the same set.
pub(super) const MAX_LINKS_PER_SIDE: usize = 16;

impl ScopedWriteTransaction<'_> {
    /// Records a conflict on both sides, and returns the other memory. The caller stores `memory`.
    pub(crate) fn link_conflict(&self, memory: &mut Memory, conflict: Conflict) -> Result<Memory> {
        if let Some(redundant_id) = self.find_redundant_link(conflict.id, !conflict.newer)? {
            self.txn.remove_link(conflict.id, redundant_id)?;
        }
        let mut other = self.txn.get_required_record(conflict.id)?;
        let spaces = (memory.space != other.memory.space).then_some((memory.space, other.memory.space));
        let (own_space, other_space) = spaces.unzip();
        let mirror = Conflict { id: memory.id, newer: !conflict.newer, space: own_space, ..conflict };
        for (side, link) in
            [(memory, Conflict { space: other_space, ..conflict }), (&mut other.memory, mirror)]
        {
            side.conflicts.push(link);
            // Newer memories last, and otherwise in an order that does not depend on which was linked first.
            side.conflicts.sort_by_key(|link| (link.newer, link.id));
        }
        self.txn.update_metadata(&other)?;
        Ok(other.memory)
    }

    /// If memory `id` has [`MAX_LINKS_PER_SIDE`] on one side, returns a memory there that stays in the set without it.
    fn find_redundant_link(&self, id: Id, is_newer: bool) -> Result<Option<Id>> {
        let mut links = self.txn.get_required_record(id)?.memory.conflicts;
        links.retain(|link| link.newer == is_newer && link.space.is_none());
        for link in links.iter().filter(|_| links.len() >= MAX_LINKS_PER_SIDE) {
            let onward_links = self.txn.get_record(link.id)?.map_or_default(|record| record.memory.conflicts);
            if onward_links.iter().any(|onward| onward.newer && onward.id != id) {
                return Ok(Some(link.id));
            }
        }
        Ok(None)
    }

    /// Removes the conflicts of `memory` from both sides. The caller stores `memory`.
    pub(crate) fn unlink_conflicts(&self, memory: &mut Memory) -> Result<()> {
        let linked_ids: Vec<Id> = std::mem::take(&mut memory.conflicts).iter().map(|link| link.id).collect();
        linked_ids.iter().try_for_each(|id| self.txn.remove_one_side(*id, memory.id))?;
        self.split_sets.borrow_mut().extend((linked_ids.len() > 1).then_some(linked_ids));
        Ok(())
    }

    /// Links the memories that were connected only through a removed member of their set. It runs last in a
    /// write, when no caller holds a copy of a record any more.
    pub(super) fn reconnect_sets(&self) -> Result<()> {
        for ids in self.split_sets.take() {
            let records = ids.iter().filter_map(|id| self.txn.get_record(*id).transpose());
            let mut members: Vec<Memory> = records.map(|record| Ok(record?.memory)).collect::<Result<_>>()?;
            members.retain(Memory::is_comparable);
            members.sort_by_key(|member| (member.time, member.changed));
            for (index, older) in members.iter().enumerate() {
                if !older.conflicts.iter().any(|link| link.newer) {
                    self.link_to_first_conflicting(older.id, &members[index + 1..])?;
                }
            }
        }
        Ok(())
    }

    fn link_to_first_conflicting(&self, older_id: Id, newer_memories: &[Memory]) -> Result<()> {
        let mut older = self.txn.get_required_record(older_id)?;
        let same_space = project::list_linked_spaces(self.txn, older.space_id)?;
        for newer in newer_memories {
            if !older.memory.is_linked_to(newer.id)
                && same_space.contains(&self.txn.get_required_record(newer.id)?.space_id)
                && let Some(difference) = Comparator::new(newer).find_difference(&older.memory, None)
                && !may_hide_verdict(self.txn, newer, &older.memory, None)?
            {
                self.link_conflict(&mut older.memory, Conflict::new(newer.id, true, difference))?;
                return self.txn.update_metadata(&older);
            }
        }
        Ok(())
    }
}
