//! Removes the conflicts that an earlier version of the detection rules stored and the current one rejects.
//!
//! It only removes links, so a pair that the user kept stays unlinked and a resolved one stays superseded.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use memtext::{Evidence, Relation, Statement};
use redb::ReadableTable;
use serde::{Deserialize, Serialize};

use super::Comparator;
use crate::storage::{MemoryRecord, REVIEW, ReadTables, SpaceId, WriteTransaction};
use crate::sync_state::SyncStateStore;
use crate::types::{Id, Memory, Result};
use crate::vault::Vault;

const CONFLICT_RULES_KEY: &str = "conflict rules";
/// Raise it when a change to the rules makes stored conflicts false.
const RULES_VERSION: u32 = 2;
/// Stored links are rechecked with the maximum cosine, so that the result does not depend on the model.
const LENIENT_COSINE: Option<f32> = Some(1.0);

#[derive(Default, Serialize, Deserialize)]
struct RulesState {
    version: u32,
    /// Version 1 recorded "keep both" only by removing the link. Memories last changed before this time are from it.
    verdicts_recorded_since: Option<Timestamp>,
}

fn read_state(txn: &impl ReadTables) -> Result<RulesState> {
    Ok(txn.get_setting(CONFLICT_RULES_KEY)?.unwrap_or_default())
}

impl Vault {
    /// Applies [`upgrade_conflicts`] to an existing vault, and returns whether that was due.
    pub(crate) fn upgrade_conflicts_if_due(&self) -> Result<bool> {
        let is_due = self.get_store().exists()? && self.get_store().read(read_state)?.version < RULES_VERSION;
        is_due
            .then(|| self.get_store().write(|txn| upgrade_conflicts(txn, || self.get_current_time())))
            .transpose()?;
        Ok(is_due)
    }
}

/// Brings the stored conflicts of every space up to [`RULES_VERSION`], unless they are there already.
pub(crate) fn upgrade_conflicts(txn: &WriteTransaction, get_time: impl FnOnce() -> Timestamp) -> Result<()> {
    let mut state = read_state(txn)?;
    if state.version >= RULES_VERSION {
        return Ok(());
    }
    // Every conflict set has a member in the review queue.
    let read_queued_ids =
        || txn.get_table(REVIEW)?.iter()?.map(|entry| Ok(Id(entry?.0.value().1))).collect::<Result<_>>();
    let mut pending_ids: Vec<Id> = read_queued_ids()?;
    let (mut seen_ids, mut concurrent_edits) = (HashSet::new(), ConcurrentEdits::default());
    while let Some(id) = pending_ids.pop() {
        let Some(record) = txn.get_record(id)?.filter(|_| seen_ids.insert(id)) else { continue };
        pending_ids.extend(record.memory.conflicts.iter().map(|link| link.id));
        // This also updates its entry in the queue.
        txn.update_metadata(&record)?;
        for other_id in list_false_links(txn, &record, &mut concurrent_edits)? {
            txn.remove_link(id, other_id)?;
        }
    }
    if state.version == 0 && !txn.list_partitions()?.is_empty() {
        state.verdicts_recorded_since = Some(get_time());
    }
    txn.set_setting(CONFLICT_RULES_KEY, &RulesState { version: RULES_VERSION, ..state })
}

/// Returns the links of `record` that [`upgrade_conflicts`] would remove, so that read-only hooks hide them.
pub(crate) fn list_outdated_links(txn: &impl ReadTables, record: &MemoryRecord) -> Result<Vec<Id>> {
    if record.memory.conflicts.is_empty() || read_state(txn)?.version >= RULES_VERSION {
        return Ok(Vec::new());
    }
    list_false_links(txn, record, &mut ConcurrentEdits::default())
}

/// Returns whether `newer` and `older` may be unlinked because the user kept both under rules version 1,
/// which detected every contradiction between single claims at write time.
pub(crate) fn may_hide_verdict(
    txn: &impl ReadTables,
    newer: &Memory,
    older: &Memory,
    cosine: Option<f32>,
) -> Result<bool> {
    let last_changed = newer.changed.max(older.changed);
    let evidence = Evidence { cosine, ..Evidence::default() };
    Ok(read_state(txn)?.verdicts_recorded_since.is_some_and(|since| last_changed < since)
        && newer.space == older.space
        && Statement::new(&newer.text).compare_claims(&Statement::new(&older.text), evidence)
            != Relation::Unrelated)
}

fn list_false_links(
    txn: &impl ReadTables,
    record: &MemoryRecord,
    concurrent_edits: &mut ConcurrentEdits,
) -> Result<Vec<Id>> {
    let mut false_ids = Vec::new();
    for conflict in &record.memory.conflicts {
        let Some(other) = txn.get_record(conflict.id)? else { continue };
        let disagrees =
            |newer, older| Comparator::new(newer).find_difference(older, LENIENT_COSINE).is_some();
        let is_true = disagrees(&record.memory, &other.memory)
            || disagrees(&other.memory, &record.memory)
            || concurrent_edits.contains(txn, record, conflict.id)?;
        false_ids.extend((!is_true).then_some(conflict.id));
    }
    Ok(false_ids)
}

/// The pairs that sync linked after concurrent edits of one memory. They conflict regardless of their texts.
#[derive(Default)]
struct ConcurrentEdits(HashMap<SpaceId, HashSet<(Id, Id)>>);

impl ConcurrentEdits {
    fn contains(&mut self, txn: &impl ReadTables, record: &MemoryRecord, other_id: Id) -> Result<bool> {
        if let Entry::Vacant(entry) = self.0.entry(record.space_id) {
            let mut pairs = HashSet::new();
            let state_store =
                SyncStateStore::new(txn, crate::project::list_linked_spaces(txn, record.space_id)?);
            for graph in state_store.list_graphs()? {
                let successors =
                    graph.compute_merged_states().into_iter().flat_map(|resolved| resolved.successors);
                let mut ids = successors
                    .map(|id| state_store.resolve_local_id(&graph, id))
                    .collect::<Result<Vec<_>>>()?;
                ids.extend(graph.members.iter().map(|member| member.local_id));
                pairs.extend(ids.iter().flat_map(|first| ids.iter().map(|second| (*first, *second))));
            }
            entry.insert(pairs);
        }
        Ok(self.0[&record.space_id].contains(&(record.memory.id, other_id)))
    }
}
