//! Tokenizes a sentence into function words and terms.

use super::claim::Role;
use super::lexicon::{self, FunctionWord, LexiconEntry, UNITS, hash_bytes};
use super::word_lists::SCOPE_ADVERBS;
use crate::phrase_match::{contains_word, is_apostrophe, is_unspaced};

/// The written form of a term, which is the only information about terms that are not in the lexicon.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum TokenShape {
    Word,
    /// Capitalized other than at the start of a sentence.
    Name,
    /// A path, an identifier, a flag or a symbol. Its case matters.
    Code,
    Number,
    /// A word that makes a claim less than certain or less than general.
    Hedge,
    /// A grammatical particle, which is compared but not interpreted.
    Particle,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Lexeme {
    /// A function word and the hash of its spelling.
    Function(FunctionWord, u64),
    Term {
        entry: LexiconEntry,
        shape: TokenShape,
        is_inflected: bool,
    },
    Comma,
}

struct RawToken<'t> {
    text: &'t str,
    /// The token is between backticks, so it is never a function word.
    is_code: bool,
    /// The range of its lowercase spelling, without apostrophes, in the shared buffer.
    lowercase_range: std::ops::Range<usize>,
}

pub(super) fn tokenize_sentence<'t>(sentence: &'t str) -> Vec<Lexeme> {
    let mut buffer = String::with_capacity(sentence.len());
    let mut tokens = Vec::with_capacity(sentence.len() / 4);
    let has_closed_spans = sentence.matches('`').count().is_multiple_of(2);
    for (index, part) in sentence.split('`').enumerate() {
        let is_code = has_closed_spans && index % 2 == 1;
        let mut push_token = |text: &'t str| {
            let start = buffer.len();
            let word = text.strip_suffix("'s").or(text.strip_suffix("’s")).unwrap_or(text);
            if word.bytes().all(|byte| byte.is_ascii() && byte != b'\'') {
                buffer.push_str(word);
                buffer[start..].make_ascii_lowercase();
            } else {
                buffer.extend(
                    word.chars().filter(|&character| !is_apostrophe(character)).flat_map(char::to_lowercase),
                );
            }
            tokens.push(RawToken {
                text,
                is_code: is_code && text != "=",
                lowercase_range: start..buffer.len(),
            });
        };
        if is_code && part.trim().contains(' ') {
            // A command is one value.
            push_token(part.trim());
        } else {
            part.split_whitespace().for_each(|chunk| split_chunk(chunk, &mut push_token));
        }
    }
    let lowercase = |token: &RawToken| &buffer[token.lowercase_range.clone()];
    let mut lexemes = Vec::with_capacity(tokens.len());
    let mut rest = &tokens[..];
    while let Some(token) = rest.first() {
        let phrase = lexicon::match_function_word(rest.iter().map(lowercase));
        let is_stop_gerund = matches!(lowercase(token), "stop" | "stopped")
            && rest.get(1).is_some_and(|next| lowercase(next).ends_with("ing"));
        let phrase = phrase.or(is_stop_gerund.then_some((1, FunctionWord::Not)));
        // "Service A" is a name, not an article.
        let is_letter = token.text.len() == 1
            && token.text != "I"
            && token.text != lowercase(token)
            && (!lexemes.is_empty() || rest.get(1).is_some_and(|next| lowercase(next).ends_with('s')));
        // "MIT" and "ES" are not German or Spanish, though "NEVER" is English.
        let is_acronym = |function| {
            matches!(function, FunctionWord::Link(_) | FunctionWord::Be)
                && token.text.len() > 1
                && token.text.bytes().all(|byte| byte.is_ascii_uppercase())
        };
        match phrase.filter(|&(_, function)| !token.is_code && !is_letter && !is_acronym(function)) {
            Some((_, function)) => {
                lexemes.push(Lexeme::Function(function, hash_bytes(lowercase(token).bytes())))
            }
            None if matches!(token.text, "," | "，" | "、") => lexemes.push(Lexeme::Comma),
            None => {
                // "Locally" limits a claim as "in CI" does, unless it modifies the next word.
                let ends_phrase = || {
                    rest.len() == 1 || lexicon::match_function_word(rest[1..].iter().map(lowercase)).is_some()
                };
                if !token.is_code && contains_word(SCOPE_ADVERBS, lowercase(token)) && ends_phrase() {
                    lexemes
                        .push(Lexeme::Function(FunctionWord::Link(Role::Location), hash_bytes("in".bytes())));
                }
                push_term(token, lowercase(token), &mut lexemes);
            }
        }
        rest = &rest[phrase.filter(|_| !token.is_code).map_or(1, |(len, _)| len)..];
    }
    lexemes
}

