//! A queue of handoffs that any number of processes share without a lock: one file for each entry.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::receipt_log::{self, ReceiptLogStore};
use crate::storage::{encode_json, filesystem};
use crate::types::Result;

pub(super) struct Queue {
    /// An entry's name has its creation time between this path's stem and its extension.
    base_path: PathBuf,
    extension: &'static str,
}

pub(super) struct QueueEntry<T> {
    pub value: T,
    pub age: Duration,
    path: PathBuf,
}

impl Queue {
    pub(super) fn new(log_store: &ReceiptLogStore, key: &[&str], extension: &'static str) -> Self {
        Self { base_path: log_store.get_handoff_path(key, extension), extension }
    }

    pub(super) fn push_entry(&self, value: &impl Serialize) -> Result<()> {
        let nanoseconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let suffix = format!("{nanoseconds:020}.{}.{}", fastrand::u32(..), self.extension);
        let (path, json) = (self.base_path.with_extension(suffix), encode_json(value));
        receipt_log::write_with_parent_directory(&path, || fs::write(&path, &json))
    }

    /// The entries, oldest first. One that is being written or removed is skipped.
    pub(super) fn list_entries<T: DeserializeOwned>(&self) -> Vec<QueueEntry<T>> {
        let directory =
            self.base_path.parent().and_then(|directory| filesystem::list_directory(directory).ok());
        let mut paths = directory.unwrap_or_default();
        paths.retain(|path| {
            path.file_prefix() == self.base_path.file_prefix()
                && path.extension() == self.base_path.extension()
        });
        paths.sort();
        let read_entry = |path: PathBuf| {
            let value = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
            Some(QueueEntry { value, age: filesystem::get_file_age(&path)?, path })
        };
        paths.into_iter().filter_map(read_entry).collect()
    }
}

impl<T> QueueEntry<T> {
    /// Removes the entry. Of racing callers, only one gets its value.
    pub(super) fn take_value(self) -> Option<T> {
        fs::remove_file(&self.path).ok().map(|()| self.value)
    }
}
