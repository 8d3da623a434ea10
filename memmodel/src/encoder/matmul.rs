//! Matrix multiplication of 8-bit activations and 8-bit weights, using gemmkit's kernels.
//!
//! Weights are stored in the layout that the AVX-512 VNNI kernel reads, so it runs directly on the mapped
//! file. Other CPUs widen one panel at a time for the float kernels, which represent these integers exactly
//! and cannot saturate. The same prepared file therefore works on every CPU.

use gemmkit::{MatMut, MatRef, Parallelism};

use super::simd::run_vectorized;

/// Weights are grouped in panels of this many outputs.
pub const PANEL: usize = 96;

/// Activations are grouped in tiles of this many rows.
pub const TILE: usize = 4;

/// Four bytes, the operand of one dot-product instruction. The rows of a group are interleaved in quads.
pub type Quad = [i8; 4];

/// VNNI requires one unsigned operand. Flipping the sign bit adds 128, which the kernel subtracts again.
const SIGN_BIT: i8 = i8::MIN;

/// Packs `rows` of `depth` weights into panels, padding the last panel with zeros.
pub fn pack_weights(rows: &[i8], depth: usize) -> Vec<Quad> {
    let mut panels = vec![Quad::default(); compute_packed_len::<PANEL>(rows.len() / depth, depth)];
    rows.chunks_exact(depth).enumerate().for_each(|(index, row)| pack_row::<PANEL>(row, index, &mut panels));
    panels.as_flattened_mut().iter_mut().for_each(|weight| *weight ^= SIGN_BIT);
    panels
}

/// Returns the number of quads that `rows` rows of `depth` bytes occupy in groups of `GROUP`.
pub fn compute_packed_len<const GROUP: usize>(rows: usize, depth: usize) -> usize {
    rows.next_multiple_of(GROUP) * depth / size_of::<Quad>()
}

/// Writes `row` to its interleaved position in `packed`, as row number `index`.
pub fn pack_row<const GROUP: usize>(row: &[i8], index: usize, packed: &mut [Quad]) {
    let quads = row.as_chunks().0;
    let interleaved_groups = &mut packed.as_chunks_mut::<GROUP>().0[index / GROUP * quads.len()..];
    interleaved_groups
        .iter_mut()
        .zip(quads)
        .for_each(|(interleaved_quads, quad)| interleaved_quads[index % GROUP] = *quad);
}

/// Multiplies every row, padding included, with every panel, and calls `emit(row, panel, products)`.
///
/// Mark `emit` `#[inline(always)]`, so that it is compiled for the same instructions as the kernel.
pub fn multiply_matrices(
    tiles: &[Quad],
    panels: &[Quad],
    depth: usize,
    emit: impl FnMut(usize, usize, &[f32; PANEL]),
) {
    #[cfg(target_arch = "x86_64")]
    if rten_simd::is_avx512_supported() && is_x86_feature_detected!("avx512vnni") {
        // SAFETY: the check above confirmed that the CPU supports the function's target features.
        #[allow(unsafe_code)]
        return unsafe { multiply_vnni(tiles, panels, depth, emit) };
    }
    multiply_widened(tiles, panels, depth, emit);
}

