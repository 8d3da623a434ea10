//! Records what an uninstall cannot infer: which files the install created, and the others' formatting.
//!
//! The manifest holds whitespace, punctuation and managed key names, never a config's content.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use memtext::compute_sha256;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag};

use crate::config::{self, ConfigErrorKind, FileChange, FileError};

const MANIFEST_FILE: &str = "installs.json";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct InstallManifest {
    pub files: BTreeMap<PathBuf, OriginalFileState>,
    /// Directories that an install created.
    #[serde(rename = "folders")]
    pub directories: BTreeSet<PathBuf>,
    /// Files whose allowlist entry an install added. In any other file, that entry is the user's.
    #[serde(default)]
    pub allowed: BTreeSet<PathBuf>,
}

/// The state of a file before the first install.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum OriginalFileState {
    Absent,
    /// Removing the managed entries yields text with the hash `reverted`; `splices` then restore the
    /// original.
    Present {
        reverted: String,
        splices: Vec<(usize, usize, String)>,
    },
}

impl OriginalFileState {
    /// Records the splices from `reverted` to `original`, unless they contain words other than `keys`.
    pub fn from_original(original: &str, reverted: &str, keys: &[&str]) -> Self {
        let (old, new) = (split_tokens(reverted), split_tokens(original));
        let operations = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
        let operations: Vec<_> =
            operations.iter().filter(|operation| operation.tag() != DiffTag::Equal).collect();
        let is_formatting =
            |token: &&str| token.len() == 1 || !token.starts_with(is_word_character) || keys.contains(token);
        let is_formatting_only =
            operations.iter().all(|operation| new[operation.new_range()].iter().all(is_formatting));
        let splices = operations.iter().filter(|_| is_formatting_only);
        let splices = splices.map(|operation| {
            (operation.old_range().start, operation.old_range().end, new[operation.new_range()].concat())
        });
        Self::Present { reverted: compute_sha256(reverted), splices: splices.collect() }
    }

    /// Returns the file's content given `text` without managed entries, or `None` if it should be deleted.
    pub fn restore_text(&self, text: String) -> Option<String> {
        match self {
            Self::Absent => text
                .contains(|character: char| !character.is_whitespace() && !"{}[]".contains(character))
                .then_some(text),
            Self::Present { reverted, splices } if *reverted == compute_sha256(&text) => {
                let mut tokens = split_tokens(&text);
                for (start, end, original) in splices.iter().rev() {
                    if tokens.get(*start..*end).is_some() {
                        tokens.splice(*start..*end, [original.as_str()]);
                    }
                }
                Some(tokens.concat())
            }
            Self::Present { .. } => Some(text),
        }
    }
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Splits text into words and single other characters.
fn split_tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let word_length = text.find(|character| !is_word_character(character)).unwrap_or(text.len());
        let (token, rest) = text.split_at(word_length.max(first.len_utf8()));
        tokens.push(token);
        text = rest;
    }
    tokens
}

impl InstallManifest {
    /// A missing or corrupt manifest loads as empty; an uninstall then only leaves empty files behind.
    pub fn load_manifest(vault: &Path) -> Self {
        fs::read(vault.join(MANIFEST_FILE))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    pub fn save_manifest(&self, vault: &Path) -> Result<(), FileError> {
        let path = vault.join(MANIFEST_FILE);
        let before = config::read_text(&path)?;
        let text = serde_json::to_string(self)
            .map_err(|error| ConfigErrorKind::Io(error.into()).with_path(&path))?;
        let after = (self.files.len() + self.directories.len() + self.allowed.len() > 0).then_some(text);
        if before == after {
            return Ok(());
        }
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(vault).map_err(|error| ConfigErrorKind::Io(error).with_path(vault))?;
        FileChange { path, before, after }.write_file()
    }

    /// Records the directories that writing `file` will create.
    pub fn record_created_directories(&mut self, file: &Path) {
        self.directories
            .extend(file.ancestors().skip(1).take_while(|directory| !directory.exists()).map(Path::to_owned));
    }

    /// Removes the empty ancestors of `file` that an install created.
    pub fn remove_created_directories(&mut self, file: &Path) {
        for directory in file.ancestors().skip(1) {
            if self.directories.contains(directory) && fs::remove_dir(directory).is_ok() {
                self.directories.remove(directory);
            }
        }
    }
}
