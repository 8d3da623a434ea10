//! Extracts turn times and packet checksums from host transcripts. No message text is stored.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::IncrementalReadCounts;
use crate::config::FileError;
use crate::environment::HostEnvironment;
use crate::host::Host;
use crate::transcript::{ObservedPacket, Transcript, TranscriptCursor};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct TranscriptCache(BTreeMap<PathBuf, CachedTranscript>);

#[derive(Default, Serialize, Deserialize)]
struct CachedTranscript {
    bookmark: TranscriptCursor,
    sessions: BTreeMap<String, TranscriptSummary>,
}

/// What one transcript shows of one session.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct TranscriptSummary {
    pub cwd: Option<PathBuf>,
    /// Keyed by the transcript's turn key.
    pub prompts: BTreeMap<String, PromptSummary>,
    pub packets: BTreeSet<ObservedPacket>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct PromptSummary {
    pub time: Timestamp,
    pub typed: bool,
    pub answered: bool,
}

/// Returns the transcripts of `host` that were modified at or after `since`.
pub(super) fn find_modified_since(
    host: &Host,
    environment: &HostEnvironment,
    since: Timestamp,
) -> Vec<Transcript> {
    let is_older = |time: SystemTime| Timestamp::try_from(time).is_ok_and(|time| time < since);
    let mut found = Transcript::find_all(host, environment);
    found.retain(|transcript| !transcript.get_modification_time().is_ok_and(is_older));
    found
}

impl TranscriptCache {
    /// Reads `transcript` from its cursor, and returns whether it had changed.
    pub(super) fn read_new_turns(
        &mut self,
        transcript: &Transcript,
        read_counts: &mut IncrementalReadCounts,
    ) -> Result<bool, FileError> {
        let file = self.0.entry(transcript.path.clone()).or_default();
        if transcript.is_fully_read(&file.bookmark) {
            return Ok(false);
        }
        let mut turns = transcript.read_turns(&file.bookmark)?;
        for turn in &mut turns {
            let turn = turn?;
            read_counts.transcript_turns += 1;
            let key = turn.get_key();
            let summary = file.sessions.entry(turn.session).or_default();
            let (typed, answered) = (turn.prompt.is_some(), turn.answer.is_some());
            summary.prompts.extend(turn.time.map(|time| (key, PromptSummary { time, typed, answered })));
            summary.packets.extend(turn.packets);
            summary.cwd = turn.cwd;
        }
        file.bookmark = turns.get_cursor();
        Ok(true)
    }

    /// Returns the sessions in `transcripts`, keyed by id. A resumed session can span several transcripts.
    pub(super) fn group_by_session(
        &self,
        transcripts: &[Transcript],
    ) -> BTreeMap<&str, Vec<&TranscriptSummary>> {
        let files = transcripts.iter().filter_map(|transcript| self.0.get(&transcript.path));
        let mut sessions = BTreeMap::<_, Vec<_>>::new();
        for (id, summary) in files.flat_map(|file| &file.sessions) {
            sessions.entry(id.as_str()).or_default().push(summary);
        }
        sessions
    }

    pub(super) fn remove_deleted(&mut self) {
        self.0.retain(|path, _| path.exists());
    }
}
