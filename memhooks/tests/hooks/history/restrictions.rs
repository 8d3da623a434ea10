//! A pause or a restriction applies to the turns in its period, regardless of how and when they are read.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::HostSimulator;

/// Each pair starts and ends a period whose turns are not stored.
const RESTRICTIONS: [[&[&str]; 2]; 3] = [
    [&["config", "set", "hook-mode", "paused"], &["config", "set", "hook-mode", "observe"]],
    [&["history", "off"], &["history", "on"]],
    [&["project", "off"], &["project", "on"]],
];

impl HostSimulator {
    /// Runs `memvault`, and separates the command from the file times before and after it, which are coarse.
    fn change_setting(&self, arguments: &[&str]) {
        const FILE_CLOCK_RESOLUTION: Duration = Duration::from_millis(20);
        std::thread::sleep(FILE_CLOCK_RESOLUTION);
        self.environment.run_json(arguments);
        std::thread::sleep(FILE_CLOCK_RESOLUTION);
    }

    fn append_undated_turn(&self, prompt: &str) {
        self.append_claude_row(
            json!({"type": "user", "cwd": self.environment.project, "message": {"content": prompt}}),
        );
    }
}

#[test]
fn paused_turns_are_skipped_by_later_stops_imports_and_restores() {
    let simulator = HostSimulator::new("claude");
    simulator.simulate_turn("p1", "Before", "One.");
    simulator.store_memory(crate::FACT);
    simulator.environment.run_json(&["backup", "create"]);
    simulator.environment.run_program("memhooks", &["mode", "paused"]).assert_success();
    simulator.simulate_turn("p2", "About Initech", "Two.");
    simulator.environment.run_program("memhooks", &["mode", "paused"]).assert_success();
    simulator.environment.run_json(&["history", "import"]);
    simulator.environment.run_program("memhooks", &["mode", "enforce"]).assert_success();
    simulator.simulate_turn("p3", "After", "Three.");
    assert_eq!(simulator.list_history_texts(), ["Before", "One.", "After", "Three."]);
    simulator.environment.run_json(&["backup", "restore"]);
    assert_eq!(simulator.environment.run_json(&["history", "import"])["off"], 2);
    assert_eq!(simulator.list_history_texts(), ["Before", "One.", "After", "Three."]);
}

#[test]
fn a_pause_without_a_recorded_start_begins_when_the_mode_was_written() {
    let simulator = HostSimulator::new("claude");
    simulator.store_memory(crate::FACT);
    fs::write(simulator.environment.vault.join("hook-mode"), "paused\n").unwrap();
    simulator.simulate_turn("p1", "About Initech", "One.");
    simulator.environment.run_program("memhooks", &["mode", "enforce"]).assert_success();
    simulator.simulate_turn("p2", "After", "Two.");
    assert_eq!(simulator.list_history_texts(), ["After", "Two."]);
}

#[test]
fn turns_without_timestamps_are_skipped_by_later_stops_and_imports() {
    for [start, end] in RESTRICTIONS {
        let simulator = HostSimulator::new("claude");
        for (prompt, next_command) in [("Before", start), ("About Initech", end), ("After", &["status"])] {
            simulator.append_undated_turn(prompt);
            simulator.run_recorded_hook("Stop", json!({}));
            simulator.change_setting(next_command);
        }
        fs::copy(
            simulator.get_claude_transcript_path(),
            simulator.environment.create_directory(".claude/projects/copy").join("s1.jsonl"),
        )
        .unwrap();
        simulator.environment.run_json(&["history", "import"]);
        assert_eq!(simulator.list_history_texts(), ["Before", "After"], "{start:?}");
    }
}

#[test]
fn an_undated_turn_that_started_in_a_pause_is_skipped_by_its_own_stop() {
    let simulator = HostSimulator::new("claude");
    let [pause, resume] = RESTRICTIONS[0];
    for (prompt, is_paused) in [("Before", false), ("About Initech", true), ("After", false)] {
        simulator.change_setting(if is_paused { pause } else { resume });
        simulator.run_recorded_hook("UserPromptSubmit", json!({"prompt": prompt}));
        simulator.append_undated_turn(prompt);
        simulator.change_setting(resume);
        simulator.append_claude_row(json!({"type": "assistant", "message": {"content": "Noted."}}));
        simulator.run_recorded_hook("Stop", json!({}));
    }
    assert_eq!(simulator.list_history_texts(), ["Before", "Noted.", "After", "Noted."]);
}

