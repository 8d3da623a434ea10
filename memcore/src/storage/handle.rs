//! One open database file.

use std::fs::{self, File};
use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
use std::path::Path;
use std::time::SystemTime;

use redb::backends::InMemoryBackend;
use redb::{
    ConcurrencyMode, Database, DatabaseError, ReadOnlyDatabase, ReadTransaction, ReadableDatabase,
    StorageBackend,
};

use super::backend::LockTimeoutBackend;
use super::{FORMAT, ReadTables, WriteTransaction};
use crate::types::{Error, Result};

const CACHE_BYTES: usize = 8 << 20;

pub(super) struct DatabaseHandle {
    database: DatabaseConnection,
    /// The file's identity, to detect that it was replaced.
    file: same_file::Handle,
}

enum DatabaseConnection {
    ReadOnly(ReadOnlyDatabase),
    ReadWrite(Database),
    /// A repaired in-memory copy of a read-only file, and that file's modification time.
    InMemoryCopy(Database, Option<SystemTime>),
}

impl DatabaseHandle {
    pub(super) fn open_read_only(path: &Path) -> Result<Self> {
        Ok(Self { file: get_file_identity(path)?, database: connect_read_only(path, false)? })
    }

    pub(super) fn open_read_write(path: &Path) -> Result<Self> {
        Ok(Self { file: get_file_identity(path)?, database: connect_read_write(path, false)? })
    }

    /// Returns whether this handle still reflects the file at `path`.
    pub(super) fn is_current(&self, path: &Path) -> bool {
        let is_stale = matches!(self.database, DatabaseConnection::InMemoryCopy(_, modification_time) if modification_time != get_modification_time(path));
        !is_stale && get_file_identity(path).is_ok_and(|file| file == self.file)
    }

    pub(super) fn can_write(&self) -> bool {
        matches!(self.database, DatabaseConnection::ReadWrite(_))
    }

    pub(super) fn begin_snapshot(&self) -> Result<ReadTransaction> {
        let txn = match &self.database {
            DatabaseConnection::ReadOnly(database) => database.begin_read(),
            DatabaseConnection::ReadWrite(database) | DatabaseConnection::InMemoryCopy(database, _) => {
                database.begin_read()
            }
        }?;
        check_format(&txn)?;
        Ok(txn)
    }

    pub(super) fn write<T>(&self, operation: impl FnOnce(&WriteTransaction) -> Result<T>) -> Result<T> {
        let DatabaseConnection::ReadWrite(database) = &self.database else {
            unreachable!("the handle is read-only")
        };
        let txn = WriteTransaction::new(database.begin_write()?);
        check_format(&txn)?;
        let result = operation(&txn)?;
        txn.commit_if_changed()?;
        Ok(result)
    }
}

fn get_file_identity(path: &Path) -> Result<same_file::Handle> {
    same_file::Handle::from_path(path).map_err(Error::with_path(path))
}

fn get_modification_time(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
}

/// Returns the redb configuration. If `verify_pages` is set, opening verifies every page's checksum.
pub(super) fn create_builder(verify_pages: bool) -> redb::Builder {
    let mut builder = Database::builder();
    builder.set_concurrency_mode(ConcurrencyMode::MultiWriter).set_cache_size(CACHE_BYTES);
    builder.set_check_integrity_on_open(verify_pages);
    builder
}

fn connect_read_only(path: &Path, verify_pages: bool) -> Result<DatabaseConnection> {
    let file = File::open(path).map_err(Error::with_path(path))?;
    match create_builder(verify_pages).open_read_only_with_backend(LockTimeoutBackend::new(file)) {
        // Expected after any writer was killed, even an idle one. Opening for writing repairs it quickly.
        Err(DatabaseError::RepairAborted) => match connect_read_write(path, verify_pages) {
            Err(Error::File { source, .. })
                if matches!(source.kind(), PermissionDenied | ReadOnlyFilesystem) =>
            {
                repair_in_memory_copy(path, verify_pages)
            }
            opened => opened,
        },
        opened => Ok(DatabaseConnection::ReadOnly(opened?)),
    }
}

fn connect_read_write(path: &Path, verify_pages: bool) -> Result<DatabaseConnection> {
    let file = File::options().read(true).write(true).open(path).map_err(Error::with_path(path))?;
    // redb would make a new database of an empty file.
    if file.metadata().map_err(Error::with_path(path))?.len() == 0 {
        return Err(Error::from_corruption(format!("{} is empty", path.display())));
    }
    Ok(DatabaseConnection::ReadWrite(
        create_builder(verify_pages).create_with_backend(LockTimeoutBackend::new(file))?,
    ))
}

/// Repairs a copy of `path` in memory, for a read-only disk or an agent's sandbox.
fn repair_in_memory_copy(path: &Path, verify_pages: bool) -> Result<DatabaseConnection> {
    let (modification_time, bytes) =
        (get_modification_time(path), fs::read(path).map_err(Error::with_path(path))?);
    // Another process has begun to write, and the copy may be torn.
    if modification_time != get_modification_time(path) {
        return Err(Error::LockTimeout);
    }
    let copy = InMemoryBackend::new();
    copy.set_len(bytes.len() as u64)
        .and_then(|()| copy.write(0, &bytes))
        .map_err(|cause| Error::Store(cause.into()))?;
    let database = create_builder(verify_pages)
        .set_concurrency_mode(ConcurrencyMode::ExclusiveWriter)
        .create_with_backend(copy)?;
    Ok(DatabaseConnection::InMemoryCopy(database, modification_time))
}

pub(super) fn verify_database(path: &Path) -> Result<()> {
    connect_read_only(path, true).map(drop)
}

/// Runs in every transaction, because a newer release may migrate the vault under a running server.
fn check_format(txn: &impl ReadTables) -> Result<()> {
    match txn.get_setting("format")? {
        Some(FORMAT) => Ok(()),
        Some(found) if found > FORMAT => Err(Error::NewerFormat { found, known: FORMAT }),
        _ => Err(Error::from_corruption("the \"format\" setting is missing or invalid")),
    }
}
