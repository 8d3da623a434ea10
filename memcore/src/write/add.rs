//! Inserts a memory, as an update by key, a duplicate, a successor or a new record.

use memtext::{Kind, Relation};
use redb::ReadableTable;

use super::conflict_detection::CorrectionPolicy;
use super::transaction::{ScopedWriteTransaction, require_active};
use super::{WriteOutcome, WriteResult};
use crate::storage::{KEYS, MemoryRecord, ReadTables, SpaceId};
use crate::types::{
    Error, Id, Memory, MemoryPatch, NewMemory, Provenance, Result, Rule, Space, Status, Vector,
};

impl ScopedWriteTransaction<'_> {
    pub(crate) fn add_memory(
        &mut self,
        mut new_memory: NewMemory,
        vector: Option<&Vector>,
    ) -> Result<WriteResult> {
        if let Some(old) = new_memory.replaces {
            let old = self.get_writable_record(old)?.memory;
            require_active(&old)?;
            inherit_fields(&mut new_memory, &old);
        }
        new_memory.block = new_memory.block.or_else(|| self.scope.launch.blocks.first().cloned());
        self.check_block(new_memory.block.as_ref())?;
        let space_id = self.resolve_target_space(new_memory.space, new_memory.group.as_deref())?;
        let (key, text_hash) = (new_memory.key.clone(), super::hash_keyed_text(&new_memory.text));

        let write_result = match self
            .find_by_key(space_id, key.as_deref())?
            .filter(|_| new_memory.replaces.is_none())
        {
            // The memory may have been edited since, and writing the old text again must not revert that.
            Some((record, last_hash)) if last_hash == text_hash => {
                return self.handle_unchanged_key(record, &new_memory);
            }
            Some((record, _)) if is_outdated_by(&new_memory, &record.memory) => {
                return self.handle_unchanged_key(record, &new_memory);
            }
            Some((record, _)) if record.memory.is_live() => self.update_by_key(record, new_memory, vector)?,
            _ => match self.find_duplicate(space_id, &new_memory)? {
                Some(duplicate) if Some(duplicate.memory.id) == new_memory.replaces => {
                    return Err(Error::SameText { id: duplicate.memory.id });
                }
                Some(duplicate) if duplicate.memory.is_live() => {
                    self.merge_duplicate(duplicate, new_memory)?
                }
                _ => self.create_memory(space_id, new_memory, vector)?,
            },
        };
        // A text that is pending review is not recorded under the key yet.
        let is_stored = super::hash_keyed_text(&write_result.memory.text) == text_hash;
        if let Some(key) = key.filter(|key| is_stored && write_result.memory.key.as_ref() == Some(key)) {
            self.txn
                .get_table_mut(KEYS)?
                .insert(space_id.hash_key(&key), (write_result.memory.id.0, text_hash))?;
        }
        Ok(write_result)
    }

    /// Returns the memory that has `key`, and the hash of the text last written under it.
    pub(crate) fn find_by_key(
        &self,
        space_id: SpaceId,
        key: Option<&str>,
    ) -> Result<Option<(MemoryRecord, u128)>> {
        let Some(key) = key else { return Ok(None) };
        for space_id in self.list_linked_spaces(space_id) {
            let entry = self.txn.get_table(KEYS)?.get(space_id.hash_key(key))?.map(|entry| entry.value());
            let Some((id, last_hash)) = entry else { continue };
            if let Some(record) =
                self.txn.get_record(Id(id))?.filter(|record| self.resolved_scope.contains_record(record))
            {
                return Ok(Some((record, last_hash)));
            }
        }
        Ok(None)
    }

    /// Leaves `record` unchanged, except to mark it local if `new_memory` is.
    pub(super) fn handle_unchanged_key(
        &mut self,
        mut record: MemoryRecord,
        new_memory: &NewMemory,
    ) -> Result<WriteResult> {
        if !(new_memory.local && record.memory.is_live() && record.memory.is_shareable()) {
            return Ok(self.build_result(record, WriteOutcome::Duplicate, Vec::new()));
        }
        record.memory.local = true;
        self.store_new_version(&mut record, None)?;
        Ok(self.build_result(record, WriteOutcome::Updated, Vec::new()))
    }

    /// Updates `record` with the new text that was written under its key.
    fn update_by_key(
        &mut self,
        mut record: MemoryRecord,
        new_memory: NewMemory,
        vector: Option<&Vector>,
    ) -> Result<WriteResult> {
        let rule = build_requested_rule(&new_memory, &record.memory);
        let non_empty = |items: Vec<String>| Some(items).filter(|items| !items.is_empty());
        record.memory.local |= new_memory.local && record.memory.space == Space::Project;
        record.memory.provenance.source = new_memory.source.or(record.memory.provenance.source);
        let patch = MemoryPatch {
            text: Some(new_memory.text),
            kind: new_memory.kind,
            summary: new_memory.summary,
            tags: non_empty(new_memory.tags),
            files: non_empty(new_memory.files),
            block: new_memory.block,
            ..rule.map_or_default(MemoryPatch::from_rule)
        };
        self.edit_memory(record, patch, new_memory.time, vector)
    }

    fn create_memory(
        &mut self,
        space_id: SpaceId,
        new_memory: NewMemory,
        vector: Option<&Vector>,
    ) -> Result<WriteResult> {
        let now = self.get_current_time();
        let kind = new_memory.kind.unwrap_or_else(|| memtext::classify_kind(&new_memory.text));
        let in_project = space_id.get_space() == Space::Project;
        let mut memory = Memory {
            key: new_memory.key.clone(),
            text: new_memory.text.clone(),
            kind,
            summary: new_memory.summary.clone().or_else(|| memtext::summarize_text(&new_memory.text)),
            tags: new_memory.tags.clone(),
            files: new_memory.files.clone(),
            block: new_memory.block.clone(),
            group: new_memory.group.clone(),
            local: new_memory.local && in_project,
            time: new_memory.time.unwrap_or(now),
            provenance: Provenance { source: new_memory.source.clone(), ..self.provenance.clone() },
            maybe_personal: in_project
                && !new_memory.local
                && kind == Kind::Preference
                && memtext::is_personal_preference(&new_memory.text),
            ..Memory::new(self.generate_unused_id()?, space_id.get_space(), now)
        };
        self.capture_code_snapshot(&mut memory);
        memory.threat = memory.find_threat();
        if memory.threat.is_some() {
            memory.status = Status::Quarantined;
        }
        let mut related = self.apply_rule_and_supersession(&mut memory, &new_memory)?;
        if let Some(pending_change) = &mut memory.pending_change {
            pending_change.with_text = true;
        }
        let mut record = MemoryRecord::new(space_id, memory);
        related.extend(self.detect_conflicts(&mut record, vector, get_correction_policy(&new_memory))?);
        self.insert_record(&mut record, vector)?;
        Ok(self.build_result(record, WriteOutcome::Added, related))
    }

    /// Applies the rule and supersession that `new_memory` requests, or leaves them pending review.
    pub(super) fn apply_rule_and_supersession(
        &mut self,
        memory: &mut Memory,
        new_memory: &NewMemory,
    ) -> Result<Vec<(Memory, Relation)>> {
        let needs_approval = !memory.is_active() || !self.can_change_rules();
        let rule = find_rule_change(new_memory, memory);
        let requests_rule = rule.is_some() || memory.is_unapproved_rule();
        match rule {
            Some(rule) if needs_approval => {
                self.get_or_create_pending_change(memory).edit = MemoryPatch::from_rule(rule)
            }
            Some(rule) => memory.rule = Some(rule),
            None => {}
        }
        let Some(old) = new_memory.replaces else { return Ok(Vec::new()) };
        // Models read the reason too. Drop an unsafe one rather than quarantine the superseded memory.
        let reason = new_memory.reason.clone().filter(|reason| memtext::detect_threat(reason).is_none());
        let affects_rule = requests_rule || self.txn.get_required_record(old)?.memory.rule.is_some();
        if !memory.is_active() || (needs_approval && affects_rule) {
            let pending_change = self.get_or_create_pending_change(memory);
            (pending_change.replaces, pending_change.reason) = (Some(old), reason);
            return Ok(Vec::new());
        }
        Ok(vec![(self.supersede_memory(old, memory, reason)?, Relation::Corrects)])
    }

    fn generate_unused_id(&self) -> Result<Id> {
        loop {
            let id = Id::generate_random();
            if self.txn.get_record(id)?.is_none() {
                return Ok(id);
            }
        }
    }
}

