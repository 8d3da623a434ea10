//! The `core` toolset. Its `tools/list` entries stay under 4,000 bytes, since a model reads them every turn.

use anyhow::Context;
use memcore::{
    Briefing, Filter, Gate, Interface, MemoryPatch, NewMemory, Operation, Query, Receipt, Rule, Told,
};

use super::ParameterType::{Boolean, Integer, Kind, OneOf, Text, TextList};
use super::{Tool, ToolContext, ToolResult, reply};
use crate::arguments::create_missing_argument_error;

const DEFAULT_LIMIT: usize = 5;
const MAX_LIMIT: usize = 50;

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "memory_search",
        description: "Search the user's memory of this project: decisions, gotchas, preferences, procedures. \
            Returns nothing when nothing matches.",
        parameters: &[
            ("query", Text, "A question, keywords, a path or an error. Omit for the most recent."),
            ("mode", OneOf(&["hybrid", "keyword", "semantic"]), ""),
            ("kind", Kind, ""),
            ("tags", TextList, "All must match."),
            ("block", Text, ""),
            ("status", OneOf(&["active", "superseded", "deleted"]), ""),
            ("since", Text, "A date, or an age such as 7d."),
            ("limit", Integer, "Default 5, at most 50."),
        ],
        required: &[],
        is_write: false,
        handler: search_memories,
    },
    Tool {
        name: "memory_context",
        description: "Get the user's standing rules and the memories that matter for a task. Call once when starting.",
        parameters: &[("task", Text, "What you are about to do.")],
        required: &[],
        is_write: false,
        handler: get_context,
    },
    Tool {
        name: "remember",
        description: "Store one lasting fact, decision, preference or gotcha for every later session and agent.",
        parameters: &[
            ("content", Text, "Self-contained, with the reason."),
            ("kind", Kind, ""),
            ("summary", Text, "One line, for a long content."),
            ("tags", TextList, ""),
            ("files", TextList, "Files it is about."),
            ("block", Text, "Its domain, such as auth-service."),
            ("group", Text, "Store it in this bound group instead."),
            ("source", Text, "Where you learned it."),
            ("replaces", Text, "Id of the memory that this corrects."),
            ("reason", Text, "Why that one is replaced."),
            ("always", Boolean, "A rule for every session. Only if the user asked for one."),
            ("priority", Integer, "Among rules, higher first."),
        ],
        required: &["content"],
        is_write: true,
        handler: store_memory,
    },
    Tool {
        name: "memory_read",
        description: "Read a memory in full, with its origin and lineage.",
        parameters: &[("id", Text, "")],
        required: &["id"],
        is_write: false,
        handler: read_memory,
    },
    Tool {
        name: "memory_update",
        description: "Fix a memory in place. If the fact itself changed, use remember with replaces.",
        parameters: &[
            ("id", Text, ""),
            ("content", Text, ""),
            ("kind", Kind, ""),
            ("summary", Text, ""),
            ("tags", TextList, ""),
            ("files", TextList, ""),
            ("block", Text, ""),
            ("always", Boolean, ""),
            ("priority", Integer, ""),
        ],
        required: &["id"],
        is_write: true,
        handler: update_memory,
    },
    Tool {
        name: "memory_delete",
        description: "Take a wrong memory out of recall. The user can restore it.",
        parameters: &[("id", Text, "")],
        required: &["id"],
        is_write: true,
        handler: delete_memory,
    },
];

fn search_memories(
    ToolContext { scope, arguments, is_subagent, .. }: &ToolContext<'_>,
) -> anyhow::Result<ToolResult> {
    let now = scope.get_vault().get_current_time();
    let since = arguments.get_non_blank_string("since")?;
    let since = since.map(|since| memcli::parse_time(&since, now).context("in `since`")).transpose()?;
    let limit = arguments.parse_optional("limit")?.unwrap_or(DEFAULT_LIMIT);
    anyhow::ensure!(limit > 0, "`limit` must be at least 1");
    let filter = Filter {
        kinds: arguments.parse_optional("kind")?.into_iter().collect(),
        tags: arguments.get_string_list("tags")?.unwrap_or_default(),
        block: arguments.get_non_blank_string("block")?,
        status: arguments.parse_optional("status")?.unwrap_or_default(),
        since,
        ..Filter::default()
    };
    let text = arguments.get_string("query")?.unwrap_or_default();
    let mode = arguments.parse_optional("mode")?.unwrap_or_default();
    let mut results = scope.search(Query { mode, limit: limit.min(MAX_LIMIT), filter, ..text.into() })?;
    // A rule for other agents would be taken as an instruction. Only its id is returned, to allow editing.
    let host = scope.get_launch().host.as_deref();
    let excluded_hits = results.hits.extract_if(.., |hit| !hit.memory.is_for_agent(host, *is_subagent));
    let excluded_ids: Vec<_> = excluded_hits.map(|hit| hit.memory.id.to_string()).collect();
    let mut text = reply::format_search_results(&results, now);
    if !excluded_ids.is_empty() {
        text += &format!("\nRules that match, but apply only to other agents: {}.", excluded_ids.join(", "));
    }
    let receipt = Receipt::from_memories(
        Interface::Mcp,
        Operation::Recall,
        results.project_id,
        results.hits.iter().map(|hit| &hit.memory),
    );
    Ok(ToolResult { text, receipt })
}

