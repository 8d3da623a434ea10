//! The stored forms of sessions and turns.
//!
//! A turn's id is its session's id plus its position. A session's turns are therefore contiguous and ordered
//! in the database, and neighbors have adjacent ids.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use redb::ReadableTable;
use serde::{Deserialize, Serialize};

use super::{ASSISTANT, Turn, USER};
use crate::storage::{
    PartitionId, ReadTables, SESSIONS, SpaceId, TURNS, WriteTransaction, decode_json, encode_json,
};
use crate::types::{Error, Id, Result, hash_parts};

/// The bit mask of the last four characters of an id.
pub(super) const MAX_TURNS: u64 = (1 << 20) - 1;

pub(super) fn get_session_id(id: Id) -> Id {
    Id(id.0 & !MAX_TURNS)
}

/// Returns the id range from `before` turns before `id` to `after` turns after it, within its session.
pub(super) fn get_turn_id_range(id: Id, before: usize, after: usize) -> RangeInclusive<u64> {
    let Id(session) = get_session_id(id);
    id.0.saturating_sub(before as u64).max(session + 1)
        ..=id.0.saturating_add(after as u64).min(session + MAX_TURNS)
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SessionRecord {
    pub id: Id,
    #[serde(rename = "place")]
    pub space_id: SpaceId,
    pub name: String,
    pub host: Option<String>,
    pub source: Option<String>,
    pub started: Timestamp,
    pub ended: Timestamp,
    pub turns: u64,
    pub withdrawn: bool,
}

impl SessionRecord {
    /// A session without turns, with a random id.
    pub(super) fn new(space_id: SpaceId, name: String, host: Option<String>, source: Option<String>) -> Self {
        let (id, started, ended) = (get_session_id(Id::generate_random()), Timestamp::MAX, Timestamp::MIN);
        Self { id, space_id, name, host, source, started, ended, turns: 0, withdrawn: false }
    }

    /// Returns the session with the session or turn id `id`.
    pub(super) fn get(txn: &impl ReadTables, id: Id) -> Result<Option<Self>> {
        txn.get_table(SESSIONS)?.get(get_session_id(id).0)?.map(|json| decode_json(json.value())).transpose()
    }

    pub(super) fn load_all(txn: &impl ReadTables) -> Result<Vec<Self>> {
        txn.get_table(SESSIONS)?.iter()?.map(|entry| decode_json(entry?.1.value())).collect()
    }

    pub(super) fn save(&self, txn: &WriteTransaction) -> Result<()> {
        txn.get_table_mut(SESSIONS)?.insert(self.id.0, encode_json(self).as_slice())?;
        Ok(())
    }

    pub(super) fn get_partition_id(&self) -> PartitionId {
        PartitionId::for_history(self.space_id)
    }

    pub(super) fn get_last_turn_id(&self) -> Id {
        Id(self.id.0 + self.turns)
    }

    /// Returns the only host that may read it while history is not shared. Only unfiled chat exports are
    /// owned by their source.
    pub(super) fn get_owner(&self) -> Option<&str> {
        self.host.as_deref().or(self.source.as_deref().filter(|_| self.space_id == SpaceId::UNFILED))
    }

    /// Returns the lookup key: a hash of `space_id`, the host or source, and the session's name.
    pub(super) fn hash_name(&self, space_id: SpaceId) -> u128 {
        let origin = self.host.as_ref().or(self.source.as_ref()).map_or("", String::as_str);
        hash_parts(&[b"session", &space_id.0.to_le_bytes(), origin.as_bytes(), self.name.as_bytes()])
    }

    /// Returns the key that marks it as deleted. For a host's session, the key is the same in every project.
    pub(super) fn get_tombstone_key(&self, space_id: SpaceId) -> u128 {
        self.hash_name(if self.host.is_some() { SpaceId::UNFILED } else { space_id })
    }

    pub(super) fn build_turn(&self, id: Id, TurnRecord { key, speaker, time, text, .. }: TurnRecord) -> Turn {
        let (session, host, source) = (self.name.clone(), self.host.clone(), self.source.clone());
        Turn { id, key, session, session_id: self.id, host, source, speaker, time, text }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TurnRecord {
    pub key: String,
    pub speaker: String,
    pub time: Timestamp,
    pub text: String,
    /// A copy of the session's owner, so that indexing reads no other record.
    pub owner: Option<String>,
    /// Whether purged text was redacted from it. If so, a reimport must not overwrite it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[serde(rename = "blanked")]
    pub is_redacted: bool,
}

impl TurnRecord {
    /// Returns turn `id`, which another table references. A missing turn is a corruption error.
    pub(crate) fn get_required(txn: &impl ReadTables, id: Id) -> Result<Self> {
        let table = txn.get_table(TURNS)?;
        let entry = table
            .get(id.0)?
            .ok_or_else(|| Error::from_corruption(format!("turn {id} is listed but missing")))?;
        decode_json(entry.value().1)
    }

    /// Prefixes `text` with the speaker for indexing and embedding, unless the speaker is only a role.
    pub(crate) fn add_speaker_prefix<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match &*self.speaker {
            "" | USER | ASSISTANT => text.into(),
            name => format!("{name}: {text}").into(),
        }
    }

    /// Appends the turn to `partition`, replacing any existing turn with this `id`.
    pub(super) fn insert_into_partition(
        &self,
        txn: &WriteTransaction,
        partition: PartitionId,
        id: Id,
    ) -> Result<()> {
        let sequence_number = txn.append_to_partition(partition, id, &[])?;
        let previous = txn
            .get_table_mut(TURNS)?
            .insert(id.0, (sequence_number, encode_json(self).as_slice()))?
            .map(|old| old.value().0);
        previous.map_or(Ok(()), |sequence_number| txn.remove_from_partition(partition, sequence_number))
    }
}
