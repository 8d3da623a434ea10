//! Formats a memory as one line for a model. The text is escaped and last, so it cannot imitate metadata.

use std::fmt::Write;

use jiff::Timestamp;

use crate::search::Hit;
use crate::types::{Id, Memory, Space, Status};

/// A summary that a caller wrote may be long.
pub(super) const MAX_DISPLAY_TEXT_BYTES: usize = 600;
const MAX_NAMED_RULES: usize = 12;

impl Memory {
    /// Returns `- [id] decision, 3d: text`. A text longer than `max_bytes` is replaced by its summary.
    pub fn format_line(&self, now: Timestamp, max_bytes: usize) -> String {
        format_memory_line(self, false, now, max_bytes)
    }
}

impl Hit {
    /// Like [`Memory::format_line`], and marks a weak match.
    pub fn format_line(&self, now: Timestamp, max_bytes: usize) -> String {
        format_memory_line(&self.memory, self.weak, now, max_bytes)
    }
}

fn format_memory_line(memory: &Memory, is_weak: bool, now: Timestamp, max_bytes: usize) -> String {
    let fits = memory.text.len() <= max_bytes;
    let text = if fits {
        memory.text.as_str().into()
    } else {
        memtext::truncate_text(memory.get_display_text(), MAX_DISPLAY_TEXT_BYTES)
    };
    let mut line =
        format!("- [{}] {}, {}", memory.id, memory.kind, crate::types::format_age(memory.time, now));
    let notes = [
        (memory.space != Space::Project, memory.space.as_str()),
        (memory.status != Status::Active, memory.status.as_str()),
        (memory.rule.is_some(), "rule"),
        (
            memory.pending_change.as_ref().is_some_and(|pending_change| pending_change.with_text),
            "not approved by the user",
        ),
        (is_weak, "weak match"),
        (text != memory.text, "summary"),
    ];
    notes.iter().filter(|(applies, _)| *applies).for_each(|(_, note)| line.extend([", ", note]));
    if let Some(drift) = &memory.drift {
        let _ = write!(line, ", {drift}");
    }
    for conflict in memory.conflicts.iter().rev().take(3) {
        let _ = write!(
            line,
            ", conflicts with {} {}",
            if conflict.newer { "newer" } else { "older" },
            conflict.id
        );
    }
    let _ = write!(line, ": {}", memtext::escape_line(&text));
    if let Some(replaced) = memory.drift.as_ref().and_then(|drift| drift.replaced.as_ref()) {
        let replaced = memtext::escape_line(&memtext::truncate_text(replaced, MAX_DISPLAY_TEXT_BYTES));
        let _ = write!(line, "\n  before that branch, and maybe still true here: {replaced}");
    }
    line
}

/// Formats `rule` untruncated and without an age, so that a rules file changes only when its rules do.
pub(super) fn format_rule_line(rule: &Memory) -> String {
    let drift_note = rule.drift.as_ref().map_or_default(|drift| format!("{drift}: "));
    let conflict_note =
        if rule.conflicts.iter().any(|link| link.newer) { "(a newer rule disagrees) " } else { "" };
    format!("- [{}] {drift_note}{conflict_note}{}", rule.id, memtext::escape_line(&rule.text))
}

/// Lists the ids of the `rules` that did not fit, so that the model can request them.
pub(super) fn format_omitted_rules(rules: &[Id]) -> String {
    let named: Vec<String> = rules.iter().take(MAX_NAMED_RULES).map(Id::to_string).collect();
    let more = if rules.len() > named.len() { " and others" } else { "" };
    format!("Rules left out for lack of room: {} ({}{more}).", rules.len(), named.join(", "))
}
