//! The indexed form of a memory or turn: its terms, filter facets and vector.

use jiff::Timestamp;
use memtext::{Kind, Script};

use crate::storage::{PartitionEntry, ReadTables};
use crate::types::{Id, MissingField, Result, Vector};

/// Starts every facet. No term of a text has a control character, so the two cannot collide.
const FACET_PREFIX: char = '\u{1}';
/// Replaces whitespace in a facet's value, because whitespace separates terms.
const ENCODED_SPACE: &str = "\u{2}";

/// An indexed attribute that a search can filter on.
pub(crate) enum Facet<'a> {
    Kind(Kind),
    Tag(&'a str),
    Block(&'a str),
    /// The path of a file that it cites.
    File(&'a str),
    /// A cited file, as a hash of its path and its contents at write time.
    Cited(&'a str),
    /// Its key, up to any last `#`.
    Document(&'a str),
    /// The complete, ordered list of its missing fields.
    MissingFields(&'a [MissingField]),
    Shareable,
    /// The script of a non-English text.
    NonEnglish(Script),
    /// The only host that may read a turn while history is not shared, or none if any may.
    Owner(Option<&'a str>),
}

impl Facet<'_> {
    pub(super) fn to_term(&self) -> String {
        let owned_value: String;
        let (name, value) = match self {
            Self::Kind(kind) => ('k', kind.as_str()),
            Self::Tag(tag) => ('t', *tag),
            Self::Block(block) => ('b', *block),
            Self::File(path) => ('f', *path),
            Self::Cited(state) => ('c', *state),
            Self::Document(name) => {
                // Unlike labels, keys differ by case.
                owned_value = Id::derive_from_parts(&[name.as_bytes()]).to_string();
                ('d', &*owned_value)
            }
            Self::MissingFields(missing_fields) => {
                owned_value = missing_fields.iter().map(|field| field.as_str()).collect();
                ('n', &*owned_value)
            }
            Self::Shareable => ('s', ""),
            Self::NonEnglish(Script::Latin) => ('l', "latin"),
            Self::NonEnglish(Script::Unspaced) => ('l', "unspaced"),
            Self::NonEnglish(Script::Other) => ('l', "other"),
            Self::Owner(host) => ('o', host.unwrap_or_default()),
        };
        let value = if matches!(self, Self::File(_)) { value.to_owned() } else { value.to_lowercase() };
        format!("{FACET_PREFIX}{name}{}", value.replace(char::is_whitespace, ENCODED_SPACE))
    }

    /// Restores the spaces in a key of [`Searcher::group_by_facet`](super::Searcher::group_by_facet).
    pub(crate) fn decode_value(encoded: &str) -> String {
        encoded.replace(ENCODED_SPACE, " ")
    }
}

/// A type of record that an [`Index`](super::Index) can hold. All calls on one index must name the same type.
pub(crate) trait DocumentSource: Sized {
    /// Whether a record keeps its sequence number when it gets its vector. Such records are embedded in order.
    const IS_EMBEDDED_IN_PLACE: bool;

    /// Reads the record `id`, which must exist.
    fn read_record(txn: &impl ReadTables, id: Id) -> Result<Self>;

    /// Returns the text whose length determines the cost of indexing the record.
    fn get_text(&self) -> &str;

    /// Adds the record's time, facets and terms to the empty `document`.
    fn fill_document(&self, document: &mut Document);
}

pub(crate) struct Document {
    pub sequence_number: u64,
    pub id: Id,
    /// When its text was stated, in microseconds.
    pub time: i64,
    /// Terms and facets, each followed by a space.
    pub terms: String,
    /// The number of terms in its text.
    pub length: u16,
    pub weight: usize,
    pub vector: Option<Vector>,
}

impl Document {
    pub(super) fn from_entry<S: DocumentSource>(
        txn: &impl ReadTables,
        entry: &PartitionEntry<'_>,
        fingerprint: u64,
    ) -> Result<Self> {
        let vector = Vector::from_bytes(entry.vector, fingerprint);
        let PartitionEntry { sequence_number, id, .. } = *entry;
        let mut document =
            Self { sequence_number, id, time: 0, terms: String::new(), length: 0, weight: 0, vector };
        S::read_record(txn, id)?.fill_document(&mut document);
        Ok(document)
    }

    pub(crate) fn set_metadata<'a>(
        &mut self,
        time: Timestamp,
        text: &str,
        facets: impl IntoIterator<Item = Facet<'a>>,
    ) {
        (self.time, self.weight) = (time.as_microsecond(), compute_text_weight(text));
        facets.into_iter().for_each(|facet| self.terms.extend([&facet.to_term(), " "]));
    }

    pub(crate) fn add_text(&mut self, text: &str, is_non_english: bool) {
        memtext::visit_terms(text, |term, _| {
            self.terms.extend([term, " "]);
            if is_non_english {
                memtext::generate_affix_terms(term).for_each(|affix| self.terms.extend([&affix, " "]));
            }
            self.length = self.length.saturating_add(1);
        });
    }
}

/// Returns the cost of indexing the unflushed `entry` in memory, in units of one short memory.
pub(super) fn read_entry_weight<S: DocumentSource>(
    txn: &impl ReadTables,
    entry: &PartitionEntry<'_>,
) -> Result<usize> {
    Ok(compute_text_weight(S::read_record(txn, entry.id)?.get_text()))
}

fn compute_text_weight(text: &str) -> usize {
    1 + text.len() / 1024
}
