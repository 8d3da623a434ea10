//! File system functions for the vault's owner-only directories, and advisory file locks.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crate::types::{Error, Result};

/// The maximum wait for another process's lock before [`Error::LockTimeout`].
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn create_private_directory(directory: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(directory).map_err(Error::with_path(directory))
}

/// Makes a new or renamed entry of `directory` durable. Does nothing on Windows.
pub(crate) fn sync_directory(directory: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(directory)
            .and_then(|directory| directory.sync_all())
            .map_err(Error::with_path(directory))?;
    }
    Ok(())
}

/// Writes a temporary file and renames it to `path`, which is atomic and replaces a symlink instead of
/// following it. The file is owner-only unless `builder` sets other permissions.
pub(crate) fn write_atomically(
    path: &Path,
    builder: &tempfile::Builder<'_, '_>,
    write_contents: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<()> {
    let save = || {
        let mut file = builder.tempfile_in(path.parent().unwrap_or(path))?;
        write_contents(file.as_file_mut())?;
        Ok(file.persist(path).map(drop)?)
    };
    save().map_err(Error::with_path(path))
}

/// Atomically writes `bytes` to an owner-only file at `path`, without `fsync`.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    create_private_directory(path.parent().unwrap_or(path))?;
    write_atomically(path, &tempfile::Builder::new(), |file| io::Write::write_all(file, bytes))
}

/// Copies `source_path` to a new owner-only file at `target_path`, and syncs it to disk.
pub(crate) fn copy_file(source_path: &Path, target_path: &Path) -> Result<()> {
    let mut source = File::open(source_path).map_err(Error::with_path(source_path))?;
    write_atomically(target_path, &tempfile::Builder::new(), |file| {
        io::copy(&mut source, file).and_then(|_| file.sync_data())
    })
}

/// Maps a `NotFound` error to `None`.
pub(crate) fn ignore_not_found<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(Error::with_path(path)),
    }
}

/// Returns `path` as an absolute path, with the symlinks of its longest existing prefix resolved.
pub(crate) fn resolve_symlinks(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path).map_err(Error::with_path(path))?;
    let real = path.ancestors().find_map(|ancestor| {
        let suffix = path.strip_prefix(ancestor).ok()?;
        Some(ancestor.canonicalize().ok()?.join(suffix).components().collect())
    });
    Ok(real.unwrap_or(path))
}

/// Returns the paths in `directory`, or none if it does not exist.
pub(crate) fn list_directory(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = ignore_not_found(fs::read_dir(directory), directory)?.into_iter().flatten();
    entries.map(|entry| Ok(entry.map_err(Error::with_path(directory))?.path())).collect()
}

/// Removes a file, which need not exist.
pub(crate) fn remove_file(path: &Path) -> Result<()> {
    ignore_not_found(fs::remove_file(path), path).map(drop)
}

/// Removes `directory` recursively, or a regular file at that path.
pub(crate) fn remove_directory(directory: &Path) -> Result<()> {
    ignore_not_found(
        if directory.is_file() { fs::remove_file(directory) } else { fs::remove_dir_all(directory) },
        directory,
    )
    .map(drop)
}

/// Returns the time since `path` was modified: zero if that is in the future, `None` if it is missing.
pub(crate) fn get_file_age(path: &Path) -> Option<Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// Returns the mtime in nanoseconds, or `None` if it is so recent that the next write could get the same.
pub(crate) fn get_change_token(metadata: &fs::Metadata) -> Option<u64> {
    let modified = metadata.modified().ok()?;
    let since_epoch = modified.duration_since(UNIX_EPOCH).ok()?;
    let resolution = Duration::from_millis(if since_epoch.subsec_nanos() == 0 { 2000 } else { 20 });
    (SystemTime::now().duration_since(modified).ok()? > resolution).then_some(since_epoch.as_nanos() as u64)
}

/// Polls `attempt` for up to [`LOCK_TIMEOUT`]. A blocking lock would hang behind a suspended process.
pub(crate) fn retry_until_timeout<E: From<io::Error>>(
    mut attempt: impl FnMut() -> Result<bool, E>,
) -> Result<(), E> {
    let started = Instant::now();
    while !attempt()? {
        let elapsed = started.elapsed();
        if elapsed > LOCK_TIMEOUT {
            return Err(io::Error::from(io::ErrorKind::TimedOut).into());
        }
        // Most locks are held for microseconds. Jitter prevents waiters from retrying simultaneously.
        let delay = (elapsed / 4).clamp(Duration::from_micros(50), Duration::from_millis(4));
        std::thread::sleep(delay.mul_f32(0.5 + fastrand::f32()));
    }
    Ok(())
}

/// An advisory lock on an empty file, released when dropped.
pub(crate) struct FileLock(File);

impl FileLock {
    pub(crate) fn acquire_shared(path: &Path) -> Result<Self> {
        Self::acquire_with_timeout(path, File::try_lock_shared)
    }

    pub(crate) fn acquire_exclusive(path: &Path) -> Result<Self> {
        Self::acquire_with_timeout(path, File::try_lock)
    }

    pub(crate) fn try_acquire_exclusive(path: &Path) -> Result<Option<Self>> {
        let lock = Self::open_lock_file(path)?;
        Ok(is_acquired(lock.0.try_lock()).map_err(Error::with_path(path))?.then_some(lock))
    }

    fn acquire_with_timeout(path: &Path, try_lock: fn(&File) -> Result<(), TryLockError>) -> Result<Self> {
        let lock = Self::open_lock_file(path)?;
        match retry_until_timeout(|| is_acquired(try_lock(&lock.0))) {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(Error::LockTimeout),
            other => other.map(|()| lock).map_err(Error::with_path(path)),
        }
    }

    /// Falls back to read-only access, so that a vault on a read-only disk can still be searched.
    fn open_lock_file(path: &Path) -> Result<Self> {
        let writable = File::options().read(true).append(true).create(true).open(path);
        writable
            .or_else(|error| File::open(path).map_err(|_| error))
            .map(Self)
            .map_err(Error::with_path(path))
    }
}

fn is_acquired(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
