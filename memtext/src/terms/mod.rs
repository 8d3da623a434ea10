//! Splits text into search terms.
//!
//! Memories and queries use the same tokenizer, so any literal text in a memory can be searched for.
//! There is no query syntax.

mod bigrams;
mod compound;
mod frequency;
mod language;
mod stop_words;
mod word;

use std::borrow::Cow;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

pub use self::bigrams::is_unspaced;
pub use self::frequency::{TermFrequencyClass, classify_term_frequency};
pub use self::language::{Script, detect_non_english_script, generate_affix_terms, is_non_english};

/// Incremented whenever the output of [`visit_terms`] changes, so that indexes are rebuilt.
pub const TERMS_VERSION: u32 = 3;

const MAX_TERM_BYTES: usize = 128;

/// How a term was written. One term can arrive under several classes: `pgbouncer` is a word, and
/// `PgBouncer` is the same term written as an exact name.
#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub enum TermClass {
    /// An ordinary word or number, stemmed.
    Word,
    /// A piece of a compound, or one character of a longer run of CJK text.
    Part,
    /// A whole path, symbol, version, code or flag.
    Exact,
    /// Two neighbouring characters, or a lone one, of a script written without spaces.
    Cjk,
}

/// Calls `emit` with each search term of `text`, in text order, a compound before its parts.
///
/// Terms are lower-cased, stripped of accents and stemmed, and at most 128 bytes long. Stop words are dropped.
///
/// ```
/// let mut found = Vec::new();
/// memtext::visit_terms("The retries in sendMail()", |term, _| found.push(term.to_owned()));
/// assert_eq!(found, ["retri", "sendmail", "send", "mail"]);
/// ```
pub fn visit_terms(text: &str, mut emit: impl FnMut(&str, TermClass)) {
    let text = normalize_unicode(text);
    let mut sink = Sink { emit: &mut emit, buffer: String::new() };
    let mut rest = &*text;
    while let Some(start) = rest.find(|character| bigrams::is_unspaced(character) || is_token_char(character))
    {
        rest = &rest[start..];
        let is_run = rest.starts_with(bigrams::is_unspaced);
        let end =
            rest.find(
                |character| if is_run { !bigrams::is_unspaced(character) } else { !is_token_char(character) },
            );
        let (token, after) = rest.split_at(end.unwrap_or(rest.len()));
        if is_run {
            bigrams::emit_bigrams(token, &mut sink);
        } else {
            compound::emit_compound_terms(token, &mut sink);
        }
        rest = after;
    }
}

/// Applies NFKC, which normalizes decomposed accents, full-width Latin and half-width kana.
fn normalize_unicode(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfkc_quick(text.chars()) == IsNormalized::Yes {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfkc().collect())
    }
}

/// Whether `c` can be inside a word, a path or a symbol.
fn is_token_char(character: char) -> bool {
    if character.is_ascii() {
        character.is_ascii_alphanumeric()
            || matches!(character, '_' | '-' | '.' | '/' | '\\' | ':' | '+' | '#')
    } else {
        !bigrams::is_unspaced(character) && (character.is_alphanumeric() || is_combining_mark(character))
    }
}

/// Normalizes terms in a reused buffer and passes them to `emit`.
struct Sink<'a> {
    emit: &'a mut dyn FnMut(&str, TermClass),
    buffer: String,
}

impl Sink<'_> {
    /// Emits the stem of a word, unless it is a stop word.
    fn emit_word(&mut self, letters: impl Iterator<Item = char>, class: TermClass) {
        self.fill_buffer(letters);
        if !stop_words::is_stop_word(&self.buffer) {
            (self.emit)(&word::stem_word(&self.buffer), class);
        }
    }

    /// Emits a path, a version or a flag, which must not be stemmed.
    fn emit_literal(&mut self, text: &str) {
        self.fill_buffer(text.chars().map(|character| if character == '\\' { '/' } else { character }));
        (self.emit)(&self.buffer, TermClass::Exact);
    }

    fn fill_buffer(&mut self, letters: impl Iterator<Item = char>) {
        self.buffer.clear();
        letters.take(MAX_TERM_BYTES).for_each(|character| word::push_folded(character, &mut self.buffer));
        self.buffer.truncate(self.buffer.floor_char_boundary(MAX_TERM_BYTES));
    }
}
