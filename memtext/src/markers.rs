//! Removes Memvault's own output from captured text, so that it is never stored again.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;

use crate::phrase_match::contains_word;

/// Opens a packet, as `[memvault:begin ID]`, or a managed section, as `<!-- memvault:begin … -->`.
pub const BEGIN: &str = "memvault:begin";
/// Closes a packet, as `[memvault:end]`, or a managed section, as `<!-- memvault:end -->`.
pub const END: &str = "memvault:end";
/// The common prefix of both markers.
pub(crate) const PREFIX: &str = "memvault:";

/// The delimiters of packet markers and of managed section markers.
const BRACKETS: [(&str, &str); 2] = [("[", "]"), ("<!-- ", "-->")];
/// Tags in which hosts wrap hook output. Gemini CLI includes that output in later prompts.
const WRAPPERS: [(&str, &str); 2] =
    [("<hook_context>", "</hook_context>"), ("<system-reminder>", "</system-reminder>")];
const MAX_MARKER_BYTES: usize = 300;

struct Marker {
    span: Range<usize>,
    bracket: &'static str,
    is_begin: bool,
}

/// Removes packets, managed sections and [chat notes](crate::format_chat_notes), and the newline after each.
///
/// Unpaired markers, and prose that mentions the markers, are kept.
///
/// ```
/// let prompt = "[memvault:begin 1a2b3c4d] Notes\n- Use pnpm.\n[memvault:end]\nAdd a test.";
/// assert_eq!(memtext::strip_generated_text(prompt), "Add a test.");
/// ```
pub fn strip_generated_text(text: &str) -> Cow<'_, str> {
    let text = strip_marked_sections(text);
    crate::chat_format::strip_chat_notes(&text).map_or(text, Cow::Owned)
}

fn strip_marked_sections(text: &str) -> Cow<'_, str> {
    let mut output = String::new();
    let mut copied_offset = 0;
    let mut open: Option<Marker> = None;
    for marker in memmem::find_iter(text.as_bytes(), PREFIX).filter_map(|offset| parse_marker(text, offset)) {
        if marker.is_begin {
            open = Some(marker).filter(|marker| marker.span.start >= copied_offset);
        } else if let Some(begin) = open.take_if(|begin| begin.bracket == marker.bracket) {
            let (before, after) =
                strip_host_wrapper(&text[copied_offset..begin.span.start], &text[marker.span.end..]);
            output.push_str(before);
            let starts_line = output.is_empty() || output.ends_with('\n');
            let next_line = after.strip_prefix("\r\n").or(after.strip_prefix('\n')).filter(|_| starts_line);
            copied_offset = text.len() - next_line.unwrap_or(after).len();
        }
    }
    if copied_offset == 0 { Cow::Borrowed(text) } else { Cow::Owned(output + &text[copied_offset..]) }
}

fn parse_marker(text: &str, offset: usize) -> Option<Marker> {
    let (before, rest) = text.split_at(offset);
    let (bracket, closing) = BRACKETS.into_iter().find(|(opening, _)| before.ends_with(opening))?;
    let is_begin = rest.starts_with(BEGIN);
    let tail = rest.strip_prefix(if is_begin { BEGIN } else { END })?;
    let (label, _) = tail[..tail.floor_char_boundary(MAX_MARKER_BYTES)].split_once(closing)?;
    let span = offset - bracket.len()..text.len() - tail.len() + label.len() + closing.len();
    let well_formed = match (is_begin, bracket) {
        (false, _) => label.trim().is_empty(),
        (true, "[") => label
            .strip_prefix(' ')
            .is_some_and(|id| id.starts_with(|character: char| character.is_ascii_hexdigit())),
        (true, _) => label.starts_with(' '),
    };
    let marker = Marker { span, bracket, is_begin };
    (well_formed && !label.contains(PREFIX) && !is_mention(text, &marker)).then_some(marker)
}

/// Whether `marker` is quoted, or is part of a sentence that continues after it.
fn is_mention(text: &str, marker: &Marker) -> bool {
    const CONTINUATION_WORDS: &str = "and or to through until up then is are was in at on as with but which that when \
        marker markers line lines tag tags header comment means opens starts ... …";
    let (before, after) = (&text[..marker.span.start], &text[marker.span.end..]);
    if before.ends_with(['`', '"', '\'']) && after.starts_with(['`', '"', '\'']) {
        return true;
    }
    let after = &after[..after.floor_char_boundary(16)];
    let next_word = after.trim_start_matches(' ').split([' ', '\r', '\n']).next().unwrap_or_default();
    marker.is_begin
        && before.ends_with([' ', '`'])
        && (after.starts_with([',', '.', '?']) || contains_word(CONTINUATION_WORDS, next_word))
}

/// Removes a host's wrapper tags if they contain only the packet between `before` and `after`.
fn strip_host_wrapper<'t>(before: &'t str, after: &'t str) -> (&'t str, &'t str) {
    let strip_wrapper = |(opening, closing)| {
        Some((before.trim_end().strip_suffix(opening)?, after.trim_start().strip_prefix(closing)?))
    };
    WRAPPERS.into_iter().find_map(strip_wrapper).unwrap_or((before, after))
}
