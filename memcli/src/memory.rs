//! Parses times and formats memory fields, for both users and models.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use memcore::{Id, Memory, Provenance, Space};

/// Calls [`memcore::parse_time`] with the system time zone.
pub fn parse_time(text: &str, now: Timestamp) -> memcore::Result<Timestamp> {
    memcore::parse_time(text, &now.to_zoned_datetime(TimeZone::system()))
}

/// Calls [`memcore::parse_time_range`] with the system time zone.
pub fn parse_time_range(text: &str, now: Timestamp) -> memcore::Result<Range<Timestamp>> {
    memcore::parse_time_range(text, &now.to_zoned_datetime(TimeZone::system()))
}

/// Formats `time` with minute precision in the system time zone.
pub fn format_local_time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// Returns the non-empty fields of `memory` as names and values, except id, kind, status, space and text.
/// The caller must escape the values.
pub fn list_memory_fields(memory: &Memory) -> Vec<(&'static str, String)> {
    let format_ids = |format_ids: &[Id]| format_ids.iter().map(Id::to_string).collect::<Vec<_>>().join(", ");
    let unwrap_text = |value: &Option<String>| value.clone().unwrap_or_default();
    let Provenance { author, host, commit, branch, source, .. } = &memory.provenance;
    let commit = commit.as_deref().map(|commit| commit.chars().take(10).collect());
    let origin = [("for", author), ("by", host), ("on", branch), ("at", &commit)];
    let origin: Vec<_> = origin
        .iter()
        .filter_map(|(preposition, value)| Some(format!("{preposition} {}", value.as_ref()?)))
        .collect();
    let rule = memory.rule.as_ref().map(|rule| match &rule.audience[..] {
        [] => format!("priority {}", rule.priority),
        audience => format!("priority {}, for {}", rule.priority, audience.join(", ")),
    });
    let conflicts = memory.conflicts.iter().map(|conflict| {
        format!(
            "{} ({}, {})",
            conflict.id,
            if conflict.newer { "newer" } else { "older" },
            conflict.difference
        )
    });
    let drift = memory.drift.as_deref();
    let mut fields = vec![
        ("stated", format_local_time(memory.time)),
        ("written", origin.join(" ")),
        ("source", unwrap_text(source)),
        ("summary", unwrap_text(&memory.summary)),
        ("rule", unwrap_text(&rule)),
        ("tags", memory.tags.join(", ")),
        ("files", memory.files.join(", ")),
        ("code", drift.map_or_default(ToString::to_string)),
        ("before that branch", drift.and_then(|drift| drift.replaced.clone()).unwrap_or_default()),
        ("block", unwrap_text(&memory.block)),
        ("replaces", format_ids(&memory.replaces)),
        ("replaced by", format_ids(memory.replaced_by.as_slice())),
        ("reason", unwrap_text(&memory.reason)),
        ("conflicts with", conflicts.collect::<Vec<_>>().join(", ")),
        ("restates", format_ids(&memory.restates)),
    ];
    fields.retain(|(_, value)| !value.is_empty());
    fields
}

/// Formats the space of `memory`, with the name of its group or of `project`.
pub fn format_space(memory: &Memory, project: Option<&str>) -> String {
    format_space_name(memory.space, memory.group.as_deref().or(project))
}

/// Formats `space`, with the `name` of its project or group.
pub fn format_space_name(space: Space, name: Option<&str>) -> String {
    match (space, name) {
        (space @ (Space::Project | Space::Group), Some(name)) => format!("{space} {name}"),
        (space, _) => format!("the {space} space"),
    }
}

/// Tells the user how to find and move unfiled memories.
pub const UNFILED_ADVICE: &str = "No project recalls what is unfiled. `memvault list --space unfiled` shows it, and \
    `memvault move ID --to project`, in a project directory, moves it there.";
