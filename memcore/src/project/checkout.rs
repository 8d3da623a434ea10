//! What a project records about each directory in which it has been used.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Workspace;
use super::origin::Origin;
use super::workspace::read_config_time;
use crate::types::{Id, hash_parts};

/// Agents create a worktree for each task, so the oldest paths are dropped.
const MAX_OTHER_DIRECTORIES: usize = 256;

/// A clone with all its worktrees, or a plain directory, as it was last seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Checkout {
    /// The fields up to `config_time` are those of [`Workspace`].
    pub identifier: String,
    pub directory: PathBuf,
    pub origin: Option<Origin>,
    pub url_hash: Option<Id>,
    pub config_time: Option<u64>,
    /// A hash of the first reflog entry and the directory's name. Copies share it.
    pub birth_identifier: Option<String>,
    /// A hash of the first reflog entry, if the repository was created by `git clone`.
    pub clone_hash: Option<Id>,
    /// The first commit, if it was made in this repository.
    pub initial_commit: Option<String>,
    /// Linked worktrees and earlier locations, oldest first. They may no longer exist.
    pub other_directories: Vec<PathBuf>,
}

impl Checkout {
    /// The state of `workspace` now. The directories of its `previous` state are kept.
    pub(super) fn read(workspace: &Workspace, previous: Option<&Self>) -> Self {
        let repository = workspace.get_repository();
        let entry = repository.and_then(|repository| repository.read_first_reflog_entry());
        let entry_text = entry.as_deref().map(String::from_utf8_lossy);
        let find_entry = |action: &str| entry_text.as_ref().filter(|text| text.contains(action));
        let directory = redact_path(&workspace.root);

        let mut other_directories = previous.map_or_default(|previous| previous.other_directories.clone());
        let mut worktrees = repository.map_or_default(|repository| repository.list_worktrees());
        worktrees.sort();
        worktrees.truncate(MAX_OTHER_DIRECTORIES);
        let former_directory = previous.map(|previous| previous.directory.clone());
        for path in worktrees.iter().map(|path| redact_path(path)).chain(former_directory) {
            if !path.starts_with(&directory) && path.is_absolute() && !other_directories.contains(&path) {
                other_directories.push(path);
            }
        }
        other_directories.drain(..other_directories.len().saturating_sub(MAX_OTHER_DIRECTORIES));
        Self {
            identifier: workspace.identifier.clone(),
            origin: workspace.origin.clone(),
            url_hash: workspace.url_hash,
            config_time: workspace.config_time,
            birth_identifier: entry
                .as_ref()
                .zip(workspace.root.file_name())
                .map(|(entry, name)| format!("birth:{:032x}", hash_parts(&[entry, name.as_encoded_bytes()]))),
            clone_hash: find_entry("\tclone: ").map(|text| Id::derive_from_parts(&[text.as_bytes()])),
            initial_commit: find_entry("\tcommit (initial): ")
                .and_then(|text| Some(text.split(' ').nth(1)?.to_owned())),
            directory,
            other_directories,
        }
    }

    /// Whether its origin may have changed. Usually this costs one `stat`.
    pub(super) fn is_config_modified(&self) -> bool {
        let git_directory = self.directory.join(".git");
        let config_time = read_config_time(&git_directory).or_else(|| read_config_time(&self.directory));
        // A submodule's `.git` is a file, and its configuration is elsewhere.
        config_time.map_or_else(|| git_directory.is_file(), |time| Some(time) != self.config_time)
            && !self.is_missing()
    }

    /// Whether it is no longer in its recorded directory.
    pub(super) fn is_missing(&self) -> bool {
        !self.directory.is_dir() || super::workspace::identify_directory(&self.directory) != self.identifier
    }

    /// The deepest of its directories that contains `path`.
    pub(super) fn find_directory_of(&self, path: &Path) -> Option<&PathBuf> {
        let directories = self.other_directories.iter().chain([&self.directory]);
        directories.filter(|directory| directory.is_absolute() && path.starts_with(directory)).max()
    }
}

pub(super) fn redact_path(path: &Path) -> PathBuf {
    memtext::redact_secrets(&path.to_string_lossy()).as_ref().into()
}
