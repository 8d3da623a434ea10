//! The redb database, shared by any number of processes. It is the source of truth for memories.
//!
//! A transaction lasts for one operation, because a long-lived one makes the file grow without bound. The
//! file stays open between operations until [`Store::close_handles`]. Each operation holds a shared lock on
//! a lock file, which a purge takes exclusively while it replaces the database with a vacuumed copy.

mod backend;
mod database_file;
mod directory_check;
pub(crate) mod filesystem;
mod handle;
mod layout;
mod network_check;
mod read;
mod tables;
mod verify;
mod write;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use redb::backends::InMemoryBackend;
use redb::{Database, ReadTransaction, ReadableDatabase};

pub(crate) use self::filesystem::{
    FileLock, create_private_directory, get_change_token, list_directory, remove_directory, resolve_symlinks,
    write_atomically,
};
use self::handle::{DatabaseHandle, verify_database};
use self::layout::{DATABASE_FILE, LOCK_FILE, MARKER_FILE, WRITER_QUEUE_LOCK_FILE};
pub(crate) use self::layout::{
    DERIVED_DIRECTORY, EMBEDDING_LOCK_FILE, HANDOFFS_DIRECTORY, HISTORY_DIRECTORY, INDEX_DIRECTORY,
    LAST_SESSIONS_DIRECTORY, PENDING_PROMPTS_DIRECTORY, RECEIPTS_DIRECTORY, RESTORE_LOCK_FILE,
    RETENTION_MARKER_FILE, STAGING_DIRECTORY, delete_auxiliary_text, is_receipt_store_file,
};
pub(crate) use self::read::{PartitionEntry, ReadTables, ReviewQueueEntry, decode_json};
pub use self::tables::FORMAT;
pub(crate) use self::tables::*;
pub(crate) use self::verify::TableInconsistencies;
pub(crate) use self::write::{WriteTransaction, encode_json};
use crate::types::{Error, Result};

pub(crate) struct Store {
    directory: PathBuf,
    cached_handle: Mutex<Option<Arc<DatabaseHandle>>>,
}

impl Store {
    pub(crate) fn new(directory: &Path) -> Self {
        Self { directory: directory.to_owned(), cached_handle: Mutex::new(None) }
    }

    pub(crate) fn get_path(&self) -> PathBuf {
        self.directory.join(DATABASE_FILE)
    }

    /// Runs `operation` on a snapshot. A vault that does not exist reads as empty and is not created.
    pub(crate) fn read<T>(&self, operation: impl FnOnce(&ReadTransaction) -> Result<T>) -> Result<T> {
        if !self.exists()? {
            let empty = Database::builder().create_with_backend(InMemoryBackend::new())?;
            database_file::initialize_database(&empty, None)?;
            return operation(&empty.begin_read()?);
        }
        let _lock = FileLock::acquire_shared(&self.directory.join(LOCK_FILE))?;
        self.with_handle(false, |handle| operation(&handle.begin_snapshot()?))
    }

    /// Runs `operation` in a transaction that is durable on success and rolled back on error.
    pub(crate) fn write<T>(&self, operation: impl FnOnce(&WriteTransaction) -> Result<T>) -> Result<T> {
        self.create_if_new()?;
        drop(FileLock::acquire_shared(&self.directory.join(WRITER_QUEUE_LOCK_FILE))?);
        let _lock = FileLock::acquire_shared(&self.directory.join(LOCK_FILE))?;
        self.with_handle(true, |handle| handle.write(operation))
    }

    /// Checks every page of the tables against its checksum, which ordinary reads do not.
    pub(crate) fn verify_checksums(&self) -> Result<()> {
        if !self.exists()? {
            return Ok(());
        }
        let _lock = FileLock::acquire_shared(&self.directory.join(LOCK_FILE))?;
        verify_database(&self.get_path()).map_err(|error| self.map_newer_format_error(error))
    }

    /// Closes the file. The next operation opens it again.
    pub(crate) fn close_handles(&self) {
        let handle = self.cached_handle.lock().unwrap_or_else(PoisonError::into_inner).take();
        // Closing commits, so it can panic on corruption too. The next operation reports that.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(handle)));
    }

    /// Returns whether the database exists. Fails if it was created and is now missing, or if the directory
    /// cannot be used for a vault.
    pub(crate) fn exists(&self) -> Result<bool> {
        let (path, marker) = (self.get_path(), self.directory.join(MARKER_FILE));
        let found = || path.try_exists().map_err(Error::with_path(&path));
        // The second check covers another process creating both files between the first two checks.
        match (found()?, || marker.exists()) {
            (true, _) => Ok(true),
            (false, created) if !created() => {
                directory_check::check_directory(&self.directory).map(|()| false)
            }
            _ if found()? => Ok(true),
            _ => Err(Error::from_corruption(format!("{} is missing", path.display()))),
        }
    }

    fn with_handle<T>(
        &self,
        is_write: bool,
        operation: impl FnOnce(&DatabaseHandle) -> Result<T>,
    ) -> Result<T> {
        let attempt = catch_unwind(AssertUnwindSafe(|| {
            self.get_handle(is_write).and_then(|handle| operation(&handle))
        }));
        // redb panics on some corrupt pages. Report corruption only if a checksum confirms it.
        let result = attempt.unwrap_or_else(|_| {
            self.close_handles();
            verify_database(&self.get_path()).and(Err(Error::Store("the database operation panicked".into())))
        });
        // After an I/O error, redb refuses everything until it is opened again.
        if matches!(result, Err(Error::Store(_) | Error::Corrupted(_) | Error::LockTimeout)) {
            self.close_handles();
        }
        result.map_err(|error| self.map_newer_format_error(error))
    }

    /// redb reports its own newer formats as corrupt, so use [`MARKER_FILE`] to return `NewerFormat` instead.
    fn map_newer_format_error(&self, error: Error) -> Error {
        let read_marker_format =
            || std::fs::read_to_string(self.directory.join(MARKER_FILE)).ok()?.trim().parse().ok();
        match matches!(error, Error::Corrupted(_)).then(read_marker_format).flatten() {
            Some(found) if found > FORMAT => Error::NewerFormat { found, known: FORMAT },
            _ => error,
        }
    }

    fn get_handle(&self, is_write: bool) -> Result<Arc<DatabaseHandle>> {
        let path = self.get_path();
        let mut slot = self.cached_handle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut handle = match slot.take().filter(|handle| handle.is_current(&path)) {
            Some(handle) => handle,
            None => Arc::new(DatabaseHandle::open_read_only(&path)?),
        };
        if is_write && !handle.can_write() {
            // Opening to write changes the file, so a newer format is refused first.
            handle.begin_snapshot()?;
            handle = Arc::new(DatabaseHandle::open_read_write(&path)?);
        }
        Ok(slot.insert(handle).clone())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.close_handles();
    }
}

/// The setting that is true from a purge's commit until the vacuumed copy replaces the database.
pub(crate) const VACUUM_PENDING_KEY: &str = "scrub due";
