//! The conflict links and verdicts that a memory stores.

use memtext::Difference;
use serde::{Deserialize, Serialize};

use super::{Id, Memory, Space};

/// One direction of a conflict link. The other memory stores the inverse link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conflict {
    /// The other memory.
    pub id: Id,
    /// Whether the other memory is the newer one.
    pub newer: bool,
    /// How the two differ.
    pub difference: Difference,
    /// The other memory's space, if that is not this memory's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub space: Option<Space>,
}

impl Conflict {
    pub(crate) fn new(id: Id, newer: bool, difference: Difference) -> Self {
        Self { id, newer, difference, space: None }
    }
}

/// The user's decision that some memories are all true. Those that hold the same `verdict` never conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeepVerdict {
    /// Identifies the decision.
    verdict: Id,
    /// The hash of this memory's text at that time. The decision does not cover another text.
    text_hash: Id,
}

impl Memory {
    pub(crate) fn add_keep_verdict(&mut self, verdict: Id) {
        let text_hash = self.hash_text();
        self.keep_verdicts.retain(|earlier| earlier.text_hash == text_hash);
        self.keep_verdicts.push(KeepVerdict { verdict, text_hash });
    }

    /// Whether the user decided that this text and that of `other` are both true.
    pub(crate) fn is_kept_with(&self, other: &Memory) -> bool {
        self.keep_verdicts.iter().any(|own| {
            let expected = KeepVerdict { verdict: own.verdict, text_hash: other.hash_text() };
            other.keep_verdicts.contains(&expected) && own.text_hash == self.hash_text()
        })
    }

    fn hash_text(&self) -> Id {
        Id::derive_from_parts(&[memtext::normalize_text(&self.text).as_bytes()])
    }

    pub(crate) fn is_linked_to(&self, id: Id) -> bool {
        self.conflicts.iter().any(|conflict| conflict.id == id)
    }

    /// Returns whether the review queue lists a conflict set under this memory, its newest member in one
    /// space. A conflict between two spaces is listed under the project memory, because no other project has
    /// it.
    pub(crate) fn owns_conflict(&self) -> bool {
        let is_outdated = self.conflicts.iter().any(|link| link.newer && link.space.is_none());
        !is_outdated && self.conflicts.iter().any(|link| link.space.is_none() || self.space == Space::Project)
    }
}
