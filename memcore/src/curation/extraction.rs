//! Extracts memory suggestions from files and history. Nothing is written until one is accepted.

use std::collections::HashSet;
use std::path::Path;

use memtext::{Kind, Markdown, classify_kind, escape_line, normalize_text};
use serde::Serialize;

use crate::access::{ResolvedScope, Scope};
use crate::storage::{MemoryRecord, ReadTables};
use crate::transfer::ImportItem;
use crate::types::{Id, NewMemory, Result};
use crate::write::{WriteOperation, WriteResult};

/// A shorter sentence lacks context, and a longer one is usually pasted output.
const SENTENCE_BYTES: std::ops::RangeInclusive<usize> = 20..=600;
const RECENT_SESSION_COUNT: usize = 5;
const COMMENT_PREFIXES: [&str; 7] = ["///", "//!", "//", "#", "--", "*", ";"];

/// The source that suggestions are extracted from.
#[derive(Clone, Copy, Debug)]
pub enum ExtractionSource<'a> {
    /// A file that the caller has read. Markdown yields every note; other files yield notable sentences.
    File {
        /// The path within the workspace.
        name: &'a str,
        /// The file's contents.
        text: &'a str,
        /// Whether the file is not shared with the team, so that accepted suggestions are local.
        private: bool,
    },
    /// The session with this session or turn id, or the most recent ones. Accepted suggestions are local.
    History(Option<Id>),
}

/// A text that could become a memory.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MemorySuggestion {
    /// An id derived from `evidence` and `text`.
    pub id: Id,
    /// The text, with secrets redacted.
    pub text: String,
    /// The inferred kind.
    pub kind: Kind,
    /// Where it was found, such as `docs/deploy.md:12`. It becomes the memory's source.
    pub evidence: String,
    #[serde(skip)]
    local: bool,
}

impl MemorySuggestion {
    /// Formats one escaped line with the id, kind, evidence and text.
    pub fn format_line(&self) -> String {
        format!(
            "- [{}] {}, from {}: {}",
            self.id,
            self.kind,
            escape_line(&self.evidence),
            escape_line(&self.text)
        )
    }

    /// Returns `None` if `text` is invalid or would be quarantined.
    fn new(text: &str, kind: Kind, evidence: String) -> Option<Self> {
        let text = ImportItem::try_from(NewMemory::from(text)).ok()?.get_text().to_owned();
        let id = Id::derive_from_parts(&[evidence.as_bytes(), text.as_bytes()]);
        memtext::detect_threat(&text).is_none().then_some(Self { id, text, kind, evidence, local: false })
    }
}

impl Scope {
    /// Returns up to `limit` suggestions from `source` that are not stored yet, in source order.
    pub fn extract_suggestions(
        &self,
        source: ExtractionSource<'_>,
        limit: usize,
    ) -> Result<Vec<MemorySuggestion>> {
        let extracted = match source {
            ExtractionSource::File { name, text, private } => extract_from_file(name, text)
                .into_iter()
                .map(|extracted| MemorySuggestion { local: private, ..extracted })
                .collect(),
            ExtractionSource::History(session) => self.extract_from_history(session)?,
        };
        let blocks = self.list_blocks()?;
        let blocks: Vec<_> = blocks.iter().map(|block| Some(&*block.name)).chain([None]).collect();
        self.vault.get_store().read(|txn| {
            let (resolved_scope, mut seen, mut new_suggestions) =
                (self.resolve_scope(txn)?, HashSet::new(), Vec::new());
            for suggestion in
                extracted.iter().filter(|suggestion| seen.insert(normalize_text(&suggestion.text)))
            {
                if new_suggestions.len() < limit
                    && !is_stored(txn, &resolved_scope, &blocks, &suggestion.text)?
                {
                    new_suggestions.push(suggestion.clone());
                }
            }
            Ok(new_suggestions)
        })
    }

