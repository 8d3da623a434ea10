//! The errors of files in a sync directory.

use std::fmt::Display;
use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::Id;

/// An unusable file in a sync directory.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{} {flaw}", path.display())]
#[non_exhaustive]
pub struct SyncFileError {
    /// The file's path.
    pub path: PathBuf,
    /// Why the file is unusable.
    pub flaw: SyncFileErrorKind,
}

/// Why a sync file is unusable. Each message is appended to the file's path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it and its fields mean")]
pub enum SyncFileErrorKind {
    #[error("is corrupt: {cause}")]
    Unreadable { cause: String },
    #[error("is corrupt: its contents do not match the hash in its name")]
    HashMismatch,
    #[error("is not a valid change file name for this shard directory")]
    InvalidName,
    #[error("is a symbolic link, or has another unexpected file type")]
    UnexpectedFileType,
    #[error("has format {found}, but this build reads up to format {known}; upgrade Memvault")]
    UnsupportedFormat { found: u32, known: u32 },
    #[error("excludes {id} without a reason")]
    MissingExclusionReason { id: Id },
    #[error("was imported, but memory {id} does not read back with its text and kind; import again")]
    VerificationFailed { id: Id },
}

impl SyncFileErrorKind {
    /// Redacts and truncates `cause`, because a parser's message may quote the file.
    pub(crate) fn from_read_error(cause: impl Display) -> Self {
        Self::Unreadable {
            cause: memtext::truncate_text(&memtext::redact_secrets(cause.to_string().trim()), 400)
                .into_owned(),
        }
    }
}

impl Serialize for SyncFileErrorKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
