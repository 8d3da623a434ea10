//! Tests the handshake, the tool list and invalid requests.

use serde_json::{Value, json};
use testkit::{McpClient, TestEnvironment};

fn collect_tool_names(tools: &[Value]) -> Vec<&str> {
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn discovery_is_refused_at_once_and_initialize_then_works() {
    let environment = TestEnvironment::without_model();
    let mut server = McpClient::spawn(&mut environment.build_command("memmcp", &[]));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "a-host", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    assert_eq!(
        server.send_request("server/discover", json!({"_meta": meta})).unwrap()["error"]["code"],
        -32601
    );

    server.initialize(None);
    assert_eq!(server.initialize_result["serverInfo"]["name"], "memvault");
    assert!(server.initialize_result["instructions"].as_str().unwrap().contains("Call remember"));
}

#[test]
fn the_core_tools_are_small_flat_and_annotated() {
    let tools = TestEnvironment::without_model().start_mcp(&["--toolsets", "core"]).list_tools();
    let expected =
        ["memory_search", "memory_context", "remember", "memory_read", "memory_update", "memory_delete"];
    assert_eq!(collect_tool_names(&tools), expected);
    assert!(json!(tools).to_string().len() <= 4000);
    for tool in &tools {
        assert!(tool["annotations"]["readOnlyHint"].is_boolean() && tool["outputSchema"].is_null(), "{tool}");
        let parameters = tool["inputSchema"]["properties"].as_object().unwrap();
        assert!(parameters.values().all(|schema| schema["type"].is_string() && schema["type"] != "object"));
    }
}

#[test]
fn a_read_only_server_offers_and_runs_no_tool_that_writes() {
    let environment = TestEnvironment::without_model();
    let mut server = environment.start_mcp(&["--read-only", "--toolsets", "core,setup"]);
    assert_eq!(collect_tool_names(&server.list_tools()), ["memory_search", "memory_context", "memory_read"]);
    assert!(
        server.call_expecting_error("remember", json!({"content": "Anything."})).contains("no tool remember")
    );
    assert!(!server.initialize_result["instructions"].as_str().unwrap().contains("remember"));
}

#[test]
fn invalid_requests_return_errors_and_server_continues() {
    let environment = TestEnvironment::without_model();
    let mut server = environment.start_mcp(&[]);
    let cases = [
        ("remember", json!({}), "`content` is missing"),
        ("remember", json!({"content": "  "}), "the text is empty"),
        ("remember", json!({"content": {"a": 1}}), "`content` must be text"),
        ("remember", json!({"content": "x", "kind": "tip"}), "in `kind`"),
        ("remember", json!({"content": "x".repeat(1 << 20)}), "the limit is 262144"),
        ("memory_read", json!({"id": "k3v9x0q2mh"}), "no memory has the id k3v9x0q2mh"),
        ("memory_delete", json!({"id": "../x"}), "in `id`"),
        ("memory_search", json!({"query": "x", "mode": "fuzzy"}), "hybrid, keyword, semantic"),
        ("memory_search", json!({"limit": -1}), "in `limit`"),
        ("memory_search", json!({"since": "soon"}), "in `since`"),
    ];
    for (tool, arguments, expected) in cases {
        let error = server.call_expecting_error(tool, arguments);
        assert!(error.contains(expected), "{error}");
    }
    server.send_line("this is not JSON").unwrap();
    server.send_line(r#"{"jsonrpc": "2.0", "id": 1.5, "method": "tools/list"}"#).unwrap();
    assert_eq!(server.receive_message().unwrap()["error"]["code"], -32600);
    assert_eq!(server.send_request("no/such/method", json!({})).unwrap()["error"]["code"], -32601);
    assert!(server.call_tool("remember", json!({"content": "Still serving."})).starts_with("Stored"));
}

#[test]
fn unpaired_surrogate_is_repaired_and_oversized_request_gets_a_response() {
    let environment = TestEnvironment::without_model();
    let mut server = environment.start_mcp(&[]);
    let mut answer = |content: &str| {
        let params = format!(r#"{{"name": "remember", "arguments": {{"content": {content}}}}}"#);
        server.send_line(&format!(
            r#"{{"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {params}}}"#
        ));
        // This request always gets a response, so a dropped request fails the test instead of hanging it.
        server.send_line(
            r#"{"jsonrpc": "2.0", "id": 8, "method": "tools/call", "params": {"name": "memory_search"}}"#,
        );
        let answer = server.receive_message().unwrap();
        assert_eq!(answer["id"], 7);
        server.receive_message().unwrap();
        answer.to_string()
    };
    assert!(answer(r#""Ship on Fridays \ud83d""#).contains("Stored"));
    assert!(answer(&["[", "]"].map(|bracket| bracket.repeat(100_000)).concat()).contains("recursion limit"));
    assert!(answer(&format!("[{}0]", "0,".repeat(1_000_000))).contains("over 1000000 values"));
    assert!(answer(&format!("\"{}\"", "x".repeat(17 << 20))).contains("size limit of 16777216 bytes"));
}

#[test]
fn oversized_request_with_a_trailing_id_gets_the_limit_before_the_handshake() {
    let environment = TestEnvironment::without_model();
    let mut server = McpClient::spawn(&mut environment.build_command("memmcp", &[]));
    let params = json!({"id": 1, "padding": "\"}".repeat(6 << 20)});
    server
        .send_line(&json!({"method": "ping", "params": params, "jsonrpc": "2.0", "id": "last"}).to_string());
    let answer = server.receive_message().unwrap();
    assert_eq!(answer["id"], "last");
    assert!(answer["error"]["message"].as_str().unwrap().contains("16777216 bytes"), "{answer}");
}

#[test]
fn a_client_that_skips_the_handshake_is_served_under_its_own_name() {
    let environment = TestEnvironment::without_model();
    let mut server = McpClient::spawn(&mut environment.build_command("memmcp", &[]));
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "io.modelcontextprotocol/clientInfo": {"name": "claude-code", "version": "1"},
    });
    let call = json!({"name": "remember", "arguments": {"content": "Dunes move."}, "_meta": meta});
    assert!(server.send_request("tools/call", call).unwrap().to_string().contains("project shop"));
    assert_eq!(environment.run_json(&["list"])["results"][0]["provenance"]["host"], "claude");
}

#[test]
fn server_exits_when_stdin_closes() {
    let environment = TestEnvironment::without_model();
    for mut server in
        [environment.start_mcp(&[]), McpClient::spawn(&mut environment.build_command("memmcp", &[]))]
    {
        server.process.stdin.take();
        assert!(server.process.wait().unwrap().success());
    }
}
