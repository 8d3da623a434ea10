//! The history database and index, and their deferred maintenance.
//!
//! Turns are embedded oldest first, and a watermark for each partition records the progress. Unlike a memory,
//! a turn keeps its sequence number when it is embedded, so embedding a large import removes no entries.

use std::ops::ControlFlow;

use redb::ReadableTable;

use super::schema::TurnRecord;
use crate::embedding::ModelSelection;
use crate::index::{Document, DocumentSource, Facet, MergePolicy};
use crate::storage::{
    EMBEDDING_LOCK_FILE, FileLock, PARTITION_ENTRIES, PartitionId, ReadTables, VACUUM_PENDING_KEY,
    WriteTransaction, delete_auxiliary_text,
};
use crate::types::{Id, Result, Vector};
use crate::vault::{HistoryStore, Vault};

const EMBEDDING_BATCH_SIZE: usize = 256;

/// A turn without an embedding.
struct UnembeddedTurn {
    partition: PartitionId,
    sequence_number: u64,
    id: Id,
}

impl HistoryStore {
    pub(crate) fn visit_turns(&self, visit: &mut dyn FnMut(Id, &str)) -> Result<()> {
        self.store.read(|txn| {
            for partition in txn.list_partitions()? {
                for id in txn.list_partition_ids(partition)? {
                    visit(id, &TurnRecord::get_required(txn, id)?.text);
                }
            }
            Ok(())
        })
    }

    /// Commits `erase`, then removes the erased data from all history files.
    pub(super) fn write_and_vacuum(&self, erase: impl FnOnce(&WriteTransaction) -> Result<()>) -> Result<()> {
        self.remove_pending_prompts()?;
        let remove_files = || {
            self.index
                .delete_segments()
                .and_then(|()| self.directory.parent().map_or(Ok(()), delete_auxiliary_text))
        };
        self.store.write_and_vacuum(erase, remove_files)?;
        // The history is searchable without an index, so an indexing error does not fail the erasure.
        let _ = self.flush_index();
        Ok(())
    }

    /// Completes an interrupted erasure. Returns whether there was one.
    pub(crate) fn finish_erasure(&self) -> Result<bool> {
        let is_pending = self.store.read(|txn| txn.get_setting(VACUUM_PENDING_KEY))? == Some(true);
        Ok(is_pending && self.write_and_vacuum(|_| Ok(())).map(|()| true)?)
    }

    /// Deletes the files derived from the database, before the database is replaced.
    pub(crate) fn remove_derived_files(&self) -> Result<()> {
        self.remove_pending_prompts()?;
        crate::storage::remove_directory(&self.get_last_session_directory())?;
        self.index.delete_segments()
    }

    fn flush_index(&self) -> Result<()> {
        for partition in self.store.read(ReadTables::list_partitions)? {
            while self
                .store
                .read(|txn| self.index.flush_partition::<TurnRecord>(txn, partition, MergePolicy::Full))?
            {
            }
        }
        Ok(())
    }
}

impl Vault {
    /// Brings the history's search index up to date, and finishes a deletion that was interrupted.
    pub fn reindex_history(&self) -> Result<()> {
        self.get_history_store().finish_erasure().and_then(|_| self.get_history_store().flush_index())
    }

    /// Returns the number of turns without an embedding. Only keyword search finds those.
    pub fn count_unembedded_turns(&self) -> Result<usize> {
        let model = self.get_store().read(ModelSelection::read)?.fingerprint;
        self.get_history_store().store.read(|txn| {
            let model = if model == 0 { ModelSelection::read(txn)?.fingerprint } else { model };
            Ok(list_unembedded_turns(txn, model, usize::MAX)?.len())
        })
    }

