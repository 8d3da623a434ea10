//! The 128-bit hash used for all lookup keys and file names.

use sha2::{Digest, Sha256};

/// Returns the first 128 bits of SHA-256 over `parts`, each prefixed with its length.
pub(crate) fn hash_parts(parts: &[&[u8]]) -> u128 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    u128::from_le_bytes(*hasher.finalize().first_chunk().expect("SHA-256 has 32 bytes"))
}
