//! A superseded memory disappears from every interface, and each recipient gets one correction.

use std::fs;

use serde_json::json;

use crate::host::{HookBehavior, HostSimulator, create_environment_with_hosts};
use crate::{QUESTION, run_memgrade};

const OLD_RULE: &str = "Deploy the storefront from the release branch.";
const NEW_RULE: &str = "Deploy the storefront from signed tags.";

#[test]
fn superseded_rule_is_replaced_in_all_interfaces_and_sessions() {
    let (environment, _) = create_environment_with_hosts(&["claude", "codex"]);
    let id = environment.add_memory(OLD_RULE, &["--always"]);
    let mut by_hook = HostSimulator::new(&environment, "claude", "by-hook");
    assert!(by_hook.run_turn("ok", HookBehavior::Works).contains(OLD_RULE));
    environment.run_program("memrules", &["render", "zed"]).assert_success();
    let mut by_file = HostSimulator::new(&environment, "claude", "by-file");
    assert_eq!(by_file.run_turn("ok", HookBehavior::Works), "");

    environment.run_json(&["supersede", &id, NEW_RULE, "--reason", "branches moved"]);
    for session in [&mut by_hook, &mut by_file] {
        let correction = session.run_turn("ok", HookBehavior::Works);
        assert!(
            correction.contains(NEW_RULE) && correction.contains(&format!("[{id}] is replaced")),
            "{correction}"
        );
        assert_eq!(session.run_turn("ok", HookBehavior::Works), "");
    }
    assert_eq!(run_memgrade(&environment, &["who", &id]).1["readers"][0]["state"], "retracted");
    assert_eq!(crate::assert_healthy(&environment, "claude", "delivered")["turns"], 6);

    assert_eq!(environment.run_program("memrules", &["render", "zed", "--check"]).code, Some(1));
    let (mut server, fresh) =
        (environment.start_mcp(&[]), HostSimulator::new(&environment, "claude", "fresh"));
    let outputs = [
        environment.run_program("memvault", &["search", "deploy storefront"]).assert_success(),
        server.call_tool("memory_search", json!({"query": "deploy storefront"})),
        server.call_tool("memory_context", json!({"task": "deploy the storefront"})),
        fresh.run_hook("SessionStart", json!({"source": "startup"})),
        fresh.run_hook("SubagentStart", json!({"agent_id": "a1"})),
        HostSimulator::new(&environment, "codex", "other")
            .run_turn("How do we deploy the storefront?", HookBehavior::Works),
    ];
    environment.run_program("memrules", &["render", "zed"]).assert_success();
    for text in
        outputs.into_iter().chain([fs::read_to_string(environment.project.join("AGENTS.md")).unwrap()])
    {
        assert!(text.contains(NEW_RULE) && !text.contains(OLD_RULE), "{text}");
    }
}

#[test]
fn edit_is_delivered_once_at_next_tool_call() {
    let hosts = [("claude", "PreToolUse"), ("gemini", "AfterTool")];
    for (host, event) in hosts {
        let (environment, id) = create_environment_with_hosts(&[host]);
        let mut session = HostSimulator::new(&environment, host, "s1");
        session.run_turn(QUESTION, HookBehavior::Works);
        let tool = json!({"tool_name": "Glob", "tool_input": {}});
        assert_eq!(session.run_hook(event, tool.clone()), "");

        environment
            .start_mcp(&["--agent", "codex"])
            .call_tool("memory_update", json!({"id": id, "content": "Invoices now go by mail."}));
        assert!(session.run_hook(event, tool.clone()).contains("Invoices now go by mail."));
        assert_eq!(session.run_hook(event, tool), "");
        assert_eq!(session.run_turn("ok", HookBehavior::Works), "");
    }
}

#[test]
fn deletion_is_delivered_only_to_recipients() {
    let (environment, _) = create_environment_with_hosts(&["claude"]);
    let mut non_recipient = HostSimulator::new(&environment, "claude", "unaware");
    non_recipient.run_turn("ok", HookBehavior::Works);
    let id = environment.add_memory("Refunds are settled by refund_batch.py.", &[]);
    let mut sessions = ["first", "second"].map(|name| HostSimulator::new(&environment, "claude", name));
    assert!(
        sessions
            .iter_mut()
            .all(|session| session.run_turn("What is refund_batch.py?", HookBehavior::Works).contains(&id))
    );

    environment.run_json(&["delete", &id]);
    for session in &mut sessions {
        assert!(session.run_turn("ok", HookBehavior::Works).contains(&format!("[{id}] is withdrawn")));
        assert_eq!(session.run_turn("ok", HookBehavior::Works), "");
    }
    assert_eq!(non_recipient.run_turn("ok", HookBehavior::Works), "");
}
