//! Deferred maintenance. There is no daemon: any process with spare time runs a bounded unit of it.

use crate::embedding::{CosineCalibration, EmbedderSource, ModelSelection, SharedEmbedder};
use crate::index::MergePolicy;
use crate::storage::{
    MemoryRecord, ReadTables, SecondaryIndex, VACUUM_PENDING_KEY, WriteTransaction, delete_auxiliary_text,
};
use crate::types::{Error, Memory, ModelUnavailable, Result, Vector};
use crate::vault::Vault;

/// Memories embedded per commit. Other writers can run between batches.
const EMBED_BATCH_SIZE: usize = 256;
/// A batch also ends once its texts reach this size.
const EMBED_BATCH_BYTES: usize = 128 << 10;

/// The state of semantic search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelStatus {
    /// The name of the selected model.
    pub name: String,
    /// Why it cannot be used, if so.
    pub problem: Option<ModelUnavailable>,
    /// The number of memories pending embedding. Keyword search still finds them.
    pub pending_count: usize,
}

impl Vault {
    /// Runs one unit of maintenance, of about a second at most, and returns whether there was any to do:
    /// finishing an interrupted purge, embedding memories written without the model, or indexing.
    ///
    /// It also [drops old receipts](Self::remove_old_receipts).
    ///
    /// Results are correct without it. Call it in a loop when idle to keep searches fast and complete.
    pub fn tidy(&self) -> Result<bool> {
        self.remove_old_receipts()?;
        Ok(self.finish_erasures()?
            || self.upgrade_redaction_if_due()? | self.upgrade_conflicts_if_due()?
            || self.embed_pending_batch()? > 0
            || self.flush_next_segment()?)
    }

    /// Finishes interrupted purges in both databases. History errors are ignored, so they block no other
    /// work.
    fn finish_erasures(&self) -> Result<bool> {
        Ok(self.finish_purge()? | self.get_history_store().finish_erasure().unwrap_or(false))
    }

    /// Finishes an interrupted purge, and returns whether there was one.
    pub(crate) fn finish_purge(&self) -> Result<bool> {
        Ok(self.get_store().read(|txn| txn.get_setting(VACUUM_PENDING_KEY))? == Some(true)
            && self.write_and_vacuum(|_| Ok(true))?)
    }

    /// Brings the search index up to date, without embedding anything.
    pub fn update_index(&self) -> Result<()> {
        while self.flush_next_segment()? {}
        Ok(())
    }

    /// Returns the name of the selected model.
    pub fn get_model_name(&self) -> Result<String> {
        Ok(self.get_store().read(ModelSelection::read)?.name)
    }

    /// Returns whether the model is usable, and how many memories are pending embedding.
    pub fn get_model_status(&self) -> Result<ModelStatus> {
        self.get_store().read(|txn| {
            let selection = ModelSelection::read(txn)?;
            let problem = self.get_embedder_source().load_selected(&selection).err();
            Ok(ModelStatus {
                name: selection.name,
                problem,
                pending_count: txn.list_unembedded_ids(usize::MAX)?.len(),
            })
        })
    }

    /// Selects model `name` from the model directory, or the custom embedder. Existing vectors of another
    /// model are then ignored, and [`Self::embed_pending_batch`] replaces them.
    pub fn use_model(&self, name: &str) -> Result<()> {
        self.get_embedder_source().close_handles();
        let embedder = self.get_embedder_source().load_by_name(name).map_err(Error::ModelUnavailable)?.0;
        let (fingerprint, calibration) =
            (embedder.get_fingerprint(), CosineCalibration::from_embedder(&*embedder));
        self.get_store().write(|txn| {
            let previous = ModelSelection::read(txn)?;
            if previous.fingerprint != fingerprint {
                for partition in txn.list_partitions()? {
                    for id in txn.list_partition_ids(partition)? {
                        txn.set_index_membership(
                            SecondaryIndex::Unembedded,
                            &txn.get_required_record(id)?,
                            true,
                        )?;
                    }
                }
            }
            let has_passages = previous.has_passages || previous.fingerprint != fingerprint;
            ModelSelection { has_passages, ..ModelSelection::new(name, fingerprint, calibration) }.save(txn)
        })
    }