/// Splits a whitespace-delimited `chunk` into words and significant punctuation.
fn split_chunk<'t>(mut chunk: &'t str, emit: &mut dyn FnMut(&'t str)) {
    if chunk.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return emit(chunk);
    }
    let is_wide = |character: char| {
        !character.is_ascii() && (is_unspaced(character) || "，、；？。！：（）「」".contains(character))
    };
    while !chunk.is_empty() {
        let len = match chunk.find(is_wide) {
            Some(0) => measure_unspaced_word(chunk),
            other => other.unwrap_or(chunk.len()),
        };
        let (part, rest) = chunk.split_at(len);
        if !part.starts_with(is_wide) {
            split_spaced_chunk(part, emit);
        } else if !"。！：（）「」".contains(part) {
            emit(part);
        }
        chunk = rest;
    }
}

/// Returns the byte length of the leading known word, katakana sequence or single character of `text`.
fn measure_unspaced_word(text: &str) -> usize {
    let ends: Vec<usize> =
        text.char_indices().map(|(offset, character)| offset + character.len_utf8()).take(4).collect();
    let is_known = |word| {
        lexicon::match_function_word([word].into_iter()).is_some() || lexicon::find_entry(word).is_some()
    };
    let katakana = text.find(|character| !matches!(character, 'ァ'..='ー')).unwrap_or(text.len());
    ends.iter().rev().copied().find(|&end| is_known(&text[..end])).unwrap_or(ends[0]).max(katakana)
}

fn split_spaced_chunk<'t>(part: &'t str, emit: &mut dyn FnMut(&'t str)) {
    let trimmed = part.trim_start_matches(['(', '[', '"', '\'', '`', '“', '‘', '*']);
    let word = trimmed
        .trim_end_matches([')', ']', '"', '\'', '`', '”', '’', '*', '.', ',', ';', ':', '!', '?', '(']);
    let is_quantity = |text: &str| text.starts_with(|character: char| character.is_ascii_digit());
    let digits = word
        .find(|character: char| !(character.is_ascii_digit() || ".,".contains(character)))
        .unwrap_or(word.len());
    let is_words = |text: &str| {
        text.split('-').all(|part| part.len() > 1 && part.chars().skip(1).all(char::is_lowercase))
    };

    if let Some((name, value)) =
        word.split_once('=').filter(|(name, value)| name.len() > 1 && !value.is_empty())
    {
        [name, "=", value].into_iter().for_each(&mut *emit);
    } else if let Some((host, port)) =
        word.rsplit_once(':').filter(|(host, port)| !is_quantity(host) && is_quantity(port))
    {
        [host, port].into_iter().filter(|text| !text.is_empty()).for_each(&mut *emit);
    } else if is_quantity(word)
        && word[digits..]
            .trim_start_matches('-')
            .chars()
            .all(|character| character.is_alphabetic() || character == '%')
    {
        [&word[..digits], word[digits..].trim_start_matches('-')]
            .into_iter()
            .filter(|text| !text.is_empty())
            .for_each(&mut *emit);
    } else if word.contains('-')
        && is_words(word)
        && !word.starts_with("non-")
        && lexicon::find_entry(word).is_none()
    {
        word.split('-').for_each(&mut *emit);
    } else if !matches!(word, "" | "-" | "–" | "—" | "s" | "/" | "|") {
        emit(word);
    }
    trimmed[word.len()..].matches([',', ';', ':', '?']).for_each(emit);
}

