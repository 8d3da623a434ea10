//! The sync directory. Its contents are untrusted, so symbolic links in it are never followed.
//!
//! ```text
//! config.toml
//! changes/h/k3v9x0q2mh-t81d5c0wzr.json    shard / memory - change
//! ```

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::project::Endpoint;
use crate::storage::filesystem;
use crate::sync_state::{Change, FORMAT, FileName, check_format};
use crate::types::{ALPHABET, Error, Id, MAX_TEXT_BYTES, Result, SyncFileError, SyncFileErrorKind};

/// Files are sharded by the last character of their memory's id. A shard's modification time shows
/// whether it has new files, so a scan without changes costs this many `stat` calls.
pub(super) const SHARD_COUNT: usize = ALPHABET.len();
const CONFIG_FILE: &str = "config.toml";
const CHANGES_DIRECTORY: &str = "changes";
const ENDPOINT_FILE: &str = "endpoint.json";
const TEMPORARY_PREFIX: &str = ".tmp";
const TEMPORARY_SUFFIX_LENGTH: usize = 6;
/// Allows for the longest text with every character escaped in JSON.
const MAX_FILE_BYTES: u64 = 8 * MAX_TEXT_BYTES as u64;
/// Identical for all users, so that enabling sync on two branches causes no merge conflict.
const CONFIG_HEADER: &str = "\
# Memories shared through Memvault. `memvault sync` writes the files under changes/; do not edit them.
#
# To keep a memory from being imported or exported, add its id and a reason at the end:
#
#   [exclude]
#   k3v9x0q2mh = \"describes the old billing system\"
";

#[derive(Clone, Debug)]
pub(super) struct SyncDirectory(pub PathBuf);

/// Maps a memory id to the reason for its exclusion.
pub(super) type Exclusions = BTreeMap<Id, String>;

impl FileName {
    pub(super) fn get_shard(self) -> usize {
        self.root.0 as usize % SHARD_COUNT
    }
}

impl SyncDirectory {
    pub(super) fn exists(&self) -> bool {
        self.0.join(CONFIG_FILE).symlink_metadata().is_ok()
    }

    /// Creates the directory and its config file if they are missing.
    pub(super) fn create(&self) -> Result<()> {
        ensure_directory(&self.0)?;
        if self.exists() {
            return Ok(());
        }
        write_file(&self.0.join(CONFIG_FILE), &format!("{CONFIG_HEADER}\nformat = {FORMAT}\n"))
    }

    /// Validates the directory structure and config file, and returns the configured exclusions.
    pub(super) fn read_exclusions(&self) -> Result<Exclusions> {
        if !self.exists() {
            return Err(Error::SyncDirectoryNotFound { directory: self.0.clone() });
        }
        check_directory(&self.0).and_then(|_| check_directory(&self.0.join(CHANGES_DIRECTORY)))?;
        let path = self.0.join(CONFIG_FILE);
        Ok(read_text(&path)
            .and_then(|text| parse_config(&text))
            .map_err(|kind| SyncFileError { path, flaw: kind })?)
    }

    /// Returns the change token of `shard`, or `None` if its modification time is not yet reliable.
    pub(super) fn read_shard_time(&self, shard: usize) -> Option<u64> {
        self.get_shard_directory(shard)
            .symlink_metadata()
            .map_or(Some(0), |metadata| filesystem::get_change_token(&metadata))
    }

