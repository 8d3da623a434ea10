//! The crate's error type. Each variant carries the values that a caller needs to handle it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmodel::ModelError;

use super::id::Id;
use super::memory::{Space, Status};

/// A result with memcore's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Any failure of memcore. A failed write has changed nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message says what it and its fields mean")]
pub enum Error {
    #[error("the {field} is empty")]
    Empty { field: &'static str },
    #[error("the {field} has {size} {unit}, and the limit is {limit}")]
    TooLarge { field: &'static str, size: usize, limit: usize, unit: &'static str },
    #[error("\"{text}\" is not a {what}; choose from {choices}")]
    UnknownName { what: &'static str, text: String, choices: String },
    #[error("\"{text}\" is not an id, which has ten letters and digits")]
    InvalidId { text: String },
    #[error("\"{text}\" is not a time; write 2026-03-04, 2026-03-04T09:30Z or an age such as 7d")]
    InvalidTime { text: String },
    #[error("no memory has the id {id}")]
    NotFound { id: Id },
    #[error("no turn or session has the id {id}")]
    NotInHistory { id: Id },
    #[error("memory {id} has no version {version}")]
    NoSuchVersion { id: Id, version: Id },
    #[error("memory {id} is {status}{}", successor.map_or_default(|new| format!(" by {new}")))]
    NotActive { id: Id, status: Status, successor: Option<Id> },
    #[error("memory {id} is {space}, and this session may only read it")]
    ReadOnlyMemory { id: Id, space: Space },
    #[error("past session {id} is {space}, and this session may only read it")]
    ReadOnlySession { id: Id, space: Space },
    #[error("memory {id} already has that text")]
    SameText { id: Id },
    #[error("memory {id} has no pending review")]
    NoPendingReview { id: Id },
    #[error("memory {id} was modified after the change that is being undone")]
    VersionConflict { id: Id },
    #[error("only a rule has a priority or an audience")]
    NotARule,
    #[error("there is no {what} yet")]
    NotCreated { what: &'static str },
    #[error("{count} blocks have a session log of that name, so name the block too")]
    AmbiguousLog { count: usize },
    #[error("line {line} starts with none of the markers ✓ ✗ ! ? > Q: A: CONTEXT:")]
    MissingMarker { line: usize },
    #[error("this session was launched to read only")]
    ReadOnly,
    #[error("only the user can {action}")]
    PermissionDenied { action: &'static str },
    #[error("block \"{block}\" is not among the blocks that this session may access")]
    OutsideBlocks { block: String },
    #[error("there is no project here")]
    NoProject,
    #[error("no project is named \"{name}\"")]
    NoSuchProject { name: String },
    #[error("{count} projects are named \"{name}\"")]
    AmbiguousProject { name: String, count: usize },
    #[error("the user has turned memory off for this agent in project {name}")]
    ProjectAccessDenied { name: String },
    #[error("no group is named \"{name}\"")]
    NoSuchGroup { name: String },
    #[error("\"{text}\" cannot name a group; use up to 64 letters, digits, - and _")]
    InvalidGroupName { text: String },
    #[error("group {name} still has active memories: {count}")]
    GroupNotEmpty { name: String, count: usize },
    #[error("{} is not a sync directory", directory.display())]
    SyncDirectoryNotFound { directory: PathBuf },
    #[error("sync with {} is not enabled for this vault", directory.display())]
    SyncNotEnabled { directory: PathBuf },
    #[error("{} is inside a project, so private memories cannot be synced to it", directory.display())]
    InsideProject { directory: PathBuf },
    #[error(transparent)]
    SyncedFile(#[from] super::SyncFileError),
    #[error("semantic search needs a model, and {0}")]
    ModelUnavailable(ModelUnavailable),
    #[error(transparent)]
    Model(#[from] memmodel::ModelError),
    #[error("timed out waiting for another process to release the vault lock")]
    LockTimeout,
    #[error("the vault has format {found}, but this build reads up to format {known}")]
    NewerFormat { found: u32, known: u32 },
    #[error("another release of Memvault has the vault open and uses an incompatible lock protocol")]
    LockProtocolMismatch,
    #[error("cannot create a vault in {}: {} is in a subdirectory that the vault manages and may delete", directory.display(), file.display())]
    NotAVault { directory: PathBuf, file: PathBuf },
    #[error("{} is not a backup: expected a directory that contains vault.redb", directory.display())]
    NotABackup { directory: PathBuf },
    #[error("the backup {} cannot be used", directory.display())]
    InvalidBackup { directory: PathBuf, source: Box<Self> },
    #[error("{} is inside the vault directory, and a purge would not erase a copy there", directory.display())]
    InsideVault { directory: PathBuf },
    #[error("{} already exists", path.display())]
    DestinationNotEmpty { path: PathBuf },
    #[error(
        "cannot write to {}: it is on a network file system ({file_system}), where the database can be corrupted; \
         set MEMVAULT_HOME or --vault to a directory on a local disk, and move any existing vault there",
        directory.display()
    )]
    NetworkFileSystem { directory: PathBuf, file_system: &'static str },
    #[error("the vault's database is damaged")]
    Corrupted(#[source] Cause),
    #[error("could not read or write the vault's database")]
    Store(#[source] Cause),
    #[error("could not use the search index")]
    Index(#[source] Cause),
    #[error("could not use {}", path.display())]
    File { path: PathBuf, source: io::Error },
}

impl Error {
    /// Returns a closure for `map_err` that adds `path` to an I/O error.
    pub(crate) fn with_path(path: &Path) -> impl FnOnce(io::Error) -> Self + '_ {
        move |source| Self::File { path: path.to_owned(), source }
    }

    pub(crate) fn from_index_error(cause: impl Into<Cause>) -> Self {
        Self::Index(cause.into())
    }

    pub(crate) fn from_corruption(cause: impl Into<Cause>) -> Self {
        Self::Corrupted(cause.into())
    }
}

impl From<redb::Error> for Error {
    fn from(error: redb::Error) -> Self {
        use io::ErrorKind::{InvalidData, TimedOut, UnexpectedEof};
        match error {
            redb::Error::Io(cause) if cause.kind() == TimedOut => Self::LockTimeout,
            redb::Error::Io(cause) if matches!(cause.kind(), InvalidData | UnexpectedEof) => {
                Self::from_corruption(cause)
            }
            redb::Error::Io(cause) => Self::Store(cause.into()),
            redb::Error::Corrupted(_) | redb::Error::TableDoesNotExist(_) => Self::from_corruption(error),
            // Another program has opened the database exclusively.
            redb::Error::DatabaseAlreadyOpen => Self::LockTimeout,
            redb::Error::LockProtocolMismatch => Self::LockProtocolMismatch,
            _ => Self::Store(error.into()),
        }
    }
}

macro_rules! through_redb_error {
    ($($narrow:ident),*) => {$(
        impl From<redb::$narrow> for Error {
            fn from(error: redb::$narrow) -> Self {
                redb::Error::from(error).into()
            }
        }
    )*};
}
through_redb_error!(CommitError, DatabaseError, StorageError, TableError, TransactionError);

/// Why semantic search is unavailable.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelUnavailable {
    /// The vault was opened without a model directory or an embedder.
    #[error("no model directory or embedder is configured")]
    NotConfigured,
    /// The selected model has not been fetched, or its file is corrupt.
    #[error(transparent)]
    Unusable(Arc<ModelError>),
    /// The loaded model's fingerprint differs from that of the vault's vectors.
    #[error("the loaded model differs from the {name} that produced this vault's vectors")]
    FingerprintMismatch {
        /// The name that the vault has recorded.
        name: String,
    },
}
