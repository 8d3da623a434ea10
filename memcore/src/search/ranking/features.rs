//! The features from which the gate classifies one result.

use super::overlap::TermOverlap;
use super::parsed_query::is_question;
use super::sentence_selection::SelectedSentences;
use super::term_statistics::QueryTerms;

/// The memory counts between which the weights are interpolated from small vault to large vault.
const LARGE_VAULT_SIZE_RANGE: [f32; 2] = [300.0, 700.0];
/// Up to this memory count, a term shared with a question is rarely a coincidence.
const NEW_VAULT_MEMORY_COUNT: f32 = 10.0;
/// A vault with this many memories is expected to contain the terms of an on-topic prompt.
const FULL_VOCABULARY_MEMORY_COUNT: f32 = 100.0;
/// A memory with more terms than this shares some with any query by chance.
const TYPICAL_LENGTH: u16 = 20;
const BASELINE_COSINE_RANK: usize = 10;
const SHORT_QUERY_WORD_COUNT: usize = 4;

/// The gate's inputs for one result. The gate's weights are fitted to these.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RelevanceFeatures {
    /// In the order of [`NAMES`](Self::NAMES).
    pub values: [f32; Self::COUNT],
    /// From 0 in a small vault to 1 in a large one. The gate blends two sets of weights by it.
    pub corpus_size_weight: f32,
    /// Whether an embedding was compared. If not, the cosine features are zero.
    pub has_embedding: bool,
    /// Whether a fixed rule accepts it regardless of the weights, such as for an exact symbol match.
    pub passes_by_rule: bool,
}

/// The calibrated cosine features of one memory.
#[derive(Clone, Copy, Default)]
pub(super) struct SimilarityFeatures {
    /// Its cosine with the query.
    pub cosine: f32,
    /// Its cosine with the centroid. A memory near the centroid matches many queries by chance.
    pub memory_centroid_cosine: f32,
    /// The query's cosine with the centroid, which is low for an off-topic query.
    pub query_centroid_cosine: f32,
}

/// The features that are the same for every result of a search.
pub(super) struct QueryFeatures {
    corpus_size_weight: f32,
    is_question: bool,
    /// From 0 for one memory to 1 at [`NEW_VAULT_MEMORY_COUNT`].
    fill_ratio: f32,
    /// The fraction of the query's term weight that occurs in no memory.
    unknown_term_ratio: f32,
    /// The fraction of the query's terms that are frequent in the vault.
    common_term_ratio: f32,
    /// The tenth highest candidate cosine, as a baseline that a result must exceed.
    tenth_best_cosine: f32,
    /// A multi-word query in a large vault, where a match on a single term is likely to be a coincidence.
    pub is_long_query: bool,
}

impl QueryFeatures {
    pub(super) fn new(
        memory_count: usize,
        query_terms: &QueryTerms<'_>,
        selected: &SelectedSentences<'_>,
        mut cosines: Vec<f32>,
    ) -> Self {
        cosines.sort_by(|left, right| right.total_cmp(left));
        let memory_count = memory_count as f32;
        let entries = || selected.terms.iter().map(|index| &query_terms.entries[*index]);
        let unknown_weight: f32 =
            entries().filter(|entry| !entry.is_known()).map(|entry| entry.get_weight()).sum();
        let frequency_weight = |count: usize| {
            ((100.0 * count as f32 / memory_count.max(FULL_VOCABULARY_MEMORY_COUNT)).ln_1p() / 2.0).min(1.0)
        };
        let common_weight: f32 =
            entries().map(|entry| entry.term.salience * frequency_weight(entry.postings.count)).sum();
        let ratio = |part: f32, total: f32| part / total.max(f32::EPSILON);
        let [small, large] = LARGE_VAULT_SIZE_RANGE;
        let vocabulary_weight = memory_count.log(FULL_VOCABULARY_MEMORY_COUNT).min(1.0);
        Self {
            corpus_size_weight: (memory_count / small).log(large / small).clamp(0.0, 1.0),
            is_question: matches!(selected.sentences[..], [only] if is_question(only.text)),
            fill_ratio: memory_count.log(NEW_VAULT_MEMORY_COUNT).min(1.0),
            unknown_term_ratio: ratio(unknown_weight, entries().map(|entry| entry.get_weight()).sum())
                * vocabulary_weight,
            common_term_ratio: ratio(common_weight, entries().map(|entry| entry.term.salience).sum()),
            tenth_best_cosine: cosines.get(BASELINE_COSINE_RANK - 1).copied().unwrap_or(0.0),
            is_long_query: memory_count > small
                && selected.texts[0].split_whitespace().count() > SHORT_QUERY_WORD_COUNT,
        }
    }
}

impl RelevanceFeatures {
    /// The number of features.
    pub const COUNT: usize = 15;

    /// The name of each feature.
    pub const NAMES: [&str; Self::COUNT] = [
        "constant",
        "cosine",
        "typical memory",
        "query at home",
        "shared terms",
        "second shared term",
        "exact term shared",
        "exact term lacking",
        "unknown terms",
        "familiar terms",
        "memory length",
        "question",
        "shared terms of a question",
        "cosine of a question",
        "crowd",
    ];

    /// Returns the calibrated cosine with the query, if an embedding was compared.
    pub fn get_cosine(&self) -> Option<f32> {
        self.has_embedding.then_some(self.values[1])
    }

    pub(super) fn new(
        query_features: &QueryFeatures,
        overlap: &TermOverlap,
        similarity: Option<SimilarityFeatures>,
        length: u16,
        passes_by_rule: bool,
    ) -> Self {
        let SimilarityFeatures { cosine, memory_centroid_cosine, query_centroid_cosine } =
            similarity.unwrap_or_default();
        let values = [
            1.0,
            cosine,
            memory_centroid_cosine,
            query_centroid_cosine,
            overlap.shared.ln_1p(),
            overlap.strongest[1],
            overlap.exact,
            f32::from(overlap.lacks_exact),
            query_features.unknown_term_ratio,
            query_features.common_term_ratio,
            (f32::from(length.max(TYPICAL_LENGTH)) / f32::from(TYPICAL_LENGTH)).ln(),
            f32::from(query_features.is_question),
            // Except in a new vault, most on-topic questions share a term with some memory, even if
            // unanswerable.
            f32::from(query_features.is_question) * overlap.shared.ln_1p() * query_features.fill_ratio,
            f32::from(query_features.is_question) * cosine * query_features.corpus_size_weight,
            query_features.tenth_best_cosine * query_features.corpus_size_weight,
        ];
        Self {
            values,
            corpus_size_weight: query_features.corpus_size_weight,
            has_embedding: similarity.is_some(),
            passes_by_rule,
        }
    }
}