fn push_term(&RawToken { text, is_code, .. }: &RawToken<'_>, lowercase: &str, lexemes: &mut Vec<Lexeme>) {
    const PREFIX_LETTERS: usize = 5;
    let exact = |text: &str| LexiconEntry { id: hash_bytes(text.bytes()), ..LexiconEntry::default() };
    let digits = lowercase.trim_prefix('v');
    let is_prose = lowercase.chars().all(|character| character.is_alphanumeric() || character == '-')
        && !lowercase.starts_with('-');
    let is_camel_case = text.starts_with(char::is_lowercase) && text.contains(char::is_uppercase);
    let mut entry = lexicon::resolve_entry(lowercase);

    let shape = if digits.starts_with(|character: char| character.is_ascii_digit()) || entry.number.is_some()
    {
        if entry.number.is_none() {
            let groups_thousands = digits.split(',').skip(1).all(|group| group.len() == 3);
            let digits = digits.replace(',', if groups_thousands { "" } else { "," });
            entry = LexiconEntry { number: digits.parse().ok(), ..exact(&digits) };
        }
        TokenShape::Number
    } else if entry.family == UNITS {
        // Megabits are not megabytes.
        if text.starts_with(char::is_uppercase) && text.ends_with('b') {
            entry.id = exact(text).id;
        }
        convert_to_seconds(&mut entry, lexemes.last_mut());
        TokenShape::Word
    } else if !is_prose || is_camel_case {
        entry = exact(text.trim_end_matches('/'));
        TokenShape::Code
    } else if is_code {
        TokenShape::Code
    } else if text.starts_with(|character| matches!(character, 'ぁ'..='ゖ')) {
        TokenShape::Particle
    } else if text
        .chars()
        .skip(usize::from(lexemes.is_empty()))
        .any(|character| character.is_uppercase() || character.is_ascii_digit() || character == 'ー')
    {
        TokenShape::Name
    } else {
        TokenShape::Word
    };
    // `ubuntu-22.04` and `ubuntu-24.04` are alternatives, as are `-O2` and `-O3`.
    if matches!(shape, TokenShape::Name | TokenShape::Code)
        && entry.family.is_none()
        && lowercase.contains(|character: char| character.is_ascii_digit())
    {
        entry.family = Some(hash_bytes(lowercase.bytes().filter(u8::is_ascii_alphabetic)) as usize);
    }
    entry.prefix_hash = hash_bytes(lowercase.bytes().take(PREFIX_LETTERS));
    let is_inflected = ["s", "ed", "en", "t"].iter().any(|ending| lowercase.ends_with(ending));
    lexemes.push(Lexeme::Term { entry, shape, is_inflected });
}

/// Converts a duration to seconds, so that "60 seconds" and "1 minute" are equal.
fn convert_to_seconds(unit: &mut LexiconEntry, previous: Option<&mut Lexeme>) {
    const SECONDS: [(&str, f64); 6] = [
        ("second", 1.0),
        ("millisecond", 0.001),
        ("minute", 60.0),
        ("hour", 3600.0),
        ("day", 86_400.0),
        ("week", 604_800.0),
    ];
    if let Some(Lexeme::Term { entry: LexiconEntry { id, number: Some(number), .. }, .. }) = previous
        && let Some((_, scale)) = SECONDS.iter().find(|(name, _)| lexicon::resolve_entry(name).id == unit.id)
    {
        *id = (*number * scale).to_bits();
        unit.id = lexicon::resolve_entry(SECONDS[0].0).id;
    }
}
