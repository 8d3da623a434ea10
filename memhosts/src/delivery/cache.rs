//! Caches parsed receipts and transcripts, so that the next report reads only new data.
//!
//! The file is optional: if it is missing, corrupt or from another build, everything is read again.

use std::fs;
use std::io::Write;

use memcore::Vault;
use serde::{Deserialize, Serialize};

use super::receipts::ReceiptCache;
use super::transcripts::TranscriptCache;
use crate::host::Host;

const CACHE_FILE: &str = "turns";
/// Increment when a stored type changes, since the encoding is not self-describing.
const FORMAT_VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Cache {
    /// A hash of every input that determines how receipts are grouped into turns.
    basis: u32,
    pub receipts: ReceiptCache,
    pub transcripts: TranscriptCache,
}

impl Cache {
    pub(super) fn load_cache(vault: &Vault, hosts: &[Host]) -> Self {
        let config_hash =
            crc32fast::hash(format!("{FORMAT_VERSION} {} {hosts:?}", env!("CARGO_PKG_VERSION")).as_bytes());
        let read = || {
            let bytes = fs::read(vault.get_derived_directory().join(CACHE_FILE)).ok()?;
            let (body, checksum) = bytes.split_last_chunk()?;
            (compute_checksum(config_hash, body) == *checksum).then(|| postcard::from_bytes(body).ok())?
        };
        read().unwrap_or(Self { basis: config_hash, ..Self::default() })
    }

    /// Ignores errors: a report on a read-only vault still works, only more slowly.
    pub(super) fn save_cache(mut self, vault: &Vault) {
        self.transcripts.remove_deleted();
        let write = || {
            let body = postcard::to_stdvec(&self).ok()?;
            let directory = vault.get_derived_directory();
            // Not `create_dir_all`, because building a report must not create a vault.
            _ = fs::create_dir(&directory);
            let mut file = tempfile::NamedTempFile::new_in(&directory).ok()?;
            file.write_all(&body).and_then(|()| file.write_all(&compute_checksum(self.basis, &body))).ok()?;
            file.persist(directory.join(CACHE_FILE)).ok()
        };
        write();
    }
}

fn compute_checksum(config_hash: u32, body: &[u8]) -> [u8; 4] {
    (config_hash ^ crc32fast::hash(body)).to_le_bytes()
}
