//! Computes corrections for memories that changed after they were delivered to a session.

use redb::ReadTransaction;

use super::told::Told;
use super::{ChangeCursor, MemoryVersionRef, Packet};
use crate::access::ResolvedScope;
use crate::storage::ReadTables;
use crate::types::{Id, Memory, Result, Status};

/// A memory with a longer supersession chain within one session is treated as withdrawn.
const MAX_SUCCESSORS: usize = 64;

/// Reading this many memories costs about as much as reading a cursor.
const MAX_CHECKED_WITHOUT_CURSOR: usize = 16;

pub(super) enum Correction {
    /// The memory has new text, or was superseded by this one.
    Updated(Box<Memory>),
    Withdrawn,
    RuleRemoved,
}

/// The delivered versions that may have changed. Sets the cursor of `packet` if that has advanced.
pub(super) fn find_candidates(
    txn: &ReadTransaction,
    resolved_scope: &ResolvedScope<'_>,
    delivery_state: &Told,
    packet: &mut Packet,
) -> Result<Vec<MemoryVersionRef>> {
    let delivered_count = delivery_state.iter_versions().len();
    if delivered_count <= MAX_CHECKED_WITHOUT_CURSOR {
        return Ok(delivery_state.iter_versions().collect());
    }
    let current = ChangeCursor::read_current(txn, resolved_scope)?;
    let changed_ids = match &delivery_state.cursor {
        Some(cursor) => cursor.list_changed_ids(txn, &current, delivered_count)?,
        None => None,
    };
    packet.cursor = Some(current).filter(|current| delivery_state.cursor.as_ref() != Some(current));
    let get_delivered = |id| Some(MemoryVersionRef { id, version: delivery_state.get_version(id)? });
    Ok(changed_ids.map_or_else(
        || delivery_state.iter_versions().collect(),
        |ids| ids.into_iter().filter_map(get_delivered).collect(),
    ))
}

/// Returns the correction for `delivered`, if any, and the version to record as delivered with it.
pub(super) fn find_correction(
    txn: &ReadTransaction,
    resolved_scope: &ResolvedScope<'_>,
    delivered: MemoryVersionRef,
    is_for_reader: impl Fn(&Memory) -> bool,
) -> Result<Option<(Correction, MemoryVersionRef)>> {
    let MemoryVersionRef { id, version } = delivered;
    let memory = match txn.get_record(id)? {
        Some(record) if resolved_scope.contains_record(&record) => resolved_scope.to_visible(txn, record)?,
        // The session moved to another project. The delivered version is still valid.
        Some(record) if record.memory.version == version => return Ok(None),
        // An unavailable memory has no version, so `version == id` records that its withdrawal was delivered.
        _ => {
            return Ok(
                (version != id).then_some((Correction::Withdrawn, MemoryVersionRef { id, version: id }))
            );
        }
    };
    if memory.version == version {
        return Ok(None);
    }
    let current_version = MemoryVersionRef::from_memory(&memory);
    let is_applicable_rule = |memory: &Memory| memory.rule.is_some() && is_for_reader(memory);
    let to_correction = |new: Option<Memory>| {
        Some(new.filter(&is_for_reader).map_or(Correction::Withdrawn, |new| Correction::Updated(new.into())))
    };
    let correction = match (memory.status, find_active_version(txn, delivered)?) {
        (Status::Active, Some(previous)) if previous.text == memory.text => {
            (is_applicable_rule(&previous) && !is_applicable_rule(&memory)).then_some(Correction::RuleRemoved)
        }
        (Status::Active, _) => to_correction(Some(memory)),
        (_, None) => None,
        (_, Some(_)) => to_correction(find_active_successor(txn, resolved_scope, memory.replaced_by)?),
    };
    Ok(correction.map(|correction| (correction, current_version)))
}

/// Returns whether `rule` was delivered with the same text and audience. Tags and priority are ignored.
pub(super) fn is_rule_delivered(txn: &ReadTransaction, delivery_state: &Told, rule: &Memory) -> Result<bool> {
    Ok(match delivery_state.get_version(rule.id) {
        None => false,
        Some(version) if version == rule.version => true,
        Some(version) => {
            find_active_version(txn, MemoryVersionRef { id: rule.id, version })?.is_some_and(|previous| {
                let audience = |memory: &Memory| memory.rule.as_ref().map(|rule| rule.audience.clone());
                previous.text == rule.text && audience(&previous) == audience(rule)
            })
        }
    })
}

/// Returns the earlier version `delivered`, if its status was active.
fn find_active_version(txn: &ReadTransaction, delivered: MemoryVersionRef) -> Result<Option<Memory>> {
    let previous =
        txn.list_versions(delivered.id)?.into_iter().find(|earlier| earlier.version == delivered.version);
    Ok(previous.filter(Memory::is_active))
}

fn find_active_successor(
    txn: &ReadTransaction,
    resolved_scope: &ResolvedScope<'_>,
    mut next: Option<Id>,
) -> Result<Option<Memory>> {
    for _ in 0..MAX_SUCCESSORS {
        let Some(record) = next.map_or(Ok(None), |id| txn.get_record(id))? else { break };
        if record.memory.status != Status::Superseded {
            return resolved_scope.find_active_memory(txn, record.memory.id);
        }
        next = record.memory.replaced_by;
    }
    Ok(None)
}
