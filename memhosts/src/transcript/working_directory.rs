//! Finds the working directory of a session whose transcript rows omit it.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Transcript, trim_non_empty};
use crate::host::TranscriptFormat;

pub(super) fn find_working_directory(transcript: &Transcript) -> Option<PathBuf> {
    let mut ancestors = transcript.path.ancestors().skip(1);
    match transcript.format {
        TranscriptFormat::Aider => ancestors.next().map(Path::to_owned),
        TranscriptFormat::Gemini => {
            trim_non_empty(&fs::read_to_string(ancestors.nth(1)?.join(".project_root")).ok()?).map(Into::into)
        }
        TranscriptFormat::Cursor => {
            let project = ancestors.find(|directory| directory.ends_with("agent-transcripts"))?.parent()?;
            let expected = to_slug(&project.file_name()?.to_string_lossy());
            let (root, rest) = match expected.split_once('-') {
                Some((drive, rest)) if cfg!(windows) => (format!("{drive}:\\"), rest),
                _ => ("/".to_owned(), &*expected),
            };
            // `a-b` may be one directory or two. If both exist, the slug is ambiguous.
            <[_; 1]>::try_from(find_directories_by_slug(root.as_ref(), rest)).ok().map(|[only]| only)
        }
        TranscriptFormat::Copilot => read_vscode_workspace(ancestors.nth(2)?),
        _ => None,
    }
}

/// The directory that VS Code records in `workspaceStorage/ID`. A remote or multi-root workspace has none.
fn read_vscode_workspace(storage_directory: &Path) -> Option<PathBuf> {
    storage_directory.parent().filter(|parent| parent.ends_with("workspaceStorage"))?;
    let json = fs::read(storage_directory.join("workspace.json")).ok()?;
    let workspace: serde_json::Value = serde_json::from_slice(&json).ok()?;
    let encoded_path = workspace["folder"].as_str()?.strip_prefix("file:///")?;
    let path = percent_encoding::percent_decode_str(encoded_path).decode_utf8().ok()?;
    Some(if cfg!(windows) { path.as_ref().into() } else { Path::new("/").join(&*path) })
}

/// Returns the directories below `parent` whose relative path has the slug `expected`.
fn find_directories_by_slug(parent: &Path, expected: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in parent.read_dir().into_iter().flatten().flatten() {
        let name = to_slug(&entry.file_name().to_string_lossy());
        match expected.strip_prefix(&name).filter(|_| !name.is_empty() && entry.path().is_dir()) {
            Some("") => found.push(entry.path()),
            Some(rest) if rest.starts_with('-') => {
                found.extend(find_directories_by_slug(&entry.path(), &rest[1..]))
            }
            _ => {}
        }
    }
    found
}

fn to_slug(name: &str) -> String {
    let words =
        name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}
