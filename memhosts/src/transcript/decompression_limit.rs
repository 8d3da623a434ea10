//! Limits the decompressed size of an archive, to reject decompression bombs.

use std::io;
use std::path::Path;

/// Transcripts have a compression ratio of about 10.
const MAX_COMPRESSION_RATIO: u64 = 200;
const MIN_LIMIT_BYTES: u64 = 32 << 20;

/// The number of bytes that a compressed file may still produce.
pub(super) struct DecompressionLimit(u64);

impl DecompressionLimit {
    pub(super) fn for_file(path: &Path) -> io::Result<Self> {
        Ok(Self(path.metadata()?.len().saturating_mul(MAX_COMPRESSION_RATIO).max(MIN_LIMIT_BYTES)))
    }

    pub(super) fn consume_bytes(&mut self, bytes: u64) -> io::Result<()> {
        let create_error = || {
            io::Error::other(format!(
                "the archive decompresses to over {MAX_COMPRESSION_RATIO} times its size"
            ))
        };
        self.0 = self.0.checked_sub(bytes).ok_or_else(create_error)?;
        Ok(())
    }
}
