//! Redacts and truncates turns before they are stored.

use std::borrow::Cow;

use memtext::PRIVATE_PLACEHOLDER;

use crate::types::Id;

/// The maximum stored size of a turn. A longer turn is truncated in the middle.
const MAX_TURN_BYTES: usize = 1 << 20;
/// Redaction scans this far past each truncation boundary, so that it detects a secret across one.
const MARGIN_BYTES: usize = 12 << 10;
const MAX_NAME_BYTES: usize = 200;

/// Returns `raw` without generated text, private spans and secrets, or `None` if nothing remains.
pub(super) fn sanitize_text(raw: &str) -> Option<String> {
    let stripped = memtext::strip_generated_text(raw);
    let public = memtext::remove_private_spans(&stripped);
    let text = public.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let is_empty = text.split(PRIVATE_PLACEHOLDER).all(|part| part.trim().is_empty());
    let redacted =
        || memtext::redact_content(&truncate_middle(text, MARGIN_BYTES).replace("\r\n", "\n")).into_owned();
    (!is_empty).then(|| truncate_middle(&redacted(), 0).into_owned())
}

/// Redacts and truncates a key, speaker or session name. A hash suffix keeps modified names distinct.
pub(super) fn sanitize_name(raw: &str) -> String {
    let raw = raw.trim();
    match memtext::truncate_text(&memtext::redact_secrets(raw), MAX_NAME_BYTES) {
        sanitized if sanitized == raw => sanitized.into_owned(),
        sanitized => format!(
            "{} #{}",
            memtext::truncate_text(&sanitized, MAX_NAME_BYTES / 2),
            Id::derive_from_parts(&[raw.as_bytes()])
        ),
    }
}

/// Removes the middle of an oversized `text`, keeping `margin` extra bytes at each end.
fn truncate_middle(text: &str, margin: usize) -> Cow<'_, str> {
    const TRUNCATION_MARKER: &str = "\n[… the middle was left out …]\n";
    if text.len() <= MAX_TURN_BYTES + 2 * margin {
        return text.into();
    }
    let head = text.floor_char_boundary(MAX_TURN_BYTES / 4 * 3 + margin - TRUNCATION_MARKER.len());
    let tail = text.ceil_char_boundary(text.len() - MAX_TURN_BYTES / 4 - margin);
    [&text[..head], TRUNCATION_MARKER, &text[tail..]].concat().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_spans_are_removed_in_any_case_and_nesting() {
        for (raw, expected) in [
            ("a <private>b</private> c <PRIVATE>d\ne</Private> f<g", Some("a [private] c [private] f<g")),
            ("a <private>b <private>c</private> d</private> e", Some("a [private] e")),
            ("a </private> b <private>never closed", Some("a </private> b [private]")),
            (" <private>all of it</private>\n", None),
        ] {
            assert_eq!(sanitize_text(raw).as_deref(), expected, "{raw}");
        }
    }

    #[test]
    fn key_across_a_truncation_boundary_is_redacted() {
        let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n".repeat(50);
        let key = format!("\n-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n");
        let [head, middle, tail] = [MAX_TURN_BYTES / 4 * 3 - 1_000, 200_000, MAX_TURN_BYTES / 4 - 1_000]
            .map(|bytes| "word ".repeat(bytes / 5));
        assert!(!sanitize_text(&[&*head, &key, &middle, &key, &tail].concat()).unwrap().contains("MIIEvQ"));
    }

    #[test]
    fn truncation_keeps_both_ends_and_is_idempotent() {
        let expected = sanitize_text(&format!("First. {} Last.", "é ".repeat(400_000))).unwrap();
        assert!(
            expected.len() <= MAX_TURN_BYTES && expected.starts_with("First.") && expected.ends_with("Last.")
        );
        assert_eq!(sanitize_text(&expected), Some(expected));
    }
}
