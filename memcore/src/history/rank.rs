//! Ranks turns. Many depend on context ("yes, do that"), so each is scored with its neighbors.
//!
//! The index produces a first ranking. The top results are then reranked by token similarity.

use std::collections::{BTreeMap, HashMap};

use redb::{ReadTransaction, ReadableTable};

use super::query::{ParsedHistoryQuery, QueryEmbedding};
use super::schema::{TurnRecord, get_turn_id_range};
use crate::embedding::SharedEmbedder;
use crate::index::{Row, Searcher};
use crate::storage::{ReadTables, TURNS};
use crate::types::{Id, Result, Vector};

/// The number of turns retrieved by keyword search, and again by semantic search.
const CANDIDATE_COUNT: usize = 64;
/// The number of turns that are reranked, and the bytes of each that are encoded.
const RERANK_COUNT: usize = 30;
const PASSAGE_BYTES: usize = 480;
/// The offsets of a turn's context turns, each with the weight of its tokens.
const CONTEXT_WEIGHTS: [(i64, f32); 4] = [(0, 1.0), (-1, 0.9), (-2, 0.8), (1, 0.8)];
/// Up to this term count, a longer turn is more likely to contain an answer.
const MAX_LENGTH_FEATURE_TERMS: u16 = 32;

/// The ranking features of a turn, or the weight of each feature.
#[derive(Clone, Copy, Default)]
struct TurnFeatures {
    /// BM25 of the turn, and of the turn with its context, divided by the query's total term weight.
    bm25_scores: [f32; 2],
    /// The cosines of the turn and of the two before it.
    cosines: [f32; 3],
    /// The token similarity of the query to the turn, and to the turn with its context.
    token_similarities: [f32; 2],
    /// One if the turn's time is in the query's date range.
    date_match: f32,
    log_length: f32,
}

// Fitted on LoCoMo; `docs/figures.md` has the figures.
const KEYWORD_WEIGHTS: TurnFeatures = TurnFeatures {
    bm25_scores: [2.4, 5.5],
    cosines: [0.0; 3],
    token_similarities: [0.0; 2],
    date_match: 3.8,
    log_length: 1.2,
};
const HYBRID_WEIGHTS: TurnFeatures = TurnFeatures {
    bm25_scores: [1.4, 4.2],
    cosines: [5.7, 1.2, 1.9],
    token_similarities: [0.0; 2],
    date_match: 3.9,
    log_length: 1.6,
};
const RERANK_WEIGHTS: TurnFeatures = TurnFeatures {
    bm25_scores: [0.2, 1.7],
    cosines: [0.8, 0.7, 2.0],
    token_similarities: [2.5, 13.0],
    date_match: 3.5,
    log_length: 1.2,
};

impl TurnFeatures {
    fn iter_values(&self) -> impl Iterator<Item = f32> {
        self.bm25_scores
            .into_iter()
            .chain(self.cosines)
            .chain(self.token_similarities)
            .chain([self.date_match, self.log_length])
    }
}

pub(super) struct Candidate {
    pub id: Id,
    pub score: f32,
    /// The IDF-weighted fraction of the query terms that the turn contains.
    pub coverage: f32,
    /// The cosine with the query's sentence vector, if available.
    pub cosine: Option<f32>,
    features: TurnFeatures,
}

/// Returns at least the `count` best of the turns that pass `is_allowed`, best first.
pub(super) fn rank_turns(
    txn: &ReadTransaction,
    searcher: &Searcher<'_>,
    query: &ParsedHistoryQuery<'_>,
    embedder: Option<&SharedEmbedder>,
    count: usize,
    is_allowed: impl FnMut(Id) -> Result<bool>,
) -> Result<Vec<Candidate>> {
    let (mut ids, mut rows) = (Vec::new(), BTreeMap::new());
    let turns = txn.get_table(TURNS)?;
    for seed in retrieve_allowed_seeds(searcher, query, CANDIDATE_COUNT.max(count), is_allowed)? {
        // The turns that have the seed in their context, and their own contexts.
        for entry in turns.range(get_turn_id_range(seed, 3, 3))? {
            let (id, sequence_number) = entry.map(|(id, stored)| (Id(id.value()), stored.value().0))?;
            let Some(row) = searcher.find_row(id, sequence_number) else { continue };
            rows.insert(id, row);
            ids.extend(get_turn_id_range(seed, 1, 2).contains(&id.0).then_some(id));
        }
    }
    ids.sort_unstable();
    ids.dedup();
    let statistics = TurnStatisticsMap::collect(searcher, query, &rows)?;
    let mut candidates: Vec<_> =
        ids.into_iter().map(|id| statistics.build_candidate(searcher, query, id)).collect();
    score_and_sort(
        &mut candidates,
        if statistics.has_vectors() { &HYBRID_WEIGHTS } else { &KEYWORD_WEIGHTS },
        searcher,
        &rows,
    );
    if let Some((embedding, embedder)) = query.embedding.as_ref().zip(embedder) {
        let best = RERANK_COUNT.min(candidates.len());
        let (best, rest) = candidates.split_at_mut(best);
        rerank_by_token_similarity(txn, query, embedding, embedder, best, &rows)?;
        score_and_sort(best, &RERANK_WEIGHTS, searcher, &rows);
        let max_score = best.last().map_or(0.0, |last| last.score);
        rest.iter_mut().for_each(|candidate| candidate.score = candidate.score.min(max_score));
    }
    Ok(candidates)
}

