//! A file to be imported: its format, its name in keys and reports, and whether it is private.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::Value;

/// Enough for the first record of a store.
const HEADER_BYTES: u64 = 256 << 10;

/// The formats of other tools.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Markdown,
    SessionLog,
    Block,
    ServerMemory,
    AgentMemoryExport,
    AgentMemoryDatabase,
    MemorySync,
    /// Any other JSON document or archive. Every line would fail to parse as JSON lines.
    Unsupported,
}

impl Format {
    /// Detects the format by file name where that is unambiguous, otherwise by content. `None` for JSON lines.
    pub fn detect_from_path(path: &Path) -> io::Result<Option<Self>> {
        let has_extension =
            |extension: &str| path.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension));
        let mut header = Vec::new();
        memcli::decode_text_stream(File::open(path)?).take(HEADER_BYTES).read_to_end(&mut header)?;
        let header = String::from_utf8_lossy(&header);
        let mut lines = header.lines().map(str::trim).filter(|line| !line.is_empty());
        let first_line = lines.next().unwrap_or_default();
        let has_field = |field: &str| header.contains(&format!("\"{field}\""));
        Ok(Some(match first_line.chars().next() {
            _ if memtext::is_markdown(path) => Self::Markdown,
            _ if has_extension("ccl") => Self::SessionLog,
            _ if path.ends_with("block.json") => Self::Block,
            _ if path.ends_with(super::agent_memory::SYNC_CONFIG) => Self::MemorySync,
            _ if header.starts_with("SQLite format 3") => Self::AgentMemoryDatabase,
            Some('[') if header.trim() == "[]" || (has_field("content") && has_field("importance")) => {
                Self::AgentMemoryExport
            }
            _ if has_extension("zip") => Self::Unsupported,
            Some(first)
                if (first_line == "{" || (first == '[' && !has_extension("txt")))
                    && !is_json_lines(&header) =>
            {
                Self::Unsupported
            }
            _ if (has_field("entityType") || has_field("relationType"))
                && !first_line.contains("\"text\"") =>
            {
                Self::ServerMemory
            }
            first if has_extension("txt") && first != Some('{') => Self::Markdown,
            _ => return Ok(None),
        }))
    }
}

/// Distinguishes JSON lines with an invalid first line from one JSON document. `header` may be truncated.
fn is_json_lines(header: &str) -> bool {
    let is_document =
        serde_json::from_str::<IgnoredAny>(header).map_or_else(|error| error.is_eof(), |_| true);
    let is_object = |line: &str| serde_json::from_str::<Value>(line).is_ok_and(|value| value.is_object());
    !is_document && header.lines().any(is_object)
}

pub struct Source {
    pub path: PathBuf,
    /// The workspace-relative path, which is the same in every clone, or else the absolute path.
    pub name: String,
    /// Whether the file is not shared with the team. Its memories are then marked local.
    pub is_private: bool,
}

impl Source {
    /// `path` and `workspace` must be canonical.
    pub fn new(path: PathBuf, workspace: Option<&Path>) -> Self {
        let relative_path = workspace.and_then(|root| path.strip_prefix(root).ok());
        let name = relative_path.unwrap_or(&path).to_string_lossy().replace('\\', "/");
        let is_private = relative_path.is_none() || memcli::is_private_file(&path);
        Self { path, name, is_private }
    }

    pub fn read_text(&self) -> anyhow::Result<String> {
        memcli::read_text(&self.path)
    }

    /// Opens a decoding reader, for formats that are read one record at a time.
    pub fn open_reader(&self) -> io::Result<impl BufRead> {
        Ok(BufReader::new(memcli::decode_text_stream(File::open(&self.path)?)))
    }

    pub fn format_location(&self, number: usize) -> String {
        format!("{}, line {number}", self.name)
    }

    /// Returns the file's modification time, an upper bound for the time of its contents.
    pub fn get_modified_time(&self) -> Option<Timestamp> {
        self.path.metadata().ok()?.modified().ok()?.try_into().ok()
    }
}
