//! The BERT encoder, with 8-bit weights.
//!
//! The tokens of several texts are stacked as the rows of one matrix, without padding. Every step except
//! attention processes rows independently, and attention is limited to one text, so a text's result does not
//! depend on the rest of its batch.

mod all_gather;
mod attention;
mod embeddings;
mod forward;
mod layer;
mod linear;
mod matmul;
mod norm;
mod quantize;
mod schedule;
mod simd;
mod tensors;

pub use self::schedule::run_in_parallel;
use bytemuck::{Pod, Zeroable};

use self::embeddings::Embeddings;
use self::forward::BufferPool;
use self::layer::Layer;
use self::linear::Outliers;
use self::tensors::Tensors;
use crate::model_file::{SectionReader, SectionWriter};
use crate::source::{Pooling, SourceModel};
use crate::{CorruptionKind, Encoding, ModelError};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    dimensions: u32,
    inner_width: u32,
    head_count: u32,
    layer_count: u32,
    pooling: u32,
    epsilon: f32,
    outliers: Outliers,
}

pub struct Encoder<'a> {
    header: Header,
    embeddings: Embeddings<'a>,
    layers: Vec<Layer<'a>>,
    buffer_pool: BufferPool,
}

impl<'a> Encoder<'a> {
    pub fn write_sections(source: &SourceModel, file: &mut SectionWriter) -> Result<(), ModelError> {
        let config = &source.config;
        let (width, inner, heads) =
            (config.hidden_size, config.intermediate_size, config.num_attention_heads);
        let is_supported_shape = (1..=inner).contains(&width)
            && width.is_multiple_of(heads.saturating_mul(attention::TILE))
            && inner.is_multiple_of(size_of::<matmul::Quad>());
        if !is_supported_shape || config.num_hidden_layers == 0 {
            let shape =
                format!("{} layers of {width} by {inner} with {heads} heads", config.num_hidden_layers);
            return Err(ModelError::new_unsupported("shape", shape));
        }
        let tensors = Tensors::new(&source.weights)?;
        let header = Header {
            dimensions: width as u32,
            inner_width: inner as u32,
            head_count: heads as u32,
            layer_count: config.num_hidden_layers as u32,
            pooling: source.pooling as u32,
            epsilon: config.layer_norm_eps,
            outliers: Layer::find_outliers(&tensors, config)?,
        };
        file.push_section(&[header]);
        (0..config.num_hidden_layers)
            .try_for_each(|index| Layer::write_sections(&tensors, header, index, file))?;
        Embeddings::write_sections(&tensors, config, source.token_limit, file)
    }

    pub fn read_sections(file: &mut SectionReader<'a>) -> Result<Self, CorruptionKind> {
        let header: Header = file.read_value()?;
        let layers =
            (0..header.layer_count).map(|_| Layer::read_sections(file, header)).collect::<Result<_, _>>()?;
        let embeddings = Embeddings::read_sections(file, header.epsilon)?;
        Ok(Self { header, layers, embeddings, buffer_pool: BufferPool::default() })
    }

    pub fn get_dimensions(&self) -> usize {
        self.header.dimensions as usize
    }

    pub fn encode_texts(&self, texts: &[Vec<u32>]) -> Vec<Encoding> {
        if texts.is_empty() { Vec::new() } else { schedule::schedule_encoding(self, texts) }
    }

    /// Splits the stacked last hidden `states` into one encoding per text.
    fn build_encodings(&self, texts: &[Vec<u32>], mut states: &[f32]) -> Vec<Encoding> {
        let build_encoding = |tokens: &Vec<u32>| {
            let text_states;
            (text_states, states) = states.split_at(tokens.len() * self.get_dimensions());
            Encoding {
                vector: self.pool_states(text_states),
                tokens: tokens.clone(),
                states: text_states.to_vec(),
            }
        };
        texts.iter().map(build_encoding).collect()
    }

    fn pool_states(&self, states: &[f32]) -> Vec<f32> {
        let (first, others) = states.split_at(self.get_dimensions());
        let mut vector = first.to_vec();
        if self.header.pooling == Pooling::Mean as u32 {
            others.chunks_exact(first.len()).for_each(|row| layer::add_in_place(&mut vector, row));
        }
        let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        vector.iter_mut().for_each(|value| *value /= length);
        vector
    }
}
