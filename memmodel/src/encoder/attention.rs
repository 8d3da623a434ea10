//! Self-attention within one text.
//!
//! Each SIMD lane holds one query. Keys and values are therefore read in place, and the softmax needs no
//! horizontal sums, for any text length.

use std::array;

use rten_simd::ops::{BitOps, FloatOps, NumOps};
use rten_simd::{Isa, SimdOp, SimdUnaryOp};
use rten_vecmath::Exp;

/// Number of independent accumulators, which hide instruction latency. Must divide the head width.
pub const TILE: usize = 8;

/// Maximum number of SIMD lanes on any supported CPU.
const MAX_LANES: usize = 16;

/// Attention from a subset of a text's tokens to all of its tokens.
pub struct Attention<'a> {
    /// The concatenated query, key and value of each token of the text.
    pub tokens: &'a [&'a [f32]],
    /// The subslice of `tokens` for which attention is computed.
    pub queries: &'a [&'a [f32]],
    pub head_count: usize,
    /// Receives one row per query.
    pub output: &'a mut [f32],
}

impl SimdOp for Attention<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let Self { tokens, queries, head_count, output } = self;
        let ops = isa.f32();
        let width = output.len() / queries.len();
        let head_width = width / head_count;
        let scale = ops.splat((head_width as f32).sqrt().recip());
        let mut query = vec![ops.zero(); head_width];
        let mut weights = vec![ops.zero(); tokens.len().next_multiple_of(TILE)];

        for (queries, output) in queries.chunks(ops.len()).zip(output.chunks_mut(ops.len() * width)) {
            for head in (0..width).step_by(head_width) {
                let mut lanes = [[0.0; MAX_LANES]; TILE];
                for (query, offset) in query.as_chunks_mut::<TILE>().0.iter_mut().zip((head..).step_by(TILE))
                {
                    for (lane, row) in queries.iter().enumerate() {
                        lanes
                            .iter_mut()
                            .zip(&row[offset..offset + TILE])
                            .for_each(|(lanes, &value)| lanes[lane] = value);
                    }
                    for (query, lanes) in query.iter_mut().zip(&lanes) {
                        *query = ops.mul(ops.load(lanes), scale);
                    }
                }
                compute_scores(isa, &query, tokens, width + head, &mut weights);
                let normalizer = exponentiate_scores(isa, &mut weights[..tokens.len()]);
                for offset in (head..head + head_width).step_by(TILE) {
                    for (lanes, sum) in
                        lanes.iter_mut().zip(sum_weighted_values(isa, &weights, tokens, 2 * width + offset))
                    {
                        ops.store(ops.mul(sum, normalizer), lanes);
                    }
                    for (lane, row) in output.chunks_exact_mut(width).enumerate() {
                        row[offset..offset + TILE]
                            .iter_mut()
                            .zip(&lanes)
                            .for_each(|(value, lanes)| *value = lanes[lane]);
                    }
                }
            }
        }
    }
}

/// Writes to `scores` the dot product of `query` and each token's key, which starts at column `offset`.
#[inline(always)]
fn compute_scores<I: Isa>(isa: I, query: &[I::F32], tokens: &[&[f32]], offset: usize, scores: &mut [I::F32]) {
    let ops = isa.f32();
    for (tokens, scores) in tokens.chunks(TILE).zip(scores.as_chunks_mut::<TILE>().0) {
        // A short last tile repeats its last key, and those scores are never read.
        let keys: [_; TILE] =
            array::from_fn(|index| &tokens[index.min(tokens.len() - 1)][offset..][..query.len()]);
        let mut sums = [ops.zero(); TILE];
        for (column, &query) in query.iter().enumerate() {
            for (sum, key) in sums.iter_mut().zip(keys) {
                *sum = ops.mul_add(query, ops.splat(key[column]), *sum);
            }
        }
        *scores = sums;
    }
}

/// Converts `scores` to unnormalized softmax weights in place, and returns the normalization factor.
#[inline(always)]
fn exponentiate_scores<I: Isa>(isa: I, scores: &mut [I::F32]) -> I::F32 {
    /// Lower scores have negligible weight and would produce subnormal numbers, which are slow.
    const MIN_SCORE: f32 = -40.0;

    let ops = isa.f32();
    let mut max_score = ops.splat(f32::MIN);
    for &score in &*scores {
        max_score = ops.max(max_score, score);
    }
    let mut total = ops.zero();
    for score in scores {
        *score = Exp::apply(isa, ops.max(ops.sub(*score, max_score), ops.splat(MIN_SCORE)));
        total = ops.add(total, *score);
    }
    ops.reciprocal(total)
}

/// Returns the weighted sums of the tokens' values for the `TILE` columns starting at `offset`.
#[inline(always)]
fn sum_weighted_values<I: Isa>(
    isa: I,
    weights: &[I::F32],
    tokens: &[&[f32]],
    offset: usize,
) -> [I::F32; TILE] {
    let ops = isa.f32();
    let mut sums = [ops.zero(); TILE];
    for (&weight, token) in weights.iter().zip(tokens) {
        for (sum, &value) in sums.iter_mut().zip(&token[offset..offset + TILE]) {
            *sum = ops.mul_add(weight, ops.splat(value), *sum);
        }
    }
    sums
}
