//! Errors from fetching, preparing and loading a model.

use std::error::Error;
use std::io;
use std::path::{Path, PathBuf};

type Cause = Box<dyn Error + Send + Sync>;

/// Why a model could not be fetched, prepared or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The name is neither a hub name nor a result of [`Models::add_directory`](crate::Models::add_directory).
    #[error("{name:?} is not a model name of the form owner/model")]
    InvalidName {
        /// The name as given.
        name: String,
    },
    /// The model directory contains no prepared file for the model.
    #[error("the model {name} is not installed")]
    Missing {
        /// The model's name.
        name: String,
        /// Where its prepared file was expected.
        path: PathBuf,
    },
    /// The prepared file is corrupt. Fetching or adding the model again replaces it.
    #[error("the model file {} is damaged: {kind}", path.display())]
    Corrupted {
        /// The prepared file.
        path: PathBuf,
        /// The kind of corruption.
        kind: CorruptionKind,
    },
    /// The model uses something that this encoder does not implement.
    #[error("the model's {part} is not supported: {found}")]
    Unsupported {
        /// The part of the model, such as `architecture` or `pooling`.
        part: &'static str,
        /// The unsupported value.
        found: String,
    },
    /// One of the model's source files cannot be parsed or is inconsistent.
    #[error("the model's {file} is not valid")]
    Malformed {
        /// The file's name within the model.
        file: &'static str,
        /// The parse or validation error.
        source: Cause,
    },
    /// A downloaded file does not match the checksum that this release pins.
    #[error("{url} has the SHA-256 {actual}, not {expected}")]
    ChecksumMismatch {
        /// The URL of the file.
        url: String,
        /// The pinned checksum, in hexadecimal.
        expected: &'static str,
        /// The checksum of the downloaded file, in hexadecimal.
        actual: String,
    },
    /// The hub was unreachable, returned an error status or closed the connection early.
    #[error("could not download {url}")]
    Download {
        /// The requested URL.
        url: String,
        /// The HTTP status, if the hub answered with an error.
        status: Option<u16>,
        /// The HTTP client's error.
        source: Cause,
    },
    /// A local file could not be read or written.
    #[error("could not access {}", path.display())]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// The underlying I/O error.
        source: io::Error,
    },
}

/// Why a prepared file is invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CorruptionKind {
    /// The file size differs from the size in the header.
    #[error("it has the wrong size")]
    Size,
    /// The checksum, magic number or section layout is invalid.
    #[error("its contents have changed")]
    Contents,
    /// The file is valid but belongs to a model with another name.
    #[error("it contains another model")]
    OtherModel,
}

impl ModelError {
    pub(crate) fn wrap_io_error(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    pub(crate) fn new_malformed(file: &'static str, cause: impl Into<Cause>) -> Self {
        Self::Malformed { file, source: cause.into() }
    }

    pub(crate) fn new_unsupported(part: &'static str, found: impl ToString) -> Self {
        Self::Unsupported { part, found: found.to_string() }
    }
}
