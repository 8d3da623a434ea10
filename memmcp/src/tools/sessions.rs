//! The `sessions` toolset: blocks, and logs in the compact notation.

use std::fmt::Write;

use anyhow::{Context, bail, ensure};
use memcli::format_count;
use memcore::session_log::{Block, SessionLog};
use memcore::{Operation, Status};

use super::ParameterType::{Boolean, Integer, OneOf, Text, TextList};
use super::{Tool, ToolContext, ToolResult, reply};
use crate::arguments::create_missing_argument_error;
use crate::connection_state::SessionLogMode;

const DEFAULT_LIST_LIMIT: usize = 20;
const DEFAULT_LOAD_LIMIT: usize = 3;
/// Hosts truncate longer results, some of them silently.
const MAX_LOAD_BYTES: usize = 24_000;

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "block_create",
        description: "Create a block: a domain of this project's memory, such as auth-service.",
        parameters: &[("name", Text, ""), ("description", Text, "What belongs in it.")],
        required: &["name"],
        is_write: true,
        handler: create_block,
    },
    Tool {
        name: "block_list",
        description: "List the blocks, with how many memories each has.",
        parameters: &[],
        required: &[],
        is_write: false,
        handler: list_blocks,
    },
    Tool {
        name: "block_select",
        description: "Limit every memory tool to these blocks. New memories go to the first.",
        parameters: &[("blocks", TextList, "Empty lifts the limit.")],
        required: &[],
        is_write: false,
        handler: select_blocks,
    },
    Tool {
        name: "block_delete",
        description: "Delete a block with its memories and logs. The user can restore them.",
        parameters: &[
            ("name", Text, ""),
            ("confirm", Boolean, "Needed unless it is empty. Ask the user first."),
        ],
        required: &["name"],
        is_write: true,
        handler: delete_block,
    },
    Tool {
        name: "session_mode",
        description: "create: session_save starts a log (default). load: nothing is written. \
            edit: session_save can also rewrite a log, keeping versions.",
        parameters: &[("mode", OneOf(&["create", "load", "edit"]), "")],
        required: &["mode"],
        is_write: false,
        handler: set_mode,
    },
    Tool {
        name: "session_save",
        description: "Save what this session learned. Each line becomes a memory, so make each stand alone.",
        parameters: &[
            (
                "content",
                Text,
                "Lines that start with ✓ decided, ✗ rejected, ! gotcha, ? open, > changed, Q: then A:, \
                 or CONTEXT: for a constraint. Give the reason after |.",
            ),
            ("topic", Text, "A few words, for a new log."),
            ("block", Text, ""),
            ("log", Text, "In edit mode, the name of the log whose whole content this replaces."),
        ],
        required: &["content"],
        is_write: true,
        handler: save_log,
    },
    Tool {
        name: "session_list",
        description: "List session logs, the latest first, with the tokens that loading each would cost.",
        parameters: &[("block", Text, ""), ("limit", Integer, "Default 20.")],
        required: &[],
        is_write: false,
        handler: list_logs,
    },
    Tool {
        name: "session_load",
        description: "Load session logs, the latest first.",
        parameters: &[
            (
                "filter",
                Text,
                "recent (default), topic:WORDS, date:2026-03-09, gotchas, open, constraints, rejections, or a log's name.",
            ),
            ("block", Text, ""),
            ("limit", Integer, "Logs to load. Default 3 for recent, otherwise 20."),
        ],
        required: &[],
        is_write: false,
        handler: load_logs,
    },
];

fn create_block(
    ToolContext { base_scope: scope, arguments, .. }: &ToolContext<'_>,
) -> anyhow::Result<ToolResult> {
    let name =
        arguments.get_non_blank_string("name")?.ok_or_else(|| create_missing_argument_error("name"))?;
    let written = scope.create_block(&name, arguments.get_non_blank_string("description")?.as_deref())?;
    Ok(reply::format_write_result(&written, scope.get_vault().get_current_time()))
}

fn list_blocks(context: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let (blocks, selected) = (context.base_scope.list_blocks()?, context.borrow_state().blocks.clone());
    let line = |block: &Block| {
        format!(
            "\n- {}{}",
            if selected.contains(&block.name) { "selected: " } else { "" },
            block.format_line()
        )
    };
    let lines: String = blocks.iter().map(line).collect();
    context.build_result(
        Operation::Recall,
        format!("{} {}.{lines}", format_count(blocks.len(), "block"), context.format_location()?),
        [],
    )
}

fn select_blocks(context: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let names = context.arguments.get_string_list("blocks")?.unwrap_or_default();
    let blocks = names
        .iter()
        .map(|name| Ok(context.base_scope.get_block(name)?.name))
        .collect::<anyhow::Result<Vec<_>>>()?;
    let text = match &blocks[..] {
        [] => "No block is selected, so all are in reach.".to_owned(),
        [first, ..] => {
            memtext::escape_line(&format!("Selected {}. New memories go to {first}.", blocks.join(", ")))
        }
    };
    context.borrow_state().blocks = blocks;
    context.build_result(Operation::Note, text, [])
}

