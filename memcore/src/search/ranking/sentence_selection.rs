//! Selects the sentences of a prompt to search with.
//!
//! Encoding dominates a hook's latency, and irrelevant sentences degrade the embedding. A prompt is therefore
//! reduced to its highest-scoring sentences, and later stages use only those.

use super::parsed_query::{ParsedQuery, Sentence, get_prefix};
use super::term_statistics::QueryTerms;
use crate::embedding::SharedEmbedder;
use crate::types::Result;

/// Token limits for all selected sentences together, and for the lead sentence, which is also encoded alone.
const MAX_SELECTED_TOKENS: usize = 72;
const MAX_LEAD_TOKENS: usize = 28;
const BYTES_PER_TOKEN: usize = 4;
/// The number of top BM25 memories against which sentences are scored.
const SENTENCE_SAMPLE_COUNT: usize = 12;
/// The score per specific word, because a sentence without a keyword match may still match semantically.
const UNMATCHED_TERM_WEIGHT: f32 = 0.15;
/// Sentences that score below this fraction of the best score are dropped.
const MIN_SENTENCE_SCORE_RATIO: f32 = 0.25;

pub(super) struct SelectedSentences<'a> {
    /// In descending order of score.
    pub sentences: Vec<&'a Sentence<'a>>,
    /// Their terms, as indexes into [`QueryTerms::entries`].
    pub terms: Vec<usize>,
    /// The sentences joined in prompt order, then the lead sentence alone if there are several.
    pub texts: Vec<String>,
}

impl<'a> SelectedSentences<'a> {
    pub(super) fn new(
        query: &'a ParsedQuery<'a>,
        query_terms: &QueryTerms<'_>,
        embedder: Option<&SharedEmbedder>,
    ) -> Result<Self> {
        let count_tokens = |text: &str| {
            embedder.map_or(text.len() / BYTES_PER_TOKEN, |embedder| embedder.count_tokens(text))
        };
        let mut chosen: Vec<usize> = Vec::new();
        let mut used_tokens = 0;
        for index in rank_sentences(query, query_terms)? {
            let text = query.sentences[index].text;
            let token_count = count_tokens(text);
            let is_repeat = chosen.iter().any(|other| query.sentences[*other].text == text);
            if chosen.is_empty() || (used_tokens + token_count <= MAX_SELECTED_TOKENS && !is_repeat) {
                chosen.push(index);
                used_tokens += token_count;
            }
        }
        let sentences: Vec<_> = chosen.iter().map(|index| &query.sentences[*index]).collect();
        let mut terms: Vec<_> =
            sentences.iter().flat_map(|sentence| sentence.terms.iter().copied()).collect();
        terms.sort_unstable();
        terms.dedup();

        let truncate_to = |text: &str, budget: usize| {
            get_prefix(text, text.len() * budget / count_tokens(text).max(1)).to_owned()
        };
        chosen.sort_unstable();
        let joined = chosen.iter().map(|index| query.sentences[*index].text).collect::<Vec<_>>().join(" ");
        let mut texts = vec![truncate_to(&joined, MAX_SELECTED_TOKENS)];
        if let [lead, _, ..] = sentences[..] {
            texts.push(truncate_to(lead.text, MAX_LEAD_TOKENS));
        }
        Ok(Self { sentences, terms, texts })
    }
}

/// Returns the indexes of the sentences to keep, by descending term weight shared with any one memory.
fn rank_sentences(query: &ParsedQuery<'_>, query_terms: &QueryTerms<'_>) -> Result<Vec<usize>> {
    if query.sentences.len() == 1 {
        return Ok(vec![0]);
    }
    let all: Vec<usize> = (0..query_terms.entries.len()).collect();
    let mut rows = query_terms.find_top_rows(query_terms.searcher, &all, SENTENCE_SAMPLE_COUNT)?;
    rows.sort_unstable();
    let samples = query_terms.get_frequencies(&all, &rows)?;
    let score = |sentence: &Sentence<'_>| {
        let entries = || sentence.terms.iter().map(|index| (*index, &query_terms.entries[*index]));
        let shared = |frequencies: &Vec<u32>| {
            entries().filter(|(index, _)| frequencies[*index] > 0).map(|(_, entry)| entry.get_weight()).sum()
        };
        // Hashes and ids in a log are not words, however many there are.
        let word_count = entries().filter(|(_, entry)| entry.term.is_specific() && !entry.term.exact).count();
        samples.iter().map(shared).fold(0.0, f32::max) + UNMATCHED_TERM_WEIGHT * word_count.min(4) as f32
    };
    let mut ranked: Vec<(usize, f32)> = query.sentences.iter().map(score).enumerate().collect();
    ranked.sort_by(|left, right| right.1.total_cmp(&left.1));
    let min_score = MIN_SENTENCE_SCORE_RATIO * ranked[0].1;
    Ok(ranked.into_iter().take_while(|(_, score)| *score >= min_score).map(|(index, _)| index).collect())
}
