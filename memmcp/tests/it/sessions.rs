//! The `sessions` toolset.

use serde_json::json;
use testkit::{McpClient, TestEnvironment, find_files_containing};

const LOG: &str = "✓ Three retries | the gateway times out at 30s
✗ Unlimited retries | doubled charges
! The sandbox ignores idempotency keys
? Should refunds retry too
> src/retry.rs | added jitter
Q: Who owns the gateway contract?
A: The payments team
CONTEXT: The audit is in June";

fn start_server(environment: &TestEnvironment, flags: &[&str]) -> McpClient {
    environment.start_mcp(&[&["--toolsets", "core,sessions"], flags].concat())
}

fn save_log(server: &mut McpClient, topic: &str, content: &str) -> String {
    let reply = server.call_tool("session_save", json!({"topic": topic, "content": content}));
    reply.split("Log ").nth(1).unwrap().split(':').next().unwrap().to_owned()
}

#[test]
fn each_line_is_a_memory_of_its_kind_and_the_log_loads_as_it_was_saved() {
    let environment = TestEnvironment::without_model();
    let mut server = start_server(&environment, &[]);
    save_log(&mut server, "retry policy", LOG);

    let listed = environment.run_json(&["list"]);
    let kinds: Vec<_> =
        listed["results"].as_array().unwrap().iter().rev().map(|line| &line["kind"]).collect();
    assert_eq!(kinds, ["decision", "rejected", "gotcha", "question", "change", "fact", "constraint"]);
    assert!(server.call_tool("session_load", json!({})).ends_with(&LOG.replace("\nA:", " A:")));
    assert!(
        server
            .call_tool("session_list", json!({}))
            .contains("tokens, gotchas, open, constraints, rejections")
    );
    let recalled = server.call_tool("memory_context", json!({"task": "allow unlimited retries"}));
    assert!(recalled.contains("Rejected: Unlimited retries"), "{recalled}");
}

#[test]
fn filters_choose_logs_and_lines() {
    let environment = TestEnvironment::without_model();
    let mut server = start_server(&environment, &[]);
    let name = save_log(&mut server, "retry policy", LOG);
    save_log(&mut server, "fonts", "✓ Self-host the fonts");
    let mut load = |filter: &str| server.call_tool("session_load", json!({"filter": filter}));

    assert!(load("rejections").ends_with("\n✗ Unlimited retries | doubled charges"));
    assert!(load("open").ends_with("\n? Should refunds retry too"));
    assert!(load("topic:Fonts").ends_with("\n✓ Self-host the fonts"));
    assert!(load(&name).starts_with("1 session log "));
    assert!(load(&format!("date:{}", &name[..4])).starts_with("2 session logs"));
    assert!(load("date:1999").starts_with("0 session logs"));
}

#[test]
fn rejection_of_an_earlier_decision_is_not_a_duplicate() {
    let environment = TestEnvironment::without_model();
    let mut server = start_server(&environment, &[]);
    save_log(&mut server, "first", "✓ Redis for sessions");
    save_log(&mut server, "second", "✗ Redis for sessions");
    assert!(
        server.call_tool("session_load", json!({"filter": "rejections"})).ends_with("✗ Redis for sessions")
    );
}

#[test]
fn log_edit_keeps_versions_and_preexisting_memories() {
    let environment = TestEnvironment::without_model();
    let older = environment.add_memory("Invoices are immutable", &["--kind", "constraint"]);
    let mut server = start_server(&environment, &[]);
    let name =
        save_log(&mut server, "retries", "✓ Three retries\n! Clocks drift\nCONTEXT: Invoices are immutable");
    let edit = json!({"log": name, "content": "✓ Five retries"});
    assert!(server.call_expecting_error("session_save", edit.clone()).contains("mode edit"));

    server.call_tool("session_mode", json!({"mode": "edit"}));
    assert!(
        server
            .call_expecting_error("session_save", json!({"log": name, "content": "✓ a\nClocks drift"}))
            .contains("line 2")
    );
    server.call_tool("session_save", edit);
    assert!(server.call_tool("session_load", json!({})).ends_with("tokens\n✓ Five retries"));
    let exported = environment.run_program("memvault", &["export"]).assert_success();
    assert!(exported.lines().any(|line| line.contains("Five retries") && line.contains("Three retries")));
    assert_eq!(environment.run_json(&["list", "--status", "deleted"])["results"][0]["text"], "Clocks drift");
    assert!(server.call_tool("memory_read", json!({"id": older})).contains("active"));
}

#[test]
fn load_mode_stops_every_write_and_no_mode_widens_the_launch() {
    let environment = TestEnvironment::without_model();
    let mut server = start_server(&environment, &[]);
    server.call_tool("session_mode", json!({"mode": "load"}));
    server.call_expecting_error("session_save", json!({"topic": "t", "content": LOG}));
    server.call_expecting_error("remember", json!({"content": "Deploys freeze on Fridays."}));
    server.call_expecting_error("block_create", json!({"name": "auth"}));

    environment.add_memory("Tokens expire hourly.", &["--block", "auth"]);
    environment.add_memory("Invoices are immutable.", &["--block", "billing"]);
    let mut limited = start_server(&environment, &["--block", "auth"]);
    limited.call_expecting_error("block_select", json!({"blocks": ["billing"]}));
    limited.call_tool("block_select", json!({"blocks": []}));
    assert!(!limited.call_tool("memory_search", json!({})).contains("Invoices"));
}

#[test]
fn blocks_are_created_selected_and_deleted() {
    let environment = TestEnvironment::without_model();
    let mut server = start_server(&environment, &[]);
    server.call_tool("block_create", json!({"name": "Auth", "description": "Login and tokens"}));
    server.call_tool("block_select", json!({"blocks": "auth"}));
    server.call_tool("block_create", json!({"name": "billing"}));
    save_log(&mut server, "tokens", "✓ Tokens expire hourly");
    environment.add_memory("Invoices are immutable.", &["--block", "billing"]);
    assert!(
        server
            .call_tool("block_list", json!({}))
            .ends_with("- selected: auth (1) Login and tokens\n- billing (1)")
    );
    assert!(!server.call_tool("memory_search", json!({})).contains("Invoices"));

    server.call_tool("block_select", json!({"blocks": ["auth", "billing"]}));
    assert!(server.call_tool("memory_search", json!({})).contains("Invoices"));
    assert!(server.call_expecting_error("block_delete", json!({"name": "auth"})).contains("confirm"));
    server.call_tool("block_delete", json!({"name": "auth", "confirm": true}));
    assert!(server.call_tool("block_list", json!({})).starts_with("1 block "));
    assert!(server.call_tool("session_list", json!({})).starts_with("0 session logs"));
}

#[test]
fn secrets_in_a_topic_or_a_line_do_not_reach_the_disk() {
    let environment = TestEnvironment::without_model();
    let secret = ["ghp", "Zq8x1LmN4vB7cR2tY6uI9oP3aS5dF0gH1jK2"].join("_");
    save_log(
        &mut start_server(&environment, &[]),
        &secret,
        &format!("! CI fails without the token {secret}"),
    );
    assert_eq!(find_files_containing(&environment.vault, &secret[4..]), [] as [&std::path::Path; 0]);
}
