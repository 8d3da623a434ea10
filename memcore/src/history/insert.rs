//! Inserts turns. Insertion is idempotent across all import methods.

use std::ops::AddAssign;

use jiff::Timestamp;
use redb::ReadableTable;
use serde::Serialize;

use super::private_repetitions::{SpanHashes, hash_private_spans};
use super::schema::{MAX_TURNS, SessionRecord, TurnRecord, get_session_id};
use super::{History, PurgeFilter, sanitize};
use crate::access::WriteTarget;
use crate::project::Project;
use crate::storage::{ReadTables, SESSION_NAMES, SpaceId, TOMBSTONES, TURN_KEYS, WriteTransaction};
use crate::types::{Error, HistoryPolicy, Id, Period, Result, Space, hash_parts, overlaps_range};

/// A turn to be stored.
#[derive(Clone, Debug, Default)]
pub struct NewTurn {
    /// The name of its session.
    pub session: String,
    /// The turn's key within the session. The same key with different text replaces the turn.
    pub key: String,
    /// [`USER`](super::USER), [`ASSISTANT`](super::ASSISTANT) or a name.
    pub speaker: String,
    /// The text. Secrets, `<private>` spans and Memvault's packets are removed.
    pub text: String,
    /// The time of the message.
    pub time: Option<Timestamp>,
    /// The earliest and latest possible time of the message, if `time` is not exact.
    pub time_range: Option<(Timestamp, Timestamp)>,
    /// It is stored already under another key; see [`History::mark_captured`].
    pub is_captured: bool,
    /// The host that ran the session. Only the user can set it: an agent's turns get its own host.
    pub host: Option<String>,
    /// The chat app that it was exported from.
    pub source: Option<String>,
}

impl NewTurn {
    /// A turn of unknown time.
    pub fn new(session: &str, key: &str, speaker: &str, text: &str) -> Self {
        Self {
            session: session.into(),
            key: key.into(),
            speaker: speaker.into(),
            text: text.into(),
            ..Self::default()
        }
    }
}

/// The number of turns with each insertion outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct InsertCounts {
    /// New turns.
    pub added: usize,
    /// Turns whose text has changed, as an answer's does when a turn is continued.
    pub updated: usize,
    /// Turns that were already stored.
    pub duplicate: usize,
    /// Turns of sessions that were deleted.
    pub deleted: usize,
    /// Turns that were skipped because history is off, or was off or paused at their time.
    pub off: usize,
    /// Turns that contain only private spans or text that Memvault generated.
    pub empty: usize,
    /// Turns that were skipped because their session has the maximum number of turns.
    pub over_limit: usize,
}

impl AddAssign for InsertCounts {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.updated += other.updated;
        self.duplicate += other.duplicate;
        self.deleted += other.deleted;
        self.off += other.off;
        self.empty += other.empty;
        self.over_limit += other.over_limit;
    }
}

/// The spaces and policy that apply to inserted turns.
struct Destination<'a> {
    /// New sessions are stored in the first. The others belong to merged projects.
    space_ids: Vec<SpaceId>,
    policy: HistoryPolicy,
    excluded_periods: &'a [Period],
    is_untraced: bool,
}

/// A sanitized turn, whose text is empty if nothing remains, and the hashes of its private spans.
type SanitizedTurn = (NewTurn, SpanHashes);

