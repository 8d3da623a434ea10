//! Prints the results of the commands that write memories.

use std::fmt::Write;

use console::style;
use memcore::{Interface, Operation, Receipt, Relation, Space, Status, WriteOutcome, WriteResult};
use serde_json::{Value, json};

use crate::context::CommandContext;
use crate::format;

/// Prints `write_result` and records its receipt. `update_label` is the verb for an updated memory.
pub fn report_write(
    context: &CommandContext,
    update_label: &str,
    write_result: &WriteResult,
) -> anyhow::Result<()> {
    let WriteResult { memory, outcome, related, project, project_id, .. } = write_result;
    context.record_receipt(Receipt::from_memories(Interface::Cli, Operation::Write, *project_id, [memory]));
    let ids: Vec<_> = related.iter().map(|(other, _)| other.id).collect();
    let shared_copies = context.scope.list_shared_copies(write_result)?;
    let json = json!({
        "id": memory.id, "outcome": outcome, "related": ids,
        "kind": memory.kind, "status": memory.status, "space": memory.space, "project": project,
        "shared_copies": shared_copies,
    });
    context.print_report(&json, || format_write_result(context, update_label, write_result))?;
    for copy in &shared_copies {
        let (holders, via) = if copy.in_repository {
            ("the team still has", "")
        } else {
            ("your other machines still have", " --via DIR")
        };
        memcli::print_note(format_args!(
            "{holders} the exported copy of {id}: \"{text}\". `memvault sync withdraw {id}{via}` deletes it \
             there and keeps yours; the files that were exported, and git's history, keep the text",
            id = copy.id,
            text = memtext::escape_line(&memtext::truncate_text(&copy.text, 200)),
        ));
    }
    if memory.space == Space::Unfiled && *outcome == WriteOutcome::Added {
        memcli::print_note(format_args!(
            "no project recalls it; from a project directory, run `memvault move {} --to project`",
            memory.id
        ));
    }
    context.run_maintenance();
    Ok(())
}

fn format_write_result(
    context: &CommandContext,
    update_label: &str,
    WriteResult { memory, outcome, related, project, .. }: &WriteResult,
) -> String {
    let (id, location) = (style(memory.id).cyan(), memcli::format_space(memory, project.as_deref()));
    let kind_label = if memory.rule.is_some() { "rule" } else { memory.kind.as_str() };
    let mut text = match outcome {
        WriteOutcome::Duplicate => {
            format!("Nothing changed: {id} is already {} in {location}.", memory.status)
        }
        WriteOutcome::Updated => format!("{update_label} {id} in {location}."),
        _ => format!("Added {kind_label} {id} to {location}."),
    };
    if memory.text.contains("[redacted:") {
        text += " Secrets in it were redacted.";
    }
    if let Some(threat) = memory.threat.filter(|_| memory.status == Status::Quarantined) {
        let _ = write!(
            text,
            "\nIt is quarantined: {threat}. No agent sees it before `memvault review approve {id}`."
        );
    }
    for (other, relation) in related {
        let heading = match relation {
            Relation::Corrects => {
                format!("It replaces this one (undo with `memvault restore {}`):", other.id)
            }
            Relation::Conflict(difference) => {
                format!(
                    "It conflicts with this one ({difference}). If the new one is right, run `memvault review approve {}`:",
                    memory.id
                )
            }
            Relation::Restates => "It restates:".to_owned(),
            _ => "Related:".to_owned(),
        };
        let _ = write!(
            text,
            "\n{heading}\n{}",
            format::format_row(other, false, context.get_vault().get_current_time())
        );
    }
    text
}

/// Prints one row for each result in `written`.
pub fn report_written(context: &CommandContext, written: &[WriteResult]) -> anyhow::Result<()> {
    let json = written.iter().map(|written| json!({"id": written.memory.id, "outcome": written.outcome}));
    context.print_report(&json!({"written": json.collect::<Value>()}), || {
        let format_row = |written: &WriteResult| {
            format::format_row(&written.memory, false, context.get_vault().get_current_time())
        };
        written.iter().map(|written| format!("{:<11} {}\n", written.outcome, format_row(written))).collect()
    })
}
