//! Withdraws sessions from agents, or erases them from all files.

use std::collections::HashMap;

use redb::ReadableTable;

use super::schema::{SessionRecord, TurnRecord, get_session_id, get_turn_id_range};
use super::{History, PurgeFilter, Session};
use crate::access::WriteTarget;
use crate::storage::{
    IMPORT_CHECKPOINTS, ReadTables, SESSION_NAMES, SESSIONS, SpaceId, TOMBSTONES, TURN_KEYS, TURNS,
    WriteTransaction, decode_json,
};
use crate::types::{Error, Id, Result};
use crate::vault::HistoryStore;

impl History<'_> {
    /// Deletes the sessions with these session or turn `ids`, and returns their previous state.
    ///
    /// For the user, this erases them from all files and prevents their reimport. For a model, it only
    /// withdraws them from all agents until the user erases or [restores](Self::restore_session) them.
    pub fn delete_sessions(&self, ids: &[Id]) -> Result<Vec<Session>> {
        if self.scope.launch.write_target == WriteTarget::Nothing {
            return Err(Error::ReadOnly);
        }
        let mut sessions = ids.iter().map(|id| self.get_session(*id)).collect::<Result<Vec<_>>>()?;
        sessions.sort_by_key(|session| session.id);
        sessions.dedup();
        let launch = &self.scope.launch;
        if let Some(other) =
            sessions.iter().find(|session| !launch.is_user && session.space != launch.get_default_space())
        {
            return Err(Error::ReadOnlySession { id: other.id, space: other.space });
        }
        let ids: Vec<Id> = sessions.iter().map(|session| session.id).collect();
        self.get_store().remove_last_session_files(&ids)?;
        if self.scope.launch.is_user {
            self.get_store().write_and_vacuum(|txn| ids.iter().try_for_each(|id| erase_session(txn, *id)))?;
        } else {
            self.set_withdrawn(&ids, true)?;
        }
        Ok(sessions)
    }

    /// Makes the withdrawn session `id` readable by agents again. Requires the user's permissions.
    pub fn restore_session(&self, id: Id) -> Result<Session> {
        self.scope.require_user("restore a session")?;
        self.set_withdrawn(&[id], false)?;
        self.get_session(id)
    }

    fn set_withdrawn(&self, ids: &[Id], withdrawn: bool) -> Result<()> {
        let access = self.resolve_access()?;
        self.get_store().store.write(|txn| {
            ids.iter()
                .try_for_each(|id| SessionRecord { withdrawn, ..access.get_session(txn, *id)? }.save(txn))
        })
    }
}

impl HistoryStore {
    /// Erases every session in `space_ids`.
    pub(crate) fn purge_spaces(&self, space_ids: &[SpaceId]) -> Result<()> {
        if !self.directory.exists() {
            return Ok(());
        }
        self.write_and_vacuum(|txn| {
            let sessions = SessionRecord::load_all(txn)?
                .into_iter()
                .filter(|session| space_ids.contains(&session.space_id));
            let ids: Vec<Id> = sessions.map(|session| session.id).collect();
            self.remove_last_session_files(&ids)?;
            // Checkpoints contain paths and have no project, so all are removed. Reimporting is idempotent.
            txn.get_table_mut(IMPORT_CHECKPOINTS)?.retain(|_, _| false)?;
            ids.iter().try_for_each(|id| erase_session(txn, *id))
        })
    }

    /// Redacts the texts of `filter` from every turn in their spaces that contains one verbatim.
    pub(crate) fn redact_purged_text(&self, filter: &PurgeFilter) -> Result<()> {
        self.remove_pending_prompts()?;
        if !self.store.exists()? {
            return Ok(());
        }
        // Vacuum even if no turn matches: a free page may hold a replaced turn or an interrupted write.
        self.write_and_vacuum(|txn| {
            // Scan inside the write transaction: if a writer was killed during its commit, redb hides that
            // commit from readers until the next write recovers it.
            let mut matching_ids = Vec::new();
            let sessions = SessionRecord::load_all(txn)?;
            let space_ids: HashMap<Id, SpaceId> =
                sessions.iter().map(|session| (session.id, session.space_id)).collect();
            for entry in txn.get_table(TURNS)?.iter()? {
                let (id, stored) = entry?;
                let (id, record) = (Id(id.value()), decode_json::<TurnRecord>(stored.value().1)?);
                let space_id = space_ids.get(&get_session_id(id)).copied();
                matching_ids.extend(filter.redact_matches(&record.text, space_id.as_slice()).map(|_| id));
            }
            for id in matching_ids {
                let Some(session) = SessionRecord::get(txn, id)? else { continue };
                let record = TurnRecord::get_required(txn, id)?;
                if let Some(text) = filter.redact_matches(&record.text, &[session.space_id]) {
                    TurnRecord { text, is_redacted: true, ..record }.insert_into_partition(
                        txn,
                        session.get_partition_id(),
                        id,
                    )?;
                }
            }
            Ok(())
        })
    }
}

pub(super) fn erase_session(txn: &WriteTransaction, id: Id) -> Result<()> {
    let Some(session) = SessionRecord::get(txn, id)? else { return Ok(()) };
    let mut sequence_numbers = Vec::new();
    txn.get_table_mut(TURNS)?.retain_in(
        get_turn_id_range(id, 0, usize::MAX),
        |_, (sequence_number, _)| {
            sequence_numbers.push(sequence_number);
            false
        },
    )?;
    sequence_numbers.into_iter().try_for_each(|sequence_number| {
        txn.remove_from_partition(session.get_partition_id(), sequence_number)
    })?;
    txn.get_table_mut(TURN_KEYS)?.retain_in((id.0, 0)..=(id.0, u64::MAX), |_, _| false)?;
    txn.get_table_mut(TOMBSTONES)?.retain_in(session.get_span_hash_keys(), |_, ()| false)?;
    txn.get_table_mut(SESSIONS)?.remove(id.0)?;
    txn.get_table_mut(SESSION_NAMES)?.remove(session.hash_name(session.space_id))?;
    txn.get_table_mut(TOMBSTONES)?.insert(session.get_tombstone_key(session.space_id), ())?;
    Ok(())
}
