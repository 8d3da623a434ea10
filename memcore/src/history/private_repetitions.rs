//! Removes repetitions of a `<private>` span from the other turns of its session, without storing the span.
//!
//! A span leaves 32-bit hashes of its short word sequences and of its distinctive words. They are stored in the
//! tombstone table under a prefix for the session, so a lookup does not depend on how many the session has.

use std::collections::{BTreeSet, HashSet};
use std::ops::{Range, RangeInclusive};

use memtext::{PRIVATE_PLACEHOLDER, TermFrequencyClass};
use redb::ReadableTable;

use super::schema::SessionRecord;
use crate::storage::{ReadTables, TOMBSTONES, WriteTransaction};
use crate::types::{Result, hash_parts};

/// Any sequence of this many words of a span is a repetition. A shorter one needs a specific word.
const MAX_SEQUENCE_WORDS: usize = 4;
const MIN_DISTINCTIVE_CHARS: usize = 3;

/// The hashes by which repetitions of some spans are detected.
pub(super) type SpanHashes = BTreeSet<u32>;

struct Word {
    range: Range<usize>,
    hash: u64,
}

/// Hashes the private spans of `text`.
pub(super) fn hash_private_spans(text: &str) -> SpanHashes {
    let (spans, mut hashes) = (memtext::find_private_spans(text), SpanHashes::new());
    if spans.is_empty() {
        return hashes;
    }
    let public_words: HashSet<u64> =
        split_words(&memtext::remove_private_spans(text)).iter().map(|word| word.hash).collect();
    for span in spans {
        hash_span(span, &public_words, &mut hashes);
    }
    hashes
}

fn hash_span(span: &str, public_words: &HashSet<u64>, hashes: &mut SpanHashes) {
    let words = split_words(span);
    let classes: Vec<_> = words.iter().map(|word| classify_word(&span[word.range.clone()])).collect();
    let specific = Some(TermFrequencyClass::Specific);
    // In "the code name is zanzibar", the value comes last.
    let last_specific_index = classes.iter().rposition(|class| *class == specific);
    for length in 1..=MAX_SEQUENCE_WORDS {
        for (index, (sequence, classes)) in words.windows(length).zip(classes.windows(length)).enumerate() {
            let is_identifying = match sequence {
                [word] if words.len() == 1 => {
                    span[word.range.clone()].contains(char::is_numeric)
                        || classes[0].is_some_and(|class| class != TermFrequencyClass::Conversational)
                }
                _ if length == words.len() || length == MAX_SEQUENCE_WORDS => true,
                _ if !classes.contains(&specific) => false,
                [word] => {
                    let text = &span[word.range.clone()];
                    let is_value = last_specific_index == Some(index)
                        || text.contains(|c: char| c.is_numeric() || c.is_uppercase());
                    is_value
                        && text.chars().count() >= MIN_DISTINCTIVE_CHARS
                        && !public_words.contains(&word.hash)
                }
                [_, _] => !classes.contains(&None),
                _ => true,
            };
            hashes.extend(is_identifying.then(|| hash_sequence(sequence)));
        }
    }
}

/// `None` for a stop word.
fn classify_word(word: &str) -> Option<TermFrequencyClass> {
    let mut class = None;
    memtext::visit_terms(word, |term, _| {
        class = class.or_else(|| Some(memtext::classify_term_frequency(term)))
    });
    class
}

/// Ignores case, punctuation and thousands separators. In a script without spaces, each character is a word.
fn split_words(text: &str) -> Vec<Word> {
    let (mut words, mut characters) = (Vec::new(), text.char_indices().peekable());
    let is_digit_at = |offset: usize| text.as_bytes().get(offset).is_some_and(u8::is_ascii_digit);
    while let Some((start, first)) = characters.find(|(_, c)| c.is_alphanumeric()) {
        let continues_word = |&(offset, c): &(usize, char)| match c {
            ',' => {
                is_digit_at(offset - 1)
                    && (1..=3).all(|i| is_digit_at(offset + i))
                    && !is_digit_at(offset + 4)
            }
            _ => c.is_alphanumeric() && !memtext::is_unspaced(c) && !memtext::is_unspaced(first),
        };
        while characters.next_if(continues_word).is_some() {}
        let range = start..characters.peek().map_or(text.len(), |(offset, _)| *offset);
        let normalized = text[range.clone()].replace(',', "").to_lowercase();
        words.push(Word { range, hash: hash_parts(&[normalized.as_bytes()]) as u64 });
    }
    words
}

fn hash_sequence(words: &[Word]) -> u32 {
    let hash = words.iter().fold(0u64, |hash, word| (hash ^ word.hash).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (hash >> 32) as u32
}

impl SessionRecord {
    /// The keys of the tombstone table that belong to this session's span hashes.
    pub(super) fn get_span_hash_keys(&self) -> RangeInclusive<u128> {
        let prefix =
            hash_parts(&[b"private", &self.get_tombstone_key(self.space_id).to_le_bytes()]) << u32::BITS;
        prefix..=prefix | u128::from(u32::MAX)
    }

    pub(super) fn store_span_hashes(&self, txn: &WriteTransaction, hashes: &SpanHashes) -> Result<()> {
        if !hashes.is_empty() {
            let (prefix, mut table) = (*self.get_span_hash_keys().start(), txn.get_table_mut(TOMBSTONES)?);
            for hash in hashes {
                table.insert(prefix | u128::from(*hash), ())?;
            }
        }
        Ok(())
    }

    /// Replaces each repetition of one of this session's spans in `text` with `[private]`.
    pub(super) fn remove_repetitions(&self, txn: &impl ReadTables, text: &str) -> Result<String> {
        let (table, keys) = (txn.get_table(TOMBSTONES)?, self.get_span_hash_keys());
        if table.range(keys.clone())?.next().is_none() {
            return Ok(text.to_owned());
        }
        let mut parts = Vec::new();
        for part in text.split(PRIVATE_PLACEHOLDER) {
            let words = split_words(part);
            let (mut output, mut offset, mut end_index) = (String::new(), 0, 0);
            for index in 0..words.len() {
                for end in (index.max(end_index) + 1..=words.len().min(index + MAX_SEQUENCE_WORDS)).rev() {
                    if table.get(keys.start() | u128::from(hash_sequence(&words[index..end])))?.is_some() {
                        // Adjacent matches share one placeholder.
                        if offset == 0 || index > end_index {
                            output.extend([&part[offset..words[index].range.start], PRIVATE_PLACEHOLDER]);
                        }
                        (offset, end_index) = (words[end - 1].range.end, end);
                        break;
                    }
                }
            }
            parts.push(output + &part[offset..]);
        }
        Ok(parts.join(PRIVATE_PLACEHOLDER))
    }
}
