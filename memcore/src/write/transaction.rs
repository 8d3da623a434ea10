//! A write transaction with the caller's permissions: stores versions and links between memories.

use std::cell::RefCell;

use jiff::Timestamp;
use memtext::Relation;

use super::{WriteOutcome, WriteResult, edit};
use crate::access::{ResolvedScope, Scope, group};
use crate::embedding::ModelSelection;
use crate::project;
use crate::storage::{MemoryRecord, PartitionId, ReadTables, SpaceId, WriteTransaction};
use crate::types::{
    CodeSnapshot, Error, Id, Memory, PendingChange, Provenance, Result, Space, Status, Vector, add_missing,
};

pub(crate) struct ScopedWriteTransaction<'a> {
    pub scope: &'a Scope,
    pub txn: &'a WriteTransaction,
    pub resolved_scope: ResolvedScope<'a>,
    /// The fingerprint of the selected model. Other models' vectors are ignored.
    pub fingerprint: u64,
    pub provenance: Provenance,
    /// The partitions that this transaction has inserted into.
    pub modified_partitions: Vec<PartitionId>,
    /// For each memory that has left a conflict set, the memories that it was linked to.
    pub split_sets: RefCell<Vec<Vec<Id>>>,
    is_project_registered: bool,
}

impl<'a> ScopedWriteTransaction<'a> {
    pub(crate) fn new(
        scope: &'a Scope,
        txn: &'a WriteTransaction,
        new_vector: Option<&Vector>,
    ) -> Result<Self> {
        super::redaction_upgrade::upgrade_redaction(txn, || scope.vault.get_current_time())?;
        crate::conflict::upgrade_conflicts(txn, || scope.vault.get_current_time())?;
        let (commit, branch) =
            scope.launch.workspace.as_ref().map_or_default(|workspace| workspace.read_head());
        let (host, session, turn) =
            (scope.launch.host.clone(), scope.turn.session.clone(), scope.turn.id.clone());
        Ok(Self {
            scope,
            txn,
            resolved_scope: scope.resolve_scope(txn)?,
            fingerprint: ModelSelection::read_or_initialize(txn, new_vector)?.fingerprint,
            provenance: Provenance { host, session, turn, commit, branch, ..Provenance::default() }
                .sanitize_fields(),
            modified_partitions: Vec::new(),
            split_sets: RefCell::default(),
            is_project_registered: false,
        })
    }

    pub(crate) fn get_current_time(&self) -> Timestamp {
        self.scope.vault.get_current_time()
    }

    /// Returns whether a rule change takes effect without review.
    pub(super) fn can_change_rules(&self) -> bool {
        self.scope.launch.is_user || self.scope.turn.is_user_approved
    }

    /// Returns the id of `space`, or of the default space. Registers the project on its first write.
    pub(super) fn resolve_space_id(&mut self, space: Option<Space>) -> Result<SpaceId> {
        let space = space.unwrap_or(self.scope.launch.get_default_space());
        if space != self.scope.launch.get_default_space() {
            self.scope.require_user("write to another space")?;
        }
        match space {
            Space::Personal => Ok(SpaceId::PERSONAL),
            Space::Unfiled => Ok(SpaceId::UNFILED),
            Space::Group => Err(Error::Empty { field: "group" }),
            Space::Project => {
                if !self.is_project_registered {
                    let workspace = self.scope.launch.workspace.as_ref().ok_or(Error::NoProject)?;
                    self.resolved_scope = ResolvedScope::new(
                        self.txn,
                        &self.scope.launch,
                        Some(project::register_project(self.txn, workspace)?),
                    )?;
                    self.is_project_registered = true;
                }
                Ok(self.resolved_scope.space_ids[0])
            }
        }
    }

    /// Like [`Self::resolve_space_id`], but also accepts a `group`.
    pub(crate) fn resolve_target_space(
        &mut self,
        space: Option<Space>,
        group: Option<&str>,
    ) -> Result<SpaceId> {
        let Some(name) = group.filter(|_| space.is_none_or(|space| space == Space::Group)) else {
            return self.resolve_space_id(space);
        };
        let space_id = SpaceId::from_group(name);
        if !self.resolved_scope.is_bound_to_write(space_id) {
            self.scope.require_user("write to a group that this session is not bound to write")?;
            group::get_by_name(self.txn, name)?;
        }
        Ok(space_id)
    }

