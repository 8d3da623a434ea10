//! Tests that grades derive only from receipts, transcripts and configuration.

use std::fs;

use memcore::{Interface, Operation, OperationStatus, Receipt};
use serde_json::json;
use testkit::TestEnvironment;

use crate::host::{HookBehavior, HostSimulator, create_environment_with_hosts};
use crate::{QUESTION, assert_healthy, assert_problem, get_host_report, open_vault, run_memgrade};

const HOSTS: [&str; 4] = ["claude", "codex", "gemini", "copilot"];

#[test]
fn grade_progresses_from_absent_to_delivered() {
    let environment = TestEnvironment::without_model();
    assert_healthy(&environment, "claude", "absent");
    assert!(!environment.vault.exists());
    environment.run_program("memhooks", &["install", "claude"]).assert_success();
    assert_healthy(&environment, "claude", "configured");

    let mut session = HostSimulator::new(&environment, "claude", "s1");
    assert_eq!(session.run_turn(QUESTION, HookBehavior::Works), "");
    let silent = assert_healthy(&environment, "claude", "fired");
    assert_eq!([&silent["turns"], &silent["read"], &silent["delivered"]], [1, 1, 0]);

    environment.add_memory(crate::FACT, &[]);
    let packet = session.run_turn(QUESTION, HookBehavior::Works);
    let delivered = assert_healthy(&environment, "claude", "delivered");
    assert_eq!([&delivered["turns"], &delivered["read"], &delivered["delivered"]], [2, 2, 1]);
    assert_eq!(delivered["tokens"], packet.len().div_ceil(4));
    let table = environment.run_program("memgrade", &[]).assert_success();
    assert!(
        table.contains("\nclaude  delivered      2     2       1") && table.contains("Absent: codex,"),
        "{table}"
    );
}

#[test]
fn only_a_whole_packet_in_the_models_input_is_delivered() {
    for host in HOSTS {
        let (environment, _) = create_environment_with_hosts(&[host]);
        HostSimulator::new(&environment, host, "s1").run_turn(QUESTION, HookBehavior::Works);
        assert_healthy(&environment, host, "delivered");
        HostSimulator::new(&environment, host, "s2").run_turn(QUESTION, HookBehavior::IsDropped);
        assert_problem(&environment, host, "fired", "never reached the model in 1 of the last 2 turns");
        HostSimulator::new(&environment, host, "s3").run_turn(QUESTION, HookBehavior::IsTruncated);
        assert_problem(&environment, host, "fired", "truncated in 1 of the last 3 turns");
    }
}

#[test]
fn a_hook_that_stops_firing_loses_its_grade() {
    for host in HOSTS {
        let (environment, _) = create_environment_with_hosts(&[host]);
        let mut session = HostSimulator::new(&environment, host, "s1");
        session.run_turn(QUESTION, HookBehavior::Works);
        session.run_turn("And the refunds?", HookBehavior::IsSkipped);
        assert_problem(&environment, host, "fired", "no hook fired in 1 of the last 2 turns");
    }
}

#[test]
fn removed_hook_is_reported() {
    let (environment, _) = create_environment_with_hosts(&["claude"]);
    HostSimulator::new(&environment, "claude", "s1").run_turn(QUESTION, HookBehavior::Works);
    std::thread::sleep(std::time::Duration::from_millis(20)); // File times are coarser than receipts'.
    fs::write(environment.home.join(".claude/settings.json"), "{}").unwrap();
    assert_problem(&environment, "claude", "fired", "no hook runs for");
    assert_eq!(environment.run_program("memhooks", &["status", "claude"]).code, Some(1));

    environment.run_program("memhooks", &["install", "claude"]).assert_success();
    HostSimulator::new(&environment, "claude", "s2").run_turn(QUESTION, HookBehavior::Works);
    assert_healthy(&environment, "claude", "delivered");
}

