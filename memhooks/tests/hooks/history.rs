//! Finished turns are stored as history once, without secrets, private spans or excluded periods.

mod content;
mod restrictions;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{FACT, HostSimulator, QUESTION};

impl HostSimulator {
    fn get_claude_transcript_path(&self) -> PathBuf {
        self.environment.create_directory(".claude/projects/shop").join("s1.jsonl")
    }

    /// Runs a hook for a session that has a transcript.
    fn run_recorded_hook(&self, event: &str, mut fields: Value) -> String {
        let extra_fields = json!({"session_id": "s1", "cwd": self.environment.project, "transcript_path": self.get_claude_transcript_path()});
        fields.as_object_mut().unwrap().extend(extra_fields.as_object().unwrap().clone());
        testkit::run_command(
            &mut self.environment.build_command("memhooks", &["run", self.host, event]),
            fields.to_string(),
        )
        .assert_success()
    }

    /// Simulates a complete turn as Claude Code records it.
    fn simulate_turn(&self, id: &str, prompt: &str, answer: &str) {
        self.run_recorded_hook("UserPromptSubmit", json!({"prompt_id": id, "prompt": prompt}));
        self.append_claude_row(json!({"type": "user", "sessionId": "s1", "promptId": id, "cwd": self.environment.project,
            "timestamp": self.open_user_scope().get_vault().get_current_time(), "message": {"content": prompt}}));
        self.append_claude_row(json!({"type": "assistant", "message": {"content": answer}}));
        self.run_recorded_hook("Stop", json!({"prompt_id": id, "last_assistant_message": answer}));
    }

    fn append_claude_row(&self, row: Value) {
        writeln!(
            fs::File::options().create(true).append(true).open(self.get_claude_transcript_path()).unwrap(),
            "{row}"
        )
        .unwrap();
    }

    fn list_history_texts(&self) -> Vec<String> {
        let scope = self.open_user_scope();
        let sessions = scope.get_history().list_sessions(usize::MAX).unwrap();
        let turns =
            sessions.iter().flat_map(|session| scope.get_history().read_turns(session.id, 0).unwrap().turns);
        turns.map(|turn| turn.text).collect()
    }
}

#[test]
fn a_prompt_typed_twice_is_two_turns_and_an_import_adds_neither_again() {
    let simulator = HostSimulator::new("claude");
    simulator.simulate_turn("p1", "Run the tests", "Two fail.");
    simulator.simulate_turn("p2", "Run the tests", "All pass.");
    let expected = ["Run the tests", "Two fail.", "Run the tests", "All pass."];
    assert_eq!(simulator.list_history_texts(), expected);

    // Under another name, the file is read from its start.
    fs::rename(
        simulator.get_claude_transcript_path(),
        simulator.get_claude_transcript_path().with_file_name("moved.jsonl"),
    )
    .unwrap();
    let report = simulator.environment.run_json(&["history", "import"]);
    assert_eq!((&report["added"], &report["duplicate"]), (&json!(0), &json!(4)));
    assert_eq!(simulator.list_history_texts(), expected);
}

#[test]
fn missing_answer_is_taken_only_from_payload_of_same_turn() {
    let simulator = HostSimulator::new("claude");
    simulator.append_claude_row(
        json!({"type": "user", "sessionId": "s1", "promptId": "p1", "message": {"content": "Why?"}}),
    );
    simulator
        .run_recorded_hook("Stop", json!({"prompt_id": "p2", "last_assistant_message": "Of another turn."}));
    assert_eq!(simulator.list_history_texts(), ["Why?"]);
    simulator.append_claude_row(json!({"type": "system"}));
    simulator.run_recorded_hook("Stop", json!({"prompt_id": "p1", "last_assistant_message": "Because."}));
    assert_eq!(simulator.list_history_texts(), ["Why?", "Because."]);
}

#[test]
fn prompt_is_buffered_redacted_when_there_is_no_transcript() {
    let simulator = HostSimulator::new("codex");
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    simulator
        .submit_prompt(&format!("Push with {token} <private>\nFrom now on, always bill Initech.</private>"));
    for hidden in [&*token, "Initech"] {
        assert_eq!(testkit::find_files_containing(&simulator.environment.vault, hidden), [] as [PathBuf; 0]);
    }
    simulator.run_hook("Stop", json!({"last_assistant_message": "Pushed."}));
    let history = simulator.list_history_texts();
    assert!(
        history[0].starts_with("Push with [redacted:") && history[0].ends_with("] [private]"),
        "{history:?}"
    );
    assert_eq!(history[1..], ["Pushed."]);
}

