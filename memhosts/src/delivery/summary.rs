//! A host's integration level, and the statistics from which it is derived.

use std::collections::BTreeMap;

use jiff::Timestamp;
use memcore::{Interface, Operation};
use serde::Serialize;

use super::{DeliveryStatus, HostActivity, TurnActivity, TurnOrigin, problem};
use crate::status::HostIssueKind;

/// A common estimate. Hosts do not expose their models' tokenizers.
const BYTES_PER_TOKEN: usize = 4;

/// How far a host's integration is verified.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum IntegrationLevel {
    /// No hook or server is registered, and there are no receipts.
    Absent,
    /// A hook or the server is registered.
    Configured,
    /// There are receipts.
    Fired,
    /// Its transcript has a complete packet or it called a tool, and nothing has failed since.
    Delivered,
}

/// The duration of each turn's slowest hook, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct HookLatency {
    /// The median over all turns.
    pub median: f64,
    /// The maximum over all turns.
    pub max: f64,
}

/// Delivery statistics and problems for one host.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct HostSummary {
    /// The host's id.
    pub host: String,
    /// Its integration level.
    pub grade: IntegrationLevel,
    /// The number of user turns that have receipts.
    pub turns: usize,
    /// The number of those turns in which the vault was read, with or without results.
    pub read: usize,
    /// The number of those turns in which delivery to the model is verified.
    pub delivered: usize,
    /// The number of user turns in its transcripts for which no hook ran.
    pub missed: usize,
    /// The number of turns that a program started.
    pub autonomous: usize,
    /// The number of receipts that could not be assigned to a turn.
    pub unjoined: usize,
    /// The number of receipts for each operation.
    pub verbs: BTreeMap<Operation, usize>,
    /// The estimated number of tokens that hooks injected.
    pub tokens: usize,
    /// `None` if no hook ran.
    pub hook_ms: Option<HookLatency>,
    /// The time of its last receipt.
    pub last_seen: Option<Timestamp>,
    /// Descriptions of problems, each with its remedy.
    pub problems: Vec<String>,
    /// Limitations of these statistics.
    pub notes: Vec<&'static str>,
}

impl HostSummary {
    /// Summarizes `activity`. `now` is used only to format the ages of problems.
    pub fn from_activity(activity: &HostActivity, now: Timestamp) -> Self {
        let turns = &activity.turns;
        let count =
            |predicate: &dyn Fn(&TurnActivity) -> bool| turns.iter().filter(|turn| predicate(turn)).count();
        let is_user_turn = |turn: &TurnActivity| turn.origin == TurnOrigin::User && turn.has_receipts();
        let mut verbs = BTreeMap::from(
            [Operation::Digest, Operation::Recall, Operation::Write, Operation::Capture]
                .map(|operation| (operation, 0)),
        );
        for operation in turns.iter().flat_map(|turn| &turn.verbs) {
            verbs.entry(*operation).and_modify(|count| *count += 1);
        }
        let injected = turns.iter().flat_map(|turn| &turn.reads).filter(|read| read.door == Interface::Hook);
        let level = compute_level(activity);
        Self {
            host: activity.host.id.clone(),
            grade: level,
            turns: count(&is_user_turn),
            read: count(&|turn| is_user_turn(turn) && turn.has_read()),
            delivered: count(&|turn| {
                is_user_turn(turn) && turn.has_delivery_status(DeliveryStatus::Delivered)
            }),
            missed: count(&TurnActivity::was_missed),
            autonomous: count(&|turn| turn.origin == TurnOrigin::Autonomous),
            unjoined: count(&|turn| turn.origin == TurnOrigin::Unjoined),
            verbs,
            tokens: injected.map(|read| read.bytes).sum::<usize>().div_ceil(BYTES_PER_TOKEN),
            hook_ms: compute_hook_latency(turns),
            last_seen: turns.iter().filter(|turn| turn.has_receipts()).map(|turn| turn.last_seen).max(),
            problems: problem::find_problems(activity)
                .iter()
                .map(|problem| problem.format_problem(&activity.host, now))
                .collect(),
            notes: list_notes(activity, level),
        }
    }
}

fn compute_level(HostActivity { host, turns, config_state: setup, .. }: &HostActivity) -> IntegrationLevel {
    if host.is_web() && !turns.is_empty() {
        return IntegrationLevel::Fired;
    }
    let last_hook = turns.iter().filter_map(|turn| turn.hooked).max();
    let last_call = turns.iter().filter_map(|turn| turn.called).max();
    if last_hook.or(last_call).is_none() {
        return if setup.is_attached { IntegrationLevel::Configured } else { IntegrationLevel::Absent };
    }
    let find_latest = |statuses: &[DeliveryStatus]| {
        let reads = turns.iter().flat_map(|turn| &turn.reads);
        reads.filter(|read| statuses.contains(&read.delivery)).map(|read| read.time).max()
    };
    let failures =
        turns.iter().filter(|turn| turn.was_missed() || (turn.failure.is_some() && !turn.has_read()));
    let last_failure = find_latest(&[DeliveryStatus::Truncated, DeliveryStatus::Dropped])
        .max(failures.map(|turn| turn.time).max());
    // A delivery is no longer valid evidence after the configuration changes.
    let is_broken =
        setup.iter_active_issues(last_hook).any(|issue| !matches!(issue.issue, HostIssueKind::MissingServer));
    let invalidated_at = if is_broken {
        setup.modified_at.max(last_hook)
    } else {
        setup.modified_at.filter(|_| !setup.has_hooks && last_hook.is_some())
    };
    if find_latest(&[DeliveryStatus::Delivered]).max(last_call) > last_failure.max(invalidated_at) {
        IntegrationLevel::Delivered
    } else {
        IntegrationLevel::Fired
    }
}

fn compute_hook_latency(turns: &[TurnActivity]) -> Option<HookLatency> {
    let mut micros: Vec<u64> =
        turns.iter().filter(|turn| turn.hooked.is_some()).map(|turn| turn.hook_micros).collect();
    micros.sort_unstable();
    let to_millis = |micros: &u64| *micros as f64 / 1000.0;
    Some(HookLatency { median: to_millis(micros.get(micros.len() / 2)?), max: to_millis(micros.last()?) })
}

fn list_notes(activity: &HostActivity, level: IntegrationLevel) -> Vec<&'static str> {
    let is_checkable = activity.has_transcripts
        && activity.host.transcript_format.is_some_and(|format| format.records_packets());
    let injected = activity.turns.iter().any(TurnActivity::was_injected);
    let notes = [
        (activity.host.evidence.is_empty(), "it declares no evidence ids, so no receipt counts for it"),
        (level >= IntegrationLevel::Fired && !activity.config_state.is_attached, "it is not attached now"),
        (
            injected && !is_checkable,
            "delivery of its hooks' packets is unknown: there is no transcript that would show them",
        ),
        (
            activity.host.is_web() && activity.turns.iter().any(|turn| !turn.reads.is_empty()),
            "memories were put in a draft; whether you sent it is not recorded",
        ),
        (
            level == IntegrationLevel::Fired && !injected && !activity.host.is_web(),
            "its hooks have not injected anything, so there is no delivery to verify",
        ),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
}
