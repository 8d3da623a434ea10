//! Traverses a conflict set from newest to oldest.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::Timestamp;

use crate::types::{Id, Memory, Result};

const MIN_LOADED_MEMBER_COUNT: usize = 8;

/// Returns the newest `limit` memories of the conflict set of `start`, newest first. `load_memory` returns `None`
/// for an id that is to be left out.
///
/// Links take precedence over timestamps, which can be equal or come from a clock that was set back.
pub(crate) fn list_newest_first(
    start: Memory,
    limit: usize,
    load_memory: impl FnMut(Id) -> Result<Option<Memory>>,
) -> Result<Vec<Memory>> {
    // A newer memory may be reachable only through one older than `start`, so sort again after loading.
    let members = walk_set(vec![start], limit.max(MIN_LOADED_MEMBER_COUNT), load_memory)?;
    walk_set(members, limit, |_| Ok(None))
}

fn walk_set(
    starts: Vec<Memory>,
    limit: usize,
    load_memory: impl FnMut(Id) -> Result<Option<Memory>>,
) -> Result<Vec<Memory>> {
    let seen_ids = starts.iter().map(|memory| memory.id).collect();
    let mut frontier = Frontier { load_memory, seen_ids, order: BTreeSet::new(), memories: HashMap::new() };
    starts.into_iter().for_each(|memory| frontier.insert(memory));
    let mut ordered = Vec::new();
    while ordered.len() < limit
        && let Some(&(_, latest_id)) = frontier.order.last()
    {
        let newest_id = frontier.find_newest(latest_id)?;
        frontier.load_linked(newest_id, false)?;
        ordered.extend(frontier.remove(newest_id));
    }
    Ok(ordered)
}

/// The memories that are loaded and not yet in the result.
struct Frontier<F> {
    load_memory: F,
    seen_ids: HashSet<Id>,
    order: BTreeSet<(Timestamp, Id)>,
    memories: HashMap<Id, Memory>,
}

impl<F: FnMut(Id) -> Result<Option<Memory>>> Frontier<F> {
    fn insert(&mut self, memory: Memory) {
        self.order.insert((memory.time, memory.id));
        self.memories.insert(memory.id, memory);
    }

    fn remove(&mut self, id: Id) -> Option<Memory> {
        self.memories.remove(&id).inspect(|memory| _ = self.order.remove(&(memory.time, id)))
    }

    /// Loads the memories on the newer or the older side of memory `id`, and returns their ids.
    fn load_linked(&mut self, id: Id, is_newer: bool) -> Result<Vec<Id>> {
        let conflicts = self.memories[&id].conflicts.iter().filter(|conflict| conflict.newer == is_newer);
        let linked_ids: Vec<Id> = conflicts.map(|conflict| conflict.id).collect();
        for &linked_id in &linked_ids {
            if self.seen_ids.insert(linked_id)
                && let Some(memory) = (self.load_memory)(linked_id)?
            {
                self.insert(memory);
            }
        }
        Ok(linked_ids)
    }

    /// Follows links to newer memories from `id` until there is none.
    fn find_newest(&mut self, mut id: Id) -> Result<Id> {
        // An imported file can hold a cycle.
        let mut visited_ids = HashSet::new();
        while visited_ids.insert(id) {
            let newer_ids = self.load_linked(id, true)?;
            let newer = newer_ids.iter().filter_map(|newer_id| self.memories.get(newer_id));
            id = newer.max_by_key(|memory| memory.time).map_or(id, |memory| memory.id);
        }
        Ok(id)
    }
}

/// Moves each rule to directly after the newest rule that it conflicts with. Only conflicts among `rules` are kept,
/// because a model must not weaken a rule by writing a memory that disputes it.
pub(crate) fn group_conflicting_rules(rules: Vec<Memory>) -> Result<Vec<Memory>> {
    let ids: Vec<Id> = rules.iter().map(|rule| rule.id).collect();
    let mut remaining: HashMap<Id, Memory> = rules.into_iter().map(|rule| (rule.id, rule)).collect();
    let rule_ids: HashSet<Id> = ids.iter().copied().collect();
    remaining.values_mut().for_each(|rule| rule.conflicts.retain(|link| rule_ids.contains(&link.id)));
    let mut grouped = Vec::with_capacity(ids.len());
    for id in ids {
        if let Some(rule) = remaining.remove(&id) {
            grouped.extend(list_newest_first(
                rule,
                usize::MAX,
                |linked_id| Ok(remaining.remove(&linked_id)),
            )?);
        }
    }
    Ok(grouped)
}
