//! First-stage retrieval: the top keyword and semantic matches, overall and within the query's date range.

use std::ops::Range;

use super::query_embedding::QueryEmbedding;
use super::sentence_selection::SelectedSentences;
use super::term_statistics::QueryTerms;
use crate::index::{Row, Searcher};
use crate::types::Result;

/// Candidates that each retrieval method returns beyond the limit, because scoring may reorder them.
const EXTRA_CANDIDATE_COUNT: usize = 12;
const SYMBOL_CANDIDATE_COUNT: usize = 48;

pub(super) struct CandidateRetriever<'a> {
    searcher: &'a Searcher<'a>,
    date_range_searcher: Option<Searcher<'a>>,
    count: usize,
}

impl<'a> CandidateRetriever<'a> {
    pub(super) fn new(searcher: &'a Searcher<'a>, date_range: Option<&Range<i64>>, limit: usize) -> Self {
        Self {
            searcher,
            date_range_searcher: date_range.map(|date_range| searcher.with_time_range(date_range)),
            count: limit.saturating_add(EXTRA_CANDIDATE_COUNT),
        }
    }

    /// Returns the keyword candidates. It needs no vector, so it can run while the query is encoded.
    pub(super) fn find_keyword_rows(
        &self,
        query_terms: &QueryTerms<'_>,
        selected: &SelectedSentences<'_>,
    ) -> Result<Vec<Row>> {
        let top_rows = self
            .list_searchers()
            .map(|searcher| query_terms.find_top_rows(searcher, &selected.terms, self.count));
        // The index has only a symbol's parts, so retrieve extra rows whose text is checked later.
        let symbol = query_terms
            .entries
            .iter()
            .find(|entry| entry.is_unknown_symbol() && selected.sentences.len() == 1);
        let with_parts = symbol
            .map(|entry| query_terms.find_top_rows(self.searcher, &entry.term.parts, SYMBOL_CANDIDATE_COUNT));
        Ok(top_rows.chain(with_parts).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Returns the union of `keyword_rows` and the semantic candidates, ascending.
    pub(super) fn merge_rows(&self, keyword_rows: Vec<Row>, embedding: Option<&QueryEmbedding>) -> Vec<Row> {
        let mut rows = keyword_rows;
        for searcher in self.list_searchers() {
            rows.extend(embedding.iter().flat_map(|embedding| embedding.find_top_rows(searcher, self.count)));
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    fn list_searchers(&self) -> impl Iterator<Item = &Searcher<'a>> {
        self.date_range_searcher.iter().chain([self.searcher])
    }
}
