//! Assembles turns from an append-only, line-based transcript.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::line_parsers::{self, ParserState, TranscriptEvent};
use super::{
    ObservedPacket, TimeRange, Transcript, TranscriptCursor, TranscriptTurn, TurnSource, aider,
    append_paragraph, packets, trim_non_empty, working_directory,
};
use crate::config::strip_bom;
use crate::host::TranscriptFormat;
use crate::json::MAX_RECORD_BYTES;

/// A longer line is a pasted image or a tool's output, and is skipped without being buffered.
const MAX_LINE_BYTES: u64 = MAX_RECORD_BYTES as u64;
const BUFFER_BYTES: usize = 64 << 10;

/// The offset of the line on which a turn starts, and the parser state before that line.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Position {
    offset: u64,
    /// The checksum of that line, which detects a rewritten file.
    check: u32,
    setting: ParserState,
}

pub(super) struct LineReader {
    format: TranscriptFormat,
    /// The fallback session id, used if no row has one.
    file_name: String,
    input: Box<dyn BufRead>,
    line: Vec<u8>,
    /// The start and end offsets of `line`.
    line_range: (u64, u64),
    state: ParserState,
    current_turn: Option<PartialTurn>,
    /// Packets that were found but not yet returned with a turn.
    packets: Vec<ObservedPacket>,
    /// Bounds on the time of the unread rows, for turns without timestamps.
    unread_time_range: TimeRange,
    /// The offset and start time of each Aider session. The lines before one are older than it.
    session_starts: Vec<(u64, Timestamp)>,
}

/// The unfinished turn that the latest lines belong to.
struct PartialTurn {
    start: Position,
    turn: TranscriptTurn,
    /// The model's text since its last tool call.
    pending_answer: Option<String>,
    /// The times of the last rows that added to the prompt, and to the turn.
    prompt_end_time: Option<Timestamp>,
    end_time: Option<Timestamp>,
}

impl PartialTurn {
    fn commit_answer(&mut self) {
        append_paragraph(
            &mut self.turn.answer,
            self.pending_answer.take().as_deref().and_then(trim_non_empty),
        );
    }
}

impl LineReader {
    pub(super) fn open(transcript: &Transcript, cursor: &TranscriptCursor) -> io::Result<Self> {
        let mut reader = Self::resume_reading(transcript, &cursor.position)?;
        let modified = transcript.get_modification_time()?.try_into().unwrap_or(Timestamp::MAX);
        let earliest = cursor.read_time.unwrap_or_else(|| transcript.get_creation_time());
        reader.unread_time_range = (earliest.min(modified), modified);
        if transcript.format == TranscriptFormat::Aider {
            // The file can be a copy, so the sessions' own start times replace its creation time.
            reader.unread_time_range.0 = cursor.read_time.unwrap_or(Timestamp::MIN).min(modified);
            reader.session_starts = aider::find_session_starts(&transcript.path, reader.line_range.0)?;
        }
        Ok(reader)
    }

