//! Formats tool replies. Every reply names the space that was read or written.

use std::fmt::Write;

use jiff::Timestamp;
use memcore::{
    Interface, Memory, Operation, Receipt, Relation, SearchResults, Space, Status, WriteOutcome, WriteResult,
};
use memtext::escape_line;

use super::ToolResult;

/// Higher than the limit in a packet, because the search was explicit.
const MAX_FULL_TEXT_BYTES: usize = 1200;
const MAX_RELATED_BYTES: usize = 300;

pub fn format_project(project: Option<&str>) -> String {
    project.map_or_else(|| "outside any project".to_owned(), |name| format!("in project {name}"))
}

pub fn format_space(memory: &Memory, project: Option<&str>) -> String {
    match memory.space {
        Space::Project => format_project(project),
        Space::Unfiled => {
            "as unfiled: no project could be told from this session, so no project will recall it".into()
        }
        Space::Group => format!("in group {}", memory.group.as_deref().unwrap_or_default()),
        space => format!("in the {space} space"),
    }
}

pub fn format_search_results(results: &SearchResults, now: Timestamp) -> String {
    let location = format_project(results.project.as_deref());
    let mut text = match results.hits.len() {
        0 => format!("Nothing matches {location}."),
        count => format!("{} {location}:", memcli::format_count(count, "memory")),
    };
    for hit in &results.hits {
        text.extend(["\n", &hit.format_line(now, MAX_FULL_TEXT_BYTES)]);
    }
    if let Some(reason) = &results.model_unavailable {
        let _ = write!(text, "\nThis search was by keyword alone: {reason}.");
    }
    text
}

pub fn format_write_result(write_result: &WriteResult, now: Timestamp) -> ToolResult {
    let WriteResult { memory, outcome, related, project, project_id, .. } = write_result;
    let (id, kind, location) = (memory.id, memory.kind, format_space(memory, project.as_deref()));
    let is_only_pending =
        memory.pending_change.as_ref().is_some_and(|pending_change| !pending_change.with_text);
    let mut text = match (outcome, memory.status) {
        (_, Status::Deleted) => format!("Deleted [{id}] {location}. The user can restore it."),
        (WriteOutcome::Quarantined, _) => {
            let reason = memory.threat.map_or_default(|threat| threat.to_string());
            format!(
                "Stored [{id}] {location}, but quarantined: {reason}. It is out of recall until the user reviews it."
            )
        }
        _ if is_only_pending => format!("[{id}] {location} is unchanged for now."),
        (WriteOutcome::Duplicate, _) => format!("Already stored as [{id}] {location}."),
        (WriteOutcome::Updated, _) => format!("Updated [{id}] {location}."),
        _ => format!("Stored {kind} [{id}] {location}."),
    };
    if memory.text.contains("[redacted:") {
        text += " Secrets in it were redacted.";
    }
    if memory.pending_change.is_some() && memory.status == Status::Active {
        text += " A change to the rules needs the user's word, so it waits for them in `memvault review`. Tell them.";
    }
    for (other, relation) in related {
        let old = other.id;
        let advice = match relation {
            Relation::Corrects => "It replaces:".to_owned(),
            Relation::Conflict(difference) if other.space != memory.space => format!(
                "It conflicts with this {} memory ({difference}). Both will be recalled until the user reviews them:",
                other.space
            ),
            Relation::Conflict(difference) => format!(
                "It conflicts with this one ({difference}), and both will be recalled. \
                 If only the new one is true, call memory_delete with id {old}:"
            ),
            Relation::Restates => "It restates:".to_owned(),
            _ => "Related:".to_owned(),
        };
        let _ = write!(text, "\n{advice}\n{}", other.format_line(now, MAX_RELATED_BYTES));
    }
    let receipt = Receipt::from_memories(Interface::Mcp, Operation::Write, *project_id, [memory]);
    ToolResult { text, receipt: receipt.with_related(related.iter().map(|(other, _)| other)) }
}

/// Formats `memory` with all its fields, followed by its text.
pub fn format_memory(memory: &Memory, project: Option<&str>) -> String {
    let mut text =
        format!("[{}] {}, {}, {}", memory.id, memory.kind, memory.status, format_space(memory, project));
    for (name, value) in memcli::list_memory_fields(memory) {
        let _ = write!(text, "\n{name}: {}", escape_line(&value));
    }
    text + &quote_text(&memory.text)
}

/// Escapes `text` and quotes each line, so that no line can be mistaken for a field or a heading.
pub fn quote_text(text: &str) -> String {
    memtext::escape_multiline(text).lines().flat_map(|line| ["\n> ", line]).collect()
}
