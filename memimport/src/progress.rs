//! The events that an import passes to its caller's callback.

use std::io::{self, Read};

/// An event of a running import. The callback runs on the calling thread.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ImportEvent<'a> {
    /// A stage has started or advanced.
    Progress {
        /// The stage, which determines the unit of the counts.
        stage: ImportStage,
        /// The number of units done so far.
        completed: u64,
        /// The number of units in the stage, if known.
        total: Option<u64>,
    },
    /// The current stage has ended.
    StageFinished,
    /// An item could not be imported. Only the first 20 cause an event; [`ImportErrors`](crate::ImportErrors)
    /// counts all of them.
    ItemFailed(&'a anyhow::Error),
    /// An error that fails no item, such as an invalid host definition in `hosts.toml`.
    Warning(&'a anyhow::Error),
}

/// A stage of an import that reports progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ImportStage {
    /// Reading memories from JSON lines, in bytes.
    MemoryLines,
    /// Embedding, in memories.
    Embedding,
    /// Reading turns from JSON lines, in bytes.
    HistoryLines,
    /// Reading hosts' transcripts, in bytes.
    Transcripts,
    /// Reading a chat export, in conversations.
    ChatExport,
}

/// The caller's callback, shared by the reader and the writer of an import.
pub type EventSink<'a> = &'a dyn Fn(ImportEvent<'_>);

/// Counts the completed units of one stage, and reports each change.
pub struct StageProgress<'a> {
    on_event: EventSink<'a>,
    stage: ImportStage,
    total: Option<u64>,
    pub completed: u64,
}

impl<'a> StageProgress<'a> {
    pub fn new(on_event: EventSink<'a>, stage: ImportStage, total: Option<u64>) -> Self {
        Self { on_event, stage, total, completed: 0 }
    }

    pub fn advance_by(&mut self, count: u64) {
        self.completed += count;
        (self.on_event)(ImportEvent::Progress {
            stage: self.stage,
            completed: self.completed,
            total: self.total,
        });
    }

    /// Returns a reader that advances this stage by the bytes that it reads from `input`.
    pub fn wrap_reader(self, input: impl Read) -> impl Read {
        ProgressReader { input, progress: self }
    }
}

struct ProgressReader<'a, R> {
    input: R,
    progress: StageProgress<'a>,
}

impl<R: Read> Read for ProgressReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|byte_count| self.progress.advance_by(*byte_count as u64))
    }
}