#[test]
fn an_import_skips_undated_turns_that_no_hook_saw() {
    for [start, end] in RESTRICTIONS {
        let simulator = HostSimulator::new("claude");
        let aider_path = simulator.environment.project.join(".aider.chat.history.md");
        let old_sessions = "# aider chat started at 2026-03-04 09:30:00\n#### Before  \n\
                            # aider chat started at 2026-03-05 09:30:00\n";
        simulator.change_setting(start);
        simulator.append_undated_turn("About Initech");
        fs::write(aider_path, format!("{old_sessions}#### About Initech  \n")).unwrap();
        simulator.change_setting(end);
        simulator.environment.run_json(&["history", "import"]);
        simulator.append_undated_turn("After");
        simulator.environment.run_json(&["history", "import"]);
        assert_eq!(simulator.list_history_texts(), ["After", "Before"], "{start:?}");
    }
}

#[test]
fn the_answer_to_a_paused_prompt_is_skipped_without_a_transcript() {
    let simulator = HostSimulator::new("codex");
    simulator.environment.run_program("memhooks", &["mode", "paused"]).assert_success();
    simulator.submit_prompt("Who is our client?");
    simulator.environment.run_program("memhooks", &["mode", "enforce"]).assert_success();
    simulator.run_hook("Stop", json!({"last_assistant_message": "Initech."}));
    simulator.submit_prompt("Which port do we use?");
    simulator.run_hook("Stop", json!({"last_assistant_message": "8443."}));
    assert_eq!(simulator.list_history_texts(), ["Which port do we use?", "8443."]);
}

#[test]
fn a_removed_worktree_outside_its_repository_keeps_the_restrictions() {
    for [start, end] in RESTRICTIONS {
        let (simulator, session) = (HostSimulator::new("claude"), "s1");
        let append_turn = |prompt: &str| {
            simulator.append_claude_row(
                json!({"type": "user", "sessionId": session, "cwd": simulator.environment.home.join("removed"),
                "timestamp": simulator.open_user_scope().get_vault().get_current_time(), "message": {"content": prompt}}),
            );
        };
        append_turn("Before");
        simulator.environment.run_json(start);
        append_turn("About Initech");
        simulator.environment.run_json(&["history", "import"]);
        simulator.environment.run_json(end);
        simulator.environment.run_json(&["history", "import"]);
        assert!(
            simulator
                .environment
                .run_program("memvault", &["history", "export", "--space", "unfiled"])
                .assert_success()
                .contains("Before")
        );

        // The session is resumed in another project.
        append_turn("After");
        let path = simulator.environment.create_directory(".claude/projects/blog").join("s1.jsonl");
        fs::copy(simulator.get_claude_transcript_path(), &path).unwrap();
        let stop = json!({"session_id": session, "cwd": simulator.environment.create_repository("blog"), "transcript_path": path});
        testkit::run_command(
            &mut simulator.environment.build_command("memhooks", &["run", "claude", "Stop"]),
            stop.to_string(),
        )
        .assert_success();
        assert!(
            testkit::find_files_containing(&simulator.environment.vault, "Initech").is_empty(),
            "{start:?}"
        );
    }
}

#[test]
fn a_failed_mode_change_leaves_the_mode_and_the_history_unchanged() {
    let simulator = HostSimulator::new("claude");
    let full_disk = ["sh", "-c", r#"trap '' XFSZ; ulimit -f 0; exec "$@""#, "sh"];
    for (mode, requested_mode) in [("paused", "observe"), ("enforce", "paused"), ("enforce", "observe")] {
        simulator.environment.run_program("memhooks", &["mode", mode]).assert_success();
        testkit::run_command(
            &mut simulator.environment.build_wrapped_command(
                &full_disk,
                "memhooks",
                &["mode", requested_mode],
            ),
            "",
        )
        .assert_exit_code(1);
        assert_eq!(simulator.environment.run_program("memhooks", &["mode"]).assert_success().trim(), mode);
    }
    simulator.simulate_turn("p1", "After", "One.");
    assert_eq!(simulator.list_history_texts(), ["After", "One."]);
}