/// Whether `draft` is dated before the value that its key has now. A value that came without a date has only the
/// time of its write, which does not say when it became true.
fn is_outdated_by(new_memory: &NewMemory, current: &Memory) -> bool {
    let is_dated = current.changed.duration_since(current.time).as_secs() > 0;
    current.is_live() && is_dated && new_memory.time.is_some_and(|time| time < current.time)
}

/// Disables automatic supersession if `new_memory` has an explicit `replaces`.
pub(super) fn get_correction_policy(new_memory: &NewMemory) -> CorrectionPolicy {
    if new_memory.replaces.is_none() { CorrectionPolicy::Apply } else { CorrectionPolicy::OnlyLink }
}

/// Returns the rule that `new_memory` requests. An unset priority or audience is taken from `memory`.
fn build_requested_rule(new_memory: &NewMemory, memory: &Memory) -> Option<Rule> {
    let (requested, old) = (new_memory.rule.clone()?, memory.rule.clone().unwrap_or_default());
    Some(Rule {
        priority: if requested.priority == 0 { old.priority } else { requested.priority },
        audience: if requested.audience.is_empty() { old.audience } else { requested.audience },
    })
}

/// Like [`build_requested_rule`], but returns `None` if `memory` already has that rule.
fn find_rule_change(new_memory: &NewMemory, memory: &Memory) -> Option<Rule> {
    build_requested_rule(new_memory, memory).filter(|rule| memory.rule.as_ref() != Some(rule))
}

/// Copies the space, kind, rule and labels of `old` to the fields that `new_memory` leaves unset.
fn inherit_fields(new_memory: &mut NewMemory, old: &Memory) {
    if new_memory.space.is_none() && new_memory.group.is_none() {
        (new_memory.space, new_memory.group) = (Some(old.space), old.group.clone());
    }
    new_memory.kind = new_memory.kind.or(Some(old.kind).filter(|kind| *kind != Kind::Question));
    new_memory.rule = build_requested_rule(new_memory, old).or_else(|| old.rule.clone());
    new_memory.local |= old.local;
    inherit_labels(&mut new_memory.block, &mut new_memory.tags, &mut new_memory.files, old);
}

/// Copies the block, tags and files of `old` to those arguments that are empty.
pub(super) fn inherit_labels(
    block: &mut Option<String>,
    tags: &mut Vec<String>,
    files: &mut Vec<String>,
    old: &Memory,
) {
    *block = block.take().or_else(|| old.block.clone());
    for (labels, inherited) in [(tags, &old.tags), (files, &old.files)] {
        if labels.is_empty() {
            labels.clone_from(inherited);
        }
    }
}
