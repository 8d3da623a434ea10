//! Dense layers: the product of quantized activations and memory-mapped weights.

use bytemuck::{Pod, Zeroable};

use super::matmul::{self, PANEL, Quad, TILE};
use super::quantize::{self, QuantizationParameters};
use super::tensors::Tensors;
use crate::model_file::{SectionReader, SectionWriter};
use crate::{CorruptionKind, ModelError};

/// The input columns that stay in floating point.
///
/// A few BERT dimensions are a hundred times larger than the rest and would dominate the 8-bit range.
/// Excluding two of them from quantization halves the error on short texts.
pub type Outliers = [u32; 2];

/// Converts the integer products of one panel to floating-point outputs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DequantizationFactors {
    scales: [f32; PANEL],
    /// The sum of each output's quantized weights, which is multiplied by the input's quantization center.
    sums: [f32; PANEL],
    outlier_weights: [[f32; PANEL]; 2],
    bias: [f32; PANEL],
}

pub struct Linear<'a> {
    output_count: usize,
    factors: &'a [DequantizationFactors],
    panels: &'a [Quad],
}

/// Quantized activation rows, packed for multiplication. The buffers are reused between calls.
#[derive(Default)]
pub struct QuantizedInput {
    width: usize,
    tiles: Vec<Quad>,
    rows: Vec<(QuantizationParameters, [f32; 2])>,
    row_bytes: Vec<i8>,
}

impl QuantizedInput {
    /// Replaces the contents with `values`, which consists of rows of `width` and is unchanged on return.
    pub fn quantize_rows(&mut self, values: &mut [f32], width: usize, columns: Outliers) -> &Self {
        self.width = width;
        self.tiles.resize(matmul::compute_packed_len::<TILE>(values.len() / width, width), Quad::default());
        self.row_bytes.resize(width, 0);
        self.rows.clear();
        for (index, row) in values.chunks_exact_mut(width).enumerate() {
            let outliers = take_outliers(row, columns);
            self.rows.push((quantize::quantize_activations(row, &mut self.row_bytes), outliers));
            columns.into_iter().zip(outliers).for_each(|(column, value)| row[column as usize] = value);
            matmul::pack_row::<TILE>(&self.row_bytes, index, &mut self.tiles);
        }
        self
    }
}

impl<'a> Linear<'a> {
    /// Writes the dense layers `names`, each `output_count` by `input_count`, as one concatenated layer.
    pub fn write_sections(
        tensors: &Tensors,
        names: &[String],
        [output_count, input_count]: [usize; 2],
        outliers: Outliers,
        file: &mut SectionWriter,
    ) -> Result<(), ModelError> {
        let (mut weights, mut bias) = (Vec::new(), Vec::new());
        for name in names {
            weights.extend(tensors.load_tensor(&format!("{name}.weight"), &[output_count, input_count])?);
            bias.extend(tensors.load_tensor(&format!("{name}.bias"), &[output_count])?);
        }
        let outlier_weights: Vec<_> =
            weights.chunks_exact_mut(input_count).map(|row| take_outliers(row, outliers)).collect();
        let (weights, scales) = quantize::quantize_weights(&weights, input_count);

        let mut factors: Vec<DequantizationFactors> =
            vec![DequantizationFactors::zeroed(); bias.len().div_ceil(PANEL)];
        for (output, row) in weights.chunks_exact(input_count).enumerate() {
            let (panel, lane) = (&mut factors[output / PANEL], output % PANEL);
            panel.scales[lane] = scales[output];
            panel.sums[lane] = row.iter().copied().map(f32::from).sum();
            [panel.outlier_weights[0][lane], panel.outlier_weights[1][lane]] = outlier_weights[output];
            panel.bias[lane] = bias[output];
        }
        file.push_section(&factors);
        file.push_section(&matmul::pack_weights(&weights, input_count));
        Ok(())
    }

    pub fn read_sections(file: &mut SectionReader<'a>, output_count: u32) -> Result<Self, CorruptionKind> {
        Ok(Self {
            output_count: output_count as usize,
            factors: file.read_slice()?,
            panels: file.read_slice()?,
        })
    }

    /// Writes one output row per row of `input` to the start of `buffer`, and returns the written slice.
    pub fn apply_layer<'b>(&self, input: &QuantizedInput, buffer: &'b mut [f32]) -> &'b mut [f32] {
        let output = &mut buffer[..input.rows.len() * self.output_count];
        matmul::multiply_matrices(
            &input.tiles,
            self.panels,
            input.width,
            #[inline(always)]
            |row, panel, products| {
                let Some(&(QuantizationParameters { step, center }, outliers)) = input.rows.get(row) else {
                    return;
                };
                let DequantizationFactors { scales, sums, outlier_weights, bias } = &self.factors[panel];
                let mut values = *bias;
                for (lane, value) in values.iter_mut().enumerate() {
                    *value = products[lane].mul_add(step, sums[lane] * center).mul_add(scales[lane], *value);
                    *value = outliers[0].mul_add(outlier_weights[0][lane], *value);
                    *value = outliers[1].mul_add(outlier_weights[1][lane], *value);
                }
                let rest = &mut output[row * self.output_count..][panel * PANEL..self.output_count];
                match rest.first_chunk_mut() {
                    Some(chunk) => *chunk = values,
                    None => rest.copy_from_slice(&values[..rest.len()]),
                }
            },
        );
        output
    }
}

fn take_outliers(row: &mut [f32], outliers: Outliers) -> [f32; 2] {
    outliers.map(|column| std::mem::take(&mut row[column as usize]))
}