impl History<'_> {
    /// Stores `turns` in one transaction. Keyword search finds them immediately; embedding is deferred.
    pub fn record_turns(&self, turns: impl IntoIterator<Item = NewTurn>) -> Result<InsertCounts> {
        let mut counts = InsertCounts::default();
        let mut turns: Vec<SanitizedTurn> = turns.into_iter().map(|turn| self.sanitize_turn(turn)).collect();
        counts.empty = turns.iter().filter(|(turn, _)| turn.text.is_empty()).count();
        turns.retain(|(turn, hashes)| !turn.text.is_empty() || !hashes.is_empty());
        if turns.is_empty() {
            return Ok(counts);
        }
        let (destination, now) = (self.resolve_destination()?, self.scope.vault.get_current_time());
        let purge_filter = self.scope.vault.get_store().read(PurgeFilter::load)?;
        for (turn, _) in &mut turns {
            turn.text = purge_filter
                .redact_matches(&turn.text, &destination.space_ids)
                .unwrap_or(std::mem::take(&mut turn.text));
        }
        let latest = self.get_store().store.write(|txn| {
            let mut latest = None;
            for batch in turns.chunk_by(|(a, _), (b, _)| {
                (&a.session, &a.host, &a.source) == (&b.session, &b.host, &b.source)
            }) {
                latest = destination.insert_turns(txn, batch, now, &mut counts)?.or(latest);
            }
            Ok(latest)
        })?;
        // The turns are committed, so a failure to update the pointer must not report them as lost.
        _ = latest.map(|session| self.update_last_session(&session));
        Ok(counts)
    }

    fn sanitize_turn(&self, turn: NewTurn) -> SanitizedTurn {
        let launch = &self.scope.launch;
        let normalize_name = |name: &Option<String>| {
            name.as_deref().map(crate::types::normalize_label).filter(|name| !name.is_empty())
        };
        let hashes = hash_private_spans(&turn.text);
        let sanitized = NewTurn {
            text: sanitize::sanitize_text(&turn.text).unwrap_or_default(),
            session: sanitize::sanitize_name(&turn.session),
            key: sanitize::sanitize_name(&turn.key),
            speaker: sanitize::sanitize_name(&turn.speaker),
            host: normalize_name(if launch.is_user { &turn.host } else { &launch.host }),
            source: normalize_name(&turn.source),
            ..turn
        };
        (sanitized, hashes)
    }

    fn resolve_destination(&self) -> Result<Destination<'_>> {
        let (mut space_ids, mut policy) = self.resolve_space()?;
        if self.is_untraced {
            for project in self.scope.vault.list_projects()? {
                // A session that hooks stored while its directory existed stays in that project.
                if space_ids[0] == SpaceId::UNFILED {
                    space_ids.extend(project.iter_member_ids().map(SpaceId::from_project));
                }
                policy.merge_stricter(project.history);
            }
        }
        Ok(Destination {
            space_ids,
            policy,
            excluded_periods: self.excluded_periods,
            is_untraced: self.is_untraced,
        })
    }

    fn resolve_space(&self) -> Result<(Vec<SpaceId>, HistoryPolicy)> {
        let launch = &self.scope.launch;
        let without_project = |space_id| Ok((vec![space_id], HistoryPolicy::default()));
        // Fails if this host is denied access to the project.
        self.scope.get_project()?;
        let project: Project =
            match (launch.write_target, self.space.filter(|_| launch.is_user), &launch.workspace) {
                (WriteTarget::Nothing, ..) => return Err(Error::ReadOnly),
                (WriteTarget::Personal, ..) | (_, Some(Space::Personal), _) => {
                    return without_project(SpaceId::PERSONAL);
                }
                (_, Some(Space::Unfiled), _) | (_, None, None) => return without_project(SpaceId::UNFILED),
                (_, None | Some(Space::Project), Some(workspace)) => {
                    self.scope.vault.register_project(workspace)?
                }
                _ => return Err(Error::NoProject),
            };
        Ok((project.iter_member_ids().map(SpaceId::from_project).collect(), project.history))
    }
}

