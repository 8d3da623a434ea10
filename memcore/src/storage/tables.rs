//! The tables of the database. A change to any of them after a release is a new [`FORMAT`].
//!
//! Structured values are JSON, so that a later release can add fields without a migration.

use redb::{Key, ReadTransaction, ReadableTable, TableDefinition, Value, WriteTransaction};
use serde::{Deserialize, Serialize};

use crate::types::{Id, Memory, Result, Space, Status, hash_parts};

/// The newest format that this build reads, and the one that it writes.
pub const FORMAT: u32 = 1;

type Json = &'static [u8];

/// Name to value: the format, the selected model, and whether a purge is unfinished.
pub(crate) const SETTINGS: TableDefinition<&str, Json> = TableDefinition::new("settings");
/// A key in [`SETTINGS`] that gets a new random id whenever a memory is erased or moved to another space.
pub(crate) const LAST_REMOVAL: &str = "last removal";
/// A key in [`SETTINGS`] for the [`REDACTION_VERSION`] that has been applied to every memory.
pub(crate) const REDACTION_SETTING: &str = "redaction rules";
/// Raise it when redaction recognises more, so that stored memories are redacted again.
pub(crate) const REDACTION_VERSION: u32 = 2;
/// Memory id to its [`MemoryRecord`].
pub(crate) const MEMORIES: TableDefinition<u64, Json> = TableDefinition::new("memories");
/// (Memory id, position) to an earlier version.
pub(crate) const VERSIONS: TableDefinition<(u64, u32), Json> = TableDefinition::new("versions");
/// (Partition, sequence number) to (memory id, vector). Each memory has one, reinserted when it changes.
pub(crate) const PARTITION_ENTRIES: TableDefinition<(u64, u64), (u64, &[u8])> = TableDefinition::new("filed");
/// (Partition, sequence number of a removal) to the sequence number of the removed entry.
pub(crate) const REMOVED_ENTRIES: TableDefinition<(u64, u64), u64> = TableDefinition::new("retired");
/// (Hash of space id, block and normalized text, memory id). Edits and restores can create duplicate texts.
pub(crate) const TEXTS: TableDefinition<(u128, u64), ()> = TableDefinition::new("texts");
/// Hash of space id and key to (memory id, hash of the text last written under the key).
pub(crate) const KEYS: TableDefinition<u128, (u64, u128)> = TableDefinition::new("keys");
/// (Index, space id, memory id) for each [`SecondaryIndex`].
pub(crate) const SECONDARY_INDEXES: TableDefinition<(u8, u64, u64), ()> = TableDefinition::new("lists");
/// (Space id, memory id) to (review reason, time in microseconds) for memories pending review.
pub(crate) const REVIEW: TableDefinition<(u64, u64), (u8, i64)> = TableDefinition::new("review");
/// Hashes of purged ids and texts, so that an import does not restore them.
pub(crate) const TOMBSTONES: TableDefinition<u128, ()> = TableDefinition::new("tombstones");
/// Project id to its [`Project`](crate::Project).
pub(crate) const PROJECTS: TableDefinition<u64, Json> = TableDefinition::new("projects");
/// A repository's identifier to its project id.
pub(crate) const PROJECT_IDENTIFIERS: TableDefinition<&str, u64> = TableDefinition::new("signs");
/// (Space id, memory id) to that memory's sync change graph.
pub(crate) const CHANGE_GRAPHS: TableDefinition<(u64, u64), Json> = TableDefinition::new("families");
/// (Space id, change id) for each synced file that need not be read again.
pub(crate) const SYNCED: TableDefinition<(u64, u64), ()> = TableDefinition::new("synced");
/// (Space id, name) to value: the directories enabled for sync, and their last modification times.
pub(crate) const SYNC_SETTINGS: TableDefinition<(u64, &str), Json> = TableDefinition::new("sync settings");
/// In the history: session id to its record.
pub(crate) const SESSIONS: TableDefinition<u64, Json> = TableDefinition::new("sessions");
/// In the history: hash of space id, host and the host's session name to the session's id.
pub(crate) const SESSION_NAMES: TableDefinition<u128, u64> = TableDefinition::new("session names");
/// In the history: turn id to (sequence number, record).
pub(crate) const TURNS: TableDefinition<u64, (u64, Json)> = TableDefinition::new("turns");
/// In the history: (session id, hash of a turn's key) to the turn's id.
pub(crate) const TURN_KEYS: TableDefinition<(u64, u64), u64> = TableDefinition::new("turn keys");
/// In the history: hash of a source's name to its import checkpoint.
pub(crate) const IMPORT_CHECKPOINTS: TableDefinition<u128, &str> = TableDefinition::new("bookmarks");

