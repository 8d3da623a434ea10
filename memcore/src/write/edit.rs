//! Changes to a stored memory. Each adds a version, so each can be undone.

use jiff::Timestamp;

use super::conflict_detection::CorrectionPolicy;
use super::transaction::{ScopedWriteTransaction, require_active};
use super::{WriteOutcome, WriteResult};
use crate::access::Scope;
use crate::conflict::is_asserted;
use crate::storage::{KEYS, MemoryRecord, ReadTables};
use crate::types::{Error, Id, Memory, MemoryPatch, PendingChange, Result, Space, Status, Vector};

impl Scope {
    /// Soft-deletes memory `id`. It can be restored, and the call is idempotent.
    pub fn delete_memory(&self, id: Id) -> Result<WriteResult> {
        self.run_write_transaction(None, |transaction| transaction.request_deletion(id))
    }

    /// Restores the deleted or superseded memory `id`. Requires user permissions.
    pub fn restore_memory(&self, id: Id) -> Result<WriteResult> {
        self.require_user("restore a memory")?;
        self.run_write_transaction(None, |transaction| {
            transaction.restore_memory(transaction.get_writable_record(id)?)
        })
    }

    /// Stores the earlier `version` of memory `id` as a new version. Requires user permissions.
    pub fn revert_to_version(&self, id: Id, version: Id) -> Result<WriteResult> {
        self.require_user("go back to an earlier version")?;
        let earlier = self.list_versions(id)?.into_iter().find(|earlier| earlier.version == version);
        let earlier = earlier.ok_or(Error::NoSuchVersion { id, version })?;
        let vector = self.embed_texts(&[&earlier.text])?.pop();
        self.run_write_transaction(vector.as_ref(), |transaction| {
            transaction.revert_to_version(transaction.get_writable_record(id)?, earlier, vector.as_ref())
        })
    }

    /// Moves memory `id` to `space`. `local` makes a project memory unshareable. Requires user permissions.
    pub fn move_to_space(&self, id: Id, space: Space, local: bool) -> Result<WriteResult> {
        self.require_user("move a memory")?;
        self.run_write_transaction(None, |transaction| {
            transaction.move_to_space(transaction.get_writable_record(id)?, space, local)
        })
    }

    /// Moves memory `id` to the group `name`. Requires user permissions.
    pub fn move_to_group(&self, id: Id, name: &str) -> Result<WriteResult> {
        self.require_user("move a memory")?;
        self.run_write_transaction(None, |transaction| {
            let mut record = transaction.get_writable_record(id)?;
            record.memory.group = Some(crate::types::validate_group_name(name)?);
            transaction.move_to_space(record, Space::Group, false)
        })
    }
}

