//! Refuses to create a vault where its subdirectories, which it may delete, contain unmanaged files.

use std::path::{Path, PathBuf};

use super::filesystem;
use super::layout::{
    CREATION_LOCK_FILE, DERIVED_DIRECTORY, EMBEDDING_LOCK_FILE, HANDOFFS_DIRECTORY, HISTORY_DIRECTORY,
    INDEX_DIRECTORY, LOCK_FILE, RECEIPTS_DIRECTORY, STAGING_DIRECTORY, WRITER_QUEUE_LOCK_FILE,
    is_receipt_store_file,
};
use crate::types::{Error, Result};

const MANAGED_SUBDIRECTORIES: [&str; 6] = [
    DERIVED_DIRECTORY,
    HANDOFFS_DIRECTORY,
    HISTORY_DIRECTORY,
    INDEX_DIRECTORY,
    RECEIPTS_DIRECTORY,
    STAGING_DIRECTORY,
];

/// Checks a `directory` without a database. Files from hooks or an interrupted restore are allowed.
pub(super) fn check_directory(directory: &Path) -> Result<()> {
    let foreign_file =
        MANAGED_SUBDIRECTORIES.iter().find_map(|name| find_foreign_file(&directory.join(name)));
    // The lock file is checked last, because another process may be creating the vault concurrently.
    match foreign_file.filter(|_| !directory.join(LOCK_FILE).exists()) {
        Some(file) => Err(Error::NotAVault { directory: directory.to_owned(), file }),
        None => Ok(()),
    }
}

fn find_foreign_file(path: &Path) -> Option<PathBuf> {
    if path.symlink_metadata().ok()?.is_dir() {
        let foreign_file =
            filesystem::list_directory(path).ok()?.iter().find_map(|child| find_foreign_file(child));
        return foreign_file.filter(|_| !path.join(LOCK_FILE).exists());
    }
    let name = path.file_name()?.to_string_lossy();
    let is_managed = is_receipt_store_file(path)
        || ["vault.", ".tmp"].iter().any(|start| name.starts_with(start))
        || ["turns", CREATION_LOCK_FILE, EMBEDDING_LOCK_FILE, WRITER_QUEUE_LOCK_FILE, ".DS_Store"]
            .contains(&&*name);
    (!is_managed).then(|| path.to_owned())
}
