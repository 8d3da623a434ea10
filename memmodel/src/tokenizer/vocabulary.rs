//! A set of pieces, searched in place as a finite-state transducer.

use std::collections::BTreeMap;

use fst::raw::{Fst, Output};

use crate::model_file::{SectionReader, SectionWriter};
use crate::source::TOKENIZER;
use crate::{CorruptionKind, ModelError};

/// Pieces by their text.
pub type Pieces = BTreeMap<String, Piece>;

#[derive(Clone, Copy)]
pub struct Piece {
    pub id: u32,
    /// The piece's log probability. Used by the Unigram algorithm only.
    pub score: f32,
}

impl Piece {
    fn to_bits(self) -> u64 {
        u64::from(self.score.to_bits()) << 32 | u64::from(self.id)
    }

    fn from_bits(bits: u64) -> Self {
        Self { id: bits as u32, score: f32::from_bits((bits >> 32) as u32) }
    }
}

pub struct Vocabulary<'a>(Fst<&'a [u8]>);

impl<'a> Vocabulary<'a> {
    pub fn write_sections(pieces: &Pieces, file: &mut SectionWriter) -> Result<(), ModelError> {
        let fst = Fst::from_iter_map(pieces.iter().map(|(text, piece)| (text, piece.to_bits())))
            .map_err(|error| ModelError::new_malformed(TOKENIZER, error))?;
        file.push_section(fst.as_bytes());
        Ok(())
    }

    pub fn read_sections(file: &mut SectionReader<'a>) -> Result<Self, CorruptionKind> {
        Fst::new(file.read_slice()?).map(Self).map_err(|_| CorruptionKind::Contents)
    }

    /// Returns each piece that equals `marker` plus a prefix of `text`, with the prefix length, shortest first.
    pub fn find_prefixes(&self, marker: &str, text: &str) -> impl Iterator<Item = (usize, Piece)> {
        let path =
            marker.bytes().chain(text.bytes()).scan((self.0.root(), Output::zero()), |(node, sum), byte| {
                let transition = node.transition(node.find_input(byte)?);
                (*node, *sum) = (self.0.node(transition.addr), sum.cat(transition.out));
                Some(node.is_final().then(|| Piece::from_bits(sum.cat(node.final_output()).value())))
            });
        (1..).zip(path.skip(marker.len())).filter_map(|(length, piece)| Some((length, piece?)))
    }
}
