//! SentencePiece's precompiled normaliser, read in place.
//!
//! The data is a length, a double-array trie of that many bytes, and the NUL-terminated replacements
//! that the trie's leaves point to.

use std::ffi::CStr;

use unicode_segmentation::UnicodeSegmentation;

/// The reference tokenizer looks up graphemes up to this length as a unit, and longer ones by character.
const MAX_GRAPHEME_BYTES: usize = 5;

pub struct Charmap<'a> {
    trie: &'a [[u8; 4]],
    replacements: &'a [u8],
}

/// A node of the trie, in the encoding of the darts-clone library.
#[derive(Clone, Copy)]
struct Unit(usize);

impl Unit {
    fn get_label(self) -> usize {
        self.0 & (1 << 31 | 0xFF)
    }

    fn has_leaf(self) -> bool {
        self.0 & 1 << 8 != 0
    }

    fn get_offset(self) -> usize {
        (self.0 >> 10) << ((self.0 & 1 << 9) >> 6)
    }

    fn get_value(self) -> usize {
        self.0 & !(1 << 31)
    }
}

impl<'a> Charmap<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (length, rest) = bytes.split_first_chunk()?;
        let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(Self { trie: trie.as_chunks().0, replacements })
    }

    pub fn normalize_text<'t>(&'t self, text: &'t str) -> impl Iterator<Item = char> + 't {
        let parts = text.graphemes(true).flat_map(|grapheme| {
            let grapheme_replacement =
                (grapheme.len() <= MAX_GRAPHEME_BYTES).then(|| self.find_replacement(grapheme)).flatten();
            let chars = if grapheme_replacement.is_some() { "" } else { grapheme }.split_inclusive(|_| true);
            grapheme_replacement
                .into_iter()
                .chain(chars.map(|character| self.find_replacement(character).unwrap_or(character)))
        });
        parts.flat_map(str::chars)
    }

    /// Returns the replacement for the shortest prefix of `key` that has one.
    fn find_replacement(&self, key: &str) -> Option<&'a str> {
        let mut index = self.get_unit(0)?.get_offset();
        for byte in key.bytes().take_while(|&byte| byte != 0).map(usize::from) {
            let unit = self.get_unit(index ^ byte).filter(|unit| unit.get_label() == byte)?;
            index ^= byte ^ unit.get_offset();
            if unit.has_leaf() {
                let replacement = self.replacements.get(self.get_unit(index)?.get_value()..)?;
                return CStr::from_bytes_until_nul(replacement).ok()?.to_str().ok();
            }
        }
        None
    }

    fn get_unit(&self, index: usize) -> Option<Unit> {
        self.trie.get(index).map(|&bytes| Unit(u32::from_le_bytes(bytes) as usize))
    }
}
