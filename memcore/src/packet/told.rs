//! The delivery state of a context, which the next packet is built against.

use std::collections::BTreeMap;

use super::{ChangeCursor, MemoryVersionRef};
use crate::types::Id;

/// The memory versions delivered to one context of a session since its last reset. The default is empty.
#[derive(Clone, Debug, Default)]
pub struct Told {
    pub(crate) versions: BTreeMap<Id, Id>,
    pub(crate) change_token: Option<u64>,
    pub(crate) omitted_rules_hash: Option<Id>,
    pub(crate) cursor: Option<ChangeCursor>,
}

/// Returns a hash of `rules`, or `None` if the list is empty.
pub(crate) fn hash_rule_ids(rules: &[Id]) -> Option<Id> {
    let bytes: Vec<u8> = rules.iter().flat_map(|id| id.0.to_le_bytes()).collect();
    (!rules.is_empty()).then(|| Id::derive_from_parts(&[&bytes]))
}

impl Told {
    /// Whether the rules have been delivered to the context at least once.
    pub fn has_received_rules(&self) -> bool {
        self.change_token.is_some()
    }

    /// Whether any version of memory `id` was delivered.
    pub fn contains_memory(&self, id: Id) -> bool {
        self.versions.contains_key(&id)
    }

    /// Returns the last delivered version of each memory.
    pub(crate) fn iter_versions(&self) -> impl ExactSizeIterator<Item = MemoryVersionRef> {
        self.versions.iter().map(|(&id, &version)| MemoryVersionRef { id, version })
    }

    /// Whether exactly `rules` were last reported as omitted.
    pub(crate) fn matches_omitted_rules(&self, rules: &[Id]) -> bool {
        self.omitted_rules_hash == hash_rule_ids(rules)
    }

    pub(crate) fn get_version(&self, id: Id) -> Option<Id> {
        self.versions.get(&id).copied()
    }

    pub(crate) fn contains_version(&self, reference: MemoryVersionRef) -> bool {
        self.get_version(reference.id) == Some(reference.version)
    }
}
