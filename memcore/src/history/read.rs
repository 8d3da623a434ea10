//! Lists sessions and reads their turns.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use redb::ReadableTable;

use super::schema::{SessionRecord, TurnRecord, get_session_id, get_turn_id_range};
use super::{History, HistoryAccess, Session, Turn};
use crate::storage::{ReadTables, SpaceId, TURNS, decode_json};
use crate::types::{Error, Id, Result};

const PREVIEW_BYTES: usize = 120;

/// Consecutive turns of a session.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct TurnRange {
    /// The session that contains the turns.
    pub session: Session,
    /// The turns, in order.
    pub turns: Vec<Turn>,
    /// The turn before the first, if there is one.
    pub previous: Option<Id>,
    /// The turn after the last, if there is one.
    pub next: Option<Id>,
}

impl History<'_> {
    /// Up to `limit` sessions, the latest first.
    pub fn list_sessions(&self, limit: usize) -> Result<Vec<Session>> {
        let access = self.resolve_access()?;
        self.get_store().store.read(|txn| {
            let mut sessions = SessionRecord::load_all(txn)?;
            sessions.retain(|session| access.can_read_session(session));
            sessions.sort_by(|a, b| (Reverse(a.ended), &a.name).cmp(&(Reverse(b.ended), &b.name)));
            sessions.iter().take(limit).map(|session| access.describe_session(txn, session)).collect()
        })
    }

    /// Returns the session with the session or turn id `id`.
    pub fn get_session(&self, id: Id) -> Result<Session> {
        let access = self.resolve_access()?;
        self.get_store().store.read(|txn| access.describe_session(txn, &access.get_session(txn, id)?))
    }

    /// Returns turn `id` and `neighbor_count` turns on each side or, for a session id, all its turns.
    pub fn read_turns(&self, id: Id, neighbor_count: usize) -> Result<TurnRange> {
        self.read_range(
            id,
            get_turn_id_range(
                id,
                neighbor_count,
                if id == get_session_id(id) { usize::MAX } else { neighbor_count },
            ),
        )
    }

    /// Returns up to `count` turns, at least one, starting at turn `id` or at the start of session `id`.
    pub fn read_turns_from(&self, id: Id, count: usize) -> Result<TurnRange> {
        let first = Id(*get_turn_id_range(id, 0, 0).start());
        self.read_range(id, get_turn_id_range(first, 0, count.saturating_sub(1)))
    }

    fn read_range(&self, id: Id, ids: RangeInclusive<u64>) -> Result<TurnRange> {
        let access = self.resolve_access()?;
        self.get_store().store.read(|txn| {
            let session = access.get_session(txn, id)?;
            let previous = Some(Id(ids.start() - 1)).filter(|id| *id > session.id);
            let next = Some(Id(ids.end() + 1)).filter(|id| *id <= session.get_last_turn_id());
            let mut turns = Vec::new();
            for entry in txn.get_table(TURNS)?.range(ids)? {
                let (id, stored) = entry?;
                turns.push(
                    session
                        .build_turn(Id(id.value()), access.withhold_threats(decode_json(stored.value().1)?)),
                );
            }
            Ok(TurnRange { session: access.describe_session(txn, &session)?, turns, previous, next })
        })
    }
}

impl HistoryAccess<'_> {
    /// An inaccessible `id` is reported as not found. The user can always read an unfiled session by id.
    pub(super) fn get_session(&self, txn: &impl ReadTables, id: Id) -> Result<SessionRecord> {
        let is_accessible = |session: &SessionRecord| {
            id <= session.get_last_turn_id()
                && (self.can_read_session(session) || (self.is_user && session.space_id == SpaceId::UNFILED))
        };
        SessionRecord::get(txn, id)?.filter(is_accessible).ok_or(Error::NotInHistory { id })
    }

    /// For a model, replaces the text of `record` if it would quarantine a memory.
    pub(super) fn withhold_threats(&self, record: TurnRecord) -> TurnRecord {
        // The turn may have been stored under earlier redaction rules.
        let record = TurnRecord { text: memtext::redact_content(&record.text).into_owned(), ..record };
        match (!self.is_user).then(|| memtext::detect_threat(&record.text)).flatten() {
            Some(threat) => TurnRecord { text: format!("[withheld: {threat}]"), ..record },
            None => record,
        }
    }

    pub(super) fn describe_session(&self, txn: &impl ReadTables, session: &SessionRecord) -> Result<Session> {
        let SessionRecord { id, space_id, name, host, source, started, ended, turns, withdrawn } =
            session.clone();
        let first = self.withhold_threats(TurnRecord::get_required(txn, Id(id.0 + 1))?);
        let opening = memtext::truncate_text(&first.text, PREVIEW_BYTES).into_owned();
        Ok(Session {
            id,
            name,
            host,
            source,
            space: space_id.get_space(),
            started,
            ended,
            turns: turns as usize,
            opening,
            withdrawn,
        })
    }
}
