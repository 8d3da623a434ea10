//! An HTTP client for the `memvault ui` server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

/// A client and its `memvault ui` process, which is killed on drop.
pub struct UiClient {
    server: Child,
    /// `127.0.0.1:PORT`.
    pub address: String,
    /// `/TOKEN/`.
    pub root: String,
}

/// An HTTP response.
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// The status line and the headers.
    pub head: String,
    /// The response body.
    pub body: String,
}

impl UiClient {
    /// Starts the server with the command `memvault`, which must have no arguments yet.
    pub fn start(memvault: &mut Command) -> Self {
        let mut server = memvault.args(["ui", "--no-open", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().to_owned();
        let (address, root) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
        Self { server, address: address.into(), root: format!("/{root}") }
    }

    /// Sends a request. `headers` override the default headers with the same names.
    pub fn send_request(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Response {
        let length = body.len().to_string();
        let default_headers =
            [("host", &*self.address), ("content-type", "application/json"), ("content-length", &length)];
        let merged_headers: std::collections::HashMap<_, _> =
            default_headers.iter().chain(headers).copied().collect();
        let lines: String =
            merged_headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        // The server may reject the request before reading all of it, and then resets the connection.
        let _ = stream.write_all(
            format!("{method} {path} HTTP/1.1\r\nconnection: close\r\n{lines}\r\n{body}").as_bytes(),
        );
        let mut bytes = Vec::new();
        let _ = stream.read_to_end(&mut bytes);
        let text = String::from_utf8(bytes).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    /// Posts `arguments` to the API endpoint `name`.
    pub fn post_json(&self, name: &str, arguments: &Value) -> Response {
        self.send_request("POST", &format!("{}api/{name}", self.root), &[], &arguments.to_string())
    }

    /// Calls the API endpoint `name`, asserts status 200 and returns the parsed body.
    #[track_caller]
    pub fn call_api(&self, name: &str, arguments: Value) -> Value {
        let Response { status, body, .. } = self.post_json(name, &arguments);
        assert_eq!(status, 200, "{name}: {body}");
        serde_json::from_str(&body).unwrap()
    }
}

impl Drop for UiClient {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
