//! The receipt log's files. Hooks write to these, and never to the database.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::{Operation, Receipt};
use crate::storage::{
    DERIVED_DIRECTORY, HANDOFFS_DIRECTORY, RECEIPTS_DIRECTORY, encode_json, filesystem, is_receipt_store_file,
};
use crate::types::{Error, Id, Result, hash_parts};
use crate::vault::Vault;

pub(crate) struct ReceiptLogStore {
    pub(super) receipts_directory: PathBuf,
    /// Caches that readers derive from receipts. They can be rebuilt.
    pub(super) derived_directory: PathBuf,
    /// Short-lived files from a hook to a later hook or to the MCP server.
    pub(super) handoffs_directory: PathBuf,
}

/// Hashes `parts` into a file name, because they contain untrusted ids from hosts.
fn format_file_name(parts: &[&str], extension: &str) -> String {
    let parts: Vec<&[u8]> = parts.iter().map(|part| part.as_bytes()).collect();
    format!("{:032x}.{extension}", hash_parts(&parts))
}

impl ReceiptLogStore {
    pub(crate) fn new(vault_directory: &Path) -> Self {
        let [receipts_directory, derived_directory, handoffs_directory] =
            [RECEIPTS_DIRECTORY, DERIVED_DIRECTORY, HANDOFFS_DIRECTORY]
                .map(|name| vault_directory.join(name));
        Self { receipts_directory, derived_directory, handoffs_directory }
    }

    /// Lists the managed files in `directory`. Hooks write there even if its parent is not a vault.
    pub(super) fn list_managed_files(directory: &Path) -> Result<Vec<PathBuf>> {
        Ok(filesystem::list_directory(directory)?
            .into_iter()
            .filter(|path| is_receipt_store_file(path))
            .collect())
    }

    pub(crate) fn get_receipts_directory(&self) -> &Path {
        &self.receipts_directory
    }

    pub(super) fn get_receipts_path(&self, host: &str, session: &str) -> PathBuf {
        self.receipts_directory.join(format_file_name(&[host, session], "jsonl"))
    }

    pub(super) fn get_handoff_path(&self, parts: &[&str], extension: &str) -> PathBuf {
        self.handoffs_directory.join(format_file_name(parts, extension))
    }

    /// Deletes the receipt log of every session that has a receipt for one of `projects`.
    pub(crate) fn remove_project_receipts(&self, projects: &[Id]) -> Result<()> {
        let is_in_projects = |receipt: &Receipt| receipt.project.is_some_and(|id| projects.contains(&id));
        for log in self.list_receipt_logs()? {
            if log.read_receipts()?.iter().any(is_in_projects) {
                log.files.iter().try_for_each(|log_file| log_file.remove())?;
            }
        }
        filesystem::remove_directory(&self.derived_directory)
    }
}

pub(super) fn read_receipts(path: &Path) -> Result<Vec<Receipt>> {
    Ok(parse_receipts(&read_bytes(path)?).collect())
}

/// Parses JSON lines, skipping incomplete or invalid ones.
pub(super) fn parse_receipts(bytes: &[u8]) -> impl Iterator<Item = Receipt> {
    bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
}

/// Reads the receipts that determine the delivery state of `agent`. Most others are skipped unparsed.
pub(super) fn read_delivery_receipts(path: &Path, agent: Option<&str>) -> Result<Vec<Receipt>> {
    let bytes = read_bytes(path)?;
    let [memories, reset, change_token, cursor] =
        ["\"memories\":", "\"reset\"", "\"stamp\":", "\"cursor\":"].map(memmem::Finder::new);
    let (mut receipts, mut has_change_token, mut has_cursor) = (Vec::new(), false, false);
    for line in split_lines_backwards(&bytes) {
        if memories.find(line).or_else(|| reset.find(line)).is_some()
            || (!has_change_token && change_token.find(line).is_some())
            || (!has_cursor && cursor.find(line).is_some())
        {
            for receipt in parse_receipts(line).filter(|receipt| receipt.agent.as_deref() == agent) {
                has_change_token |= receipt.change_token.is_some();
                has_cursor |= receipt.cursor.is_some();
                receipts.push(receipt);
            }
        }
    }
    receipts.reverse();
    Ok(receipts)
}

/// Returns the change token of the last update delivered to `agent`, or zero if a reset followed it.
pub(super) fn read_last_change_token(path: &Path, agent: Option<&str>) -> Result<Option<u64>> {
    let bytes = read_bytes(path)?;
    let [reset, change_token] = ["\"reset\"", "\"stamp\":"].map(memmem::Finder::new);
    let lines = split_lines_backwards(&bytes)
        .filter(|line| change_token.find(line).or_else(|| reset.find(line)).is_some());
    let mut receipts = lines.flat_map(parse_receipts).filter(|receipt| receipt.agent.as_deref() == agent);
    Ok(receipts.find_map(
        |receipt| if receipt.operation == Operation::Reset { Some(0) } else { receipt.change_token },
    ))
}

fn split_lines_backwards(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let line;
        (bytes, line) = bytes.split_at(memchr::memrchr(b'\n', bytes).unwrap_or(0));
        (!line.is_empty()).then_some(line)
    })
}

fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    Ok(filesystem::ignore_not_found(fs::read(path), path)?.unwrap_or_default())
}

/// Appends `receipt` as one line, and returns its byte range in the file.
pub(super) fn append_receipt(path: &Path, receipt: &Receipt) -> Result<Range<u64>> {
    write_with_parent_directory(path, || {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut last_byte = *b"\n";
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last_byte)?;
        }
        // A single write keeps concurrent lines from interleaving. The separator ends an incomplete line.
        let separator: &[u8] = if last_byte == *b"\n" { b"" } else { b"\n" };
        let line = [separator, &encode_json(receipt), b"\n"].concat();
        file.write_all(&line)?;
        let end = file.stream_position()?;
        Ok(end.saturating_sub(line.len() as u64)..end)
    })
}

/// Calls `write`. If the parent directory of `path` is missing, creates it and retries.
pub(super) fn write_with_parent_directory<T>(path: &Path, write: impl Fn() -> io::Result<T>) -> Result<T> {
    if let Some(result) = filesystem::ignore_not_found(write(), path)? {
        return Ok(result);
    }
    path.parent().map_or(Ok(()), filesystem::create_private_directory)?;
    write().map_err(Error::with_path(path))
}

impl Vault {
    pub(crate) fn get_receipt_log_store(&self) -> ReceiptLogStore {
        ReceiptLogStore::new(self.get_directory())
    }
}
