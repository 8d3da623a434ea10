//! Layer normalization.

use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::tensors::Tensors;
use crate::model_file::{SectionReader, SectionWriter};
use crate::{CorruptionKind, ModelError};

pub struct LayerNorm<'a> {
    gain: &'a [f32],
    bias: &'a [f32],
    epsilon: f32,
}

impl<'a> LayerNorm<'a> {
    /// Writes the `LayerNorm` weight and bias of the module `name` to `file`.
    pub fn write_sections(
        tensors: &Tensors,
        name: &str,
        width: usize,
        file: &mut SectionWriter,
    ) -> Result<(), ModelError> {
        file.push_section(&tensors.load_tensor(&format!("{name}.LayerNorm.weight"), &[width])?);
        file.push_section(&tensors.load_tensor(&format!("{name}.LayerNorm.bias"), &[width])?);
        Ok(())
    }

    pub fn read_sections(file: &mut SectionReader<'a>, epsilon: f32) -> Result<Self, CorruptionKind> {
        Ok(Self { gain: file.read_slice()?, bias: file.read_slice()?, epsilon })
    }

    pub fn normalize_rows(&self, rows: &mut [f32]) {
        let width = self.gain.len();
        for row in rows.chunks_exact_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(self.gain),
                bias: 0.0,
                element_bias: Some(self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
