//! A prompt is what the user typed, without what a host or an editor added.

use super::*;

#[test]
fn injected_context_is_removed_and_typed_text_is_kept() {
    let mention = "Why is <ide_selection>x</ide_selection> in my log?";
    let fenced = "Parse this:\n```\n<system-reminder>x</system-reminder>\n```";
    for (raw, expected) in [
        (
            "<ide_selection>a\n```\nb</ide_selection>\n<ide_opened_file>c</ide_opened_file>Fix it",
            Some("Fix it"),
        ),
        ("Fix it\n<system-reminder>\nUnsaved.\n</system-reminder>\nnow", Some("Fix it\nnow")),
        ("Fix ``` it <system-reminder>Unsaved.</system-reminder>", Some("Fix ``` it")),
        ("<system-reminder>Unsaved.</system-reminder>", None),
        ("<command-name>/plan</command-name>\n<command-args>split it</command-args>", Some("/plan split it")),
        ("<command-name>/clear</command-name>\n<command-args></command-args>", None),
        (
            "# Context from my IDE setup:\n\n## Active file: a.csv\n\n## My request for Codex:\nFix it",
            Some("Fix it"),
        ),
        (
            "Read @a.csv\n--- Content from referenced files ---\nDana\n--- End of content ---",
            Some("Read @a.csv"),
        ),
        ("Here is the user's editor context as a JSON object.\n{}", None),
        (
            "User steering update:\n<user_input>\nUse tabs\n</user_input>\nRe-evaluate the plan.",
            Some("Use tabs"),
        ),
        (mention, Some(mention)),
        (fenced, Some(fenced)),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write_file(
            CLAUDE_TRANSCRIPT,
            &to_json_lines(&[build_claude_prompt("p1", raw), build_claude_reply(build_text_part("Done."))]),
        );
        assert_eq!(read_host_turns(&sandbox, "claude")[0].prompt.as_deref(), expected, "{raw}");
    }
}

#[test]
fn claude_s_queued_prompts_are_kept_and_its_queued_notifications_are_not() {
    let create_row = |mode: &str, prompt: Value| json!({"type": "attachment", "attachment": {"type": "queued_command", "commandMode": mode, "prompt": prompt}});
    let rows = [
        build_claude_prompt("p1", "Rename it"),
        create_row("prompt", json!("Keep an alias")),
        create_row("task-notification", json!("The build passed")),
        create_row(
            "prompt",
            json!([build_text_part("<ide_selection>a</ide_selection>"), build_text_part("And this")]),
        ),
        build_claude_reply(build_text_part("Renamed.")),
    ];
    let sandbox = Sandbox::new();
    sandbox.write_file(CLAUDE_TRANSCRIPT, &to_json_lines(&rows));
    let turns = read_host_turns(&sandbox, "claude");
    assert_eq!(format_turns(&turns), ["s/p1: Rename it => Renamed."]);
    assert_eq!(turns[0].queued_prompts, [(None, "Keep an alias".into()), (None, "And this".into())]);
}

#[test]
fn only_aider_s_own_commands_are_omitted() {
    let prompts = ["/orders/42 returns status 500", "/tmp is full", "/ask why?", "/arch split it"];
    let commands = ["/add a.py", "/read-only b.py", "/tok", "/ask", "!ls"];
    let sandbox = Sandbox::new();
    let history: String = prompts.iter().chain(&commands).map(|line| format!("#### {line}  \n\n")).collect();
    sandbox.write_file(".aider.chat.history.md", &history);
    let transcripts =
        Transcript::find_in_workspace(&get_host("aider"), sandbox.environment.get_home_directory());
    let turns = read_turns(&transcripts[0], &mut TranscriptCursor::default());
    assert_eq!(Vec::from_iter(turns.into_iter().filter_map(|turn| turn.prompt)), prompts);
}

#[test]
fn cursor_of_older_reader_version_is_ignored() {
    let sandbox = Sandbox::new();
    sandbox.write_file(
        CLAUDE_TRANSCRIPT,
        &to_json_lines(&[build_claude_prompt("p1", "One"), build_claude_prompt("p2", "Two")]),
    );
    let (transcript, mut cursor) = (find_single_transcript(&sandbox, "claude"), TranscriptCursor::default());
    read_turns(&transcript, &mut cursor);
    let mut stored = json!(cursor);
    stored.as_object_mut().unwrap().remove("reader_version").unwrap();
    assert_eq!(read_turns(&transcript, &mut serde_json::from_value(stored).unwrap()).len(), 2);
}