    /// Sets the code snapshot of `memory` from the workspace, if it is a project memory.
    pub(super) fn capture_code_snapshot(&self, memory: &mut Memory) {
        let workspace = self.scope.launch.workspace.as_ref().filter(|_| memory.space == Space::Project);
        memory.code_snapshot =
            workspace.and_then(|workspace| CodeSnapshot::capture(workspace, &self.provenance, &memory.files));
    }

    /// Returns `space_id` and the space ids of any projects linked to it.
    pub(super) fn list_linked_spaces(&self, space_id: SpaceId) -> Vec<SpaceId> {
        let mut space_ids = vec![space_id];
        if space_id.get_space() == Space::Group {
            return space_ids;
        }
        add_missing(
            &mut space_ids,
            self.resolved_scope
                .space_ids
                .iter()
                .copied()
                .filter(|other| other.get_space() == space_id.get_space()),
        );
        space_ids
    }

    pub(super) fn get_writable_record(&self, id: Id) -> Result<MemoryRecord> {
        let record = self.resolved_scope.get_readable_record(self.txn, id)?;
        let space = record.space_id.get_space();
        if space != self.scope.launch.get_default_space()
            && !self.scope.launch.is_user
            && !self.resolved_scope.is_bound_to_write(record.space_id)
        {
            return Err(Error::ReadOnlyMemory { id, space });
        }
        Ok(record)
    }

    pub(super) fn check_block(&self, block: Option<&String>) -> Result<()> {
        let blocks = &self.scope.launch.blocks;
        if blocks.is_empty() || block.is_some_and(|block| blocks.contains(block)) {
            return Ok(());
        }
        Err(Error::OutsideBlocks { block: memtext::escape_line(block.map_or("", String::as_str)) })
    }

    /// Returns `new_vector` if it is from the selected model, or else the stored one if the text is
    /// unchanged.
    pub(crate) fn resolve_vector(
        &self,
        record: &MemoryRecord,
        new_vector: Option<&Vector>,
    ) -> Result<Option<Vector>> {
        if let Some(new_vector) = new_vector.filter(|vector| vector.fingerprint == self.fingerprint) {
            return Ok(Some(new_vector.clone()));
        }
        match self.txn.get_record(record.memory.id)?.filter(|old| old.memory.text == record.memory.text) {
            Some(old) => Ok(Vector::from_bytes(&self.txn.get_vector(&old)?, self.fingerprint)),
            None => Ok(None),
        }
    }

    /// Stores `record` without creating a new version.
    pub(crate) fn insert_record(&mut self, record: &mut MemoryRecord, vector: Option<&Vector>) -> Result<()> {
        record.memory.space = record.space_id.get_space();
        record.memory.group.take_if(|_| record.space_id.get_space() != Space::Group);
        // Its group may have been removed while it was inactive.
        if let Some(name) = record.memory.group.as_ref().filter(|_| record.memory.is_active()) {
            group::get_or_create(self.txn, name)?;
        }
        add_missing(&mut self.modified_partitions, [record.get_partition()]);
        let vector = self.resolve_vector(record, vector)?.map(|vector| vector.to_bytes());
        self.txn.insert_record(record, &vector.unwrap_or_default())
    }

    /// Stores a changed record as a new version.
    pub(crate) fn store_new_version(
        &mut self,
        record: &mut MemoryRecord,
        vector: Option<&Vector>,
    ) -> Result<()> {
        self.detach_inherited(record)?;
        record.copy_of = None;
        let before = self.txn.get_required_record(record.memory.id)?.memory;
        self.txn.append_version(&before)?;
        // A revert or a merge can bring back a version that was stored under earlier redaction rules.
        record.memory = record.memory.clone().into_redacted();
        let memory = &mut record.memory;
        if memory
            .pending_change
            .as_ref()
            .is_some_and(|pending_change| edit::is_obsolete(pending_change, memory))
        {
            memory.pending_change = None;
        }
        (memory.version, memory.parent, memory.changed) =
            (Id::generate_random(), Some(before.version), self.get_current_time());
        memory.provenance = Provenance { source: memory.provenance.source.take(), ..self.provenance.clone() };
        self.insert_record(record, vector)
    }

