//! The `curate` toolset: extracts memories from files and history, compares them, and enriches stored ones.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use memcli::format_count;
use memcore::curation::{Enrichment, ExtractionSource};
use memcore::{Id, NewMemory, Operation};

use super::ParameterType::{Boolean, Integer, Kind, OneOf, Text, TextList};
use super::{Tool, ToolContext, ToolResult, reply};
use crate::arguments::create_missing_argument_error;

const DEFAULT_CANDIDATE_LIMIT: usize = 30;
const DEFAULT_PENDING_LIMIT: usize = 10;
const MAX_LIMIT: usize = 100;
const MAX_ITEM_BYTES: usize = 2000;
const MAX_RELATED_BYTES: usize = 600;

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "memory_status",
        description: "Count this project's memories and what waits, and say how search works.",
        parameters: &[],
        required: &[],
        is_write: false,
        handler: get_status,
    },
    Tool {
        name: "memory_check",
        description: "Find the memories that a text duplicates, corrects or conflicts with. Writes nothing.",
        parameters: &[("content", Text, ""), ("block", Text, "")],
        required: &["content"],
        is_write: false,
        handler: check_memory,
    },
    Tool {
        name: "memory_extract",
        description: "Offer candidate memories, each with its evidence. Writes nothing.",
        parameters: &[
            ("file", Text, "A file inside the workspace. Omit to draw on past sessions."),
            ("session", Text, "Id of a past session or turn. Default: the latest five."),
            ("limit", Integer, "Default 30."),
        ],
        required: &[],
        is_write: false,
        handler: extract_candidates,
    },
    Tool {
        name: "memory_accept",
        description: "Store chosen candidates from memory_extract. To reword one, use remember.",
        parameters: &[("ids", TextList, ""), ("block", Text, "")],
        required: &["ids"],
        is_write: true,
        handler: accept_candidates,
    },
    Tool {
        name: "enrich_pending",
        description: "List memories that need a translation into English, a summary or a kind from you.",
        parameters: &[
            ("need", OneOf(&["translation", "summary", "kind"]), ""),
            ("limit", Integer, "Default 10."),
        ],
        required: &[],
        is_write: false,
        handler: list_enrichment_tasks,
    },
    Tool {
        name: "enrich_apply",
        description: "Give a memory what it needs, as a new version.",
        parameters: &[
            ("id", Text, ""),
            ("kind", Kind, ""),
            ("summary", Text, "One line."),
            ("translation", Text, "In English. It is added below the original."),
            ("relink", Boolean, "Instead, look for conflicts among all memories anew."),
        ],
        required: &[],
        is_write: true,
        handler: apply_enrichment,
    },
];

fn get_status(context @ ToolContext { scope, .. }: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let (counts, model) = (scope.get_counts()?, scope.get_vault().get_model_status()?);
    let search = model
        .problem
        .map_or("keywords and meaning".into(), |reason| format!("keywords only, because {reason}"));
    let text = format!(
        "{} {}, and {} personal, with {} among them.\nWaiting for the user's review: {}.\n{}.\nSearch is by {search}.",
        format_count(counts.project, "memory"),
        context.format_location()?,
        counts.personal,
        format_count(counts.rules, "rule"),
        counts.review,
        scope.list_enrichment_tasks(None, 0)?.format_counts(),
    );
    context.build_result(Operation::Note, text, [])
}

fn check_memory(
    context @ ToolContext { scope, arguments, .. }: &ToolContext<'_>,
) -> anyhow::Result<ToolResult> {
    let content = arguments.get_string("content")?.ok_or_else(|| create_missing_argument_error("content"))?;
    let comparison = scope
        .compare_memory(NewMemory { block: arguments.get_non_blank_string("block")?, ..content.into() })?;
    let duplicate = comparison.duplicate.iter().map(|memory| (memory, "duplicate".to_owned()));
    let related = comparison.related.iter().map(|(memory, relation)| (memory, relation.to_string()));
    let (matches, now): (Vec<_>, _) =
        (duplicate.chain(related).collect(), scope.get_vault().get_current_time());
    let mut text = format!(
        "Nothing was written. It is like {} {}.",
        format_count(matches.len(), "memory"),
        context.format_location()?
    );
    for (memory, relation_label) in &matches {
        write!(text, "\n{relation_label}:\n{}", memory.format_line(now, MAX_RELATED_BYTES))?;
    }
    context.build_result(Operation::Recall, text, matches.iter().map(|(memory, _)| *memory))
}