impl Destination<'_> {
    /// Inserts `turns`, which belong to one session. Returns that session if its turn count increased.
    fn insert_turns(
        &self,
        txn: &WriteTransaction,
        turns: &[SanitizedTurn],
        now: Timestamp,
        counts: &mut InsertCounts,
    ) -> Result<Option<SessionRecord>> {
        let nonempty = turns.iter().map(|(turn, _)| turn).filter(|turn| !turn.text.is_empty());
        let Some(mut session) = self.resolve_session(txn, &turns[0].0)? else {
            counts.deleted += nonempty.count();
            return Ok(None);
        };
        // Also of excluded turns, since a later turn can repeat their spans.
        turns.iter().try_for_each(|(_, hashes)| session.store_span_hashes(txn, hashes))?;
        let turns_before = session.turns;
        for turn in nonempty {
            let text = session.remove_repetitions(txn, &turn.text)?;
            let key = (session.id.0, hash_parts(&[turn.key.as_bytes()]) as u64);
            let existing_id = txn.get_table(TURN_KEYS)?.get(key)?.map(|id| Id(id.value()));
            let existing = existing_id.map(|id| TurnRecord::get_required(txn, id)).transpose()?;
            if turn.is_captured
                || existing.as_ref().is_some_and(|record| record.is_redacted || record.text == text)
            {
                counts.duplicate += 1;
            } else if self.is_excluded(txn, &session, turn)? {
                counts.off += 1;
            } else if let Some((id, record)) = existing_id.zip(existing) {
                TurnRecord { text, ..record }.insert_into_partition(txn, session.get_partition_id(), id)?;
                counts.updated += 1;
            } else if session.turns == MAX_TURNS {
                counts.over_limit += 1;
            } else {
                append_turn(txn, &mut session, NewTurn { text, ..turn.clone() }, turn.time.unwrap_or(now))?;
                txn.get_table_mut(TURN_KEYS)?.insert(key, session.get_last_turn_id().0)?;
                counts.added += 1;
            }
        }
        if session.turns == turns_before {
            return Ok(None);
        }
        txn.get_table_mut(SESSION_NAMES)?.insert(session.hash_name(session.space_id), session.id.0)?;
        session.save(txn)?;
        Ok(Some(session))
    }

    /// A turn without an exact time can get another estimate when it is read again, so its exclusion is stored.
    fn is_excluded(&self, txn: &WriteTransaction, session: &SessionRecord, turn: &NewTurn) -> Result<bool> {
        let host = turn.host.as_deref();
        let mut periods = self.policy.list_exclusions(host).chain(self.excluded_periods.iter().copied());
        let is_off = self.policy.is_off() || (self.is_untraced && self.policy.excludes_host(host));
        let exact_range = turn.time.map(|time| (time, time));
        let is_in_period = match turn.time_range.or(exact_range) {
            Some(range) => periods.any(|period| overlaps_range(period, range)),
            None => is_off,
        };
        let tombstone =
            hash_parts(&[&session.get_tombstone_key(session.space_id).to_le_bytes(), turn.key.as_bytes()]);
        if is_in_period && (turn.time.is_none() || turn.time_range.is_some()) {
            txn.get_table_mut(TOMBSTONES)?.insert(tombstone, ())?;
        }
        Ok(is_off || is_in_period || txn.get_table(TOMBSTONES)?.get(tombstone)?.is_some())
    }

    /// Returns the session of `turn`, which may be new and not yet stored, or `None` if it was deleted.
    fn resolve_session(&self, txn: &WriteTransaction, turn: &NewTurn) -> Result<Option<SessionRecord>> {
        let mut session = SessionRecord::new(
            self.space_ids[0],
            turn.session.clone(),
            turn.host.clone(),
            turn.source.clone(),
        );
        for space_id in &self.space_ids {
            let existing =
                txn.get_table(SESSION_NAMES)?.get(session.hash_name(*space_id))?.map(|id| Id(id.value()));
            if let Some(id) = existing {
                return SessionRecord::get(txn, id);
            }
            if txn.get_table(TOMBSTONES)?.get(session.get_tombstone_key(*space_id))?.is_some() {
                return Ok(None);
            }
        }
        while SessionRecord::get(txn, session.id)?.is_some() {
            session.id = get_session_id(Id::generate_random());
        }
        Ok(Some(session))
    }
}

fn append_turn(
    txn: &WriteTransaction,
    session: &mut SessionRecord,
    turn: NewTurn,
    time: Timestamp,
) -> Result<()> {
    session.turns += 1;
    (session.started, session.ended) = (session.started.min(time), session.ended.max(time));
    let NewTurn { key, speaker, text, .. } = turn;
    let record = TurnRecord {
        key,
        speaker,
        time,
        text,
        owner: session.get_owner().map(String::from),
        is_redacted: false,
    };
    record.insert_into_partition(txn, session.get_partition_id(), session.get_last_turn_id())
}
