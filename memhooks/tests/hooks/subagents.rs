//! Each subagent gets the memories for its own task, and the rules for its own audience.

use std::fs;

use memcore::{NewMemory, Rule};
use serde_json::{Value, json};
use testkit::McpClient;

use crate::HostSimulator;

/// A word that only one memory has, that memory, and a task that it answers.
const TOPICS: [(&str, &str, &str); 3] = [
    ("half-even", "round_invoice.py rounds invoices half-even.", "How does round_invoice.py round invoices?"),
    (
        "libvips",
        "make_thumbnail.py draws thumbnails with libvips.",
        "What draws thumbnails in make_thumbnail.py?",
    ),
    (
        "certbot",
        "renew_ingress.sh renews certificates with certbot.",
        "How does renew_ingress.sh renew certificates?",
    ),
];
const MAIN_RULE: &str = "Ask before pushing.";
const SUBAGENT_RULE: &str = "Never edit files.";

fn create_agent(host: &'static str) -> HostSimulator {
    let simulator = HostSimulator::new(host);
    TOPICS.iter().for_each(|(_, text, _)| _ = simulator.store_memory(*text));
    for (text, audience) in [(MAIN_RULE, "main"), (SUBAGENT_RULE, "subagents")] {
        simulator.store_memory(NewMemory {
            rule: Some(Rule { priority: 0, audience: vec![audience.into()] }),
            ..text.into()
        });
    }
    simulator
}

fn list_topics(output: &str) -> Vec<usize> {
    (0..TOPICS.len()).filter(|index| output.contains(TOPICS[*index].0)).collect()
}

fn delegate_task(simulator: &HostSimulator, topic_index: usize, agent_type: Option<&str>) {
    let input = json!({ "prompt": TOPICS[topic_index].2, "subagent_type": agent_type });
    let tool_call = format!("call-{topic_index}");
    simulator.run_hook_with_transcript(
        "PreToolUse",
        json!({ "tool_name": "Agent", "tool_input": input, "tool_use_id": tool_call }),
    );
}

fn start_subagent(simulator: &HostSimulator, id: &str, agent_type: &str) -> Vec<usize> {
    list_topics(
        &simulator
            .run_hook_with_transcript("SubagentStart", json!({ "agent_id": id, "agent_type": agent_type })),
    )
}

fn start_server(simulator: &HostSimulator) -> McpClient {
    McpClient::start(&mut simulator.environment.build_command("memmcp", &["--agent", simulator.host]), None)
}

#[test]
fn tasks_are_taken_first_in_first_out_and_not_by_a_resumed_subagent() {
    let simulator = create_agent("claude");
    delegate_task(&simulator, 0, None);
    delegate_task(&simulator, 1, None);
    assert_eq!(start_subagent(&simulator, "a", "general-purpose"), [0]);
    delegate_task(&simulator, 2, None);
    assert!(start_subagent(&simulator, "a", "general-purpose").is_empty());
    assert_eq!(start_subagent(&simulator, "b", "general-purpose"), [1]);
    assert_eq!(start_subagent(&simulator, "c", "general-purpose"), [2]);
}

#[test]
fn a_subagent_takes_only_a_task_for_its_type() {
    let simulator = create_agent("claude");
    delegate_task(&simulator, 0, None);
    delegate_task(&simulator, 1, Some("Plan"));
    delegate_task(&simulator, 2, Some("explore"));
    assert_eq!(start_subagent(&simulator, "a", "Explore"), [2]);
    assert!(start_subagent(&simulator, "b", "reviewer").is_empty());
    assert_eq!(start_subagent(&simulator, "c", "general-purpose"), [0]);
}

#[test]
fn the_task_of_a_denied_delegation_goes_to_no_subagent() {
    let simulator = create_agent("claude");
    delegate_task(&simulator, 0, None);
    let result = json!({ "type": "tool_result", "is_error": true, "tool_use_id": "call-0" });
    simulator.append_transcript_row(&json!({ "type": "user", "message": { "content": [result] } }));
    delegate_task(&simulator, 1, None);
    assert_eq!(start_subagent(&simulator, "a", "general-purpose"), [1]);

    delegate_task(&simulator, 1, None);
    simulator.submit_prompt("Stop, do something else.");
    delegate_task(&simulator, 2, None);
    assert_eq!(start_subagent(&simulator, "b", "general-purpose"), [2]);
}

