//! Ranks memories for a query and filters out irrelevant ones.
//!
//! The stages are [parsing](parsed_query), [term lookup](term_statistics),
//! [sentence selection](sentence_selection), keyword and semantic [retrieval], [scoring](candidates) and the
//! [gate], which classifies [features]. `docs/reference/recall.md` has the rationale and the measurements.

mod candidates;
pub(crate) mod date_range;
mod features;
mod gate;
mod overlap;
mod parsed_query;
mod query_embedding;
mod retrieval;
mod sentence_selection;
mod term_statistics;
mod weights;

use jiff::Timestamp;

use self::candidates::CandidateScorer;
pub use self::features::RelevanceFeatures;
use self::gate::Relevance;
use self::parsed_query::ParsedQuery;
use self::query_embedding::QueryEmbedding;
use self::retrieval::CandidateRetriever;
use self::sentence_selection::SelectedSentences;
use self::term_statistics::QueryTerms;
use super::{Gate, Query, SearchMode};
use crate::embedding::{CosineCalibration, SharedEmbedder};
use crate::index::{Row, Searcher};
use crate::types::Result;

/// The inputs of ranking, other than the query.
pub(crate) struct RankingContext<'a> {
    pub searcher: &'a Searcher<'a>,
    pub embedder: Option<&'a SharedEmbedder>,
    pub calibration: CosineCalibration,
    pub load_text: &'a dyn Fn(Row) -> Result<String>,
    pub now: Timestamp,
}

pub(crate) struct RankedRow {
    pub row: Row,
    pub score: f32,
    pub weak: bool,
    pub features: Option<RelevanceFeatures>,
}

impl RankedRow {
    /// Creates an unscored result, for a listing.
    pub(crate) fn from_row(row: Row) -> Self {
        Self { row, score: 0.0, weak: false, features: None }
    }
}

/// Returns whether `prompt` has a subject. "Yes" and "ok, try again" have none, so they need no search.
pub fn has_searchable_terms(prompt: &str) -> bool {
    // Nearly every long prompt has a searchable term in its prefix, which avoids parsing it twice.
    let start = parsed_query::get_prefix(prompt, 120);
    !ParsedQuery::from_text(start).is_low_information()
        || (start.len() < prompt.len() && !ParsedQuery::from_text(prompt).is_low_information())
}

/// Returns the rows that pass the gate of `query`, best first.
pub(crate) fn rank_rows(context: &RankingContext<'_>, query: &Query) -> Result<Vec<RankedRow>> {
    let RankingContext { searcher, calibration, .. } = *context;
    let Query { text, mode, gate, limit, .. } = query;
    let mut parsed_query = ParsedQuery::from_text(text);
    if searcher.len() == 0 || (*gate == Gate::Strict && parsed_query.is_low_information()) {
        return Ok(Vec::new());
    }
    if parsed_query.terms.is_empty() && *mode != SearchMode::Semantic {
        return scan_for_substring(context, query);
    }
    let date_range = date_range::find_date_range(text, context.now).map(|(date_range, words)| {
        parsed_query.downweight_terms(words);
        date_range
    });
    if let Some(date_range) =
        date_range.as_ref().filter(|_| *gate != Gate::Strict && date_range::is_date_only_query(&parsed_query))
    {
        return Ok(searcher
            .with_time_range(date_range)
            .list_newest(*limit)
            .into_iter()
            .map(RankedRow::from_row)
            .collect());
    }

    let query_terms = QueryTerms::new(searcher, &parsed_query)?;
    let selected = SelectedSentences::new(&parsed_query, &query_terms, context.embedder)?;
    let script = memtext::detect_non_english_script(&selected.texts[0]);
    // An English-only model gives all non-English texts similar embeddings.
    let embedder = context
        .embedder
        .filter(|_| script.is_none() || calibration.multilingual || *mode == SearchMode::Semantic);
    let retriever = CandidateRetriever::new(searcher, date_range.as_ref(), *limit);
    let keyword_rows = || {
        if *mode == SearchMode::Semantic {
            Ok(Vec::new())
        } else {
            retriever.find_keyword_rows(&query_terms, &selected)
        }
    };
    let (embedding, keyword_rows) = match embedder {
        Some(embedder) => searcher.run_during_encoding(
            || Some(QueryEmbedding::new(searcher, embedder, calibration, &selected.texts, *gate)),
            keyword_rows,
        ),
        None => (None, keyword_rows()),
    };
    let rows = retriever.merge_rows(keyword_rows?, embedding.as_ref());
    let candidates = CandidateScorer {
        mode: *mode,
        query_terms: &query_terms,
        selected: &selected,
        embedding,
        script,
        date_range,
    }
    .score_candidates(rows, context.load_text)?;

    let relevances = gate::classify_candidates(&candidates, *gate);
    let passed =
        candidates.iter().zip(relevances).filter(|(_, relevance)| *relevance != Relevance::Irrelevant);
    let ranked = passed.map(|(candidate, relevance)| RankedRow {
        row: candidate.row,
        score: candidate.score,
        weak: relevance == Relevance::Weak,
        features: Some(candidate.features),
    });
    Ok(ranked.take(*limit).collect())
}

/// A query such as `AND` or `"` has no term, so the memories are scanned for its text, newest first.
fn scan_for_substring(context: &RankingContext<'_>, query: &Query) -> Result<Vec<RankedRow>> {
    let mut ranked = Vec::new();
    for row in context.searcher.list_newest(query.filter.scan_limit.unwrap_or(usize::MAX)) {
        if ranked.len() == query.limit {
            break;
        }
        if contains_at_word_boundary(&(context.load_text)(row)?, query.text.trim()) {
            ranked.push(RankedRow::from_row(row));
        }
    }
    Ok(ranked)
}

/// Returns whether `part` occurs in `text` at word boundaries, unlike "is" in "Redis".
fn contains_at_word_boundary(text: &str, part: &str) -> bool {
    let joins = |before: &str, after: &str| {
        before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
    };
    text.match_indices(part)
        .any(|(offset, _)| !joins(&text[..offset], part) && !joins(part, &text[offset + part.len()..]))
}
