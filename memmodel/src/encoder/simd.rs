//! Auto-vectorizes scalar loops for the instruction set that is detected at run time.

use bytemuck::{Pod, Zeroable};
use rten_simd::{Isa, SimdOp};

/// Compiles `body` once per instruction set and runs the best version.
///
/// That works only for code that is inlined here, so the closure must be marked `#[inline(always)]`.
#[inline(always)]
pub fn run_vectorized<T>(body: impl FnOnce() -> T) -> T {
    struct SimdKernel<F>(F);

    impl<T, F: FnOnce() -> T> SimdOp for SimdKernel<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            self.0()
        }
    }

    SimdKernel(body).dispatch()
}

const FLOATS_PER_CACHE_LINE: usize = 16;

/// An `f32` buffer that is aligned to a cache line, so that no SIMD load crosses a line boundary.
#[derive(Clone, Default)]
pub struct AlignedBuffer {
    lines: Vec<CacheLine>,
    len: usize,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; FLOATS_PER_CACHE_LINE]);

impl AlignedBuffer {
    /// Sets the length to `len` and returns the slice. Existing values are not cleared.
    pub fn resize_for_reuse(&mut self, len: usize) -> &mut [f32] {
        self.len = len;
        self.lines.resize(self.lines.len().max(len.div_ceil(FLOATS_PER_CACHE_LINE)), CacheLine::default());
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..len]
    }

    pub fn as_slice(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}
