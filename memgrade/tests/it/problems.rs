//! Tests that each host problem is detected and later cleared.

use std::fs;

use memcore::{Interface, Operation, OperationStatus, Receipt};
use serde_json::json;
use testkit::McpClient;

use crate::host::{HookBehavior, HostSimulator, create_environment_with_hosts};
use crate::{QUESTION, assert_healthy, assert_problem, open_vault};

#[test]
fn failing_hooks_are_named_with_their_cause() {
    let (environment, _) = create_environment_with_hosts(&["gemini"]);
    HostSimulator::new(&environment, "gemini", "s1").run_turn(QUESTION, HookBehavior::Works);
    fs::write(environment.vault.join("vault.redb"), "not a database").unwrap();
    HostSimulator::new(&environment, "gemini", "s2").run_turn(QUESTION, HookBehavior::Works);
    assert_problem(&environment, "gemini", "fired", "a hook failed (damaged vault) in 1 of the last 2 turns");
}

#[test]
fn a_slow_hook_is_a_problem_until_it_is_rare() {
    let (environment, _) = create_environment_with_hosts(&["claude"]);
    let record = |turn: &str, delay_ms| {
        let session = open_vault(&environment).open_session("claude", Some("s1")).with_turn(Some(turn));
        std::thread::sleep(std::time::Duration::from_millis(delay_ms));
        session
            .record_receipt(Receipt::new(Interface::Hook, Operation::Recall, OperationStatus::Silent))
            .unwrap();
    };
    record("slow", 510);
    assert_problem(&environment, "claude", "fired", "took over 500 ms");
    (0..10).for_each(|turn| record(&turn.to_string(), 0));
    assert_healthy(&environment, "claude", "fired");
}

#[test]
fn autonomous_turns_that_never_read_are_a_problem() {
    let (environment, _) = create_environment_with_hosts(&["claude"]);
    HostSimulator::new(&environment, "claude", "s1").run_turn(QUESTION, HookBehavior::Works);
    let mut command = environment.build_command("memmcp", &["--agent", "claude"]);
    let mut server = McpClient::start(command.env("MEMVAULT_TURN_ID", "board:42"), None);
    server.call_tool("remember", json!({"content": "The nightly build takes 40 minutes."}));
    assert_problem(&environment, "claude", "delivered", "that a program started");

    server.call_tool("memory_context", json!({}));
    let claude = assert_healthy(&environment, "claude", "delivered");
    assert_eq!([&claude["turns"], &claude["autonomous"]], [1, 1]);
}

#[test]
fn turns_before_install_or_in_denied_project_are_not_missed() {
    let environment = testkit::TestEnvironment::without_model();
    HostSimulator::new(&environment, "claude", "old").run_turn(QUESTION, HookBehavior::IsSkipped);
    assert_healthy(&environment, "claude", "absent");
    environment.add_memory(crate::FACT, &[]);
    environment.run_program("memhooks", &["install", "claude"]).assert_success();
    assert_healthy(&environment, "claude", "configured");

    environment.run_program("memvault", &["project", "off"]).assert_success();
    HostSimulator::new(&environment, "claude", "closed").run_turn(QUESTION, HookBehavior::Works);
    assert_healthy(&environment, "claude", "configured");
}
