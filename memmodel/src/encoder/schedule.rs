//! Distributes texts across CPU cores. No thread outlives a call, and a short prompt spawns none.

use std::num::NonZero;
use std::sync::{Arc, Barrier, LazyLock, Mutex, PoisonError};
use std::thread::{self, Builder, Scope};

use super::all_gather::WorkerChannels;
use super::matmul::TILE;
use super::{Encoder, forward};
use crate::{Encoding, MAX_TOKENS};

/// Minimum row count that justifies spawning a thread.
const ROWS_PER_THREAD: usize = 12;

/// Up to this many rows form one batch that threads share. Larger inputs use single-threaded batches.
const MAX_SHARED_ROWS: usize = 4 * MAX_TOKENS;

/// A shared batch is as slow as its slowest thread, and large CPUs have slow or busy cores.
const MAX_THREADS_PER_BATCH: usize = 4;

/// Lazy because the query reads several files on Linux, which would delay short prompts.
static CORE_COUNT: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));

pub fn schedule_encoding(encoder: &Encoder, texts: &[Vec<u32>]) -> Vec<Encoding> {
    let row_count = count_rows(texts);
    if row_count > MAX_SHARED_ROWS {
        return encode_in_batches(encoder, texts);
    }
    let thread_count = (row_count / ROWS_PER_THREAD).min(MAX_THREADS_PER_BATCH);
    let shared = (thread_count > 1 && *CORE_COUNT > 1)
        .then(|| encode_shared_batch(encoder, texts, thread_count.min(*CORE_COUNT)))
        .flatten();
    shared.unwrap_or_else(|| encode_single_threaded(encoder, texts))
}

fn encode_single_threaded(encoder: &Encoder, texts: &[Vec<u32>]) -> Vec<Encoding> {
    let mut states = vec![0.0; count_rows(texts) * encoder.get_dimensions()];
    forward::run_forward_pass(encoder, texts, 0, &mut states, &WorkerChannels::create_worker_channels(1)[0])
        .expect("a single worker has no peers");
    encoder.build_encodings(texts, &states)
}

/// Divides the rows equally among up to `thread_count` threads. Returns `None` if one cannot be spawned.
fn encode_shared_batch(encoder: &Encoder, texts: &[Vec<u32>], thread_count: usize) -> Option<Vec<Encoding>> {
    let (row_count, width) = (count_rows(texts), encoder.get_dimensions());
    let rows_per_thread = row_count.div_ceil(thread_count).next_multiple_of(TILE);
    let mut states = vec![0.0; row_count * width];
    thread::scope(|scope| {
        let workers = WorkerChannels::create_worker_channels(row_count.div_ceil(rows_per_thread));
        let mut jobs = states.chunks_mut(rows_per_thread * width).zip(workers).enumerate().map(
            |(index, (states, channels))| {
                move || forward::run_forward_pass(encoder, texts, index * rows_per_thread, states, &channels)
            },
        );
        let mut local_job = jobs.next()?;
        // If spawning fails, the job is dropped and the other workers see its channels disconnect.
        jobs.for_each(|job| spawn_job(scope, job));
        local_job()
    })?;
    Some(encoder.build_encodings(texts, &states))
}

/// Splits `texts` into batches that fit a core's cache, and encodes them from a shared work queue.
fn encode_in_batches(encoder: &Encoder, texts: &[Vec<u32>]) -> Vec<Encoding> {
    let mut batches: Vec<_> = split_batches(texts).map(|batch| (batch, Vec::new())).collect();
    let thread_count = CORE_COUNT.min(batches.len());
    let queue = Mutex::new(batches.iter_mut());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || {
        while let Some((batch, encodings)) = next() {
            *encodings = encode_single_threaded(encoder, batch);
        }
    };
    thread::scope(|scope| {
        // If a thread cannot be started, the others take its batches.
        (1..thread_count).for_each(|_| spawn_job(scope, work));
        work();
    });
    batches.into_iter().flat_map(|(_, encodings)| encodings).collect()
}

/// Runs `encode` on this thread and `other` on a new one, or sequentially if spawning fails.
///
/// A short text is encoded on one thread, so the caller can use other cores to read its index concurrently.
pub fn run_in_parallel<A, B: Send>(encode: impl FnOnce() -> A, other: impl Fn() -> B + Sync) -> (A, B) {
    let mut result = None;
    let encoded = thread::scope(|scope| {
        spawn_job(scope, || result = Some(other()));
        encode()
    });
    (encoded, result.unwrap_or_else(other))
}

/// Runs `job` on a new thread, or drops it if spawning fails.
///
/// Linux often queues a new thread behind its parent for milliseconds while another core is idle. A woken
/// thread is scheduled on the idle core, so the parent blocks until the new thread runs.
fn spawn_job<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    job: impl FnOnce() -> T + Send + 'scope,
) {
    let barrier = Arc::new(Barrier::new(2));
    let child_barrier = Arc::clone(&barrier);
    let synchronized_job = move || {
        child_barrier.wait();
        job()
    };
    if Builder::new().spawn_scoped(scope, synchronized_job).is_ok() {
        barrier.wait();
    }
}

/// Splits `texts` into consecutive batches of at most [`MAX_TOKENS`] rows in total.
fn split_batches(texts: &[Vec<u32>]) -> impl Iterator<Item = &[Vec<u32>]> {
    let mut rest = texts;
    std::iter::from_fn(move || {
        let count = (1..=rest.len()).take_while(|&count| count_rows(&rest[..count]) <= MAX_TOKENS).last()?;
        rest.split_off(..count)
    })
}

fn count_rows(texts: &[Vec<u32>]) -> usize {
    texts.iter().map(Vec::len).sum()
}
