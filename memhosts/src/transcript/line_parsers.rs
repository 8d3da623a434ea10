//! Parses one line of each host's transcript format into an event.

use std::path::PathBuf;

use jiff::Timestamp;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{aider, trim_non_empty};
use crate::hook::SAVE_REMINDER;
use crate::host::TranscriptFormat;

/// State that earlier lines set and later lines depend on.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ParserState {
    pub session: Option<String>,
    pub cwd: Option<PathBuf>,
    pub started: Option<Timestamp>,
    /// The running turn's id, where the prompt's own row lacks it.
    pub turn: Option<String>,
    /// How many turns the session has had.
    pub turns: u32,
    /// Whether the file records a subagent, whose prompts a model wrote.
    pub subagent: bool,
}

pub(super) enum TranscriptEvent {
    /// A new prompt. `text` is `None` if a program wrote it.
    Prompt {
        id: Option<String>,
        text: Option<String>,
    },
    /// A prompt that the user sent while the turn was running.
    QueuedPrompt(String),
    /// The model's text, which is the answer unless more follows.
    AssistantText(String),
    /// A tool call, which marks the preceding text as commentary.
    ToolCall,
    PromptLine(String),
    AssistantLine(String),
}

type RowParser = fn(&Value, &mut ParserState) -> Option<TranscriptEvent>;

/// Returns the event in `line` and its timestamp, or `None` if the line is irrelevant.
pub(super) fn parse_line(
    format: TranscriptFormat,
    line: &str,
    state: &mut ParserState,
) -> serde_json::Result<Option<(TranscriptEvent, Option<Timestamp>)>> {
    // Most bytes are in irrelevant rows, so those are filtered out before parsing. Quotes inside strings are
    // escaped, so these names cannot match message text.
    let contains_any =
        |names: &[&str]| names.iter().any(|name| memmem::find(line.as_bytes(), name.as_bytes()).is_some());
    let (parser, is_relevant): (RowParser, bool) = match format {
        TranscriptFormat::Aider => return Ok(aider::parse_line(line, state).map(|event| (event, None))),
        TranscriptFormat::Claude => (
            parse_claude_row,
            contains_any(&["\"user\"", "\"assistant\"", "\"queued_command\""])
                && !contains_any(&["\"tool_result\""]),
        ),
        TranscriptFormat::Codex => {
            (parse_codex_row, contains_any(&["\"event_msg\"", "\"session_meta\"", "\"turn_context\""]))
        }
        TranscriptFormat::Copilot => (parse_copilot_row, contains_any(&[".message\"", "\"session."])),
        TranscriptFormat::Cursor => (parse_cursor_row, true),
        TranscriptFormat::Dsh => (parse_dsh_row, !contains_any(&["\"assistant/chunk\"", "\"tool/result\""])),
        TranscriptFormat::Gemini => (parse_gemini_row, true),
        TranscriptFormat::Opencode => return Ok(None),
    };
    if !is_relevant || line.trim().is_empty() {
        return Ok(None);
    }
    let row = crate::json::parse_value(line)?;
    let time = parse_time(row.get("timestamp").unwrap_or(&row["time"]));
    Ok(parser(&row, state).map(|event| (event, time)))
}

fn parse_claude_row(row: &Value, state: &mut ParserState) -> Option<TranscriptEvent> {
    let content = &row["message"]["content"];
    match row["type"].as_str()? {
        _ if row["isSidechain"] == true || row["isApiErrorMessage"] == true => None,
        "user" if row["isCompactSummary"] != true => {
            let text = extract_text(content);
            let is_continuation = text.starts_with("Stop hook feedback");
            if text.starts_with("[Request interrupted") || (row["isMeta"] == true && !is_continuation) {
                return None;
            }
            state.session = get_string(&row["sessionId"]).or(state.session.take());
            // Later rows follow the model's shell into other directories.
            state.cwd = state.cwd.take().or_else(|| get_path(&row["cwd"]));
            let is_from_user = !is_continuation && row["promptSource"] != "system";
            Some(create_prompt_event(get_string(&row["promptId"]), if is_from_user { &text } else { "" }))
        }
        "attachment" => {
            let attachment = &row["attachment"];
            // Task notifications and other agents' messages use the same queue.
            let is_typed = attachment["type"] == "queued_command"
                && attachment["commandMode"].as_str().is_none_or(|mode| mode == "prompt")
                && attachment["origin"]["kind"].as_str().is_none_or(|kind| kind == "human")
                && attachment["isMeta"] != true;
            extract_user_prompt(&extract_text(is_typed.then_some(&attachment["prompt"])?))
                .map(TranscriptEvent::QueuedPrompt)
        }
        "assistant" if row["message"]["model"] != "<synthetic>" => {
            create_reply_event(content, has_part(content, "tool_use"))
        }
        _ => None,
    }
}

fn parse_codex_row(row: &Value, state: &mut ParserState) -> Option<TranscriptEvent> {
    let payload = &row["payload"];
    let item = &payload["item"];
    let start_turn = |text: &str| Some(create_prompt_event(get_string(&payload["turn_id"]), text));
    match (row["type"].as_str()?, item["type"].as_str().or(payload["type"].as_str())) {
        // A forked session repeats its parent's header after its own.
        ("session_meta", _) if state.session.is_none() => {
            state.session = get_string(&payload["id"]);
            state.cwd = get_path(&payload["cwd"]);
            state.subagent = payload["source"].get("subagent").is_some();
            None
        }
        ("turn_context", _) => {
            state.cwd = get_path(&payload["cwd"]).or(state.cwd.take());
            None
        }
        ("event_msg", Some("UserMessage")) => start_turn(&extract_text(&item["content"])),
        ("event_msg", Some("user_message")) => start_turn(payload["message"].as_str()?),
        ("event_msg", Some("HookPrompt")) => start_turn(""),
        ("event_msg", Some("AgentMessage")) => {
            create_reply_event(&item["content"], item["phase"] == "commentary")
        }
        ("event_msg", Some("agent_message")) => {
            create_reply_event(&payload["message"], payload["phase"] == "commentary")
        }
        ("event_msg", Some("task_complete")) => create_reply_event(&payload["last_agent_message"], false),
        _ => None,
    }
}

