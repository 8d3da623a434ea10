//! Reapplies history deletions to a restored backup.

use std::collections::HashSet;

use redb::ReadableTable;

use super::erase::erase_session;
use super::schema::SessionRecord;
use crate::storage::{ReadTables, TOMBSTONES};
use crate::types::Result;
use crate::vault::HistoryStore;

/// The deleted and withdrawn sessions of a history, with its excluded turns and span hashes.
pub(crate) struct Deletions {
    tombstones: HashSet<u128>,
    withdrawn_sessions: HashSet<u128>,
}

impl HistoryStore {
    pub(crate) fn read_deletions(&self) -> Result<Deletions> {
        self.store.read(|txn| {
            let withdrawn = SessionRecord::load_all(txn)?.into_iter().filter(|session| session.withdrawn);
            Ok(Deletions {
                tombstones: txn
                    .get_table(TOMBSTONES)?
                    .iter()?
                    .map(|row| Ok(row?.0.value()))
                    .collect::<Result<_>>()?,
                withdrawn_sessions: withdrawn.map(|session| session.hash_name(session.space_id)).collect(),
            })
        })
    }

    /// Applies the `deletions` of another history to this one, which has no index yet. Returns the erased turn count.
    pub(crate) fn apply_deletions(&self, deletions: &Deletions) -> Result<usize> {
        let deleted_sessions = self.store.write(|txn| {
            for tombstone in &deletions.tombstones {
                txn.get_table_mut(TOMBSTONES)?.insert(tombstone, ())?;
            }
            let mut deleted_sessions = Vec::new();
            for session in SessionRecord::load_all(txn)? {
                if deletions.tombstones.contains(&session.get_tombstone_key(session.space_id)) {
                    deleted_sessions.push(session);
                } else if deletions.withdrawn_sessions.contains(&session.hash_name(session.space_id)) {
                    SessionRecord { withdrawn: true, ..session }.save(txn)?;
                }
            }
            Ok(deleted_sessions)
        })?;
        if !deleted_sessions.is_empty() {
            self.store.write_and_vacuum(
                |txn| deleted_sessions.iter().try_for_each(|session| erase_session(txn, session.id)),
                || Ok(()),
            )?;
        }
        Ok(deleted_sessions.iter().map(|session| session.turns as usize).sum())
    }
}
