//! Quantizes rows of floats to 8 bits, with a separate scale for each row.

use rten_simd::SimdOp;
use rten_vecmath::MinMax;

use super::simd::run_vectorized;

/// Quantizes rows of `width` weights symmetrically. Returns the bytes and each row's dequantization scale.
pub fn quantize_weights(values: &[f32], width: usize) -> (Vec<i8>, Vec<f32>) {
    let mut bytes = Vec::with_capacity(values.len());
    let mut scales = Vec::new();
    for row in values.chunks_exact(width) {
        let (low, high) = MinMax::new(row).dispatch();
        let scale = (high.max(-low) / f32::from(i8::MAX)).max(f32::MIN_POSITIVE);
        bytes.extend(row.iter().map(|value| (value / scale).round() as i8));
        scales.push(scale);
    }
    (bytes, scales)
}

/// Dequantization of one activation row: `value = byte * step + center`.
#[derive(Clone, Copy)]
pub struct QuantizationParameters {
    pub step: f32,
    pub center: f32,
}

/// Quantizes `row` into `bytes` asymmetrically, because the range of GELU outputs is far from symmetric.
pub fn quantize_activations(row: &[f32], bytes: &mut [i8]) -> QuantizationParameters {
    /// Adding this leaves the rounded integer in a float's low bits. Unlike an `as` cast, it vectorizes.
    const ROUNDING_BIAS: f32 = (3 << 22) as f32;

    let (low, high) = MinMax::new(row).dispatch();
    let step = ((high - low) / (2.0 * f32::from(i8::MAX))).max(f32::MIN_POSITIVE);
    // A center that is a multiple of `step` represents zero exactly, and most GELU outputs are near zero.
    let center = (low.midpoint(high) / step).round() * step;
    let steps_per_unit = step.recip();
    run_vectorized(
        #[inline(always)]
        || {
            for (byte, value) in bytes.iter_mut().zip(row) {
                *byte = (((value - center) * steps_per_unit).min(127.0) + ROUNDING_BIAS).to_bits() as i8;
            }
        },
    );
    QuantizationParameters { step, center }
}
