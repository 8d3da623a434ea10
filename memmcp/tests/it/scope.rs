//! Tests that only the launch determines the server's scope.

use std::path::Path;

use serde_json::json;
use testkit::{McpClient, TestEnvironment};

use crate::extract_id;

/// Starts a server in `directory`, stores a memory and returns the reply.
fn store_memory_from(
    environment: &TestEnvironment,
    directory: &Path,
    args: &[&str],
    roots: Option<&[&Path]>,
) -> String {
    let mut server =
        McpClient::start(environment.build_command("memmcp", args).current_dir(directory), roots);
    server.call_tool("remember", json!({"content": "Invoices are numbered without gaps."}))
}

#[test]
fn the_workspace_is_the_first_usable_of_flag_roots_and_working_directory() {
    let environment = TestEnvironment::without_model();
    let (api, web, home) =
        (environment.create_repository("the api"), environment.create_repository("web"), &environment.home);
    let flag = ["--workspace", web.to_str().unwrap()];
    let placeholder = ["--workspace", "${workspaceFolder}"];
    // Simulates a tool that used the unexpanded placeholder as a directory name.
    environment.create_directory("${workspaceFolder}");

    assert!(
        store_memory_from(&environment, &environment.project, &flag, Some(&[&api]))
            .contains("in project web")
    );
    assert!(
        store_memory_from(&environment, &environment.project, &placeholder, Some(&[&api]))
            .contains("in project the api")
    );
    assert!(
        store_memory_from(&environment, &environment.project, &placeholder, Some(&[home]))
            .contains("in project shop")
    );
    assert!(store_memory_from(&environment, &web, &[], Some(&[&api, &web])).contains("in project web"));
    for unfiled in [
        store_memory_from(&environment, home, &placeholder, None),
        store_memory_from(&environment, home, &[], Some(&[&api, &web])),
        store_memory_from(&environment, &environment.create_directory(".codex/memories"), &[], None),
    ] {
        assert!(unfiled.contains("unfiled"), "{unfiled}");
    }
}

#[test]
fn no_argument_grants_access_to_another_project() {
    let environment = TestEnvironment::without_model();
    let other = environment.create_repository("other");
    let id = environment.run_json_in(&other, &["add", "The launch date is the ninth."])["id"].clone();
    let mut server = environment.start_mcp(&[]);

    let widening_arguments =
        json!({"query": "launch date", "project": "other", "workspace": other, "scope": "all"});
    assert_eq!(
        server.call_tool("memory_search", widening_arguments).lines().next(),
        Some("Nothing matches in project shop.")
    );
    for tool in ["memory_read", "memory_update", "memory_delete"] {
        assert!(
            server
                .call_expecting_error(tool, json!({"id": id, "content": "Changed."}))
                .contains("no memory has the id")
        );
    }
    assert!(
        server
            .call_expecting_error("remember", json!({"content": "Changed.", "replaces": id}))
            .contains("no memory has the id")
    );
}

#[test]
fn no_parameter_of_any_tool_is_named_for_a_scope() {
    let environment = TestEnvironment::without_model();
    let help = environment.run_program("memmcp", &["--help"]).assert_success();
    let toolsets: Vec<_> =
        help.lines().filter_map(|line| line.trim().strip_prefix("- ")?.split(':').next()).collect();
    assert!(toolsets.contains(&"core"), "{help}");
    for tool in environment.start_mcp(&["--toolsets", &toolsets.join(",")]).list_tools() {
        for name in tool["inputSchema"]["properties"].as_object().unwrap().keys() {
            let forbidden = "scope vault namespace collection tenant project user index path db table";
            assert!(!forbidden.split(' ').any(|word| name.to_lowercase().contains(word)), "{name}");
        }
    }
}

#[test]
fn a_chat_app_writes_personal_memories_which_a_project_can_only_read() {
    let environment = TestEnvironment::without_model();
    let reply = environment
        .start_mcp(&["--write-personal"])
        .call_tool("remember", json!({"content": "Zoë works from Lisbon."}));
    assert!(reply.contains("personal"), "{reply}");

    let mut server = environment.start_mcp(&[]);
    assert!(server.call_tool("memory_search", json!({"query": "Lisbon"})).contains("Zoë"));
    assert!(
        server
            .call_expecting_error("memory_delete", json!({"id": extract_id(&reply)}))
            .contains("may only read")
    );
}

#[test]
fn a_block_narrows_reading_and_writing() {
    let environment = TestEnvironment::without_model();
    let outside = environment.add_memory("Billing retries cards three times.", &["--block", "billing"]);
    let mut server = environment.start_mcp(&["--block", "auth"]);

    server.call_tool("remember", json!({"content": "Login retries are rate limited."}));
    let found = server.call_tool("memory_search", json!({"query": "retries"}));
    assert!(found.contains("Login") && !found.contains("Billing"), "{found}");
    server.call_expecting_error("memory_read", json!({"id": outside}));
    server.call_expecting_error("remember", json!({"content": "Elsewhere.", "block": "billing"}));
}
