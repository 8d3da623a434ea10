//! Buffers a prompt until its answer arrives, for hosts that have no transcript to read it from.
//!
//! A prompt hook commits no transaction, so sanitized prompts are appended to a file as JSON lines.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::private_repetitions::{SpanHashes, hash_private_spans};
use super::schema::SessionRecord;
use super::{History, NewTurn, USER, sanitize};
use crate::storage::{PENDING_PROMPTS_DIRECTORY, SpaceId, decode_json, encode_json, filesystem};
use crate::types::{Error, Result, hash_parts};
use crate::vault::{HistoryStore, Vault};

/// An older buffered prompt belongs to a session that ended without an answer.
const MAX_PROMPT_AGE: Duration = Duration::from_hours(24);
/// The maximum size of a low-information prompt that is buffered without checking the history policy.
const MAX_TRIVIAL_PROMPT_BYTES: usize = 40;

/// The key, time and text of a prompt, and the hashes of its private spans.
#[derive(Serialize, Deserialize)]
struct PendingPrompt(String, Timestamp, String, #[serde(default)] SpanHashes);

impl Vault {
    /// Buffers `prompt` if it is a low-information prompt such as "yes", and returns whether it is.
    /// Such a prompt discloses nothing, so this neither resolves the project nor opens the database.
    pub fn buffer_trivial_prompt(&self, host: &str, session: &str, key: &str, prompt: &str) -> Result<bool> {
        let is_trivial =
            prompt.len() <= MAX_TRIVIAL_PROMPT_BYTES && !crate::search::has_searchable_terms(prompt);
        if is_trivial {
            self.append_pending_prompt(host, session, key, prompt)?;
        }
        Ok(is_trivial)
    }

    fn append_pending_prompt(&self, host: &str, session: &str, key: &str, prompt: &str) -> Result<()> {
        let text = sanitize::sanitize_text(prompt).unwrap_or_default();
        let pending = PendingPrompt(
            sanitize::sanitize_name(key),
            self.get_current_time(),
            text,
            hash_private_spans(prompt),
        );
        let path = self.get_history_store().get_pending_prompt_path(host, session);
        filesystem::create_private_directory(&self.get_history_store().get_pending_prompt_directory())?;
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        // The leading line break ends a line that an interrupted hook left incomplete.
        let line = [b"\n", &encode_json(&pending)[..]].concat();
        options
            .append(true)
            .create(true)
            .open(&path)
            .and_then(|mut file| file.write_all(&line))
            .map_err(Error::with_path(&path))
    }
}

impl History<'_> {
    /// Appends `prompt` to the buffer of `session`, unless the project's history is off.
    pub fn buffer_prompt(&self, session: &str, key: &str, prompt: &str) -> Result<()> {
        if self.scope.get_project()?.is_some_and(|project| project.history.is_off()) {
            return Ok(());
        }
        self.scope.vault.append_pending_prompt(self.get_host(), session, key, prompt)
    }

    /// Removes and returns the buffered prompts of `session`, oldest first.
    ///
    /// Repetitions of their private spans are removed from the turns that the session records from now on.
    pub fn take_prompts(&self, session: &str) -> Result<Vec<NewTurn>> {
        let session_path = self.get_store().get_pending_prompt_path(self.get_host(), session);
        let lines = filesystem::ignore_not_found(fs::read(&session_path), &session_path)?.unwrap_or_default();
        let (mut turns, mut hashes) = (Vec::new(), SpanHashes::new());
        for PendingPrompt(key, time, text, span_hashes) in
            lines.split(|byte| *byte == b'\n').flat_map(decode_json)
        {
            turns.push(NewTurn { time: Some(time), ..NewTurn::new(session, &key, USER, &text) });
            hashes.extend(span_hashes);
        }
        if !hashes.is_empty() {
            let host = Some(crate::types::normalize_label(self.get_host()));
            let record = SessionRecord::new(SpaceId::UNFILED, sanitize::sanitize_name(session), host, None);
            self.get_store().store.write(|txn| record.store_span_hashes(txn, &hashes))?;
        }
        for path in filesystem::list_directory(&self.get_store().get_pending_prompt_directory())? {
            if path == session_path || filesystem::get_file_age(&path).is_some_and(|age| age > MAX_PROMPT_AGE)
            {
                filesystem::remove_file(&path)?;
            }
        }
        Ok(turns)
    }

    fn get_host(&self) -> &str {
        self.scope.launch.host.as_deref().unwrap_or_default()
    }
}

impl HistoryStore {
    /// Removes all buffered prompts, because any of them may contain the text being erased.
    pub(super) fn remove_pending_prompts(&self) -> Result<()> {
        filesystem::remove_directory(&self.get_pending_prompt_directory())
    }

    fn get_pending_prompt_path(&self, host: &str, session: &str) -> PathBuf {
        self.get_pending_prompt_directory()
            .join(format!("{:032x}", hash_parts(&[host.as_bytes(), session.as_bytes()])))
    }

    fn get_pending_prompt_directory(&self) -> PathBuf {
        self.directory.join(PENDING_PROMPTS_DIRECTORY)
    }
}
