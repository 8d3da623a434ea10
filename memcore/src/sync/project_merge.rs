//! Merges the sync state of linked projects.

use super::{SyncSpace, SyncTarget};
use crate::project;
use crate::storage::SpaceId;
use crate::sync_state::{SyncStateStore, filter_synced_spaces};
use crate::types::Result;

impl SyncTarget {
    /// Merges the sync state of merged projects. This runs here and not on linking, because a read can
    /// merge projects, and merging the state may modify memories.
    pub(super) fn merge_linked_state(self) -> Result<Self> {
        let needs_merge = |txn: &_| {
            Ok(!filter_synced_spaces(txn, self.list_space_ids(txn)?.get(1..).unwrap_or_default())?.is_empty())
        };
        if self.space == SyncSpace::Project && self.scope.vault.get_store().read(needs_merge)? {
            let workspace = self.scope.require_workspace()?;
            self.scope.run_merge_transaction(
                &[],
                |txn| {
                    Ok(SyncStateStore::new(
                        txn,
                        project::register_project(txn, workspace)?
                            .iter_member_ids()
                            .map(SpaceId::from_project)
                            .collect(),
                    ))
                },
                |transaction| {
                    for space_id in filter_synced_spaces(
                        transaction.state_store.txn,
                        &transaction.state_store.space_ids[1..],
                    )? {
                        for copy in transaction.state_store.move_state_from(space_id)? {
                            transaction.merge_linked_graph(copy)?;
                        }
                    }
                    Ok(())
                },
            )?;
        }
        Ok(self)
    }
}
