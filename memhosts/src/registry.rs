//! The host registry: the built-in entries, merged with the user's `hosts.toml`.
//!
//! An entry is parsed only on request, because a hook needs just one.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::config::{self, FileError};
use crate::host::Host;
use crate::template::merge_patch;

/// The newest schema version of `hosts.toml` that this build reads.
pub const SCHEMA_VERSION: u64 = 1;

macro_rules! embed_host_files {
    ($($id:literal),*) => { &[$(($id, include_str!(concat!("../hosts/", $id, ".toml")))),*] };
}

const BUILT_IN_HOSTS: &[(&str, &str)] = embed_host_files![
    "claude",
    "codex",
    "gemini",
    "copilot",
    "opencode",
    "aider",
    "dsh",
    "cursor",
    "vscode",
    "windsurf",
    "zed",
    "jetbrains",
    "trae",
    "claude-desktop",
    "browser",
    "chatgpt-web",
    "claude-web",
    "gemini-web"
];

/// Why a host could not be loaded from the registry.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum RegistryError {
    #[error("no host is called `{id}`; choose from {}", known.join(", "))]
    UnknownHost { id: String, known: Vec<String> },
    #[error("{} has schema {found}, but this build reads up to {SCHEMA_VERSION}; upgrade Memvault", path.display())]
    UnsupportedSchema { path: PathBuf, found: u64 },
    #[error("{} is not a valid list of hosts: {reason}", path.display())]
    Invalid { path: PathBuf, reason: String },
    #[error("`{id}` is attached only by `memhooks install browser`")]
    RequiresBrowserInstall { id: String },
    #[error(transparent)]
    File(#[from] FileError),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct UserFile {
    #[serde(rename = "schema")]
    _schema: u64,
    hosts: Map<String, Value>,
}

/// Every host that Memvault can attach. The default holds the built-in ones alone.
#[derive(Debug, Clone, Default)]
pub struct Registry {
    user_file: PathBuf,
    overrides: Map<String, Value>,
}

impl Registry {
    /// Loads the built-in hosts, extended and overridden by `hosts.toml` in `vault` if it exists.
    pub fn load(vault: &Path) -> Result<Self, RegistryError> {
        let path = vault.join("hosts.toml");
        let Some(value) = config::read_value(&path)? else { return Ok(Self::default()) };
        if let Some(found) = value["schema"].as_u64().filter(|&found| found > SCHEMA_VERSION) {
            return Err(RegistryError::UnsupportedSchema { path, found });
        }
        match UserFile::deserialize(value) {
            Ok(file) => {
                let overrides = file.hosts.into_iter().map(|(id, entry)| (id.to_lowercase(), entry));
                Ok(Self { user_file: path, overrides: overrides.collect() })
            }
            Err(error) => Err(RegistryError::Invalid { path, reason: error.to_string() }),
        }
    }

    /// Returns the id of every host, built-in ones first.
    pub fn iter_ids(&self) -> impl Iterator<Item = &str> {
        let added = self.overrides.keys().map(String::as_str).filter(|id| find_built_in_entry(id).is_none());
        BUILT_IN_HOSTS.iter().map(|&(id, _)| id).chain(added)
    }

    /// Returns the host with `id`, compared case-insensitively.
    pub fn get_host(&self, id: &str) -> Result<Host, RegistryError> {
        let id = &*id.to_lowercase();
        let mut entry: Value = match find_built_in_entry(id) {
            Some(text) => toml_edit::de::from_str(text).expect("built-in entries are valid TOML"),
            None if self.overrides.contains_key(id) => Value::Null,
            None => {
                let known = self.iter_ids().map(String::from).collect();
                return Err(RegistryError::UnknownHost { id: id.into(), known });
            }
        };
        if let Some(changes) = self.overrides.get(id) {
            merge_patch(&mut entry, changes);
        }
        let host = Host::deserialize(entry).map_err(|error| RegistryError::Invalid {
            path: self.user_file.clone(),
            reason: format!("in [hosts.{id}]: {error}"),
        })?;
        Ok(Host { id: id.into(), ..host })
    }

    /// Parses and returns every host.
    pub fn list_hosts(&self) -> Result<Vec<Host>, RegistryError> {
        self.iter_ids().map(|id| self.get_host(id)).collect()
    }

    /// Returns the valid hosts of `vault`, and the errors for the rest. An invalid `hosts.toml` or entry
    /// leaves the built-in definitions in effect.
    pub fn load_valid_hosts(vault: &Path) -> (Vec<Host>, Vec<RegistryError>) {
        let mut errors = Vec::new();
        let registry = Self::load(vault).map_err(|error| errors.push(error)).unwrap_or_default();
        let read = |id| {
            registry
                .get_host(id)
                .map_err(|error| errors.push(error))
                .or_else(|()| Self::default().get_host(id))
                .ok()
        };
        (registry.iter_ids().filter_map(read).collect(), errors)
    }

    /// Returns the host with an MCP client name that is a case-insensitive prefix of `client`.
    pub fn find_host_by_client(&self, client: &str) -> Option<Host> {
        let client = client.to_lowercase();
        let is_client = |name: &String| client.starts_with(&name.to_lowercase());
        let mut hosts = self.iter_ids().filter_map(|id| self.get_host(id).ok());
        hosts.find(|host| host.mcp.iter().flat_map(|mcp| &mcp.clients).any(is_client))
    }
}

fn find_built_in_entry(id: &str) -> Option<&'static str> {
    BUILT_IN_HOSTS.iter().find(|&&(known, _)| known == id).map(|&(_, text)| text)
}
