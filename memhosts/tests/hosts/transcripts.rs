//! Every host's transcript yields the user's prompts and the final answers, and nothing else.

mod typed_text;

use memhosts::transcript::{Transcript, TranscriptCursor, TranscriptTurn};
use serde_json::{Value, json};

use crate::{Sandbox, get_host};

fn to_json_lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

fn find_single_transcript(sandbox: &Sandbox, id: &str) -> Transcript {
    let [transcript] = Transcript::find_all(&get_host(id), &sandbox.environment).try_into().unwrap();
    transcript
}

fn read_turns(transcript: &Transcript, cursor: &mut TranscriptCursor) -> Vec<TranscriptTurn> {
    let mut reader = transcript.read_turns(cursor).unwrap();
    let turns = reader.by_ref().map(Result::unwrap).collect();
    *cursor = reader.get_cursor();
    turns
}

fn format_turns(turns: &[TranscriptTurn]) -> Vec<String> {
    let text = |text: &Option<String>| text.clone().unwrap_or("-".into());
    turns
        .iter()
        .map(|turn| {
            format!("{}/{}: {} => {}", turn.session, turn.get_key(), text(&turn.prompt), text(&turn.answer))
        })
        .collect()
}

fn read_host_turns(sandbox: &Sandbox, id: &str) -> Vec<TranscriptTurn> {
    read_turns(&find_single_transcript(sandbox, id), &mut TranscriptCursor::default())
}

fn build_claude_prompt(id: &str, text: &str) -> Value {
    json!({"type": "user", "sessionId": "s", "promptId": id, "cwd": "/code/shop",
        "timestamp": "2026-03-04T09:30:00Z", "message": {"role": "user", "content": text}})
}

fn build_claude_reply(part: Value) -> Value {
    json!({"type": "assistant", "message": {"content": [part]}})
}

