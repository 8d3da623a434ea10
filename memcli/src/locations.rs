//! The directories outside the vault to which commands have copied memories, so that a purge can find the copies.

use std::fs::{self, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use memcore::{Id, Vault};
use serde::{Deserialize, Serialize};

/// JSON lines. Appending needs no lock.
const FILE_NAME: &str = "locations.jsonl";

/// What a [`Location`] contains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LocationKind {
    /// A workspace with rendered rules files.
    Workspace,
    /// Sync files.
    Sync,
    /// A backup of the vault.
    Backup,
}

/// A directory that may contain copies of memories.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The kind of files in `directory`.
    pub kind: LocationKind,
    /// The absolute path.
    pub directory: PathBuf,
    /// The project whose memories it contains, if they are of one project.
    pub project: Option<Id>,
}

/// Returns all recorded locations. Skips lines that an interrupted write left incomplete.
pub fn read_locations(vault: &Vault) -> anyhow::Result<Vec<Location>> {
    let path = vault.get_directory().join(FILE_NAME);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        result => result.with_context(|| format!("could not read {}", path.display()))?,
    };
    Ok(bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}

/// Records `directory`, unless it is already recorded or the vault does not exist.
pub fn record_location(
    vault: &Vault,
    kind: LocationKind,
    directory: &Path,
    project: Option<Id>,
) -> anyhow::Result<()> {
    // Like every stored string, the path is redacted.
    let directory =
        memtext::redact_secrets(&std::path::absolute(directory)?.to_string_lossy()).as_ref().into();
    let location = Location { kind, directory, project };
    if !vault.exists()? || read_locations(vault)?.contains(&location) {
        return Ok(());
    }
    let (path, line) =
        (vault.get_directory().join(FILE_NAME), format!("\n{}", serde_json::to_string(&location)?));
    let file = OpenOptions::new().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .with_context(|| format!("could not write {}", path.display()))
}
