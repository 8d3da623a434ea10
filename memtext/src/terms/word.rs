//! Case folding, accent removal and stemming.

use std::borrow::Cow;

use frostem::{Algorithm, Stemmer};
use unicode_normalization::char::{decompose_canonical, is_combining_mark};

/// Shorter stems keep their suffix. Otherwise `token` and `quota` would match unrelated words.
const MIN_BYTES_TO_TRIM: usize = 7;

/// Appends `character` to `output` in lowercase and without its accent.
pub(super) fn push_folded(character: char, output: &mut String) {
    if character.is_ascii() {
        return output.push(character.to_ascii_lowercase());
    }
    for lowercase in character.to_lowercase() {
        match lowercase {
            'ß' => output.push_str("ss"),
            'æ' => output.push_str("ae"),
            'œ' => output.push_str("oe"),
            'ø' => output.push('o'),
            'ł' => output.push('l'),
            'đ' => output.push('d'),
            'ı' => output.push('i'),
            'ς' => output.push('σ'),
            'ё' => output.push('е'),
            // Latin and Greek only: in other scripts a mark is a vowel, or makes another letter.
            '\u{c0}'..='\u{3ff}' | '\u{1e00}'..='\u{1fff}' => decompose_canonical(lowercase, |component| {
                if !is_combining_mark(component) {
                    output.push(component);
                }
            }),
            _ => output.push(lowercase),
        }
    }
}

/// The stem of a folded word.
pub(super) fn stem_word(word: &str) -> Cow<'_, str> {
    if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        trim_non_english_suffix(Stemmer::new(Algorithm::English).stem(word))
    } else if word.starts_with(|character| matches!(character, 'а'..='я')) {
        Stemmer::new(Algorithm::Russian).stem(word)
    } else {
        Cow::Borrowed(word)
    }
}

/// Removes common German and Romance suffixes from `stem`. The language of a single word is unknown, so all
/// Latin words use the English stemmer, which already removes `-e` and `-s`.
fn trim_non_english_suffix(stem: Cow<'_, str>) -> Cow<'_, str> {
    let trimmed = ["en", "an", "a", "o"].iter().find_map(|suffix| stem.strip_suffix(suffix));
    match trimmed {
        Some(trimmed) if stem.len() >= MIN_BYTES_TO_TRIM => Cow::Owned(trimmed.to_owned()),
        _ => stem,
    }
}
