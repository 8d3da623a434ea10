//! One-way hashing of text.

use sha2::{Digest, Sha256};

/// Returns the SHA-256 hash of `text` in hexadecimal.
pub fn compute_sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}
