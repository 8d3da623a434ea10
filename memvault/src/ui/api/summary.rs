//! The JSON summary of a memory in lists.

use memcore::{Error, Id, Memory, Scope};
use serde_json::{Value, json};

const HEADLINE_BYTES: usize = 400;

pub fn serialize_summary(memory: &Memory) -> Value {
    let Memory { id, kind, status, space, group, local, rule, tags, time, .. } = memory;
    json!({
        "id": id, "kind": kind, "status": status, "space": space, "group": group, "local": local, "rule": rule,
        "tags": tags, "time": time, "host": memory.provenance.host,
        "headline": memtext::truncate_text(memory.get_display_text(), HEADLINE_BYTES),
        "in_conflict": !memory.conflicts.is_empty(),
        "waiting": memory.pending_change.is_some(),
        "stale": memory.drift.as_ref().is_some_and(|drift| drift.is_stale()),
    })
}

/// Returns the memory `id`, or `None` if it was purged or moved to another project.
pub fn find_linked_memory(scope: &Scope, id: Id) -> memcore::Result<Option<Memory>> {
    match scope.get_memory(id) {
        Err(Error::NotFound { .. }) => Ok(None),
        memory => memory.map(Some),
    }
}
