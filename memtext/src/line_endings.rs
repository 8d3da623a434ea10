//! Normalizes line endings and spaces before a file is parsed.

/// Returns `text` with `\n` line endings, and with no-break spaces (common in web text) replaced by spaces.
pub(crate) fn normalize_line_endings(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ")
}
