//! A parsed history query: its terms with their weights, its embedding and its date range.

use std::ops::Range;

use jiff::Timestamp;
use memmodel::Encoding;

use crate::embedding::SharedEmbedder;
use crate::index::{Postings, Searcher};
use crate::search::ranking::date_range;
use crate::types::{Result, Vector};

const MAX_QUERY_BYTES: usize = 4096;
/// The weight of a stop word, on the IDF scale.
const STOP_WORD_WEIGHT: f32 = 0.3;
const MICROSECONDS_PER_DAY: i64 = 86_400_000_000;
/// The approximate size of the chunks that a passage is selected from.
const CHUNK_BYTES: usize = 80;

pub(super) struct Term<'a> {
    pub text: String,
    pub postings: Postings<'a>,
    pub idf: f32,
}

pub(super) struct ParsedHistoryQuery<'a> {
    pub terms: Vec<Term<'a>>,
    /// The date range in the query, in microseconds, extended by one day before and seven days after.
    pub period: Option<Range<i64>>,
    pub embedding: Option<QueryEmbedding>,
}

pub(super) struct QueryEmbedding {
    /// The unweighted sentence vector, whose cosine decides whether a turn is on topic.
    pub sentence_vector: Vector,
    /// The token states pooled by IDF, which ranks better.
    pub idf_weighted_vector: Vector,
    /// The normalized weight and the unit vector of each token.
    tokens: Vec<(f32, Vec<f32>)>,
}

impl<'a> ParsedHistoryQuery<'a> {
    pub(super) fn new(
        text: &str,
        searcher: &Searcher<'a>,
        embedder: Option<&SharedEmbedder>,
        now: Timestamp,
    ) -> Result<Self> {
        let text = &text[..text.floor_char_boundary(MAX_QUERY_BYTES)];
        let mut words = Vec::new();
        memtext::visit_terms(text, |term, _| words.push(term.to_owned()));
        words.sort_unstable();
        words.dedup();
        let term = |text: String| {
            searcher.get_postings(&text).map(|postings| Term {
                idf: searcher.compute_idf(postings.count),
                text,
                postings,
            })
        };
        let period = date_range::find_date_range(text, now)
            .map(|(range, _)| range.start - MICROSECONDS_PER_DAY..range.end + 7 * MICROSECONDS_PER_DAY);
        let mut query =
            Self { terms: words.into_iter().map(term).collect::<Result<_>>()?, period, embedding: None };
        query.embedding = embedder
            .and_then(|embedder| QueryEmbedding::new(text, embedder, |word| query.get_word_weight(word)));
        Ok(query)
    }

    /// Returns the terms that occur in at least one turn.
    pub(super) fn iter_indexed_terms(&self) -> impl Iterator<Item = &Term<'a>> {
        self.terms.iter().filter(|term| term.postings.count > 0)
    }

    /// Returns the first range of `text`, of about `max_bytes` at most, with the highest query term weight.
    pub(super) fn find_best_passage<'t>(&self, text: &'t str, max_bytes: usize) -> (Range<usize>, &'t str) {
        if text.len() <= max_bytes {
            return (0..text.len(), text);
        }
        let mut chunks: Vec<(Range<usize>, Vec<usize>)> = Vec::new();
        let mut start = 0;
        while start < text.len() {
            let boundary = text.ceil_char_boundary(start + CHUNK_BYTES);
            let lookahead = &text[boundary..text.ceil_char_boundary(boundary + CHUNK_BYTES / 2)];
            let end = lookahead.find([' ', '\n']).map_or(boundary, |space| boundary + space + 1);
            chunks.push((start..end, self.find_term_indexes(&text[start..end])));
            start = end;
        }
        let weight = |window: &[(Range<usize>, Vec<usize>)]| {
            let contains_term =
                |index: &usize| window.iter().any(|(_, term_indexes)| term_indexes.contains(index));
            (0..self.terms.len()).filter(contains_term).map(|index| self.terms[index].idf).sum::<f32>()
        };
        let windows = chunks
            .windows((max_bytes / CHUNK_BYTES).clamp(1, chunks.len()))
            .map(|window| (weight(window), window));
        let best = windows.rev().max_by(|a, b| a.0.total_cmp(&b.0));
        let range = best.map_or(0..0, |(_, window)| window[0].0.start..window[window.len() - 1].0.end);
        (range.clone(), &text[range])
    }

    /// Returns the indexes of the query terms that occur in `text`.
    fn find_term_indexes(&self, text: &str) -> Vec<usize> {
        let mut term_indexes = Vec::new();
        memtext::visit_terms(text, |term, _| {
            term_indexes.extend(self.terms.binary_search_by(|query_term| query_term.text.as_str().cmp(term)))
        });
        term_indexes
    }

    fn get_word_weight(&self, word: &str) -> f32 {
        self.find_term_indexes(word)
            .into_iter()
            .map(|index| self.terms[index].idf)
            .fold(STOP_WORD_WEIGHT, f32::max)
    }
}