impl ScopedWriteTransaction<'_> {
    /// Deletes memory `id`. Deleting a rule without the user's request is left pending review.
    pub(super) fn request_deletion(&mut self, id: Id) -> Result<WriteResult> {
        let record = self.get_writable_record(id)?;
        match record.memory.status {
            Status::Deleted => Ok(self.build_result(record, WriteOutcome::Duplicate, Vec::new())),
            Status::Active if record.memory.rule.is_some() && !self.can_change_rules() => {
                self.request_change(record, |pending_change| pending_change.delete = true)
            }
            _ => self.delete_memory(record),
        }
    }

    /// Applies `patch` to `record`. `stated_time` is the time of a new text, and defaults to now.
    pub(super) fn edit_memory(
        &mut self,
        mut record: MemoryRecord,
        patch: MemoryPatch,
        stated_time: Option<Timestamp>,
        vector: Option<&Vector>,
    ) -> Result<WriteResult> {
        if record.memory.status != Status::Quarantined {
            require_active(&record.memory)?;
        }
        let mut edited = record.memory.clone();
        apply_patch(patch.clone(), &mut edited)?;
        if edited == self.txn.get_required_record(edited.id)?.memory {
            return Ok(self.build_result(record, WriteOutcome::Duplicate, Vec::new()));
        }
        if edited.block != record.memory.block {
            self.check_block(edited.block.as_ref())?;
        }
        if (record.memory.rule.is_some() || edited.rule.is_some()) && !self.can_change_rules() {
            return self.request_change(record, |pending_change| {
                (pending_change.edit, pending_change.delete) = (patch, false)
            });
        }
        let has_new_text = edited.text != record.memory.text;
        if has_new_text {
            edited.time = stated_time.unwrap_or_else(|| self.get_current_time());
        }
        if has_new_text || edited.files != record.memory.files {
            self.capture_code_snapshot(&mut edited);
        }
        // A text that the user released from quarantine stays released when the user edits other fields.
        let approved = record.memory.threat.is_none() && record.memory.find_threat().is_some();
        if has_new_text || !(approved && self.scope.launch.is_user) {
            edited.threat = edited.find_threat();
            edited.status = get_live_status(&edited);
        }
        let needs_comparison = has_new_text
            || is_asserted(edited.kind) != is_asserted(record.memory.kind)
            || edited.status != record.memory.status
            || edited.is_unapproved_rule() != record.memory.is_unapproved_rule();
        record.memory = edited;
        if needs_comparison {
            return self.update_and_detect_conflicts(record, vector);
        }
        self.store_new_version(&mut record, None)?;
        Ok(self.build_result(record, WriteOutcome::Updated, Vec::new()))
    }

    pub(crate) fn restore_memory(&mut self, mut record: MemoryRecord) -> Result<WriteResult> {
        if record.memory.is_live() {
            return Ok(self.build_result(record, WriteOutcome::Duplicate, Vec::new()));
        }
        self.reactivate_memory(&mut record.memory)?;
        self.update_and_detect_conflicts(record, None)
    }

    pub(super) fn revert_to_version(
        &mut self,
        mut record: MemoryRecord,
        earlier: Memory,
        vector: Option<&Vector>,
    ) -> Result<WriteResult> {
        let Memory { text, kind, summary, tags, files, block, rule, threat, code_snapshot, .. } = earlier;
        record.memory = Memory {
            text,
            kind,
            summary,
            tags,
            files,
            block,
            rule,
            threat,
            code_snapshot,
            time: self.get_current_time(),
            ..record.memory
        };
        self.reactivate_memory(&mut record.memory)?;
        self.update_and_detect_conflicts(record, vector)
    }

    pub(super) fn move_to_space(
        &mut self,
        mut record: MemoryRecord,
        space: Space,
        local: bool,
    ) -> Result<WriteResult> {
        let (source, target) =
            (record.space_id, self.resolve_target_space(Some(space), record.memory.group.as_deref())?);
        if let Some(key) = record.memory.key.as_deref().filter(|_| source != target)
            && let Some((_, text_hash)) =
                self.find_by_key(source, Some(key))?.filter(|(owner, _)| owner.memory.id == record.memory.id)
        {
            self.txn.get_table_mut(KEYS)?.retain(|_, (owner, _)| owner != record.memory.id.0)?;
            if self.find_by_key(target, Some(key))?.is_none() {
                self.txn
                    .get_table_mut(KEYS)?
                    .insert(target.hash_key(key), (record.memory.id.0, text_hash))?;
            }
        }
        record.space_id = target;
        (record.memory.local, record.memory.maybe_personal) = (local && space == Space::Project, false);
        self.update_and_detect_conflicts(record, None)
    }

    /// Stores a new version whose text, status or space has changed, and detects its conflicts again.
    pub(crate) fn update_and_detect_conflicts(
        &mut self,
        mut record: MemoryRecord,
        vector: Option<&Vector>,
    ) -> Result<WriteResult> {
        let vector = self.resolve_vector(&record, vector)?;
        let related = self.detect_conflicts(&mut record, vector.as_ref(), CorrectionPolicy::OnlyLink)?;
        self.store_new_version(&mut record, vector.as_ref())?;
        Ok(self.build_result(record, WriteOutcome::Updated, related))
    }

    /// Undoes a deletion or a supersession. The caller stores the memory.
    pub(crate) fn reactivate_memory(&self, memory: &mut Memory) -> Result<()> {
        if let Some(mut successor) =
            memory.replaced_by.take().map_or(Ok(None), |id| self.txn.get_record(id))?
        {
            successor.memory.replaces.retain(|id| *id != memory.id);
            self.txn.update_metadata(&successor)?;
        }
        (memory.status, memory.reason) = (get_live_status(memory), None);
        Ok(())
    }
}

fn get_live_status(memory: &Memory) -> Status {
    if memory.threat.is_some() { Status::Quarantined } else { Status::Active }
}

/// Returns whether `pending_change` is already applied to `memory` or is no longer applicable.
pub(super) fn is_obsolete(pending_change: &PendingChange, memory: &Memory) -> bool {
    let mut edited = memory.clone();
    let changes = apply_patch(pending_change.edit.clone(), &mut edited).is_ok() && edited != *memory;
    !changes
        && !pending_change.delete
        && pending_change.replaces.is_none_or(|old| memory.replaces.contains(&old))
}

pub(super) fn apply_patch(patch: MemoryPatch, memory: &mut Memory) -> Result<()> {
    let non_empty = |value: String| Some(value).filter(|value| !value.is_empty());
    if let Some(text) = patch.text.filter(|text| *text != memory.text) {
        (memory.summary, memory.text) = (memtext::summarize_text(&text), text);
    }
    if let Some(summary) = patch.summary {
        memory.summary = non_empty(summary).or_else(|| memtext::summarize_text(&memory.text));
    }
    memory.kind = patch.kind.unwrap_or(memory.kind);
    memory.tags = patch.tags.unwrap_or_else(|| memory.tags.clone());
    memory.files = patch.files.unwrap_or_else(|| memory.files.clone());
    memory.block = patch.block.map_or_else(|| memory.block.clone(), non_empty);
    if let Some(always) = patch.always {
        memory.rule = always.then(|| memory.rule.take().unwrap_or_default());
    }
    match &mut memory.rule {
        Some(rule) => {
            rule.priority = patch.priority.unwrap_or(rule.priority);
            rule.audience = patch.audience.unwrap_or_else(|| rule.audience.clone());
        }
        None if patch.priority.is_some_and(|priority| priority != 0) => return Err(Error::NotARule),
        None if patch.audience.is_some_and(|audience| !audience.is_empty()) => return Err(Error::NotARule),
        None => {}
    }
    Ok(())
}
