//! Purges a memory from the database, the index and the history.

use crate::access::{Scope, WriteTarget, group};
use crate::history::PurgeFilter;
use crate::project;
use crate::storage::{MemoryRecord, ReadTables, SpaceId};
use crate::types::{Error, Id, Memory, Result, Space};
use crate::write::ScopedWriteTransaction;

impl Scope {
    /// Erases memory `id` and all its versions from every file of the vault, and redacts its quotations from
    /// existing and future history turns of the spaces that could read it. Requires user permissions.
    ///
    /// Returns the memories that it had superseded, which are active again. An import will not restore it.
    pub fn purge_memory(&self, id: Id) -> Result<Vec<Memory>> {
        self.require_user("delete permanently")?;
        if self.launch.write_target == WriteTarget::Nothing {
            return Err(Error::ReadOnly);
        }
        // Until then, the text as it was stored cannot be read.
        self.vault.upgrade_redaction_if_due()?;
        // Read first, so that an invalid id does not take the exclusive lock.
        let texts = self.vault.get_store().read(|txn| {
            let record = self.resolve_scope(txn)?.get_readable_record(txn, id)?;
            let versions = txn.list_versions(id)?;
            let texts = versions.iter().chain([&record.memory]).map(|version| &*version.text);
            Ok(PurgeFilter::from_texts(texts, &list_reader_spaces(txn, &record)?))
        })?;
        self.vault.get_history_store().redact_purged_text(&texts)?;
        self.vault.write_and_vacuum(|txn| {
            texts.save(txn)?;
            ScopedWriteTransaction::new(self, txn, None)?.purge_memory(id)
        })
    }
}

/// Returns the spaces from which `record` was readable. A `None` element means all spaces.
fn list_reader_spaces(txn: &impl ReadTables, record: &MemoryRecord) -> Result<Vec<Option<SpaceId>>> {
    let mut viewers = Vec::new();
    for space_id in record.list_space_ids() {
        match space_id.get_space() {
            Space::Personal => viewers.push(None),
            Space::Project | Space::Unfiled => viewers.push(Some(space_id)),
            Space::Group => {
                let bindings =
                    group::find_by_space_id(txn, space_id)?.into_iter().flat_map(|group| group.bindings);
                viewers.extend(bindings.map(|binding| binding.project.map(SpaceId::from_project)));
            }
        }
    }
    let mut space_ids = Vec::new();
    for viewer in viewers {
        let Some(space_id) = viewer else { return Ok(vec![None]) };
        space_ids.extend(project::list_linked_spaces(txn, space_id)?.into_iter().map(Some));
    }
    Ok(space_ids)
}
