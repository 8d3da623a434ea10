//! A cross-process lock for preparing a model. Waiters fail if the holder's heartbeat expires.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Exceeds both the duration of a stalled download with retries and the time to prepare a large model.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Grace period for a new lock holder that has not yet written its first heartbeat.
const MIN_POLL_COUNT: usize = 10;

/// A file lock. The file's modification time is the holder's last heartbeat.
pub struct DownloadLock(File);

impl DownloadLock {
    pub fn acquire_lock(path: &Path) -> io::Result<Self> {
        let lock = Self(File::options().write(true).create(true).truncate(false).open(path)?);
        for poll_count in 0.. {
            match lock.0.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL_INTERVAL),
                Err(TryLockError::Error(error)) => return Err(error),
                Ok(()) => break,
            }
            if poll_count > MIN_POLL_COUNT
                && lock.0.metadata()?.modified()?.elapsed().is_ok_and(|elapsed| elapsed > HEARTBEAT_TIMEOUT)
            {
                return Err(io::Error::other("another process is fetching this model but has stalled"));
            }
        }
        lock.update_heartbeat();
        Ok(lock)
    }

    pub fn update_heartbeat(&self) {
        // On failure, a waiting process at worst times out early.
        let _ = self.0.set_modified(SystemTime::now());
    }
}
