//! Finds hosts' transcripts and streams their turns: the user's prompt and the final answer.
//!
//! Tool calls, reasoning, injected context and subagents' sessions are skipped. A [`TranscriptCursor`] lets the next
//! read resume where the previous one ended.
//!
//! ```no_run
//! use memhosts::transcript::{TranscriptCursor, Transcript};
//! use memhosts::{HostEnvironment, Registry};
//!
//! let claude = Registry::default().get_host("claude")?;
//! for transcript in Transcript::find_all(&claude, &HostEnvironment::from_process().ok_or("no home directory")?) {
//!     let mut turns = transcript.read_turns(&TranscriptCursor::default())?;
//!     for turn in &mut turns {
//!         println!("{:?}", turn?.prompt);
//!     }
//!     assert_eq!(transcript.read_turns(&turns.get_cursor())?.count(), 0);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod aider;
#[cfg(feature = "archives")]
mod decompression_limit;
#[cfg(feature = "archives")]
pub mod export;
mod flush;
#[cfg(feature = "archives")]
mod frames;
mod line_parsers;
mod line_reader;
#[cfg(feature = "archives")]
mod opencode;
mod packets;
mod working_directory;

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::packets::ObservedPacket;
use crate::config::{ConfigErrorKind, FileError};
use crate::environment::{HostEnvironment, expand_glob};
use crate::host::Host;
pub use crate::host::TranscriptFormat;

/// Incremented when the readers extract other text, so that stored turns are corrected from their transcripts.
const READER_VERSION: u32 = 1;

/// The earliest and the latest possible time of a message.
pub type TimeRange = (Timestamp, Timestamp);

/// One prompt and its result. It has a prompt, an answer or both.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TranscriptTurn {
    /// The host's id for the session.
    pub session: String,
    /// The host's id for the turn. Claude Code, Codex, OpenCode and dsh give their hooks the same one.
    pub id: Option<String>,
    /// Its one-based index in the session. Zero if only `id` is known.
    pub number: u32,
    /// The host's working directory.
    pub cwd: Option<PathBuf>,
    /// When the prompt was sent.
    pub time: Option<Timestamp>,
    /// The user's prompt. `None` if a program started the turn.
    pub prompt: Option<String>,
    /// Bounds on the time of `prompt`, including text that was added to it later.
    pub prompt_time_range: Option<TimeRange>,
    /// The time and text of each prompt that the user sent while the turn was running.
    pub queued_prompts: Vec<(Option<Timestamp>, String)>,
    /// The model's final message. `None` if the turn was interrupted or is still running.
    pub answer: Option<String>,
    /// Bounds on the time from the prompt to `answer`.
    pub answer_time_range: Option<TimeRange>,
    /// The packets in the model's input, up to the start of the next turn. Each is returned at least once.
    pub packets: Vec<ObservedPacket>,
}

impl TranscriptTurn {
    /// Returns a key that identifies the turn within its session and is stable across reads.
    pub fn get_key(&self) -> String {
        self.id.clone().unwrap_or_else(|| self.number.to_string())
    }

    /// Appends `text` to the prompt, as the readers do when the user adds to a running turn.
    pub fn extend_prompt(&mut self, text: String) {
        append_paragraph(&mut self.prompt, Some(text));
    }
}

/// A read position in a transcript. The default is its start.
///
/// The last turn may have been unfinished, so it is returned again after the file changes. A cursor contains
/// no message text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TranscriptCursor {
    /// The file's size and modification time, set once it has been read to the end.
    #[serde(rename = "stamp")]
    change_token: Option<(u64, u64)>,
    position: line_reader::Position,
    /// In a database, the time of the latest change that was seen.
    changed: i64,
    /// The start time of the last complete read. Turns that it did not return are later.
    read_time: Option<Timestamp>,
    reader_version: u32,
}

/// One file in which a host records sessions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Transcript {
    /// The id of the host that wrote it.
    pub host: String,
    /// The file's path.
    pub path: PathBuf,
    format: TranscriptFormat,
}

impl Transcript {
    /// Returns the transcript at `path`, or `None` if this build cannot read the format of `host`.
    pub fn from_path(host: &Host, path: impl Into<PathBuf>) -> Option<Self> {
        let format = host.transcript_format?;
        let readable = cfg!(feature = "archives")
            || !matches!(format, TranscriptFormat::Dsh | TranscriptFormat::Opencode);
        readable.then(|| Self { host: host.id.clone(), path: path.into(), format })
    }

    /// Returns the transcripts in the directories of `host`.
    pub fn find_all(host: &Host, environment: &HostEnvironment) -> Vec<Self> {
        Self::from_paths(host, iter_paths(host, environment))
    }

    /// Returns the transcripts that `host` stores in the workspace `directory`.
    pub fn find_in_workspace(host: &Host, directory: &Path) -> Vec<Self> {
        Self::from_paths(host, host.workspace_transcripts.iter().map(|name| directory.join(name)))
    }

    fn from_paths(host: &Host, paths: impl Iterator<Item = PathBuf>) -> Vec<Self> {
        paths.filter(|path| path.is_file()).filter_map(|path| Self::from_path(host, path)).collect()
    }

    /// Whether `cursor` is at the end and the file has not changed since.
    pub fn is_fully_read(&self, cursor: &TranscriptCursor) -> bool {
        cursor.reader_version == READER_VERSION
            && self.get_change_token().is_ok_and(|change_token| cursor.change_token == Some(change_token))
    }

