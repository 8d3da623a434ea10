//! What a captured turn contains: all that the user typed, and no private span or repetition of one.

use std::fs;

use memhosts::browser::encode_frame;
use serde_json::{Value, json};

use crate::HostSimulator;

#[test]
fn a_private_span_of_any_length_is_removed_with_its_repetition() {
    for padding_bytes in [0, 300_000, 1_500_000] {
        let (simulator, padding) = (HostSimulator::new("codex"), "lorem ipsum ".repeat(padding_bytes / 12));
        let filler = "- ".repeat(padding_bytes / 2);
        simulator.submit_prompt(&format!("{padding} Start <private>{filler} Initech {filler}</private> end"));
        simulator.run_hook("Stop", json!({"last_assistant_message": "Billed Initech today."}));
        let history = simulator.list_history_texts();
        assert!(history[0].ends_with("Start [private] end"));
        assert_eq!(history[1], "Billed [private] today.");
        assert!(testkit::find_files_containing(&simulator.environment.vault, "Initech").is_empty());
    }
}

#[test]
fn later_turns_do_not_repeat_a_private_span() {
    let simulator = HostSimulator::new("claude");
    simulator.simulate_turn("p1", "<private>my salary is 91000</private>", "Noted: My salary is 91000.");
    simulator.simulate_turn("p2", "What is my net pay?", "Of **91,000**, the salary table leaves 60000.");
    assert_eq!(
        simulator.list_history_texts(),
        ["Noted: [private].", "What is my net pay?", "Of **[private]**, the salary table leaves 60000."]
    );
    assert!(testkit::find_files_containing(&simulator.environment.vault, "91000").is_empty());
}

#[test]
fn queued_prompts_are_buffered_without_editor_context() {
    let simulator = HostSimulator::new("codex");
    for (turn_id, prompt) in [
        ("t1", "<ide_selection>Dana,91000</ide_selection>\nRename the cart module"),
        ("t1", "Use git mv"),
        ("t2", "Keep the old name as an alias"),
    ] {
        simulator.run_hook("UserPromptSubmit", json!({"turn_id": turn_id, "prompt": prompt}));
    }
    simulator.run_hook("Stop", json!({"last_assistant_message": "Renamed."}));
    assert_eq!(
        simulator.list_history_texts(),
        ["Rename the cart module\n\nUse git mv", "Keep the old name as an alias", "Renamed."]
    );
}

#[test]
fn long_turn_is_stored_without_truncation() {
    let (simulator, text) =
        (HostSimulator::new("codex"), format!("{0}middle{0}.", " step passed ".repeat(30_000)));
    simulator.submit_prompt(&text);
    simulator.run_hook("Stop", json!({"last_assistant_message": text}));
    assert!(simulator.list_history_texts() == [text.trim(); 2]);
}

#[test]
fn copilot_s_flush_is_pending_until_the_transcript_ends_with_the_stop_hook() {
    let simulator = HostSimulator::new("copilot");
    let path = simulator.environment.create_directory(".copilot/session-state/s1").join("events.jsonl");
    let host = memhosts::Registry::default().get_host("copilot").unwrap();
    let transcript = memhosts::transcript::Transcript::from_path(&host, &path).unwrap();
    let mut lines = String::new();
    for row in [
        json!({"type": "hook.start", "data": {"hookType": "userPromptSubmitted"}}),
        json!({"type": "user.message", "data": {"messageId": "m", "content": "Why?"}}),
        json!({"type": "assistant.message", "data": {"content": "Because."}}),
        json!({"type": "hook.start", "data": {"hookType": "agentStop"}}),
    ] {
        assert!(transcript.is_flush_pending());
        lines += &format!("{row}\n");
        fs::write(&path, &lines).unwrap();
    }
    assert!(!transcript.is_flush_pending());
    let stop = json!({"sessionId": "s1", "cwd": simulator.environment.project, "transcriptPath": path});
    testkit::run_command(
        &mut simulator.environment.build_command("memhooks", &["run", "copilot", "agentStop"]),
        stop.to_string(),
    )
    .assert_success();
    assert_eq!(simulator.list_history_texts(), ["Why?", "Because."]);
}

#[test]
fn an_export_adds_only_the_turns_that_the_extension_did_not_capture() {
    let simulator = HostSimulator::new("claude");
    for (turn, prompt, answer) in
        [("a", "Go on", "Use port 8443."), ("b", "Host? <private>Initech</private>", "Staging")]
    {
        let request = json!({"type": "capture", "site": "claude-web", "conversation": "k", "turn": turn,
            "prompt": prompt, "answer": answer});
        testkit::run_command(
            &mut simulator.environment.build_command("memhooks", &["browser-host"]),
            encode_frame(&request).unwrap(),
        );
    }
    let texts = [
        ["Go on", "Use port `8443`."],
        ["Go on", "That is all."],
        ["Host? <private>Initech</private>", "Staging, for Initech."],
    ];
    let messages = texts.as_flattened().iter().enumerate().map(|(index, text)| {
        json!({"uuid": index.to_string(), "sender": if index % 2 == 0 { "human" } else { "assistant" }, "text": text})
    });
    let export = json!([{"uuid": "k", "chat_messages": Value::from_iter(messages)}]);
    fs::write(simulator.environment.project.join("conversations.json"), export.to_string()).unwrap();
    let import =
        || simulator.environment.run_json(&["history", "import", "conversations.json", "--to", "project"]);
    assert_eq!([&import()["added"], &import()["added"]], [3, 0]);
    assert_eq!(simulator.list_history_texts()[..3], ["Go on", "That is all.", "Staging, for [private]."]);

    let captured_id = simulator.open_user_scope().get_history().list_sessions(2).unwrap()[1].id;
    simulator.open_user_scope().get_history().delete_sessions(&[captured_id]).unwrap();
    assert_eq!(import()["deleted"], 6);
}