#[test]
fn untrusted_hook_is_reported_until_it_runs() {
    let (environment, _) = create_environment_with_hosts(&["codex"]);
    HostSimulator::new(&environment, "codex", "s1").run_turn(QUESTION, HookBehavior::IsSkipped);
    assert_problem(&environment, "codex", "configured", "untrusted");
    assert_problem(&environment, "codex", "configured", "no hook fired in the last turn");
    assert_eq!(environment.run_program("memhooks", &["status", "codex"]).code, Some(1));

    HostSimulator::new(&environment, "codex", "s2").run_turn(QUESTION, HookBehavior::Works);
    assert_eq!(assert_healthy(&environment, "codex", "delivered")["missed"], 1);
}

#[test]
fn without_a_transcript_delivery_is_unknown() {
    let (environment, _) = create_environment_with_hosts(&["claude"]);
    let mut session = HostSimulator::new(&environment, "claude", "s1");
    session.run_turn(QUESTION, HookBehavior::Works);
    assert_healthy(&environment, "claude", "delivered");
    fs::remove_file(session.get_transcript_path()).unwrap();
    assert!(assert_healthy(&environment, "claude", "fired")["notes"].to_string().contains("unknown"));
}

#[test]
fn tool_call_proves_delivery_and_stays_unjoined() {
    let (environment, _) = create_environment_with_hosts(&["zed"]);
    let mut server = environment.start_mcp(&["--agent", "zed"]);
    assert_healthy(&environment, "zed", "configured");
    server.call_tool("memory_search", json!({"query": "invoices"}));
    let zed = assert_healthy(&environment, "zed", "delivered");
    assert_eq!([&zed["turns"], &zed["unjoined"], &zed["verbs"]["recall"]], [0, 1, 1]);
}

fn record_receipt(environment: &TestEnvironment, name: &str, interface: Interface) {
    open_vault(environment)
        .open_session(name, Some("s1"))
        .record_receipt(Receipt::new(interface, Operation::Recall, OperationStatus::Silent))
        .unwrap();
}

#[test]
fn evidence_ids_match_from_the_start_and_the_longest_wins() {
    let environment = TestEnvironment::without_model();
    for name in ["codex-nightly", "not-gemini", "claude-desktop", "claude-desktop-beta"] {
        record_receipt(&environment, name, Interface::Mcp);
    }
    record_receipt(&environment, "cli", Interface::Cli);
    let grades = ["codex", "gemini", "claude", "claude-desktop"]
        .map(|host| get_host_report(&environment, host)["grade"].take());
    assert_eq!(grades, ["delivered", "absent", "absent", "delivered"]);
    assert_eq!(run_memgrade(&environment, &[]).1["unclaimed"], json!({"not-gemini": 1}));
}

#[test]
fn a_host_without_evidence_ids_measures_zero_and_a_file_without_a_schema_loads() {
    let (environment, _) = create_environment_with_hosts(&["claude"]);
    HostSimulator::new(&environment, "claude", "s1").run_turn(QUESTION, HookBehavior::Works);
    assert_healthy(&environment, "claude", "delivered");
    fs::write(environment.vault.join("hosts.toml"), "[hosts.claude]\nevidence = []\n").unwrap();
    assert_eq!(assert_healthy(&environment, "claude", "configured")["turns"], 0);
}

#[test]
fn receipt_from_unsupported_interface_is_a_contradiction() {
    let environment = TestEnvironment::without_model();
    record_receipt(&environment, "zed", Interface::Hook);
    record_receipt(&environment, "aider", Interface::Mcp);
    assert_problem(
        &environment,
        "zed",
        "fired",
        "contradiction: the registry says that Zed cannot run hooks",
    );
    assert_problem(&environment, "aider", "delivered", "cannot call MCP tools");
}

#[test]
fn wrong_usage_exits_2() {
    let environment = TestEnvironment::without_model();
    assert!(
        environment.run_program("memgrade", &["clod"]).assert_exit_code(2).contains("choose from claude")
    );
    environment.run_program("memgrade", &["--since", "whenever"]).assert_exit_code(2);
    environment.run_program("memgrade", &["audit"]).assert_exit_code(2);
}
