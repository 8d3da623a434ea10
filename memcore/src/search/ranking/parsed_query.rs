//! Parses a query into sentences and terms, independently of any vault.

use std::collections::HashMap;

use memtext::{TermClass, TermFrequencyClass};

/// Bytes read at each end of a long text, because users write before or after pasted content.
const END_BYTES: usize = 1_200;
/// Bytes between the ends that are searched for error lines.
const MIDDLE_BYTES: usize = 256 * 1024;
const ERROR_MARKERS: [&str; 6] = ["rror:", "rror[", "ERROR", "Exception", "panic", "FATAL"];
/// A longer sentence is split, so that its pieces can be selected separately.
const SENTENCE_BYTES: usize = 240;
/// First words of a factual question. "Why" and "can you" usually start a task instead.
const QUESTION_WORDS: [&str; 14] = [
    "what", "whats", "which", "who", "where", "when", "how", "is", "are", "does", "did", "has", "should",
    "explain",
];

/// A distinct term of a query.
pub(super) struct Term {
    pub text: String,
    /// It was written as a path, symbol, version, code or flag.
    pub exact: bool,
    /// Its corpus-independent importance, from 0 to 1.
    pub salience: f32,
    /// The terms that it was split into, if it is exact.
    pub parts: Vec<usize>,
}

impl Term {
    /// Returns whether a memory can lack this term and still be a complete match.
    pub(super) fn is_incidental(&self) -> bool {
        self.salience <= CONVERSATIONAL_SALIENCE
    }

    pub(super) fn is_specific(&self) -> bool {
        self.salience > COMMON_SALIENCE
    }
}

const CONVERSATIONAL_SALIENCE: f32 = 0.2;
const COMMON_SALIENCE: f32 = 0.5;

pub(super) struct Sentence<'a> {
    pub text: &'a str,
    /// Unique indexes into [`ParsedQuery::terms`].
    pub terms: Vec<usize>,
}

pub(super) struct ParsedQuery<'a> {
    /// Those that have a term or, if none does, the start of the text.
    pub sentences: Vec<Sentence<'a>>,
    pub terms: Vec<Term>,
}

impl<'a> ParsedQuery<'a> {
    pub(super) fn from_text(text: &'a str) -> Self {
        let mut query = Self { sentences: Vec::new(), terms: Vec::new() };
        let mut positions = HashMap::new();
        for sentence in
            select_excerpts(text).into_iter().flat_map(memtext::split_sentences).flat_map(split_long_sentence)
        {
            query.add_sentence(sentence, &mut positions);
        }
        // In a pasted log, most such numbers are process ids and row counts.
        if query.sentences.len() == 1 {
            query.terms.iter_mut().for_each(|term| term.exact |= is_numeric_code(&term.text));
        }
        if query.sentences.is_empty() {
            query.sentences.push(Sentence { text: get_prefix(text, SENTENCE_BYTES), terms: Vec::new() });
        }
        query
    }

    fn add_sentence(&mut self, sentence: &'a str, positions: &mut HashMap<String, usize>) {
        let mut term_indexes = Vec::new();
        let mut compound: Option<usize> = None;
        memtext::visit_terms(sentence, |text, class| {
            let index = *positions.entry(text.to_owned()).or_insert(self.terms.len());
            if index == self.terms.len() {
                self.terms.push(Term {
                    text: text.to_owned(),
                    exact: false,
                    salience: 0.0,
                    parts: Vec::new(),
                });
            }
            let term = &mut self.terms[index];
            term.exact |= class == TermClass::Exact;
            if class == TermClass::Exact {
                term.parts.clear();
            }
            term.salience = term.salience.max(compute_salience(text, class));
            match (class, compound) {
                (TermClass::Part, Some(compound_index)) => self.terms[compound_index].parts.push(index),
                _ => compound = (class == TermClass::Exact).then_some(index),
            }
            if !term_indexes.contains(&index) {
                term_indexes.push(index);
            }
        });
        if !term_indexes.is_empty() {
            self.sentences.push(Sentence { text: sentence, terms: term_indexes });
        }
    }

