//! Classifies a tool call by the host's tool names.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::payload::{Field, Payload};
use crate::config::SERVER_NAME;
use crate::environment::{HostEnvironment, is_within};
use crate::host::Host;
use crate::servers;

const PATH_KEYS: [&str; 5] = ["file_path", "filePath", "path", "notebook_path", "target_file"];
const AGENT_TYPE_KEYS: [&str; 3] = ["subagent_type", "agent_name", "agentName"];
const PATCH_KEYS: [&str; 4] = ["command", "input", "patch", "patchText"];
const PATCH_HEADERS: [&str; 3] = ["*** Add File: ", "*** Update File: ", "*** Move to: "];
/// Rules files are ordinary user files, even inside a private memory directory.
const RULES_FILES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];
/// Identifies Memvault's tools in a host whose tool names omit the server.
const MEMVAULT_TOOLS: [&str; 6] =
    ["remember", "memory_search", "memory_context", "memory_read", "memory_update", "memory_delete"];

/// The kind of tool that is called.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Tool {
    /// A Memvault tool, with its unprefixed name.
    Memvault(String),
    /// A write to the host's private memory, or to another memory server.
    OtherMemory,
    /// A shell, with its command line.
    Shell(String),
    /// The start of a subagent, with its task.
    Delegate(String),
    /// Anything else.
    Other,
}

/// One tool call.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ToolUse {
    /// The tool being called.
    pub tool: Tool,
    /// The files that its arguments name.
    pub files: Vec<PathBuf>,
    /// Its arguments.
    pub input: Value,
    /// For a delegation, the type of subagent that it starts.
    pub agent_type: Option<String>,
}

impl ToolUse {
    pub(super) fn from_payload(
        host: &Host,
        environment: &HostEnvironment,
        payload: &mut Payload,
        cwd: Option<&Path>,
    ) -> Option<Self> {
        let name = payload.take_text(Field::Tool)?;
        let input = match payload.take_field(Field::Input).unwrap_or_default() {
            // Some hosts send the arguments as JSON inside a string.
            Value::String(get_text) => serde_json::from_str(&get_text).unwrap_or(Value::String(get_text)),
            input => input,
        };
        let get_text = |key: &str| input[key].as_str().unwrap_or_default();
        let resolve = |path: &str| resolve_path(path, environment.get_home_directory(), cwd);
        let is_private = |file: &PathBuf| {
            !RULES_FILES.iter().any(|name| file.ends_with(name)) && is_private_memory(host, environment, file)
        };

        let is_write = host.tools.write.contains(&name);
        let mut files: Vec<_> = PATH_KEYS.iter().filter_map(|key| input[key].as_str()).map(resolve).collect();
        if is_write {
            let lines = PATCH_KEYS.map(get_text).into_iter().chain(input.as_str()).flat_map(str::lines);
            let patched_paths =
                lines.filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)));
            files.extend(patched_paths.map(resolve));
        }

        // A patch that also changes ordinary files is an ordinary edit.
        let writes_private_files = is_write && !files.is_empty() && files.iter().all(is_private);
        let tool =
            if writes_private_files || (host.memory.tools.contains(&name) && get_text("command") != "view") {
                Tool::OtherMemory
            } else if host.tools.shell.contains(&name) {
                let writes_memory =
                    list_redirect_targets(get_text("command")).iter().any(|path| is_private(&resolve(path)));
                if writes_memory { Tool::OtherMemory } else { Tool::Shell(get_text("command").into()) }
            } else if host.tools.delegate.contains(&name) {
                Tool::Delegate(get_text("prompt").into())
            } else {
                classify_mcp_tool(host, &name).unwrap_or(Tool::Other)
            };
        let agent_type = AGENT_TYPE_KEYS.map(get_text).into_iter().find(|name| !name.is_empty());
        let agent_type = agent_type.or(host.tools.default_agent_type.as_deref());
        let agent_type = agent_type.filter(|_| matches!(tool, Tool::Delegate(_))).map(String::from);
        Some(Self { tool, files, input, agent_type })
    }
}

pub(super) fn is_private_memory(host: &Host, environment: &HostEnvironment, path: &Path) -> bool {
    host.memory
        .directories
        .iter()
        .filter_map(|directory| environment.resolve_path(host, directory))
        .any(|directory| is_within(path, &directory))
}

fn classify_mcp_tool(host: &Host, name: &str) -> Option<Tool> {
    let name = name.strip_prefix(&host.tools.mcp_prefix)?;
    let Some(separator) = &host.tools.mcp_separator else {
        return MEMVAULT_TOOLS.contains(&name).then(|| Tool::Memvault(name.into()));
    };
    match name.strip_prefix(SERVER_NAME).and_then(|rest| rest.strip_prefix(separator)) {
        Some(tool) => Some(Tool::Memvault(tool.into())),
        // Built-in tools have no separator, which avoids parsing the list of competing servers.
        None => (name.contains(separator) && servers::is_competing_write(name, separator))
            .then_some(Tool::OtherMemory),
    }
}

/// The files that the first line of a command writes by `>`, `>>` or `tee`. Later lines may be a here-document.
fn list_redirect_targets(command: &str) -> Vec<String> {
    let words = command.lines().next().and_then(shlex::split).unwrap_or_default();
    let targets = words.iter().enumerate().filter_map(|(index, word)| match word.as_str() {
        ">" | ">>" | "tee" => words[index + 1..].iter().find(|word| !word.starts_with('-')).cloned(),
        word => word.strip_prefix('>').map(|path| path.trim_start_matches('>').into()),
    });
    targets.collect()
}

/// Resolves `path` to an absolute path without `.` or `..`, without accessing the file system.
fn resolve_path(path: &str, home: &Path, cwd: Option<&Path>) -> PathBuf {
    let joined = match path.strip_prefix("~/").or_else(|| path.strip_prefix("$HOME/")) {
        Some(rest) => home.join(rest),
        None => cwd.unwrap_or(Path::new("")).join(path),
    };
    let mut resolved = PathBuf::new();
    for component in joined.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
    }
    resolved
}
