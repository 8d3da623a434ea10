//! Caches that a prepared file passed checksum verification, so that most loads can skip it.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// File metadata that changes on every write. It is stored in a `.stamp` file next to the model file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VerifiedMetadata([u64; 4]);

impl VerifiedMetadata {
    /// Uses the ctime, which unlike the mtime cannot be restored after a write.
    #[cfg(unix)]
    pub fn from_file(file: &File) -> io::Result<Self> {
        use std::os::unix::fs::MetadataExt;

        let metadata = file.metadata()?;
        Ok(Self([metadata.len(), metadata.ino(), metadata.ctime() as u64, metadata.ctime_nsec() as u64]))
    }

    #[cfg(not(unix))]
    pub fn from_file(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let modified = metadata.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        Ok(Self([metadata.len(), 0, modified.as_secs(), modified.subsec_nanos().into()]))
    }

    pub fn matches_cache_file(&self, path: &Path) -> bool {
        fs::read(path.with_extension("stamp")).is_ok_and(|recorded| recorded == bytemuck::bytes_of(&self.0))
    }

    /// Ignores errors: a partial or unwritable cache file only causes another checksum verification.
    pub fn write_cache_file(&self, path: &Path) {
        let _ = fs::write(path.with_extension("stamp"), bytemuck::bytes_of(&self.0));
    }
}
