//! The embedding layer: computes the first hidden state from token ids and positions.

use super::norm::LayerNorm;
use super::quantize;
use super::tensors::Tensors;
use crate::model_file::{ModelFile, SectionReader, SectionWriter};
use crate::source::Config;
use crate::{CorruptionKind, ModelError};

pub struct Embeddings<'a> {
    norm: LayerNorm<'a>,
    /// One row per position, with the embedding of token type 0 already added.
    positions: &'a [f32],
    word_scales: &'a [f32],
    /// The largest section. Only a few rows are needed at a time, so they are read with `copy_bytes`.
    words: &'a [u8],
    model_file: &'a ModelFile,
}

impl<'a> Embeddings<'a> {
    pub fn write_sections(
        tensors: &Tensors,
        config: &Config,
        token_limit: usize,
        file: &mut SectionWriter,
    ) -> Result<(), ModelError> {
        let width = config.hidden_size;
        let load_table =
            |name, rows| tensors.load_tensor(&format!("embeddings.{name}_embeddings.weight"), &[rows, width]);
        LayerNorm::write_sections(tensors, "embeddings", width, file)?;

        let mut positions = load_table("position", config.max_position_embeddings)?;
        positions.truncate(token_limit * width);
        let types = load_table("token_type", config.type_vocab_size)?;
        positions.iter_mut().zip(types.iter().take(width).cycle()).for_each(|(value, kind)| *value += kind);
        file.push_section(&positions);

        let (words, scales) = quantize::quantize_weights(&load_table("word", config.vocab_size)?, width);
        file.push_section(&scales);
        file.push_section(&words);
        Ok(())
    }

    pub fn read_sections(file: &mut SectionReader<'a>, epsilon: f32) -> Result<Self, CorruptionKind> {
        Ok(Self {
            norm: LayerNorm::read_sections(file, epsilon)?,
            positions: file.read_slice()?,
            word_scales: file.read_slice()?,
            words: file.read_slice()?,
            model_file: file.model_file,
        })
    }

    /// Writes one row of `states` for each `(position, token id)` pair in `tokens`.
    pub fn look_up_tokens(
        &self,
        tokens: impl Iterator<Item = (usize, u32)>,
        states: &mut [f32],
        width: usize,
    ) {
        let mut word = vec![0; width];
        for ((position, id), row) in tokens.zip(states.chunks_exact_mut(width)) {
            self.model_file.copy_bytes(&self.words[id as usize * width..][..width], &mut word);
            let scale = self.word_scales[id as usize];
            for ((value, byte), position_value) in
                row.iter_mut().zip(&word).zip(&self.positions[position * width..])
            {
                *value = f32::from(byte.cast_signed()) * scale + position_value;
            }
        }
        self.norm.normalize_rows(states);
    }
}
