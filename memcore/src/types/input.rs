//! The input types of writes.

use jiff::Timestamp;
use memtext::Kind;
use serde::{Deserialize, Serialize};

use super::{Id, Rule, Space};

/// A memory to be written. Only the text is needed: `"Deploys freeze on Fridays.".into()`.
#[derive(Clone, Debug, Default)]
pub struct NewMemory {
    /// The text to store.
    pub text: String,
    /// Classified from the text if `None`.
    pub kind: Option<Kind>,
    /// Generated for a long text if `None`.
    pub summary: Option<String>,
    /// Labels to filter by.
    pub tags: Vec<String>,
    /// The files that it is about.
    pub files: Vec<String>,
    /// The domain inside the space.
    pub block: Option<String>,
    /// With a known key, the same text changes nothing and a new text becomes a new version.
    pub key: Option<String>,
    /// The source of the information.
    pub source: Option<String>,
    /// When it was stated, if not now.
    pub time: Option<Timestamp>,
    /// A space other than the launch's default. Requires user permissions.
    pub space: Option<Space>,
    /// A group to write to, which a model needs a binding for.
    pub group: Option<String>,
    /// Never share it with the team.
    pub local: bool,
    /// Make it a rule.
    pub rule: Option<Rule>,
    /// A memory that this one supersedes, and from which it inherits what is not given here.
    pub replaces: Option<Id>,
    /// Why that memory is superseded.
    pub reason: Option<String>,
}

impl<T: Into<String>> From<T> for NewMemory {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// Changes to a memory. A `None` field is left unchanged, and an empty summary or block clears it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "each field replaces the like-named one of the memory or its rule")]
pub struct MemoryPatch {
    pub text: Option<String>,
    pub kind: Option<Kind>,
    pub summary: Option<String>,
    pub tags: Option<Vec<String>>,
    pub files: Option<Vec<String>>,
    pub block: Option<String>,
    /// Whether it is a rule.
    pub always: Option<bool>,
    pub priority: Option<i32>,
    pub audience: Option<Vec<String>>,
}

impl MemoryPatch {
    pub(crate) fn from_rule(rule: Rule) -> Self {
        Self {
            always: Some(true),
            priority: Some(rule.priority),
            audience: Some(rule.audience),
            ..Self::default()
        }
    }
}
