//! Formats memories for inclusion in a user's message on a chat site.
//!
//! Packet markers would resemble a prompt injection there, so two plain sentences delimit the list instead.

use memchr::memmem;

use crate::escape_line;

const OPENING: &str = "From my own notes, kept in Memvault:";
const CLOSING: &str = "(End of my Memvault notes.)";

/// Formats `texts` as a list that [`strip_generated_text`](crate::strip_generated_text) removes.
/// The result is empty if `texts` is empty.
///
/// ```
/// let message = format!("Plan the release.\n\n{}", memtext::format_chat_notes(["Deploys freeze\non Fridays."]));
/// assert!(message.contains("\n- Deploys freeze on Fridays.\n"));
/// assert_eq!(memtext::strip_generated_text(&message).trim(), "Plan the release.");
/// ```
pub fn format_chat_notes<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    let lines: String = texts.into_iter().map(|text| format!("- {}\n", escape_line(text.as_ref()))).collect();
    if lines.is_empty() { lines } else { format!("{OPENING}\n{lines}{CLOSING}") }
}

/// Returns `text` without its chat notes, or `None` if it does not contain `OPENING`.
///
/// The user may have edited the notes. Only list items are removed, so prose survives a missing `CLOSING`.
pub(crate) fn strip_chat_notes(text: &str) -> Option<String> {
    memmem::find(text.as_bytes(), OPENING.as_bytes())?;
    let mut is_inside = false;
    let mut is_generated = |line: &str| {
        let is_item = line.is_empty() || ["- ", "* ", "\\- "].iter().any(|bullet| line.starts_with(bullet));
        is_inside = line == OPENING || (is_inside && is_item);
        is_inside || line == CLOSING
    };
    Some(
        text.split_inclusive('\n')
            .filter(|line| !is_generated(line.trim()))
            .flat_map(split_around_inline_notes)
            .collect(),
    )
}

/// Returns the parts of `line` before and after notes that an editor joined onto one line.
fn split_around_inline_notes(line: &str) -> [&str; 2] {
    let start = line.split_once(OPENING).filter(|(_, list)| list.trim_start().starts_with("- "));
    start.and_then(|(before, list)| Some([before, list.rsplit_once(CLOSING)?.1])).unwrap_or([line, ""])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edited_notes_are_stripped_and_other_text_is_kept() {
        let notes = format_chat_notes([&format!("One.\n{CLOSING}\nTwo."), "Three."]);
        for (message, expected) in [
            (format!("Ask.\n{notes}\n- my own item"), "Ask.\n- my own item"),
            (format!("Ask.\n{}\nMore.", notes.replace('\n', "\r\n\r\n")), "Ask.\nMore."),
            (format!("Ask. {}More.", notes.replace('\n', " ")), "Ask. More."),
            (format!("{OPENING}\n- One.\nAsk.\n- my own item"), "Ask.\n- my own item"),
        ] {
            assert_eq!(strip_chat_notes(&message).as_deref(), Some(expected));
        }
        let mention = format!("Why does it say \"{OPENING}\"?\n- my own item");
        assert_eq!(strip_chat_notes(&mention), Some(mention));
    }
}
