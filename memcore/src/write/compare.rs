//! Compares a text without writing it, and repeats conflict detection for stored memories.

use memtext::{Relation, normalize_text};

use super::conflict_detection::{CorrectionPolicy, Neighbor, find_neighbors, restrict_corrections};
use crate::access::Scope;
use crate::conflict::Comparator;
use crate::embedding::ModelSelection;
use crate::search::Filter;
use crate::storage::MemoryRecord;
use crate::types::{Id, Memory, NewMemory, Result, Status};

/// Each batch is one short transaction.
pub(crate) const BATCH_SIZE: usize = 64;

/// The relations of a text to the active memories in scope.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// The memory that has the same normalized text.
    pub duplicate: Option<Memory>,
    /// The memories that it corrects, conflicts with, restates or is related to.
    pub related: Vec<(Memory, Relation)>,
}

impl Scope {
    /// Compares a text as [`remember`](Self::remember) would, and writes nothing.
    pub fn compare_memory(&self, new_memory: impl Into<NewMemory>) -> Result<Comparison> {
        let new_memory = self.prepare_new_memory(new_memory.into())?;
        let vector = self.embed_texts(&[&new_memory.text])?.pop();
        let memory = Memory {
            kind: new_memory.kind.unwrap_or_else(|| memtext::classify_kind(&new_memory.text)),
            text: new_memory.text,
            tags: new_memory.tags,
            files: new_memory.files,
            block: new_memory.block,
            ..Memory::new(
                Id::generate_random(),
                self.launch.get_default_space(),
                self.vault.get_current_time(),
            )
        };
        let mut neighbors = self.vault.get_store().read(|txn| {
            let resolved_scope = self.resolve_scope(txn)?;
            let partitions =
                resolved_scope.space_ids.iter().map(|space_id| space_id.get_partition(Status::Active));
            let partitions = self.vault.get_index().open_snapshot::<Memory>(
                txn,
                partitions,
                ModelSelection::read(txn)?.fingerprint,
            )?;
            let is_candidate = |other: &MemoryRecord| resolved_scope.can_read_record(other);
            let neighbors = find_neighbors(
                txn,
                &partitions.create_searcher(),
                &Comparator::new(&memory),
                vector.as_ref(),
                is_candidate,
            )?;
            let to_visible = |mut neighbor: Neighbor| {
                neighbor.record.memory = resolved_scope.to_visible(txn, neighbor.record.clone())?;
                Ok(neighbor)
            };
            neighbors.into_iter().map(to_visible).collect::<Result<Vec<_>>>()
        })?;
        restrict_corrections(&memory, &mut neighbors);
        let mut comparison = Comparison::default();
        for Neighbor { record, relation, .. } in neighbors {
            if normalize_text(&record.memory.text) == normalize_text(&memory.text) {
                comparison.duplicate = Some(record.memory);
            } else if relation != Relation::Unrelated {
                comparison.related.push((record.memory, relation));
            }
        }
        Ok(comparison)
    }

    /// Repeats conflict detection for every memory without a conflict, and returns those that now have one.
    ///
    /// It finds conflicts missed without a model. Nothing is superseded, and kept pairs stay unlinked.
    pub fn redetect_conflicts(&self) -> Result<Vec<Id>> {
        let memories =
            self.list_memories(Filter { space: Some(self.launch.get_default_space()), ..Filter::default() })?;
        let mut in_conflict = Vec::new();
        for batch in memories.chunks(BATCH_SIZE) {
            self.run_write_transaction(None, |transaction| {
                for memory in batch {
                    let mut record = transaction.get_writable_record(memory.id)?;
                    if !record.memory.conflicts.is_empty() {
                        continue;
                    }
                    let vector = transaction.resolve_vector(&record, None)?;
                    let related = transaction.detect_conflicts(
                        &mut record,
                        vector.as_ref(),
                        CorrectionPolicy::SkipKept,
                    )?;
                    let is_older = |id: &Id| {
                        related.iter().any(|(other, _)| other.id == *id && other.time < memory.time)
                    };
                    record.memory.restates.retain(|id| memory.restates.contains(id) || is_older(id));
                    in_conflict.extend((!record.memory.conflicts.is_empty()).then_some(memory.id));
                    transaction.txn.update_metadata(&record)?;
                }
                Ok(())
            })?;
        }
        Ok(in_conflict)
    }
}