    /// Returns the turns from `cursor` on. A file that has been rewritten is read from its start.
    pub fn read_turns(&self, cursor: &TranscriptCursor) -> Result<TurnIterator, FileError> {
        let initial = TranscriptCursor { reader_version: READER_VERSION, ..TranscriptCursor::default() };
        let cursor = if cursor.reader_version == READER_VERSION { cursor } else { &initial };
        let open_source = || {
            let start_time = Timestamp::now();
            let change_token = self.get_change_token()?;
            let source: Option<Box<dyn TurnSource>> = match self.format {
                _ if cursor.change_token == Some(change_token) => None,
                #[cfg(feature = "archives")]
                TranscriptFormat::Opencode => {
                    Some(Box::new(opencode::DatabaseReader::open(&self.path, cursor.changed)?))
                }
                _ => Some(Box::new(line_reader::LineReader::open(self, cursor)?)),
            };
            let cursor =
                TranscriptCursor { change_token: source.is_none().then_some(change_token), ..cursor.clone() };
            Ok(TurnIterator {
                path: self.path.clone(),
                source,
                change_token,
                start_time,
                cursor,
                invalid_row_count: 0,
            })
        };
        open_source().map_err(|error| ConfigErrorKind::Io(error).with_path(&self.path))
    }

    /// Returns the file's modification time.
    pub fn get_modification_time(&self) -> io::Result<SystemTime> {
        Ok(UNIX_EPOCH + Duration::from_nanos(self.get_change_token()?.1))
    }

    /// A lower bound on the time of its first row.
    fn get_creation_time(&self) -> Timestamp {
        let read_birth_time = |path: &Path| path.metadata().ok()?.created().ok();
        // A file that is replaced at each write is newer than a directory that is named after its session.
        let session_directory =
            self.path.parent().filter(|parent| parent.file_name() == self.path.file_stem());
        // A copy that kept its modification time has a creation time later than its rows.
        let created = read_birth_time(session_directory.unwrap_or(&self.path))
            .filter(|created| self.get_modification_time().is_ok_and(|modified| *created <= modified));
        created.and_then(|created| created.try_into().ok()).unwrap_or(Timestamp::MIN)
    }

    fn get_change_token(&self) -> io::Result<(u64, u64)> {
        let read_metadata = |path: &Path| {
            let metadata = path.metadata()?;
            let time = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            io::Result::Ok((metadata.len(), time.as_nanos() as u64))
        };
        let main_file = read_metadata(&self.path)?;
        if self.format != TranscriptFormat::Opencode {
            return Ok(main_file);
        }
        // SQLite does not modify the database file until its write-ahead log is full.
        let mut log = self.path.clone().into_os_string();
        log.push("-wal");
        let log = read_metadata(log.as_ref()).ok().filter(|(size, _)| *size > 0).unwrap_or_default();
        Ok((main_file.0 + log.0, main_file.1.max(log.1)))
    }
}

/// Returns the number of transcripts of `host` that a build with the `archives` feature can read.
pub fn count_transcripts(host: &Host, environment: &HostEnvironment) -> usize {
    host.transcript_format.map_or(0, |_| iter_paths(host, environment).count())
}

fn iter_paths(host: &Host, environment: &HostEnvironment) -> impl Iterator<Item = PathBuf> {
    let patterns = host.transcripts.iter().filter_map(|template| environment.resolve_path(host, template));
    patterns.flat_map(|pattern| expand_glob(&pattern))
}

trait TurnSource {
    /// Returns the next turn, advances `cursor` to it, and adds the skipped rows to `invalid_row_count`.
    fn read_next_turn(
        &mut self,
        cursor: &mut TranscriptCursor,
        invalid_row_count: &mut usize,
    ) -> io::Result<Option<TranscriptTurn>>;
}

/// A lazy iterator over the turns of one transcript.
pub struct TurnIterator {
    path: PathBuf,
    source: Option<Box<dyn TurnSource>>,
    change_token: (u64, u64),
    start_time: Timestamp,
    cursor: TranscriptCursor,
    invalid_row_count: usize,
}

impl TurnIterator {
    /// Returns a cursor from which a later read yields every turn that has not been returned yet.
    pub fn get_cursor(&self) -> TranscriptCursor {
        self.cursor.clone()
    }

    /// Whether the end of the transcript has been reached.
    pub fn is_finished(&self) -> bool {
        self.source.is_none()
    }

    /// Returns the number of invalid rows skipped so far.
    pub fn get_invalid_row_count(&self) -> usize {
        self.invalid_row_count
    }
}

impl Iterator for TurnIterator {
    type Item = Result<TranscriptTurn, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut source = self.source.take()?;
        let turn = loop {
            match source.read_next_turn(&mut self.cursor, &mut self.invalid_row_count) {
                Ok(Some(turn)) if turn.prompt.as_deref().is_some_and(crate::headless::is_headless_prompt) => {
                }
                turn => break turn,
            }
        };
        match turn {
            Ok(Some(_)) => self.source = Some(source),
            Ok(None) => {
                (self.cursor.change_token, self.cursor.read_time) =
                    (Some(self.change_token), Some(self.start_time))
            }
            Err(_) => {}
        }
        turn.map_err(|error| ConfigErrorKind::Io(error).with_path(&self.path)).transpose()
    }
}

/// Returns `text` trimmed, or `None` if it is blank.
fn trim_non_empty(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(String::from)
}

/// Appends `paragraph` unless `text` already ends with it, since hosts record some messages twice.
fn append_paragraph(text: &mut Option<String>, paragraph: Option<String>) {
    match (text, paragraph) {
        (Some(text), Some(paragraph)) if !text.ends_with(&paragraph) => text.extend(["\n\n", &paragraph]),
        (text @ None, paragraph) => *text = paragraph,
        _ => {}
    }
}