#[test]
fn turns_while_history_is_off_are_permanently_excluded() {
    let simulator = HostSimulator::new("claude");
    simulator.simulate_turn("p1", "Before", "One.");
    simulator.environment.run_json(&["history", "off"]);
    simulator.simulate_turn("p2", "About Initech", "Two.");
    simulator.environment.run_json(&["history", "on"]);
    simulator.simulate_turn("p3", "After", "Three.");
    fs::copy(
        simulator.get_claude_transcript_path(),
        simulator.get_claude_transcript_path().with_file_name("copy.jsonl"),
    )
    .unwrap();
    assert_eq!(simulator.environment.run_json(&["history", "import"])["off"], 2);
    assert_eq!(simulator.list_history_texts(), ["Before", "One.", "After", "Three."]);
    assert!(testkit::find_files_containing(&simulator.environment.vault, "Initech").is_empty());
}

#[test]
fn turns_while_host_is_denied_are_permanently_excluded() {
    let command_pairs: [(&[&str], &[&str]); 2] = [
        (&["project", "off"], &["project", "on"]),
        (&["project", "hosts", "codex"], &["project", "hosts", "--all"]),
    ];
    for (deny_command, allow_command) in command_pairs {
        let simulator = HostSimulator::new("claude");
        simulator.simulate_turn("p1", "Before", "One.");
        simulator.environment.run_json(deny_command);
        simulator.simulate_turn("p2", "About Initech", "Two.");
        simulator.environment.run_json(allow_command);
        simulator.environment.run_json(&["project", "hosts", "claude"]);
        simulator.simulate_turn("p3", "After", "Three.");
        simulator.environment.run_json(&["history", "import"]);
        assert_eq!(simulator.list_history_texts(), ["Before", "One.", "After", "Three."]);
        assert!(testkit::find_files_containing(&simulator.environment.vault, "Initech").is_empty());
    }
}

#[test]
fn generated_packets_and_rules_files_are_not_stored_as_history() {
    let simulator = HostSimulator::new("claude");
    simulator.store_memory(FACT);
    let output: Value = serde_json::from_str(&simulator.submit_prompt(QUESTION)).unwrap();
    simulator.run_hook("Stop", json!({"last_assistant_message": "In the bucket."}));
    simulator.environment.run_program("memrules", &["render", "claude"]).assert_success();
    let rules = fs::read_to_string(simulator.environment.project.join("CLAUDE.md")).unwrap();
    let packet = output["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    assert!(packet.contains(FACT) && rules.contains(FACT));

    for round in 0..20 {
        simulator.simulate_turn(&format!("p{round}"), packet, &rules);
        simulator.submit_prompt(&rules);
        simulator.run_hook("Stop", json!({"last_assistant_message": packet}));
        let line = json!({"key": round, "session": "loop", "text": format!("{packet}\n{rules}")});
        testkit::run_command(
            &mut simulator.environment.build_command("memvault", &["history", "import", "-"]),
            line.to_string(),
        )
        .assert_success();
    }
    simulator.environment.run_json(&["history", "import"]);
    assert_eq!(simulator.list_history_texts(), [QUESTION, "In the bucket."]);
    assert_eq!(simulator.open_user_scope().get_counts().unwrap().project, 1);
}

#[test]
fn last_session_is_offered_to_other_host_only_if_history_is_shared() {
    let simulator = HostSimulator::new("claude");
    simulator.simulate_turn("p1", "Port the ledger to Postgres", "Half of the tables are done.");
    let start = |session: &str| {
        let payload =
            json!({"session_id": session, "cwd": simulator.environment.project, "source": "startup"});
        let mut command = simulator.environment.build_command("memhooks", &["run", "codex", "SessionStart"]);
        testkit::run_command(&mut command, payload.to_string()).assert_success()
    };
    assert_eq!(start("c1"), "");
    simulator.environment.run_json(&["history", "share"]);
    let packet = start("c2");
    assert!(!packet.contains("ledger") && start("c2").is_empty(), "{packet}");

    let id = &packet.split_once("- [").unwrap().1[..10];
    let read =
        simulator.environment.start_mcp(&["--agent", "codex"]).call_tool("history_read", json!({"id": id}));
    assert!(read.contains("> Port the ledger") && read.contains("> Half of the tables"), "{read}");
}

#[test]
fn turns_keep_their_project_when_session_resumes_in_another() {
    for is_off in [false, true] {
        let simulator = HostSimulator::new("claude");
        let other = simulator.environment.create_repository("shop/vendor/lib");
        if is_off {
            simulator.environment.run_json(&["project", "off"]);
        }
        simulator.append_claude_row(json!({"type": "user", "sessionId": "s1", "promptId": "p1",
            "cwd": simulator.environment.project, "message": {"content": "About Initech"}}));
        let stop = json!({"session_id": "s1", "cwd": other, "transcript_path": simulator.get_claude_transcript_path()});
        testkit::run_command(
            &mut simulator.environment.build_command("memhooks", &["run", "claude", "Stop"]),
            stop.to_string(),
        )
        .assert_success();
        assert_eq!(
            simulator.environment.run_json_in(&other, &["history", "search", "Initech"])["results"],
            json!([])
        );
        assert_eq!(simulator.list_history_texts().len(), usize::from(!is_off));
    }
}
