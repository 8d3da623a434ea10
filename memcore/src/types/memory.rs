//! The memory type. Its JSON form is both the storage format and the output of `export`.

use jiff::Timestamp;
use memtext::{Kind, Threat};
use serde::{Deserialize, Serialize};

use super::code_snapshot::{CodeSnapshot, Drift};
use super::conflict::{Conflict, KeepVerdict};
use super::id::Id;
use super::input::MemoryPatch;
use super::string_enum::named_enum;

named_enum! {
    /// Whether a memory is recalled.
    #[derive(Default)]
    Status, "status" {
        /// Eligible for recall.
        #[default]
        Active = "active",
        /// Replaced by a newer memory.
        Superseded = "superseded",
        /// Hidden from models until the user has reviewed it.
        Quarantined = "quarantined",
        /// Excluded from recall, but restorable.
        Deleted = "deleted",
    }
}

named_enum! {
    /// The visibility of a memory.
    #[derive(Default)]
    Space, "space" {
        /// One repository.
        #[default]
        Project = "project",
        /// Every project.
        Personal = "personal",
        /// No project: it was written where no project could be identified.
        Unfiled = "unfiled",
        /// The projects and agents that the user has bound to a [`Group`](crate::Group).
        Group = "group",
    }
}

/// One version of a memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Memory {
    /// The identifier, which is the same in every version.
    pub id: Id,
    /// A caller-defined unique name, by which repeated writes update the same memory.
    pub key: Option<String>,
    /// The text, with secrets redacted.
    pub text: String,
    /// The category of knowledge.
    pub kind: Kind,
    /// Whether it is recalled.
    pub status: Status,
    /// A one-line summary of a long text. See [`Memory::get_display_text`].
    pub summary: Option<String>,
    /// Lower-case labels.
    #[serde(default)]
    pub tags: Vec<String>,
    /// The files that it is about.
    #[serde(default)]
    pub files: Vec<String>,
    /// The domain inside its space, such as `auth-service`.
    pub block: Option<String>,
    /// The space that determines its visibility.
    pub space: Space,
    /// The name of its group, if its space is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// A project memory that is never shared with the team.
    #[serde(default)]
    pub local: bool,
    /// Set if it is a rule, which is delivered to agents at the start of every session.
    pub rule: Option<Rule>,
    /// When this text was stated.
    pub time: Timestamp,
    /// The identifier of this version.
    pub version: Id,
    /// The version that this one was made from.
    pub parent: Option<Id>,
    /// When this version was made.
    pub changed: Timestamp,
    /// Where this version came from.
    #[serde(default)]
    pub provenance: Provenance,
    /// The memories that this one superseded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<Id>,
    /// The memory that superseded this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<Id>,
    /// Why it was superseded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Why it was quarantined. Cleared when the user approves it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threat: Option<Threat>,
    /// Unresolved conflicts with other active memories.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<Conflict>,
    /// The user's decisions that it and other memories are all true.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep_verdicts: Vec<KeepVerdict>,
    /// Older memories that it paraphrases.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restates: Vec<Id>,
    /// A change that takes effect once the user approves it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "waiting")]
    pub pending_change: Option<Box<PendingChange>>,
    /// It looks like a personal preference, so review suggests moving it to the personal space.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub maybe_personal: bool,
    /// The state of the code when its text was stated.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(rename = "anchor")]
    pub code_snapshot: Option<CodeSnapshot>,
    /// How the code has changed since. Computed on recall and never stored.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub drift: Option<Box<Drift>>,
}

impl Memory {
    /// Creates the first version of a memory, with an empty text.
    pub(crate) fn new(id: Id, space: Space, now: Timestamp) -> Self {
        Self {
            id,
            key: None,
            text: String::new(),
            kind: Kind::Fact,
            status: Status::Active,
            summary: None,
            tags: Vec::new(),
            files: Vec::new(),
            block: None,
            space,
            group: None,
            local: false,
            rule: None,
            time: now,
            version: Id::generate_random(),
            parent: None,
            changed: now,
            provenance: Provenance::default(),
            replaces: Vec::new(),
            replaced_by: None,
            reason: None,
            threat: None,
            conflicts: Vec::new(),
            keep_verdicts: Vec::new(),
            restates: Vec::new(),
            pending_change: None,
            maybe_personal: false,
            code_snapshot: None,
            drift: None,
        }
    }