    fn resume_reading(transcript: &Transcript, position: &Position) -> io::Result<Self> {
        if position.offset > 0 {
            let resumed = Self::open_at_offset(transcript, position.offset, position.setting.clone())?;
            if let Some(reader) = resumed.filter(|reader| compute_checksum(&reader.line) == position.check) {
                return Ok(reader);
            }
        }
        let state = ParserState {
            cwd: working_directory::find_working_directory(transcript),
            ..ParserState::default()
        };
        Self::open_at_offset(transcript, 0, state)?.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    /// `None` if the file ends before `offset`.
    fn open_at_offset(transcript: &Transcript, offset: u64, state: ParserState) -> io::Result<Option<Self>> {
        let mut file = BufReader::with_capacity(BUFFER_BYTES, File::open(&transcript.path)?);
        let input: Box<dyn BufRead> = match transcript.format {
            #[cfg(feature = "archives")]
            TranscriptFormat::Dsh
                if transcript.path.extension().is_some_and(|extension| extension != "jsonl") =>
            {
                let limit = super::decompression_limit::DecompressionLimit::for_file(&transcript.path)?;
                let mut text = BufReader::new(super::frames::ZstdFrameReader::new(file, limit));
                if io::copy(&mut text.by_ref().take(offset), &mut io::sink())? < offset {
                    return Ok(None);
                }
                Box::new(text)
            }
            _ => {
                file.seek(SeekFrom::Start(offset))?;
                Box::new(file)
            }
        };
        let file_name = transcript.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (format, line_range) = (transcript.format, (offset, offset));
        let mut reader = Self {
            format,
            file_name,
            input,
            line: Vec::new(),
            line_range,
            state,
            current_turn: None,
            packets: Vec::new(),
            unread_time_range: (Timestamp::MIN, Timestamp::MAX),
            session_starts: Vec::new(),
        };
        reader.read_next_line()?;
        Ok(Some(reader))
    }

    /// Reads the next line, which is empty at the end.
    fn read_next_line(&mut self) -> io::Result<()> {
        self.line.clear();
        let mut length = self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)? as u64;
        if length == MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
            length += self.input.skip_until(b'\n')? as u64;
            self.line = b"\n".to_vec();
        }
        self.line_range = (self.line_range.1, self.line_range.1 + length);
        Ok(())
    }

    /// Applies `event`, and returns the turn that it ends, if any.
    fn apply_event(&mut self, event: TranscriptEvent, time: Option<Timestamp>) -> Option<PartialTurn> {
        match (event, &mut self.current_turn) {
            // Another prompt in the same turn: the user steered it, or a hook continued it.
            (TranscriptEvent::Prompt { id, text }, Some(current))
                if id.is_some() && id == current.turn.id =>
            {
                current.commit_answer();
                current.prompt_end_time = current.prompt_end_time.max(text.as_ref().and(time));
                append_paragraph(&mut current.turn.prompt, text);
            }
            (TranscriptEvent::QueuedPrompt(text), Some(current)) => {
                current.commit_answer();
                current.turn.queued_prompts.push((time, text));
            }
            (TranscriptEvent::PromptLine(line), Some(PartialTurn { turn, pending_answer: None, .. })) => {
                turn.prompt.iter_mut().for_each(|prompt| prompt.extend(["\n", &line]));
            }
            (TranscriptEvent::PromptLine(line), _) => {
                let time = self.state.started;
                return self.begin_turn(TranscriptTurn {
                    time,
                    prompt: aider::parse_prompt(&line),
                    ..TranscriptTurn::default()
                });
            }
            (TranscriptEvent::Prompt { id, text }, _) => {
                return self.begin_turn(TranscriptTurn {
                    id,
                    time,
                    prompt: text,
                    ..TranscriptTurn::default()
                });
            }
            (TranscriptEvent::AssistantText(text), Some(current)) => {
                (current.pending_answer, current.end_time) = (Some(text), time)
            }
            (TranscriptEvent::AssistantLine(line), Some(current)) => {
                current.pending_answer.get_or_insert_default().extend([&line, "\n"])
            }
            (TranscriptEvent::ToolCall, Some(current)) => current.pending_answer = None,
            (_, None) => {}
        }
        None
    }

    fn begin_turn(&mut self, turn: TranscriptTurn) -> Option<PartialTurn> {
        let start = Position {
            offset: self.line_range.0,
            check: compute_checksum(&self.line),
            setting: self.state.clone(),
        };
        self.state.turns += 1;
        let ParserState { session, cwd, turns: number, .. } = self.state.clone();
        let session = session.unwrap_or_else(|| self.file_name.clone());
        let turn = TranscriptTurn { session, number, cwd, ..turn };
        self.current_turn.replace(PartialTurn {
            start,
            turn,
            pending_answer: None,
            prompt_end_time: None,
            end_time: None,
        })
    }

    fn set_time_ranges(&self, ended: &mut PartialTurn) {
        let (earliest, latest) = self.unread_time_range;
        let (start, prompt_end) = match ended.turn.time {
            Some(time) if self.format != TranscriptFormat::Aider => {
                (time, ended.prompt_end_time.unwrap_or(time))
            }
            session_start => {
                let index = self.session_starts.partition_point(|(offset, _)| *offset < ended.start.offset);
                let latest = self.session_starts.get(index).map_or(latest, |(_, time)| *time);
                (session_start.unwrap_or(earliest).max(earliest).min(latest), latest)
            }
        };
        ended.turn.prompt_time_range = Some((start, prompt_end));
        ended.turn.answer_time_range = Some((start, prompt_end.max(ended.end_time.unwrap_or(start))));
    }
}

impl TurnSource for LineReader {
    fn read_next_turn(
        &mut self,
        cursor: &mut TranscriptCursor,
        invalid_row_count: &mut usize,
    ) -> io::Result<Option<TranscriptTurn>> {
        loop {
            let ended = if self.line.is_empty() || self.state.subagent {
                let Some(last) = self.current_turn.take() else { return Ok(None) };
                Some(last)
            } else {
                let line = String::from_utf8_lossy(&self.line);
                let event = line_parsers::parse_line(self.format, strip_bom(&line), &mut self.state);
                // A line without a newline is still being written.
                *invalid_row_count += usize::from(event.is_err() && self.line.ends_with(b"\n"));
                let ended = event.ok().flatten().and_then(|(event, time)| self.apply_event(event, time));
                self.packets.extend(packets::find_in_line(self.format, &self.line));
                self.read_next_line()?;
                ended
            };
            let Some(mut ended) = ended else { continue };
            ended.commit_answer();
            self.set_time_ranges(&mut ended);
            cursor.position = self.current_turn.as_ref().map_or(ended.start, |current| current.start.clone());
            if ended.turn.prompt.is_some()
                || ended.turn.answer.is_some()
                || !ended.turn.queued_prompts.is_empty()
            {
                return Ok(Some(TranscriptTurn { packets: std::mem::take(&mut self.packets), ..ended.turn }));
            }
        }
    }
}

fn compute_checksum(line: &[u8]) -> u32 {
    crc32fast::hash(line.trim_ascii_end())
}