fn build_text_part(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

const CLAUDE_TRANSCRIPT: &str = ".claude/projects/-code-shop/s.jsonl";

#[test]
fn claude_commentary_tool_results_and_notifications_are_skipped() {
    let rows = to_json_lines(&[
        build_claude_prompt("p1", "Which queue? See \"tool_result\"."),
        build_claude_reply(build_text_part("Let me look.")),
        build_claude_reply(json!({"type": "tool_use"})),
        json!({"type": "user", "promptId": "p1", "message": {"content": [{"type": "tool_result"}]}}),
        json!({"type": "api-request-blob", "message": {"role": "user", "content": "Which queue?"}}),
        build_claude_reply(build_text_part("NATS.")),
        build_claude_prompt("p2", "<task-notification>done</task-notification>"),
        build_claude_reply(build_text_part("The build passed.")),
        build_claude_prompt("p3", "Deploy it"),
        build_claude_reply(build_text_part("Starting.")),
        build_claude_reply(json!({"type": "tool_use"})),
    ]);
    for saved in [rows.clone(), format!("\u{feff}{}", rows.replace('\n', "\r\n"))] {
        let sandbox = Sandbox::new();
        sandbox.write_file(CLAUDE_TRANSCRIPT, &saved);
        let turns = read_host_turns(&sandbox, "claude");
        assert_eq!(
            format_turns(&turns),
            [
                "s/p1: Which queue? See \"tool_result\". => NATS.",
                "s/p2: - => The build passed.",
                "s/p3: Deploy it => -"
            ]
        );
        assert_eq!(turns[0].cwd, Some("/code/shop".into()));
        assert_eq!(turns[0].time, "2026-03-04T09:30:00Z".parse().ok());
    }
}

#[test]
fn read_resumes_at_last_turn_and_restarts_after_rewrite() {
    let sandbox = Sandbox::new();
    let contents = to_json_lines(&[
        build_claude_prompt("p1", "One"),
        build_claude_reply(build_text_part("1")),
        build_claude_prompt("p2", "Two"),
        build_claude_reply(build_text_part("The second answer")),
    ]);
    sandbox.write_file(CLAUDE_TRANSCRIPT, &contents[..contents.len() - 9]);
    let (transcript, mut cursor) = (find_single_transcript(&sandbox, "claude"), TranscriptCursor::default());
    assert_eq!(format_turns(&read_turns(&transcript, &mut cursor)), ["s/p1: One => 1", "s/p2: Two => -"]);
    assert_eq!(read_turns(&transcript, &mut cursor), []);
    sandbox.write_file(CLAUDE_TRANSCRIPT, &contents);
    assert_eq!(format_turns(&read_turns(&transcript, &mut cursor)), ["s/p2: Two => The second answer"]);
    sandbox.write_file(
        CLAUDE_TRANSCRIPT,
        &to_json_lines(&[build_claude_prompt("q1", "Uno"), build_claude_prompt("q2", "Dos")]),
    );
    assert_eq!(read_turns(&transcript, &mut cursor).len(), 2);
}

#[test]
fn codex_steering_extends_its_turn_and_subagents_are_skipped() {
    let sandbox = Sandbox::new();
    let item = |kind: &str, content: &str| {
        json!({"type": "event_msg", "payload": {"type": "item_completed", "turn_id": "t1",
            "item": {"type": kind, "content": [build_text_part(content)]}}})
    };
    for (source, expected) in
        [(json!("cli"), &["c/t1: Add a cache\n\nIn Redis => Added."][..]), (json!({"subagent": {}}), &[])]
    {
        let rows = [
            json!({"type": "session_meta", "payload": {"id": "c", "cwd": "/code/shop", "source": source}}),
            json!({"type": "response_item", "payload": {"role": "user", "content": [build_text_part("# AGENTS.md")]}}),
            item("UserMessage", "Add a cache"),
            item("UserMessage", "In Redis"),
            item("AgentMessage", "Added."),
            json!({"type": "event_msg", "payload": {"type": "task_complete", "last_agent_message": "Added."}}),
        ];
        sandbox.write_file(".codex/sessions/2026/03/04/rollout-c.jsonl", &to_json_lines(&rows));
        assert_eq!(format_turns(&read_host_turns(&sandbox, "codex")), expected);
    }
}

#[test]
fn gemini_and_copilot_prompts_exclude_hook_text() {
    let sandbox = Sandbox::new();
    sandbox.write_file(".gemini/tmp/shop/.project_root", "/code/shop\n");
    let gemini = [
        json!({"sessionId": "g", "kind": "main"}),
        json!({"id": "0", "type": "user", "content": [{"text": "<session_context>Linux</session_context>"}]}),
        json!({"id": "1", "type": "user", "content": [{"text": "<hook_context>a</hook_context>\n\nWhy?"}]}),
        json!({"id": "2", "type": "user", "content": [{"functionResponse": {}}]}),
        json!({"id": "3", "type": "gemini", "content": "Because."}),
    ];
    sandbox.write_file(".gemini/tmp/shop/chats/session-g.jsonl", &to_json_lines(&gemini));
    let turns = read_host_turns(&sandbox, "gemini");
    assert_eq!(
        (format_turns(&turns), &turns[0].cwd),
        (vec!["g/1: Why? => Because.".into()], &Some("/code/shop".into()))
    );

    let copilot = [
        json!({"type": "session.start", "data": {"sessionId": "k"}}),
        json!({"type": "user.message", "data": {"messageId": "m", "content": "Why?", "transformedContent": "a Why?"}}),
        json!({"type": "assistant.message", "data": {"content": "Because.", "toolRequests": []}}),
    ];
    sandbox.write_file(".copilot/session-state/k/events.jsonl", &to_json_lines(&copilot));
    assert_eq!(format_turns(&read_host_turns(&sandbox, "copilot")), ["k/m: Why? => Because."]);
}

#[test]
fn vscode_sessions_get_their_directory_from_workspace_json() {
    let rows = to_json_lines(&[
        json!({"type": "session.start", "data": {"sessionId": "k"}}),
        json!({"type": "user.message", "data": {"messageId": "m", "content": "Why?"}}),
        json!({"type": "assistant.message", "data": {"content": "Because.", "toolRequests": []}}),
    ]);
    for (workspace, expected) in [
        (json!({"folder": "file:///code/my%20shop"}), Some("/code/my shop")),
        (json!({"folder": "vscode-remote://ssh-remote%2Bbox/code/shop"}), None),
        (json!({"workspace": "file:///code/all.code-workspace"}), None),
    ] {
        let (sandbox, storage) = (Sandbox::new(), ".config/Code/User/workspaceStorage/1f");
        sandbox.write_file(&format!("{storage}/workspace.json"), &workspace.to_string());
        sandbox.write_file(&format!("{storage}/GitHub.copilot-chat/transcripts/k.jsonl"), &rows);
        assert_eq!(read_host_turns(&sandbox, "vscode")[0].cwd, expected.map(Into::into), "{workspace}");
    }
}

#[test]
fn cursor_working_directory_is_resolved_from_directory_slug() {
    let (sandbox, project) = (Sandbox::new(), tempfile::Builder::new().prefix("my-shop").tempdir().unwrap());
    let directory = project.path().canonicalize().unwrap();
    let rows = [
        json!({"role": "user", "message": {"content": [build_text_part("<user_query>\nWhy?\n</user_query>")]}}),
        json!({"role": "assistant", "message": {"content": [build_text_part("Because.")]}}),
    ];
    let slug = directory.to_str().unwrap()[1..].replace('/', "-");
    sandbox
        .write_file(&format!(".cursor/projects/{slug}/agent-transcripts/u/u.jsonl"), &to_json_lines(&rows));
    let turns = read_host_turns(&sandbox, "cursor");
    assert_eq!(
        (format_turns(&turns), &turns[0].cwd),
        (vec!["u/1: Why? => Because.".into()], &Some(directory))
    );
}

#[test]
fn aider_headings_in_an_answer_are_not_prompts() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        ".aider.chat.history.md",
        "# aider chat started at 2026-03-04 09:30:00\n\n> Aider v1  \n\n#### /add a.py  \n> Added  \n\n\
         #### Plan it  \n#### briefly  \n\n#### Steps\n> One.\n\n> Tokens: 4  \n",
    );
    let found = Transcript::find_in_workspace(&get_host("aider"), sandbox.environment.get_home_directory());
    assert_eq!(
        format_turns(&read_turns(&found[0], &mut TranscriptCursor::default())),
        ["2026-03-04T09:30:00/2: Plan it\nbriefly => #### Steps\n> One."]
    );
}

