//! redb's file backend, with a timeout on every blocking lock.

use std::fs::File;
use std::io;
use std::ops::Bound;
use std::sync::atomic::{AtomicBool, Ordering};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::filesystem::retry_until_timeout;

type Result<T> = std::result::Result<T, BackendError>;

#[derive(Debug)]
pub(super) struct LockTimeoutBackend {
    file: FileBackend,
    /// Closing takes the same locks, and must not wait again after a timeout.
    has_timed_out: AtomicBool,
}

impl LockTimeoutBackend {
    pub(super) fn new(file: File) -> Self {
        Self { file: FileBackend::new(file), has_timed_out: AtomicBool::new(false) }
    }

    fn wait_for_lock(&self, attempt: impl Fn() -> Result<bool>) -> Result<()> {
        if self.has_timed_out.load(Ordering::Relaxed) {
            return if attempt()? { Ok(()) } else { Err(io::Error::from(io::ErrorKind::TimedOut).into()) };
        }
        retry_until_timeout(attempt).inspect_err(|_| self.has_timed_out.store(true, Ordering::Relaxed))
    }
}

impl StorageBackend for LockTimeoutBackend {
    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.wait_for_lock(|| self.try_lock_range(start, end))
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.wait_for_lock(|| self.try_lock_shared_range(start, end))
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.file.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.file.try_lock_shared_range(start, end)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<()> {
        self.file.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool> {
        self.file.query_lock_range(start, end)
    }

    fn len(&self) -> Result<u64> {
        self.file.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.file.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<()> {
        self.file.set_len(len)
    }

    fn sync_data(&self) -> Result<()> {
        self.file.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.file.write(offset, data)
    }

    fn close(&self) -> Result<()> {
        self.file.close()
    }
}
