//! Finds files to import: hosts' rules files, hosts' built-in memory and other memory tools' stores.

use std::fs;
use std::path::{Path, PathBuf};

use crate::environment::HostEnvironment;
use crate::host::Host;

/// Project paths to check besides those that hosts declare: rule directories and other memory tools' stores.
const WORKSPACE_SOURCES: [&str; 13] = [
    ".claude/rules",
    ".cursor/rules",
    ".cursorrules",
    ".github/instructions",
    ".trae/rules",
    ".windsurf/rules",
    ".windsurfrules",
    ".clinerules",
    ".ai-memory",
    ".memory-store.json",
    "data/memory-store",
    "memory.json",
    "memory.jsonl",
];

/// Returns the files and directories in `directory` that contain more than Memvault's generated text.
pub fn list_workspace_sources(hosts: &[Host], directory: &Path) -> Vec<PathBuf> {
    let declared = hosts.iter().flat_map(|host| &host.rules).flat_map(|rules| rules.reads.iter().flatten());
    filter_importable(declared.map(String::as_str).chain(WORKSPACE_SOURCES).map(|name| directory.join(name)))
}

/// Returns hosts' built-in memory directories for the repository whose main worktree is `origin`.
pub fn list_host_memory_directories(
    hosts: &[Host],
    environment: &HostEnvironment,
    origin: &Path,
) -> Vec<PathBuf> {
    // The directory name is a lossy encoding of the path, so encode `origin` in the same way.
    let name = origin.to_string_lossy().replace(|character: char| !character.is_ascii_alphanumeric(), "-");
    let patterns = hosts.iter().flat_map(|host| {
        host.memory.directories.iter().filter_map(|directory| environment.resolve_path(host, directory))
    });
    let project_patterns = patterns.filter(|pattern| pattern.iter().any(|part| part == "*"));
    filter_importable(
        project_patterns.map(|pattern| {
            pattern.iter().map(|part| if part == "*" { name.as_ref() } else { part }).collect()
        }),
    )
}

/// Returns the user-level rules files of `hosts` that have content.
pub fn list_user_rules_files(hosts: &[Host], environment: &HostEnvironment) -> Vec<PathBuf> {
    filter_importable(
        hosts.iter().filter_map(|host| environment.resolve_path(host, host.rules.as_ref()?.user.as_ref()?)),
    )
}

fn filter_importable(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let is_importable = |path: &PathBuf| match path.read_dir() {
        Ok(entries) => entries.flatten().any(|entry| has_content(&entry.path())),
        Err(_) => has_content(path),
    };
    let mut paths: Vec<_> = paths.filter(is_importable).collect();
    paths.sort();
    paths.dedup();
    paths
}

/// An unreadable file counts as having content, so that the import reports the error.
fn has_content(path: &Path) -> bool {
    let is_blank = |text: String| {
        let file = memtext::Markdown::parse(&text);
        file.notes.is_empty() && file.includes.is_empty()
    };
    // A large file is not blank; the import reads or rejects it.
    let is_small = path.metadata().is_ok_and(|file| file.len() < 1 << 20);
    let is_blank = || is_small && memtext::is_markdown(path) && fs::read_to_string(path).is_ok_and(is_blank);
    path.is_dir() || (path.is_file() && !is_blank())
}
