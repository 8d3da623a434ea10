//! OpenCode's sessions, which are rows of one SQLite database.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags};

use super::{TranscriptCursor, TranscriptTurn, TurnSource, line_parsers, packets, trim_non_empty};

/// Each prompt that has changed, or whose answer has, with the time of that change.
const CHANGED_PROMPTS_QUERY: &str = "
    SELECT prompt.id, prompt.session_id, session.directory, prompt.time_created, changed.time
    FROM (SELECT coalesce(data ->> 'parentID', id) AS id, max(time_updated) AS time
          FROM message WHERE time_updated >= ?1 AND json_valid(data) GROUP BY 1) AS changed
    JOIN message AS prompt ON prompt.id = changed.id
    JOIN session ON session.id = prompt.session_id AND session.parent_id IS NULL
    ORDER BY prompt.time_created, prompt.id";
/// The replies in each changed session, oldest first, with their prompt and whether they can be its answer.
const REPLIES_QUERY: &str = "
    SELECT data ->> 'parentID', id, time_created, (data ->> 'finish' = 'tool-calls' OR data ->> 'summary') IS NOT 1
    FROM message
    WHERE session_id IN (SELECT session_id FROM message WHERE time_updated >= ?1)
      AND iif(json_valid(data), data ->> 'parentID', NULL) IS NOT NULL
    ORDER BY time_created, id";
/// A slash command is stored as its expanded template. Memvault's plugin adds the typed text as metadata.
const TEXT_QUERY: &str = "
    SELECT group_concat(coalesce(data ->> '$.metadata.typedText', data ->> 'text'), char(10) ORDER BY id) FROM part
    WHERE message_id = ?1 AND json_valid(data) AND data ->> 'type' = 'text' AND data ->> 'synthetic' IS NOT 1";
/// What a plugin added to a prompt, or to the results of a reply's tools.
const INJECTED_TEXT_QUERY: &str = "
    SELECT group_concat(coalesce(data ->> '$.state.output', iif(data ->> 'synthetic', data ->> 'text', NULL)))
    FROM part WHERE message_id = ?1 AND json_valid(data) AND instr(data, ?2)";

struct Reply {
    id: String,
    time: Option<Timestamp>,
    is_final: bool,
}

pub(super) struct DatabaseReader {
    connection: Connection,
    /// Turns without their text, which is fetched one turn at a time.
    turns: std::vec::IntoIter<rusqlite::Result<TranscriptTurn>>,
    /// Keyed by prompt id.
    replies: HashMap<String, Vec<Reply>>,
    changed: i64,
}

impl DatabaseReader {
    pub(super) fn open(path: &Path, since: i64) -> io::Result<Self> {
        let open = || {
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            let mut changed = since;
            let mut turn = |row: &rusqlite::Row<'_>| {
                changed = changed.max(row.get(4)?);
                Ok(TranscriptTurn {
                    id: row.get(0)?,
                    session: row.get(1)?,
                    cwd: row.get::<_, Option<String>>(2)?.map(Into::into),
                    time: Timestamp::from_millisecond(row.get(3)?).ok(),
                    ..TranscriptTurn::default()
                })
            };
            let turns: Vec<_> = connection
                .prepare(CHANGED_PROMPTS_QUERY)?
                .query_map([since], |row| Ok(turn(row)))?
                .collect::<Result<_, _>>()?;
            let mut replies = HashMap::<_, Vec<_>>::new();
            let parse_reply = |row: &rusqlite::Row<'_>| {
                let time = row.get(2).ok().and_then(|time| Timestamp::from_millisecond(time).ok());
                Some((row.get(0).ok()?, Reply { id: row.get(1).ok()?, time, is_final: row.get(3).ok()? }))
            };
            for row in connection.prepare(REPLIES_QUERY)?.query_map([since], |row| Ok(parse_reply(row)))? {
                if let Some((prompt_id, reply)) = row? {
                    replies.entry(prompt_id).or_default().push(reply);
                }
            }
            rusqlite::Result::Ok(Self { connection, turns: turns.into_iter(), replies, changed })
        };
        open().map_err(|error: rusqlite::Error| io::Error::other(error))
    }

    fn load_text(&self, turn: TranscriptTurn) -> rusqlite::Result<TranscriptTurn> {
        let read_text = |id: Option<&String>| {
            self.connection.query_row(TEXT_QUERY, [id], |row| row.get::<_, Option<String>>(0))
        };
        let replies = turn.id.as_ref().and_then(|id| self.replies.get(id)).map_or(&[][..], Vec::as_slice);
        let answer = replies.last().filter(|reply| reply.is_final);
        let mut injected = String::new();
        for id in turn.id.iter().chain(replies.iter().map(|reply| &reply.id)) {
            injected.extend(self.connection.query_row(INJECTED_TEXT_QUERY, (id, memtext::BEGIN), |row| {
                row.get::<_, Option<String>>(0)
            })?);
        }
        Ok(TranscriptTurn {
            prompt: read_text(turn.id.as_ref())?.as_deref().and_then(line_parsers::extract_user_prompt),
            answer: read_text(answer.map(|reply| &reply.id))?.as_deref().and_then(trim_non_empty),
            answer_time_range: turn.time.zip(answer.and_then(|reply| reply.time)),
            packets: packets::find_in_text(&injected),
            ..turn
        })
    }
}

impl TurnSource for DatabaseReader {
    fn read_next_turn(
        &mut self,
        cursor: &mut TranscriptCursor,
        invalid_row_count: &mut usize,
    ) -> io::Result<Option<TranscriptTurn>> {
        while let Some(turn) = self.turns.next() {
            let turn = match turn.and_then(|turn| self.load_text(turn)) {
                Ok(turn) => turn,
                Err(error @ rusqlite::Error::SqliteFailure(..)) => return Err(io::Error::other(error)),
                // A column of this row has an unexpected type or encoding.
                Err(_) => {
                    *invalid_row_count += 1;
                    continue;
                }
            };
            if turn.prompt.is_some() || turn.answer.is_some() {
                return Ok(Some(turn));
            }
        }
        cursor.changed = self.changed;
        Ok(None)
    }
}
