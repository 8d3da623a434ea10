//! Applies the current redaction rules to memories that were stored under earlier ones.
//!
//! Each affected memory gets a redacted version. The original stays as an earlier version, which only the user can read.

use jiff::Timestamp;
use redb::ReadableTable;

use crate::storage::{
    KEYS, MEMORIES, MemoryRecord, REDACTION_SETTING, REDACTION_VERSION, ReadTables, WriteTransaction,
    decode_json,
};
use crate::types::{Id, Result};
use crate::vault::Vault;

/// The setting that lists the memories with an unredacted earlier version.
const AFFECTED_IDS: &str = "unredacted versions";
/// The setting that is true until [`Vault::take_redaction_notice`] is called.
const NOTICE_DUE: &str = "redaction notice due";

impl Vault {
    /// Redacts what an earlier release stored, unless that is done already. Returns whether it was due.
    pub fn upgrade_redaction_if_due(&self) -> Result<bool> {
        let is_due =
            self.get_store().exists()? && self.get_store().read(ReadTables::is_redaction_outdated)?;
        is_due
            .then(|| self.get_store().write(|txn| upgrade_redaction(txn, || self.get_current_time())))
            .transpose()?;
        Ok(is_due)
    }

    /// The memories with an earlier version that contains a secret or a `<private>` span. A purge erases it.
    pub fn list_unredacted_ids(&self) -> Result<Vec<Id>> {
        self.get_store().read(|txn| {
            let ids: Vec<Id> = txn.get_setting(AFFECTED_IDS)?.unwrap_or_default();
            let records = ids.into_iter().filter_map(|id| txn.get_record(id).transpose());
            records.map(|record| Ok(record?.memory.id)).collect()
        })
    }

    /// Returns true once after an upgrade has added to [`list_unredacted_ids`](Self::list_unredacted_ids).
    pub fn take_redaction_notice(&self) -> Result<bool> {
        let is_due = self.get_store().read(|txn| txn.get_setting(NOTICE_DUE))? == Some(true);
        is_due.then(|| self.get_store().write(|txn| txn.set_setting(NOTICE_DUE, &false))).transpose()?;
        Ok(is_due)
    }
}

/// Brings the memories of every space up to [`REDACTION_VERSION`], unless they are there already.
pub(super) fn upgrade_redaction(txn: &WriteTransaction, get_time: impl Fn() -> Timestamp) -> Result<()> {
    if !txn.is_redaction_outdated()? {
        return Ok(());
    }
    let mut affected_ids: Vec<Id> = txn.get_setting(AFFECTED_IDS)?.unwrap_or_default();
    let mut records = Vec::new();
    for entry in txn.get_table(MEMORIES)?.iter()? {
        let record: MemoryRecord = decode_json(entry?.1.value())?;
        let mut versions = txn.list_versions(record.memory.id)?.into_iter().chain([record.memory.clone()]);
        if versions.any(|version| version.clone().into_redacted() != version) {
            records.push(record);
        }
    }
    if !records.is_empty() {
        affected_ids.extend(records.iter().map(|record| record.memory.id));
        affected_ids.sort_unstable();
        affected_ids.dedup();
        txn.set_setting(AFFECTED_IDS, &affected_ids)?;
        txn.set_setting(NOTICE_DUE, &true)?;
    }
    records.into_iter().try_for_each(|record| store_redacted_version(txn, record, &get_time))?;
    txn.set_setting(REDACTION_SETTING, &REDACTION_VERSION)
}

fn store_redacted_version(
    txn: &WriteTransaction,
    record: MemoryRecord,
    get_time: impl Fn() -> Timestamp,
) -> Result<()> {
    let original = &record.memory;
    let mut memory = original.clone().into_redacted();
    if memory == *original {
        return Ok(());
    }
    txn.append_version(original)?;
    // A later write with the same key looks it up in its redacted form.
    if let Some((old_key, new_key)) = original.key.as_deref().zip(memory.key.as_deref()) {
        let mut keys = txn.get_table_mut(KEYS)?;
        let owner = keys.remove(record.space_id.hash_key(old_key))?.map(|entry| entry.value());
        if let Some(owner) = owner {
            keys.insert(record.space_id.hash_key(new_key), owner)?;
        }
    }
    (memory.version, memory.parent, memory.changed) =
        (Id::generate_random(), Some(original.version), get_time());
    txn.insert_record(&mut MemoryRecord { memory, ..record }, &[])
}
