//! Stores imported items in a write transaction.

use super::{ImportOutcome, MemoryExport};
use crate::storage::{KEYS, MemoryRecord, ReadTables, SpaceId};
use crate::types::{Id, Memory, NewMemory, Result, Space, Status, Vector};
use crate::write::{ScopedWriteTransaction, WriteOutcome, hash_keyed_text};

impl ScopedWriteTransaction<'_> {
    pub(super) fn import_new_memory(
        &mut self,
        mut new_memory: NewMemory,
        vector: Option<&Vector>,
    ) -> Result<ImportOutcome> {
        let space_id = self.resolve_target_space(new_memory.space, new_memory.group.as_deref())?;
        if self.was_purged(space_id, None, &new_memory.text)? {
            return Ok(ImportOutcome::Purged);
        }
        let keyed = self
            .find_by_key(space_id, new_memory.key.as_deref())?
            .is_some_and(|(owner, _)| owner.memory.is_live());
        // With an explicit time, a reimported text is not treated as a new assertion.
        let duplicate = self.find_duplicate(space_id, &new_memory)?;
        let known_time = duplicate.as_ref().filter(|_| !keyed).map(|duplicate| duplicate.memory.time);
        new_memory.time.get_or_insert_with(|| known_time.unwrap_or_else(|| self.get_current_time()));
        match duplicate {
            Some(duplicate) if !keyed && !duplicate.memory.is_active() => {
                Ok(ImportOutcome::Stored(duplicate.memory.id, WriteOutcome::Duplicate))
            }
            _ => Ok(self.add_memory(new_memory, vector)?.into()),
        }
    }

    pub(super) fn import_exported_memory(
        &mut self,
        mut theirs: MemoryExport,
        vector: Option<&Vector>,
    ) -> Result<ImportOutcome> {
        // A project's memories go where this launch writes, which is unfiled if there is no project.
        let space = Some(theirs.memory.space).filter(|space| *space != Space::Project);
        let group = theirs.memory.group.as_deref().filter(|_| space == Some(Space::Group));
        group.map(|name| crate::access::get_or_create(self.txn, name)).transpose()?;
        let space_id = self.resolve_target_space(space, group)?;
        for version in theirs.versions.iter_mut().chain([&mut theirs.memory]) {
            self.remap_colliding_ids(version, space_id)?;
            rescan_for_threats(version);
        }
        let MemoryExport { mut memory, versions } = theirs;
        if self.was_purged(space_id, Some(memory.id), &memory.text)? {
            return Ok(ImportOutcome::Purged);
        }
        let (new_versions, outcome) = match self.txn.get_record(memory.id)? {
            None => {
                match self.find_by_text(
                    space_id,
                    memory.block.as_deref(),
                    &memory.text,
                    memory.key.as_deref(),
                )? {
                    Some(duplicate)
                        if versions.is_empty()
                            && self.is_independent_duplicate(&duplicate.memory, &memory)? =>
                    {
                        return Ok(self.add_memory(to_new_memory(memory, space_id), vector)?.into());
                    }
                    _ => (&versions[..], WriteOutcome::Added),
                }
            }
            Some(mut ours) => {
                match versions.iter().position(|version| version.version == ours.memory.version) {
                    Some(index) => {
                        self.unlink_conflicts(&mut ours.memory)?;
                        (&versions[index..], WriteOutcome::Updated)
                    }
                    None => return self.import_concurrent_version(ours, memory, vector),
                }
            }
        };
        new_versions.iter().try_for_each(|version| self.txn.append_version(version))?;
        self.restore_conflict_links(&mut memory)?;
        let mut record = MemoryRecord::new(space_id, memory);
        self.insert_record(&mut record, vector)?;
        self.import_key(&record, versions.first())?;
        Ok(self.build_result(record, outcome, Vec::new()).into())
    }

    /// Returns whether `ours` and `theirs` were written independently in two vaults. Two memories of one
    /// vault share a text only after a change, and a copy of that vault must keep both.
    fn is_independent_duplicate(&self, ours: &Memory, theirs: &Memory) -> Result<bool> {
        let unchanged = |past: &Memory| {
            past.is_active() && (&past.text, &past.block, past.space) == (&ours.text, &ours.block, ours.space)
        };
        let plain = ours.is_active() && theirs.is_active() && theirs.replaces.is_empty();
        Ok(plain && self.txn.list_versions(ours.id)?.iter().all(unchanged))
    }

    /// Skips `theirs` if it is inactive or its text is a known version. Otherwise stores it as a new memory.
    fn import_concurrent_version(
        &mut self,
        ours: MemoryRecord,
        theirs: Memory,
        vector: Option<&Vector>,
    ) -> Result<ImportOutcome> {
        let past = self.txn.list_versions(theirs.id)?;
        if !theirs.is_active() || past.iter().chain([&ours.memory]).any(|version| version.text == theirs.text)
        {
            return Ok(ImportOutcome::Stored(theirs.id, WriteOutcome::Duplicate));
        }
        self.import_new_memory(NewMemory { key: None, ..to_new_memory(theirs, ours.space_id) }, vector)
    }

    /// Deterministically remaps the ids in `memory` that another project of this vault already uses.
    fn remap_colliding_ids(&self, memory: &mut Memory, space_id: SpaceId) -> Result<()> {
        let conflicts = memory.conflicts.iter_mut().map(|conflict| &mut conflict.id);
        let proposed =
            memory.pending_change.iter_mut().flat_map(|pending_change| &mut pending_change.replaces);
        let links = memory.replaces.iter_mut().chain(&mut memory.replaced_by).chain(&mut memory.restates);
        for id in links.chain(conflicts).chain(proposed).chain([&mut memory.id]) {
            if self.txn.get_record(*id)?.is_some_and(|record| !self.resolved_scope.contains_record(&record)) {
                *id = Id::derive_from_parts(&[&space_id.0.to_le_bytes(), &id.0.to_le_bytes()]);
            }
        }
        Ok(())
    }

    /// Keeps the conflicts whose other memory exists. One that is imported later restores the link itself.
    fn restore_conflict_links(&self, memory: &mut Memory) -> Result<()> {
        for conflict in std::mem::take(&mut memory.conflicts) {
            let is_new = conflict.id != memory.id && !memory.is_linked_to(conflict.id);
            if is_new
                && memory.is_active()
                && self.resolved_scope.find_active_memory(self.txn, conflict.id)?.is_some()
            {
                self.link_conflict(memory, conflict)?;
            }
        }
        Ok(())
    }

    pub(crate) fn import_key(&self, record: &MemoryRecord, first: Option<&Memory>) -> Result<()> {
        let Some(key) = &record.memory.key else { return Ok(()) };
        if self.find_by_key(record.space_id, Some(key))?.is_none_or(|(owner, _)| !owner.memory.is_live()) {
            let text_hash = hash_keyed_text(&first.unwrap_or(&record.memory).text);
            self.txn
                .get_table_mut(KEYS)?
                .insert(record.space_id.hash_key(key), (record.memory.id.0, text_hash))?;
        }
        Ok(())
    }
}

/// Scans `memory` again, because an import file's claim that a text was approved is untrusted.
fn rescan_for_threats(memory: &mut Memory) {
    memory.threat = memory.threat.or_else(|| memory.find_threat());
    if memory.threat.is_some() && memory.is_active() {
        memory.status = Status::Quarantined;
    }
}

fn to_new_memory(memory: Memory, space_id: SpaceId) -> NewMemory {
    let Memory { text, kind, summary, tags, files, block, key, local, rule, time, provenance, .. } = memory;
    let (kind, time, space, source) = (Some(kind), Some(time), Some(space_id.get_space()), provenance.source);
    NewMemory {
        text,
        kind,
        summary,
        tags,
        files,
        block,
        key,
        local,
        rule,
        time,
        space,
        source,
        group: memory.group,
        ..NewMemory::default()
    }
}
