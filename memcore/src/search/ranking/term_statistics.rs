//! A query's terms with their postings and corpus statistics.

use memtext::TermClass;

use super::parsed_query::{ParsedQuery, Term, get_prefix};
use crate::index::{Postings, Row, Searcher};
use crate::types::Result;

/// Only this many terms, by weight, retrieve candidates. The others have long postings and little effect.
const MAX_SEARCHED_TERMS: usize = 32;
/// Added to the memory count when computing IDF, so that a tiny vault still has rare terms.
const IDF_PRIOR_COUNT: f32 = 21.0;
/// The BM25 weight factor for incidental terms. All other terms are weighted by IDF alone.
const INCIDENTAL_BM25_FACTOR: f32 = 0.4;
/// In a longer query one misspelling does not matter, and most unknown words are not misspelt.
const MAX_TERMS_TO_RESPELL: usize = 12;
const MIN_LETTERS_TO_RESPELL: usize = 5;
const MAX_SYMBOL_SCAN_BYTES: usize = 4096;

pub(super) struct WeightedTerm<'a> {
    pub term: &'a Term,
    pub postings: Postings<'a>,
    /// From 1 for a term that at most one memory has, down to nearly 0 for one that all have.
    pub rarity: f32,
    /// BM25's weight for it, scaled so that a term of one memory gets about 1.
    pub bm25: f32,
}

impl WeightedTerm<'_> {
    /// Returns the weight of a match on this term, from 0 to 1.
    pub(super) fn get_weight(&self) -> f32 {
        self.term.salience * self.rarity
    }

    pub(super) fn is_known(&self) -> bool {
        self.postings.count > 0
    }

    /// Returns whether it is a compound term that occurs in no memory.
    pub(super) fn is_unknown_symbol(&self) -> bool {
        !self.is_known() && self.term.parts.len() > 1
    }

    /// Returns whether it is an unknown compound term and `frequencies` has all its parts.
    pub(super) fn has_all_parts(&self, frequencies: &[u32]) -> bool {
        self.is_unknown_symbol() && self.term.parts.iter().all(|index| frequencies[*index] > 0)
    }
}

/// One entry for each of [`ParsedQuery::terms`], in the same order.
pub(super) struct QueryTerms<'a> {
    pub searcher: &'a Searcher<'a>,
    pub entries: Vec<WeightedTerm<'a>>,
}

impl<'a> QueryTerms<'a> {
    pub(super) fn new(searcher: &'a Searcher<'a>, query: &'a ParsedQuery<'_>) -> Result<Self> {
        let memory_count = searcher.len() as f32 + IDF_PRIOR_COUNT;
        let compute_idf = |count: usize| (memory_count / (count.max(1) as f32 + 0.5)).ln();
        let respell = query.terms.len() <= MAX_TERMS_TO_RESPELL;
        let entry = |term: &'a Term| {
            let postings = find_postings(searcher, term, respell)?;
            let rarity = compute_idf(postings.count) / compute_idf(1);
            let bm25 = if term.is_incidental() { INCIDENTAL_BM25_FACTOR } else { 1.0 }
                * (compute_idf(postings.count) + 0.5)
                / memory_count.ln();
            Ok(WeightedTerm { term, postings, rarity, bm25 })
        };
        Ok(Self { searcher, entries: query.terms.iter().map(entry).collect::<Result<_>>()? })
    }

    /// Returns the top `count` rows of `searcher` by BM25 for the terms at the indexes `entries`.
    pub(super) fn find_top_rows(
        &self,
        searcher: &Searcher<'_>,
        entries: &[usize],
        count: usize,
    ) -> Result<Vec<Row>> {
        let known = entries.iter().map(|index| &self.entries[*index]).filter(|entry| entry.is_known());
        let mut searched: Vec<_> = known.map(|entry| (&entry.postings, entry.bm25)).collect();
        searched.sort_by(|left, right| right.1.total_cmp(&left.1));
        searched.truncate(MAX_SEARCHED_TERMS);
        Ok(searcher.find_by_terms(&searched, count)?.into_iter().map(|(row, _)| row).collect())
    }

    /// Returns the term frequencies of each of the ascending `rows`. Terms not in `entries` get zero.
    pub(super) fn get_frequencies(&self, entries: &[usize], rows: &[Row]) -> Result<Vec<Vec<u32>>> {
        let mut table = vec![vec![0; self.entries.len()]; rows.len()];
        for &index in entries.iter().filter(|index| self.entries[**index].is_known()) {
            let column = self.searcher.get_frequencies(&self.entries[index].postings, rows)?;
            table.iter_mut().zip(column).for_each(|(row, frequency)| row[index] = frequency);
        }
        Ok(table)
    }

    /// Updates `frequencies` for symbols nested in a longer one, such as `RetryPolicy` in
    /// `defaultRetryPolicy`. The index has no positions, so `text` is read to check the order of the parts.
    pub(super) fn count_inner_symbols(
        &self,
        frequencies: &mut [u32],
        text: impl FnOnce() -> Result<String>,
    ) -> Result<()> {
        let symbols: Vec<usize> =
            (0..self.entries.len()).filter(|index| self.entries[*index].has_all_parts(frequencies)).collect();
        if symbols.is_empty() {
            return Ok(());
        }
        let mut parts = Vec::new();
        memtext::visit_terms(get_prefix(&text()?, MAX_SYMBOL_SCAN_BYTES), |term, class| {
            parts.push((class == TermClass::Part).then(|| term.to_owned()));
        });
        for index in symbols {
            let expected: Vec<_> = self.entries[index]
                .term
                .parts
                .iter()
                .map(|part| Some(self.entries[*part].term.text.clone()))
                .collect();
            frequencies[index] = u32::from(parts.windows(expected.len()).any(|window| window == expected));
        }
        Ok(())
    }
}

/// Returns the postings of `term` or, for an unknown word, those of its first known respelling or affix.
fn find_postings<'a>(searcher: &Searcher<'a>, term: &Term, respell: bool) -> Result<Postings<'a>> {
    let postings = searcher.get_postings(&term.text)?;
    if postings.count > 0 || term.exact || !term.is_specific() {
        return Ok(postings);
    }
    let respellings = respell.then(|| generate_respellings(&term.text)).into_iter().flatten();
    for substitute in respellings.chain(memtext::generate_affix_terms(&term.text)) {
        let postings = searcher.get_postings(&substitute)?;
        if postings.count > 0 {
            return Ok(postings);
        }
    }
    Ok(postings)
}

/// Returns `word` with two inner letters swapped or one doubled: typos that seldom form another word.
fn generate_respellings(word: &str) -> impl Iterator<Item = String> {
    let is_word = word.len() >= MIN_LETTERS_TO_RESPELL && word.bytes().all(|byte| byte.is_ascii_lowercase());
    (2..if is_word { word.len() } else { 0 }).flat_map(|index| {
        let (before, previous, letter, after) =
            (&word[..index - 1], &word[index - 1..index], &word[index..=index], &word[index + 1..]);
        [[before, letter, previous, after].concat(), [before, previous, letter, letter, after].concat()]
    })
}
