//! The part of a registry entry that describes how to run the host's program non-interactively.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::PathTemplate;

/// The `errand` table of a host.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct HeadlessConfig {
    /// The arguments with which the program reads a prompt from standard input and prints the answer.
    pub args: Vec<String>,
    #[serde(default, skip_serializing)]
    pub(crate) env: BTreeMap<String, String>,
    /// The text of files that `args` reference, keyed by file name in the working directory.
    #[serde(default, skip_serializing)]
    pub(crate) files: BTreeMap<String, String>,
    /// How the user's MCP servers are disabled, unless `args` do that.
    #[serde(default, skip_serializing)]
    pub(crate) servers: Option<ServerDisableConfig>,
    /// Whether the program retains tools that can act outside its directory. The user is warned if so.
    #[serde(default)]
    pub keeps_tools: bool,
}

/// The `errand.servers` table of a host.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerDisableConfig {
    /// Patterns for the files that define servers, besides `mcp.file`.
    #[serde(default)]
    pub(crate) files: Vec<PathTemplate>,
    pub(crate) disable: DisableMethod,
}

/// How the host is told to disable servers by name.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DisableMethod {
    /// This flag takes one name, and is repeated.
    Flag(String),
    /// This flag takes `KEY=TOML`, which is merged into the configuration.
    TomlFlag(String),
    /// This variable holds JSON, which is merged into the configuration.
    JsonVariable(String),
}
