//! Groups errors by what a caller can do about them.

use super::error::Error;

/// The category of an [`Error`], to match on without listing its variants.
///
/// ```
/// # use memcore::{ErrorKind, Launch, Vault};
/// # let directory = tempfile::tempdir()?;
/// let scope = Vault::at(directory.path().join("vault")).open().scope(Launch::agent("my-agent", &directory));
/// assert_eq!(scope.remember(" ").unwrap_err().get_kind(), ErrorKind::InvalidInput);
/// assert_eq!(scope.delete_memory("k3v9x0q2mh".parse()?).unwrap_err().get_kind(), ErrorKind::NotFound);
/// assert_eq!(scope.list_review_items(10).unwrap_err().get_kind(), ErrorKind::PermissionDenied);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument is empty, malformed, too large, ambiguous or not applicable.
    InvalidInput,
    /// The named item does not exist, or is outside the scope.
    NotFound,
    /// The scope's permissions or the user's settings do not allow the operation.
    PermissionDenied,
    /// The item has changed since the caller read it.
    StaleState,
    /// The embedding model is missing or unusable. Keyword search still works.
    ModelUnavailable,
    /// Another process held a lock for too long. The operation can be retried.
    LockTimeout,
    /// This build cannot use the vault, because of its format or its location.
    UnsupportedVault,
    /// The database is corrupt.
    Corrupted,
    /// A file could not be read or written.
    Io,
}

impl Error {
    /// Returns the category of this error.
    pub fn get_kind(&self) -> ErrorKind {
        match self {
            Self::Empty { .. }
            | Self::TooLarge { .. }
            | Self::UnknownName { .. }
            | Self::InvalidId { .. }
            | Self::InvalidTime { .. }
            | Self::InvalidGroupName { .. }
            | Self::NotActive { .. }
            | Self::SameText { .. }
            | Self::NotARule
            | Self::AmbiguousLog { .. }
            | Self::AmbiguousProject { .. }
            | Self::MissingMarker { .. }
            | Self::GroupNotEmpty { .. }
            | Self::InsideProject { .. }
            | Self::InsideVault { .. }
            | Self::SyncedFile(_)
            | Self::NotABackup { .. }
            | Self::InvalidBackup { .. }
            | Self::DestinationNotEmpty { .. } => ErrorKind::InvalidInput,
            Self::NotFound { .. }
            | Self::NotInHistory { .. }
            | Self::NoSuchVersion { .. }
            | Self::NotCreated { .. }
            | Self::NoProject
            | Self::NoSuchProject { .. }
            | Self::NoSuchGroup { .. }
            | Self::SyncDirectoryNotFound { .. } => ErrorKind::NotFound,
            Self::ReadOnly
            | Self::ReadOnlyMemory { .. }
            | Self::ReadOnlySession { .. }
            | Self::PermissionDenied { .. }
            | Self::OutsideBlocks { .. }
            | Self::ProjectAccessDenied { .. }
            | Self::SyncNotEnabled { .. } => ErrorKind::PermissionDenied,
            Self::VersionConflict { .. } | Self::NoPendingReview { .. } => ErrorKind::StaleState,
            Self::ModelUnavailable(_) | Self::Model(_) => ErrorKind::ModelUnavailable,
            Self::LockTimeout => ErrorKind::LockTimeout,
            Self::NewerFormat { .. }
            | Self::LockProtocolMismatch
            | Self::NotAVault { .. }
            | Self::NetworkFileSystem { .. } => ErrorKind::UnsupportedVault,
            Self::Corrupted(_) => ErrorKind::Corrupted,
            Self::Store(_) | Self::Index(_) | Self::File { .. } => ErrorKind::Io,
        }
    }

    /// Returns whether the input of one write caused this error, so that other writes can still succeed.
    pub fn is_invalid_input(&self) -> bool {
        use ErrorKind::{Corrupted, Io, LockTimeout, UnsupportedVault};
        let is_scope_denied = matches!(self, Self::ReadOnly | Self::ProjectAccessDenied { .. });
        !is_scope_denied && !matches!(self.get_kind(), LockTimeout | UnsupportedVault | Corrupted | Io)
    }
}
