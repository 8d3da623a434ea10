//! Separates the labels that introduce a note from its body.
//!
//! Notes from one document share their headings, so counting those words as agreement makes unrelated list items
//! look like one claim with two values. Labels are therefore compared as a whole, and claims come from the body.

use super::claim::Claim;
use super::lexer::{self, Lexeme, TokenShape};
use super::lexicon::{self, FunctionWord, LexiconEntry};
use super::parser;
use super::word_lists::{COLLECTIVE_NOUNS, GENERIC_LABELS};
use crate::phrase_match::contains_word;

/// A body with more terms than this is a statement of its own, and not only the value of its label.
const MAX_TERMS_IN_VALUE: usize = 3;
/// What follows the key of a list item or of a table row.
const KEY_SEPARATORS: [&str; 6] = [" - ", " – ", " — ", " | ", " → ", "\n"];
const MAX_WORDS_IN_KEY: usize = 3;

/// The labels of a note, outermost first.
#[derive(Debug, Clone, Default)]
pub(super) struct Heading {
    /// One hash for each label.
    labels: Vec<u64>,
    /// The ids of the terms in all labels.
    pub term_ids: Vec<u64>,
    /// The innermost label.
    pub last_label: Vec<Claim>,
    /// The innermost label names one item, as in "`build.rs` - generates the parser".
    pub is_key: bool,
    /// The innermost label is a path of headings, as in "Tools > Search".
    pub is_section: bool,
    /// The innermost label is a cell of a table, whose rows often differ in one cell only.
    pub is_table_cell: bool,
    /// A label limits the body to one case, as in "On Windows".
    pub is_condition: bool,
}

impl Heading {
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    pub fn has_same_labels(&self, other: &Self) -> bool {
        self.labels == other.labels
    }

    pub fn differs_only_in_last_label(&self, other: &Self) -> bool {
        let (labels, other_labels) = (self.labels.split_last(), other.labels.split_last());
        labels.zip(other_labels).is_some_and(|(own, other)| own.0 != other.0 && own.1 == other.1)
    }

    fn push_label(&mut self, label: &str) {
        let lexemes = lexer::tokenize_sentence(label);
        let first_term_index = self.term_ids.len();
        for lexeme in &lexemes {
            if let Lexeme::Term { entry, .. } = lexeme {
                self.term_ids.push(entry.id);
                self.is_condition |= entry.is_environment();
            }
        }
        let is_limiter = |lexeme: &Lexeme| matches!(lexeme, Lexeme::Function(_, id) if LexiconEntry { id: *id, ..LexiconEntry::default() }.is_limiter());
        self.is_condition |= lexemes.iter().any(is_limiter)
            || matches!(
                lexemes.first(),
                Some(Lexeme::Function(FunctionWord::Condition | FunctionWord::Link(_), _))
            );
        self.is_key = self.term_ids.len() > first_term_index
            && lexemes
                .iter()
                .all(|lexeme| !matches!(lexeme, Lexeme::Term { shape, .. } if *shape != TokenShape::Code));
        self.is_section = label.contains(" > ");
        self.last_label = parser::parse_claims(&lexemes);
        self.labels.push(lexicon::hash_bytes(crate::normalize_text(label).bytes()));
    }
}

/// Returns the heading of `text`, and the text from which its claims are parsed. That includes the innermost
/// label if the body is only a value, as in "Cache TTL: 5 minutes".
pub(super) fn split_heading(text: &str) -> (Heading, &str) {
    let mut heading = Heading::default();
    let mut body = strip_bullet(text);
    loop {
        let key_split = split_after_key(body);
        let Some((label, rest)) =
            split_at_colon(body).into_iter().chain(key_split).min_by_key(|(label, _)| label.len())
        else {
            break;
        };
        let rest = strip_bullet(rest);
        if rest.is_empty() {
            break;
        }
        if !contains_word(GENERIC_LABELS, &label.to_lowercase()) {
            let is_key = key_split.is_some_and(|(key, _)| key == label);
            if !is_key && is_value_of(label, rest) {
                break;
            }
            heading.push_label(label);
            heading.is_key |= is_key;
            heading.is_table_cell = is_key && body[label.len()..].starts_with(" | ");
        }
        body = rest;
    }
    (heading, body)
}