fn parse_gemini_row(row: &Value, state: &mut ParserState) -> Option<TranscriptEvent> {
    if let Some(session) = get_string(&row["sessionId"]) {
        state.session = Some(session);
        state.subagent = row["kind"] == "subagent";
    }
    match row["type"].as_str()? {
        "user" => {
            // `content` also holds the files that the prompt names.
            let text = extract_text(
                row.get("displayContent").filter(|displayed| !displayed.is_null()).unwrap_or(&row["content"]),
            );
            // Rows of context or tool results do not start a turn.
            let is_prompt = !memtext::extract_typed_text(&text).trim().is_empty();
            is_prompt.then(|| create_prompt_event(get_string(&row["id"]), &text))
        }
        "gemini" => create_reply_event(&row["content"], row["toolCalls"].get(0).is_some()),
        _ => None,
    }
}

fn parse_copilot_row(row: &Value, state: &mut ParserState) -> Option<TranscriptEvent> {
    let data = &row["data"];
    match row["type"].as_str()? {
        _ if row["agentId"].is_string() || data["parentToolCallId"].is_string() => None,
        "session.start" | "session.resume" => {
            state.session = get_string(&data["sessionId"]).or(state.session.take());
            state.cwd = get_path(&data["context"]["cwd"]).or(state.cwd.take());
            None
        }
        "user.message" => {
            let is_from_user = data["source"].as_str().is_none_or(|source| source == "user");
            let text = data["content"].as_str().filter(|_| is_from_user).unwrap_or_default();
            Some(create_prompt_event(get_string(&data["messageId"]), text))
        }
        "assistant.message" => create_reply_event(&data["content"], data["toolRequests"].get(0).is_some()),
        _ => None,
    }
}

fn parse_cursor_row(row: &Value, _: &mut ParserState) -> Option<TranscriptEvent> {
    let content = &row["message"]["content"];
    match row["role"].as_str()? {
        "user" if !has_part(content, "tool_result") => {
            let text = extract_text(content);
            let query =
                text.split_once("<user_query>").and_then(|(_, rest)| rest.rsplit_once("</user_query>"));
            Some(create_prompt_event(None, query.map_or(&text, |(query, _)| query)))
        }
        "assistant" => create_reply_event(content, has_part(content, "tool_use")),
        _ => None,
    }
}

fn parse_dsh_row(row: &Value, state: &mut ParserState) -> Option<TranscriptEvent> {
    let data = &row["data"];
    match row["type"].as_str()? {
        "session" => {
            state.session = get_string(&row["id"]);
            state.cwd = get_path(&row["cwd"]);
            state.subagent = row["delegationDepth"].as_u64().is_some_and(|depth| depth > 0);
            None
        }
        "turn/start" => {
            state.turn = data["turn"].as_u64().map(|turn| turn.to_string());
            None
        }
        "user/message" if data["source"]["kind"] == "user" => {
            Some(create_prompt_event(state.turn.clone(), &extract_text(&data["content"])))
        }
        "assistant/message" => {
            let content = &data["message"]["content"];
            create_reply_event(content, has_part(content, "tool-call"))
        }
        _ => None,
    }
}

fn create_prompt_event(id: Option<String>, text: &str) -> TranscriptEvent {
    TranscriptEvent::Prompt { id, text: extract_user_prompt(text) }
}

/// Returns the text that the user typed, or `None` if a program generated the prompt.
pub(super) fn extract_user_prompt(text: &str) -> Option<String> {
    trim_non_empty(&memtext::extract_typed_text(&memtext::strip_generated_text(text)))
        .filter(|text| !memtext::is_generated_prompt(text) && !text.contains(SAVE_REMINDER))
}

fn create_reply_event(content: &Value, uses_tool: bool) -> Option<TranscriptEvent> {
    if uses_tool {
        Some(TranscriptEvent::ToolCall)
    } else {
        trim_non_empty(&extract_text(content)).map(TranscriptEvent::AssistantText)
    }
}

/// Returns `content` if it is a string, or else the visible text of its parts.
pub(super) fn extract_text(content: &Value) -> String {
    let parts = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    let visible = parts.iter().filter(|part| {
        part["thought"] != true && part["type"].as_str().is_none_or(|kind| kind.eq_ignore_ascii_case("text"))
    });
    visible.filter_map(|part| part.as_str().or(part["text"].as_str())).collect::<Vec<_>>().join("\n")
}

/// Parses an RFC 3339 string, or milliseconds since the Unix epoch.
pub(super) fn parse_time(time: &Value) -> Option<Timestamp> {
    match time {
        Value::String(text) => text.parse().ok(),
        _ => Timestamp::from_millisecond(time.as_i64()?).ok(),
    }
}

pub(super) fn get_string(value: &Value) -> Option<String> {
    value.as_str().and_then(trim_non_empty)
}

fn get_path(value: &Value) -> Option<PathBuf> {
    get_string(value).map(PathBuf::from)
}

fn has_part(content: &Value, kind: &str) -> bool {
    content.as_array().is_some_and(|parts| parts.iter().any(|part| part["type"] == kind))
}
