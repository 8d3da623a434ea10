//! The session log format: one entry per line, each starting with a marker for its kind.

use crate::line_endings::normalize_line_endings;
use crate::{Kind, PRIVATE_PLACEHOLDER, blank_private_spans, escape_line};

/// The first marker of each kind is used for output. The others are variants that editors and models produce.
const MARKERS: [(&str, Kind); 13] = [
    ("✓", Kind::Decision),
    ("✔", Kind::Decision),
    ("✅", Kind::Decision),
    ("✗", Kind::Rejected),
    ("✘", Kind::Rejected),
    ("✖", Kind::Rejected),
    ("×", Kind::Rejected),
    ("❌", Kind::Rejected),
    ("!", Kind::Gotcha),
    ("?", Kind::Question),
    (">", Kind::Change),
    ("CONTEXT:", Kind::Constraint),
    (QUESTION_MARKER, Kind::Fact),
];
const QUESTION_MARKER: &str = "Q:";
const ANSWER_MARKER: &str = "A:";

/// Prefixes that preserve the meaning of a marker. Without them, `✗ Redis` would merge with `✓ Redis`.
const KIND_PREFIXES: [(Kind, &str); 3] =
    [(Kind::Rejected, "Rejected: "), (Kind::Question, "Open question: "), (Kind::Change, "Changed: ")];

/// A parsed session log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ParsedSessionLog {
    /// The date in its header.
    pub date: Option<String>,
    /// The time in its header, as `HHMM`.
    pub time: Option<String>,
    /// The block in its header.
    pub block: Option<String>,
    /// The topic in its header.
    pub topic: Option<String>,
    /// The entries, in file order.
    pub lines: Vec<SessionLogLine>,
    /// The numbers of the lines that have no known marker.
    pub unmarked: Vec<usize>,
}

/// A line that starts with a marker, joined with its continuation lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionLogLine {
    /// The one-based number of its first line.
    pub number: usize,
    /// The kind that its marker indicates.
    pub kind: Kind,
    /// The content without the marker, with a kind prefix where the meaning requires one.
    pub text: String,
}

impl ParsedSessionLog {
    /// Parses a session log. Indented lines, and lines after a marker without text, continue the previous one.
    ///
    /// ```
    /// let log = memtext::ParsedSessionLog::parse("✗ Unlimited retries | doubled charges");
    /// assert_eq!(log.lines[0].text, "Rejected: Unlimited retries | doubled charges");
    /// ```
    pub fn parse(text: &str) -> Self {
        let mut log = Self::default();
        let mut under_bare_marker = false;
        for (raw, number) in blank_private_spans(&normalize_line_endings(text)).lines().zip(1..) {
            let line = raw.trim();
            under_bare_marker &= !line.is_empty();
            if line.is_empty() || (log.lines.is_empty() && log.read_header(line)) {
                continue;
            }
            if let Some((kind, content)) = parse_marked_line(line) {
                under_bare_marker = content.is_empty();
                log.lines.push(SessionLogLine { number, kind, text: content.to_owned() });
                continue;
            }
            let continues = under_bare_marker || raw.starts_with([' ', '\t']);
            match (log.lines.last_mut(), strip_marker(ANSWER_MARKER, strip_bullet(line))) {
                (Some(last), Some(answer)) if last.kind == Kind::Fact => {
                    last.text.extend([if last.text.is_empty() { "" } else { " " }, ANSWER_MARKER, answer]);
                }
                (Some(last), _) if continues => {
                    last.text.extend([if last.text.is_empty() { "" } else { " " }, line]);
                }
                _ => log.unmarked.push(number),
            }
        }
        log.lines.retain(|line| !line.text.is_empty() && line.text != PRIVATE_PLACEHOLDER);
        log.lines.iter_mut().for_each(SessionLogLine::finalize_line);
        log
    }

    /// Parses `=DATE BLOCK [TOPIC]=`, `DATE | TOPIC` or `@meta: name=value | ..`. Returns whether `line` matched.
    fn read_header(&mut self, line: &str) -> bool {
        let to_non_empty = |value: &str| Some(value.trim().to_owned()).filter(|value| !value.is_empty());
        if let Some(pairs) = strip_marker("@meta:", line) {
            for (name, value) in pairs.split('|').filter_map(|pair| pair.split_once('=')) {
                match name.trim().to_lowercase().as_str() {
                    "date" => self.date = to_non_empty(value),
                    "time" => self.time = to_non_empty(value),
                    "block" => self.block = to_non_empty(value),
                    "topic" => self.topic = to_non_empty(value),
                    _ => {}
                }
            }
            return true;
        }
        let title = line.trim_matches(['=', '#', ' ']);
        let (date, rest) = title.split_at(title.find([' ', '|']).unwrap_or(title.len()));
        if date.parse::<jiff::civil::Date>().is_err() {
            return false;
        }
        let (block, topic) = rest.split_once(['|', '[']).unwrap_or((rest, ""));
        (self.date, self.block) = (to_non_empty(date), to_non_empty(block));
        self.topic = to_non_empty(topic.trim_end_matches(']'));
        true
    }
}

fn parse_marked_line(line: &str) -> Option<(Kind, &str)> {
    // `![` opens an image.
    let line = Some(strip_bullet(line)).filter(|line| !line.starts_with("!["))?;
    let (kind, content) =
        MARKERS.iter().find_map(|(marker, kind)| Some((*kind, strip_marker(marker, line)?)))?;
    Some((kind, content.trim_start_matches('\u{fe0f}').trim_start()))
}

/// Returns the rest of `line` if it starts with `marker`, ignoring ASCII case.
fn strip_marker<'t>(marker: &str, line: &'t str) -> Option<&'t str> {
    line.split_at_checked(marker.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(marker))
        .map(|(_, rest)| rest)
}

/// Returns `line` without its list bullet or number.
fn strip_bullet(line: &str) -> &str {
    let is_bullet = |word: &str| {
        let number = word.strip_suffix(['.', ')']);
        matches!(word, "-" | "*" | "+" | "•") || number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    line.split_once(char::is_whitespace)
        .filter(|(word, _)| is_bullet(word))
        .map_or(line, |(_, item)| item.trim_start())
}

impl SessionLogLine {
    fn finalize_line(&mut self) {
        if self.kind == Kind::Fact && self.text.contains(&format!(" {ANSWER_MARKER}")) {
            self.text = format!("{QUESTION_MARKER} {}", self.text);
        } else if self.kind == Kind::Fact {
            self.kind = Kind::Question;
        }
        self.text = add_kind_prefix(self.kind, &self.text);
    }
}

fn get_kind_prefix(kind: Kind) -> &'static str {
    KIND_PREFIXES.iter().find(|(entry_kind, _)| *entry_kind == kind).map_or("", |(_, label)| label)
}

/// Returns `text` with the prefix for `kind`, such as `Rejected: `, if `kind` has one and `text` lacks it.
pub fn add_kind_prefix(kind: Kind, text: &str) -> String {
    format!("{}{}", get_kind_prefix(kind), text.trim_prefix(get_kind_prefix(kind)))
}

/// Formats a memory as one escaped session log line. Kinds without a marker use the decision marker.
pub fn format_log_line(kind: Kind, text: &str) -> String {
    let content = escape_line(text.trim_prefix(get_kind_prefix(kind)));
    if kind == Kind::Fact && content.starts_with(QUESTION_MARKER) {
        return content;
    }
    let marker =
        MARKERS.iter().find(|(marker, marker_kind)| *marker_kind == kind && *marker != QUESTION_MARKER);
    format!("{} {content}", marker.unwrap_or(&MARKERS[0]).0)
}
