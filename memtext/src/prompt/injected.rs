//! Removes the context that an editor or a host adds to a prompt.

use super::authorship::HOST_TAGS;

/// Codex clients put editor state under these headings, and the prompt under one of `REQUEST_HEADINGS`.
#[rustfmt::skip]
const PREAMBLE_HEADINGS: &[&str] = &[
    "# Context from my IDE setup:", "# Files mentioned by the user:", "## Referenced chats with Codex:",
];
const REQUEST_HEADINGS: [&str; 2] = ["## My request for Codex:", "## My request:"];
/// Gemini CLI sends the editor's state as a user message of its own.
const EDITOR_CONTEXT_PREFIXES: [&str; 2] =
    ["Here is the user's editor context", "Here is a summary of changes in the user's editor context"];
/// Gemini CLI appends the files that a prompt mentions.
const REFERENCED_FILES_HEADING: &str = "\n--- Content from referenced files ---";

/// Returns what the user typed: `prompt` without injected context, and a slash command as `/name arguments`.
///
/// ```
/// let prompt = "<ide_selection>Dana,91000</ide_selection>\nFix the header";
/// assert_eq!(memtext::extract_typed_text(prompt), "Fix the header");
/// ```
pub fn extract_typed_text(prompt: &str) -> String {
    let text = remove_tagged_blocks(prompt);
    let text = text.trim();
    if EDITOR_CONTEXT_PREFIXES.iter().any(|prefix| text.starts_with(prefix)) {
        return String::new();
    }
    let has_preamble =
        PREAMBLE_HEADINGS.iter().chain(&REQUEST_HEADINGS).any(|heading| text.starts_with(heading));
    let find_request = |heading: &&str| Some(text.rsplit_once(heading)?.1);
    let request = has_preamble.then(|| REQUEST_HEADINGS.iter().find_map(find_request)).flatten();
    let steering =
        text.starts_with("User steering update:").then(|| find_element(text, "user_input")).flatten();
    let text = request.or(steering).unwrap_or(text);
    let text = text.split_once(REFERENCED_FILES_HEADING).map_or(text, |(typed, _)| typed).trim();
    format_slash_command(text).unwrap_or_else(|| text.to_owned())
}

/// Claude Code's markup for a command that has arguments.
fn format_slash_command(text: &str) -> Option<String> {
    let name = text.starts_with("<command-").then(|| find_element(text, "command-name"))??;
    let arguments = find_element(text, "command-args").filter(|arguments| !arguments.is_empty())?;
    Some(format!("/{} {arguments}", name.trim_start_matches('/')))
}

fn find_element<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0.trim())
}

/// Removes each host element that starts or ends a line. One inside a sentence or a code fence is the user's.
fn remove_tagged_blocks(text: &str) -> String {
    let (mut output, mut copied_offset, mut scanned_offset) = (String::new(), 0, 0);
    let (mut is_in_fence, last_fence_offset) = (false, memchr::memmem::rfind(text.as_bytes(), b"```"));
    // A tag without a closing tag is not searched for again, which keeps the scan linear.
    let mut tags = HOST_TAGS.to_vec();
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let after = &text[start + 1..];
        let is_opened =
            |tag: &&str| after.strip_prefix(*tag).is_some_and(|rest| rest.starts_with(['>', ' ']));
        let Some(index) = tags.iter().position(is_opened).filter(|_| start >= scanned_offset) else {
            continue;
        };
        let closing_tag = format!("</{}>", tags[index]);
        let Some((_, rest)) = after.split_once(&closing_tag) else {
            tags.swap_remove(index);
            continue;
        };
        let before = text[scanned_offset..start].trim_end_matches([' ', '\t']);
        is_in_fence ^= before.matches("```").count() % 2 == 1;
        let starts_line = before.ends_with('\n') || (before.is_empty() && scanned_offset == copied_offset);
        let ends_line = rest
            .trim_start_matches([' ', '\t'])
            .chars()
            .next()
            .is_none_or(|character| "\r\n<".contains(character));
        scanned_offset = text.len() - rest.len();
        // A fence that is never closed must not protect the context that follows the prompt.
        is_in_fence &= last_fence_offset.is_some_and(|offset| offset >= scanned_offset);
        if !is_in_fence && (starts_line || ends_line) {
            output.push_str(&text[copied_offset..start]);
            scanned_offset += usize::from(starts_line && rest.starts_with('\n'));
            copied_offset = scanned_offset;
        }
    }
    output + &text[copied_offset..]
}