    /// Stores `suggestions` in one transaction.
    pub fn accept_suggestions<'a>(
        &self,
        suggestions: impl IntoIterator<Item = &'a MemorySuggestion>,
        block: Option<&str>,
    ) -> Result<Vec<WriteResult>> {
        self.write_atomically(suggestions.into_iter().map(|suggestion| {
            let MemorySuggestion { text, kind, evidence, local, .. } = suggestion.clone();
            let (kind, source, block) = (Some(kind), Some(evidence), block.map(Into::into));
            WriteOperation::Add(NewMemory { kind, source, block, local, ..text.into() }.into())
        }))
    }

    fn extract_from_history(&self, session: Option<Id>) -> Result<Vec<MemorySuggestion>> {
        let history = self.get_history();
        let sessions = match session {
            Some(id) => vec![history.get_session(id)?],
            None => history.list_sessions(RECENT_SESSION_COUNT)?,
        };
        let mut suggestions = Vec::new();
        for session in sessions {
            for turn in history.read_turns(session.id, 0)?.turns {
                let evidence = format!("history turn {} ({})", turn.id, turn.speaker);
                let outside_code = turn.text.split("```").step_by(2);
                let extracted = outside_code
                    .flat_map(find_notable_sentences)
                    .filter_map(|(sentence, kind)| MemorySuggestion::new(sentence, kind, evidence.clone()));
                suggestions
                    .extend(extracted.map(|suggestion| MemorySuggestion { local: true, ..suggestion }));
            }
        }
        Ok(suggestions)
    }
}

fn is_stored(
    txn: &impl ReadTables,
    resolved_scope: &ResolvedScope<'_>,
    blocks: &[Option<&str>],
    text: &str,
) -> Result<bool> {
    for (space_id, block) in
        resolved_scope.space_ids.iter().flat_map(|space_id| blocks.iter().map(move |block| (space_id, block)))
    {
        let is_visible =
            |record: &MemoryRecord| record.memory.is_active() && resolved_scope.can_read_record(record);
        if txn.find_with_text(*space_id, *block, text, is_visible)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn extract_from_file(name: &str, text: &str) -> Vec<MemorySuggestion> {
    let format_location = |line: usize| format!("{name}:{line}");
    if memtext::is_markdown(Path::new(name)) {
        let notes = Markdown::parse(text).notes.into_iter();
        return notes
            .filter_map(|note| MemorySuggestion::new(&note.text, note.kind, format_location(note.line)))
            .collect();
    }
    let mut suggestions = Vec::new();
    for (line, paragraph) in split_paragraphs(&memtext::blank_private_spans(text)) {
        suggestions.extend(
            find_notable_sentences(&paragraph)
                .filter_map(|(sentence, kind)| MemorySuggestion::new(sentence, kind, format_location(line))),
        );
    }
    suggestions
}

/// Returns each line with its number. Consecutive comment lines are joined, because sentences span them.
fn split_paragraphs(text: &str) -> Vec<(usize, String)> {
    let mut paragraphs: Vec<(usize, String)> = Vec::new();
    let mut in_comment = false;
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        let comment = COMMENT_PREFIXES.iter().find_map(|prefix| line.strip_prefix(prefix));
        match (comment, paragraphs.last_mut()) {
            (Some(content), Some((_, last))) if in_comment => last.extend([" ", content.trim_start()]),
            _ => paragraphs.push((number, comment.unwrap_or(line).to_owned())),
        }
        in_comment = comment.is_some_and(|content| !content.is_empty());
    }
    paragraphs
}

/// Returns the sentences that are persistent requests, or are classified as neither fact nor question.
fn find_notable_sentences(text: &str) -> impl Iterator<Item = (&str, Kind)> {
    let is_prose = |sentence: &&str| {
        SENTENCE_BYTES.contains(&sentence.len()) && !sentence.ends_with([';', '{', ',', '(', ':'])
    };
    memtext::split_sentences(text).filter(is_prose).filter_map(|sentence| match classify_kind(sentence) {
        Kind::Fact if memtext::find_persistent_request(sentence).is_some() => {
            Some((sentence, Kind::Preference))
        }
        Kind::Fact | Kind::Question => None,
        kind => Some((sentence, kind)),
    })
}
