//! The text that is injected into a model's context. [`Scope::packet`] builds it for every interface.

mod buffer;
mod builder;
mod corrections;
mod cursor;
mod detection;
mod line;
mod rules_file;
mod told;

use serde::{Deserialize, Serialize};

use self::builder::PacketBuilder;
pub(crate) use self::cursor::ChangeCursor;
pub use self::detection::{PacketMatch, find_packets};
pub use self::told::Told;
pub(crate) use self::told::hash_rule_ids;
use crate::access::Scope;
use crate::history::LastSession;
use crate::search::{Filter, Gate, Hit, Query};
use crate::storage::SecondaryIndex;
use crate::types::{Id, Memory, Result};

/// No tested host truncates a packet of this size.
const DEFAULT_MAX_BYTES: usize = 9000;
/// The maximum number of memories recalled for one prompt.
const RECALL_SLOTS: usize = 4;
const DIGEST_SLOTS: usize = 5;
/// A large import can leave thousands of memories pending review, too many to read at session start.
const MAX_SKIPPED_PENDING_COUNT: usize = 32;

/// Specifies the contents of a packet.
#[derive(Clone, Debug)]
pub struct Briefing {
    /// Whether to include the rules.
    pub rules: bool,
    /// The query for relevant memories.
    pub recall: Option<Query>,
    /// Memories that the caller selected, such as the gotchas about a file.
    pub pinned: Vec<Id>,
    /// The number of recent memories to include as a digest.
    pub recent: usize,
    /// An earlier session to reference, so that the model can resume its work.
    pub last_session: Option<LastSession>,
    /// Limits the digest, and by its `space` and `shareable` the rules too.
    pub filter: Filter,
    /// Whether the reader is a subagent, for rules' audiences.
    pub subagent: bool,
    /// The maximum packet size. Rules get three fifths of it, so that neither rules nor recall starve;
    /// a single long rule gets up to four fifths.
    pub max_bytes: usize,
}

impl Briefing {
    /// Returns the briefing for a session start: the rules and a short digest.
    pub fn for_session_start() -> Self {
        Self { recent: DIGEST_SLOTS, ..Self::prompt("") }
    }

    /// Returns the briefing for `prompt`: the rules and the most relevant memories.
    pub fn prompt(prompt: &str) -> Self {
        let prompt = memtext::strip_generated_text(prompt);
        let recall = crate::search::has_searchable_terms(&prompt).then(|| Query {
            gate: Gate::Strict,
            limit: RECALL_SLOTS,
            ..prompt.into()
        });
        Self {
            rules: true,
            recall,
            pinned: Vec::new(),
            recent: 0,
            last_session: None,
            filter: Filter::default(),
            subagent: false,
            max_bytes: DEFAULT_MAX_BYTES,
        }
    }
}

/// A reference to a memory version that was delivered to a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryVersionRef {
    /// The memory's id.
    pub id: Id,
    /// The id of the delivered version.
    pub version: Id,
}

impl MemoryVersionRef {
    /// Returns a reference to the current version of `memory`.
    pub fn from_memory(memory: &Memory) -> Self {
        Self { id: memory.id, version: memory.version }
    }
}

/// The text for a model, with the memories that it contains.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Packet {
    /// Empty if there is nothing to deliver.
    pub text: String,
    /// The checksum in the opening marker, which identifies the packet in a transcript.
    pub checksum: Option<String>,
    /// The memories in the text, in its order.
    pub memories: Vec<Memory>,
    /// The versions that this packet delivers, including withdrawals.
    pub delivered: Vec<MemoryVersionRef>,
    /// The rules that did not fit. The text lists them for the model; the caller should notify the user.
    pub omitted_rules: Vec<Id>,
    /// Those omitted rules that the reader's next packets will deliver. The others are too long for any packet.
    pub deferred_rules: Vec<Id>,
    /// Whether a correction did not fit, and remains for the next packet.
    pub(crate) has_deferred_changes: bool,
    /// The position up to which corrections were checked, if it advanced.
    pub(crate) cursor: Option<ChangeCursor>,
    /// The number of items pending review. Counted only with a digest, and not part of the text.
    pub pending_review_count: usize,
    /// The scope's project.
    pub project: Option<Id>,
}

impl Memory {
    /// False for a rule whose audience excludes this host, or its main agent or subagents.
    pub fn is_for_agent(&self, host: Option<&str>, is_subagent: bool) -> bool {
        self.rule.as_ref().is_none_or(|rule| rule.matches_audience(host, is_subagent))
    }
}

impl Scope {
    /// Builds a packet of rules, corrections and recalled memories, omitting what `delivery_state` has.
    pub fn packet(&self, briefing: &Briefing, delivery_state: &Told) -> Result<Packet> {
        self.vault.get_store().read(|txn| {
            let resolved_scope = self.resolve_scope(txn)?;
            let mut builder = PacketBuilder::new(
                txn,
                &resolved_scope,
                briefing,
                delivery_state,
                self.vault.get_current_time(),
            );
            if briefing.rules {
                builder.add_rules()?;
            }
            builder.add_corrections()?;
            let pinned = briefing
                .pinned
                .iter()
                .filter_map(|id| resolved_scope.find_active_memory(txn, *id).transpose());
            let pinned =
                pinned.map(|memory| Ok(Hit { memory: memory?, score: 0.0, weak: false, features: None }));
            // Each pinned memory gets an extra slot for the newest memory that conflicts with it.
            let slot_count = 2 * briefing.pinned.len();
            let pinned =
                crate::search::add_conflicting_hits(pinned.collect::<Result<_>>()?, slot_count, |id| {
                    resolved_scope.find_active_memory(txn, id)
                })?;
            builder.add_relevant_hits(pinned, slot_count)?;
            if let Some(query) = &briefing.recall {
                // Extra hits fill the slots of paraphrases, which are deduplicated.
                let extended_query = Query { limit: query.limit.saturating_add(2), ..query.clone() };
                builder.add_relevant_hits(
                    self.search_in_transaction(txn, &resolved_scope, &extended_query)?.hits,
                    query.limit,
                )?;
            }
            let mut pending_review_count = 0;
            if briefing.recent > 0 {
                pending_review_count = resolved_scope.count_pending_reviews(txn)?;
                // Active and pending rules are filtered out of the digest, so fetch extra hits for them.
                let skipped_count = resolved_scope.count_index_entries(txn, SecondaryIndex::Rules)?
                    + pending_review_count.min(MAX_SKIPPED_PENDING_COUNT);
                let limit = briefing.recent.saturating_mul(2).saturating_add(skipped_count);
                let recent = Query { limit, filter: briefing.filter.clone(), ..Query::from("") };
                let conflicting = |id| {
                    Ok(resolved_scope
                        .find_active_memory(txn, id)?
                        .filter(|conflicting| briefing.filter.allows_space(conflicting)))
                };
                builder.add_recent_hits(crate::search::add_conflicting_hits(
                    self.search_in_transaction(txn, &resolved_scope, &recent)?.hits,
                    limit,
                    conflicting,
                )?)?;
            }
            briefing.last_session.iter().for_each(|session| builder.add_last_session(session));
            Ok(Packet { pending_review_count, ..builder.finish() })
        })
    }
}
