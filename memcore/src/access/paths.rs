//! Resolves the paths in `files` identically for all interfaces, in writes and filters.

use std::collections::HashSet;
use std::path::Path;

use super::scope::Scope;
use crate::storage::filesystem;
use crate::types::{normalize_path, strip_line_suffix};

impl Scope {
    /// Returns `file` relative to the workspace root, so that it is valid in every worktree and clone.
    ///
    /// A relative path starts at the root, and one that begins with `./` or `../` at the working directory.
    /// If the file exists only under the other of the two, that one is used.
    pub(crate) fn resolve_path(&self, file: &str) -> String {
        let file = file.trim().replace('\\', "/");
        if file.is_empty() || file.contains("://") {
            return file;
        }
        let root_relative = normalize_path(&file);
        let Some(root) = self.launch.workspace.as_ref().map(|workspace| workspace.get_directory()) else {
            return root_relative;
        };
        if Path::new(&file).is_absolute() {
            return strip_root(root, Path::new(&root_relative)).unwrap_or(root_relative);
        }
        let Some(working_directory) = strip_root(root, Path::new(".")) else { return root_relative };
        let mut candidates = [root_relative, normalize_path(&format!("{working_directory}/{file}"))];
        if matches!(file.split('/').next(), Some("." | "..")) {
            candidates.reverse();
        }
        let existing = candidates.iter().find(|path| root.join(strip_line_suffix(path)).exists());
        existing.unwrap_or(&candidates[0]).clone()
    }

    pub(crate) fn resolve_paths(&self, files: &mut Vec<String>) {
        let mut seen = HashSet::new();
        files.retain_mut(|file| {
            *file = self.resolve_path(file);
            seen.insert(file.clone())
        });
    }
}

/// Returns `path` relative to `root`, or `None` if it is outside `root` even after resolving symlinks.
fn strip_root(root: &Path, path: &Path) -> Option<String> {
    let path = if path.starts_with(root) { path.into() } else { filesystem::resolve_symlinks(path).ok()? };
    Some(normalize_path(&path.strip_prefix(root).ok()?.to_str()?.replace('\\', "/")))
}