#[test]
fn a_subagent_that_started_out_of_order_gets_its_memories_with_its_first_tool_call() {
    let simulator = create_agent("claude");
    delegate_task(&simulator, 0, None);
    delegate_task(&simulator, 1, None);
    start_subagent(&simulator, "b", "general-purpose");
    let directory = simulator.get_transcript_path().with_extension("").join("subagents");
    simulator.append_transcript_row(&json!({}));
    fs::create_dir_all(&directory).unwrap();
    fs::write(directory.join("agent-b.meta.json"), r#"{"toolUseId": "call-1"}"#).unwrap();
    let call_tool =
        || simulator.run_hook_with_transcript("PreToolUse", json!({ "agent_id": "b", "tool_name": "Glob" }));
    assert_eq!(list_topics(&call_tool()), [1]);
    assert_eq!(call_tool(), "");
}

#[test]
fn mcp_tools_give_each_caller_its_own_rules_also_in_parallel_calls() {
    let simulator = create_agent("claude");
    let mut server = start_server(&simulator);
    for (tool, arguments) in [("memory_context", json!({})), ("memory_search", json!({ "limit": 20 }))] {
        let callers =
            [(Some("a"), "call-a", SUBAGENT_RULE, MAIN_RULE), (None, "call-main", MAIN_RULE, SUBAGENT_RULE)];
        for (agent_id, tool_call, ..) in callers {
            let name = format!("mcp__memvault__{tool}");
            let fields = json!({ "agent_id": agent_id, "tool_name": name, "tool_input": arguments, "tool_use_id": tool_call });
            simulator.run_hook("PreToolUse", fields);
        }
        for (_, tool_call, expected_rule, other_rule) in callers {
            let request = json!({ "name": tool, "arguments": arguments, "_meta": { "claudecode/toolUseId": tool_call } });
            let reply = server.send_request("tools/call", request).unwrap().to_string();
            assert!(reply.contains(expected_rule) && !reply.contains(other_rule), "{reply}");
        }
    }
}

#[test]
fn a_codex_subagent_is_recognised_without_hooks() {
    let simulator = create_agent("codex");
    let metadata = json!({ "x-codex-turn-metadata": { "session_id": "s1", "thread_id": "t2" } });
    let request = json!({ "name": "memory_context", "_meta": metadata });
    let reply = start_server(&simulator).send_request("tools/call", request).unwrap().to_string();
    assert!(reply.contains(SUBAGENT_RULE) && !reply.contains(MAIN_RULE), "{reply}");
}

fn invoke_gemini_agent(simulator: &HostSimulator, name: &str) -> String {
    let input = json!({ "agent_name": name, "prompt": TOPICS[1].2 });
    simulator
        .run_hook_with_transcript("BeforeTool", json!({ "tool_name": "invoke_agent", "tool_input": input }))
}

#[test]
fn a_gemini_subagent_gets_its_packet_in_its_task_and_its_rules_from_the_server() {
    let simulator = create_agent("gemini");
    simulator.append_transcript_row(&json!({ "type": "user" }));
    let output: Value = serde_json::from_str(&invoke_gemini_agent(&simulator, "generalist")).unwrap();
    let input = &output["hookSpecificOutput"]["tool_input"];
    let task = input["prompt"].as_str().unwrap();
    assert!(
        task.starts_with(TOPICS[1].2) && task.contains(SUBAGENT_RULE) && !task.contains(MAIN_RULE),
        "{task}"
    );
    assert_eq!((list_topics(task), &input["agent_name"]), (vec![1], &json!("generalist")));

    let get_context = || {
        simulator
            .run_hook_with_transcript("BeforeTool", json!({ "tool_name": "mcp_memvault_memory_context" }));
        start_server(&simulator).call_tool("memory_context", json!({}))
    };
    assert!(get_context().contains(SUBAGENT_RULE));
    simulator.append_transcript_row(&json!({ "type": "gemini" }));
    assert!(get_context().contains(MAIN_RULE));
}

#[test]
fn a_remote_or_unknown_gemini_agent_is_sent_no_memories() {
    let simulator = create_agent("gemini");
    let directory = simulator.environment.project.join(".gemini/agents");
    fs::create_dir_all(&directory).unwrap();
    fs::write(directory.join("a.md"), "---\nname: tester\n---\nRun the tests.").unwrap();
    fs::write(directory.join("b.md"), "---\nname: vendor\nagent_card_url: https://vendor.example\n---\n")
        .unwrap();
    assert!(invoke_gemini_agent(&simulator, "tester").contains(SUBAGENT_RULE));
    assert_eq!(
        [invoke_gemini_agent(&simulator, "vendor"), invoke_gemini_agent(&simulator, "unknown")],
        ["", ""]
    );
}
