//! Applies a memory's synced state, with the same quarantine and approval checks as any other write.

use crate::access::group;
use crate::storage::{MemoryRecord, ReadTables, SpaceId};
use crate::sync_state::{MergedState, PendingApproval, SyncedFields, SyncedState};
use crate::types::{Id, Memory, MemoryPatch, PendingChange, Result, Space, Status, Vector};
use crate::write::{CorrectionPolicy, ScopedWriteTransaction};

impl ScopedWriteTransaction<'_> {
    /// Creates a record with no content.
    pub(super) fn create_empty_record(&self, id: Id, space_id: SpaceId) -> Result<MemoryRecord> {
        let mut memory = Memory::new(id, space_id.get_space(), self.get_current_time());
        if space_id.get_space() == Space::Group {
            memory.group = group::find_by_space_id(self.txn, space_id)?.map(|group| group.name);
        }
        Ok(MemoryRecord::new(space_id, memory))
    }

    /// Applies `theirs` to `record`. Returns the resulting memory and any change pending approval.
    pub(super) fn apply_synced_state(
        &mut self,
        mut record: MemoryRecord,
        theirs: &MergedState,
        successor: Option<Id>,
        vector: Option<&Vector>,
    ) -> Result<(Memory, Option<PendingApproval>)> {
        let (before, is_new) = (record.memory.clone(), record.sequence_number == 0);
        let requester = Some(format!("{}, by sync", theirs.change.author.as_deref().unwrap_or("someone")));
        let is_active_rule = before.is_active() && before.rule.is_some();
        if let Some(pending_change) =
            build_rule_change(&before, &theirs.change.state).filter(|_| is_active_rule)
        {
            record.memory.pending_change = Some(PendingChange { host: requester, ..pending_change }.into());
            self.txn.update_metadata(&record)?;
            return Ok((record.memory, Some(PendingApproval::RuleChange)));
        }

        let memory = &mut record.memory;
        if let Some((change, content)) =
            theirs.get_text_change().and_then(|change| Some((change, change.get_fields()?)))
        {
            content.apply_to_memory(memory);
            (memory.time, memory.provenance) = (change.time, change.build_provenance());
        }
        memory.threat = memory.find_threat();
        self.reactivate_memory(memory)?;
        match &theirs.change.state {
            SyncedState::Active(_) => {}
            SyncedState::Deleted => memory.status = Status::Deleted,
            SyncedState::Superseded { reason, .. } => {
                (memory.status, memory.replaced_by, memory.reason) =
                    (Status::Superseded, successor, reason.clone());
            }
        }
        let was_recalled =
            !is_new && before.is_active() && before.pending_change.is_none_or(|pending| !pending.with_text);
        let with_text = !was_recalled || memory.text != before.text;
        let rule = memory.rule.take_if(|_| !is_active_rule).filter(|_| memory.is_live());
        let pending_change = |rule| PendingChange {
            edit: MemoryPatch::from_rule(rule),
            with_text,
            host: requester,
            ..PendingChange::default()
        };
        memory.pending_change = rule.map(pending_change).map(Box::new);
        let pending = memory.pending_change.is_some().then_some(PendingApproval::NewRule);

        self.detect_conflicts(&mut record, vector, CorrectionPolicy::OnlyLink)?;
        if is_new {
            self.insert_record(&mut record, vector)?;
        } else {
            let own_provenance = std::mem::replace(&mut self.provenance, theirs.change.build_provenance());
            self.store_new_version(&mut record, vector)?;
            self.provenance = own_provenance;
        }
        self.import_key(&record, None)?;
        Ok((record.memory, pending))
    }

    /// Reverts `record` to `version`, its version before an import. If there is none, deletes the memory.
    pub(super) fn revert_import(&mut self, mut record: MemoryRecord, version: Option<Id>) -> Result<Memory> {
        if version == Some(record.memory.version) {
            record.memory.pending_change = None;
            return self.txn.update_metadata(&record).map(|()| record.memory);
        }
        let versions = self.txn.list_versions(record.memory.id)?;
        let Some(earlier) = versions.into_iter().find(|earlier| Some(earlier.version) == version) else {
            return Ok(self.delete_memory(record)?.memory);
        };
        self.reactivate_memory(&mut record.memory)?;
        let Memory { conflicts, keep_verdicts, replaces, .. } = record.memory;
        record.memory = Memory { conflicts, keep_verdicts, replaces, ..earlier };
        Ok(self.update_and_detect_conflicts(record, None)?.memory)
    }
}

/// Returns the pending change that would give `rule` the synced `state`, or `None` if they are equal.
fn build_rule_change(rule: &Memory, state: &SyncedState) -> Option<PendingChange> {
    let SyncedState::Active(theirs) = state else {
        return Some(PendingChange { delete: true, ..PendingChange::default() });
    };
    let ours = SyncedFields {
        code_snapshot: theirs.code_snapshot.clone(),
        key: theirs.key.clone(),
        ..SyncedFields::from_memory(rule)
    };
    let SyncedFields { text, kind, summary, tags, files, block, rule, .. } =
        (ours != **theirs).then(|| *theirs.clone())?;
    let patch = MemoryPatch {
        text: Some(text),
        kind: Some(kind),
        summary: Some(summary.unwrap_or_default()),
        tags: Some(tags),
        files: Some(files),
        block: Some(block.unwrap_or_default()),
        ..rule.map_or(MemoryPatch { always: Some(false), ..MemoryPatch::default() }, MemoryPatch::from_rule)
    };
    Some(PendingChange { edit: patch, ..PendingChange::default() })
}
