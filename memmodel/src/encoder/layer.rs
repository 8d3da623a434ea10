//! One transformer layer, split into the steps before and after attention. Only attention combines rows.

use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

use super::Header;
use super::linear::{Linear, Outliers, QuantizedInput};
use super::norm::LayerNorm;
use super::tensors::Tensors;
use crate::model_file::{SectionReader, SectionWriter};
use crate::source::Config;
use crate::{CorruptionKind, ModelError};

pub struct Layer<'a> {
    width: usize,
    inner_width: usize,
    outliers: Outliers,
    query_key_value: Linear<'a>,
    attention_output: Linear<'a>,
    attention_norm: LayerNorm<'a>,
    expand: Linear<'a>,
    contract: Linear<'a>,
    output_norm: LayerNorm<'a>,
}

impl<'a> Layer<'a> {
    /// Returns the dimensions with the largest total layer normalization gain.
    pub fn find_outliers(tensors: &Tensors, config: &Config) -> Result<Outliers, ModelError> {
        let mut gains: Vec<(u32, f32)> = (0..config.hidden_size as u32).map(|column| (column, 0.0)).collect();
        for index in 0..config.num_hidden_layers {
            let layer = tensors.load_tensor(
                &format_tensor_name(index, "attention.output.LayerNorm.weight"),
                &[gains.len()],
            )?;
            gains.iter_mut().zip(layer).for_each(|((_, total), gain)| *total += gain.abs());
        }
        gains.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(std::array::from_fn(|rank| gains[rank].0))
    }

    pub fn write_sections(
        tensors: &Tensors,
        header: Header,
        index: usize,
        file: &mut SectionWriter,
    ) -> Result<(), ModelError> {
        let (width, inner_width) = (header.dimensions as usize, header.inner_width as usize);
        let write_linear = |parts: &[&str], shape, file: &mut SectionWriter| {
            let names: Vec<_> = parts.iter().map(|part| format_tensor_name(index, part)).collect();
            Linear::write_sections(tensors, &names, shape, header.outliers, file)
        };
        write_linear(
            &["attention.self.query", "attention.self.key", "attention.self.value"],
            [width, width],
            file,
        )?;
        write_linear(&["attention.output.dense"], [width, width], file)?;
        LayerNorm::write_sections(tensors, &format_tensor_name(index, "attention.output"), width, file)?;
        write_linear(&["intermediate.dense"], [inner_width, width], file)?;
        write_linear(&["output.dense"], [width, inner_width], file)?;
        LayerNorm::write_sections(tensors, &format_tensor_name(index, "output"), width, file)
    }

    pub fn read_sections(file: &mut SectionReader<'a>, header: Header) -> Result<Self, CorruptionKind> {
        Ok(Self {
            width: header.dimensions as usize,
            inner_width: header.inner_width as usize,
            outliers: header.outliers,
            query_key_value: Linear::read_sections(file, 3 * header.dimensions)?,
            attention_output: Linear::read_sections(file, header.dimensions)?,
            attention_norm: LayerNorm::read_sections(file, header.epsilon)?,
            expand: Linear::read_sections(file, header.inner_width)?,
            contract: Linear::read_sections(file, header.dimensions)?,
            output_norm: LayerNorm::read_sections(file, header.epsilon)?,
        })
    }

    /// Runs before attention: writes each row's concatenated query, key and value to `projected`.
    pub fn project_states(&self, states: &mut [f32], projected: &mut [f32], input: &mut QuantizedInput) {
        self.query_key_value.apply_layer(input.quantize_rows(states, self.width, self.outliers), projected);
    }

    /// Runs after attention: adds the attention output to `states`, then applies the feed-forward network.
    ///
    /// `scratch` starts with the attention output and has capacity for the same row count at the inner width.
    pub fn update_states(&self, states: &mut [f32], scratch: &mut [f32], input: &mut QuantizedInput) {
        let attention_output = input.quantize_rows(&mut scratch[..states.len()], self.width, self.outliers);
        add_in_place(states, self.attention_output.apply_layer(attention_output, scratch));
        self.attention_norm.normalize_rows(states);

        let expanded =
            self.expand.apply_layer(input.quantize_rows(states, self.width, self.outliers), scratch);
        Gelu {}.map_mut(expanded);
        let activated = input.quantize_rows(expanded, self.inner_width, self.outliers);
        add_in_place(states, self.contract.apply_layer(activated, scratch));
        self.output_norm.normalize_rows(states);
    }
}

fn format_tensor_name(layer: usize, part: &str) -> String {
    format!("encoder.layer.{layer}.{part}")
}

pub fn add_in_place(states: &mut [f32], update: &[f32]) {
    states.iter_mut().zip(update).for_each(|(state, update)| *state += update);
}