fn delete_block(
    context @ ToolContext { scope, arguments, .. }: &ToolContext<'_>,
) -> anyhow::Result<ToolResult> {
    let block = scope.get_block(
        &arguments.get_non_blank_string("name")?.ok_or_else(|| create_missing_argument_error("name"))?,
    )?;
    ensure!(
        block.memories == 0 || arguments.parse_optional("confirm")? == Some(true),
        "the block has {}; ask the user, then call again with `confirm`",
        format_count(block.memories, "memory")
    );
    let written = scope.delete_block(&block.name)?;
    context.borrow_state().blocks.retain(|name| *name != block.name);
    let pending_count = written.iter().filter(|written| written.memory.status != Status::Deleted).count();
    let deleted = format_count(written.len() - pending_count, "memory");
    let mut text = format!("Deleted {deleted} {}. The user can restore them.", context.format_location()?);
    if pending_count > 0 {
        write!(
            text,
            " Deleting {} waits for them in `memvault review`.",
            format_count(pending_count, "rule")
        )?;
    }
    context.build_result(Operation::Write, text, written.iter().map(|written| &written.memory))
}

fn set_mode(context: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let (mode, text) = match context.arguments.parse_required::<String>("mode")?.as_str() {
        "create" => (SessionLogMode::Create, "Mode create: session_save starts a new log."),
        "load" => (SessionLogMode::Load, "Mode load: no tool writes until the mode is changed."),
        "edit" => (
            SessionLogMode::Edit,
            "Mode edit: session_save with `log` rewrites that log, and keeps its versions.",
        ),
        _ => bail!("`mode` must be create, load or edit"),
    };
    context.borrow_state().mode = mode;
    context.build_result(Operation::Note, text.to_owned(), [])
}

fn save_log(context @ ToolContext { scope, arguments, .. }: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let content = arguments.get_string("content")?.ok_or_else(|| create_missing_argument_error("content"))?;
    let (block, mode) = (arguments.get_non_blank_string("block")?, context.borrow_state().mode);
    let saved = match (mode, arguments.get_non_blank_string("log")?) {
        (SessionLogMode::Load, _) => bail!("the mode is load, which only reads; change it with session_mode"),
        (SessionLogMode::Create, Some(_)) => {
            bail!("rewriting a log needs the mode edit; change it with session_mode")
        }
        (SessionLogMode::Edit, Some(name)) => {
            scope.edit_log(&scope.get_log(&name, block.as_deref())?, &content)?
        }
        (_, None) => {
            let topic = arguments.get_non_blank_string("topic")?.context("a new log needs a `topic`")?;
            scope.save_log(&topic, block.as_deref(), &content)?
        }
    };
    let affected = saved.written.iter().chain(&saved.removed);
    let location = match affected.clone().next() {
        Some(written) => reply::format_space(&written.memory, written.project.as_deref()),
        None => context.format_location()?,
    };
    context.build_result(
        Operation::Write,
        format!("Saved {location}. {saved}"),
        affected.map(|written| &written.memory),
    )
}

fn list_logs(context @ ToolContext { scope, arguments, .. }: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let logs = scope.list_logs(arguments.get_non_blank_string("block")?.as_deref())?;
    let listed = logs.iter().take(arguments.parse_optional("limit")?.unwrap_or(DEFAULT_LIST_LIMIT));
    let lines: String = listed.map(|log| format!("\n- {}", log.format_heading())).collect();
    context.build_result(
        Operation::Recall,
        format!("{} {}.{lines}", format_count(logs.len(), "session log"), context.format_location()?),
        [],
    )
}

fn load_logs(context @ ToolContext { scope, arguments, .. }: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let filter = arguments.get_string("filter")?.unwrap_or_default().as_str().into();
    let default_limit = if filter == memcore::session_log::SessionLogFilter::Recent {
        DEFAULT_LOAD_LIMIT
    } else {
        DEFAULT_LIST_LIMIT
    };
    let limit = arguments.parse_optional("limit")?.unwrap_or(default_limit);
    let mut logs = scope.load_logs(&filter, arguments.get_non_blank_string("block")?.as_deref(), limit)?;
    let omitted_count = truncate_logs(&mut logs);
    let mut text = format!("{} {}.", format_count(logs.len(), "session log"), context.format_location()?);
    for log in &logs {
        write!(text, "\n\n{}\n{}", log.format_heading(), log.format_lines())?;
    }
    if omitted_count > 0 {
        write!(
            text,
            "\n\n{} did not fit. Narrow the filter, or use memory_search.",
            format_count(omitted_count, "line")
        )?;
    }
    context.build_result(Operation::Recall, text, logs.iter().flat_map(|log| &log.lines))
}

/// Removes the lines beyond `MAX_LOAD_BYTES` from `logs` and returns their count.
fn truncate_logs(logs: &mut Vec<SessionLog>) -> usize {
    let (mut bytes, mut omitted_count) = (0, 0);
    logs.retain_mut(|log| {
        log.lines.retain(|line| {
            let fits = bytes + line.text.len() <= MAX_LOAD_BYTES;
            if fits {
                bytes += line.text.len()
            } else {
                omitted_count += 1
            }
            fits
        });
        !log.lines.is_empty()
    });
    omitted_count
}
