//! Splits text into sentences, and masks quotations.

use crate::phrase_match::contains_word;

/// Returns the trimmed sentences of `text`, with their final punctuation. A line break ends a sentence.
pub fn split_sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let (sentence, after) = rest.split_at(measure_first_sentence(rest));
        rest = after;
        (!sentence.is_empty()).then(|| sentence.trim_end())
    })
}

fn measure_first_sentence(text: &str) -> usize {
    for (offset, character) in text.char_indices() {
        let end = offset + character.len_utf8();
        let ends = match character {
            '\n' | '。' | '！' | '？' => true,
            '.' | '!' | '?' => {
                text[end..].starts_with(char::is_whitespace) && is_sentence_end(&text[..offset])
            }
            _ => false,
        };
        if ends {
            return end;
        }
    }
    text.len()
}

/// Whether punctuation after `before` ends a sentence. It does not after an abbreviation, a list number,
/// a period or a space (`a ? b : c`).
fn is_sentence_end(before: &str) -> bool {
    let word = before.rsplit([' ', '(']).next().unwrap_or(before);
    let is_list_number = before.len() <= 2 && before.bytes().all(|byte| byte.is_ascii_digit());
    !(word.is_empty()
        || word.ends_with('.')
        || is_list_number
        || contains_word("e.g i.e vs cf approx z.B", word))
}

/// Returns `text` with each quotation and code span replaced by the word `it`.
pub(crate) fn mask_quotations(text: &str) -> String {
    const QUOTE_PAIRS: [(char, char); 8] =
        [('"', '"'), ('`', '`'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('«', '»'), ('„', '“'), ('「', '」')];
    const MAX_QUOTE_BYTES: usize = 400;

    let mut masked = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        let window = &rest[..rest.floor_char_boundary(MAX_QUOTE_BYTES)];
        // A quotation mark with a letter or digit on its outer side is an apostrophe or an inch sign.
        let is_word = |character: char| character.is_ascii_alphanumeric();
        let close = QUOTE_PAIRS
            .iter()
            .find(|pair| pair.0 == character && !masked.ends_with(is_word))
            .and_then(|pair| {
                let mut ends = window.match_indices(pair.1).map(|(offset, mark)| offset + mark.len());
                ends.find(|&end| !rest[end..].starts_with(is_word))
            });
        match close {
            Some(end) => {
                masked.push_str(" it ");
                rest = &rest[end..];
            }
            None => masked.push(character),
        }
    }
    masked
}
