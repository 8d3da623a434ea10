//! Quantized vectors: one byte per dimension, and one sign bit per dimension for the first search pass.

use bytemuck::{cast_slice, pod_read_unaligned};
use multiversion::multiversion;

/// Rows whose sign bits are interleaved, so that one instruction compares a word of each.
pub(crate) const LANES: usize = 8;
const HEADER_BYTES: usize = 12;
/// These replace the fingerprint in a stored vector that has passages. The size of one plain vector follows as
/// a `u32`, and then the plain vectors of the text and of each passage.
const ALL_PASSAGES: &[u8; 8] = b"passages";
const SOME_PASSAGES: &[u8; 8] = b"partial\0";

/// A unit vector, quantised. Each component is its code times the scale.
#[derive(Clone, Debug)]
pub(crate) struct Vector {
    /// The fingerprint of the model that produced it. Vectors of different models are never compared.
    pub fingerprint: u64,
    pub(crate) scale: f32,
    pub(crate) codes: Vec<i8>,
    /// The vectors of what follows the model's token limit.
    pub passages: Vec<Self>,
    /// Whether further passages are pending embedding.
    pub is_partial: bool,
}

impl Vector {
    pub(crate) fn new(fingerprint: u64, unit: &[f32]) -> Self {
        let scale =
            unit.iter().fold(f32::MIN_POSITIVE, |maximum, component| maximum.max(component.abs())) / 127.0;
        let codes = unit.iter().map(|component| (component / scale).round() as i8).collect();
        Self { fingerprint, scale, codes, passages: Vec::new(), is_partial: false }
    }

    /// Decodes `bytes`, or returns `None` unless the model with `fingerprint` produced them.
    pub(crate) fn from_bytes(bytes: &[u8], fingerprint: u64) -> Option<Self> {
        let Some(rest) = bytes.strip_prefix(ALL_PASSAGES).or_else(|| bytes.strip_prefix(SOME_PASSAGES))
        else {
            return Self::decode_plain(bytes, fingerprint);
        };
        let (size, rest) = rest.split_first_chunk()?;
        let plain = rest.chunks_exact((u32::from_le_bytes(*size) as usize).max(HEADER_BYTES));
        let mut vectors = plain.map(|bytes| Self::decode_plain(bytes, fingerprint));
        let first = vectors.next()??;
        Some(Self { passages: vectors.collect::<Option<_>>()?, is_partial: Self::is_pending(bytes), ..first })
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let plain = self.encode_plain();
        if self.passages.is_empty() {
            return plain;
        }
        let magic = if self.is_partial { SOME_PASSAGES } else { ALL_PASSAGES };
        let mut bytes = [magic, &(plain.len() as u32).to_le_bytes()[..], &plain].concat();
        bytes.extend(self.passages.iter().flat_map(Self::encode_plain));
        bytes
    }

    /// Whether the memory that is stored with `bytes` has text that is not embedded yet.
    pub(crate) fn is_pending(bytes: &[u8]) -> bool {
        bytes.is_empty() || bytes.starts_with(SOME_PASSAGES)
    }

    fn decode_plain(bytes: &[u8], fingerprint: u64) -> Option<Self> {
        let (header, codes) = bytes.split_at_checked(HEADER_BYTES)?;
        (u64::from_le(pod_read_unaligned(&header[..8])) == fingerprint).then(|| Self {
            scale: f32::from_bits(u32::from_le(pod_read_unaligned(&header[8..]))),
            codes: cast_slice(codes).to_vec(),
            ..Self::new(fingerprint, &[])
        })
    }

    fn encode_plain(&self) -> Vec<u8> {
        [&self.fingerprint.to_le_bytes()[..], &self.scale.to_le_bytes(), cast_slice(&self.codes)].concat()
    }

    /// Returns the normalized component of this vector that is orthogonal to `other`.
    pub(crate) fn remove_projection(&self, other: &Self) -> Self {
        let projection = self.compute_dot_product(other)
            / other.compute_dot_product(other).max(f32::MIN_POSITIVE)
            * other.scale;
        let others = other.codes.iter().chain(std::iter::repeat(&0));
        let rest = self
            .codes
            .iter()
            .zip(others)
            .map(|(own, other)| f32::from(*own) * self.scale - f32::from(*other) * projection);
        let length = rest.clone().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        Self::new(self.fingerprint, &rest.map(|value| value / length).collect::<Vec<_>>())
    }

    pub(crate) fn compute_dot_product(&self, other: &Self) -> f32 {
        self.compute_cosine(other.scale, &other.codes)
    }

    pub(crate) fn compute_cosine(&self, scale: f32, codes: &[i8]) -> f32 {
        compute_dot_product(&self.codes, codes) as f32 * self.scale * scale
    }

    /// Sets `counts` to the number of matching sign bits for each row of `table`; see [`build_sign_table`].
    pub(crate) fn count_matching_signs(&self, table: &[u64], counts: &mut Vec<u16>) {
        let signs: Vec<u64> = pack_sign_bits(&self.codes, |_, code| code > 0).collect();
        counts.resize(table.len() / signs.len(), 0);
        count_matching_bits(&signs, table.as_chunks().0, counts.as_chunks_mut().0);
    }
}

pub(crate) fn pack_sign_bits(codes: &[i8], is_set: impl Fn(usize, i8) -> bool) -> impl Iterator<Item = u64> {
    codes.chunks(64).enumerate().map(move |(word, codes)| {
        codes
            .iter()
            .enumerate()
            .fold(0, |bits, (bit, code)| bits | u64::from(is_set(word * 64 + bit, *code)) << bit)
    })
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
fn compute_dot_product(left: &[i8], right: &[i8]) -> i32 {
    left.iter()
        .zip(right)
        .map(|(left, right)| i32::from(*left) * i32::from(*right))
        .fold(0, i32::wrapping_add)
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx512vpopcntdq", "x86_64+avx2+popcnt"))]
fn count_matching_bits(query: &[u64], table: &[[u64; LANES]], counts: &mut [[u16; LANES]]) {
    for (block, counts) in table.chunks_exact(query.len()).zip(counts) {
        let mut sums = [0; LANES];
        for (words, query) in block.iter().zip(query) {
            for (sum, word) in sums.iter_mut().zip(words) {
                *sum += u64::from((word ^ query).count_zeros());
            }
        }
        *counts = sums.map(|sum| sum as u16);
    }
}