fn get_context(
    ToolContext { scope, arguments, is_subagent, .. }: &ToolContext<'_>,
) -> anyhow::Result<ToolResult> {
    let task = arguments.get_non_blank_string("task")?;
    let mut briefing = task.as_deref().map_or_else(Briefing::for_session_start, Briefing::prompt);
    briefing.subagent = *is_subagent;
    briefing.recall.iter_mut().for_each(|query| query.gate = Gate::Lenient);
    let packet = scope.packet(&briefing, &Told::default())?;
    let receipt = Receipt::from_packet(
        Interface::Mcp,
        if task.is_some() { Operation::Recall } else { Operation::Digest },
        &packet,
    );
    if packet.text.is_empty() {
        let location = reply::format_project(scope.get_project_name()?.as_deref());
        return Ok(ToolResult { text: format!("No rules, and nothing relevant {location}."), receipt });
    }
    Ok(ToolResult { text: packet.text, receipt })
}

fn store_memory(ToolContext { scope, arguments, .. }: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let priority = arguments.parse_optional("priority")?.unwrap_or_default();
    let write_result = scope.remember(NewMemory {
        text: arguments.get_string("content")?.ok_or_else(|| create_missing_argument_error("content"))?,
        kind: arguments.parse_optional("kind")?,
        summary: arguments.get_string("summary")?,
        tags: arguments.get_string_list("tags")?.unwrap_or_default(),
        files: arguments.get_string_list("files")?.unwrap_or_default(),
        block: arguments.get_string("block")?,
        group: arguments.get_string("group")?.filter(|group| !group.trim().is_empty()),
        source: arguments.get_string("source")?,
        replaces: arguments.parse_optional("replaces")?,
        reason: arguments.get_string("reason")?,
        rule: arguments
            .parse_optional("always")?
            .unwrap_or(false)
            .then(|| Rule { priority, ..Rule::default() }),
        ..NewMemory::default()
    })?;
    Ok(reply::format_write_result(&write_result, scope.get_vault().get_current_time()))
}

fn read_memory(ToolContext { scope, arguments, .. }: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let memory = scope.get_memory(arguments.parse_required("id")?)?;
    let receipt = Receipt::from_memories(
        Interface::Mcp,
        Operation::Recall,
        scope.get_project()?.map(|project| project.id),
        [&memory],
    );
    Ok(ToolResult { text: reply::format_memory(&memory, scope.get_project_name()?.as_deref()), receipt })
}

fn update_memory(ToolContext { scope, arguments, .. }: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let id = arguments.parse_required("id")?;
    let patch = MemoryPatch {
        text: arguments.get_string("content")?,
        kind: arguments.parse_optional("kind")?,
        summary: arguments.get_string("summary")?,
        tags: arguments.get_string_list("tags")?,
        files: arguments.get_string_list("files")?,
        block: arguments.get_string("block")?,
        always: arguments.parse_optional("always")?,
        priority: arguments.parse_optional("priority")?,
        audience: None,
    };
    anyhow::ensure!(
        patch != MemoryPatch::default(),
        "nothing to change: give `content` or another field beside `id`"
    );
    Ok(reply::format_write_result(&scope.edit_memory(id, patch)?, scope.get_vault().get_current_time()))
}

fn delete_memory(ToolContext { scope, arguments, .. }: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    Ok(reply::format_write_result(
        &scope.delete_memory(arguments.parse_required("id")?)?,
        scope.get_vault().get_current_time(),
    ))
}
