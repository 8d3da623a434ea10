//! Computes the features and scores of candidate memories, and sorts them.

use std::ops::Range;

use memtext::Script;

use super::features::{QueryFeatures, RelevanceFeatures, SimilarityFeatures};
use super::gate;
use super::overlap::TermOverlap;
use super::query_embedding::QueryEmbedding;
use super::sentence_selection::SelectedSentences;
use super::term_statistics::QueryTerms;
use crate::index::{Facet, Row};
use crate::search::SearchMode;
use crate::types::Result;

/// The weights of BM25 and of a shared exact term, relative to the cosine, in a hybrid score.
const BM25_WEIGHT: f32 = 0.08;
const EXACT_TERM_WEIGHT: f32 = 0.1;
/// The penalty per unit of cosine with the centroid, so that generic memories do not displace others.
const CENTROID_PENALTY: f32 = 0.3;
/// The bonus for a memory in the query's date range. It doubles at full term coverage.
const DATE_RANGE_WEIGHT: f32 = 0.2;
/// The bonuses if the query is mostly an exact term of the memory. The second applies at complete
/// coverage, and ranks the memory above any that is only similar.
const EXACT_MATCH_WEIGHT: f32 = 0.2;
const COMPLETE_MATCH_WEIGHT: f32 = 1.0;
/// The cosine assumed for an unembedded memory, at zero and at full term coverage.
const ASSUMED_COSINE: [f32; 2] = [0.2, 0.7];
/// If at most this many memories use the query's non-English script, a shared term is significant.
const MAX_RARE_SCRIPT_COUNT: usize = 24;

pub(super) struct Candidate {
    pub row: Row,
    pub score: f32,
    pub overlap: TermOverlap,
    pub similarity: Option<SimilarityFeatures>,
    pub features: RelevanceFeatures,
}

/// Scores memories against one query.
pub(super) struct CandidateScorer<'a> {
    pub mode: SearchMode,
    pub query_terms: &'a QueryTerms<'a>,
    pub selected: &'a SelectedSentences<'a>,
    pub embedding: Option<QueryEmbedding>,
    /// The query's script, if it is not English.
    pub script: Option<Script>,
    /// The date range in the query, in microseconds.
    pub date_range: Option<Range<i64>>,
}

impl CandidateScorer<'_> {
    /// Scores `rows`, which must be ascending, and returns the candidates best first.
    pub(super) fn score_candidates(
        &self,
        rows: Vec<Row>,
        load_text: &dyn Fn(Row) -> Result<String>,
    ) -> Result<Vec<Candidate>> {
        let (query_terms, selected, searcher) = (self.query_terms, self.selected, self.query_terms.searcher);
        let mut frequencies = query_terms.get_frequencies(&selected.terms, &rows)?;
        let same_script =
            self.script.map(|script| searcher.get_facet_postings(&Facet::NonEnglish(script))).transpose()?;
        // In keyword search, only memories in the query's script can be false matches.
        let corpus_size = same_script
            .as_ref()
            .filter(|_| self.embedding.is_none())
            .map_or(searcher.len(), |same_script| same_script.count.max(1));
        let in_rare_language =
            match same_script.filter(|same_script| same_script.count <= MAX_RARE_SCRIPT_COUNT) {
                Some(same_script) => searcher.get_frequencies(&same_script, &rows)?,
                None => vec![0; rows.len()],
            };
        let similarity = |row: &Row| {
            self.embedding.as_ref().and_then(|embedding| embedding.compute_similarity(searcher, *row))
        };
        let similarities: Vec<_> = rows.iter().map(similarity).collect();
        let cosines = similarities.iter().flatten().map(|similarity| similarity.cosine);
        let query_features = QueryFeatures::new(corpus_size, query_terms, selected, cosines.collect());

        let mut candidates = Vec::with_capacity(rows.len());
        for (index, (row, similarity)) in rows.into_iter().zip(similarities).enumerate() {
            query_terms.count_inner_symbols(&mut frequencies[index], || load_text(row))?;
            let overlap = TermOverlap::new(query_terms, selected, row, &frequencies[index]);
            let passes_by_rule = gate::passes_by_rule(&overlap, &query_features, in_rare_language[index] > 0);
            let features = RelevanceFeatures::new(
                &query_features,
                &overlap,
                similarity,
                searcher.get_length(row),
                passes_by_rule,
            );
            candidates.push(Candidate {
                row,
                score: self.compute_score(row, &overlap, similarity),
                overlap,
                similarity,
                features,
            });
        }
        candidates.sort_by(|left, right| right.score.total_cmp(&left.score).then(right.row.cmp(&left.row)));
        Ok(candidates)
    }

    /// Sums scores instead of fusing ranks, because a rank does not show that the best keyword match is poor.
    fn compute_score(&self, row: Row, overlap: &TermOverlap, similarity: Option<SimilarityFeatures>) -> f32 {
        let TermOverlap { bm25, exact, coverage, .. } = *overlap;
        let [minimum, maximum] = ASSUMED_COSINE;
        let assumed = (minimum + (maximum - minimum) * coverage, 0.0);
        let (cosine, memory_centroid_cosine) =
            similarity.map_or(assumed, |similarity| (similarity.cosine, similarity.memory_centroid_cosine));
        let match_weight = if overlap.is_complete() { COMPLETE_MATCH_WEIGHT } else { EXACT_MATCH_WEIGHT };
        let keyword_score = BM25_WEIGHT * bm25
            + EXACT_TERM_WEIGHT * exact
            + match_weight * f32::from(overlap.is_exact_match());
        let is_in_date_range = self
            .date_range
            .as_ref()
            .is_some_and(|date_range| date_range.contains(&self.query_terms.searcher.get_time(row)));
        DATE_RANGE_WEIGHT * f32::from(is_in_date_range) * (1.0 + coverage)
            + match (self.mode, &self.embedding) {
                (SearchMode::Semantic, _) => cosine,
                (_, Some(_)) => cosine - CENTROID_PENALTY * memory_centroid_cosine + keyword_score,
                (_, None) => keyword_score,
            }
    }
}