#[cfg(feature = "archives")]
mod archives {
    use std::fs;
    use std::io::Write;

    use memhosts::FileError;
    use memhosts::transcript::export;
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    #[test]
    fn dsh_frames_are_concatenated_even_if_the_last_is_truncated() {
        let sandbox = Sandbox::new();
        let build_message = |kind: &str, content: &str| json!({"type": "user/message", "data": {"source": {"kind": kind}, "content": [build_text_part(content)]}});
        let rows = [
            json!({"type": "session", "id": "d"}),
            json!({"type": "turn/start", "data": {"turn": 1}}),
            build_message("user", "Why?"),
            build_message("plugin", "Context"),
            json!({"type": "assistant/message", "data": {"message": {"content": [build_text_part("Because.")]}}}),
        ];
        let frame = |row: &Value| compress_to_vec(format!("{row}\n").as_bytes(), CompressionLevel::Fastest);
        let (name, bytes) =
            (".dsh/sessions/x/d/session.jsonl.zstd", rows.iter().flat_map(frame).collect::<Vec<_>>());
        sandbox.write_file(name, "");
        let mut cursor = TranscriptCursor::default();
        for (end, expected) in [(bytes.len() - 20, "d/1: Why? => -"), (bytes.len(), "d/1: Why? => Because.")]
        {
            fs::write(sandbox.get_path(name), &bytes[..end]).unwrap();
            assert_eq!(
                format_turns(&read_turns(&find_single_transcript(&sandbox, "dsh"), &mut cursor)),
                [expected]
            );
        }
    }