fn extract_candidates(
    context @ ToolContext { scope, arguments, .. }: &ToolContext<'_>,
) -> anyhow::Result<ToolResult> {
    let limit = arguments.parse_optional("limit")?.unwrap_or(DEFAULT_CANDIDATE_LIMIT).min(MAX_LIMIT);
    let candidates = match arguments.get_non_blank_string("file")? {
        Some(file) => {
            let (name, text, is_private) = memcli::read_workspace_file(scope, Path::new(&file))?;
            scope.extract_suggestions(
                ExtractionSource::File { name: &name, text: &text, private: is_private },
                limit,
            )?
        }
        None => context
            .base_scope
            .extract_suggestions(ExtractionSource::History(arguments.parse_optional("session")?), limit)?,
    };
    let mut text = format!(
        "{} not yet stored {}.",
        format_count(candidates.len(), "candidate"),
        context.format_location()?
    );
    for candidate in candidates {
        write!(text, "\n{}", memtext::truncate_text(&candidate.format_line(), MAX_ITEM_BYTES))?;
        context.borrow_state().candidates.insert(candidate.id, candidate);
    }
    context.build_result(Operation::Note, text, [])
}

fn accept_candidates(
    context @ ToolContext { scope, arguments, .. }: &ToolContext<'_>,
) -> anyhow::Result<ToolResult> {
    let find_candidate = |id: &String| {
        let candidate = context.borrow_state().candidates.get(&id.parse::<Id>()?).cloned();
        candidate.with_context(|| format!("memory_extract has offered no candidate {id}"))
    };
    let selected = arguments
        .get_string_list("ids")?
        .unwrap_or_default()
        .iter()
        .map(find_candidate)
        .collect::<anyhow::Result<Vec<_>>>()?;
    ensure!(!selected.is_empty(), create_missing_argument_error("ids"));
    let block = arguments.get_non_blank_string("block")?;
    let write_result = scope.accept_suggestions(&selected, block.as_deref())?;
    let replies: Vec<_> = write_result
        .iter()
        .map(|write_result| {
            reply::format_write_result(write_result, scope.get_vault().get_current_time()).text
        })
        .collect();
    let related =
        write_result.iter().flat_map(|write_result| &write_result.related).map(|(memory, _)| memory);
    let tool_result = context.build_result(
        Operation::Write,
        replies.join("\n"),
        write_result.iter().map(|write_result| &write_result.memory),
    )?;
    Ok(ToolResult { receipt: tool_result.receipt.with_related(related), ..tool_result })
}

fn list_enrichment_tasks(
    context @ ToolContext { scope, arguments, .. }: &ToolContext<'_>,
) -> anyhow::Result<ToolResult> {
    let limit = arguments.parse_optional("limit")?.unwrap_or(DEFAULT_PENDING_LIMIT).min(MAX_LIMIT);
    let queue = scope.list_enrichment_tasks(arguments.parse_optional("need")?, limit)?;
    let tasks = queue.pending.iter();
    let lines: String = tasks.clone().map(|task| format!("\n{}", task.format_line(MAX_ITEM_BYTES))).collect();
    context.build_result(
        Operation::Recall,
        format!("{}, {}.{lines}", queue.format_counts(), context.format_location()?),
        tasks.map(|task| &task.memory),
    )
}

fn apply_enrichment(
    context @ ToolContext { scope, arguments, .. }: &ToolContext<'_>,
) -> anyhow::Result<ToolResult> {
    if arguments.parse_optional("relink")? == Some(true) {
        ensure!(arguments.get_non_blank_string("id")?.is_none(), "give `id` or `relink`, not both");
        let text = format!(
            "Found {} {}.",
            format_count(
                scope.redetect_conflicts().context(memcli::RELINK_ERROR_CONTEXT)?.len(),
                "new conflict"
            ),
            context.format_location()?
        );
        return context.build_result(Operation::Write, text, []);
    }
    let enrichment = Enrichment {
        kind: arguments.parse_optional("kind")?,
        summary: arguments.get_string("summary")?,
        translation: arguments.get_string("translation")?,
    };
    Ok(reply::format_write_result(
        &scope.enrich_memory(arguments.parse_required("id")?, enrichment)?,
        scope.get_vault().get_current_time(),
    ))
}
