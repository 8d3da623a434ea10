//! Detects private text by word n-grams, ignoring case, punctuation and line breaks.

use std::hash::Hasher;

use memcore::Vault;
use memtext::TermFrequencyClass;
use rustc_hash::{FxHashMap, FxHasher};

use super::Leak;

/// An n-gram of this many words does not recur by chance. A shorter text must match in full.
const NGRAM_LENGTH: usize = 8;
const MIN_WORD_COUNT: usize = 3;
/// History is large, so only every fourth n-gram is indexed. Any eleven consecutive words contain one.
const HISTORY_STRIDE: usize = 4;

/// The hashed word n-grams of private texts.
#[derive(Debug, Default)]
pub struct NgramIndex {
    /// Maps an n-gram hash to an index into `sources`.
    ngrams: FxHashMap<u64, u32>,
    sources: Vec<Leak>,
}

struct Word {
    start: usize,
    end: usize,
    hash: u64,
}

impl NgramIndex {
    /// Indexes all private memories and all history in `vault`.
    pub fn from_vault(vault: &Vault) -> memcore::Result<Self> {
        let mut index = Self::default();
        for memory in vault.list_private_memories()? {
            for text in memory.summary.iter().chain([&memory.text]) {
                index.add_text(text, 1, Leak::Memory { id: memory.id });
            }
        }
        vault.visit_turns(|id, text| {
            // Skip code blocks: they mostly quote the project's own source.
            let prose = text.split("```").step_by(2);
            prose.for_each(|prose| index.add_text(prose, HISTORY_STRIDE, Leak::History { id }));
        })?;
        Ok(index)
    }

    /// Returns whether the index has no n-grams.
    pub fn is_empty(&self) -> bool {
        self.ngrams.is_empty()
    }

    fn add_text(&mut self, text: &str, stride: usize, source: Leak) {
        let words = split_words(text);
        if words.len() < MIN_WORD_COUNT {
            return;
        }
        let length = words.len().min(NGRAM_LENGTH);
        for ngram in words.windows(length).step_by(stride) {
            if is_distinctive(&text[ngram[0].start..ngram[length - 1].end], length) {
                self.ngrams
                    .entry(hash_prefixes(ngram).last().unwrap_or_default())
                    .or_insert(self.sources.len() as u32);
            }
        }
        self.sources.push(source);
    }

    /// Returns the byte offset and source of each indexed n-gram in `text`.
    pub(super) fn find_matches(&self, text: &str) -> Vec<(usize, &Leak)> {
        let words = if self.is_empty() { Vec::new() } else { split_words(text) };
        let match_at = |start: usize| {
            let mut ngram_hashes = hash_prefixes(&words[start..]).take(NGRAM_LENGTH).skip(MIN_WORD_COUNT - 1);
            let source = ngram_hashes.find_map(|hash| self.ngrams.get(&hash))?;
            Some((words[start].start, &self.sources[*source as usize]))
        };
        (0..words.len()).filter_map(match_at).collect()
    }
}

/// Returns whether `ngram` has enough uncommon terms to identify a text. Shorter n-grams need more.
fn is_distinctive(ngram: &str, length: usize) -> bool {
    let mut weight = 0;
    memtext::visit_terms(ngram, |term, _| {
        weight += match memtext::classify_term_frequency(term) {
            TermFrequencyClass::Specific => 2,
            TermFrequencyClass::Common => 1,
            TermFrequencyClass::Conversational => 0,
        }
    });
    weight >= if length < NGRAM_LENGTH { 4 } else { 3 }
}

/// Returns the hash of each non-empty prefix of `words`.
fn hash_prefixes(words: &[Word]) -> impl Iterator<Item = u64> {
    words.iter().scan(FxHasher::default(), |hasher, word| {
        hasher.write_u64(word.hash);
        Some(hasher.finish())
    })
}

/// Splits at everything but letters and digits. In scripts without spaces, each character is a word.
fn split_words(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut continues_word = false;
    for (start, end, character) in unescape_characters(text) {
        if !character.is_alphanumeric() {
            continues_word = false;
            continue;
        }
        let is_unspaced = memtext::is_unspaced(character);
        if !continues_word || is_unspaced {
            words.push(Word { start, end, hash: 0 });
        }
        if let Some(word) = words.last_mut() {
            word.end = end;
            word.hash = character
                .to_lowercase()
                .fold(word.hash, |hash, character| hash.wrapping_mul(0x100_0000_01b3) ^ character as u64);
        }
        continues_word = !is_unspaced;
    }
    words
}

/// Returns the start, end and value of each character, decoding JSON and source code escapes.
fn unescape_characters(text: &str) -> impl Iterator<Item = (usize, usize, char)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (end, &text[end..]);
        let first = rest.chars().next()?;
        let parse_code_point = || char::from_u32(u32::from_str_radix(rest.get(2..6)?, 16).ok()?);
        let (length, character) = match rest.as_bytes() {
            [b'\\', b'n' | b'r' | b't' | b'\\', ..] => (2, ' '),
            [b'\\', b'u', ..] => parse_code_point().map_or((1, first), |character| (6, character)),
            _ => (first.len_utf8(), first),
        };
        end += length;
        Some((start, end, character))
    })
}