    /// Embeds one batch of pending memories, and returns their count. Returns zero without a model.
    pub fn embed_pending_batch(&self) -> Result<usize> {
        let (selection, pending) = self.get_store().read(|txn| {
            let (mut records, mut bytes) = (Vec::new(), 0);
            for id in txn.list_unembedded_ids(EMBED_BATCH_SIZE)? {
                bytes += records.push_mut(txn.get_required_record(id)?).memory.text.len();
                if bytes >= EMBED_BATCH_BYTES {
                    break;
                }
            }
            Ok((ModelSelection::read(txn)?, records))
        })?;
        let embedder = match self.get_embedder_source().load_selected(&selection) {
            Ok(embedder) if !pending.is_empty() => embedder,
            Ok(embedder) if !selection.has_passages => {
                return self.enqueue_long_memories(&embedder).and_then(|()| self.embed_pending_batch());
            }
            // The same name with other weights: a release has changed how the model is prepared.
            Err(ModelUnavailable::FingerprintMismatch { name })
                if matches!(self.get_embedder_source(), EmbedderSource::Directory(..))
                    && selection.can_be_outdated() =>
            {
                return self.use_model(&name).and_then(|()| self.embed_pending_batch());
            }
            _ => return Ok(0),
        };
        let texts: Vec<_> = pending.iter().map(|record| &*record.memory.text).collect();
        let vectors = embedder.embed_memories(&texts, usize::MAX);
        self.get_store().write(|txn| store_vectors(txn, &pending, &vectors))
    }

    /// Runs once in a vault whose long memories have no passages.
    fn enqueue_long_memories(&self, embedder: &SharedEmbedder) -> Result<()> {
        let mut ids = Vec::new();
        self.get_store().read(|txn| {
            for partition in txn.list_partitions()? {
                for id in txn.list_partition_ids(partition)? {
                    ids.extend(
                        embedder.is_truncated(&txn.get_required_record(id)?.memory.text).then_some(id),
                    );
                }
            }
            Ok(())
        })?;
        self.get_store().write(|txn| {
            for id in ids {
                txn.get_record(id)?
                    .map(|record| txn.set_index_membership(SecondaryIndex::Unembedded, &record, true))
                    .transpose()?;
            }
            ModelSelection { has_passages: true, ..ModelSelection::read(txn)? }.save(txn)
        })
    }

    fn flush_next_segment(&self) -> Result<bool> {
        self.get_store().read(|txn| {
            for partition in txn.list_partitions()? {
                if self.get_index().flush_partition::<Memory>(txn, partition, MergePolicy::Full)? {
                    return Ok(true);
                }
            }
            Ok(false)
        })
    }

    /// Commits `erase`, then removes the erased data from all of the vault's files.
    pub(crate) fn write_and_vacuum<T>(
        &self,
        erase: impl FnOnce(&WriteTransaction) -> Result<T>,
    ) -> Result<T> {
        let clean_up =
            || self.get_index().delete_segments().and_then(|()| delete_auxiliary_text(self.get_directory()));
        let result = self.get_store().write_and_vacuum(erase, clean_up)?;
        // The erasure is complete and the vault is searchable, so an indexing error is ignored.
        let _ = self.update_index();
        Ok(result)
    }
}

fn store_vectors(txn: &WriteTransaction, embedded: &[MemoryRecord], vectors: &[Vector]) -> Result<usize> {
    let fingerprint = ModelSelection::read_or_initialize(txn, vectors.first())?.fingerprint;
    for (before, vector) in
        embedded.iter().zip(vectors).filter(|(_, vector)| vector.fingerprint == fingerprint)
    {
        // A record that changed concurrently either has its vector or is still queued.
        if let Some(mut record) = txn
            .get_record(before.memory.id)?
            .filter(|current| current.sequence_number == before.sequence_number)
        {
            txn.insert_record(&mut record, &vector.to_bytes())?;
        }
    }
    Ok(vectors.iter().filter(|vector| vector.fingerprint == fingerprint).count())
}
