//! Aider's chat history: Markdown with a start time for each session and none for a turn.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::line_parsers::{ParserState, TranscriptEvent};
use super::trim_non_empty;

const SESSION_HEADING: &str = "# aider chat started at ";
/// The commands of Aider 0.86 whose argument is a prompt.
const PROMPT_COMMANDS: [&str; 5] = ["architect", "ask", "code", "context", "help"];
#[rustfmt::skip]
const OTHER_COMMANDS: [&str; 37] = [
    "add", "chat-mode", "clear", "commit", "copy", "copy-context", "diff", "drop", "edit", "editor", "editor-model",
    "exit", "git", "lint", "load", "ls", "map", "map-refresh", "model", "models", "multiline-mode", "paste", "quit",
    "read-only", "reasoning-effort", "report", "reset", "run", "save", "settings", "test", "think-tokens", "tokens",
    "undo", "voice", "weak-model", "web",
];

/// Aider ends its own lines with two spaces, which distinguishes them from an answer's headings and quotes.
pub(super) fn parse_line(line: &str, state: &mut ParserState) -> Option<TranscriptEvent> {
    let line = line.trim_end_matches(['\r', '\n']);
    if let Some(start) = line.strip_prefix(SESSION_HEADING).map(str::trim) {
        state.started = parse_local_time(start);
        state.session = Some(start.replace(' ', "T"));
        state.turns = 0;
        // Like a blank line, it ends the previous session's last prompt.
        return Some(TranscriptEvent::AssistantLine(String::new()));
    }
    match line.strip_suffix("  ").map(|content| (content.strip_prefix("#### "), content.starts_with('>'))) {
        Some((Some(typed), _)) => Some(TranscriptEvent::PromptLine(typed.to_owned())),
        Some((_, true)) => None,
        _ => Some(TranscriptEvent::AssistantLine(line.to_owned())),
    }
}

/// The first line of a prompt, unless it is a command to Aider itself or to the shell.
pub(super) fn parse_prompt(line: &str) -> Option<String> {
    let line = trim_non_empty(line).filter(|line| line != "<blank>" && !line.starts_with('!'))?;
    let Some(command) = line.strip_prefix('/') else { return Some(line) };
    let (name, arguments) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    // Aider accepts any prefix of a command's name.
    let matches_any = |commands: &[&str]| commands.iter().any(|command| command.starts_with(name));
    let is_prompt =
        !matches_any(&OTHER_COMMANDS) && (!arguments.is_empty() || !matches_any(&PROMPT_COMMANDS));
    is_prompt.then_some(line)
}

/// The offset of each session heading from `offset` on, with the end of the second that it names.
pub(super) fn find_session_starts(path: &Path, mut offset: u64) -> io::Result<Vec<(u64, Timestamp)>> {
    const MAX_HEADING_BYTES: u64 = 64;
    let (mut input, mut starts, mut line) = (BufReader::new(File::open(path)?), Vec::new(), Vec::new());
    input.seek(SeekFrom::Start(offset))?;
    while input.by_ref().take(MAX_HEADING_BYTES).read_until(b'\n', &mut line)? > 0 {
        let heading = str::from_utf8(&line).ok().and_then(|line| line.strip_prefix(SESSION_HEADING));
        let time = heading.and_then(|time| parse_local_time(time.trim()));
        let end_of_second = time.and_then(|time| time.checked_add(std::time::Duration::from_secs(1)).ok());
        starts.extend(end_of_second.map(|time| (offset, time)));
        offset += (line.len() + if line.ends_with(b"\n") { 0 } else { input.skip_until(b'\n')? }) as u64;
        line.clear();
    }
    Ok(starts)
}

fn parse_local_time(text: &str) -> Option<Timestamp> {
    TimeZone::system().to_timestamp(text.parse::<DateTime>().ok()?).ok()
}
