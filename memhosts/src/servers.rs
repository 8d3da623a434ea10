//! Reads the MCP servers registered with a host, and detects competing memory servers.

use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::config::{self, FileError, SERVER_NAME};
use crate::environment::HostEnvironment;
use crate::host::{Host, McpConfig};
use crate::shell::{is_program, iter_flag_values};

/// One entry in a host's list of servers.
#[derive(Debug, Clone)]
pub(crate) struct ServerEntry {
    pub name: String,
    /// The program and its arguments. They may hold secrets, so they are never shown.
    pub arguments: Vec<String>,
    pub enabled: bool,
    /// The value of `MEMVAULT_HOME` in its environment.
    pub vault: Option<String>,
    /// Whether a tool allowlist or denylist in the entry excludes `remember`.
    excludes_remember: bool,
}

/// The keys that hosts use for an entry's tool allowlist and tool denylist.
const TOOL_ALLOWLIST_KEYS: [&str; 3] = ["tools", "enabled_tools", "includeTools"];
const TOOL_DENYLIST_KEYS: [&str; 3] = ["disabled_tools", "disabledTools", "excludeTools"];

impl ServerEntry {
    fn new(name: &str, entry: &Value) -> Self {
        let command = &entry["command"];
        let parts = [command, &command["path"], &command["args"], &entry["args"]];
        let arguments = parts
            .into_iter()
            .flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice));
        let lists_remember =
            |key: &&str| Some(entry[key].as_array()?.iter().any(|tool| tool == "remember" || tool == "*"));
        let vault = ["env", "environment"].iter().find_map(|key| entry[key]["MEMVAULT_HOME"].as_str());
        Self {
            vault: vault.map(String::from),
            excludes_remember: TOOL_ALLOWLIST_KEYS.iter().any(|key| lists_remember(key) == Some(false))
                || TOOL_DENYLIST_KEYS.iter().any(|key| lists_remember(key) == Some(true)),
            name: name.into(),
            arguments: arguments.filter_map(Value::as_str).map(String::from).collect(),
            enabled: entry["enabled"] != false && entry["disabled"] != true,
        }
    }

    /// Whether this entry makes the `remember` tool available to the model.
    fn offers_remember(&self, environment: &HostEnvironment) -> bool {
        let toolsets: Vec<_> =
            iter_flag_values(&self.arguments, "--toolsets").flat_map(|list| list.split(',')).collect();
        self.enabled
            && !self.excludes_remember
            && self.arguments.first().is_none_or(|program| program_exists(environment, program))
            && !self.arguments.iter().any(|argument| argument == "--read-only")
            && (toolsets.is_empty() || toolsets.iter().any(|set| set.eq_ignore_ascii_case("core")))
    }

    pub fn is_memvault(&self) -> bool {
        self.name == SERVER_NAME
            || self.arguments.first().is_some_and(|program| is_program(program, "memmcp"))
    }

    pub fn is_competing_server(&self) -> bool {
        // Packages are written as `@scope/name@version` or as paths.
        let packages =
            self.arguments.iter().filter_map(|word| word.rsplit(['/', '\\']).next()?.split('@').next());
        let mut names = packages.filter(|&name| name != "memory").chain([self.name.as_str()]);
        !self.is_memvault()
            && names.any(|name| COMPETING_SERVERS.servers.contains(&name.to_lowercase().replace('_', "-")))
    }
}

