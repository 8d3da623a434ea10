//! Merges a set of changes into memory states.
//!
//! The result depends only on the set, so vaults that import the same files converge in any order.
//! A *head* is a change that is no other's ancestor. Of a memory's heads, one keeps the memory's id,
//! and each other head with a different text becomes a concurrent version with a new id.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::change::{Change, SyncedState};
use crate::storage::encode_json;
use crate::types::Id;

/// Changes by id.
pub(crate) type Changes = BTreeMap<Id, Change>;

type ChangeEntry<'a> = (Id, &'a Change);

/// The merge result for one memory.
pub(crate) struct MergedState {
    pub id: Id,
    /// The merged heads, the winning one first.
    pub heads: Vec<Id>,
    /// The winning head, with the other heads' changes to fields other than the text.
    pub change: Change,
    /// For a superseded or deleted memory, the change with its last text.
    pub last_text_change: Option<Change>,
    /// For a concurrent version, the memory that kept the id.
    pub concurrent_with: Option<Id>,
    /// The successors that any of its heads names.
    pub successors: Vec<Id>,
}

impl MergedState {
    /// Returns a hash that changes whenever the merged state does.
    pub(crate) fn compute_hash(&self) -> Id {
        Id::derive_from_parts(&[&encode_json(&self.change.state), &encode_json(&self.last_text_change)])
    }

    /// Returns the change that provides the memory's text, if there is one.
    pub(crate) fn get_text_change(&self) -> Option<&Change> {
        self.change.get_fields().map(|_| &self.change).or(self.last_text_change.as_ref())
    }
}

pub(crate) fn iter_heads(changes: &Changes) -> impl Iterator<Item = ChangeEntry<'_>> {
    let ancestors: BTreeSet<Id> = changes.values().flat_map(|change| &change.ancestors).copied().collect();
    changes
        .iter()
        .map(|(change_id, change)| (*change_id, change))
        .filter(move |(change_id, _)| !ancestors.contains(change_id))
}

/// Returns the merged states. Each memory precedes its concurrent versions.
pub(super) fn merge_changes(changes: &Changes) -> Vec<MergedState> {
    let mut by_memory = BTreeMap::<Id, Vec<ChangeEntry<'_>>>::new();
    iter_heads(changes).for_each(|head| by_memory.entry(head.1.memory).or_default().push(head));
    let mut merged = Vec::new();
    for heads in by_memory.values() {
        let mut memories = merge_memory_heads(changes, heads.clone());
        memories.retain(|memory| memory.concurrent_with.is_none() || !by_memory.contains_key(&memory.id));
        merged.extend(memories);
    }
    merged
}

/// More ancestors rank higher, so that a memory keeps its id when it is edited further.
fn get_priority((change_id, change): &ChangeEntry<'_>) -> impl Ord + use<> {
    (change.ancestors.len(), change.time, *change_id)
}

fn merge_memory_heads(changes: &Changes, mut heads: Vec<ChangeEntry<'_>>) -> Vec<MergedState> {
    heads.sort_by_key(|head| Reverse(get_priority(head)));
    // A metadata-only change loses to a change that edited, superseded or deleted the same text.
    let is_overridden = |change: &Change| {
        let overrides =
            |from, other: &Change| other.ancestors.contains(&from) && other.get_text() != change.get_text();
        change.text_from.is_some_and(|from| heads.iter().any(|(_, other)| overrides(from, other)))
    };
    let (text_heads, mut other_heads): (Vec<ChangeEntry<'_>>, Vec<_>) =
        heads.iter().partition(|(_, change)| change.get_text().is_some() && !is_overridden(change));

    let mut groups: Vec<Vec<ChangeEntry<'_>>> = Vec::new();
    for head in text_heads {
        match groups.iter_mut().find(|group| group[0].1.get_text() == head.1.get_text()) {
            Some(group) => group.push(head),
            None => groups.push(vec![head]),
        }
    }
    other_heads.sort_by_key(|(_, change)| change.get_text().is_some());
    match groups.first_mut() {
        Some(first) => first.extend(other_heads),
        None => groups.push(other_heads),
    }
    groups.iter().enumerate().map(|(index, group)| merge_head_group(changes, group, index > 0)).collect()
}

fn merge_head_group(changes: &Changes, group: &[ChangeEntry<'_>], is_concurrent: bool) -> MergedState {
    let (change_id, first) = group[0];
    let mut change = first.clone();
    let mut last = None;
    if let SyncedState::Active(fields) = &mut change.state {
        for (_, other) in &group[1..] {
            let base = find_last_text_change(changes, first.ancestors.intersection(&other.ancestors));
            other
                .get_fields()
                .inspect(|theirs| fields.merge_fields(theirs, base.and_then(Change::get_fields)));
        }
        fields.key.take_if(|_| is_concurrent);
    } else {
        last = find_last_text_change(changes, group.iter().flat_map(|(_, head)| &head.ancestors)).cloned();
    }
    let successor = |(_, head): &ChangeEntry<'_>| match head.state {
        SyncedState::Superseded { by, .. } => by,
        _ => None,
    };
    MergedState {
        id: if is_concurrent {
            Id::derive_from_parts(&[b"rival", &change_id.0.to_le_bytes()])
        } else {
            first.memory
        },
        heads: group.iter().map(|(change_id, _)| *change_id).collect(),
        change,
        last_text_change: last,
        concurrent_with: is_concurrent.then_some(first.memory),
        successors: group.iter().filter_map(successor).collect(),
    }
}

fn find_last_text_change<'a, 'n>(
    changes: &'a Changes,
    change_ids: impl Iterator<Item = &'n Id>,
) -> Option<&'a Change> {
    let known = change_ids.filter_map(|change_id| Some((*change_id, changes.get(change_id)?)));
    known.filter(|(_, change)| change.get_text().is_some()).max_by_key(get_priority).map(|(_, change)| change)
}
