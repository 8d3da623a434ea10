//! Shortens text by extractive summarization or truncation.

use std::borrow::Cow;
use std::cmp::Reverse;

use unicode_segmentation::UnicodeSegmentation;

use crate::phrase_match::{NormalizedText, PhraseSet};
use crate::sentences::split_sentences;

const ELLIPSIS: &str = "…";
const MAX_SUMMARY_BYTES: usize = 300;
/// The conclusion of a long note is near its start or end, so only this many sentences at each are scored.
const SENTENCES_AT_EACH_END: usize = 12;

/// Phrases that indicate a conclusion (positive weight) or background (negative weight).
const PHRASE_WEIGHTS: &[(i32, PhraseSet)] = &[
    (
        6,
        PhraseSet(
            "the fix|^ fix|^ fixed|solution|workaround|conclusion|lesson|takeaway|tldr|tl ^ dr|bottom line|in short|\
        decided|^ decision|from now on|going forward|^ rule|结论|解决|対策|結論",
        ),
    ),
    (
        4,
        PhraseSet(
            "must|^ never|^ always|^ dont|^ do not|has to|have to|instead|should|make sure|^ use|^ run|^ set|^ keep|\
        ^ call|^ add|^ write|^ avoid|^ pass|^ pin|必须|不要|必ず|こと",
        ),
    ),
    (3, PhraseSet("cause|caused|turned out|turns out|culprit|^ so|therefore|^ now|we now|needs|原因|所以")),
    (
        -3,
        PhraseSet(
            "we spent|we had|at first|we first|initially|originally|last week|yesterday|we thought|for example",
        ),
    ),
];

/// Truncates `text` to at most `max_bytes`, including a final `…`. Cuts at a word boundary if one is near
/// the limit, and never inside a grapheme cluster.
pub fn truncate_text(text: &str, max_bytes: usize) -> Cow<'_, str> {
    const MAX_WORD_BYTES: usize = 24;
    if text.len() <= max_bytes {
        return Cow::Borrowed(text);
    }
    let Some(available_bytes) = max_bytes.checked_sub(ELLIPSIS.len()) else { return Cow::Borrowed("") };
    let starts =
        text.grapheme_indices(true).map(|(offset, _)| offset).take_while(|&offset| offset <= available_bytes);
    let (mut cut, mut word_end) = (0, None);
    for offset in starts {
        cut = offset;
        word_end = text[offset..].starts_with(char::is_whitespace).then_some(offset).or(word_end);
    }
    let cut = word_end.filter(|&end| end > 0 && cut - end <= MAX_WORD_BYTES).unwrap_or(cut);
    Cow::Owned(format!("{}{ELLIPSIS}", text[..cut].trim_end()))
}

/// Returns a one-line summary of at most 300 bytes: the first sentence of `text`, which names the subject,
/// and its instructions and conclusions. Returns `None` if `text` is at most 300 bytes long.
pub fn summarize_text(text: &str) -> Option<String> {
    if text.len() <= MAX_SUMMARY_BYTES {
        return None;
    }
    let prose = unwrap_prose(text);
    let mut candidates: Vec<&str> = split_sentences(&prose).collect();
    if candidates.len() > 2 * SENTENCES_AT_EACH_END {
        candidates.drain(SENTENCES_AT_EACH_END..candidates.len() - SENTENCES_AT_EACH_END);
    }
    let mut ranked: Vec<(usize, &str)> = candidates.into_iter().enumerate().collect();
    let Some(&(_, first_sentence)) = ranked.first() else { return Some(String::new()) };
    ranked.remove(0);
    ranked.sort_by_cached_key(|(_, sentence)| Reverse(score_sentence(sentence)));

    // Truncate the first sentence to fit the best-scoring one, but leave it at least a third of the limit.
    let best_len =
        ranked.first().filter(|(_, best)| score_sentence(best) > 1).map_or(0, |(_, best)| best.len() + 1);
    let mut chosen =
        vec![(0, truncate_text(first_sentence, MAX_SUMMARY_BYTES - best_len.min(MAX_SUMMARY_BYTES * 2 / 3)))];
    let mut available_bytes = MAX_SUMMARY_BYTES - chosen[0].1.len();
    for (rank, (index, sentence)) in ranked.into_iter().enumerate() {
        if sentence.len() < available_bytes || (rank == 0 && available_bytes > MAX_SUMMARY_BYTES / 3) {
            let part = truncate_text(sentence, available_bytes - 1);
            available_bytes -= part.len() + 1;
            chosen.push((index, part));
        }
    }
    chosen.sort();
    Some(chosen.into_iter().map(|(_, part)| part).collect::<Vec<_>>().join(" "))
}

fn score_sentence(sentence: &str) -> i32 {
    let normalized = NormalizedText::new(sentence);
    let names_code = sentence.contains(['`', '_', '=']) || sentence.contains("()");
    PHRASE_WEIGHTS
        .iter()
        .filter(|(_, phrases)| normalized.matches_any(phrases))
        .map(|(weight, _)| weight)
        .sum::<i32>()
        + i32::from(names_code)
}

/// Returns `text` with hard-wrapped lines joined, and without code blocks unless it has nothing else.
fn unwrap_prose(text: &str) -> String {
    let prose: Vec<&str> = text.split("```").step_by(2).filter(|part| !part.trim().is_empty()).collect();
    let parts = if prose.is_empty() { vec![text] } else { prose };
    let mut joined = String::new();
    for line in parts.iter().flat_map(|part| part.lines()) {
        let mut separator = if line.trim_start().starts_with(char::is_lowercase) { ' ' } else { '\n' };
        for word in line
            .split_whitespace()
            .skip_while(|word| word.chars().all(|character| "#-*>".contains(character)))
        {
            joined.push(std::mem::replace(&mut separator, ' '));
            joined.push_str(word);
        }
    }
    joined
}
