//! Splits the part of a long text that its first vector does not cover into passages, each of which gets a vector.

use memmodel::{Embedder, MAX_TOKENS};

/// Half of a model's input, because one sentence is hard to find in a vector that averages many.
const PASSAGE_TOKENS: usize = MAX_TOKENS / 2;
/// No model truncates a text of this size.
const MIN_TRUNCATED_BYTES: usize = MAX_TOKENS / 2;
/// The start and end tokens that `count_tokens` includes.
const MARKER_TOKENS: usize = 2;

/// Whether `embedder` would ignore anything that is appended to `text`.
pub(crate) fn is_truncated(embedder: &dyn Embedder, text: &str) -> bool {
    text.len() > MIN_TRUNCATED_BYTES
        && embedder.count_tokens(&format!("{text} a")) == embedder.count_tokens(text)
}

/// Returns groups of whole sentences, from the one in which `text` is truncated. A short text has none.
pub(crate) fn split_passages(embedder: &dyn Embedder, text: &str) -> Vec<String> {
    if !is_truncated(embedder, text) {
        return Vec::new();
    }
    let mut passages: Vec<(String, usize)> = Vec::new();
    memtext::split_sentences(text).for_each(|sentence| append_sentence(embedder, sentence, &mut passages));
    let mut unread_tokens = embedder.count_tokens(text).saturating_sub(MARKER_TOKENS);
    let is_covered = |(_, token_count): &(String, usize)| {
        unread_tokens.checked_sub(*token_count).inspect(|rest| unread_tokens = *rest).is_some()
    };
    // Padding can push text beyond the tokenizer's byte limit, so the last passage is always kept.
    let covered_count = passages.iter().map(is_covered).take_while(|covered| *covered).count();
    let first_index = covered_count.min(passages.len().saturating_sub(1));
    passages.drain(first_index..).map(|(passage, _)| passage).collect()
}

/// A sentence that exceeds a passage is halved, at whitespace where it has any.
fn append_sentence(embedder: &dyn Embedder, sentence: &str, passages: &mut Vec<(String, usize)>) {
    let token_count = embedder.count_tokens(sentence).saturating_sub(MARKER_TOKENS);
    if sentence.len() > MIN_TRUNCATED_BYTES
        && (token_count > PASSAGE_TOKENS || is_truncated(embedder, sentence))
    {
        let middle = sentence.floor_char_boundary(sentence.len() / 2);
        let space = sentence[..middle].rfind(char::is_whitespace).filter(|offset| *offset > middle / 2);
        let halves: [&str; 2] = sentence.split_at(space.unwrap_or(middle)).into();
        return halves.into_iter().for_each(|half| append_sentence(embedder, half.trim(), passages));
    }
    match passages.last_mut().filter(|(_, used)| used + token_count <= PASSAGE_TOKENS) {
        Some((passage, used)) => {
            passage.extend([" ", sentence]);
            *used += token_count;
        }
        None => passages.push((sentence.to_owned(), token_count)),
    }
}
