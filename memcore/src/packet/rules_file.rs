//! Renders a packet for a rules file: grouped by tag and without ages, so it changes only with the vault.

use std::collections::BTreeMap;

use super::told::Told;
use super::{Briefing, MemoryVersionRef, Packet, line};
use crate::access::Launch;
use crate::project::Workspace;
use crate::search::Filter;
use crate::types::{Error, Memory, Result, Space};
use crate::vault::Vault;

/// The number of recent memories considered for the space that remains after the rules.
const CANDIDATE_COUNT: usize = 200;
const HEADER: &str =
    "## Memory\n\nFrom Memvault. Before a task, call its tool `memory_context` for what is not here.";
/// Reserved for the line that reports omissions.
const FOOTER_BYTES: usize = 230;

impl Vault {
    /// Returns the digest for the rules file of `workspace`, which has only shareable memories. If
    /// `workspace` is `None`, returns the user-level digest, which has only personal memories.
    ///
    /// `host` is the file's only reader, if it has just one. The digest is empty if the project denies
    /// `host`.
    pub fn build_rules_file_digest(
        &self,
        workspace: Option<&Workspace>,
        host: Option<&str>,
        max_bytes: usize,
    ) -> Result<Packet> {
        let filter = match workspace {
            Some(_) => Filter { shareable: true, ..Filter::default() },
            None => Filter { space: Some(Space::Personal), ..Filter::default() },
        };
        let launch =
            Launch { workspace: workspace.cloned(), host: host.map(Into::into), ..Launch::default() };
        let briefing = Briefing {
            recent: CANDIDATE_COUNT,
            filter,
            max_bytes: usize::MAX,
            ..Briefing::for_session_start()
        };
        match self.scope(launch).packet(&briefing, &Told::default()) {
            Err(Error::ProjectAccessDenied { .. }) => Ok(Packet::default()),
            packet => Ok(render_digest(packet?, max_bytes)),
        }
    }
}

impl Packet {
    /// A rules file's `digest` without the line of any of these `versions`, and without headings that become empty.
    ///
    /// A line also matches by its text, because a teammate's vault may have rendered it under another id.
    pub fn remove_from_digest(digest: &str, versions: &[Memory]) -> String {
        let rendered: Vec<String> = versions.iter().map(format_digest_line).collect();
        let entries: Vec<_> = rendered.iter().filter_map(|line| parse_line(line)).collect();
        let is_removed = |line: &str| {
            parse_line(line)
                .is_some_and(|(id, text)| entries.iter().any(|entry| entry.0 == id || entry.1 == text))
        };
        if !digest.lines().any(is_removed) {
            return digest.to_owned();
        }
        let paragraphs = digest
            .split("\n\n")
            .map(|paragraph| paragraph.lines().filter(|line| !is_removed(line)).collect::<Vec<_>>());
        let is_empty = |lines: &Vec<&str>| lines.iter().all(|line| line.starts_with("### "));
        let kept: Vec<String> =
            paragraphs.filter(|lines| !is_empty(lines)).map(|lines| lines.join("\n")).collect();
        Some(kept.join("\n\n")).filter(|digest| digest != HEADER).unwrap_or_default()
    }
}

/// The id and the text of a memory's line.
fn parse_line(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("- [")?.split_once("] ")
}

/// Sections sort in this order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Rules,
    Tag(String),
    Other,
}

impl Section {
    fn from_memory(memory: &Memory) -> Self {
        match (&memory.rule, memory.tags.first()) {
            (Some(_), _) => Self::Rules,
            (None, Some(tag)) => Self::Tag(escape_markdown(&memtext::escape_line(tag))),
            (None, None) => Self::Other,
        }
    }

    fn format_heading(&self) -> String {
        match self {
            Self::Rules => "\n\n### Rules".into(),
            // A tag must not present its memories as rules.
            Self::Tag(tag)
                if tag
                    .split(|character: char| !character.is_alphabetic())
                    .any(|word| matches!(word, "rule" | "rules")) =>
            {
                format!("\n\n### Notes tagged \"{tag}\"")
            }
            Self::Tag(tag) => format!("\n\n### {tag}"),
            Self::Other => "\n\n### Other".into(),
        }
    }
}

