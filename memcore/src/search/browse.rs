//! Rule listing, word completion and nearest neighbors. Their cost does not grow with the vault.

use crate::access::Scope;
use crate::embedding::ModelSelection;
use crate::storage::ReadTables;
use crate::types::{Id, Memory, Result, Status, Vector};

const MIN_PREFIX_LENGTH: usize = 2;
/// The minimum length of a stem, and the maximum number of bytes removed from the prefix to get it.
const MIN_STEM_LENGTH: usize = 3;
const MAX_SUFFIX_LENGTH: usize = 6;
/// The number of memories read per term to find a word that has the prefix.
const SAMPLE_MEMORY_COUNT: usize = 3;

impl Scope {
    /// Returns the active rules in delivery order.
    pub fn list_rules(&self) -> Result<Vec<Memory>> {
        self.vault.get_store().read(|txn| self.resolve_scope(txn)?.list_rules(txn))
    }

    /// Returns a word of an active memory that starts with `prefix`, or `None` if `prefix` is an indexed
    /// term.
    pub fn complete_word(&self, prefix: &str) -> Result<Option<String>> {
        let prefix = prefix.to_lowercase();
        let mut prefix_term = None;
        memtext::visit_terms(&prefix, |term, _| _ = prefix_term.get_or_insert_with(|| term.to_owned()));
        let Some(prefix_term) = prefix_term.filter(|_| prefix.len() >= MIN_PREFIX_LENGTH) else {
            return Ok(None);
        };
        self.vault.get_store().read(|txn| {
            let resolved_scope = self.resolve_scope(txn)?;
            let partitions =
                resolved_scope.space_ids.iter().map(|space_id| space_id.get_partition(Status::Active));
            let partitions = self.vault.get_index().open_snapshot::<Memory>(
                txn,
                partitions,
                ModelSelection::read(txn)?.fingerprint,
            )?;
            let searcher = partitions.create_searcher();
            if searcher.get_postings(&prefix_term)?.count > 0 {
                return Ok(None);
            }
            // The index holds stems, so a prefix such as "migrati" can be longer than its term.
            let ends = prefix.len().saturating_sub(MAX_SUFFIX_LENGTH).max(MIN_STEM_LENGTH)..prefix.len();
            let stems = ends.rev().filter_map(|end| prefix.get(..end));
            let longer = searcher.find_most_frequent_term(&prefix)?;
            for term in longer.as_deref().into_iter().chain(stems) {
                for (row, _) in
                    searcher.find_by_terms(&[(&searcher.get_postings(term)?, 1.0)], SAMPLE_MEMORY_COUNT)?
                {
                    let Some(memory) = resolved_scope.find_active_memory(txn, searcher.get_id(row))? else {
                        continue;
                    };
                    let text = memory.text.to_lowercase();
                    let mut words = text.split(|character: char| !character.is_alphanumeric());
                    if let Some(word) = words.find(|word| word.starts_with(&prefix)) {
                        return Ok(Some(word.to_owned()));
                    }
                }
            }
            Ok(None)
        })
    }

    /// Returns `(id, nearest id, cosine)` for each of `ids`, comparing only with the other `ids`.
    pub fn find_nearest_neighbors(&self, ids: &[Id]) -> Result<Vec<(Id, Id, f32)>> {
        let vectors = self.vault.get_store().read(|txn| {
            let (resolved_scope, fingerprint) =
                (self.resolve_scope(txn)?, ModelSelection::read(txn)?.fingerprint);
            let mut vectors = Vec::new();
            for id in ids {
                let stored = txn.get_vector(&resolved_scope.get_readable_record(txn, *id)?)?;
                vectors.extend(Vector::from_bytes(&stored, fingerprint).map(|vector| (*id, vector)));
            }
            Ok(vectors)
        })?;
        let nearest = |(id, vector): &(Id, Vector)| {
            let others = vectors.iter().filter(|(other, _)| other != id);
            others
                .map(|(other, other_vector)| (*id, *other, vector.compute_dot_product(other_vector)))
                .max_by(|left, right| left.2.total_cmp(&right.2))
        };
        Ok(vectors.iter().filter_map(nearest).collect())
    }
}
