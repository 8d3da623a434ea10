//! Unscoped reads of private text, for the leak scan.

use crate::storage::{MemoryRecord, ReadTables};
use crate::types::{Id, Memory, Result};
use crate::vault::Vault;

impl Vault {
    /// Returns every version of every unshareable memory, in any project and of any status. It ignores
    /// scope, so the result is for the user's own checks and must never reach a model.
    pub fn list_private_memories(&self) -> Result<Vec<Memory>> {
        self.get_store().read(|txn| {
            let mut private = Vec::new();
            for partition in txn.list_partitions()? {
                for id in txn.list_partition_ids(partition)? {
                    let MemoryRecord { memory, .. } = txn.get_required_record(id)?;
                    if !memory.is_shareable() {
                        private.push(memory);
                        private.extend(txn.list_versions(id)?);
                    }
                }
            }
            Ok(private)
        })
    }

    /// Calls `visit` with the id and text of every history turn, in any project. It ignores scope.
    pub fn visit_turns(&self, mut visit: impl FnMut(Id, &str)) -> Result<()> {
        self.get_history_store().visit_turns(&mut visit)
    }
}
