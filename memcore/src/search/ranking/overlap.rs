//! Features of the terms that one memory shares with a query.

use super::sentence_selection::SelectedSentences;
use super::term_statistics::QueryTerms;
use crate::index::Row;

/// The coverage thresholds for a complete match and for a majority match.
const COMPLETE_COVERAGE: f32 = 0.9;
const MAJORITY_COVERAGE: f32 = 0.6;

/// Sums are of [`get_weight`](super::term_statistics::WeightedTerm::get_weight), at most 1 per term.
#[derive(Clone, Copy, Default)]
pub(super) struct TermOverlap {
    pub bm25: f32,
    /// The weight of the shared terms.
    pub shared: f32,
    /// The two highest weights of shared terms.
    pub strongest: [f32; 2],
    /// The fraction of the query's term weight that the memory has. Missing incidental terms are ignored.
    pub coverage: f32,
    /// The rarity of the rarest exact term that it has.
    pub exact: f32,
    /// It lacks an exact term of the query.
    pub lacks_exact: bool,
    /// It lacks at least one query term, including incidental ones.
    pub lacks_any: bool,
}

impl TermOverlap {
    /// `frequencies` has the frequency in `row` of each entry of `query_terms`.
    pub(super) fn new(
        query_terms: &QueryTerms<'_>,
        selected: &SelectedSentences<'_>,
        row: Row,
        frequencies: &[u32],
    ) -> Self {
        let has_term = |index: &usize| frequencies[*index] > 0;
        let is_lacking = |index: &usize| {
            let entry = &query_terms.entries[*index];
            !has_term(index) && !entry.term.is_incidental() && !entry.has_all_parts(frequencies)
        };
        let weight = |index: &usize| query_terms.entries[*index].get_weight();
        let shared: f32 = selected.terms.iter().filter(|index| has_term(index)).map(weight).sum();
        let lacking: f32 = selected.terms.iter().filter(|index| is_lacking(index)).map(weight).sum();

        let coverage = shared / (shared + lacking).max(f32::EPSILON);
        let mut overlap = Self { shared, coverage, ..Self::default() };
        let length = query_terms.searcher.get_length(row);
        for index in &selected.terms {
            let entry = &query_terms.entries[*index];
            if has_term(index) {
                overlap.bm25 +=
                    entry.bm25 * query_terms.searcher.compute_saturation(frequencies[*index], length);
                let [first, second] = overlap.strongest;
                overlap.strongest =
                    [first.max(entry.get_weight()), second.max(first.min(entry.get_weight()))];
            }
            if entry.term.exact && has_term(index) {
                overlap.exact = overlap.exact.max(entry.rarity);
            }
            overlap.lacks_exact |= entry.term.exact && is_lacking(index);
            overlap.lacks_any |= !has_term(index);
        }
        overlap
    }

    pub(super) fn is_complete(&self) -> bool {
        self.coverage >= COMPLETE_COVERAGE
    }

    /// Returns whether the memory has an exact term of the query and covers most of the query.
    pub(super) fn is_exact_match(&self) -> bool {
        self.exact > 0.0 && self.coverage >= MAJORITY_COVERAGE
    }
}
