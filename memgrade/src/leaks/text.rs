//! Scans one file's bytes in chunks.

use std::collections::HashSet;
use std::io::{self, Read};

use memtext::Secret;

use super::wide_encodings::decode_wide_encodings;
use super::{Leak, NgramIndex};

const CHUNK_BYTES: u64 = 1 << 20;
/// The overlap between chunks. It exceeds any n-gram or secret, so none is missed at a chunk boundary.
const OVERLAP_BYTES: usize = 16 << 10;

/// Returns each leak in `input` with its line number. A private text is reported at its first match only.
pub(super) fn scan_stream(
    input: &mut dyn Read,
    ngram_index: &NgramIndex,
) -> io::Result<Vec<(Option<usize>, Leak)>> {
    let (mut findings, mut reported) = (Vec::new(), HashSet::new());
    let (mut chunk, mut first_line, mut is_binary) = (Vec::new(), 1, false);
    while input.take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
        is_binary |= chunk.contains(&0);
        let text = String::from_utf8_lossy(&chunk);
        let (mut line, mut counted_offset) = (first_line, 0);
        for (offset, leak) in find_leaks(&text, is_binary, ngram_index) {
            line += count_line_breaks(&text.as_bytes()[counted_offset..offset]);
            counted_offset = offset;
            let line = (!is_binary).then_some(line);
            let secret_line = line.filter(|_| matches!(leak, Leak::Secret { .. }));
            if reported.insert((secret_line, leak.clone())) {
                findings.push((line, leak));
            }
        }
        for text in decode_wide_encodings(&chunk) {
            let decoded_leaks =
                find_leaks(&text, text.contains('\0'), ngram_index).into_iter().map(|(_, leak)| (None, leak));
            findings.extend(decoded_leaks.filter(|finding| reported.insert(finding.clone())));
        }
        let consumed_bytes = chunk.len().saturating_sub(OVERLAP_BYTES);
        first_line += count_line_breaks(&chunk[..consumed_bytes]);
        chunk.drain(..consumed_bytes);
    }
    Ok(findings)
}

/// Returns the leaks in `text`, sorted by byte offset.
fn find_leaks(text: &str, is_binary: bool, ngram_index: &NgramIndex) -> Vec<(usize, Leak)> {
    let mut secrets = memtext::find_secrets_by_pattern(text);
    // Strings in a binary are adjacent, so the text after a label is not its value.
    if !is_binary {
        let starts: HashSet<usize> = secrets.iter().map(|secret| secret.span.start).collect();
        let is_new = |secret: &Secret| !starts.contains(&secret.span.start) && !is_token_number(text, secret);
        secrets.extend(memtext::find_secrets_by_label(text).into_iter().filter(is_new));
    }
    let secrets = secrets.into_iter().map(|secret| (secret.span.start, Leak::Secret { what: secret.kind }));
    let private = ngram_index.find_matches(text).into_iter().map(|(offset, leak)| (offset, leak.clone()));
    let mut leaks: Vec<_> = secrets.chain(private).collect();
    leaks.sort_by_key(|(offset, _)| *offset);
    leaks
}

/// Returns whether `secret` is a JSON number, as in a tokenizer's `"password": 20786`.
fn is_token_number(text: &str, secret: &Secret) -> bool {
    let value = &text[secret.span.start..];
    let after_digits = value.trim_start_matches(|character: char| character.is_ascii_digit());
    text[..secret.span.start].trim_end().ends_with("\":")
        && after_digits.len() < value.len()
        && after_digits.trim_start().starts_with([',', '}'])
}

fn count_line_breaks(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| **byte == b'\n').count()
}