/// Repeats retrieval with a larger count until denied turns no longer displace allowed ones.
fn retrieve_allowed_seeds(
    searcher: &Searcher<'_>,
    query: &ParsedHistoryQuery<'_>,
    requested_count: usize,
    mut is_allowed: impl FnMut(Id) -> Result<bool>,
) -> Result<Vec<Id>> {
    let mut extra_count = 0;
    loop {
        let rows = retrieve_seeds(searcher, query, requested_count.saturating_add(extra_count))?;
        let mut allowed_ids = Vec::new();
        for id in rows.iter().map(|row| searcher.get_id(*row)) {
            allowed_ids.extend(is_allowed(id)?.then_some(id));
        }
        let denied_count = rows.len() - allowed_ids.len();
        if denied_count <= extra_count {
            return Ok(allowed_ids);
        }
        extra_count = 2 * denied_count;
    }
}

fn retrieve_seeds(searcher: &Searcher<'_>, query: &ParsedHistoryQuery<'_>, count: usize) -> Result<Vec<Row>> {
    let terms: Vec<_> = query.iter_indexed_terms().map(|term| (&term.postings, term.idf)).collect();
    let date_filtered = query.period.as_ref().map(|period| searcher.with_time_range(period));
    let mut rows = Vec::new();
    for source in std::iter::once(searcher).chain(&date_filtered) {
        let semantic_matches = query
            .embedding
            .iter()
            .flat_map(|embedding| source.find_by_vector(&embedding.idf_weighted_vector, count));
        rows.extend(
            source.find_by_terms(&terms, count)?.into_iter().chain(semantic_matches).map(|(row, _)| row),
        );
    }
    rows.sort_unstable();
    rows.dedup();
    Ok(rows)
}

/// Scores `candidates` with `weights` and sorts them. The more recent turn wins a tie.
fn score_and_sort(
    candidates: &mut [Candidate],
    weights: &TurnFeatures,
    searcher: &Searcher<'_>,
    rows: &BTreeMap<Id, Row>,
) {
    for candidate in candidates.iter_mut() {
        candidate.score = candidate
            .features
            .iter_values()
            .zip(weights.iter_values())
            .map(|(value, weight)| value * weight)
            .sum();
    }
    let recency = |candidate: &Candidate| (searcher.get_time(rows[&candidate.id]), rows[&candidate.id]);
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| recency(b).cmp(&recency(a))));
}

fn get_neighbor_id(id: Id, distance: i64) -> Id {
    Id(id.0.wrapping_add_signed(distance))
}

/// Index statistics by turn id. No turn has a session's id, so neighbors never cross sessions.
struct TurnStatisticsMap(HashMap<Id, TurnStatistics>);

struct TurnStatistics {
    row: Row,
    /// The frequency of each query term in the turn.
    frequencies: Vec<u32>,
    /// The cosine with the IDF-weighted query vector, after the centroid of all turns is removed from it.
    centered_cosine: Option<f32>,
}

impl TurnStatisticsMap {
    fn collect(
        searcher: &Searcher<'_>,
        query: &ParsedHistoryQuery<'_>,
        rows: &BTreeMap<Id, Row>,
    ) -> Result<Self> {
        let mut ascending: Vec<Row> = rows.values().copied().collect();
        ascending.sort_unstable();
        let columns = query.terms.iter().map(|term| searcher.get_frequencies(&term.postings, &ascending));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let centered = query.embedding.as_ref().map(|embedding| {
            embedding
                .idf_weighted_vector
                .remove_projection(&searcher.compute_centroid(embedding.idf_weighted_vector.fingerprint))
        });
        let statistics = ascending.iter().enumerate().map(|(index, &row)| {
            let centered_cosine =
                centered.as_ref().and_then(|centered| searcher.compute_cosine(row, centered));
            (
                searcher.get_id(row),
                TurnStatistics {
                    row,
                    frequencies: columns.iter().map(|column| column[index]).collect(),
                    centered_cosine,
                },
            )
        });
        Ok(Self(statistics.collect()))
    }

