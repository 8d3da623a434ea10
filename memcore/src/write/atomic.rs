//! Several writes in one transaction, so that a command which fails has stored none of them.

use super::WriteResult;
use crate::access::Scope;
use crate::types::{Id, MemoryPatch, NewMemory, Result};

pub(crate) enum WriteOperation {
    Add(Box<NewMemory>),
    Edit(Id, Box<MemoryPatch>),
    Delete(Id),
}

impl WriteOperation {
    fn get_text(&self) -> Option<&str> {
        match self {
            Self::Add(new_memory) => Some(&new_memory.text),
            Self::Edit(_, patch) => patch.text.as_deref(),
            Self::Delete(_) => None,
        }
    }
}

impl Scope {
    /// Applies all of `operations` in order, or none, and returns one result for each.
    pub(crate) fn write_atomically(
        &self,
        operations: impl IntoIterator<Item = WriteOperation>,
    ) -> Result<Vec<WriteResult>> {
        let prepare = |operation| {
            Ok(match operation {
                WriteOperation::Add(new_memory) => {
                    WriteOperation::Add(self.prepare_new_memory(*new_memory)?.into())
                }
                WriteOperation::Edit(id, patch) => {
                    WriteOperation::Edit(id, self.prepare_patch(*patch)?.into())
                }
                delete @ WriteOperation::Delete(_) => delete,
            })
        };
        let operations = operations.into_iter().map(prepare).collect::<Result<Vec<_>>>()?;
        let vectors =
            self.embed_texts(&operations.iter().filter_map(WriteOperation::get_text).collect::<Vec<_>>())?;
        self.run_write_transaction(vectors.first(), |transaction| {
            let mut vectors = vectors.iter();
            let apply = |operation: WriteOperation| {
                let vector = operation.get_text().and_then(|_| vectors.next());
                match operation {
                    WriteOperation::Add(new_memory) => transaction.add_memory(*new_memory, vector),
                    WriteOperation::Edit(id, patch) => {
                        transaction.edit_memory(transaction.get_writable_record(id)?, *patch, None, vector)
                    }
                    WriteOperation::Delete(id) => transaction.request_deletion(id),
                }
            };
            operations.into_iter().map(apply).collect()
        })
    }
}
