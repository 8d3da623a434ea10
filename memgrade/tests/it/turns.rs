//! Tests `memgrade turns` and `memgrade who`.

use serde_json::{Value, json};

use crate::host::{HookBehavior, HostSimulator, create_environment_with_hosts};
use crate::{QUESTION, run_memgrade};

fn collect_field<'a>(rows: &'a Value, name: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| &row[name]).collect()
}

#[test]
fn hook_and_tool_reads_share_a_turn_with_or_without_turn_ids() {
    let hosts = [
        ("claude", "PreToolUse", "mcp__memvault__memory_search"),
        ("gemini", "BeforeTool", "mcp_memvault_memory_search"),
    ];
    for (host, event, tool) in hosts {
        let (environment, id) = create_environment_with_hosts(&[host]);
        let mut session = HostSimulator::new(&environment, host, "s1");
        session.run_hook("SessionStart", json!({"source": "startup"}));
        session.run_turn("From now on, always answer briefly.", HookBehavior::Works);
        session.run_turn("ok", HookBehavior::Works);
        let (mut server, arguments) =
            (environment.start_mcp(&["--agent", host]), json!({"query": "invoices"}));
        session.run_hook(event, json!({"tool_name": tool, "tool_input": arguments}));
        server.call_tool("memory_search", arguments);
        server.call_tool("memory_search", json!({"query": "no hook saw this call"}));

        let turns = run_memgrade(&environment, &["turns", host]).1["turns"].take();
        assert_eq!(collect_field(&turns, "origin"), ["unjoined", "person", "person"], "{turns:#}");
        assert_eq!(collect_field(&turns[1]["reads"], "door"), ["mcp"]);
        assert_eq!(turns[1]["reads"][0]["memories"][0]["id"], id);
        assert_eq!(collect_field(&turns[2]["reads"], "door"), ["hook"]);
    }
}

#[test]
fn autonomous_work_is_a_partial_turn_with_its_own_id() {
    let (environment, _) = create_environment_with_hosts(&["claude"]);
    let mut session = HostSimulator::new(&environment, "claude", "s1");
    session.autonomous_turn_id = "board:42";
    session.run_turn(QUESTION, HookBehavior::Works);
    session.run_turn("Carry on.", HookBehavior::Works);
    let turns = run_memgrade(&environment, &["turns", "claude"]).1["turns"].take();
    assert_eq!(collect_field(&turns, "turn"), ["board:42"]);
    assert_eq!(turns[0]["partial"], true);
    let claude = crate::assert_healthy(&environment, "claude", "delivered");
    assert_eq!([&claude["turns"], &claude["autonomous"], &claude["missed"]], [0, 1, 0]);
}

#[test]
fn who_names_each_session_and_the_version_that_it_has() {
    let (environment, id) = create_environment_with_hosts(&["claude", "codex"]);
    assert_eq!(
        environment.run_program("memgrade", &["who", &id]).assert_success(),
        format!("No session has been given {id}.\n")
    );
    HostSimulator::new(&environment, "claude", "early").run_turn(QUESTION, HookBehavior::Works);
    environment.start_mcp(&[]).call_tool(
        "memory_update",
        json!({"id": id, "content": "export_invoices.py writes to the archive."}),
    );
    HostSimulator::new(&environment, "codex", "late").run_turn(QUESTION, HookBehavior::Works);

    let readers = run_memgrade(&environment, &["who", &id]).1["readers"].take();
    assert_eq!(collect_field(&readers, "session"), ["late", "early"]);
    assert_eq!(collect_field(&readers, "state"), ["current", "outdated"]);
    assert_ne!(readers[0]["version"], readers[1]["version"]);
    assert!(!environment.run_program("memgrade", &["who", &id]).assert_success().contains("export_invoices"));
    assert!(
        environment
            .run_program("memgrade", &["who", "zzzzzzzzzz"])
            .assert_exit_code(1)
            .contains("zzzzzzzzzz")
    );
}

#[test]
fn subagent_joins_parent_turn_or_counts_as_autonomous() {
    let (environment, _) = create_environment_with_hosts(&["copilot"]);
    let task = json!({"prompt": QUESTION, "agentId": "a1"});
    let mut parent = HostSimulator::new(&environment, "copilot", "parent");
    parent.run_turn(QUESTION, HookBehavior::Works);
    parent.run_hook("userPromptSubmitted", task.clone());
    HostSimulator::new(&environment, "copilot", "child").run_hook("userPromptSubmitted", task);
    let copilot = crate::assert_healthy(&environment, "copilot", "delivered");
    assert_eq!([&copilot["turns"], &copilot["autonomous"], &copilot["verbs"]["recall"]], [1, 1, 3]);
}

#[test]
fn memory_shown_in_the_reply_to_a_write_counts_as_read_and_not_as_written() {
    let (environment, _) = create_environment_with_hosts(&["claude"]);
    let old = environment.add_memory("The dev server listens on port 8080.", &[]);
    environment
        .start_mcp(&["--agent", "claude"])
        .call_tool("remember", json!({"content": "The dev server listens on port 9090."}));
    let turn = run_memgrade(&environment, &["turns", "claude"]).1["turns"][0].take();
    assert_eq!(turn["written"].as_array().unwrap().len(), 1, "{turn:#}");
    assert!(
        !turn["written"].to_string().contains(&old) && turn["reads"].to_string().contains(&old),
        "{turn:#}"
    );
}
