//! Distinguishes instructions for the current task from persistent preferences.

use crate::phrase_match::contains_word;

/// Parts of a program. "This repository" and "this project" are not among them.
const CODE_ELEMENT_NOUNS: &str = "component function method class file module test case line loop block branch handler hook \
    endpoint route query script page screen view form field dialog modal table list chart widget message";
const UI_ELEMENT_NOUNS: &str = "scrollbar scrollbars button buttons icon icons tooltip tooltips spinner sidebar header footer \
    banner menu navbar toolbar modal dialog label labels placeholder badge cursor border dropdown checkbox tab tabs";
const OPTION_NOUNS: &str =
    "option approach version variant alternative plan proposal suggestion solution design one ones";
const ORDINAL_WORDS: &str = "first second third last latter former other previous original";

/// Whether a sentence with "always", "never" or "prefer" applies only to the current task or offered options.
pub(super) fn is_task_instruction(words: &[&str]) -> bool {
    let is_local = |index: usize| {
        matches!(words[index..], ["in" | "inside" | "on" | "for" | "from", "this" | "that", ..])
            && words[index + 2..].iter().take(2).any(|word| contains_word(CODE_ELEMENT_NOUNS, word))
    };
    let is_layout = |index: usize| {
        matches!(words[index..], ["always" | "never", "show" | "display" | "render" | "hide", ..])
            && get_first_clause(&words[index + 2..])
                .iter()
                .take(4)
                .any(|word| contains_word(UI_ELEMENT_NOUNS, word))
    };
    let is_choice = |index: usize| match &words[index..] {
        ["prefer", object @ ..] | ["preference", "is", object @ ..] => {
            is_option_selection(get_first_clause(object))
        }
        _ => false,
    };
    (0..words.len()).any(|index| is_local(index) || is_layout(index) || is_choice(index))
}

fn get_first_clause<'a>(words: &'a [&'a str]) -> &'a [&'a str] {
    words.split(|word| *word == "^").next().unwrap_or_default()
}

/// Whether `object` selects an offered option ("option 2", "the second", "B"), unlike "tabs".
fn is_option_selection(object: &[&str]) -> bool {
    let is_tag = |word: &str| matches!(word.as_bytes(), [b'a'..=b'd' | b'1'..=b'9']);
    match object {
        [] | ["this" | "that" | "it" | "these" | "those" | "yours" | "mine" | "neither"] => true,
        [only] => is_tag(only),
        [_, "you" | "we" | "when", ..] => false,
        ["the" | "this" | "that" | "your", next, rest @ ..] => {
            contains_word(ORDINAL_WORDS, next)
                || [next].into_iter().chain(rest).take(3).any(|word| contains_word(OPTION_NOUNS, word))
        }
        [name, tag, ..] => {
            (contains_word(OPTION_NOUNS, name) || *name == "number")
                && (is_tag(tag) || contains_word("one two three", tag))
        }
    }
}
