//! Creates, copies and replaces database files. Each is built under a temporary name and then renamed.

use std::fs::{self, File};
use std::path::Path;

use redb::{Database, ReadTransaction};

use super::backend::LockTimeoutBackend;
use super::filesystem::{self, FileLock};
use super::handle::create_builder;
use super::layout::{
    CREATION_LOCK_FILE, LOCK_FILE, MARKER_FILE, TEMPORARY_DATABASE_FILE, WRITER_QUEUE_LOCK_FILE,
};
use super::network_check::require_local;
use super::{FORMAT, Store, VACUUM_PENDING_KEY, WriteTransaction, tables};
use crate::types::{Error, Result};

/// Exclusive locks on a store. They can be acquired even if its database is corrupt.
pub(crate) struct ExclusiveStoreGuard<'a> {
    store: &'a Store,
    _locks: [FileLock; 3],
}

impl Store {
    /// Like [`write`](Self::write) under exclusive locks, and then copies the live records to a new file,
    /// because compaction leaves deleted text in free pages. `clean_up` runs before the file is replaced.
    pub(crate) fn write_and_vacuum<T>(
        &self,
        operation: impl FnOnce(&WriteTransaction) -> Result<T>,
        clean_up: impl FnOnce() -> Result<()>,
    ) -> Result<T> {
        self.create_if_new()?;
        let _queue_lock = FileLock::acquire_exclusive(&self.directory.join(WRITER_QUEUE_LOCK_FILE))?;
        let _lock = FileLock::acquire_exclusive(&self.directory.join(LOCK_FILE))?;
        let result = self.with_handle(true, |handle| {
            let result = handle
                .write(|txn| txn.set_setting(VACUUM_PENDING_KEY, &true).and_then(|()| operation(txn)))?;
            let snapshot = handle.begin_snapshot()?;
            clean_up()?;
            self.build_temporary_database(Some(&snapshot))?;
            Ok(result)
        })?;
        self.close_handles();
        self.install_temporary_database()?;
        Ok(result)
    }

    /// Writes a snapshot of the live records as the database of `copy`, without blocking writers.
    pub(crate) fn copy_to(&self, copy: &Self) -> Result<()> {
        // The copy gets new checksums, which would mask corruption in the source.
        self.verify_checksums()?;
        filesystem::create_private_directory(&copy.directory)?;
        self.read(|snapshot| copy.build_temporary_database(Some(snapshot)))?;
        copy.install_temporary_database().and_then(|()| copy.create_marker_file())
    }

    pub(crate) fn lock_store_exclusively(&self) -> Result<ExclusiveStoreGuard<'_>> {
        require_local(&self.directory)?;
        filesystem::create_private_directory(&self.directory)?;
        let lock = |name| FileLock::acquire_exclusive(&self.directory.join(name));
        let _locks = [lock(CREATION_LOCK_FILE)?, lock(WRITER_QUEUE_LOCK_FILE)?, lock(LOCK_FILE)?];
        self.close_handles();
        Ok(ExclusiveStoreGuard { store: self, _locks })
    }

    pub(crate) fn create_if_new(&self) -> Result<()> {
        require_local(&self.directory)?;
        if !self.exists()? {
            filesystem::create_private_directory(&self.directory)?;
            // Not the main lock, which other processes may hold continuously once the database exists.
            let _lock = FileLock::acquire_exclusive(&self.directory.join(CREATION_LOCK_FILE))?;
            if !self.exists()? {
                drop(FileLock::acquire_shared(&self.directory.join(LOCK_FILE))?);
                self.build_temporary_database(None)?;
                self.install_temporary_database()?;
            }
        }
        // Every time, because its creator may have been killed, or the database may be a copy.
        self.create_marker_file()
    }

    fn create_marker_file(&self) -> Result<()> {
        let marker = self.directory.join(MARKER_FILE);
        if !marker.exists() {
            File::create(&marker).map_err(Error::with_path(&marker))?;
        }
        Ok(())
    }

    fn build_temporary_database(&self, source: Option<&ReadTransaction>) -> Result<()> {
        let path = self.directory.join(TEMPORARY_DATABASE_FILE);
        filesystem::remove_file(&path)?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file =
            options.read(true).write(true).create_new(true).open(&path).map_err(Error::with_path(&path))?;
        let database = create_builder(false).create_with_backend(LockTimeoutBackend::new(file))?;
        initialize_database(&database, source)?;
        Ok(database.close()?)
    }

    fn install_temporary_database(&self) -> Result<()> {
        self.replace_database_file(&self.directory.join(TEMPORARY_DATABASE_FILE))
    }

    fn replace_database_file(&self, database: &Path) -> Result<()> {
        let path = self.get_path();
        fs::rename(database, &path).map_err(Error::with_path(&path))?;
        filesystem::sync_directory(&self.directory)
    }
}

impl ExclusiveStoreGuard<'_> {
    /// Gives `copy` a byte-identical database file, even if it is corrupt.
    pub(crate) fn preserve_database(&self, copy: &Store) -> Result<()> {
        let (source, target) = (self.store.get_path(), copy.get_path());
        if source.exists() {
            filesystem::create_private_directory(&copy.directory)?;
            // A hard link needs no disk space, and a full disk may have caused the corruption.
            fs::hard_link(&source, &target).or_else(|_| filesystem::copy_file(&source, &target))?;
            copy.create_marker_file().and_then(|()| filesystem::sync_directory(&copy.directory))?;
        }
        Ok(())
    }

    /// Replaces the database with that of `other`. Running processes reopen it at their next operation.
    pub(crate) fn replace_with(&self, other: &Store) -> Result<()> {
        self.store.replace_database_file(&other.get_path()).and_then(|()| self.store.create_marker_file())
    }
}

pub(super) fn initialize_database(database: &Database, source: Option<&ReadTransaction>) -> Result<()> {
    let txn = database.begin_write()?;
    tables::copy_tables(source, &txn)?;
    let txn = WriteTransaction::new(txn);
    txn.set_setting("format", &FORMAT)?;
    txn.set_setting(VACUUM_PENDING_KEY, &false)?;
    txn.commit_if_changed()
}