    /// Returns whether the query has no subject, like "ok, try again".
    pub(super) fn is_low_information(&self) -> bool {
        self.terms.iter().all(Term::is_incidental)
    }

    /// Marks the terms of `words` as incidental, for example when they express a date.
    pub(super) fn downweight_terms(&mut self, words: &str) {
        memtext::visit_terms(words, |word, _| {
            self.terms
                .iter_mut()
                .filter(|term| term.text == word)
                .for_each(|term| term.salience = CONVERSATIONAL_SALIENCE);
        });
    }
}

/// Returns whether `term` looks like an error or ticket number, not a year, a port or a round amount.
fn is_numeric_code(term: &str) -> bool {
    term.len() >= 5 && term.bytes().all(|byte| byte.is_ascii_digit()) && !term.ends_with("00")
}

fn compute_salience(term: &str, class: TermClass) -> f32 {
    let word_salience = || match memtext::classify_term_frequency(term) {
        TermFrequencyClass::Conversational => CONVERSATIONAL_SALIENCE,
        TermFrequencyClass::Common => COMMON_SALIENCE,
        TermFrequencyClass::Specific => 1.0,
    };
    match class {
        TermClass::Exact => 1.0,
        TermClass::Word => word_salience(),
        // About half of all bigrams span a word boundary.
        TermClass::Cjk => 0.8 * word_salience(),
        // A single character, which its bigrams already represent.
        TermClass::Part if !term.is_ascii() && term.chars().count() == 1 => CONVERSATIONAL_SALIENCE / 2.0,
        TermClass::Part => 0.7 * word_salience(),
    }
}

/// Returns whether `sentence` is a factual question. Only an answer is relevant to a question, whereas
/// any related memory is relevant to a task.
pub(super) fn is_question(sentence: &str) -> bool {
    let mut words = sentence.split(|character: char| !character.is_alphanumeric());
    let mut next_is = |any: &[&str]| {
        words.next().is_some_and(|word| any.iter().any(|expected| word.eq_ignore_ascii_case(expected)))
    };
    let opens_with_auxiliary = ["do ", "can ", "could ", "will ", "would ", "have "]
        .iter()
        .any(|verb| sentence.get(..verb.len()).is_some_and(|start| start.eq_ignore_ascii_case(verb)));
    next_is(&QUESTION_WORDS)
        || opens_with_auxiliary && !next_is(&["you", "u", "a", "an", "the", "it", "this", "that"])
}

/// Returns the head, error lines and tail of `text`, which bounds the cost of parsing a large paste.
fn select_excerpts(text: &str) -> Vec<&str> {
    if text.len() <= 2 * END_BYTES {
        return vec![text];
    }
    let (rest, tail) = text.split_at(text.ceil_char_boundary(text.len() - END_BYTES));
    let (head, middle) = rest.split_at(rest.floor_char_boundary(END_BYTES));
    let middle = &middle[..middle.floor_char_boundary(MIDDLE_BYTES)];
    let failures =
        ERROR_MARKERS.iter().filter_map(|marker| memchr::memmem::find(middle.as_bytes(), marker.as_bytes()));
    let lines = failures.map(|offset| {
        let start = middle.floor_char_boundary(offset.saturating_sub(SENTENCE_BYTES / 3));
        let start = middle[start..offset].rfind('\n').map_or(start, |newline| start + newline + 1);
        middle[start..middle.floor_char_boundary(start + SENTENCE_BYTES)].lines().next().unwrap_or_default()
    });
    [head].into_iter().chain(lines).chain([tail]).collect()
}

fn split_long_sentence(mut sentence: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece = get_prefix(sentence, SENTENCE_BYTES);
        sentence = sentence[piece.len()..].trim_start();
        (!piece.is_empty()).then_some(piece)
    })
}

/// Returns at most `max_bytes` of `text`, truncated at a word boundary if there is one.
pub(super) fn get_prefix(text: &str, max_bytes: usize) -> &str {
    let start = &text[..text.floor_char_boundary(max_bytes)];
    start
        .rsplit_once(' ')
        .filter(|(words, _)| start.len() < text.len() && !words.is_empty())
        .map_or(start, |parts| parts.0)
}
