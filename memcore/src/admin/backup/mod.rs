//! Backs up and restores a vault while other processes use it.
//!
//! A backup is a vault directory without the derived files, so it can also be opened as a vault.

mod restrictions;

use std::fs;
use std::path::{Path, PathBuf};

use redb::ReadableTable;
use serde::Serialize;

use self::restrictions::Restrictions;
use super::integrity::{DatabaseKind, IntegrityErrorKind};
use crate::storage::{
    FileLock, MEMORIES, RESTORE_LOCK_FILE, ReadTables, STAGING_DIRECTORY, TOMBSTONES, filesystem,
    resolve_symlinks,
};
use crate::types::{Error, Id, Result};
use crate::vault::Vault;

/// The record counts of a backup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BackupSummary {
    /// The number of memories, in all spaces and statuses.
    pub memories: usize,
    /// The number of history turns.
    pub turns: usize,
}

/// The result of a restore.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RestoreResult {
    /// The record counts of the restored vault.
    #[serde(flatten)]
    pub summary: BackupSummary,
    /// The directory of the replaced databases, if there were any. It is also a valid backup.
    pub replaced: Option<PathBuf>,
    /// Ids of memories that were purged after the backup was created, and have now been restored.
    pub unpurged: Vec<Id>,
    /// The replaced vault was corrupt, so restrictions and deletions made after the backup may be lost.
    pub restrictions_lost: bool,
}

impl Vault {
    /// Atomically and durably replaces the settings file `name` in the vault's directory. Backups include such files.
    pub fn write_settings_file(&self, name: &str, contents: &[u8]) -> Result<()> {
        filesystem::write_atomically(
            &self.create_directory()?.join(name),
            &tempfile::Builder::new(),
            |file| std::io::Write::write_all(file, contents).and_then(|()| file.sync_data()),
        )
    }

    /// Writes a backup to `directory`, which must be new or empty, and verifies it.
    ///
    /// ```
    /// # use memcore::{Launch, Vault};
    /// # let directory = tempfile::tempdir()?;
    /// let vault = Vault::at(directory.path().join("vault")).open();
    /// let scope = vault.scope(Launch::agent("my-agent", &directory));
    /// let id = scope.remember("Deploys freeze on Fridays.")?.memory.id;
    /// vault.create_backup(&directory.path().join("monday"))?;
    /// scope.delete_memory(id)?;
    ///
    /// vault.restore_backup(&directory.path().join("monday"), &directory.path().join("replaced"))?;
    /// assert_eq!(scope.search("deploys")?.hits.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn create_backup(&self, directory: &Path) -> Result<BackupSummary> {
        if !self.get_store().exists()? && !self.get_history_store().store.exists()? {
            return Err(Error::NotCreated { what: "vault" });
        }
        let directory = self.validate_backup_directory(directory)?;
        self.write_backup(&directory).inspect_err(|_| drop(filesystem::remove_directory(&directory)))
    }

    /// Copies the memory database last, so that an interrupted copy is not a valid backup, and so that it
    /// contains every project that the copied sessions refer to.
    fn write_backup(&self, directory: &Path) -> Result<BackupSummary> {
        let copy = Self::at(directory).open();
        create_backup_directory(directory)?;
        copy_missing_files(self, &copy)?;
        if self.get_history_store().store.exists()? {
            self.get_history_store().store.copy_to(&copy.get_history_store().store)?;
        }
        self.get_store().copy_to(copy.get_store())?;
        directory.parent().map_or(Ok(()), filesystem::sync_directory)?;
        copy.verify_and_summarize()
    }

    /// Restores the vault from `backup`, even if the vault is corrupt or missing.
    ///
    /// The backup is verified first and is not modified. The replaced databases move to the new directory
    /// `replaced`. Existing receipts and settings files are preserved, as are the restrictions on projects
    /// and their history, and session deletions.
    pub fn restore_backup(&self, backup: &Path, replaced: &Path) -> Result<RestoreResult> {
        let (source, replaced) =
            (Self::at(backup).open(), Self::at(self.validate_backup_directory(replaced)?).open());
        if !source.get_store().get_path().is_file() {
            return Err(Error::NotABackup { directory: backup.to_owned() });
        }
        for &kind in DatabaseKind::ALL {
            if let Err(error @ (Error::NewerFormat { .. } | Error::NotAVault { .. })) =
                self.get_store_and_index(kind).0.read(|_| Ok(()))
            {
                return Err(error);
            }
        }
        let _restore_lock = FileLock::acquire_exclusive(&self.create_directory()?.join(RESTORE_LOCK_FILE))?;
        let staged = Self::at(self.get_directory().join(STAGING_DIRECTORY)).open();
        filesystem::remove_directory(staged.get_directory())?;
        let result = self.install_backup(&source, &staged, &replaced);
        staged.rest();
        let cleanup_result = filesystem::remove_directory(staged.get_directory());
        // The vault is searchable without an index, so an indexing error does not fail the restore.
        let _ = (self.update_index(), self.reindex_history());
        result.and_then(|result| cleanup_result.map(|()| result))
    }

    fn install_backup(&self, source: &Self, staged: &Self, replaced: &Self) -> Result<RestoreResult> {
        let mut summary = stage_backup(source, staged).map_err(|error| match error {
            Error::Corrupted(_) | Error::NewerFormat { .. } => {
                Error::InvalidBackup { directory: source.get_directory().to_owned(), source: error.into() }
            }
            other => other,
        })?;
        // A corrupt vault has no readable tombstones.
        let unpurged = self.list_purged_ids(staged).unwrap_or_default();
        let restrictions = ignore_corruption(self.get_store().read(Restrictions::load))?;
        if let Some(restrictions) = &restrictions {
            staged.get_store().write(|txn| restrictions.apply_to_projects(txn, self.get_current_time()))?;
        }
        let deletions = ignore_corruption(self.get_history_store().read_deletions())?;
        if let Some(deletions) = &deletions {
            summary.turns -= staged.get_history_store().apply_deletions(deletions)?;
        }
        staged.rest();
        let guard = [
            self.get_store().lock_store_exclusively()?,
            self.get_history_store().store.lock_store_exclusively()?,
        ];
        // A concurrent erasure that took the lock first has deleted the staged copies.
        staged
            .get_store()
            .get_path()
            .metadata()
            .and(staged.get_history_store().store.get_path().metadata())
            .map_err(Error::with_path(staged.get_directory()))?;
        let had_database =
            DatabaseKind::ALL.iter().any(|kind| self.get_store_and_index(*kind).0.get_path().exists());
        if had_database {
            create_backup_directory(replaced.get_directory())?;
        }
        let kinds = || DatabaseKind::ALL.iter().copied().zip(&guard);
        kinds()
            .try_for_each(|(kind, guard)| guard.preserve_database(replaced.get_store_and_index(kind).0))?;
        // Before the databases move, so that a full disk fails the restore while they are unchanged.
        copy_missing_files(source, self)?;
        self.get_index().delete_segments()?;
        self.get_history_store().remove_derived_files()?;
        kinds().try_for_each(|(kind, guard)| guard.replace_with(staged.get_store_and_index(kind).0))?;
        Ok(RestoreResult {
            summary,
            replaced: had_database.then(|| replaced.get_directory().to_owned()),
            unpurged,
            restrictions_lost: restrictions.is_none() || deletions.is_none(),
        })
    }

    /// Returns the ids of the memories in `other` that were purged from this vault.
    fn list_purged_ids(&self, other: &Self) -> Result<Vec<Id>> {
        let ids: Vec<Id> = other
            .get_store()
            .read(|txn| txn.get_table(MEMORIES)?.iter()?.map(|entry| Ok(Id(entry?.0.value()))).collect())?;
        self.get_store().read(|txn| {
            let (tombstones, mut purged) = (txn.get_table(TOMBSTONES)?, Vec::new());
            for id in ids {
                purged.extend(tombstones.get(crate::write::compute_id_tombstone(id))?.map(|_| id));
            }
            Ok(purged)
        })
    }

    /// Reads every record and returns the counts. Fails if either database is corrupt.
    fn verify_and_summarize(&self) -> Result<BackupSummary> {
        let report = self.build_integrity_report()?;
        for error in report.findings {
            if let IntegrityErrorKind::CorruptDatabase { cause } = error.fault {
                return Err(Error::from_corruption(cause));
            }
        }
        Ok(BackupSummary { memories: report.memories, turns: report.turns })
    }

    /// Returns `directory` as an absolute path. Fails if it is inside the vault or not empty.
    fn validate_backup_directory(&self, directory: &Path) -> Result<PathBuf> {
        let directory = resolve_symlinks(directory)?;
        if directory.starts_with(resolve_symlinks(self.get_directory())?) {
            return Err(Error::InsideVault { directory });
        }
        if directory.is_file() || !filesystem::list_directory(&directory)?.is_empty() {
            return Err(Error::DestinationNotEmpty { path: directory });
        }
        Ok(directory)
    }
}

