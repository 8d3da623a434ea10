//! The turns of past sessions. They are searched on request, and never injected or synced.
//!
//! ```
//! use memcore::history::{NewTurn, USER};
//! use memcore::{Launch, Vault};
//!
//! # let (vault_directory, repository) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let scope = Vault::at(vault_directory.path()).open().scope(Launch::agent("my-agent", &repository));
//! let history = scope.get_history();
//! history.record_turns([NewTurn::new("monday", "1", USER, "Why does the nightly export time out?")])?;
//!
//! let hits = history.search_turns(&"nightly export".into())?;
//! assert_eq!(history.read_turns(hits[0].turn.id, 2)?.turns.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! History has its own database and index in the `history` directory, so reading memories never opens it
//! or waits for its lock.

mod captured;
mod checkpoints;
mod deletions;
mod erase;
mod insert;
mod last_session;
mod pending_prompt;
mod private_repetitions;
mod purge_filter;
mod query;
mod rank;
mod read;
mod sanitize;
mod schema;
mod search;
mod store;
mod trace;
mod verify;

use jiff::Timestamp;
pub use memtext::remove_private_spans as without_private;
use serde::Serialize;

pub use self::insert::{InsertCounts, NewTurn};
pub use self::last_session::LastSession;
pub(crate) use self::purge_filter::PurgeFilter;
pub use self::read::TurnRange;
pub use self::search::{HistoryHit, HistoryQuery};
pub(crate) use self::verify::{find_inconsistencies, reinsert_turn};
use crate::access::Scope;
use crate::storage::SpaceId;
pub use crate::types::{HistoryPolicy, Period};
use crate::types::{Id, Result, Space};
use crate::vault::HistoryStore;

/// The speaker of a prompt.
pub const USER: &str = "user";
/// The speaker of an answer.
pub const ASSISTANT: &str = "assistant";

/// The history that one [`Scope`] may read and add to.
///
/// The user can read all of the project's sessions. An agent can read its own and those without a host,
/// unless the user has shared the project's history.
#[derive(Clone, Copy, Debug)]
pub struct History<'a> {
    scope: &'a Scope,
    space: Option<Space>,
    excluded_periods: &'a [Period],
    is_untraced: bool,
}

/// One message of a session. Its JSON form is a valid import line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Turn {
    /// The turn's id in the vault.
    pub id: Id,
    /// The turn's key within its session, which is the same for every import method.
    pub key: String,
    /// The host's name for its session.
    pub session: String,
    /// The session's id in the vault.
    pub session_id: Id,
    /// The host that ran the session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The chat app that it was exported from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// [`USER`], [`ASSISTANT`] or a name.
    pub speaker: String,
    /// The time of the message or, if that is unknown, of its insertion.
    pub time: Timestamp,
    /// The sanitized text.
    pub text: String,
}

/// One conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Session {
    /// The session's id in the vault.
    pub id: Id,
    /// The host's name for the session.
    #[serde(rename = "session")]
    pub name: String,
    /// The host that ran the session.
    pub host: Option<String>,
    /// The chat app that it was exported from.
    pub source: Option<String>,
    /// The space that stores the session.
    pub space: Space,
    /// The time of its first turn.
    pub started: Timestamp,
    /// The time of its latest turn.
    pub ended: Timestamp,
    /// The number of turns.
    pub turns: usize,
    /// The first words of its first turn.
    pub opening: String,
    /// Whether an agent has requested its deletion, so that only the user can read it.
    pub withdrawn: bool,
}

impl Session {
    /// The id of its first turn.
    pub fn get_first_turn_id(&self) -> Id {
        Id(self.id.0 + 1)
    }
}

impl Scope {
    /// The history within this scope.
    pub fn get_history(&self) -> History<'_> {
        History { scope: self, space: None, excluded_periods: &[], is_untraced: false }
    }
}

impl<'a> History<'a> {
    /// Restricts the history to `space`. The user can also record there, and can select the unfiled space.
    #[must_use]
    pub fn in_space(self, space: Space) -> Self {
        Self { space: Some(space), ..self }
    }

    /// Records no turn that may be from one of `periods`, such as those in which the hooks were paused.
    #[must_use]
    pub fn exclude_periods(self, periods: &'a [Period]) -> Self {
        Self { excluded_periods: periods, ..self }
    }

    /// If `is_untraced`, the turns could be from any project, so every project's restrictions apply to them.
    #[must_use]
    pub fn set_untraced(self, is_untraced: bool) -> Self {
        Self { is_untraced, ..self }
    }

    fn get_store(&self) -> &'a HistoryStore {
        self.scope.vault.get_history_store()
    }

    fn resolve_access(&self) -> Result<HistoryAccess<'a>> {
        let launch = &*self.scope.launch;
        let (mut space_ids, project) = self.scope.vault.get_store().read(|txn| {
            self.scope
                .resolve_scope(txn)
                .map(|resolved_scope| (resolved_scope.space_ids, resolved_scope.project))
        })?;
        if launch.is_user && self.space == Some(Space::Unfiled) {
            space_ids = vec![SpaceId::UNFILED];
        }
        // Turns have no block, so a launch that is restricted to blocks cannot read them.
        space_ids.retain(|space_id| {
            launch.blocks.is_empty() && self.space.is_none_or(|space| space == space_id.get_space())
        });
        let is_shared = project.is_some_and(|project| project.history.shared);
        Ok(HistoryAccess {
            space_ids,
            is_user: launch.is_user,
            host_filter: (!launch.is_user && !is_shared).then_some(launch.host.as_deref()),
        })
    }
}

/// The sessions that a caller may read.
struct HistoryAccess<'a> {
    space_ids: Vec<SpaceId>,
    is_user: bool,
    /// If set, only sessions that this host owns and sessions without an owner are readable.
    host_filter: Option<Option<&'a str>>,
}

impl HistoryAccess<'_> {
    fn can_read_session(&self, session: &schema::SessionRecord) -> bool {
        let is_owned_by = |host| session.get_owner().is_none_or(|owner| Some(owner) == host);
        self.space_ids.contains(&session.space_id)
            && self.host_filter.is_none_or(is_owned_by)
            && (self.is_user || !session.withdrawn)
    }
}
