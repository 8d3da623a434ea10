//! Each host's payloads decode to the same events, and responses are encoded in each host's format.

use std::io::Read;

use memhosts::Registry;
use memhosts::hook::{Event, HookRequest, HookResponse, Tool, read_payload};
use serde_json::{Value, json};

use crate::Sandbox;

fn decode_request(sandbox: &Sandbox, host: &str, event: &str, payload: Value) -> Option<HookRequest> {
    HookRequest::decode_payload(&Registry::default(), &sandbox.environment, host, event, payload).unwrap()
}

#[test]
fn prompt_is_decoded_and_response_encoded_in_each_host_format() {
    let snake = json!({ "session_id": "s", "cwd": "/w", "prompt": "why?" });
    let nested =
        |event| json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": "so" } });
    let cases = [
        ("claude", "UserPromptSubmit", snake.clone(), nested("UserPromptSubmit")),
        ("trae", "UserPromptSubmit", snake.clone(), nested("UserPromptSubmit")),
        ("gemini", "BeforeAgent", snake, nested("BeforeAgent")),
        (
            "vscode",
            "UserPromptSubmit",
            json!({ "sessionId": "s", "cwd": "/w", "prompt": "why?" }),
            nested("UserPromptSubmit"),
        ),
        (
            "copilot",
            "userPromptSubmitted",
            json!({ "sessionId": "s", "cwd": "/w", "prompt": "why?" }),
            json!({ "additionalContext": "so" }),
        ),
        (
            "cursor",
            "beforeSubmitPrompt",
            json!({ "conversation_id": "s", "workspace_roots": ["/w"], "prompt": "why?" }),
            json!({ "additional_context": "so" }),
        ),
        (
            "windsurf",
            "pre_user_prompt",
            json!({ "trajectory_id": "s", "cwd": "/w", "tool_info": { "user_prompt": "why?" } }),
            Value::Null,
        ),
    ];
    for (host, event, payload, expected) in cases {
        let request = decode_request(&Sandbox::new(), host, event, payload).unwrap();
        assert_eq!(
            (&request.event, request.session.as_deref()),
            (&Event::Prompt("why?".into()), Some("s")),
            "{host}"
        );
        assert_eq!(request.workspaces, [std::path::Path::new("/w")]);
        let output = request.encode_response(&HookResponse::Inject("so".into()), None);
        assert_eq!(serde_json::from_str::<Value>(&output).unwrap_or_default(), expected, "{host}");
        assert_eq!(request.encode_response(&HookResponse::Silent, None), "");
    }
}

#[test]
fn compatible_host_uses_other_hosts_hook_unless_it_has_its_own() {
    let cases = [
        ("cursor", json!({ "cursor_version": "3.21.0", "conversation_id": "s" })),
        ("copilot", json!({ "timestamp": "2031-01-01T00:00:00Z", "session_id": "s" })),
        ("vscode", json!({ "timestamp": "2031-01-01T00:00:00Z", "transcript_path": "/t" })),
    ];
    let mut sandbox = Sandbox::new();
    sandbox.environment = sandbox.environment.with_var("COPILOT_CLI", "1");
    let get_caller = |payload: &Value| {
        decode_request(&sandbox, "claude", "UserPromptSubmit", payload.clone()).map(|request| request.host.id)
    };
    for (host, payload) in cases {
        assert_eq!(get_caller(&payload).as_deref(), Some(host));
        sandbox.install_host(host);
        assert_eq!(get_caller(&payload), None);
    }
    // Claude Code started from another host's shell inherits that host's variables.
    assert_eq!(get_caller(&json!({ "session_id": "s", "transcript_path": "/t" })).as_deref(), Some("claude"));
}

#[test]
fn only_writes_to_other_memory_stores_are_classified_as_other_memory() {
    let sandbox = Sandbox::new();
    let note = sandbox.get_path(".claude/projects/-w/memory/MEMORY.md");
    let patch = |paths: &[&str]| json!({ "command": paths.iter().map(|path| format!("*** Add File: {path}\n+x\n")).collect::<String>() });
    let cases = [
        ("claude", "Write", json!({ "file_path": note }), true),
        ("claude", "Edit", json!({ "file_path": "../.claude/projects/-w/memory/a.md" }), true),
        ("claude", "Bash", json!({ "command": "echo x >> ~/.claude/projects/-w/memory/a.md" }), true),
        ("claude", "mcp__memory__create_entities", json!({}), true),
        ("claude", "mcp__basic_memory__write_note", json!({}), true),
        ("codex", "apply_patch", patch(&["~/.codex/memories/a.md"]), true),
        ("claude", "Read", json!({ "file_path": note }), false),
        ("claude", "Bash", json!({ "command": "cat ~/.claude/projects/-w/memory/a.md > copy.md" }), false),
        ("claude", "Write", json!({ "file_path": note.with_file_name("CLAUDE.md") }), false),
        ("claude", "Write", json!({ "file_path": "src/memory/MEMORY.md" }), false),
        ("claude", "mcp__memory__search_nodes", json!({}), false),
        ("claude", "mcp__memory-profiler__create_snapshot", json!({}), false),
        ("claude", "mcp__memvault__remember", json!({}), false),
        ("codex", "apply_patch", patch(&["~/.codex/memories/a.md", "src/lib.rs"]), false),
        ("vscode", "memory", json!({ "command": "view" }), false),
    ];
    for (host, name, input, expected) in cases {
        let payload = json!({ "cwd": sandbox.get_path("project"), "tool_name": name, "tool_input": input });
        let Event::BeforeTool(tool_use) =
            decode_request(&sandbox, host, "PreToolUse", payload).unwrap().event
        else {
            panic!()
        };
        assert_eq!(tool_use.tool == Tool::OtherMemory, expected, "{name} {input}");
    }
}

#[test]
fn an_old_cursor_cannot_inject_at_the_prompt() {
    let get_byte_limit = |version| {
        decode_request(&Sandbox::new(), "cursor", "beforeSubmitPrompt", json!({ "cursor_version": version }))
            .unwrap()
            .capabilities
            .inject
    };
    assert_eq!([get_byte_limit("3.9.4"), get_byte_limit("3.20.17")], [None, Some(9500)]);
}

#[test]
fn chunked_payload_is_read_past_byte_order_marks_up_to_end_of_object() {
    let chunks = "\u{feff}\u{feff}{\"a\": {}".as_bytes().chain(&b"}\n"[..]).chain(&b"never read"[..]);
    assert_eq!(read_payload(chunks).unwrap(), json!({ "a": {} }));
    assert!(read_payload(&b"{\"a\": "[..]).is_err());
}
