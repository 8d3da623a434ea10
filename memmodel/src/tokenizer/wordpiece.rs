//! BERT's tokenizer: normalizes the text, splits it into words and segments each by greedy longest match.

use bytemuck::{Pod, Zeroable};
use unicode_categories::UnicodeCategories;
use unicode_normalization::UnicodeNormalization;

use super::vocabulary::Vocabulary;
use crate::CorruptionKind;
use crate::model_file::SectionReader;

/// Marks the pieces that continue a word.
pub const CONTINUATION: &str = "##";

/// Flags are `u8` values of 0 or 1, because not every byte in a file is a valid `bool`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Options {
    pub unknown: u32,
    pub max_word_chars: u32,
    pub lowercase: u8,
    pub strip_accents: u8,
    pub split_ideographs: u8,
    pub drop_controls: u8,
}

pub struct WordPiece<'a> {
    options: Options,
    vocabulary: Vocabulary<'a>,
}

impl<'a> WordPiece<'a> {
    pub fn read_sections(file: &mut SectionReader<'a>) -> Result<Self, CorruptionKind> {
        Ok(Self { options: file.read_value()?, vocabulary: Vocabulary::read_sections(file)? })
    }

    /// Appends the tokens of `text` to `ids`, stopping at the first word boundary where `ids.len() >= limit`.
    pub fn append_token_ids(&self, text: &str, limit: usize, ids: &mut Vec<u32>) {
        let clean =
            text.chars().filter(|&character| self.options.drop_controls == 0 || !is_control(character));
        if self.options.strip_accents == 0 || text.is_ascii() {
            self.split_chars(clean, limit, ids);
        } else {
            self.split_chars(clean.nfd().filter(|character| !character.is_mark_nonspacing()), limit, ids);
        }
    }

    fn split_chars(&self, chars: impl Iterator<Item = char>, limit: usize, ids: &mut Vec<u32>) {
        let mut word = String::new();
        for character in chars {
            if character.is_whitespace() {
                self.flush_word(&mut word, ids);
            } else if is_punctuation(character)
                || (self.options.split_ideographs != 0 && is_ideograph(character))
            {
                self.flush_word(&mut word, ids);
                word.push(character);
                self.flush_word(&mut word, ids);
            } else if self.options.lowercase != 0 {
                word.extend(character.to_lowercase());
            } else {
                word.push(character);
            }
            if ids.len() >= limit {
                return;
            }
        }
        self.flush_word(&mut word, ids);
    }

    /// Appends the tokens of `word` to `ids` and clears it. An overlong or unmatched word is one unknown token.
    fn flush_word(&self, word: &mut String, ids: &mut Vec<u32>) {
        let previous_len = ids.len();
        if word.chars().count() > self.options.max_word_chars as usize
            || self.append_longest_matches(word, ids).is_none()
        {
            ids.truncate(previous_len);
            ids.push(self.options.unknown);
        }
        word.clear();
    }

    fn append_longest_matches(&self, mut rest: &str, ids: &mut Vec<u32>) -> Option<()> {
        let mut marker = "";
        while !rest.is_empty() {
            let (length, piece) = self.vocabulary.find_prefixes(marker, rest).last()?;
            ids.push(piece.id);
            (marker, rest) = (CONTINUATION, &rest[length..]);
        }
        Some(())
    }
}

// ASCII is checked first, so that most prompts never page in the Unicode tables.

fn is_control(character: char) -> bool {
    match character {
        '\t' | '\n' | '\r' => false,
        _ if character.is_ascii() => character.is_ascii_control(),
        _ => character == char::REPLACEMENT_CHARACTER || character.is_other(),
    }
}

fn is_punctuation(character: char) -> bool {
    if character.is_ascii() { character.is_ascii_punctuation() } else { character.is_punctuation() }
}

/// The ranges are the reference tokenizer's, which differ slightly from Unicode's blocks.
fn is_ideograph(character: char) -> bool {
    matches!(
        u32::from(character),
        0x3400..=0x4DBF
            | 0x4E00..=0x9FFF
            | 0xF900..=0xFAFF
            | 0x20000..=0x2A6DF
            | 0x2A700..=0x2B81F
            | 0x2B920..=0x2CEAF
            | 0x2F800..=0x2FA1F
    )
}
