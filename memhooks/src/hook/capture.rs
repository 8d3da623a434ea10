//! Stores each finished turn as history.
//!
//! The stop hook reads the host's transcript with the importer's parser, so a turn has the same key in both
//! cases. The prompt hook buffers the prompt only if there is no transcript.

use std::path::Path;
use std::time::{Duration, Instant};

use memcli::HookMode;
use memcore::history::{InsertCounts, LastSession, NewTurn, Period};
use memcore::{Error, Interface, Launch, Operation, OperationStatus, Receipt, Scope, Workspace};
use memhosts::HookEventKind;
use memhosts::transcript::{Transcript, TranscriptCursor, TranscriptTurn};

use super::handlers::HookHandler;

/// A long session that predates the hooks is read incrementally over several stop hooks.
const TRANSCRIPT_READ_TIMEOUT: Duration = Duration::from_millis(200);
const MAX_TURNS: usize = 100;
/// How long to wait for a host to flush its transcript. It leaves time to store the turn before the hook's deadline.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(400);
const FLUSH_POLL_INTERVAL: Duration = Duration::from_millis(5);
/// The assumed age of an answer's prompt if no hook received it, as in mode `paused`.
const ASSUMED_TURN_DURATION: Duration = Duration::from_hours(1);

impl HookHandler<'_> {
    /// Buffers `prompt` if the stop hook will have no transcript to read it from.
    pub(super) fn buffer_prompt_for_history(&self, prompt: &str) {
        let has_stop_hook = self.request.host.has_event(HookEventKind::Stop);
        let Some(session) =
            self.request.session.as_deref().filter(|_| has_stop_hook && self.find_transcript().is_none())
        else {
            return;
        };
        // If buffering fails, the prompt is omitted from history and the turn continues.
        let (key, prompt) = (self.get_turn_key(), &memtext::extract_typed_text(prompt));
        if self.vault.buffer_trivial_prompt(&self.request.host.id, session, &key, prompt).unwrap_or(true) {
            return;
        }
        // Outside any workspace, a prompt without a transcript comes from a host's background agent.
        if self.scope.get_launch().workspace.is_some() {
            _ = self.scope.get_history().buffer_prompt(session, &key, prompt);
        }
    }

    /// Stores the turn that has just ended. A failure is recorded in a receipt and not propagated.
    pub(super) fn capture_history(&self, is_continued: bool) {
        if self.request.agent.is_some() {
            return;
        }
        let status = match self.record_turns(is_continued) {
            Ok(counts) if counts.added + counts.updated > 0 => OperationStatus::Done,
            Ok(_) => return,
            Err(error) if super::is_access_denied(&error) => return,
            Err(error) => {
                (self.on_warning)(error);
                OperationStatus::Failed
            }
        };
        _ = self
            .session
            .record_receipt(Receipt::new(Interface::Hook, Operation::Capture, status).with_note("history"));
    }

    /// Returns the previous session in the worktree, if history is shared between agents.
    pub(super) fn find_last_session(&self) -> Option<LastSession> {
        let last = self.scope.get_history().get_last_session().ok()??;
        (self.request.host.mcp.is_some() && Some(&last.name) != self.request.session.as_ref()).then_some(last)
    }

    fn record_turns(&self, is_continued: bool) -> anyhow::Result<InsertCounts> {
        let Some(session) = self.request.session.clone() else { return Ok(InsertCounts::default()) };
        let pauses = HookMode::read_pauses(self.vault)?;
        let history = self.scope.get_history().exclude_periods(&pauses);
        let buffered = history.take_prompts(&session)?;
        self.wait_for_flush();
        if let Some(transcript) = self.find_transcript() {
            return self.record_transcript(&transcript, &pauses);
        }
        // The transcript is not on disk yet. A later stop or import reads the turn from it under another key,
        // so storing it now would create a duplicate.
        if self.request.answer.is_none() && self.is_transcript_expected() {
            return Ok(InsertCounts::default());
        }
        // After a continuation, the last message is a reply to the hook.
        if (is_continued && buffered.is_empty()) || self.scope.get_launch().workspace.is_none() {
            return Ok(InsertCounts::default());
        }
        let turns = self.assemble_turns(&session, buffered);
        Ok(history.record_turns(turns.into_iter().flat_map(memcli::build_history_turns))?)
    }

    /// Builds turns from the `buffered` prompts, and assigns the payload's answer to the last one.
    fn assemble_turns(&self, session: &str, buffered: Vec<NewTurn>) -> Vec<TranscriptTurn> {
        let now = self.vault.get_current_time();
        let create_turn = |id, time| TranscriptTurn {
            session: session.into(),
            id: Some(id),
            time,
            ..TranscriptTurn::default()
        };
        let mut turns: Vec<TranscriptTurn> = Vec::new();
        for NewTurn { key, time, text, .. } in buffered {
            match turns.last_mut().filter(|turn| turn.id.as_ref() == Some(&key)) {
                Some(turn) => {
                    turn.prompt_time_range = turn.time.zip(time);
                    turn.extend_prompt(text);
                }
                None => turns.push(TranscriptTurn { prompt: Some(text), ..create_turn(key, time) }),
            }
        }
        let start_time = turns.last().and_then(|turn| turn.time).unwrap_or(now - ASSUMED_TURN_DURATION);
        let last = turns.pop().unwrap_or_else(|| create_turn(self.get_turn_key(), Some(now)));
        turns.push(TranscriptTurn {
            answer: self.request.answer.clone(),
            answer_time_range: Some((start_time, now)),
            ..last
        });
        turns
    }

    fn find_last_prompt_receipt(&self) -> memcore::Result<Option<Receipt>> {
        let get_event_kind = |receipt: &Receipt| {
            Some(self.request.host.hooks.as_ref()?.events.get(receipt.event.as_ref()?)?.is)
        };
        Ok(self
            .session
            .read_receipts()?
            .into_iter()
            .rfind(|receipt| get_event_kind(receipt) == Some(HookEventKind::Prompt)))
    }

    fn wait_for_flush(&self) {
        let path = self.request.transcript.as_ref();
        let Some(transcript) = path.and_then(|path| Transcript::from_path(&self.request.host, path)) else {
            return;
        };
        let start_time = Instant::now();
        while transcript.is_flush_pending() && start_time.elapsed() < FLUSH_TIMEOUT {
            std::thread::sleep(FLUSH_POLL_INTERVAL);
        }
    }

    fn record_transcript(&self, transcript: &Transcript, pauses: &[Period]) -> anyhow::Result<InsertCounts> {
        let (vault, start_time) = (self.scope.get_vault(), Instant::now());
        self.scope.get_project()?;
        let cursor: TranscriptCursor = vault.get_import_checkpoint(&transcript.path)?.unwrap_or_default();
        let (mut reader, mut turns) = (transcript.read_turns(&cursor)?, Vec::new());
        while turns.len() < MAX_TURNS
            && (turns.len() < 2 || start_time.elapsed() < TRANSCRIPT_READ_TIMEOUT)
            && let Some(turn) = reader.next()
        {
            turns.push(turn?);
        }
        // Without a timestamp, the turn that just stopped lies between the last prompt hook and the
        // transcript's modification time. That hook received its prompt, unless hooks were paused.
        if let Some(last) = turns.last_mut().filter(|last| last.time.is_none())
            && reader.is_finished()
        {
            let prompt_time = self.find_last_prompt_receipt()?.map(|receipt| receipt.time);
            last.prompt_time_range = last
                .prompt_time_range
                .map(|(_, modified)| (prompt_time.unwrap_or(modified).min(modified), modified));
            last.answer_time_range = last.prompt_time_range;
        }
        // The host may not have written the answer to the transcript yet.
        if let Some(last) = turns.last_mut().filter(|last| last.id.is_some() && last.id == self.request.turn)
        {
            last.answer = last.answer.take().or_else(|| self.request.answer.clone());
        }
        let mut counts = InsertCounts::default();
        for turns in turns.chunk_by(|a, b| a.cwd == b.cwd) {
            let entries = turns.iter().cloned().flat_map(memcli::build_history_turns);
            let cwd = turns[0].cwd.as_deref();
            let traced = cwd.map_or(Ok(None), |cwd| vault.trace_removed_directory(cwd))?;
            let cwd = traced.as_ref().map(|project| project.dir.as_path()).or(cwd);
            let scope = self.resolve_scope_for_directory(cwd);
            let is_in_workspace = |cwd: &Path| {
                scope
                    .get_launch()
                    .workspace
                    .as_ref()
                    .is_some_and(|workspace| cwd.starts_with(workspace.get_directory()))
            };
            let is_untraced = cwd.is_some_and(|cwd| !cwd.exists() && !is_in_workspace(cwd));
            match scope.get_history().exclude_periods(pauses).set_untraced(is_untraced).record_turns(entries)
            {
                Err(Error::ProjectAccessDenied { .. }) => {}
                result => counts += result?,
            }
        }
        vault.set_import_checkpoints([(transcript.path.as_path(), &reader.get_cursor())])?;
        Ok(counts)
    }

    /// Returns the scope for `cwd`. If a session resumes in another project, earlier turns keep their
    /// project.
    fn resolve_scope_for_directory(&self, cwd: Option<&Path>) -> Scope {
        let launch = self.scope.get_launch();
        let is_other_project = |earlier: &Workspace| {
            !launch.workspace.as_ref().is_some_and(|current| current.is_same_project(earlier))
        };
        let earlier =
            self.directories.find_explicit_workspace().or_else(|| self.directories.find_workspace_at(cwd?));
        match earlier.filter(is_other_project) {
            None => self.scope.clone(),
            workspace => self.vault.scope(Launch { workspace, ..launch.clone() }),
        }
    }

    fn find_transcript(&self) -> Option<Transcript> {
        let path = self.request.transcript.as_ref()?;
        path.metadata().ok().filter(|file| file.is_file() && file.len() > 0)?;
        Transcript::from_path(&self.request.host, path)
    }

    /// Whether the payload names a transcript in the host's root directory, in a supported format.
    fn is_transcript_expected(&self) -> bool {
        let named = self.request.transcript.as_ref().zip(self.environment.resolve_root(&self.request.host));
        self.request.host.transcript_format.is_some()
            && named.is_some_and(|(path, root)| path.starts_with(root))
    }

    fn get_turn_key(&self) -> String {
        self.request.turn.clone().unwrap_or_else(|| self.vault.get_current_time().to_string())
    }
}