    /// Returns the summary, or the text if there is no summary.
    pub fn get_display_text(&self) -> &str {
        self.summary.as_deref().unwrap_or(&self.text)
    }

    /// Returns whether it may be written to the project's repository.
    pub fn is_shareable(&self) -> bool {
        self.space == Space::Project && !self.local
    }

    /// Returns whether a caller chose its key, in which case the key identifies a distinct subject.
    pub(crate) fn has_named_key(&self) -> bool {
        self.key.as_deref().is_some_and(|key| get_document(key).is_none())
    }

    /// Returns whether the same text written under `key` is a duplicate of this memory. Different keys mean
    /// different memories, unless both have the form `document#hash`.
    pub(crate) fn accepts_key(&self, key: Option<&str>) -> bool {
        let keys = self.key.as_deref().zip(key);
        keys.is_none_or(|(own, other)| own == other || get_document(own).and(get_document(other)).is_some())
    }

    pub(crate) fn is_active(&self) -> bool {
        self.status == Status::Active
    }

    /// Returns whether it is active or quarantined.
    pub(crate) fn is_live(&self) -> bool {
        matches!(self.status, Status::Active | Status::Quarantined)
    }

    /// Returns whether its text is hidden from models. Deleting a quarantined memory keeps it hidden.
    pub(crate) fn is_hidden_from_models(&self) -> bool {
        self.threat.is_some() || self.status == Status::Quarantined
    }

    /// Returns whether it was created as a rule that is still pending approval and supersedes no memory.
    /// A synced rule can supersede one before approval.
    pub(crate) fn is_unapproved_rule(&self) -> bool {
        let is_new_text = self.pending_change.as_ref().is_some_and(|pending_change| pending_change.with_text);
        is_new_text && self.rule.is_none() && self.replaces.is_empty()
    }

    /// Returns whether conflict detection includes it. Unapproved rules are excluded.
    pub(crate) fn is_comparable(&self) -> bool {
        self.is_active() && !self.is_unapproved_rule()
    }

    pub(crate) fn needs_review(&self) -> bool {
        let undecided = self.owns_conflict() || self.pending_change.is_some() || self.maybe_personal;
        self.status == Status::Quarantined || (self.is_active() && undecided)
    }
}

/// The document of a key of the form `document#hash`, which importers give to a note that only its text identifies.
pub(crate) fn get_document(key: &str) -> Option<&str> {
    const HASH_DIGITS: usize = 16;
    let (document, hash) = key.rsplit_once('#')?;
    (hash.len() == HASH_DIGITS && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(document)
}

/// The settings of a memory that is a rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rule {
    /// Rules with higher values are delivered first and omitted last from a full packet.
    pub priority: i32,
    /// Host names, and `main` or `subagents`. Empty means everyone.
    pub audience: Vec<String>,
}

impl Rule {
    /// Returns whether the audience includes `host` and the agent role that `is_subagent` selects.
    pub(crate) fn matches_audience(&self, host: Option<&str>, is_subagent: bool) -> bool {
        let (roles, hosts): (Vec<&str>, Vec<&str>) = self
            .audience
            .iter()
            .map(String::as_str)
            .partition(|name| matches!(*name, "main" | "subagent" | "subagents"));
        (roles.is_empty() || roles.iter().any(|role| (*role != "main") == is_subagent))
            && (hosts.is_empty() || host.is_some_and(|host| hosts.contains(&&*host.to_lowercase())))
    }
}

/// The origin of a version. Unknown fields are `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The user from whose vault it was synced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// The agent that wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// That host's session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// That session's turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
    /// The git commit that was checked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The git branch that was checked out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The source of the information, as the writer reported it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// A change that needs the user's approval, because it affects a rule or came with quarantined text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PendingChange {
    /// Changes to the memory, such as making it a rule.
    pub edit: MemoryPatch,
    /// Another memory that this one is to supersede.
    pub replaces: Option<Id>,
    /// Why it is to supersede that one.
    pub reason: Option<String>,
    /// Whether the memory is to be deleted.
    pub delete: bool,
    /// Whether the request created the memory's text, as opposed to changing an existing memory.
    pub with_text: bool,
    /// The agent that requested the change.
    pub host: Option<String>,
}