/// Creates every table in `destination`, with its contents in `source`.
pub(super) fn copy_tables(source: Option<&ReadTransaction>, destination: &WriteTransaction) -> Result<()> {
    copy_table(SETTINGS, source, destination)?;
    copy_table(MEMORIES, source, destination)?;
    copy_table(VERSIONS, source, destination)?;
    copy_table(PARTITION_ENTRIES, source, destination)?;
    copy_table(REMOVED_ENTRIES, source, destination)?;
    copy_table(TEXTS, source, destination)?;
    copy_table(KEYS, source, destination)?;
    copy_table(SECONDARY_INDEXES, source, destination)?;
    copy_table(REVIEW, source, destination)?;
    copy_table(TOMBSTONES, source, destination)?;
    copy_table(CHANGE_GRAPHS, source, destination)?;
    copy_table(SYNCED, source, destination)?;
    copy_table(SYNC_SETTINGS, source, destination)?;
    copy_table(SESSIONS, source, destination)?;
    copy_table(SESSION_NAMES, source, destination)?;
    copy_table(TURNS, source, destination)?;
    copy_table(TURN_KEYS, source, destination)?;
    copy_table(IMPORT_CHECKPOINTS, source, destination)?;
    copy_table(PROJECTS, source, destination)?;
    copy_table(PROJECT_IDENTIFIERS, source, destination)
}

fn copy_table<K: Key + 'static, V: Value + 'static>(
    table: TableDefinition<K, V>,
    source: Option<&ReadTransaction>,
    destination: &WriteTransaction,
) -> Result<()> {
    let mut target = destination.open_table(table)?;
    let Some(source) = source else { return Ok(()) };
    for entry in source.open_table(table)?.iter()? {
        let (key, value) = entry?;
        target.insert(key.value(), value.value())?;
    }
    Ok(())
}

/// The current version of a memory, and its storage location.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct MemoryRecord {
    #[serde(rename = "place")]
    pub space_id: SpaceId,
    /// Its position in its partition. Zero until it is first inserted.
    #[serde(rename = "step")]
    pub sequence_number: u64,
    pub memory: Memory,
    /// The spaces that it was moved from, which a purge must also cover.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "moved_from")]
    pub previous_space_ids: Vec<SpaceId>,
    /// The inherited memory that this is a copy of, until the copy gets a version of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<Id>,
}

impl MemoryRecord {
    /// Creates a record that is not yet inserted.
    pub(crate) fn new(space_id: SpaceId, memory: Memory) -> Self {
        Self { space_id, sequence_number: 0, memory, previous_space_ids: Vec::new(), copy_of: None }
    }

    /// Returns its previous and current space ids.
    pub(crate) fn list_space_ids(&self) -> impl Iterator<Item = SpaceId> {
        self.previous_space_ids.iter().copied().chain([self.space_id])
    }

    pub(crate) fn get_partition(&self) -> PartitionId {
        self.space_id.get_partition(self.memory.status)
    }

    /// Returns whether it belongs in [`SecondaryIndex::Rules`].
    pub(super) fn is_active_rule(&self) -> bool {
        self.memory.is_active() && self.memory.rule.is_some()
    }

    /// Returns its key in [`TEXTS`].
    pub(super) fn get_text_key(&self) -> (u128, u64) {
        (self.space_id.hash_text(self.memory.block.as_deref(), &self.memory.text), self.memory.id.0)
    }
}

/// The numeric id of a space: a project, a group, personal or unfiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct SpaceId(pub u64);

impl SpaceId {
    pub(crate) const PERSONAL: Self = Self(1);
    pub(crate) const UNFILED: Self = Self(2);
    /// Above the bits of an id, so that no project has it.
    const GROUP_BIT: u64 = 1 << 52;

    pub(crate) fn from_project(id: Id) -> Self {
        Self(id.0)
    }

    pub(crate) fn from_group(name: &str) -> Self {
        Self(Self::GROUP_BIT | Id::derive_from_parts(&[name.as_bytes()]).0)
    }

    pub(crate) fn get_space(self) -> Space {
        match self {
            Self::PERSONAL => Space::Personal,
            Self::UNFILED => Space::Unfiled,
            Self(bits) if bits & Self::GROUP_BIT != 0 => Space::Group,
            _ => Space::Project,
        }
    }

    pub(crate) fn get_partition(self, status: Status) -> PartitionId {
        PartitionId(self.0 << 8 | status as u64)
    }

    pub(crate) fn list_partitions(self) -> impl Iterator<Item = PartitionId> {
        Status::ALL.iter().map(move |status| self.get_partition(*status))
    }

    pub(crate) fn hash_text(self, block: Option<&str>, text: &str) -> u128 {
        let normalized = memtext::normalize_text(text);
        hash_parts(&[
            b"text",
            &self.0.to_le_bytes(),
            block.unwrap_or_default().as_bytes(),
            normalized.as_bytes(),
        ])
    }

    pub(crate) fn hash_key(self, key: &str) -> u128 {
        hash_parts(&[b"key", &self.0.to_le_bytes(), key.as_bytes()])
    }
}

/// Identifies the memories of one space and one status. Each partition has its own index, so memories that a
/// search may not return take no result slot, cost no time and do not affect term statistics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PartitionId(pub u64);

impl PartitionId {
    /// The status byte of a history partition.
    const TURNS: u8 = u8::MAX;

    /// Returns the history partition of `space_id`.
    pub(crate) fn for_history(space_id: SpaceId) -> Self {
        Self(space_id.0 << 8 | u64::from(Self::TURNS))
    }
}

/// The small secondary indexes, for memories that must be found without a search.
#[derive(Clone, Copy)]
pub(crate) enum SecondaryIndex {
    Rules = 0,
    /// Memories without a vector from the selected model.
    Unembedded = 1,
}
