//! Lists the parameters through which a model could widen an MCP server's scope.
//!
//! It inspects only parameter names in the tool schemas and calls no tool, so a finding needs review by
//! the server's author and does not prove a leak.

mod client;
mod schema;
mod transport;

use std::io;
use std::process::Command;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use self::client::Client;

const PROTOCOL_VERSION: &str = "2025-06-18";

/// The result of auditing a server.
#[derive(Debug, Serialize)]
pub struct AuditReport {
    /// The server's self-reported name.
    pub server: String,
    /// The number of tools.
    pub tools: usize,
    /// The parameters whose names suggest that they select a scope.
    pub findings: Vec<AuditFinding>,
}

/// A parameter whose name suggests that it selects a scope.
#[derive(Debug, Serialize)]
pub struct AuditFinding {
    /// The tool name.
    pub tool: String,
    /// The parameter's path within the tool's arguments, such as `filters[].project_id`.
    pub parameter: String,
    /// The scope keyword that the parameter's name contains.
    pub word: &'static str,
}

/// Why a server could not be audited.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum AuditError {
    #[error("could not start {program}")]
    Start { program: String, source: io::Error },
    #[error("the server had not answered `{method}` after {seconds} s; allow more with --timeout")]
    Timeout { method: &'static str, seconds: f32 },
    #[error("the server ended before it answered `{method}`; {detail}")]
    Exited { method: &'static str, detail: String },
    #[error("the server refused `{method}`: {message}")]
    Refused { method: &'static str, message: String },
    #[error("the server's answer to `tools/list` has no list of tools")]
    NoTools,
    #[error("the schema of `{tool}` is too large or too deep to be checked")]
    SchemaTooLarge { tool: String },
}

/// Starts the stdio `server`, audits its tool schemas and terminates it, within `timeout`.
///
/// It blocks on its own tokio runtime, so async code must call it through `spawn_blocking`.
pub fn audit_server(server: Command, timeout: Duration) -> Result<AuditReport, AuditError> {
    let program = server.get_program().display().to_string();
    let client = Client::start(server, timeout).map_err(|source| AuditError::Start { program, source })?;
    let client_info = json!({"name": "memgrade", "version": env!("CARGO_PKG_VERSION")});
    let initialize_params =
        json!({"protocolVersion": PROTOCOL_VERSION, "capabilities": {}, "clientInfo": client_info});
    let initialize_result = client.send_request("initialize", initialize_params)?;
    client.send_notification("notifications/initialized")?;

    let mut report = AuditReport {
        server: get_string_or_unnamed(&initialize_result["serverInfo"]["name"]),
        tools: 0,
        findings: Vec::new(),
    };
    let mut list_params = json!({});
    loop {
        let page = client.send_request("tools/list", list_params)?;
        for tool in page["tools"].as_array().ok_or(AuditError::NoTools)? {
            let name = get_string_or_unnamed(&tool["name"]);
            let parameters = schema::find_scope_parameters(&tool["inputSchema"])
                .ok_or_else(|| AuditError::SchemaTooLarge { tool: name.clone() })?;
            let create_finding = |(parameter, word)| AuditFinding { tool: name.clone(), parameter, word };
            report.findings.extend(parameters.into_iter().map(create_finding));
            report.tools += 1;
        }
        match page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) {
            Some(cursor) => list_params = json!({ "cursor": cursor }),
            None => return Ok(report),
        }
    }
}

fn get_string_or_unnamed(value: &Value) -> String {
    value.as_str().unwrap_or("unnamed").to_owned()
}