    fn has_vectors(&self) -> bool {
        self.0.values().any(|turn| turn.centered_cosine.is_some())
    }

    fn build_candidate(&self, searcher: &Searcher<'_>, query: &ParsedHistoryQuery<'_>, id: Id) -> Candidate {
        let get_neighbor = |distance| self.0.get(&get_neighbor_id(id, distance));
        let current = &self.0[&id];
        let context: Vec<&TurnStatistics> =
            CONTEXT_WEIGHTS.iter().filter_map(|(distance, _)| get_neighbor(*distance)).collect();
        let total_weight = query.iter_indexed_terms().map(|term| term.idf).sum::<f32>().max(f32::EPSILON);
        let bm25 = |turns: &[&TurnStatistics], expected: usize| {
            let length =
                turns.iter().map(|turn| usize::from(searcher.get_length(turn.row))).sum::<usize>() / expected;
            let terms = query.terms.iter().enumerate().map(|(get_neighbor, term)| {
                term.idf
                    * searcher.compute_saturation(
                        turns.iter().map(|turn| turn.frequencies[get_neighbor]).sum(),
                        length as u16,
                    )
            });
            terms.sum::<f32>() / total_weight
        };
        let features = TurnFeatures {
            bm25_scores: [bm25(&[current], 1), bm25(&context, CONTEXT_WEIGHTS.len())],
            cosines: [0, -1, -2]
                .map(|distance| get_neighbor(distance).and_then(|turn| turn.centered_cosine).unwrap_or(0.0)),
            token_similarities: [0.0; 2],
            date_match: f32::from(
                query.period.as_ref().is_some_and(|period| period.contains(&searcher.get_time(current.row))),
            ),
            log_length: f32::from(searcher.get_length(current.row).min(MAX_LENGTH_FEATURE_TERMS)).ln_1p(),
        };
        let weights = || query.terms.iter().map(|term| term.idf);
        let matched_weight: f32 =
            weights().zip(&current.frequencies).filter(|(_, count)| **count > 0).map(|(idf, _)| idf).sum();
        let cosine = query
            .embedding
            .as_ref()
            .and_then(|embedding| searcher.compute_cosine(current.row, &embedding.sentence_vector));
        Candidate {
            id,
            score: 0.0,
            coverage: matched_weight / weights().sum::<f32>().max(f32::EPSILON),
            cosine,
            features,
        }
    }
}

/// Encodes the best passages at query time, because stored token vectors would be ten times the size of
/// the text. This also covers the rest of a long turn, whose stored vector represents only its start.
fn rerank_by_token_similarity(
    txn: &ReadTransaction,
    query: &ParsedHistoryQuery<'_>,
    embedding: &QueryEmbedding,
    embedder: &SharedEmbedder,
    candidates: &mut [Candidate],
    rows: &BTreeMap<Id, Row>,
) -> Result<()> {
    let context = |id| {
        CONTEXT_WEIGHTS.into_iter().map(move |(distance, weight)| (get_neighbor_id(id, distance), weight))
    };
    let mut passages = BTreeMap::new();
    for (id, _) in candidates.iter().flat_map(|candidate| context(candidate.id)) {
        if rows.contains_key(&id) && !passages.contains_key(&id) {
            let record = TurnRecord::get_required(txn, id)?;
            passages.insert(
                id,
                record
                    .add_speaker_prefix(query.find_best_passage(&record.text, PASSAGE_BYTES).1)
                    .into_owned(),
            );
        }
    }
    let encodings = embedder.0.encode(&passages.values().map(String::as_str).collect::<Vec<_>>());
    let encoded: HashMap<_, _> = passages
        .keys()
        .zip(&encodings)
        .map(|(id, text)| (*id, (text, embedding.compute_token_similarities(text))))
        .collect();
    for candidate in candidates {
        let Some((encoding, current)) = encoded.get(&candidate.id) else { continue };
        let nearby: Vec<_> =
            context(candidate.id).filter_map(|(id, weight)| Some((weight, &encoded.get(&id)?.1))).collect();
        let best_nearby =
            |token: usize| nearby.iter().map(|(weight, nearest)| weight * nearest[token]).fold(0.0, f32::max);
        candidate.features.token_similarities = [
            embedding.compute_weighted_mean(|token| current[token]),
            embedding.compute_weighted_mean(best_nearby),
        ];
        let cosine = embedding
            .sentence_vector
            .compute_dot_product(&Vector::new(embedding.sentence_vector.fingerprint, &encoding.vector));
        candidate.cosine = Some(candidate.cosine.map_or(cosine, |stored| stored.max(cosine)));
    }
    Ok(())
}