fn strip_bullet(text: &str) -> &str {
    let text = text.trim_start();
    ["- ", "* ", "+ ", "• "].into_iter().find_map(|bullet| text.strip_prefix(bullet)).unwrap_or(text)
}

/// Splits at the first colon of the first line that is followed by white space, outside code and brackets.
fn split_at_colon(text: &str) -> Option<(&str, &str)> {
    let (mut is_in_code, mut bracket_depth) = (false, 0usize);
    for (index, character) in text.char_indices().take_while(|(_, character)| *character != '\n') {
        let rest = text[index + character.len_utf8()..].trim_start_matches('*');
        match character {
            '`' => is_in_code = !is_in_code,
            _ if is_in_code => {}
            '(' | '[' | '{' => bracket_depth += 1,
            ')' | ']' | '}' => bracket_depth = bracket_depth.saturating_sub(1),
            ':' | '：'
                if bracket_depth == 0 && (character == '：' || rest.starts_with(char::is_whitespace)) =>
            {
                return Some((text[..index].trim_matches(['*', ' ']), rest));
            }
            _ => {}
        }
    }
    None
}

/// Splits after a code span or a few words that open a list item or a table row.
fn split_after_key(text: &str) -> Option<(&str, &str)> {
    let separators =
        KEY_SEPARATORS.iter().filter_map(|separator| Some((text.find(separator)?, separator.len())));
    let (index, separator_length) = separators.min()?;
    let key = &text[..index];
    let word_count = key.split('`').step_by(2).flat_map(str::split_whitespace).count();
    let is_cell = text[index..].starts_with(" | ");
    let is_key = (is_cell || word_count <= MAX_WORDS_IN_KEY)
        && key.matches('`').count().is_multiple_of(2)
        && !key.ends_with('.');
    is_key.then(|| (key, &text[index + separator_length..]))
}

/// Whether `body` is the one value that `label` has, and not a statement or one member of a list.
fn is_value_of(label: &str, body: &str) -> bool {
    const MAX_BYTES: usize = 120;
    let has_structure = body.contains('|') || split_at_colon(body).or(split_after_key(body)).is_some();
    if body.len() > MAX_BYTES || has_structure || label.contains(" > ") || is_collection(label) {
        return false;
    }
    let names_property = matches!(
        lexer::tokenize_sentence(label).last(),
        Some(Lexeme::Term { entry, shape, .. }) if entry.is_property || *shape == TokenShape::Code
    );
    let lexemes = lexer::tokenize_sentence(body);
    let is_value_term = |lexeme: &Lexeme| match lexeme {
        // A path or a link under a heading is usually one of several.
        Lexeme::Term { shape: TokenShape::Code, .. } => names_property,
        Lexeme::Term { entry, shape, .. } => {
            *shape != TokenShape::Word || entry.verb.is_none() || lexemes.len() == 1
        }
        _ => false,
    };
    lexemes.len() <= MAX_TERMS_IN_VALUE && lexemes.iter().all(is_value_term)
}

fn is_collection(label: &str) -> bool {
    let noun = label.rsplit(' ').next().unwrap_or(label).to_lowercase();
    let is_plural =
        noun.ends_with('s') && !["ss", "us", "is", "os"].iter().any(|ending| noun.ends_with(ending));
    is_plural || contains_word(COLLECTIVE_NOUNS, &noun)
}

/// Whether both lists of labels name a deployment stage or an operating system, and none in common, as the keys
/// `staging.region` and `prod.region` do.
pub fn name_different_environments<'t>(
    first_labels: impl Iterator<Item = &'t str>,
    second_labels: impl Iterator<Item = &'t str>,
) -> bool {
    fn list_environments<'t>(labels: impl Iterator<Item = &'t str>) -> Vec<u64> {
        let words = labels.flat_map(|label| label.split(|character: char| !character.is_alphabetic()));
        let entries = words.filter_map(|word| lexicon::find_entry(&word.to_lowercase()));
        entries.filter(LexiconEntry::is_environment).map(|entry| entry.id).collect()
    }
    let (first_ids, second_ids) = (list_environments(first_labels), list_environments(second_labels));
    !first_ids.is_empty() && !second_ids.is_empty() && !first_ids.iter().any(|id| second_ids.contains(id))
}