    /// Embeds one batch of turns and returns its size: zero without a model, or while another process is
    /// embedding. Call [`reindex_history`](Self::reindex_history) after the last batch.
    pub fn embed_history(&self) -> Result<usize> {
        let history_store = self.get_history_store();
        if !history_store.directory.exists() {
            return Ok(0);
        }
        let Some(_lock) =
            FileLock::try_acquire_exclusive(&history_store.directory.join(EMBEDDING_LOCK_FILE))?
        else {
            return Ok(0);
        };
        let selection = self.get_store().read(ModelSelection::read)?;
        let Ok(embedder) = self.get_embedder_source().load_selected(&selection) else { return Ok(0) };
        let model = embedder.0.get_fingerprint();
        let (turns, texts) = history_store.store.read(|txn| {
            let turns = list_unembedded_turns(txn, model, EMBEDDING_BATCH_SIZE)?;
            let text = |turn: &UnembeddedTurn| {
                TurnRecord::get_required(txn, turn.id)
                    .map(|record| record.add_speaker_prefix(&record.text).into_owned())
            };
            let texts = turns.iter().map(text).collect::<Result<Vec<_>>>()?;
            Ok((turns, texts))
        })?;
        if !turns.is_empty() {
            let vectors = embedder.embed_documents(&texts.iter().map(String::as_str).collect::<Vec<_>>());
            // Callers loop until the count is zero.
            if vectors.is_empty() {
                return Ok(0);
            }
            history_store.store.write(|txn| {
                store_vectors(txn, &ModelSelection { fingerprint: model, ..selection }, &turns, &vectors)
            })?;
        }
        Ok(turns.len())
    }
}

/// Returns the settings key of the model fingerprint and last embedded sequence number of `partition`.
fn format_watermark_key(partition: PartitionId) -> String {
    format!("embedded {:x}", partition.0)
}

fn list_unembedded_turns(txn: &impl ReadTables, model: u64, limit: usize) -> Result<Vec<UnembeddedTurn>> {
    let mut turns = Vec::new();
    for partition in txn.list_partitions()? {
        let watermark = txn
            .get_setting::<(u64, u64)>(&format_watermark_key(partition))?
            .filter(|(fingerprint, _)| *fingerprint == model);
        txn.visit_entries_after(
            partition,
            watermark.map_or(0, |(_, sequence_number)| sequence_number),
            |entry| {
                if turns.len() == limit {
                    return Ok(ControlFlow::Break(()));
                }
                turns.push(UnembeddedTurn {
                    partition,
                    sequence_number: entry.sequence_number,
                    id: entry.id,
                });
                Ok(ControlFlow::Continue(()))
            },
        )?;
    }
    Ok(turns)
}

fn store_vectors(
    txn: &WriteTransaction,
    model: &ModelSelection,
    turns: &[UnembeddedTurn],
    vectors: &[Vector],
) -> Result<()> {
    model.save(txn)?;
    for (turn, vector) in turns.iter().zip(vectors) {
        let (mut entries, key) =
            (txn.get_table_mut(PARTITION_ENTRIES)?, (turn.partition.0, turn.sequence_number));
        // A turn that was updated concurrently has a new sequence number, and is embedded later.
        if entries.get(key)?.is_some() {
            entries.insert(key, (turn.id.0, vector.to_bytes().as_slice()))?;
        }
    }
    for last in turns.chunk_by(|a, b| a.partition == b.partition).filter_map(<[_]>::last) {
        txn.set_setting(&format_watermark_key(last.partition), &(model.fingerprint, last.sequence_number))?;
        // A segment file that is rebuilt with these vectors needs a new name.
        txn.remove_from_partition(last.partition, 0)?;
    }
    Ok(())
}

impl DocumentSource for TurnRecord {
    const IS_EMBEDDED_IN_PLACE: bool = true;

    fn read_record(txn: &impl ReadTables, id: Id) -> Result<Self> {
        Self::get_required(txn, id)
    }

    fn get_text(&self) -> &str {
        &self.text
    }

    fn fill_document(&self, document: &mut Document) {
        document.set_metadata(self.time, &self.text, [Facet::Owner(self.owner.as_deref())]);
        document.add_text(&self.add_speaker_prefix(&self.text), false);
    }
}
