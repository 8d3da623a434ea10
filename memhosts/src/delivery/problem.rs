//! Detects a host's current problems and describes their remedies.
//!
//! Only recent turns since the last change to its hooks count, so a repair clears a problem.

use std::collections::HashSet;

use jiff::Timestamp;
use memcore::Operation;

use super::{DeliveryStatus, HostActivity, TurnActivity, TurnOrigin};
use crate::host::{HookEventKind, Host};
use crate::status::HostIssue;

const RECENT_TURN_COUNT: usize = 20;
/// Half of a hook's timeout.
const SLOW_HOOK_MICROS: u64 = 500_000;

/// How many of the recent turns a problem affected.
pub(super) struct AffectedTurnCount {
    count: usize,
    total: usize,
    latest: Timestamp,
}

pub(super) enum DeliveryProblem {
    Config(HostIssue),
    Unreadable(String),
    Missed(AffectedTurnCount),
    Dropped(AffectedTurnCount),
    Truncated(AffectedTurnCount),
    Failing(AffectedTurnCount, String),
    Slow(AffectedTurnCount),
    AutonomousUnread(usize),
    /// A capability that receipts show but the registry does not declare.
    Contradiction(&'static str),
}

pub(super) fn find_problems(activity: &HostActivity) -> Vec<DeliveryProblem> {
    let HostActivity { host, turns, config_state, .. } = activity;
    let current = list_turns_since_config_change(activity);
    let hook_turns = current.iter().filter(|turn| turn.hooked.is_some() || turn.was_missed());
    let recent: Vec<&TurnActivity> = hook_turns.rev().take(RECENT_TURN_COUNT).copied().collect();
    let affected = |predicate: &dyn Fn(&TurnActivity) -> bool| {
        let mut matching = recent.iter().filter(|turn| predicate(turn));
        Some(AffectedTurnCount {
            count: matching.clone().count(),
            total: recent.len(),
            latest: matching.next()?.time,
        })
    };
    let has_prompt_hook = host
        .hooks
        .iter()
        .flat_map(|hooks| hooks.events.values())
        .any(|event| event.is == HookEventKind::Prompt);
    // A deliberately detached host is no longer reported after `RECENT_TURN_COUNT` turns.
    let is_in_use = config_state.has_hooks
        || turns.iter().rev().take(RECENT_TURN_COUNT).any(|turn| turn.hooked.is_some());
    let cause = recent.iter().find_map(|turn| turn.failure.clone());

    let last_hook = turns.iter().filter_map(|turn| turn.hooked).max();
    let mut problems: Vec<_> =
        config_state.iter_active_issues(last_hook).cloned().map(DeliveryProblem::Config).collect();
    let turn_problems = [
        affected(&TurnActivity::was_missed)
            .filter(|_| has_prompt_hook && is_in_use)
            .map(DeliveryProblem::Missed),
        affected(&|turn| turn.has_delivery_status(DeliveryStatus::Dropped)).map(DeliveryProblem::Dropped),
        affected(&|turn| turn.has_delivery_status(DeliveryStatus::Truncated)).map(DeliveryProblem::Truncated),
        affected(&|turn| turn.failure.is_some())
            .zip(cause)
            .map(|(affected, cause)| DeliveryProblem::Failing(affected, cause)),
        // Ignore occasional slow starts, such as those from a cold disk cache.
        affected(&|turn| turn.hook_micros > SLOW_HOOK_MICROS)
            .filter(|slow| slow.count * 10 > slow.total)
            .map(DeliveryProblem::Slow),
        check_autonomous_reads(&current),
    ];
    problems.extend(turn_problems.into_iter().flatten());
    problems.extend(find_contradictions(host, turns).map(DeliveryProblem::Contradiction));
    problems.extend(activity.read_errors.first().map(|error| DeliveryProblem::Unreadable(error.to_string())));
    problems
}

/// Returns the turns since the hooks were last changed. Sessions without hooks that precede the first hook
/// run are excluded: they were waiting for a restart or for trust.
fn list_turns_since_config_change(activity: &HostActivity) -> Vec<&TurnActivity> {
    let mut turns: Vec<&TurnActivity> = activity
        .turns
        .iter()
        .filter(|turn| Some(turn.last_seen) >= activity.config_state.modified_at)
        .collect();
    let turns_with_hooks = turns.iter().filter(|turn| turn.hooked.is_some());
    let (first, sessions) =
        (turns_with_hooks.clone().map(|turn| turn.time).next(), turns_with_hooks.map(|turn| &turn.session));
    let sessions: HashSet<_> = sessions.collect();
    turns.retain(|turn| !turn.was_missed() || Some(turn.time) >= first || sessions.contains(&turn.session));
    turns
}

fn check_autonomous_reads(turns: &[&TurnActivity]) -> Option<DeliveryProblem> {
    let latest =
        |origin| turns.iter().rev().filter(move |turn| turn.origin == origin).take(RECENT_TURN_COUNT);
    let count = latest(TurnOrigin::Autonomous).count();
    let [user, autonomous] =
        [TurnOrigin::User, TurnOrigin::Autonomous].map(|origin| latest(origin).any(|turn| turn.has_read()));
    (user && count > 0 && !autonomous).then_some(DeliveryProblem::AutonomousUnread(count))
}

fn find_contradictions(host: &Host, turns: &[TurnActivity]) -> impl Iterator<Item = &'static str> {
    let any_turn = |predicate: fn(&TurnActivity) -> bool| turns.iter().any(predicate);
    let has_no_record = host.hooks.is_none() && host.transcript_format.is_none() && !host.is_web();
    let claims = [
        (host.hooks.is_none() && any_turn(|turn| turn.hooked.is_some()), "run hooks"),
        (
            host.hooks.is_some() && !host.can_inject() && any_turn(TurnActivity::was_injected),
            "take text from a hook",
        ),
        (host.mcp.is_none() && any_turn(|turn| turn.called.is_some()), "call MCP tools"),
        (
            has_no_record && any_turn(|turn| turn.verbs.contains(&Operation::Capture)),
            "have its turns captured",
        ),
    ];
    claims.into_iter().filter_map(|(is_contradicted, capability)| is_contradicted.then_some(capability))
}