    /// Lists the change files in `shard`. Names without `.json`, such as editor backups, are skipped.
    pub(super) fn list_shard(&self, shard: usize, errors: &mut Vec<SyncFileError>) -> Result<Vec<FileName>> {
        let directory = self.get_shard_directory(shard);
        if !check_directory(&directory).map_err(|error| errors.push(error)).unwrap_or(false) {
            return Ok(Vec::new());
        }
        let mut names = Vec::new();
        for path in filesystem::list_directory(&directory)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let Some(stem) = name.strip_suffix(".json").filter(|_| !name.starts_with('.')) else { continue };
            let parsed = stem.split_once('-').and_then(|(root, change)| {
                Some(FileName { root: root.parse().ok()?, change: change.parse().ok()? })
            });
            match parsed.filter(|file| file.get_shard() == shard) {
                Some(file) => names.push(file),
                None => errors.push(SyncFileError { path, flaw: SyncFileErrorKind::InvalidName }),
            }
        }
        Ok(names)
    }

    pub(super) fn read_change(&self, file: FileName) -> Result<Change, SyncFileError> {
        let path = self.get_file_path(file);
        let change = read_text(&path).and_then(|json| Change::parse(&json, file.root, file.change));
        change.map_err(|kind| SyncFileError { path, flaw: kind })
    }

    pub(super) fn write_change(&self, file: FileName, change: &Change) -> Result<()> {
        [self.0.clone(), self.0.join(CHANGES_DIRECTORY), self.get_shard_directory(file.get_shard())]
            .iter()
            .try_for_each(|directory| ensure_directory(directory))?;
        write_file(&self.get_file_path(file), &change.to_json())
    }

    /// Removes the temporary files that killed writers have left. A running writer holds a lock on its own.
    pub(super) fn remove_temporary_files(&self) -> Result<()> {
        let shards = (0..SHARD_COUNT).map(|shard| self.get_shard_directory(shard));
        for directory in shards.chain([self.0.clone()]).filter(|path| check_directory(path).unwrap_or(false))
        {
            for path in filesystem::list_directory(&directory)? {
                let suffix = path.file_name().and_then(|name| name.to_str()?.strip_prefix(TEMPORARY_PREFIX));
                let is_temporary = suffix.is_some_and(|suffix| {
                    suffix.len() == TEMPORARY_SUFFIX_LENGTH
                        && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric())
                });
                if is_temporary
                    && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
                    && fs::File::open(&path)
                        .is_ok_and(|file| !matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)))
                {
                    filesystem::remove_file(&path)?;
                }
            }
        }
        Ok(())
    }

    /// The port of the origin whose project uses this directory, if one is recorded.
    pub(super) fn read_endpoint(&self) -> Option<Endpoint> {
        serde_json::from_str(&read_text(&self.0.join(ENDPOINT_FILE)).ok()?).ok()
    }

    pub(super) fn write_endpoint(&self, endpoint: Endpoint) -> Result<()> {
        write_file(
            &self.0.join(ENDPOINT_FILE),
            &String::from_utf8_lossy(&crate::storage::encode_json(&endpoint)),
        )
    }

    pub(super) fn get_file_path(&self, file: FileName) -> PathBuf {
        self.get_shard_directory(file.get_shard()).join(format!("{}-{}.json", file.root, file.change))
    }

    fn get_shard_directory(&self, shard: usize) -> PathBuf {
        self.0.join(CHANGES_DIRECTORY).join(char::from(ALPHABET[shard]).to_string())
    }
}

fn parse_config(text: &str) -> Result<Exclusions, SyncFileErrorKind> {
    #[derive(Deserialize)]
    struct FormatHeader {
        format: u32,
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Config {
        #[serde(rename = "format")]
        _format: u32,
        #[serde(default)]
        exclude: Exclusions,
    }
    check_format(
        toml_edit::de::from_str::<FormatHeader>(text).map_err(SyncFileErrorKind::from_read_error)?.format,
    )?;
    let Config { exclude, .. } = toml_edit::de::from_str(text).map_err(SyncFileErrorKind::from_read_error)?;
    match exclude.iter().find(|(_, reason)| reason.trim().is_empty()) {
        Some((id, _)) => Err(SyncFileErrorKind::MissingExclusionReason { id: *id }),
        None => Ok(exclude),
    }
}

/// Returns whether `path` is a directory. Fails if it exists as another type, such as a symbolic link.
fn check_directory(path: &Path) -> Result<bool, SyncFileError> {
    match path.symlink_metadata() {
        Ok(metadata) if !metadata.is_dir() => {
            Err(SyncFileError { path: path.to_owned(), flaw: SyncFileErrorKind::UnexpectedFileType })
        }
        found => Ok(found.is_ok()),
    }
}

fn ensure_directory(path: &Path) -> Result<()> {
    if check_directory(path)? { Ok(()) } else { fs::create_dir_all(path).map_err(Error::with_path(path)) }
}

fn read_text(path: &Path) -> Result<String, SyncFileErrorKind> {
    let metadata = path.symlink_metadata().map_err(SyncFileErrorKind::from_read_error)?;
    if !metadata.is_file() {
        return Err(SyncFileErrorKind::UnexpectedFileType);
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(SyncFileErrorKind::from_read_error(format_args!(
            "it has more than {MAX_FILE_BYTES} bytes"
        )));
    }
    Ok(fs::read_to_string(path)
        .map_err(SyncFileErrorKind::from_read_error)?
        .trim_start_matches('\u{feff}')
        .to_owned())
}

/// Atomically writes `text` to `path`, with the default permissions of a repository file.
fn write_file(path: &Path, text: &str) -> Result<()> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX).rand_bytes(TEMPORARY_SUFFIX_LENGTH);
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    filesystem::write_atomically(path, &builder, |file| {
        // Some network file systems have no locks, and the write does not depend on one.
        _ = file.try_lock();
        file.write_all(text.as_bytes())
    })
}
