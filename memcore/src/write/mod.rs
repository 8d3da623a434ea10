//! Write pipeline for all interfaces: sanitize, embed, then apply in a [`ScopedWriteTransaction`].

mod add;
mod atomic;
mod compare;
mod conflict_detection;
mod conflict_links;
mod duplicate;
mod edit;
mod inherited;
mod purge;
mod redaction_upgrade;
mod review;
mod transaction;
mod undo;

use jiff::Timestamp;
use memtext::Relation;

pub(crate) use self::atomic::WriteOperation;
pub(crate) use self::compare::BATCH_SIZE;
pub use self::compare::Comparison;
pub(crate) use self::conflict_detection::CorrectionPolicy;
pub(crate) use self::purge::compute_id_tombstone;
pub use self::review::{ReviewDecision, ReviewItem, ReviewPage};
pub(crate) use self::transaction::ScopedWriteTransaction;
pub use self::undo::UndoOperation;
use crate::access::{Scope, WriteTarget};
use crate::embedding::ModelSelection;
use crate::index::MergePolicy;
use crate::types::{Error, Id, Memory, MemoryPatch, NewMemory, Result, Vector, named_enum};

/// About 2,000 tokens. [`Vault::tidy`](crate::Vault::tidy) embeds the rest of a longer text.
const MAX_PASSAGES_PER_WRITE: usize = 32;

named_enum! {
    /// The outcome of a write.
    WriteOutcome, "outcome" {
        /// It is a new memory.
        Added = "added",
        /// The vault already had it.
        Duplicate = "duplicate",
        /// A memory got a new version.
        Updated = "updated",
        /// It is stored, and has replaced another memory.
        Superseded = "superseded",
        /// It is stored and conflicts with another memory. Both are recalled until that is resolved.
        Conflict = "conflict",
        /// It is stored, but hidden from models until the user has reviewed it.
        Quarantined = "quarantined",
    }
}

/// The result of a committed write.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WriteResult {
    /// The stored memory. If its `pending_change` is set, part of the request is pending review.
    pub memory: Memory,
    /// The outcome of the write.
    pub outcome: WriteOutcome,
    /// The memories that it superseded ([`Relation::Corrects`]), conflicts with or is related to.
    pub related: Vec<(Memory, Relation)>,
    /// The name of the scope's project.
    pub project: Option<String>,
    /// The id of the scope's project, for a receipt.
    pub project_id: Option<Id>,
}

impl Scope {
    /// Stores a memory: redacted, classified, summarised and compared with its neighbours.
    ///
    /// ```
    /// # use memcore::{Launch, WriteOutcome, Vault};
    /// # let directory = tempfile::tempdir()?;
    /// let scope = Vault::at(directory.path().join("vault")).open().scope(Launch::agent("my-agent", &directory));
    /// scope.remember("The dev server listens on port 8080.")?;
    /// let correction = scope.remember("The dev server listens on port 8081 instead of 8080.")?;
    /// assert_eq!(correction.outcome, WriteOutcome::Superseded);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn remember(&self, new_memory: impl Into<NewMemory>) -> Result<WriteResult> {
        let new_memory = self.prepare_new_memory(new_memory.into())?;
        let vector = self.embed_texts(&[&new_memory.text])?.pop();
        self.run_write_transaction(vector.as_ref(), |transaction| {
            transaction.add_memory(new_memory, vector.as_ref())
        })
    }

    /// Applies `patch` to memory `id`, keeping the old version.
    pub fn edit_memory(&self, id: Id, patch: MemoryPatch) -> Result<WriteResult> {
        self.edit_memory_as_of(id, patch, None)
    }

    /// Like [`Self::edit_memory`]. `stated_time` is the time of a new text, and defaults to now.
    pub(crate) fn edit_memory_as_of(
        &self,
        id: Id,
        patch: MemoryPatch,
        stated_time: Option<Timestamp>,
    ) -> Result<WriteResult> {
        let patch = self.prepare_patch(patch)?;
        let vector = self.embed_texts(patch.text.as_deref().as_slice())?.pop();
        self.run_write_transaction(vector.as_ref(), |transaction| {
            transaction.edit_memory(transaction.get_writable_record(id)?, patch, stated_time, vector.as_ref())
        })
    }

    fn prepare_new_memory(&self, mut new_memory: NewMemory) -> Result<NewMemory> {
        self.resolve_paths(&mut new_memory.files);
        new_memory.sanitize_fields()
    }

    fn prepare_patch(&self, mut patch: MemoryPatch) -> Result<MemoryPatch> {
        patch.files.iter_mut().for_each(|files| self.resolve_paths(files));
        patch.sanitize_fields()
    }

    /// Returns the vectors of `texts`, or none without a model. It runs before the write lock is taken.
    pub(crate) fn embed_texts(&self, texts: &[&str]) -> Result<Vec<Vector>> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        let selection = self.vault.get_store().read(ModelSelection::read)?;
        Ok(self
            .vault
            .get_embedder_source()
            .load_selected(&selection)
            .map_or_default(|embedder| embedder.embed_memories(texts, MAX_PASSAGES_PER_WRITE)))
    }

    pub(crate) fn run_write_transaction<T>(
        &self,
        new_vector: Option<&Vector>,
        operation: impl FnOnce(&mut ScopedWriteTransaction<'_>) -> Result<T>,
    ) -> Result<T> {
        if self.launch.write_target == WriteTarget::Nothing {
            return Err(Error::ReadOnly);
        }
        let (result, partitions) = self.vault.get_store().write(|txn| {
            let mut transaction = ScopedWriteTransaction::new(self, txn, new_vector)?;
            let result = operation(&mut transaction)?;
            transaction.reconnect_sets()?;
            Ok((result, transaction.modified_partitions))
        })?;
        let index = self.vault.get_index();
        for partition in
            partitions.into_iter().filter(|partition| !index.can_skip_flush(*partition, MergePolicy::Quick))
        {
            // The write is durable and searchable, so an indexing error is ignored.
            let _ = self
                .vault
                .get_store()
                .read(|txn| index.flush_partition::<Memory>(txn, partition, MergePolicy::Quick));
        }
        Ok(result)
    }
}

/// Returns the hash that identifies a text written under a key. It does not depend on the space.
pub(crate) fn hash_keyed_text(text: &str) -> u128 {
    crate::types::hash_parts(&[memtext::normalize_text(text).as_bytes()])
}
