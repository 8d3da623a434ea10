//! Formats memories for a terminal. All stored text is escaped.

use std::fmt::Write as _;
use std::io::Write as _;

use console::{Term, style};
use jiff::Timestamp;
use memcore::{Memory, Space, Status};
use memtext::{escape_line, escape_multiline};

const INDENT: &str = "    ";

pub fn print_text(text: &str) -> anyhow::Result<()> {
    if !text.is_empty() {
        writeln!(std::io::stdout(), "{}", text.trim_end_matches('\n'))?;
    }
    Ok(())
}

/// Formats `memory` as one line: truncated to the width on a terminal, complete in a pipe.
pub fn format_row(memory: &Memory, is_weak: bool, now: Timestamp) -> String {
    let badges = [
        (memory.space != Space::Project, memory.space.as_str()),
        (memory.local, "local"),
        (memory.status != Status::Active, memory.status.as_str()),
        (memory.rule.is_some(), "rule"),
        (memory.pending_change.is_some(), "waiting"),
        (memory.conflicts.iter().any(|conflict| conflict.newer), "conflict: older"),
        (memory.conflicts.iter().any(|conflict| !conflict.newer), "conflict: newer"),
        (is_weak, "weak"),
        (memory.drift.is_some(), &memory.drift.as_ref().map_or_default(ToString::to_string)),
    ];
    let mut row = format!(
        "{}  {:<10} {:>4}  ",
        style(memory.id).cyan(),
        memory.kind.as_str(),
        style(memcore::format_age(memory.time, now)).dim()
    );
    for (_, badge) in badges.iter().filter(|(applies, _)| *applies) {
        let _ = write!(row, "{} ", style(format!("[{badge}]")).yellow());
    }
    row = match get_terminal_width() {
        Some(width) => {
            console::truncate_str(&(row + &escape_line(memory.get_display_text())), width, "…").into_owned()
        }
        None => row + &escape_line(&memory.text),
    };
    if let Some(replaced) = memory.drift.as_ref().and_then(|drift| drift.replaced.as_ref()) {
        let _ = write!(row, "\n{INDENT}{} {}", style("before that branch:").dim(), escape_line(replaced));
    }
    row
}

fn get_terminal_width() -> Option<usize> {
    static WIDTH: std::sync::OnceLock<Option<usize>> = std::sync::OnceLock::new();
    *WIDTH.get_or_init(|| Term::stdout().size_checked().map(|(_, columns)| columns.into()))
}

/// Formats `memory` as a heading followed by its full, indented text.
pub fn format_memory(memory: &Memory, now: Timestamp) -> String {
    let Memory { id, kind, space, status, .. } = memory;
    let local = if memory.local { ", local" } else { "" };
    let metadata = format!("{kind}, {status}, {space}{local}, {}", memcore::format_age(memory.time, now));
    format!("{}  {}\n{}", style(id).cyan(), style(metadata).dim(), indent_text(&memory.text))
}

pub fn indent_text(text: &str) -> String {
    escape_multiline(text).lines().flat_map(|line| [INDENT, line, "\n"]).collect()
}

/// Formats `fields` as two columns of names and values.
pub fn format_fields<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let fields: Vec<_> = fields.into_iter().collect();
    let width = fields.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    fields
        .iter()
        .map(|(name, value)| format!("{}  {}\n", style(format!("{name:<width$}")).dim(), escape_line(value)))
        .collect()
}