/// Maps a read error to `None`, because it must not prevent a restore. A lock timeout remains an error.
fn ignore_corruption<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::LockTimeout) => Err(Error::LockTimeout),
        result => Ok(result.ok()),
    }
}

/// Copies the databases of `source` to `staged` and verifies those copies, which are then installed.
fn stage_backup(source: &Vault, staged: &Vault) -> Result<BackupSummary> {
    for &kind in DatabaseKind::ALL {
        let (from, to) = (source.get_store_and_index(kind).0, staged.get_store_and_index(kind).0);
        if from.exists()? {
            to.get_path().parent().map_or(Ok(()), filesystem::create_private_directory)?;
            filesystem::copy_file(&from.get_path(), &to.get_path())?;
        }
        to.create_if_new()?;
    }
    staged.verify_and_summarize()
}

/// Creates `directory` with mode 0700 and a `.gitignore`, because a backup contains personal memories.
fn create_backup_directory(directory: &Path) -> Result<()> {
    filesystem::replace_file(&directory.join(".gitignore"), b"*\n")?;
    // The directory may already have existed. This fails on file systems without permission modes.
    #[cfg(unix)]
    let _ = fs::set_permissions(directory, std::os::unix::fs::PermissionsExt::from_mode(0o700));
    Ok(())
}

/// Copies the receipts and settings files that `from` has and `to` lacks.
fn copy_missing_files(from: &Vault, to: &Vault) -> Result<()> {
    let is_setting = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !([".", "vault.", "receipts."].iter().any(|prefix| name.starts_with(prefix))
            || name.ends_with(".lock"))
    };
    let settings = filesystem::list_directory(from.get_directory())?.into_iter().filter(is_setting);
    for path in settings
        .chain(filesystem::list_directory(from.get_receipt_log_store().get_receipts_directory())?)
        .filter(|path| path.is_file())
    {
        let copy = to.get_directory().join(path.strip_prefix(from.get_directory()).unwrap_or(&path));
        // A receipt log file can be rotated or deleted concurrently.
        if !copy.exists()
            && let Some(bytes) = filesystem::ignore_not_found(fs::read(&path), &path)?
        {
            filesystem::replace_file(&copy, &bytes)?;
        }
    }
    Ok(())
}
