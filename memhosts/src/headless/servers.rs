//! Disables the user's MCP servers for one run of a host that has no flag to disable them all.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::config::{self, FileError};
use crate::environment::{HostEnvironment, expand_glob};
use crate::host::{DisableMethod, Host, McpConfig, ServerDisableConfig};
use crate::template::merge_patch;

impl ServerDisableConfig {
    /// Adds the arguments or variable that disable every server to `command`. An unreadable file is an error,
    /// since it may define a server.
    pub(super) fn disable_all(
        &self,
        host: &Host,
        environment: &HostEnvironment,
        command: &mut Command,
    ) -> Result<(), FileError> {
        let Some(mcp) = &host.mcp else { return Ok(()) };
        let mut names = BTreeSet::new();
        let patterns =
            self.files.iter().chain([&mcp.file]).filter_map(|file| environment.resolve_path(host, file));
        for path in patterns.flat_map(|pattern| expand_glob(&pattern)) {
            names.extend(list_names(mcp, &config::read_value(&path)?.unwrap_or_default()));
        }
        match &self.disable {
            DisableMethod::Flag(flag) => command.args(names.iter().map(|name| format!("{flag}={name}"))),
            // One table, because a dotted key cannot hold a name with a dot.
            DisableMethod::TomlFlag(flag) => {
                let entry = toml_edit::InlineTable::from_iter([("enabled", false)]);
                let table = toml_edit::InlineTable::from_iter(names.iter().map(|name| (name, entry.clone())));
                command.arg(format!("{flag}={}={table}", mcp.key))
            }
            DisableMethod::JsonVariable(variable) => {
                let text =
                    environment.get_variable(variable).map_or("{}".into(), |text| text.to_string_lossy());
                let mut settings =
                    config::parse_json(&text).map_err(|kind| kind.with_path(Path::new(variable)))?;
                names.extend(list_names(mcp, &settings));
                let table: Value = names.iter().map(|name| (name, json!({ "enabled": false }))).collect();
                merge_patch(&mut settings, &json!({ &mcp.key: table }));
                command.env(variable, settings.to_string())
            }
        };
        Ok(())
    }
}

fn list_names(mcp: &McpConfig, settings: &Value) -> Vec<String> {
    settings[&mcp.key].as_object().map_or_default(|servers| servers.keys().cloned().collect())
}
