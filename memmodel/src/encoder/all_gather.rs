//! All-gather of keys and values among the threads that share one batch.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use super::simd::AlignedBuffer;

/// Other workers usually send within microseconds, which is less than the wake-up latency of a thread.
const SPIN_DURATION: Duration = Duration::from_micros(300);

pub type SharedBuffer = Arc<AlignedBuffer>;

/// One worker's channels to and from every worker of its batch, including itself.
#[derive(Default)]
pub struct WorkerChannels {
    senders: Vec<Sender<SharedBuffer>>,
    receivers: Vec<Receiver<SharedBuffer>>,
}

impl WorkerChannels {
    pub fn create_worker_channels(worker_count: usize) -> Vec<Self> {
        let mut workers: Vec<Self> = (0..worker_count).map(|_| Self::default()).collect();
        for sender_index in 0..worker_count {
            for receiver_index in 0..worker_count {
                let (sender, receiver) = mpsc::channel();
                workers[sender_index].senders.push(sender);
                workers[receiver_index].receivers.push(receiver);
            }
        }
        workers
    }

    /// Sends `buffer` to all workers and returns theirs in worker order, or `None` if one has disconnected.
    pub fn exchange_buffers(&self, buffer: &SharedBuffer) -> Option<Vec<SharedBuffer>> {
        self.senders.iter().try_for_each(|sender| sender.send(Arc::clone(buffer)).ok())?;
        self.receivers.iter().map(receive_buffer).collect()
    }
}

fn receive_buffer(receiver: &Receiver<SharedBuffer>) -> Option<SharedBuffer> {
    let start = Instant::now();
    loop {
        match receiver.try_recv() {
            Ok(buffer) => return Some(buffer),
            Err(TryRecvError::Empty) if start.elapsed() < SPIN_DURATION => thread::yield_now(),
            Err(_) => return receiver.recv().ok(),
        }
    }
}
