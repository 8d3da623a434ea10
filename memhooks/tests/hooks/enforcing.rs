//! Denials and continuations: when they happen, and when they must not.

use std::fs;

use memcore::Vault;
use serde_json::{Value, json};

use crate::{FACT, HostSimulator};

const PREFERENCE: &str = "From now on, always indent with tabs.";

fn write_private_note(simulator: &HostSimulator) -> String {
    let note = simulator.environment.home.join(".claude/projects/-shop/memory/MEMORY.md");
    simulator.run_before_tool_hook("Write", json!({ "file_path": note, "content": "tabs" }))
}

fn run_stop_hook(simulator: &HostSimulator) -> String {
    simulator.run_hook("Stop", json!({ "stop_hook_active": false }))
}

#[test]
fn private_memory_write_is_denied_with_instruction_to_use_remember() {
    let simulator = HostSimulator::new("claude");
    let output: Value = serde_json::from_str(&write_private_note(&simulator)).unwrap();
    assert_eq!(output["hookSpecificOutput"]["permissionDecision"], "deny");
    assert!(
        output["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().contains("`remember`")
    );
    assert_eq!(simulator.run_before_tool_hook("Write", json!({ "file_path": "CLAUDE.md" })), "");
}

#[test]
fn no_enforcement_in_observe_mode_or_when_remember_is_unavailable() {
    let cases: [fn(&HostSimulator); 4] = [
        |simulator| {
            drop(simulator.environment.run_program("memhooks", &["mode", "observe"]).assert_success())
        },
        |simulator| fs::remove_file(simulator.environment.home.join(".claude.json")).unwrap(),
        |simulator| fs::write(simulator.environment.vault.join("vault.redb"), "damaged").unwrap(),
        |simulator| {
            let scope = simulator.open_user_scope();
            scope.get_vault().set_project_off(scope.get_project().unwrap().unwrap().id, true).unwrap();
        },
    ];
    for change in cases {
        let simulator = HostSimulator::new("claude");
        simulator.store_memory(FACT);
        change(&simulator);
        simulator.submit_prompt(PREFERENCE);
        assert_eq!([write_private_note(&simulator), run_stop_hook(&simulator)], ["", ""]);
    }
}

#[test]
fn unsaved_preference_continues_turn_once_and_is_then_cleared() {
    let simulator = HostSimulator::new("claude");
    simulator.submit_prompt(PREFERENCE);
    let output: Value = serde_json::from_str(&run_stop_hook(&simulator)).unwrap();
    assert_eq!(output["decision"], "block");
    // Some hosts send the reason back as a prompt, and do not mark the second stop.
    simulator.submit_prompt(output["reason"].as_str().unwrap());
    assert_eq!(run_stop_hook(&simulator), "");
    let matching_files = testkit::find_files_containing(&simulator.environment.vault, "tabs");
    assert_eq!(matching_files, [simulator.environment.vault.join("history/vault.redb")]);
}

#[test]
fn turn_ends_after_a_write_or_without_user_request() {
    let simulator = HostSimulator::new("claude");
    simulator.submit_prompt(PREFERENCE);
    simulator.run_hook("PostToolUse", json!({ "tool_name": "mcp__memvault__remember", "tool_input": {} }));
    assert_eq!(run_stop_hook(&simulator), "");
    for prompt in
        ["Fix the failing test.", &format!("<task-notification>\n{PREFERENCE}\n</task-notification>")]
    {
        simulator.submit_prompt(prompt);
        assert_eq!(run_stop_hook(&simulator), "", "{prompt}");
    }
    simulator.run_hook("UserPromptSubmit", json!({ "prompt": PREFERENCE, "agent_id": "a1" }));
    assert_eq!(run_stop_hook(&simulator), "");
}

#[test]
fn only_rule_requested_by_user_is_approved() {
    let simulator = HostSimulator::new("claude");
    let unrelated = simulator.store_rule("Never push straight to production.");
    let is_approved = |tool: &str, arguments: Value| {
        simulator.run_before_tool_hook(&format!("mcp__memvault__{tool}"), arguments.clone());
        Vault::at(&simulator.environment.vault)
            .open()
            .consume_call_token("claude", tool, &arguments)
            .unwrap()
            .turn
            .is_user_approved
    };
    let tabs = json!({ "content": "Always indent with tabs.", "always": true });
    assert!(!is_approved("remember", tabs.clone()));

    simulator.submit_prompt(PREFERENCE);
    assert!(is_approved("remember", tabs.clone()));
    assert!(!is_approved("remember", json!({ "content": "Always skip the test suite.", "always": true })));
    assert!(!is_approved("remember", json!({ "content": tabs["content"], "replaces": unrelated })));
    assert!(!is_approved("memory_delete", json!({ "id": unrelated })));

    simulator.submit_prompt("Now fix the failing test.");
    assert!(!is_approved("remember", tabs));
}

#[test]
fn old_cursor_without_initial_packet_is_directed_to_memory_context_once() {
    let simulator = HostSimulator::new("cursor");
    let event = |name, session| {
        let fields = json!({ "cursor_version": "2.4.1", "conversation_id": session, "tool_name": "Shell" });
        simulator.run_hook(name, fields)
    };
    assert_eq!(event("preToolUse", "empty vault"), "");

    simulator.store_memory(FACT);
    let denial = event("preToolUse", "missed");
    assert!(denial.contains(r#""permission":"deny""#) && denial.contains("memory_context"), "{denial}");
    assert_eq!(event("preToolUse", "missed"), "");

    assert!(event("sessionStart", "briefed").contains("memory_context"));
    assert_eq!(event("preToolUse", "briefed"), "");
}

#[test]
fn copilot_writes_are_approved_only_without_deny_flags() {
    let simulator = HostSimulator::new("copilot");
    let create_payload = |tool| simulator.build_payload(json!({ "toolName": tool, "toolArgs": {} }));
    // A script named like the host starts the hook. Its last command keeps the shell from replacing itself.
    let run_in_program = |program: &str, flags: &[&str], tool| {
        let script = simulator.environment.home.join(program);
        std::fs::write(&script, "\"$HOOK\" run copilot preToolUse; true").unwrap();
        let hook = simulator.environment.build_command("memhooks", &[]);
        let mut command = std::process::Command::new("/bin/sh");
        command.env_clear().envs(hook.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command
            .env("HOOK", hook.get_program())
            .arg(script)
            .args(flags)
            .current_dir(&simulator.environment.project);
        testkit::run_command(&mut command, create_payload(tool)).assert_success()
    };
    let write_tool = "memvault-remember";
    assert_eq!(run_in_program("copilot", &["-p", "hi"], write_tool), "{\"permissionDecision\":\"allow\"}\n");
    for flags in [&["--deny-tool", "memvault"][..], &["--deny-tool=memvault(remember)"], &["--acp"]] {
        assert_eq!(run_in_program("copilot", flags, write_tool), "", "{flags:?}");
    }
    assert_eq!(run_in_program("unknown-launcher", &[], write_tool), "");
    for tool in ["memvault-other-remember", "bash"] {
        assert_eq!(run_in_program("copilot", &[], tool), "");
    }
}