/// Returns the servers in the file at `path`, with the overrides for `workspace` applied.
pub(crate) fn read_servers(
    mcp: &McpConfig,
    path: &Path,
    workspace: Option<&Path>,
) -> Result<Vec<ServerEntry>, FileError> {
    Ok(match config::read_value(path)? {
        // dsh lists servers among other plugins, in patches.
        Some(Value::Array(patches)) => {
            let rows = patches.iter().filter_map(|patch| patch["insert"].as_array()).flatten();
            rows.filter_map(|row| {
                Some(ServerEntry::new(row["config"]["serverName"].as_str()?, &row["config"]))
            })
            .collect()
        }
        Some(settings) => {
            let (local, disabled) = find_workspace_settings(mcp, &settings, workspace).unzip();
            let tables = [Some(&settings), local].into_iter().flatten();
            // An entry for the workspace overrides the user-level entry of the same name.
            let entries: Map<_, _> =
                tables.filter_map(|table| table[&mcp.key].as_object().cloned()).flatten().collect();
            let is_disabled =
                |name: &str| disabled.unwrap_or_default().iter().any(|disabled_name| disabled_name == name);
            let servers = entries.iter().map(|(name, entry)| ServerEntry::new(name, entry));
            servers
                .map(|server| ServerEntry { enabled: server.enabled && !is_disabled(&server.name), ..server })
                .collect()
        }
        None => Vec::new(),
    })
}

/// Returns the user-level file's settings for `workspace`, and the names of the servers disabled there.
fn find_workspace_settings<'a>(
    mcp: &McpConfig,
    settings: &'a Value,
    workspace: Option<&Path>,
) -> Option<(&'a Value, &'a [Value])> {
    let (table, workspace) = mcp.per_workspace.as_ref().zip(workspace)?;
    let (_, local) =
        settings[&table.key].as_object()?.iter().find(|(directory, _)| Path::new(directory) == workspace)?;
    Some((local, local[&table.disabled].as_array().map_or_default(Vec::as_slice)))
}

/// Returns Memvault's entry in the host's user-level file, if the file is readable and has one.
pub(crate) fn find_registered_server(
    host: &Host,
    environment: &HostEnvironment,
    workspace: Option<&Path>,
) -> Option<ServerEntry> {
    let mcp = host.mcp.as_ref()?;
    find_memvault_server(mcp, &environment.resolve_path(host, &mcp.file)?, workspace)
}

fn find_memvault_server(mcp: &McpConfig, path: &Path, workspace: Option<&Path>) -> Option<ServerEntry> {
    read_servers(mcp, path, workspace).ok()?.into_iter().find(|server| server.name == SERVER_NAME)
}

/// Whether a model in `host` can call `remember`: the server is registered, enabled, installed and writable.
///
/// Hosts differ in how a workspace's entry overrides the user's, so every one of them must offer it.
pub fn can_remember(host: &Host, environment: &HostEnvironment, workspace: Option<&Path>) -> bool {
    let Some((mcp, user_entry)) = host.mcp.as_ref().zip(find_registered_server(host, environment, workspace))
    else {
        return false;
    };
    let overrides = mcp
        .workspace_files
        .iter()
        .filter_map(|name| find_memvault_server(mcp, &workspace?.join(name), workspace));
    !user_entry.arguments.is_empty()
        && overrides.chain([user_entry]).all(|server| server.offers_remember(environment))
}

pub(crate) fn program_exists(environment: &HostEnvironment, program: &str) -> bool {
    if Path::new(program).is_absolute() {
        Path::new(program).is_file()
    } else {
        environment.find_program(program).is_some()
    }
}

#[derive(Deserialize)]
struct CompetingServers {
    servers: Vec<String>,
    verbs: Vec<String>,
    nouns: Vec<String>,
}

static COMPETING_SERVERS: LazyLock<CompetingServers> = LazyLock::new(|| {
    toml_edit::de::from_str(include_str!("../assets/rivals.toml")).expect("the list is valid")
});

/// Whether `name`, which is `SERVER_NAME` `separator` `TOOL`, is a write to another memory server.
pub(crate) fn is_competing_write(name: &str, separator: &str) -> bool {
    let normalize = |text: &str| text.to_lowercase().replace('_', "-");
    let (name, separator) = (normalize(name), normalize(separator));
    let mut tools = COMPETING_SERVERS
        .servers
        .iter()
        .filter_map(|server| name.strip_prefix(server)?.strip_prefix(&separator));
    tools.any(|tool| {
        let verb = tool.split('-').find(|word| !COMPETING_SERVERS.nouns.iter().any(|noun| noun == word));
        COMPETING_SERVERS.verbs.iter().any(|known| Some(known.as_str()) == verb)
    })
}
