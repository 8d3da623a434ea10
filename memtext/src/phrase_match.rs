//! Phrase matching that ignores case, punctuation and apostrophes.
//!
//! Phrase lists are plain strings, so a fresh process has nothing to compile.

use crate::invisible_characters::is_invisible;

/// Phrases in lower case, without apostrophes, separated by `|`.
///
/// A phrase matches whole words. `^` matches a clause boundary, and a final `*` matches any suffix.
/// Phrases in scripts that do not separate words match anywhere.
pub(crate) struct PhraseSet(pub &'static str);

/// A text reduced to lowercase words and `^` for clause boundaries, with one space around each.
pub(crate) struct NormalizedText(String);

impl NormalizedText {
    pub fn new(text: &str) -> Self {
        let mut normalized = String::with_capacity(text.len() + 8);
        normalized.push_str(" ^ ");
        let mut chars = text
            .chars()
            .filter(|&character| !is_apostrophe(character) && !is_invisible(character))
            .peekable();
        while let Some(character) = chars.next() {
            let inside_word =
                !normalized.ends_with(' ') && chars.peek().is_some_and(|next| next.is_alphanumeric());
            if character.is_ascii_alphanumeric() {
                normalized.push(character.to_ascii_lowercase());
            } else if character.is_alphanumeric() || (inside_word && "_-./".contains(character)) {
                normalized.extend(character.to_lowercase());
            } else {
                end_word(&mut normalized, ",;:.!?()[]<>-–—\n，、。；：！？".contains(character));
            }
        }
        end_word(&mut normalized, true);
        Self(normalized)
    }

    /// Returns the words, with `^` at each clause boundary, including both ends.
    pub fn list_words(&self) -> Vec<&str> {
        self.0.split_ascii_whitespace().collect()
    }

    pub fn matches_any(&self, phrases: &PhraseSet) -> bool {
        phrases.0.split('|').any(|phrase| self.has_phrase(phrase))
    }

    fn has_phrase(&self, phrase: &str) -> bool {
        let stem = phrase.trim_end_matches('*');
        // `contains` has a fast path for short texts that `match_indices` lacks.
        self.0.contains(stem)
            && (stem.contains(is_unspaced)
                || self.0.match_indices(stem).any(|(offset, _)| {
                    self.0[..offset].ends_with(' ')
                        && (stem != phrase || self.0[offset + stem.len()..].starts_with(' '))
                }))
    }
}

fn end_word(normalized: &mut String, ends_clause: bool) {
    if !normalized.ends_with(' ') {
        normalized.push(' ');
    }
    if ends_clause && !normalized.ends_with("^ ") {
        normalized.push_str("^ ");
    }
}

/// Whether the whitespace-separated `list` contains `word`.
pub(crate) fn contains_word(list: &str, word: &str) -> bool {
    list.contains(word) && list.split_ascii_whitespace().any(|entry| entry == word)
}

pub(crate) fn is_apostrophe(character: char) -> bool {
    matches!(character, '\'' | '’')
}

/// Chinese, Japanese and Korean letters, where spaces do not mark the end of a word.
pub(crate) fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3041}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}
