//! Replaces secrets with `[redacted:KIND]`.
//!
//! Secrets are detected by pattern (`formats`) or by label (`labeled`, `pairs`, `credentials`, `table`).
//! Detection by randomness alone (`entropy`) applies only to content, because identifiers are random too.

mod credentials;
mod entropy;
mod formats;
mod labeled;
mod pairs;
mod prose;
mod syntaxes;
mod table;
mod value;

use std::borrow::Cow;
use std::ops::Range;

use crate::remove_private_spans;

const PLACEHOLDER: &str = "[redacted:";

/// A secret within some text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// The byte range of the secret.
    pub span: Range<usize>,
    /// The `KIND` in its `[redacted:KIND]` placeholder.
    pub kind: &'static str,
}

/// Replaces each secret with `[redacted:KIND]` and each `<private>` span with `[private]`, and keeps the rest.
/// The function is idempotent.
///
/// ```
/// assert_eq!(memtext::redact_secrets("redis://app:hunter2@cache:6379"), "redis://app:[redacted:password]@cache:6379");
/// assert_eq!(memtext::redact_secrets("Set API_TOKEN=$CI_TOKEN"), "Set API_TOKEN=$CI_TOKEN");
/// ```
pub fn redact_secrets(text: &str) -> Cow<'_, str> {
    let mut text = remove_private_spans(text);
    // Patterns run first because they give the most specific kind. A replacement can expose another secret.
    while let Some(redacted) = replace_secrets(&text, find_secrets_by_pattern(&text))
        .or_else(|| replace_secrets(&text, find_secrets_by_label(&text)))
        // A replacement can remove the backtick that made a tag a mention.
        .or_else(|| Some(remove_private_spans(&text)).filter(|public| *public != text).map(Cow::into_owned))
    {
        text = Cow::Owned(redacted);
    }
    text
}

/// Like [`redact_secrets`], and also replaces unlabeled random strings. Do not use it on identifiers.
///
/// Hashes, UUIDs, prefixed identifiers, parts of paths and URLs, and base64 data are kept.
pub fn redact_content(text: &str) -> Cow<'_, str> {
    let mut text = redact_secrets(text);
    while let Some(redacted) =
        replace_secrets(&text, scan_for_secrets(&text, entropy::find_unlabelled_secret))
    {
        text = Cow::Owned(redact_secrets(&redacted).into_owned());
    }
    text
}

/// Returns the secrets in `text` that match a known pattern, such as keys with a vendor prefix.
pub fn find_secrets_by_pattern(text: &str) -> Vec<Secret> {
    scan_for_secrets(text, formats::match_secret_pattern)
}

/// Returns the secrets in `text` that follow a label, such as `password=`.
pub fn find_secrets_by_label(text: &str) -> Vec<Secret> {
    let mut secrets = table::find_table_secrets(text);
    for finder in [labeled::match_labeled_secret, pairs::find_value, credentials::find_password] {
        secrets.extend(scan_for_secrets(text, finder));
    }
    secrets.sort_by_key(|secret| secret.span.start);
    secrets.dedup_by(|later, earlier| later.span.start < earlier.span.end);
    secrets
}

/// Returns `text` with placeholders for `secrets`, or `None` if `secrets` is empty.
fn replace_secrets(text: &str, secrets: Vec<Secret>) -> Option<String> {
    let mut redacted = String::new();
    let mut copied_offset = 0;
    for Secret { span, kind } in secrets {
        redacted.extend([&text[copied_offset..span.start], PLACEHOLDER, kind, "]"]);
        copied_offset = span.end;
    }
    (copied_offset > 0).then(|| redacted + &text[copied_offset..])
}

/// Calls `matcher` at each word boundary in `text` outside placeholders, and returns the matches.
fn scan_for_secrets(text: &str, matcher: fn(&str, usize) -> Option<Secret>) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let mut resume_offset = 0;
    for (offset, character) in text.char_indices() {
        if offset < resume_offset || character == ' ' {
            continue;
        }
        if let Some(len) = measure_placeholder(&text[offset..]) {
            resume_offset = offset + len;
        } else if is_word_boundary(&text.as_bytes()[..offset])
            && let Some(secret) = matcher(text, offset)
            && !text[secret.span.clone()].starts_with(PLACEHOLDER)
        {
            resume_offset = secret.span.end;
            secrets.push(secret);
        }
    }
    secrets
}

fn measure_placeholder(text: &str) -> Option<usize> {
    let kind = text.strip_prefix(PLACEHOLDER)?;
    let len = measure_prefix(kind, |character| character.is_ascii_lowercase() || character == '-');
    kind[len..].starts_with(']').then_some(PLACEHOLDER.len() + len + 1)
}

/// Whether a word can start after `before`, including after an escape such as `\n` or `%3D`.
fn is_word_boundary(before: &[u8]) -> bool {
    matches!(before, [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'2' | b'3', _])
        || !before.last().is_some_and(u8::is_ascii_alphanumeric)
}

/// Returns the byte length of the longest prefix of `text` whose characters satisfy `predicate`.
fn measure_prefix(text: &str, predicate: impl Fn(char) -> bool) -> usize {
    text.find(|character| !predicate(character)).unwrap_or(text.len())
}

/// Returns at most the first `max_bytes` of `text`. Bounding the lookahead keeps a scan linear.
fn get_head(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// Returns at most the last `max_bytes` of `text`.
fn get_tail(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

fn is_token_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '-'
}

fn is_base64_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || "+/=".contains(character)
}
