//! Adds our entries to other programs' files and takes them out again, leaving every other byte alone.
//!
//! Errors give a place and a reason but never quote the file, which may hold secrets.

mod file;
mod hook_list;
mod json;
mod toml;
mod yaml;

use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

pub use self::file::Change;
pub(crate) use self::file::{edit_lines, follow_links, read, without_bom};
pub(crate) use self::hook_list::{HookEntry, Listed, listed};

/// The words by which a file that we write whole says so.
pub(crate) const SIGNATURE: &str = "Written by `memhooks install`";

/// A file that was left as it is, and why.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: Problem,
}

/// What can stand in the way of reading or editing a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Problem {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("line {line} is not valid {format} ({reason}); correct it and try again")]
    Syntax { format: &'static str, line: usize, reason: String },
    #[error("{place} should be {expected}; correct it and try again")]
    Shape { place: String, expected: &'static str },
    #[error("it cannot take these lines as it stands; work them in by hand:\n{lines}")]
    NoRoom { lines: String },
    #[error(
        "its memvault markers are not one begin followed by one end; remove the stray ones and try again"
    )]
    Markers,
    #[error("Memvault did not write this file; move it away and try again")]
    NotOurs,
    #[error("another program changed it meanwhile; try again")]
    Changed,
}

impl Problem {
    pub(crate) fn at(self, path: &Path) -> FileError {
        FileError { path: path.into(), problem: self }
    }

    fn shape(key: &str, expected: &'static str) -> Self {
        Self::Shape { place: format!("`{key}`"), expected }
    }
}

/// Something of ours in a file.
#[derive(Debug, Clone)]
pub(crate) enum Edit {
    /// The member `table.memvault` of a JSON or TOML file, as a merge patch so that added keys stay.
    Server { table: String, patch: Value },
    /// A string in a JSON list.
    Element { key: Vec<String>, value: String },
    /// Our entries under `hooks` in a JSON file.
    Hooks { base: Map<String, Value>, grouped: bool, entries: Vec<HookEntry> },
    /// Lines between marker comments in a YAML file.
    Block { label: &'static str, lines: String },
    /// The whole file.
    Whole(String),
}

impl Edit {
    /// `text` with this edit in it. Text that already has it comes back unchanged.
    pub fn apply(&self, path: &Path, text: &str) -> Result<String, Problem> {
        edit_lines(text, |text| match self {
            Self::Server { table, patch } if is_toml(path) => toml::set_server(text, table, patch),
            Self::Server { table, patch } => json::edit(text, |root| json::set_server(root, table, patch)),
            Self::Element { key, value } => json::edit(text, |root| json::add_element(root, key, value)),
            Self::Hooks { base, grouped, entries } => {
                json::edit(text, |root| hook_list::set(root, base, *grouped, entries))
            }
            Self::Block { label, lines } => yaml::set_block(text, label, lines),
            Self::Whole(ours) if text.trim().is_empty() || text.contains(SIGNATURE) => Ok(ours.clone()),
            Self::Whole(_) => Err(Problem::NotOurs),
        })
    }

    /// `text` without this edit, in whatever version it was made. Text without it comes back unchanged.
    pub fn revert(&self, path: &Path, text: &str) -> Result<String, Problem> {
        edit_lines(text, |text| match self {
            Self::Server { table, .. } if is_toml(path) => toml::remove_server(text, table),
            Self::Server { table, .. } => json::prune(text, |root| json::remove_server(root, table)),
            Self::Element { key, value } => json::prune(text, |root| json::remove_element(root, key, value)),
            Self::Hooks { base, .. } => json::prune(text, |root| hook_list::remove(root, base)),
            Self::Block { label, .. } => yaml::remove_block(text, label),
            Self::Whole(_) => Ok(if text.contains(SIGNATURE) { String::new() } else { text.into() }),
        })
    }

    /// The keys that reverting may take away although they were there, empty, before the edit.
    pub fn keys(&self) -> Vec<&str> {
        match self {
            Self::Server { table, .. } => vec![table],
            Self::Element { key, .. } => key.iter().map(String::as_str).collect(),
            Self::Hooks { base, entries, .. } => {
                let events = entries.iter().map(|entry| entry.event.as_str());
                events.chain(base.keys().map(String::as_str)).chain(["hooks"]).collect()
            }
            Self::Block { .. } | Self::Whole(_) => Vec::new(),
        }
    }
}

/// The content of a JSON, TOML or YAML file, or `None` if there is no such file.
pub(crate) fn read_value(path: &Path) -> Result<Option<Value>, FileError> {
    let Some(text) = read(path)? else { return Ok(None) };
    let parse = match path.extension().and_then(|extension| extension.to_str()) {
        Some("toml") => toml::value,
        Some("yml" | "yaml") => yaml::value,
        _ => json::value,
    };
    parse(without_bom(&text)).map(Some).map_err(|problem| problem.at(path))
}

/// Parses JSON, which may have comments.
pub(crate) fn parse_json(text: &str) -> Result<Value, Problem> {
    json::value(text)
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}