    /// Sets the inactive `status` on `record`, and removes its conflict links and pending change.
    pub(super) fn deactivate_memory(&mut self, record: &mut MemoryRecord, status: Status) -> Result<()> {
        self.unlink_conflicts(&mut record.memory)?;
        (record.memory.status, record.memory.pending_change) = (status, None);
        self.store_new_version(record, None)
    }

    pub(crate) fn delete_memory(&mut self, mut record: MemoryRecord) -> Result<WriteResult> {
        self.deactivate_memory(&mut record, Status::Deleted)?;
        Ok(self.build_result(record, WriteOutcome::Updated, Vec::new()))
    }

    /// Marks `old` as superseded by `new`, which the caller then stores.
    pub(crate) fn supersede_memory(
        &mut self,
        old: Id,
        new: &mut Memory,
        reason: Option<String>,
    ) -> Result<Memory> {
        let mut old = self.txn.get_required_record(old)?;
        (old.memory.replaced_by, old.memory.reason) = (Some(new.id), reason);
        new.conflicts.retain(|conflict| conflict.id != old.memory.id);
        add_missing(&mut new.replaces, [old.memory.id]);
        // A successor tends to repeat its predecessor's text, so it inherits `local`.
        new.local |= old.memory.local && new.space == Space::Project;
        self.deactivate_memory(&mut old, Status::Superseded)?;
        Ok(old.memory)
    }

    /// Returns the pending change of `memory`, created if needed and attributed to this host.
    pub(super) fn get_or_create_pending_change<'m>(&self, memory: &'m mut Memory) -> &'m mut PendingChange {
        let pending_change = memory.pending_change.get_or_insert_default();
        pending_change.host.clone_from(&self.provenance.host);
        pending_change
    }

    /// Applies `request` to the pending change of `record`, and queues it for review.
    pub(super) fn request_change(
        &mut self,
        mut record: MemoryRecord,
        request: impl FnOnce(&mut PendingChange),
    ) -> Result<WriteResult> {
        // Setting `local` needs no approval, and requires a new version so that the index is updated.
        if record.memory.local != self.txn.get_required_record(record.memory.id)?.memory.local {
            self.store_new_version(&mut record, None)?;
        }
        self.detach_inherited(&mut record)?;
        request(self.get_or_create_pending_change(&mut record.memory));
        self.txn.update_metadata(&record)?;
        Ok(self.build_result(record, WriteOutcome::Updated, Vec::new()))
    }

    /// Builds the result, with `default_outcome` unless a quarantine, supersession or conflict occurred.
    pub(crate) fn build_result(
        &self,
        record: MemoryRecord,
        default_outcome: WriteOutcome,
        related: Vec<(Memory, Relation)>,
    ) -> WriteResult {
        let has_relation =
            |predicate: fn(&Relation) -> bool| related.iter().any(|(_, relation)| predicate(relation));
        let outcome = if record.memory.status == Status::Quarantined {
            WriteOutcome::Quarantined
        } else if has_relation(|relation| *relation == Relation::Corrects) {
            WriteOutcome::Superseded
        } else if default_outcome == WriteOutcome::Added
            && has_relation(|relation| matches!(relation, Relation::Conflict(_)))
        {
            WriteOutcome::Conflict
        } else {
            default_outcome
        };
        let (project, project_id) =
            (self.resolved_scope.get_project_name(), self.resolved_scope.get_project_id());
        let (mut memory, mut related) = (record.memory, related);
        for memory in std::iter::once(&mut memory).chain(related.iter_mut().map(|(other, _)| other)) {
            // The result must not reference another project's memories. A read error counts as out of scope.
            memory.conflicts.retain(|conflict| {
                self.resolved_scope.contains_conflict(self.txn, conflict).unwrap_or(false)
            });
        }
        WriteResult { memory, outcome, related, project, project_id }
    }
}

pub(super) fn require_active(memory: &Memory) -> Result<()> {
    if memory.is_active() {
        return Ok(());
    }
    let successor = memory.replaced_by.filter(|_| memory.status == Status::Superseded);
    Err(Error::NotActive { id: memory.id, status: memory.status, successor })
}
