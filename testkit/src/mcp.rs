//! A minimal MCP client that exposes the raw JSON-RPC messages to tests.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// A client and its server process, which is killed on drop.
pub struct McpClient {
    /// The server's process.
    pub process: Child,
    /// The result of `initialize`.
    pub initialize_result: Value,
    stdout: BufReader<ChildStdout>,
    roots: Vec<Value>,
    next_id: u64,
}

/// The result of a tool call.
#[derive(Debug)]
pub struct ToolReply {
    /// Whether it reported a failure.
    pub is_error: bool,
    /// The result text or error message.
    pub text: String,
}

impl McpClient {
    /// Starts a server without a handshake.
    pub fn spawn(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(process.stdout.take().unwrap());
        Self { process, initialize_result: Value::Null, stdout, roots: Vec::new(), next_id: 0 }
    }

    /// Starts a server and performs the handshake, offering `roots` if set.
    pub fn start(command: &mut Command, roots: Option<&[&Path]>) -> Self {
        let mut client = Self::spawn(command);
        client.initialize(roots);
        client
    }

    /// Performs the `initialize` handshake, offering `roots` if set.
    pub fn initialize(&mut self, roots: Option<&[&Path]>) {
        let uri = |root: &&Path| json!({"uri": format!("file://{}", root.display()).replace(' ', "%20")});
        self.roots = roots.unwrap_or_default().iter().map(uri).collect();
        let capabilities = if roots.is_some() { json!({"roots": {}}) } else { json!({}) };
        let client = json!({"name": "testkit", "version": "1"});
        let parameters =
            json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": client});
        self.initialize_result = self.send_request("initialize", parameters).unwrap()["result"].take();
        self.send_line(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string())
            .unwrap();
    }

    /// Writes `line`. Returns `None` if the server has exited.
    pub fn send_line(&mut self, line: &str) -> Option<()> {
        self.process.stdin.as_mut()?.write_all(format!("{line}\n").as_bytes()).ok()
    }

    /// Returns the next message other than a `roots/list` request, or `None` if the server has exited.
    pub fn receive_message(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.stdout.read_line(&mut line).ok().filter(|_| line.ends_with('\n'))?;
        let message: Value =
            serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON on stdout: {line}"));
        if message["method"] != "roots/list" {
            return Some(message);
        }
        self.send_line(
            &json!({"jsonrpc": "2.0", "id": message["id"], "result": {"roots": self.roots}}).to_string(),
        )?;
        self.receive_message()
    }

    /// Sends a request and returns the full response, or `None` if the server has exited.
    pub fn send_request(&mut self, method: &str, params: Value) -> Option<Value> {
        self.next_id += 1;
        self.send_line(
            &json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params}).to_string(),
        )?;
        let response = self.receive_message()?;
        assert_eq!(response["id"], self.next_id, "{response}");
        Some(response)
    }

    /// Returns the result of `tools/list`.
    pub fn list_tools(&mut self) -> Vec<Value> {
        self.send_request("tools/list", json!({})).unwrap()["result"]["tools"].as_array().unwrap().clone()
    }

    /// Calls `tool`. Returns `None` if the server has exited.
    pub fn try_call_tool(&mut self, tool: &str, arguments: Value) -> Option<ToolReply> {
        let response = self.send_request("tools/call", json!({"name": tool, "arguments": arguments}))?;
        let (result, error) = (&response["result"], &response["error"]);
        let text = result["content"][0]["text"].as_str().or(error["message"].as_str()).unwrap().to_owned();
        Some(ToolReply { is_error: result["isError"] == true || !error.is_null(), text })
    }

    /// Calls `tool`, asserts success and returns the result text.
    #[track_caller]
    pub fn call_tool(&mut self, tool: &str, arguments: Value) -> String {
        let reply = self.try_call_tool(tool, arguments).expect("the server has exited");
        assert!(!reply.is_error, "{}", reply.text);
        reply.text
    }

    /// Calls `tool`, asserts failure and returns the error text.
    #[track_caller]
    pub fn call_expecting_error(&mut self, tool: &str, arguments: Value) -> String {
        let reply = self.try_call_tool(tool, arguments).expect("the server has exited");
        assert!(reply.is_error, "{}", reply.text);
        reply.text
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