fn multiply_widened(
    tiles: &[Quad],
    panels: &[Quad],
    depth: usize,
    mut emit: impl FnMut(usize, usize, &[f32; PANEL]),
) {
    let quads = depth / size_of::<Quad>();
    let rows = tiles.len() / quads;
    let mut inputs = Vec::with_capacity(rows * depth);
    for tile in tiles.as_chunks::<TILE>().0.chunks_exact(quads) {
        (0..TILE).for_each(|row| {
            inputs.extend(tile.iter().flat_map(|interleaved_quads| interleaved_quads[row].map(f32::from)))
        });
    }
    let mut weights = vec![[[0.0; PANEL]; size_of::<Quad>()]; quads];
    let mut products = vec![[0.0; PANEL]; rows];
    run_vectorized(
        #[inline(always)]
        || {
            for (index, panel) in panels.as_chunks::<PANEL>().0.chunks_exact(quads).enumerate() {
                for (interleaved_quads, widened) in panel.iter().zip(&mut weights) {
                    for (byte, widened) in widened.iter_mut().enumerate() {
                        for (weight, &quad) in widened.iter_mut().zip(interleaved_quads) {
                            // Shifting a whole quad vectorizes better than indexing one of its bytes.
                            let unsigned = u32::from_le_bytes(bytemuck::cast(quad)) >> (8 * byte) & 0xFF;
                            *weight = (unsigned as i32 + i32::from(SIGN_BIT)) as f32;
                        }
                    }
                }
                gemmkit::gemm(
                    1.0,
                    MatRef::from_col_major(weights.as_flattened().as_flattened(), PANEL, depth),
                    MatRef::from_col_major(&inputs, depth, rows),
                    0.0,
                    MatMut::from_col_major(products.as_flattened_mut(), PANEL, rows),
                    Parallelism::Serial,
                );
                for (row, products) in products.iter().enumerate() {
                    emit(row, index, products);
                }
            }
        },
    );
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
#[target_feature(enable = "avx512f,avx512bw,avx512vnni")]
fn multiply_vnni(
    tiles: &[Quad],
    panels: &[Quad],
    depth: usize,
    mut emit: impl FnMut(usize, usize, &[f32; PANEL]),
) {
    use gemmkit::simd::{Avx512Vnni, KernelSimd};

    let quads = depth.div_ceil(size_of::<Quad>());
    for (index, panel) in panels.chunks_exact(PANEL * quads).enumerate() {
        for (first_row, tile) in (0..).step_by(TILE).zip(tiles.chunks_exact(TILE * quads)) {
            let mut sums = bytemuck::Zeroable::zeroed();
            // SAFETY: the instructions are enabled here, and the kernel reads `quads` quads for each of the
            // panel's outputs and the tile's rows, which are the lengths of these chunks.
            unsafe {
                KernelSimd::<i8, i8, i32, i32>::dot_accumulate::<{ PANEL / 16 }, TILE>(
                    Avx512Vnni,
                    depth,
                    panel.as_ptr().cast(),
                    tile.as_ptr().cast(),
                    &mut sums,
                );
            }
            let sums: &[[i32; PANEL]; TILE] = bytemuck::cast_ref(&sums);
            for (row, sums) in (first_row..).zip(sums) {
                let mut products = [0.0; PANEL];
                products.iter_mut().zip(sums).for_each(|(product, &sum)| *product = sum as f32);
                emit(row, index, &products);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only the widened path runs everywhere, so on a CPU with VNNI this checks both.
    #[test]
    fn native_and_widened_kernels_return_exact_products() {
        let (rows, outputs, depth) = (TILE + 1, PANEL + 7, 392);
        // The first rows hold the extremes, where a kernel that adds pairs in 16 bits would saturate.
        let matrix = |rows: usize, seed: usize| -> Vec<i8> {
            let noise = (0..).map(|index: usize| (index * index / 7 + index * seed) as i8);
            [127, -127]
                .into_iter()
                .flat_map(|value| vec![value; depth])
                .chain(noise)
                .take(rows * depth)
                .collect()
        };
        let (inputs, weights) = (matrix(rows, 31), matrix(outputs, 57));
        let dot = |a: &[i8], b: &[i8]| a.iter().zip(b).map(|(&a, &b)| f32::from(a) * f32::from(b)).sum();
        let expected: Vec<Vec<f32>> = inputs
            .chunks(depth)
            .map(|row| weights.chunks(depth).map(|output| dot(row, output)).collect())
            .collect();

        let panels = pack_weights(&weights, depth);
        let mut tiles = vec![Quad::default(); compute_packed_len::<TILE>(rows, depth)];
        inputs.chunks(depth).enumerate().for_each(|(index, row)| pack_row::<TILE>(row, index, &mut tiles));
        let (mut native, mut widened) = (vec![Vec::new(); 2 * TILE], vec![Vec::new(); 2 * TILE]);
        multiply_matrices(&tiles, &panels, depth, |row, _, products| native[row].extend_from_slice(products));
        multiply_widened(&tiles, &panels, depth, |row, _, products| widened[row].extend_from_slice(products));

        for (row, expected) in expected.iter().enumerate() {
            assert_eq!(&native[row][..outputs], expected);
            assert_eq!(&widened[row][..outputs], expected);
        }
    }
}
