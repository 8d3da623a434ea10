//! The import progress of each history source.

use std::path::Path;

use redb::ReadableTable;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::storage::{IMPORT_CHECKPOINTS, ReadTables};
use crate::types::{Result, hash_parts};
use crate::vault::Vault;

impl Vault {
    /// Returns the checkpoint that [`set_import_checkpoints`](Self::set_import_checkpoints) stored for `source`.
    pub fn get_import_checkpoint<T: DeserializeOwned>(&self, source: &Path) -> Result<Option<T>> {
        self.get_history_store().store.read(|txn| {
            let table = txn.get_table(IMPORT_CHECKPOINTS)?;
            Ok(table.get(hash_source_path(source))?.and_then(|json| serde_json::from_str(json.value()).ok()))
        })
    }

    /// Stores the import progress of each source. A checkpoint is only an optimization and may be discarded.
    pub fn set_import_checkpoints<'a, T: Serialize + 'a>(
        &self,
        checkpoints: impl IntoIterator<Item = (&'a Path, &'a T)>,
    ) -> Result<()> {
        self.get_history_store().store.write(|txn| {
            for (source, checkpoint) in checkpoints {
                if let Some(json) = serde_json::to_string(checkpoint)
                    .ok()
                    .filter(|json| memtext::redact_secrets(json) == *json)
                {
                    txn.get_table_mut(IMPORT_CHECKPOINTS)?.insert(hash_source_path(source), &*json)?;
                }
            }
            Ok(())
        })
    }
}

fn hash_source_path(source: &Path) -> u128 {
    hash_parts(&[source.as_os_str().as_encoded_bytes()])
}
