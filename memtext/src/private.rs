//! `<private>` spans: text that the user marked as not to be stored.
//!
//! Spans nest, and an unclosed one extends to the end of the text, or of the Markdown code that contains it.
//! A tag that may be a mention, a placeholder or a type argument starts a span only if a closing tag matches it.

use std::borrow::Cow;
use std::ops::Range;

use crate::invisible_characters::is_invisible;
use crate::markdown::find_code_ranges;
use crate::phrase_match::contains_word;

/// The replacement for a `<private>` span.
pub const PRIVATE_PLACEHOLDER: &str = "[private]";

const TAG_NAME: &str = "private";
/// Editors and hosts escape angle brackets as Markdown, HTML or JSON.
const OPENING_BRACKETS: [&str; 5] = ["\\<", "<", "&lt;", "\\u003c", "＜"];
const CLOSING_BRACKETS: [&str; 5] = ["\\>", ">", "&gt;", "\\u003e", "＞"];

struct Tag {
    range: Range<usize>,
    is_closing: bool,
    /// It also has a meaning other than markup, as in `<private key>` or `PKey<Private>`.
    is_ambiguous: bool,
}

struct Span {
    /// Includes the tags.
    range: Range<usize>,
    content: Range<usize>,
}

/// Replaces each `<private>` span with `[private]`. [`redact_secrets`](crate::redact_secrets) also does so.
///
/// ```
/// assert_eq!(memtext::remove_private_spans("Ask HR. <Private >91000</private>"), "Ask HR. [private]");
/// assert_eq!(memtext::remove_private_spans("Use `<private>` here."), "Use `<private>` here.");
/// ```
pub fn remove_private_spans(text: &str) -> Cow<'_, str> {
    replace_spans(text, false)
}

/// Like [`remove_private_spans`], but keeps the line breaks of each span, so that line numbers stay valid.
pub fn blank_private_spans(text: &str) -> Cow<'_, str> {
    replace_spans(text, true)
}

/// The content of each outermost `<private>` span, in order. The tags of nested spans are part of it.
pub fn find_private_spans(text: &str) -> Vec<&str> {
    locate_spans(text).into_iter().map(|span| &text[span.content]).collect()
}

/// Whether `text` has a letter or digit outside `[private]` placeholders.
pub(crate) fn has_public_content(text: &str) -> bool {
    text.split(PRIVATE_PLACEHOLDER).any(|part| part.contains(char::is_alphanumeric))
}

fn replace_spans(text: &str, keep_line_breaks: bool) -> Cow<'_, str> {
    let (mut output, mut offset) = (String::new(), 0);
    for Span { range, .. } in locate_spans(text) {
        output.extend([&text[offset..range.start], PRIVATE_PLACEHOLDER]);
        offset = range.end;
        if keep_line_breaks {
            output.extend(text[range].matches('\n'));
        }
    }
    if offset == 0 { text.into() } else { (output + &text[offset..]).into() }
}

fn locate_spans(text: &str) -> Vec<Span> {
    let tags = find_tags(text);
    if tags.is_empty() {
        return Vec::new();
    }
    let code_ranges = find_code_ranges(text);
    let find_enclosing_code = |tag: &Tag| {
        let index = code_ranges.partition_point(|code| code.end < tag.range.end);
        code_ranges.get(index).filter(|code| code.start <= tag.range.start)
    };
    let (mut open_tags, mut spans) = (Vec::<Tag>::new(), Vec::new());
    for tag in tags {
        let is_mention = find_enclosing_code(&tag) == Some(&tag.range);
        match (tag.is_closing, is_mention) {
            (false, false) => open_tags.push(tag),
            (false, true) if open_tags.is_empty() => open_tags.push(tag),
            (true, false) => spans.extend(open_tags.pop().map(|opening| Span {
                range: opening.range.start..tag.range.end,
                content: opening.range.end..tag.range.start,
            })),
            (_, true) => {}
        }
    }
    for tag in open_tags.iter().filter(|tag| !tag.is_ambiguous) {
        let code_end = find_enclosing_code(tag).map(|code| code.end);
        if code_end != Some(tag.range.end) {
            let end = code_end.unwrap_or(text.len());
            spans.push(Span { range: tag.range.start..end, content: tag.range.end..end });
        }
    }
    spans.sort_by_key(|span| span.range.start);
    spans.dedup_by(|later, earlier| {
        let overlaps = later.range.start < earlier.range.end;
        if overlaps && later.range.end > earlier.range.end {
            (earlier.range.end, earlier.content.end) = (later.range.end, later.content.end);
        }
        overlaps
    });
    spans
}

fn find_tags(text: &str) -> Vec<Tag> {
    let offsets = memchr::memchr2_iter(b'p', b'P', text.as_bytes());
    let mut tags: Vec<Tag> = offsets.filter_map(|offset| parse_tag(text, offset)).collect();
    tags.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    tags
}

/// Parses the tag whose name starts at `name_offset`.
fn parse_tag(text: &str, name_offset: usize) -> Option<Tag> {
    let is_padding = |character: char| character.is_whitespace() || is_invisible(character);
    let (name, after_name) = text[name_offset..].split_at_checked(TAG_NAME.len())?;
    let before_name = name.eq_ignore_ascii_case(TAG_NAME).then(|| &text[..name_offset])?;
    let unpadded = before_name.trim_end_matches(is_padding);
    let before_slash = unpadded.strip_suffix('/').map(|rest| rest.trim_suffix('\\').trim_end());
    let before =
        OPENING_BRACKETS.iter().find_map(|bracket| before_slash.unwrap_or(unpadded).strip_suffix(bracket))?;

    let (attributes, after) = split_at_closing_bracket(after_name)?;
    if !(attributes.is_empty() || attributes.starts_with(is_padding)) || attributes.ends_with('/') {
        return None;
    }
    let is_placeholder = !attributes.trim_matches(is_padding).is_empty() && !attributes.contains('=');
    let is_type_argument =
        name == "Private" && before.ends_with(|character: char| character.is_ascii_alphanumeric());
    let is_quoted = ['"', '\''].iter().any(|&quote| before.ends_with(quote) && after.starts_with(quote));
    let next_word = after
        .strip_prefix(' ')
        .and_then(|rest| rest.split(|character: char| !character.is_alphabetic()).next());
    let is_described = next_word.is_some_and(|word| contains_word("tag tags span spans", word));
    Some(Tag {
        range: before.len()..text.len() - after.len(),
        is_closing: before_slash.is_some(),
        is_ambiguous: is_placeholder || is_type_argument || is_quoted || is_described,
    })
}

/// Stops at the next opening bracket, which keeps the scan of a whole text linear.
fn split_at_closing_bracket(text: &str) -> Option<(&str, &str)> {
    for (offset, _) in text.char_indices() {
        let (before, rest) = text.split_at(offset);
        if let Some(after) = CLOSING_BRACKETS.iter().find_map(|bracket| rest.strip_prefix(bracket)) {
            return Some((before, after));
        }
        if OPENING_BRACKETS.iter().any(|bracket| rest.starts_with(bracket)) {
            break;
        }
    }
    None
}
