//! Classifies the relevance of search results.
//!
//! Fixed rules accept exact matches. A logistic model of [`RelevanceFeatures`] classifies all other results.

use super::candidates::Candidate;
use super::features::{QueryFeatures, RelevanceFeatures};
use super::overlap::TermOverlap;
use super::weights::{HYBRID_WEIGHTS, KEYWORD_WEIGHTS};
use crate::search::Gate;

/// Once one result is strong, others are accepted as weak if they have this fraction of its score and a
/// logit within [`WEAK_LOGIT_MARGIN`] of zero.
const MIN_SCORE_RATIO: f32 = 0.65;
/// The logit that a result needs if its score is far below the lead's, as for a prompt's second topic.
const STRONG_LOGIT: f32 = 2.0;
/// How far below zero the logit of a weak result may be.
const WEAK_LOGIT_MARGIN: f32 = 2.5;
/// The cosine that the lenient gate accepts without shared terms. Unrelated texts seldom reach it.
const LENIENT_MIN_COSINE: f32 = 0.3;
/// The weight of the query's centroid cosine, which is added before that comparison.
const QUERY_CENTROID_WEIGHT: f32 = 0.25;
/// With a shared term of this weight, the lower cosine threshold applies.
const LENIENT_MIN_TERM_WEIGHT: f32 = 0.45;
const LENIENT_MIN_COSINE_WITH_TERM: f32 = 0.25;
const LENIENT_MIN_COVERAGE: f32 = 0.5;
/// About 1% of unrelated texts reach this cosine. A result below it with no shared term gets the lowest
/// logit.
const NOISE_COSINE: f32 = 0.22;
/// The weight of one specific word that few memories have.
const DISTINCTIVE_TERM_WEIGHT: f32 = 0.7;
/// The weight of any specific word, or pair of characters, that is not widespread.
const SPECIFIC_TERM_WEIGHT: f32 = 0.55;
/// The minimum weight of a term that carries information about the subject.
const MIN_CONTENT_TERM_WEIGHT: f32 = 0.3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Relevance {
    Strong,
    Weak,
    Irrelevant,
}

/// Returns whether term overlap alone proves relevance. `in_rare_language` means that the query and the
/// memory use a language that few memories use, so a term is seldom shared by chance.
pub(super) fn passes_by_rule(
    overlap: &TermOverlap,
    query_features: &QueryFeatures,
    in_rare_language: bool,
) -> bool {
    let is_single_term_match =
        query_features.is_long_query && overlap.lacks_any && overlap.strongest[1] < MIN_CONTENT_TERM_WEIGHT;
    (overlap.is_exact_match() && overlap.exact >= DISTINCTIVE_TERM_WEIGHT)
        || (overlap.is_complete() && overlap.shared >= DISTINCTIVE_TERM_WEIGHT && !is_single_term_match)
        || (in_rare_language && overlap.strongest[0] >= SPECIFIC_TERM_WEIGHT)
}

/// Returns the relevance of each of `candidates`, which must be sorted best first.
pub(super) fn classify_candidates(candidates: &[Candidate], gate: Gate) -> Vec<Relevance> {
    let lead = candidates
        .iter()
        .find(|candidate| candidate.features.passes_by_rule || compute_logit(candidate) >= 0.0);
    let has_exact_match = candidates.first().is_some_and(|first| first.features.passes_by_rule);
    let relevance = |candidate: &Candidate| match gate {
        Gate::Strict => lead.map_or(Relevance::Irrelevant, |lead| classify_strictly(lead, candidate)),
        // If the top result is an exact match, drop weak results that share no term.
        Gate::Lenient => match classify_leniently(candidate) {
            Relevance::Weak if has_exact_match && candidate.overlap.shared == 0.0 => Relevance::Irrelevant,
            relevance => relevance,
        },
        Gate::Off if classify_leniently(candidate) == Relevance::Strong => Relevance::Strong,
        Gate::Off => Relevance::Weak,
    };
    candidates.iter().map(relevance).collect()
}

fn classify_strictly(lead: &Candidate, candidate: &Candidate) -> Relevance {
    let has_comparable_score = candidate.score >= lead.score.min(MIN_SCORE_RATIO * lead.score);
    let (logit, threshold) =
        (compute_logit(candidate), if has_comparable_score { 0.0 } else { STRONG_LOGIT });
    if candidate.features.passes_by_rule || logit >= threshold {
        Relevance::Strong
    } else if has_comparable_score && logit >= -WEAK_LOGIT_MARGIN {
        Relevance::Weak
    } else {
        Relevance::Irrelevant
    }
}

/// Classifies `candidate` for an explicit search, which prefers a weak match to no result.
fn classify_leniently(candidate: &Candidate) -> Relevance {
    let Candidate { overlap, similarity, features, .. } = candidate;
    let logit = compute_logit(candidate);
    let min_cosine = if overlap.strongest[0] >= LENIENT_MIN_TERM_WEIGHT {
        LENIENT_MIN_COSINE_WITH_TERM
    } else {
        LENIENT_MIN_COSINE
    };
    let is_similar = similarity.is_some_and(|similarity| {
        similarity.cosine + QUERY_CENTROID_WEIGHT * similarity.query_centroid_cosine >= min_cosine
    });
    let is_near_threshold = overlap.shared > 0.0 && logit >= -WEAK_LOGIT_MARGIN;
    if features.passes_by_rule || overlap.is_exact_match() || overlap.is_complete() || logit >= 0.0 {
        Relevance::Strong
    } else if is_similar
        || overlap.exact > 0.0
        || overlap.coverage >= LENIENT_MIN_COVERAGE
        || is_near_threshold
    {
        Relevance::Weak
    } else {
        Relevance::Irrelevant
    }
}

/// Returns the log-odds that `candidate` is relevant, shifted so that the injection threshold is zero.
fn compute_logit(candidate: &Candidate) -> f32 {
    let RelevanceFeatures { values, corpus_size_weight, has_embedding, .. } = candidate.features;
    if candidate.overlap.shared == 0.0
        && candidate.similarity.is_none_or(|similarity| similarity.cosine < NOISE_COSINE)
    {
        return f32::MIN;
    }
    let weights = if has_embedding { &HYBRID_WEIGHTS } else { &KEYWORD_WEIGHTS };
    values
        .iter()
        .zip(weights)
        .map(|(value, [small, large])| value * (small + (large - small) * corpus_size_weight))
        .sum()
}