fn render_digest(candidates: Packet, max_bytes: usize) -> Packet {
    let mut packet = Packet { project: candidates.project, ..Packet::default() };
    let mut sections: BTreeMap<Section, String> = BTreeMap::new();
    let mut remaining_bytes = max_bytes.saturating_sub(HEADER.len() + FOOTER_BYTES);
    let mut is_partial = candidates.memories.len() >= CANDIDATE_COUNT;
    let mut section = Section::Rules;
    for mut memory in candidates.memories {
        // The file must not depend on the contents of a reader's other spaces.
        memory.conflicts.retain(|link| link.space.is_none());
        // The older side of a conflict stays below the newer one, whatever its tags.
        let is_outdated = memory.conflicts.iter().any(|link| link.newer);
        if !is_outdated || section == Section::Rules {
            section = Section::from_memory(&memory);
        }
        let line = format_digest_line(&memory);
        let heading = if sections.contains_key(&section) { String::new() } else { section.format_heading() };
        let addition = format!("{heading}\n{line}");
        if let Some(rest) = remaining_bytes.checked_sub(addition.len()) {
            remaining_bytes = rest;
            sections.entry(section.clone()).or_default().push_str(&addition);
            packet.delivered.push(MemoryVersionRef::from_memory(&memory));
            packet.memories.push(memory);
        } else {
            is_partial = true;
            packet.omitted_rules.extend(memory.rule.map(|_| memory.id));
        }
    }
    if !sections.is_empty() {
        packet.text = sections.into_values().fold(HEADER.to_owned(), |text, section| text + &section);
        if !packet.omitted_rules.is_empty() {
            packet.text += &format!(
                "\n\n{} `memory_read` gives each.",
                line::format_omitted_rules(&packet.omitted_rules)
            );
        } else if is_partial {
            packet.text += "\n\nOther memories are left out for lack of room.";
        }
    }
    packet
}

fn format_digest_line(memory: &Memory) -> String {
    let conflict_note = if memory.conflicts.iter().any(|conflict| conflict.newer) {
        "(a newer memory disagrees) "
    } else {
        ""
    };
    let line = match memory.rule {
        Some(_) => line::format_rule_line(memory),
        None => {
            let text = memtext::truncate_text(memory.get_display_text(), line::MAX_DISPLAY_TEXT_BYTES);
            format!("- [{}] {conflict_note}{}", memory.id, memtext::escape_line(&text))
        }
    };
    escape_markdown(&line)
}

/// Some hosts include the file that `@notes.md` names, also directly after inline markup, and hide what follows `<!--`.
fn escape_markdown(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    // Markdown parsers agree on where a code span starts only before the first other inline construct.
    let plain_length =
        ["``", "\\", "<", "](", "://", "www."].iter().filter_map(|markup| line.find(markup)).min();
    let (mut word_has_at_sign, mut is_in_code) = (false, false);
    for (offset, character) in line.char_indices() {
        if character == '@' {
            let (before, after) = (&line[..offset], &line[offset + 1..]);
            let is_escaped = (offset - before.trim_end_matches('\\').len()) % 2 == 1;
            // As in `zoe@example.com` and `react@19`.
            let is_inside_word = !word_has_at_sign
                && before.ends_with(|character: char| character.is_ascii_alphanumeric())
                && after.starts_with(|character: char| character.is_ascii_alphanumeric());
            let starts_code =
                is_in_code && plain_length.is_none_or(|length| offset < length) && before.ends_with('`');
            if !(is_escaped || is_inside_word || starts_code) {
                escaped.push('\\');
            }
        }
        word_has_at_sign = character == '@' || (word_has_at_sign && !character.is_whitespace());
        is_in_code ^= character == '`';
        escaped.push(character);
    }
    escaped.replace("<!--", "<\\!--")
}