impl QueryEmbedding {
    fn new(text: &str, embedder: &SharedEmbedder, get_weight: impl Fn(&str) -> f32) -> Option<Self> {
        let encoding = embedder.0.encode(&[text]).pop()?;
        let states: Vec<&[f32]> = iter_token_states(&encoding).collect();
        // The tokenizer returns no offsets, but it tokenizes each word separately.
        let mut weights = Vec::new();
        for word in text.split_whitespace() {
            weights
                .extend(std::iter::repeat_n(get_weight(word), embedder.count_tokens(word).saturating_sub(2)));
        }
        weights.resize(states.len(), STOP_WORD_WEIGHT);
        let total: f32 = weights.iter().sum();
        let mut pooled = vec![0.0; encoding.vector.len()];
        for (state, weight) in states.iter().zip(&weights) {
            pooled.iter_mut().zip(*state).for_each(|(sum, value)| *sum += weight * value);
        }
        let idf_weighted =
            if states.is_empty() { encoding.vector.clone() } else { normalize_vector(&pooled) };
        let fingerprint = embedder.0.get_fingerprint();
        // The weights above are aligned with the tokens of `text` alone, so a prefix needs its own encoding.
        let sentence_vector = match embedder.0.get_prefixes().query {
            "" => Vector::new(fingerprint, &encoding.vector),
            _ => embedder.embed_queries(&[text]).pop()?,
        };
        Some(Self {
            sentence_vector,
            idf_weighted_vector: Vector::new(fingerprint, &idf_weighted),
            tokens: weights
                .iter()
                .zip(states)
                .map(|(weight, state)| (weight / total, normalize_vector(state)))
                .collect(),
        })
    }

    /// Returns, for each query token, the cosine of the most similar token of `text`.
    pub(super) fn compute_token_similarities(&self, text: &Encoding) -> Vec<f32> {
        let mut nearest = vec![0.0f32; self.tokens.len()];
        for state in iter_token_states(text) {
            let length = compute_dot_product(state, state).sqrt().max(f32::MIN_POSITIVE);
            for (nearest, (_, token)) in nearest.iter_mut().zip(&self.tokens) {
                *nearest = nearest.max(compute_dot_product(token, state) / length);
            }
        }
        nearest
    }

    /// Returns the mean of `value` over the token indexes, weighted by the token weights.
    pub(super) fn compute_weighted_mean(&self, value: impl Fn(usize) -> f32) -> f32 {
        self.tokens.iter().enumerate().map(|(index, (weight, _))| weight * value(index)).sum()
    }
}

/// Returns the token states of `encoding`, without those of the start and end tokens.
fn iter_token_states(encoding: &Encoding) -> impl Iterator<Item = &[f32]> {
    encoding
        .states
        .chunks_exact(encoding.vector.len().max(1))
        .skip(1)
        .take(encoding.tokens.len().saturating_sub(2))
}

fn normalize_vector(vector: &[f32]) -> Vec<f32> {
    let length = compute_dot_product(vector, vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter().map(|value| value / length).collect()
}

/// Uses eight independent accumulators, because the compiler cannot vectorize a single float sum.
fn compute_dot_product(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
