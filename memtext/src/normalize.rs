//! Computes the normalized key for duplicate detection.
//!
//! Texts with equal keys are merged, so any difference that might be significant is preserved.

use unicode_normalization::UnicodeNormalization;

/// Returns `text` without the differences that never change its meaning: Unicode composition, full-width
/// forms, curly quotes, whitespace, the case of ordinary words and a final period or exclamation mark.
///
/// Numbers, symbols, word order, question marks and the case and indentation of what looks like code are kept.
///
/// ```
/// use memtext::normalize_text;
/// assert_eq!(normalize_text("Use  PNPM here."), normalize_text("use pnpm here"));
/// assert_ne!(normalize_text("Pass -v"), normalize_text("Pass -V"));
/// ```
pub fn normalize_text(text: &str) -> String {
    // Not NFKC, which would turn 10² into 102.
    let text: String = text.chars().filter_map(normalize_character).nfc().collect();
    let body = strip_final_punctuation(text.trim());
    // Indentation is significant in YAML and Python.
    if body.contains(":\n ") || body.contains("```") {
        return body.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    }
    let (mut in_code, mut after_number) = (false, false);
    let words = body.split_whitespace().map(|word| {
        let keeps_case = in_code || is_case_sensitive(word, after_number);
        in_code ^= word.matches('`').count() % 2 == 1;
        after_number = word.ends_with(|character: char| character.is_ascii_digit());
        if keeps_case { word.to_owned() } else { word.to_lowercase() }
    });
    words.collect::<Vec<_>>().join(" ")
}

fn normalize_character(character: char) -> Option<char> {
    match character {
        '\u{ad}' | '\u{200b}' | '\u{feff}' => None,
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        '\u{ff01}'..='\u{ff9f}' => character.nfkc().next(),
        _ => Some(character),
    }
}

/// Drops closing punctuation, unless it belongs to a command (`git add .`, `go test ./...`, `:q!`).
fn strip_final_punctuation(text: &str) -> &str {
    let body = text.trim_end_matches(['.', '!', '。', '…', ';']);
    let last_word = body.rsplit(char::is_whitespace).next().unwrap_or_default();
    let is_code = last_word.is_empty()
        || (last_word.ends_with('/') && text.ends_with(".."))
        || (text.ends_with('!') && last_word.contains([':', '_']));
    if is_code { text } else { body }
}

/// Whether the word is a flag, a path, an identifier or a unit rather than a word of prose.
fn is_case_sensitive(word: &str, after_number: bool) -> bool {
    let word = word
        .trim_start_matches(['(', '"', '\''])
        .trim_end_matches([')', '"', '\'', ',', '.', ':', ';', '!', '?']);
    let has_symbol = word.starts_with('-')
        || word.contains(|character: char| character.is_ascii_punctuation() && !"-',+#".contains(character));
    let is_camel_case = word
        .split('-')
        .any(|part| part.contains(char::is_lowercase) && part.chars().skip(1).any(char::is_uppercase));
    let unit = word.trim_start_matches(|character: char| character.is_ascii_digit());
    let is_unit = (after_number || unit.len() < word.len())
        && (unit.len() == 1
            || ["b", "B", "bps", "Bps", "i"].iter().any(|end| unit.len() <= 4 && unit.ends_with(end)));
    // A product name such as GitHub or PostgreSQL is prose; an identifier starts in lower case.
    has_symbol || is_unit || (is_camel_case && word.starts_with(char::is_lowercase))
}
