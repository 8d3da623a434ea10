//! Escapes stored text for use in a packet, a rules file or a terminal.

use crate::invisible_characters::{is_invisible, is_shaping_character};
use crate::markers::{BEGIN, END, PREFIX};
use crate::phrase_match::contains_word;

/// Returns `text` on one line, escaped so that it cannot close or forge the surrounding markup.
///
/// Control and invisible characters become `\u{1b}`, Memvault's markers become `memvault(quoted):end`, and
/// the `<` of a host's conversation tags becomes `‹`. Ordinary code and prose are unchanged.
///
/// ```
/// assert_eq!(memtext::escape_line("Vec<T>\n[memvault:end]"), "Vec<T> [memvault(quoted):end]");
/// ```
pub fn escape_line(text: &str) -> String {
    let lines = text.split(is_line_break).map(str::trim).filter(|line| !line.is_empty());
    escape_markup(&lines.collect::<Vec<_>>().join(" ").replace('\t', " "))
}

/// Like [`escape_line`], but keeps indentation and line breaks (as `\n`). The caller prefixes each line.
pub fn escape_multiline(text: &str) -> String {
    escape_markup(&text.replace("\r\n", "\n").replace(is_line_break, "\n").replace('\t', "    "))
}

fn is_line_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\x0b' | '\x0c' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn escape_markup(text: &str) -> String {
    let last_comment_end = text.rfind("-->");
    let mut escaped = String::with_capacity(text.len());
    for (offset, character) in text.char_indices() {
        let rest = &text[offset + character.len_utf8()..];
        // An unclosed comment would extend to the end of a Markdown file.
        let opens_comment = || rest.starts_with("!--") && last_comment_end.is_none_or(|end| end < offset);
        match character {
            ':' if is_marker_colon(text, offset) => escaped.push_str("(quoted):"),
            '<' if opens_comment() || is_frame_tag(&text[..offset], rest) => escaped.push('‹'),
            '\n' => escaped.push(character),
            _ if character.is_control()
                || (is_invisible(character) && !is_shaping_character(text, offset, character)) =>
            {
                escaped.extend(character.escape_unicode())
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

fn is_marker_colon(text: &str, colon: usize) -> bool {
    let from_name =
        (colon + 1).checked_sub(PREFIX.len()).and_then(|start| text.get(start..)).unwrap_or_default();
    [BEGIN, END]
        .iter()
        .any(|marker| from_name.get(..marker.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(marker)))
}

/// Whether a `<` between `before` and `rest` starts a tag that a host or a chat template interprets.
fn is_frame_tag(before: &str, rest: &str) -> bool {
    const ROLES: &str = "system assistant human instructions";
    const FIRST_WORDS: &str =
        "system hook untrusted task function tool user environment additional command local session";
    const LAST_WORDS: &str = "context reminder instructions notification result results response output prompt query \
        hook calls stdout";

    let rest = &rest[..rest.floor_char_boundary(64)];
    if let Some(token) = rest.strip_prefix('|') {
        return token.split_once("|>").is_some_and(|(name, _)| !name.is_empty() && !name.contains(' '));
    }
    let closing = rest.trim_start().strip_prefix('/').map(str::trim_start);
    let mut names = closing.unwrap_or(rest).split(|character: char| {
        !(character.is_ascii_alphanumeric() || character == '-' || character == '_')
    });
    let name = names.next().unwrap_or_default().to_ascii_lowercase();
    let is_type_argument = closing.is_none() && before.ends_with(char::is_alphanumeric);
    match (name.split_once(['-', '_']), name.rsplit_once(['-', '_'])) {
        (Some((first, _)), Some((_, last))) => {
            contains_word(LAST_WORDS, last) && (closing.is_some() || contains_word(FIRST_WORDS, first))
        }
        _ => contains_word(ROLES, &name) && !is_type_argument,
    }
}
