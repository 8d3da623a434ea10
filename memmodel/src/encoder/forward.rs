//! The forward pass of one thread.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rten_simd::SimdOp;

use super::Encoder;
use super::all_gather::{SharedBuffer, WorkerChannels};
use super::attention::Attention;
use super::linear::QuantizedInput;
use super::simd::AlignedBuffer;

/// Reuses buffers across forward passes. Freed memory would return to the OS and cause page faults again.
#[derive(Default)]
pub struct BufferPool(Mutex<Vec<Buffers>>);

impl BufferPool {
    fn lock_buffers(&self) -> MutexGuard<'_, Vec<Buffers>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
struct Buffers {
    input: QuantizedInput,
    projected: SharedBuffer,
    scratch: AlignedBuffer,
}

/// Fills `states` with the last hidden states of the stacked tokens of `texts`, starting at `first_row`.
///
/// The other workers on `channels` compute the remaining rows. Returns `None` if one of them disconnects.
pub fn run_forward_pass(
    encoder: &Encoder,
    texts: &[Vec<u32>],
    first_row: usize,
    states: &mut [f32],
    channels: &WorkerChannels,
) -> Option<()> {
    let width = encoder.get_dimensions();
    let rows = first_row..first_row + states.len() / width;
    let mut buffers = encoder.buffer_pool.lock_buffers().pop().unwrap_or_default();
    let Buffers { input, projected, scratch } = &mut buffers;
    let scratch = scratch.resize_for_reuse(rows.len() * encoder.header.inner_width as usize);

    let tokens = texts.iter().flat_map(|ids| ids.iter().copied().enumerate());
    encoder.embeddings.look_up_tokens(tokens.skip(first_row), states, width);
    for layer in &encoder.layers {
        // Copies only if another worker is still reading the previous layer's projection.
        let local_projection = Arc::make_mut(projected).resize_for_reuse(3 * states.len());
        layer.project_states(states, local_projection, input);
        compute_attention(encoder, texts, &rows, &channels.exchange_buffers(projected)?, scratch);
        layer.update_states(states, scratch, input);
    }
    encoder.buffer_pool.lock_buffers().push(buffers);
    Some(())
}

/// Writes the attention output of `rows` to the start of `scratch`. Each row attends only to its own text.
fn compute_attention(
    encoder: &Encoder,
    texts: &[Vec<u32>],
    rows: &Range<usize>,
    projections: &[SharedBuffer],
    scratch: &mut [f32],
) {
    let (width, head_count) = (encoder.get_dimensions(), encoder.header.head_count as usize);
    let all_rows: Vec<&[f32]> =
        projections.iter().flat_map(|projection| projection.as_slice().chunks_exact(3 * width)).collect();
    let mut text_rows = 0..0;
    for ids in texts {
        text_rows = text_rows.end..text_rows.end + ids.len();
        let query_rows = text_rows.start.max(rows.start)..text_rows.end.min(rows.end);
        if !query_rows.is_empty() {
            let output = &mut scratch[(query_rows.start - rows.start) * width..][..query_rows.len() * width];
            Attention {
                tokens: &all_rows[text_rows.clone()],
                queries: &all_rows[query_rows],
                head_count,
                output,
            }
            .dispatch();
        }
    }
}
