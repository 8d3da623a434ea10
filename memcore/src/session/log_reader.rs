//! Reads the receipt log of each session.
//!
//! A session's log is an append-only stream, stored in several files: `NAME.jsonl` is the current file,
//! and each `NAME.TIME.jsonl` was rotated at that time.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::receipt_log::{self, ReceiptLogStore};
use super::{Receipt, retention};
use crate::storage::filesystem;
use crate::types::{Error, Result};
use crate::vault::Vault;

/// A prefix of this length includes the time of the first receipt.
const PREFIX_BYTES: u64 = 64;

/// All retained receipts of one session, or of one host and day outside any session.
#[derive(Debug)]
pub struct ReceiptLog {
    name: String,
    /// Oldest first.
    pub(super) files: Vec<LogFile>,
}

#[derive(Debug)]
pub(super) struct LogFile {
    path: PathBuf,
    pub bytes: u64,
    pub modified: SystemTime,
}

/// A read position in a [`ReceiptLog`]. The default is its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogCursor {
    offset: u64,
    /// Distinguishes a log that has grown from one whose oldest file was deleted.
    #[serde(rename = "opening")]
    prefix_checksum: u32,
}

impl Vault {
    /// Lists the receipt log of every session, in unspecified order, without reading any receipt.
    pub fn list_receipt_logs(&self) -> Result<Vec<ReceiptLog>> {
        self.get_receipt_log_store().list_receipt_logs()
    }

    /// Returns the directory for data derived from receipt logs. It is deleted when a project is purged.
    pub fn get_derived_directory(&self) -> PathBuf {
        self.get_receipt_log_store().derived_directory
    }
}

impl ReceiptLogStore {
    pub(super) fn list_receipt_logs(&self) -> Result<Vec<ReceiptLog>> {
        let mut paths = Self::list_managed_files(&self.receipts_directory)?;
        // Digits sort before letters, so the current file comes last.
        paths.sort_unstable();
        let mut logs = BTreeMap::<String, Vec<LogFile>>::new();
        for path in paths {
            let Some(name) = path.file_prefix().and_then(|name| name.to_str()) else { continue };
            if let Some(file) =
                filesystem::ignore_not_found(path.metadata(), &path)?.filter(fs::Metadata::is_file)
            {
                let modified = file.modified().map_err(Error::with_path(&path))?;
                logs.entry(name.to_owned()).or_default().push(LogFile { path, bytes: file.len(), modified });
            }
        }
        Ok(logs.into_iter().map(|(name, files)| ReceiptLog { name, files }).collect())
    }
}

impl ReceiptLog {
    /// Returns the log's name, which is stable while the session has receipts.
    pub fn get_name(&self) -> &str {
        &self.name
    }

    /// Every receipt, oldest first.
    pub fn read_receipts(&self) -> Result<Vec<Receipt>> {
        self.read_from_cursor(&mut LogCursor::default())
    }

    /// Whether the log still starts with the data that was read up to `cursor`.
    pub fn is_cursor_valid(&self, cursor: LogCursor) -> Result<bool> {
        Ok(self.len() == cursor.offset
            || (self.len() > cursor.offset && self.compute_prefix_checksum()? == cursor.prefix_checksum))
    }

    /// Reads the receipts after `cursor` and advances it. An incomplete last line is not consumed.
    pub fn read_from_cursor(&self, cursor: &mut LogCursor) -> Result<Vec<Receipt>> {
        let bytes = self.read_bytes(cursor.offset, u64::MAX)?;
        let Some(end) = memchr::memrchr(b'\n', &bytes) else { return Ok(Vec::new()) };
        *cursor = LogCursor {
            offset: cursor.offset + end as u64 + 1,
            prefix_checksum: self.compute_prefix_checksum()?,
        };
        Ok(receipt_log::parse_receipts(&bytes[..end])
            .filter(|receipt| !retention::is_snapshot(receipt))
            .collect())
    }

    fn len(&self) -> u64 {
        self.files.iter().map(|log_file| log_file.bytes).sum()
    }

    fn compute_prefix_checksum(&self) -> Result<u32> {
        Ok(crc32fast::hash(&self.read_bytes(0, PREFIX_BYTES)?))
    }

    fn read_bytes(&self, mut offset: u64, max_bytes: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for log_file in &self.files {
            let byte_count = log_file.bytes.saturating_sub(offset).min(max_bytes - bytes.len() as u64);
            if byte_count > 0 {
                let result = File::open(&log_file.path).and_then(|mut file| {
                    file.seek(SeekFrom::Start(offset))?;
                    file.take(byte_count).read_to_end(&mut bytes)
                });
                filesystem::ignore_not_found(result, &log_file.path)?;
            }
            offset = offset.saturating_sub(log_file.bytes);
        }
        Ok(bytes)
    }
}

impl LogFile {
    /// `None` if it is unreadable or has no valid receipt.
    pub(super) fn read_first_receipt(&self) -> Option<Receipt> {
        let lines = BufReader::new(File::open(&self.path).ok()?).split(b'\n');
        lines.map_while(Result::ok).find_map(|line| receipt_log::parse_receipts(&line).next())
    }

    pub(super) fn remove(&self) -> Result<()> {
        filesystem::remove_file(&self.path)
    }
}
