//! Scans a directory or an archive for data that should not be published.
//!
//! A finding has a location and an id or a kind. It never contains the matched text.

mod database_files;
mod ngram_index;
mod scanner;
mod text;
mod wide_encodings;

use std::fmt;
use std::io;
use std::path::Path;

use memcore::Id;
use serde::Serialize;

pub use self::ngram_index::NgramIndex;

/// The result of a scan.
#[derive(Debug, Default, Serialize)]
pub struct LeakReport {
    /// How many files were read, those inside archives included.
    pub files: usize,
    /// The findings, in file order.
    pub findings: Vec<LeakFinding>,
}

/// A leak and its location.
#[derive(Debug, Serialize)]
pub struct LeakFinding {
    /// The file. One inside an archive is written `ARCHIVE!FILE`.
    pub path: String,
    /// The line number, for a text file.
    pub line: Option<usize>,
    /// The kind of leak.
    #[serde(flatten)]
    pub leak: Leak,
}

/// A kind of leak, with its details.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[allow(missing_docs, reason = "the messages in `Display` describe the variants and their fields")]
pub enum Leak {
    Memory {
        id: Id,
    },
    History {
        id: Id,
    },
    Secret {
        what: &'static str,
    },
    #[serde(rename = "stray")]
    DatabaseFile {
        what: &'static str,
    },
    Unchecked {
        reason: String,
    },
}

impl fmt::Display for Leak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory { id } => write!(f, "text from the private memory {id}"),
            Self::History { id } => write!(f, "text from the turn {id} of your history"),
            Self::Secret { what } => write!(f, "a secret ({what})"),
            Self::DatabaseFile { what } => f.write_str(what),
            Self::Unchecked { reason } => write!(f, "could not be checked: {reason}"),
        }
    }
}

/// Scans the file or directory at `path`, including nested archives. Fails only if `path` does not exist:
/// any other read error is reported as a finding.
pub fn scan_path(path: &Path, ngram_index: &NgramIndex) -> io::Result<LeakReport> {
    path.metadata()?;
    let mut scanner = scanner::LeakScanner { ngram_index, report: LeakReport::default() };
    scanner.scan_tree(path);
    Ok(scanner.report)
}
