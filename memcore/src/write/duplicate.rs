//! Finds the memory that already has a text, and applies a repeated write to it.

use memtext::{Difference, Kind, Relation, Statement};

use super::add::get_correction_policy;
use super::conflict_links::MAX_LINKS_PER_SIDE;
use super::{ScopedWriteTransaction, WriteOutcome, WriteResult};
use crate::conflict::{is_asserted, list_newest_first};
use crate::index::Facet;
use crate::storage::{MemoryRecord, ReadTables, SpaceId};
use crate::types::{Conflict, Memory, NewMemory, Result, Space, Status, merge_labels};

impl ScopedWriteTransaction<'_> {
    /// Returns a memory that has `text` and is compatible with `key`, preferring a live one.
    pub(crate) fn find_by_text(
        &self,
        space_id: SpaceId,
        block: Option<&str>,
        text: &str,
        key: Option<&str>,
    ) -> Result<Option<MemoryRecord>> {
        self.find_by_text_and_kind(space_id, block, text, key, None)
    }

    /// Like [`find_by_text`](Self::find_by_text), among the memories that a text of `kind` can repeat.
    pub(crate) fn find_by_text_and_kind(
        &self,
        space_id: SpaceId,
        block: Option<&str>,
        text: &str,
        key: Option<&str>,
        kind: Option<Kind>,
    ) -> Result<Option<MemoryRecord>> {
        let mut duplicates = Vec::new();
        for space_id in self.list_linked_spaces(space_id) {
            for id in self.txn.list_ids_with_text(space_id, block, text)? {
                duplicates.push(self.txn.get_required_record(id)?);
            }
        }
        duplicates.retain(|duplicate| duplicate.memory.accepts_key(key));
        // A decision is no repetition of the rejected approach or the question that has its words.
        let is_same_claim =
            |kind: Kind, other: Kind| kind == other || (is_asserted(kind) && is_asserted(other));
        duplicates.retain(|duplicate| {
            !duplicate.memory.is_live() || kind.is_none_or(|kind| is_same_claim(kind, duplicate.memory.kind))
        });
        let rank = |memory: &Memory| (!memory.is_live(), memory.status, !is_asserted(memory.kind));
        Ok(duplicates.into_iter().min_by_key(|duplicate| rank(&duplicate.memory)))
    }

    /// Returns a memory with the text of `new_memory`, in its block or in one that a correction inherited.
    pub(crate) fn find_duplicate(
        &self,
        space_id: SpaceId,
        new_memory: &NewMemory,
    ) -> Result<Option<MemoryRecord>> {
        let duplicate = self.find_by_text_and_kind(
            space_id,
            new_memory.block.as_deref(),
            &new_memory.text,
            new_memory.key.as_deref(),
            new_memory.kind,
        )?;
        if duplicate.is_some()
            || new_memory.block.is_some()
            || !Statement::new(&new_memory.text).is_correction()
        {
            return Ok(duplicate);
        }
        let corrected = self
            .list_linked_spaces(space_id)
            .into_iter()
            .map(|space_id| space_id.get_partition(Status::Superseded));
        let partitions =
            self.scope.vault.get_index().open_snapshot::<Memory>(self.txn, corrected, self.fingerprint)?;
        let searcher = partitions.create_searcher();
        for rows in searcher.group_by_facet(&Facet::Block(""))?.values() {
            let block = self.txn.get_required_record(searcher.get_id(rows[0]))?.memory.block;
            let duplicate = self.find_by_text_and_kind(
                space_id,
                block.as_deref(),
                &new_memory.text,
                new_memory.key.as_deref(),
                new_memory.kind,
            )?;
            if let Some(duplicate) = duplicate.filter(|duplicate| !duplicate.memory.replaces.is_empty()) {
                return Ok(Some(duplicate));
            }
        }
        Ok(None)
    }

    /// Applies the labels, rule and supersession of `new_memory` to `duplicate`, which has the same text.
    pub(super) fn merge_duplicate(
        &mut self,
        mut duplicate: MemoryRecord,
        new_memory: NewMemory,
    ) -> Result<WriteResult> {
        if !duplicate.memory.is_active() {
            return self.handle_unchanged_key(duplicate, &new_memory);
        }
        let before = duplicate.memory.clone();
        let memory = &mut duplicate.memory;
        let has_no_threat = new_memory
            .tags
            .iter()
            .chain(&new_memory.files)
            .all(|label| memtext::detect_threat(label).is_none());
        let may_change = self.can_change_rules() || (memory.rule.is_none() && new_memory.rule.is_none());
        if has_no_threat && may_change {
            merge_labels(&mut memory.tags, &new_memory.tags);
            merge_labels(&mut memory.files, &new_memory.files);
            memory.key = memory.key.take().or_else(|| new_memory.key.clone());
        }
        if memory.files != before.files {
            self.capture_code_snapshot(memory);
        }
        memory.local |= new_memory.local && memory.space == Space::Project;
        let mut related = self.apply_rule_and_supersession(memory, &new_memory)?;
        if before.is_unapproved_rule() && memory.rule.is_some() {
            let vector = self.resolve_vector(&duplicate, None)?;
            related.extend(self.detect_conflicts(
                &mut duplicate,
                vector.as_ref(),
                get_correction_policy(&new_memory),
            )?);
        }
        let memory = &mut duplicate.memory;
        let is_outdated = memory.conflicts.iter().any(|link| link.newer);
        // The date of a whole document does not say when one of its lines was stated.
        let has_document_date = new_memory.key.as_deref().and_then(crate::types::get_document).is_some();
        let later_time =
            new_memory.time.filter(|time| may_change && !has_document_date && *time > memory.time);
        let is_reasserted = is_outdated
            && match later_time {
                Some(time) => self.find_latest_time(memory)? < time,
                None => may_change && new_memory.time.is_none(),
            };
        if is_reasserted {
            related.extend(self.make_newest(memory)?);
        }
        memory.time = later_time.filter(|_| is_reasserted || !is_outdated).unwrap_or(memory.time);
        let is_same = !is_reasserted && (&memory.rule, memory.local) == (&before.rule, before.local);
        let outcome = if is_same { WriteOutcome::Duplicate } else { WriteOutcome::Updated };
        if duplicate.memory != before {
            self.store_new_version(&mut duplicate, None)?;
        }
        Ok(self.build_result(duplicate, outcome, related))
    }

    /// Returns the time of the newest memory in the conflict set of `memory`.
    fn find_latest_time(&self, memory: &Memory) -> Result<jiff::Timestamp> {
        let newest =
            list_newest_first(memory.clone(), 1, |id| self.resolved_scope.find_active_memory(self.txn, id))?;
        Ok(newest.first().unwrap_or(memory).time)
    }

    /// Makes `memory` the newest of its conflict set, and returns the others. The caller stores it.
    fn make_newest(&self, memory: &mut Memory) -> Result<Vec<(Memory, Relation)>> {
        let mut conflicting = self.resolved_scope.list_conflicting(self.txn, memory)?;
        conflicting.truncate(MAX_LINKS_PER_SIDE);
        let former = memory.clone();
        self.unlink_conflicts(memory)?;
        memory.time = self.get_current_time();
        self.capture_code_snapshot(memory);
        let link = |other: Memory| {
            let former_link = former.conflicts.iter().find(|link| link.id == other.id);
            let difference = former_link.map_or(Difference::Value, |link| link.difference);
            Ok((
                self.link_conflict(memory, Conflict::new(other.id, false, difference))?,
                Relation::Conflict(difference),
            ))
        };
        conflicting.into_iter().map(link).collect()
    }
}
