//! Detection and affix terms for non-English text, which lacks a stemmer and default model support.

use super::bigrams::is_unspaced;
use super::stop_words;

/// The number of leading words that are sampled for language detection.
const MAX_SAMPLE_WORDS: usize = 40;
const PREFIX_LETTERS: usize = 5;
const SUFFIX_LETTERS: usize = 8;

/// A family of writing systems. Texts in different ones have no word in common.
#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub enum Script {
    /// With or without accents.
    Latin,
    /// Chinese, Japanese, Korean and other scripts that are indexed as character bigrams.
    Unspaced,
    /// Cyrillic, Greek, Arabic and the rest.
    Other,
}

/// Returns the script of `text` if its letters and stop words indicate that it is not English.
///
/// ```
/// use memtext::{Script, detect_non_english_script};
///
/// assert_eq!(detect_non_english_script("warum ist der Export leer"), Some(Script::Latin));
/// assert_eq!(detect_non_english_script("why is the café export empty"), None);
/// ```
pub fn detect_non_english_script(text: &str) -> Option<Script> {
    let is_latin = |character: char| matches!(character, '\0'..='\u{2ff}' | '\u{1e00}'..='\u{1eff}');
    is_non_english(text).then(|| {
        match text.chars().find(|character| !is_latin(*character) && character.is_alphabetic()) {
            None => Script::Latin,
            Some(letter) if is_unspaced(letter) => Script::Unspaced,
            Some(_) => Script::Other,
        }
    })
}

/// Whether a text seems not to be in English.
pub fn is_non_english(text: &str) -> bool {
    let (mut english_count, mut non_english_count, mut word_count) = (0, 0, 0);
    let mut lowercase = String::new();
    for word in text.split_whitespace().take(MAX_SAMPLE_WORDS) {
        lowercase.clear();
        lowercase.push_str(word.trim_matches(['?', '!', ',']));
        lowercase.make_ascii_lowercase();
        word_count += 1;
        if stop_words::is_english_stop_word(&lowercase) {
            english_count += 1;
        } else if stop_words::is_non_english_stop_word(&lowercase)
            || word.contains(|character: char| !character.is_ascii() && character.is_alphabetic())
        {
            non_english_count += 1 + word.matches(is_unspaced).count() / 2;
        }
    }
    // Terse English also lacks stop words, so one "de" or "José" among many words is not sufficient.
    non_english_count > 0 && non_english_count >= english_count && non_english_count * 7 >= word_count
}

/// Returns a prefix term and a suffix term for a long `term`, marked with `*` so that they equal no other.
///
/// Non-English words that share an affix are usually forms of one word (`rechazan`, `rechazo`), or a compound
/// and its part (`Rufbereitschaft`, `Bereitschaft`).
pub fn generate_affix_terms(term: &str) -> impl Iterator<Item = String> {
    let is_word = term.chars().all(char::is_alphabetic);
    let prefix = term
        .char_indices()
        .nth(PREFIX_LETTERS - 1)
        .map(|(offset, character)| format!("{}*", &term[..offset + character.len_utf8()]));
    let suffix =
        term.char_indices().nth_back(SUFFIX_LETTERS - 1).map(|(offset, _)| format!("*{}", &term[offset..]));
    prefix.into_iter().chain(suffix).filter(move |_| is_word)
}
