//! Items parsed from other tools' formats, before they are written.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};

use jiff::Timestamp;
use memcore::{ImportItem, NewMemory};

use super::report::SkippedItem;
use super::source::Source;

/// The size limit of a field that is copied into each of its items.
pub const MAX_SHARED_BYTES: usize = 2048;

pub struct ParsedImport {
    pub now: Timestamp,
    /// Each item with its source location.
    pub items: Vec<(String, ImportItem)>,
    /// The keys of each superseded item and its successor.
    pub supersessions: Vec<(String, String)>,
    /// The documents that were read. A stored key with such a prefix and no item is missing from its source.
    pub documents: Vec<String>,
    pub skipped: Vec<SkippedItem>,
    pub errors: Vec<anyhow::Error>,
    /// Errors that fail no item.
    pub warnings: Vec<anyhow::Error>,
    /// The hash of the text under each key.
    text_hashes: HashMap<String, String>,
}

impl ParsedImport {
    pub fn new(now: Timestamp) -> Self {
        let (items, supersessions, documents, skipped, errors, text_hashes) = Default::default();
        Self { now, warnings: Vec::new(), items, supersessions, documents, skipped, errors, text_hashes }
    }

    /// Adds `new_memory` under its key. A repeat with equal text is skipped; one with other text is also kept.
    pub fn add_keyed(&mut self, source: &Source, location: String, mut new_memory: NewMemory) {
        let (key, text_hash) = (new_memory.key.clone().unwrap_or_default(), hash_text(&new_memory.text));
        match self.text_hashes.entry(key.clone()) {
            Occupied(existing) if *existing.get() == text_hash => return,
            Occupied(_) => return self.add_to_document(&key, source, location, new_memory),
            Vacant(vacant) => vacant.insert(text_hash),
        };
        new_memory.local |= source.is_private;
        new_memory.source.get_or_insert_with(|| location.clone());
        match new_memory.try_into() {
            Ok(item) => self.items.push((location, item)),
            Err(error) => self.record_error(location, error),
        }
    }

    /// Adds `new_memory` with a key made of `document` and its text hash, since line numbers are unstable.
    pub fn add_to_document(
        &mut self,
        document: &str,
        source: &Source,
        location: String,
        new_memory: NewMemory,
    ) {
        let key = Some(format!("{document}#{}", hash_text(&new_memory.text)));
        self.add_keyed(source, location, NewMemory { key, ..new_memory });
    }

    pub fn record_skipped(&mut self, location: String, reason: impl Into<String>) {
        self.skipped.push(SkippedItem {
            at: memtext::redact_secrets(&location).into(),
            reason: memtext::redact_secrets(&reason.into()).into(),
        });
    }

    pub fn record_error(&mut self, location: String, error: impl Into<anyhow::Error>) {
        self.errors.push(error.into().context(location));
    }
}

/// Hashes the redacted `text`, so that a key cannot be used to verify a guessed secret.
fn hash_text(text: &str) -> String {
    memtext::compute_sha256(&memtext::normalize_text(&memtext::redact_secrets(text)))[..16].to_owned()
}