    #[test]
    fn opencode_skips_synthetic_parts_templates_invalid_rows_and_subagents() {
        let sandbox = Sandbox::new();
        let name = ".local/share/opencode/opencode.db";
        sandbox.write_file(name, "");
        let tables = r#"
            CREATE TABLE session (id, parent_id, directory);
            CREATE TABLE message (id, session_id, time_created, time_updated, data);
            CREATE TABLE part (id, message_id, data);
            INSERT INTO session VALUES ('o', NULL, '/code/shop'), ('sub', 'o', '/code/shop');
            INSERT INTO message VALUES ('m1', 'o', 1, 1, '{}'), ('m2', 'o', 2, 2, '{"parentID":"m1"}'),
                ('m3', 'sub', 3, 3, '{}'), ('bad', 'o', 'no time', 4, '{}'), ('m5', 'o', 5, 5, '{}');
            INSERT INTO part VALUES ('a', 'm1', '{"type":"text","text":"Why?"}'),
                ('b', 'm1', '{"type":"text","text":"Context","synthetic":true}'),
                ('e', 'm5', '{"type":"text","text":"Template","metadata":{"typedText":"/plan it"}}'),
                ('c', 'm2', '{"type":"text","text":"Because."}'), ('d', 'm3', '{"type":"text","text":"Task"}');"#;
        rusqlite::Connection::open(sandbox.get_path(name)).unwrap().execute_batch(tables).unwrap();
        assert_eq!(
            format_turns(&read_host_turns(&sandbox, "opencode")),
            ["o/m1: Why? => Because.", "o/m5: /plan it => -"]
        );
    }

    #[test]
    fn sharded_zip_yields_last_viewed_branches() {
        let node = |id: &str, parent: &str, role: &str, content: &str| {
            json!({"id": id, "parent": parent,
                "message": {"author": {"role": role}, "content": {"content_type": "text", "parts": [content]}}})
        };
        let chatgpt = json!([{"id": "g", "current_node": "c", "mapping": {
            "c": node("c", "a", "assistant", "8443.【3†docs】"),
            "b": node("b", "a", "assistant", "Regenerated"),
            "a": node("a", "root", "user", "Port?"),
        }}, {"something": "else"}]);
        let claude = json!({"conversations": [{"uuid": "k", "chat_messages": [
            {"uuid": "1", "sender": "human", "text": "Host?"},
            {"uuid": "2", "sender": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, build_text_part("Staging.")]},
        ]}]});
        let sandbox = Sandbox::new();
        let path = sandbox.get_path("export.zip");
        let mut zip = zip::ZipWriter::new(fs::File::create(&path).unwrap());
        for (name, shard) in [("conversations-000.json", chatgpt), ("conversations-001.json", claude)] {
            zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            write!(zip, "\u{feff}{shard:#}").unwrap();
        }
        zip.finish().unwrap();

        let mut turns = Vec::new();
        let skipped_count = export::read_chats(&export::list_files(&path)[0], |chat| {
            turns.extend(chat?.turns);
            Ok::<_, FileError>(())
        });
        assert_eq!(skipped_count.unwrap(), 1);
        assert_eq!(format_turns(&turns), ["g/a: Port? => 8443.", "k/1: Host? => Staging."]);
    }
}

#[test]
fn headless_request_is_skipped() {
    let sandbox = Sandbox::new();
    let headless_prompt = build_claude_prompt("p1", &memhosts::headless::build_prompt("Label these notes."));
    sandbox.write_file(
        CLAUDE_TRANSCRIPT,
        &to_json_lines(&[
            headless_prompt,
            build_claude_reply(build_text_part("[]")),
            build_claude_prompt("p2", "Two"),
        ]),
    );
    assert_eq!(format_turns(&read_host_turns(&sandbox, "claude")), ["s/p2: Two => -"]);
}
