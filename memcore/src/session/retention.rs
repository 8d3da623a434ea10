//! Rotates receipt logs, and limits their total size and age.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::log_reader::LogFile;
use super::receipt_log::{self, ReceiptLogStore};
use super::{Interface, Receipt};
use crate::packet::Told;
use crate::storage::{RETENTION_MARKER_FILE, filesystem};
use crate::types::{Error, Result};
use crate::vault::Vault;

/// A hook parses its session's current log file, which holds about 400 receipts at this size.
const LOG_FILE_BYTES: u64 = 128 << 10;
/// Sufficient for more than 100,000 turns.
const MAX_TOTAL_BYTES: u64 = 128 << 20;
const MAX_AGE: Duration = Duration::from_secs(90 * 86_400);
/// Handoffs are valid for one turn, and a host that crashed never consumes them.
const MAX_HANDOFF_AGE: Duration = Duration::from_secs(86_400);
const CLEANUP_INTERVAL: Duration = Duration::from_secs(3600);
/// The number of recent subagent contexts preserved on rotation, in addition to the main context.
const MAX_SNAPSHOT_SUBAGENTS: usize = 32;
const SNAPSHOT_NOTE: &str = "carried";

/// Whether the byte range `line` crosses a size limit. True for one writer only, so rotation needs no lock.
pub(super) fn crosses_size_limit(line: Range<u64>) -> bool {
    line.start / LOG_FILE_BYTES != line.end / LOG_FILE_BYTES
}

/// Renames the log at `path`, and starts a new one with a snapshot of each context's delivery state.
/// A hook that reads between the two steps sees an empty state, and at worst delivers a memory again.
pub(super) fn rotate_log(path: &Path, last_receipt: &Receipt) -> Result<()> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let rotated_path = path.with_extension(format!("{:020}.jsonl", now.as_nanos()));
    filesystem::ignore_not_found(fs::rename(path, &rotated_path), path)?;
    if last_receipt.session.is_none() {
        return Ok(());
    }
    let receipts = receipt_log::read_receipts(&rotated_path)?;
    let mut contexts = vec![None];
    for agent in receipts.iter().rev().map(|receipt| receipt.agent.as_deref()) {
        if contexts.len() <= MAX_SNAPSHOT_SUBAGENTS && !contexts.contains(&agent) {
            contexts.push(agent);
        }
    }
    for agent in contexts.into_iter().rev() {
        let snapshot = Receipt {
            time: last_receipt.time,
            host: last_receipt.host.clone(),
            session: last_receipt.session.clone(),
            agent: agent.map(String::from),
            project: receipts.iter().rev().find_map(|receipt| receipt.project),
            ..Told::from_receipts(&receipts, agent).to_receipt().with_note(SNAPSHOT_NOTE)
        };
        receipt_log::append_receipt(path, &snapshot)?;
    }
    Ok(())
}

/// Whether `receipt` is a snapshot written on rotation, and so does not record a read.
pub(super) fn is_snapshot(receipt: &Receipt) -> bool {
    receipt.note.as_deref() == Some(SNAPSHOT_NOTE)
}

/// Deletes log files until they fit into [`MAX_TOTAL_BYTES`]: the CLI's first, then the oldest of the host
/// that uses the most space, so that one caller's volume does not evict another's receipts.
fn evict_excess(mut log_files: Vec<LogFile>) -> Result<()> {
    let mut total_bytes: u64 = log_files.iter().map(|log_file| log_file.bytes).sum();
    if total_bytes <= MAX_TOTAL_BYTES {
        return Ok(());
    }
    log_files.sort_by_key(|log_file| Reverse(log_file.modified));
    let mut owners = HashMap::<_, (u64, Vec<LogFile>)>::new();
    for log_file in log_files {
        let first = log_file.read_first_receipt();
        let is_evicted_first = first.as_ref().is_some_and(|receipt| receipt.interface == Interface::Cli);
        // A host's tool calls outside any session are counted apart from its turns.
        let owner = first.map(|receipt| (receipt.host, receipt.session.is_some()));
        let (bytes, owned_files) = owners.entry((is_evicted_first, owner)).or_default();
        *bytes += log_file.bytes;
        owned_files.push(log_file);
    }
    while total_bytes > MAX_TOTAL_BYTES {
        let nonempty = owners.iter_mut().filter(|(_, (_, log_files))| !log_files.is_empty());
        let largest = nonempty.max_by_key(|((is_evicted_first, _), (bytes, _))| (*is_evicted_first, *bytes));
        let Some((bytes, log_file)) =
            largest.and_then(|(_, (bytes, log_files))| Some((bytes, log_files.pop()?)))
        else {
            break;
        };
        log_file.remove()?;
        *bytes -= log_file.bytes;
        total_bytes -= log_file.bytes;
    }
    Ok(())
}

impl Vault {
    /// Deletes receipt log files last modified over 90 days ago, and enough others to stay within 128 MiB.
    /// It scans at most once an hour, and otherwise costs one `stat`.
    pub fn remove_old_receipts(&self) -> Result<()> {
        let (log_store, marker) =
            (self.get_receipt_log_store(), self.get_directory().join(RETENTION_MARKER_FILE));
        // A marker with a future modification time must not postpone cleanup.
        let is_recent = |age| (Duration::from_nanos(1)..CLEANUP_INTERVAL).contains(&age);
        if filesystem::get_file_age(&marker).is_some_and(is_recent) || !log_store.receipts_directory.exists()
        {
            return Ok(());
        }
        let mut log_files: Vec<_> =
            log_store.list_receipt_logs()?.into_iter().flat_map(|log| log.files).collect();
        for log_file in
            log_files.extract_if(.., |log_file| log_file.modified.elapsed().is_ok_and(|age| age > MAX_AGE))
        {
            log_file.remove()?;
        }
        evict_excess(log_files)?;
        for path in ReceiptLogStore::list_managed_files(&log_store.handoffs_directory)? {
            if filesystem::get_file_age(&path).is_some_and(|age| age > MAX_HANDOFF_AGE) {
                filesystem::remove_file(&path)?;
            }
        }
        fs::write(&marker, self.get_current_time().to_string()).map_err(Error::with_path(&marker))
    }
}
