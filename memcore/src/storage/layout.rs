//! The names of the files and directories in a vault. They are part of the storage format.

use std::path::Path;

use crate::types::Result;

pub(super) const DATABASE_FILE: &str = "vault.redb";
pub(super) const LOCK_FILE: &str = "vault.lock";
/// Held while replacing the database. Writers queue here first, so a purge can acquire [`LOCK_FILE`].
pub(super) const WRITER_QUEUE_LOCK_FILE: &str = "turnstile.lock";
/// Created before the first write, to distinguish a lost database from a new vault. It is empty in
/// format 1. A release whose database an earlier redb cannot open writes its format here first.
pub(super) const MARKER_FILE: &str = "vault.created";
/// The name under which a database is built, so that a killed process never leaves a partial one.
pub(super) const TEMPORARY_DATABASE_FILE: &str = "vault.redb.new";
pub(super) const CREATION_LOCK_FILE: &str = "create.lock";

pub(crate) const INDEX_DIRECTORY: &str = "index";
/// Holds a second database and index, with the same file names as the vault's own.
pub(crate) const HISTORY_DIRECTORY: &str = "history";
pub(crate) const RECEIPTS_DIRECTORY: &str = "receipts";
/// Caches that readers derive from receipts.
pub(crate) const DERIVED_DIRECTORY: &str = "evidence";
pub(crate) const HANDOFFS_DIRECTORY: &str = "handoffs";
/// Holds the copy of a backup that is being restored.
pub(crate) const STAGING_DIRECTORY: &str = "restoring";
/// In [`HISTORY_DIRECTORY`].
pub(crate) const PENDING_PROMPTS_DIRECTORY: &str = "held";
/// In [`HISTORY_DIRECTORY`].
pub(crate) const LAST_SESSIONS_DIRECTORY: &str = "latest";
/// In [`HISTORY_DIRECTORY`].
pub(crate) const EMBEDDING_LOCK_FILE: &str = "embed.lock";
pub(crate) const RESTORE_LOCK_FILE: &str = "restore.lock";
/// Records the last removal of old receipts.
pub(crate) const RETENTION_MARKER_FILE: &str = "receipts.swept";

/// Whether `path` is named like a receipt log or handoff: a hash, then an optional timestamp and extension.
pub(crate) fn is_receipt_store_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some((hash, rest)) = name.split_at_checked(32) else { return false };
    let extension = rest.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
    hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        && ["", "jsonl", "pass", "request", "state", "task"].contains(&extension)
}

/// Deletes the files outside the databases and indexes that can contain text. Every purge calls it.
pub(crate) fn delete_auxiliary_text(vault_directory: &Path) -> Result<()> {
    super::remove_directory(&vault_directory.join(HANDOFFS_DIRECTORY))?;
    super::remove_directory(&vault_directory.join(STAGING_DIRECTORY))
}
