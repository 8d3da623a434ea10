//! SentencePiece's unigram tokenizer: segments each word into its most probable sequence of pieces.

use bytemuck::{Pod, Zeroable};

use super::charmap::Charmap;
use super::vocabulary::{Piece, Vocabulary};
use crate::CorruptionKind;
use crate::model_file::SectionReader;

/// Represents the space before a word.
pub const WORD_START: char = '▁';

/// Subtracted from the lowest log probability in the vocabulary to score an unknown character.
const UNKNOWN_PENALTY: f64 = 10.0;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Options {
    pub unknown: u32,
    pub lowest_score: f32,
}

pub struct Unigram<'a> {
    options: Options,
    charmap: Charmap<'a>,
    vocabulary: Vocabulary<'a>,
}

/// The last piece of the best segmentation of a word prefix.
#[derive(Clone, Copy)]
struct LatticeNode {
    start: usize,
    id: u32,
    total: f64,
}

impl<'a> Unigram<'a> {
    pub fn read_sections(file: &mut SectionReader<'a>) -> Result<Self, CorruptionKind> {
        Ok(Self {
            options: file.read_value()?,
            charmap: Charmap::new(file.read_slice()?).ok_or(CorruptionKind::Contents)?,
            vocabulary: Vocabulary::read_sections(file)?,
        })
    }

    /// Appends the tokens of `text` to `ids`, stopping at the first word boundary where `ids.len() >= limit`.
    pub fn append_token_ids(&self, text: &str, limit: usize, ids: &mut Vec<u32>) {
        let mut word = String::new();
        for character in self.charmap.normalize_text(text) {
            if character.is_whitespace() || character == WORD_START {
                self.flush_word(&mut word, ids);
                if ids.len() >= limit {
                    return;
                }
            }
            if !character.is_whitespace() {
                if word.is_empty() && character != WORD_START {
                    word.push(WORD_START);
                }
                word.push(character);
            }
        }
        self.flush_word(&mut word, ids);
    }

    /// Appends the tokens of `word` to `ids` and clears it. Consecutive unknown characters form one token.
    fn flush_word(&self, word: &mut String, ids: &mut Vec<u32>) {
        let best = self.run_viterbi(word);
        let mut path: Vec<u32> =
            std::iter::successors(best[word.len()], |node| best[node.start]).map(|node| node.id).collect();
        path.dedup_by(|a, b| a == b && *a == self.options.unknown);
        ids.extend(path.iter().rev());
        word.clear();
    }

    /// Returns the best lattice node for each end offset in `word`.
    fn run_viterbi(&self, word: &str) -> Vec<Option<LatticeNode>> {
        let mut best: Vec<Option<LatticeNode>> = vec![None; word.len() + 1];
        for (start, character) in word.char_indices() {
            let prefix_score = best[start].map_or(0.0, |node| node.total);
            let mut update_best = |length: usize, id, score: f64| {
                let (slot, total) = (&mut best[start + length], prefix_score + score);
                if slot.is_none_or(|node| total > node.total) {
                    *slot = Some(LatticeNode { start, id, total });
                }
            };
            let mut is_known = false;
            for (length, Piece { id, score }) in self.vocabulary.find_prefixes("", &word[start..]) {
                is_known |= length == character.len_utf8();
                update_best(length, id, score.into());
            }
            if !is_known {
                update_best(
                    character.len_utf8(),
                    self.options.unknown,
                    f64::from(self.options.lowest_score) - UNKNOWN_PENALTY,
                );
            }
        }
        best
    }
}
