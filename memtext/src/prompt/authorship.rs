//! Distinguishes text that the user typed from pasted text and text that a host added.

use crate::markers::{BEGIN, END};
use crate::phrase_match::contains_word;
use crate::sentences::split_sentences;

/// Prefixes of the prompts that hosts and hooks generate.
#[rustfmt::skip]
const GENERATED_PROMPT_PREFIXES: &[&str] = &[
    "<task-notification", "<command-", "<local-command-", "<bash-", "<hook_prompt", "<subagent_notification",
    "<system_notification", "<teammate-message", "<turn_aborted", "<user_shell_command", "<user_action",
    "Stop hook feedback:", "[Request interrupted", "Caveat: The messages below", "System: Please continue",
    "This session is being continued from a previous conversation", "Another language model started to solve",
    "## Memory Writing Agent", "# AGENTS.md instructions for",
];
/// Tags that enclose the context that a host adds to a user's prompt.
#[rustfmt::skip]
pub(super) const HOST_TAGS: &[&str] = &[
    "system-reminder", "system_reminder", "hook_context", "environment_context", "user_instructions", "ide_selection",
    "ide_opened_file", "current_datetime", "session_context", "ide_diagnostics", "user-prompt-submit-hook",
    "local-command-caveat", "preview-annotation-context", "page-comment-context", "attached_files", "additional_data",
];
/// Users type before or after pasted text, so only this many bytes at each end are scanned.
const BYTES_AT_EACH_END: usize = 2_000;

/// Whether a host or a hook generated `prompt`: a task notification, a stop continuation, a slash command
/// wrapper, or host context only.
///
/// A prompt that starts with a packet counts as generated, so strip packets first if a host may have
/// prepended one to the user's text.
pub fn is_generated_prompt(prompt: &str) -> bool {
    let typed = skip_host_context(prompt);
    (typed.is_empty() && !prompt.trim().is_empty())
        || typed.strip_prefix('[').is_some_and(|rest| rest.starts_with(BEGIN))
        || GENERATED_PROMPT_PREFIXES.iter().any(|prefix| typed.starts_with(prefix))
}

fn skip_host_context(prompt: &str) -> &str {
    let mut rest = prompt.trim_start();
    while let Some(tag) = find_leading_host_tag(rest) {
        rest = rest.split_once(&format!("</{tag}>")).map_or("", |(_, after)| after.trim_start());
    }
    rest
}

fn find_leading_host_tag(text: &str) -> Option<&'static str> {
    let name = text.strip_prefix('<')?;
    HOST_TAGS.iter().copied().find(|tag| name.starts_with(tag))
}

/// Returns the sentences of `prompt` that the user appears to have typed.
pub(super) fn list_typed_sentences(prompt: &str) -> Vec<&str> {
    if is_generated_prompt(prompt) {
        return Vec::new();
    }
    let prompt = skip_host_context(prompt);
    let (head, rest) = prompt.split_at(prompt.floor_char_boundary(BYTES_AT_EACH_END));
    let (middle, tail) =
        rest.split_at(rest.floor_char_boundary(rest.len().saturating_sub(BYTES_AT_EACH_END)));
    if middle.is_empty() {
        return filter_typed_lines(prompt, false).flat_map(split_sentences).collect();
    }
    let fence_count =
        memchr::memmem::find_iter(&prompt.as_bytes()[..head.len() + middle.len()], "```").count();
    filter_typed_lines(head, false)
        .chain(filter_typed_lines(tail, fence_count % 2 == 1))
        .flat_map(split_sentences)
        .collect()
}

fn filter_typed_lines(text: &str, mut in_fence: bool) -> impl Iterator<Item = &str> {
    let mut open_tag = None;
    text.lines().filter(move |line| {
        let fence_count =
            line.matches("```").count() + line.matches("~~~").count() + line.matches("\"\"\"").count();
        let in_packet = line.contains(BEGIN).then_some(END);
        let was_open = open_tag.or(in_packet).is_some();
        open_tag = match open_tag {
            Some(closing) => (!line.contains(closing)).then_some(closing),
            None => find_leading_host_tag(line).filter(|tag| line.matches(tag).count() == 1).or(in_packet),
        };
        in_fence ^= fence_count % 2 == 1;
        !(in_fence || fence_count > 0 || was_open || is_pasted_line(line))
    })
}

fn is_pasted_line(line: &str) -> bool {
    const LEVELS: &str = "error warning warn info debug trace fatal panic hint help";
    let first_word = line.split([' ', ':', '[']).next().unwrap_or_default();
    let is_log =
        line[first_word.len()..].starts_with([':', '[']) || first_word.chars().all(char::is_uppercase);
    let starts_with_time =
        first_word.starts_with(|character: char| character.is_ascii_digit()) && first_word.len() > 3;
    line.starts_with("    ")
        || line.starts_with(['\t', '+'])
        || line.trim_start().starts_with(['>', '<', '{', '[', '|', '$', '#', '@'])
        || ["//", "/*", "-- "].iter().any(|comment| line.trim_start().starts_with(comment))
        || line.trim_end().ends_with(['{', '}', ';'])
        || starts_with_time
        || (is_log && contains_word(LEVELS, &first_word.to_ascii_lowercase()))
}
