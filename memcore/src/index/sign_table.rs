//! Builds the table of sign bits that a segment file's first search pass scans.

use super::columns::Columns;
use crate::types::{LANES, pack_sign_bits};

/// Returns the sum of the rows' vectors and the number of rows that have one.
pub(super) fn sum_vectors(columns: &Columns<'_>) -> (Vec<f32>, usize) {
    let (mut sum, mut count) = (vec![0.0; columns.dimensions], 0);
    for (scale, codes) in (0..columns.ids.len()).filter_map(|row| columns.get_vector(row)) {
        sum.iter_mut().zip(codes).for_each(|(sum, code)| *sum += scale * f32::from(*code));
        count += 1;
    }
    (sum, count)
}

/// Returns the sign bits of every row, centered on `mean` because a shared component distinguishes no rows.
pub(super) fn build_sign_table(columns: &Columns<'_>, mean: &[f32]) -> Vec<u64> {
    let Columns { codes, scales, dimensions, .. } = *columns;
    let words = dimensions.div_ceil(64);
    let mut table = vec![0; scales.len().next_multiple_of(LANES) * words];
    for (row, (codes, scale)) in codes.chunks_exact(dimensions.max(1)).zip(scales).enumerate() {
        for (word, bits) in
            pack_sign_bits(codes, |index, code| f32::from(code) * scale > mean[index]).enumerate()
        {
            table[(row / LANES * words + word) * LANES + row % LANES] = bits;
        }
    }
    table
}
