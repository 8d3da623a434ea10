//! Detects whether a host that buffers its transcript has written the turn that just stopped.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use serde_json::Value;

use super::Transcript;
use crate::host::TranscriptFormat;

const TAIL_BYTES: u64 = 8 << 10;

impl Transcript {
    /// Whether the host has yet to write the turn whose stop hook is running.
    ///
    /// Copilot CLI flushes on a timer, also during a hook, and the last row that it then writes is that hook's start.
    pub fn is_flush_pending(&self) -> bool {
        let is_stop_row = |row: Value| row["type"] == "hook.start" && row["data"]["hookType"] == "agentStop";
        self.format == TranscriptFormat::Copilot
            && self.path.ends_with("events.jsonl")
            && !self.read_last_row().is_some_and(is_stop_row)
    }

    fn read_last_row(&self) -> Option<Value> {
        let (mut file, mut tail) = (File::open(&self.path).ok()?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
        file.read_to_end(&mut tail).ok()?;
        serde_json::from_slice(tail.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?).ok()
    }
}