impl DeliveryProblem {
    /// Returns the problem and, after a semicolon, its remedy.
    pub(super) fn format_problem(&self, host: &Host, now: Timestamp) -> String {
        let Host { id, name, .. } = host;
        let format_turns = |AffectedTurnCount { count, total, latest }: &AffectedTurnCount| {
            let age_text = match memcore::format_age(*latest, now).as_str() {
                "now" => "just now".to_owned(),
                age => format!("{age} ago"),
            };
            if *total == 1 {
                format!("the last turn ({age_text})")
            } else {
                format!("{count} of the last {total} turns (latest: {age_text})")
            }
        };
        match self {
            Self::Config(host_issue) => host_issue.to_string(),
            Self::Unreadable(error) => {
                format!("a transcript could not be checked: {error}; make it readable or move it away")
            }
            Self::Missed(affected) => format!(
                "no hook fired in {}; see `memhooks status {id}` for a missing, untrusted or paused hook, then restart {name}",
                format_turns(affected)
            ),
            Self::Dropped(affected) => format!(
                "a hook's packet never reached the model in {}; look for another hook that replaces ours, then run `memhooks install {id}`",
                format_turns(affected)
            ),
            Self::Truncated(affected) => format!(
                "a packet was truncated in {}; lower `cap` under [hosts.{id}.hooks] in the vault's hosts.toml",
                format_turns(affected)
            ),
            Self::Failing(affected, cause) => format!(
                "a hook failed ({cause}) in {}; run `memvault status`, then `memhooks install {id}`",
                format_turns(affected)
            ),
            Self::Slow(affected) => format!(
                "a hook took over 500 ms in {}; keep the vault and the model on a local disk, and end any stopped Memvault process",
                format_turns(affected)
            ),
            Self::AutonomousUnread(count) => format!(
                "user turns read the vault, but none of the last {count} that a program started did; have it run {name} with its hooks on, or call `memory_context`"
            ),
            Self::Contradiction(capability) => format!(
                "contradiction: the registry says that {name} cannot {capability}, yet receipts show it; correct [hosts.{id}] in the vault's hosts.toml, or the `--agent` of whatever uses that name"
            ),
        }
    }
}
