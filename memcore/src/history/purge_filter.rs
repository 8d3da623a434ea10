//! Detects purged texts in turns by their hashes, without storing the texts.

use serde::{Deserialize, Serialize};

use crate::storage::{ReadTables, SpaceId, WriteTransaction};
use crate::types::{Result, hash_parts};

const PURGE_FILTER_KEY: &str = "purged";
/// Also the minimum text length, because a shorter text would match unrelated turns.
const PREFIX_BYTES: usize = 8;
const REPLACEMENT: &str = "[purged]";

/// The sorted hashes of purged texts.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct PurgeFilter(Vec<PurgedTextHash>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct PurgedTextHash {
    /// A prefilter that rejects most offsets in a turn, with too few bits to reveal the prefix.
    #[serde(rename = "opening")]
    prefix_hash: u16,
    length: usize,
    #[serde(rename = "digest")]
    hash: u64,
    /// The space whose history this applies to, or `None` for all spaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "place")]
    space_id: Option<SpaceId>,
}

impl PurgeFilter {
    pub(crate) fn from_texts<'a>(
        texts: impl IntoIterator<Item = &'a str>,
        space_ids: &[Option<SpaceId>],
    ) -> Self {
        let mut hashes = Vec::new();
        for text in texts {
            let text = text.trim_end_matches(['.', '!']).to_ascii_lowercase().into_bytes();
            let Some(prefix_hash) = hash_prefix(&text) else { continue };
            let (length, hash) = (text.len(), hash_parts(&[&text]) as u64);
            hashes.extend(space_ids.iter().map(|&space_id| PurgedTextHash {
                prefix_hash,
                length,
                hash,
                space_id,
            }));
        }
        Self::from_hashes(hashes)
    }

    fn from_hashes(mut hashes: Vec<PurgedTextHash>) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes)
    }

    /// Loads the hashes of all texts that were ever purged.
    pub(super) fn load(txn: &impl ReadTables) -> Result<Self> {
        Ok(txn.get_setting(PURGE_FILTER_KEY)?.unwrap_or_default())
    }

    pub(crate) fn save(&self, txn: &WriteTransaction) -> Result<()> {
        txn.set_setting(PURGE_FILTER_KEY, &Self::from_hashes([&Self::load(txn)?.0[..], &self.0].concat()))
    }

    /// Redacts the purged texts of `space_ids` from `text`. Returns `None` if there is no match.
    pub(super) fn redact_matches(&self, text: &str, space_ids: &[SpaceId]) -> Option<String> {
        if !self.0.iter().any(|entry| entry.applies_to(space_ids)) {
            return None;
        }
        let lowercase = text.to_ascii_lowercase();
        let (mut output, mut end) = (String::new(), 0);
        for (offset, _) in lowercase.char_indices() {
            let Some(length) = self.find_longest_match(&lowercase, offset, space_ids) else { continue };
            // A match that overlaps the previous one extends it.
            if offset >= end {
                output.extend([&text[end..offset], REPLACEMENT]);
            }
            end = end.max(offset + length);
        }
        (end > 0).then(|| output + &text[end..])
    }

    fn find_longest_match(&self, text: &str, offset: usize, space_ids: &[SpaceId]) -> Option<usize> {
        let prefix_hash = hash_prefix(&text.as_bytes()[offset..])?;
        let start_index = self.0.partition_point(|entry| entry.prefix_hash < prefix_hash);
        let candidates = self.0[start_index..].iter().take_while(|entry| entry.prefix_hash == prefix_hash);
        let is_match = |entry: &&PurgedTextHash| {
            let end = offset + entry.length;
            text.get(offset..end).is_some_and(|slice| hash_parts(&[slice.as_bytes()]) as u64 == entry.hash)
                && !is_inside_word(text, offset)
                && !is_inside_word(text, end)
        };
        candidates
            .filter(|entry| entry.applies_to(space_ids))
            .filter(is_match)
            .map(|entry| entry.length)
            .max()
    }
}

impl PurgedTextHash {
    fn applies_to(&self, space_ids: &[SpaceId]) -> bool {
        self.space_id.is_none_or(|space_id| space_ids.contains(&space_id))
    }
}

/// Whether `offset` is inside a word. In a script without spaces, every offset is a word boundary.
fn is_inside_word(text: &str, offset: usize) -> bool {
    let sides = [text[..offset].chars().next_back(), text[offset..].chars().next()];
    sides.iter().all(|side| side.is_some_and(|c| c.is_alphanumeric() && !memtext::is_unspaced(c)))
}

fn hash_prefix(text: &[u8]) -> Option<u16> {
    let bytes: [u8; PREFIX_BYTES] = *text.first_chunk()?;
    Some((u64::from_le_bytes(bytes).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as u16)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redact_sample(text: &str) -> Option<String> {
        let texts = ["Zoë owes the rent.", "the rent since May!", "short", "Use Postgres.", "佐藤欠租金"];
        PurgeFilter::from_texts(texts, &[None]).redact_matches(text, &[])
    }

    #[test]
    fn overlapping_matches_are_redacted_in_any_case() {
        assert_eq!(redact_sample("é ZOë OWES THE RENT since may, é").unwrap(), "é [purged], é");
        assert_eq!(redact_sample("Zoë owes the short ren"), None);
    }

    #[test]
    fn matches_inside_a_word_are_ignored() {
        assert_eq!(redact_sample("We use PostgreSQL 16 because Postgres 15 lacks it."), None);
        assert_eq!(
            redact_sample("_use postgres_, caféuse postgres").unwrap(),
            "_[purged]_, caféuse postgres"
        );
        assert_eq!(redact_sample("他说佐藤欠租金了").unwrap(), "他说[purged]了");
    }
}
