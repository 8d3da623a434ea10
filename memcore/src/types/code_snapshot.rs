//! The state of the code that a memory cites, and how the working tree differs from it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Id;

const MAX_NAMED_FILES: usize = 3;

/// The state of the code when a project memory's text was stated or last confirmed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CodeSnapshot {
    /// The commit that was checked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The branch that was checked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The checksum of each cited file that existed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, u32>,
}

/// How the working tree differs from a memory's [`CodeSnapshot`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// Cited files whose contents have changed.
    pub changed: Vec<String>,
    /// Cited files that no longer exist.
    pub gone: Vec<String>,
    /// Cited files that could not be read, and so may or may not have changed.
    pub unreadable: Vec<String>,
    /// The branch that the memory was written on, if it is neither checked out nor merged.
    pub branch: Option<String>,
    /// The text that the memory replaced on that branch, which may still apply to this checkout.
    pub replaced: Option<String>,
}

impl Drift {
    /// Whether a cited file has changed, is missing or is unreadable.
    pub fn is_stale(&self) -> bool {
        self.has_file_changes() || !self.unreadable.is_empty()
    }

    /// Whether a cited file is known to have changed or to be missing.
    pub fn has_file_changes(&self) -> bool {
        !(self.changed.is_empty() && self.gone.is_empty())
    }
}

/// `src/db.rs changed since, from unmerged branch try-sqlite`, safe for a model or a terminal.
impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `": "` ends the annotations of a packet line, so a name with it could spoof the memory's text.
        let name = |name: &String| memtext::escape_line(&memtext::truncate_text(name, 80)).replace(": ", ":");
        let files = |files: &[String], label: &str| {
            let names: Vec<String> = files.iter().take(MAX_NAMED_FILES).map(name).collect();
            let suffix = if files.len() > names.len() { " and more" } else { "" };
            (!names.is_empty()).then(|| format!("{}{suffix} {label}", names.join(" and ")))
        };
        let branch = self.branch.as_ref().map(|branch| format!("from unmerged branch {}", name(branch)));
        let notes = [
            files(&self.changed, "changed since"),
            files(&self.gone, "gone since"),
            files(&self.unreadable, "unreadable"),
            branch,
        ];
        f.write_str(&notes.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// Returns the index facet value for `file` with `checksum`.
pub(crate) fn hash_file_state(file: &str, checksum: u32) -> String {
    Id::derive_from_parts(&[file.as_bytes(), &checksum.to_le_bytes()]).to_string()
}
