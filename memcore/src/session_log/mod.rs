//! Session logs and blocks. Both are ordinary memories with tags, so they are recalled and synced like any other.
//!
//! ```
//! use memcore::{Kind, Launch, Vault};
//!
//! # let (vault_directory, repository) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let scope = Vault::at(vault_directory.path()).open().scope(Launch::agent("my-agent", &repository));
//! scope.save_log("retry policy", Some("billing"), "✓ Three retries\n✗ Unlimited retries | doubled charges")?;
//!
//! let logs = scope.load_logs(&"rejections".into(), None, 5)?;
//! assert_eq!(logs[0].lines[0].kind, Kind::Rejected);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod load;
mod save;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use memtext::Kind;

pub use self::block::Block;
pub use self::load::SessionLogFilter;
pub use self::save::{SaveLogResult, build_log_memories, format_log_name};
use crate::access::Scope;
use crate::search::Filter;
use crate::types::{Error, Memory, Result, SESSION_LOG_TAG};

/// The prefix of the tag with a line's log name. A line in two logs has two such tags.
const NAME_TAG_PREFIX: &str = "ccl:";
const BYTES_PER_TOKEN: usize = 4;
const MAX_SUGGESTED_NAMES: usize = 8;

/// The lines that one session recorded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionLog {
    /// Its date, time and topic, as in `2026-03-09-1405-retry-policy`.
    pub name: String,
    /// The block that its lines are in.
    pub block: Option<String>,
    /// Its active lines, in the order in which they were stated.
    pub lines: Vec<Memory>,
}

impl SessionLog {
    /// Formats the lines in session log notation, escaped.
    pub fn format_lines(&self) -> String {
        let lines = self.lines.iter().map(|line| memtext::format_log_line(line.kind, &line.text));
        lines.collect::<Vec<_>>().join("\n")
    }

    /// Estimates the token count of the formatted lines. The exact count depends on the model.
    pub fn estimate_token_count(&self) -> usize {
        self.format_lines().len().div_ceil(BYTES_PER_TOKEN)
    }

    /// Formats one escaped line with the name, block, token count and selectable kinds.
    pub fn format_heading(&self) -> String {
        let block = self.block.as_ref().map_or_default(|block| format!(" in {block}"));
        let has_kind = |(_, kind): &&(&str, Kind)| self.lines.iter().any(|line| line.kind == *kind);
        let kinds: String =
            load::SELECTABLE_KINDS.iter().filter(has_kind).flat_map(|(word, _)| [", ", word]).collect();
        memtext::escape_line(&format!(
            "{}{block}: about {} tokens{kinds}",
            self.name,
            self.estimate_token_count()
        ))
    }
}

impl Scope {
    /// The session logs, or those of one block, the latest first.
    pub fn list_logs(&self, block: Option<&str>) -> Result<Vec<SessionLog>> {
        let filter =
            Filter { tags: vec![SESSION_LOG_TAG.into()], block: block.map(Into::into), ..Filter::default() };
        let mut logs: BTreeMap<_, Vec<Memory>> = BTreeMap::new();
        for line in self.list_memories(filter)?.into_iter().rev() {
            for name in iter_log_names(&line) {
                logs.entry((Reverse(name.to_owned()), line.block.clone())).or_default().push(line.clone());
            }
        }
        Ok(logs
            .into_iter()
            .map(|((Reverse(name), block), lines)| SessionLog { name, block, lines })
            .collect())
    }

    /// Returns the log `name`. `block` is required only if several blocks have a log of that name.
    pub fn get_log(&self, name: &str, block: Option<&str>) -> Result<SessionLog> {
        let (mut matching, others): (Vec<_>, Vec<_>) =
            self.list_logs(block)?.into_iter().partition(|log| log.name.eq_ignore_ascii_case(name.trim()));
        match matching.len() {
            0 => Err(build_unknown_name_error("session log", name, others.iter().map(|log| &log.name))),
            1 => Ok(matching.remove(0)),
            count => Err(Error::AmbiguousLog { count }),
        }
    }
}

fn iter_log_names(line: &Memory) -> impl Iterator<Item = &str> {
    line.tags.iter().filter_map(|tag| tag.strip_prefix(NAME_TAG_PREFIX))
}

fn build_unknown_name_error<'a>(
    what: &'static str,
    text: &str,
    known: impl Iterator<Item = &'a String>,
) -> Error {
    let choices =
        known.take(MAX_SUGGESTED_NAMES).map(|name| memtext::escape_line(name)).collect::<Vec<_>>().join(", ");
    if choices.is_empty() {
        return Error::NotCreated { what };
    }
    Error::UnknownName { what, text: memtext::escape_line(&memtext::truncate_text(text, 80)), choices }
}
