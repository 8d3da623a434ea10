//! Joins the turns built from receipts with the host's transcripts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use memcore::{Error, Interface, Launch, Vault};

use super::transcripts::{PromptSummary, TranscriptSummary};
use super::{DeliveryStatus, TurnActivity, TurnOrigin};
use crate::host::Host;

/// The maximum difference between a prompt's transcript time and hook time. A host may wait for servers.
const MAX_PROMPT_TIME_DIFFERENCE: SignedDuration = SignedDuration::from_secs(60);

/// Resolves the delivery status of each packet, and appends the turns that have no receipt.
pub(super) fn join_transcripts(
    host: &Host,
    vault: &Vault,
    turns: &mut Vec<TurnActivity>,
    sessions: BTreeMap<&str, Vec<&TranscriptSummary>>,
) {
    let mut by_session = HashMap::<_, Vec<&mut TurnActivity>>::new();
    for turn in turns.iter_mut() {
        if let Some((id, _)) = turn.session.as_deref().and_then(|id| sessions.get_key_value(id)) {
            by_session.entry(*id).or_default().push(turn);
        }
    }
    let mut denied = HashMap::new();
    let mut unrecorded = Vec::new();
    for (id, summaries) in &sessions {
        let mut session_turns = by_session.remove(id).unwrap_or_default();
        let mut unmatched = match_prompts(&mut session_turns, summaries);
        if host.transcript_format.is_some_and(|format| format.records_packets()) {
            resolve_delivery_status(&mut session_turns, summaries);
        }
        // An unanswered prompt is a command to the host itself, or is still in progress.
        unmatched.retain(|(_, prompt)| prompt.answered);
        let cwd =
            summaries.iter().find_map(|summary| summary.cwd.as_deref()).filter(|_| !unmatched.is_empty());
        if !cwd.is_some_and(|cwd| *denied.entry(cwd).or_insert_with(|| is_access_denied(host, vault, cwd))) {
            unrecorded
                .extend(unmatched.into_iter().map(|(key, prompt)| create_unrecorded_turn(id, key, prompt)));
        }
    }
    turns.append(&mut unrecorded);
}

/// Matches each prompt to a turn, by id or else by hook time. Returns the unmatched prompts.
fn match_prompts<'a>(
    turns: &mut [&mut TurnActivity],
    summaries: &[&'a TranscriptSummary],
) -> Vec<(&'a str, PromptSummary)> {
    let prompts = summaries.iter().flat_map(|summary| &summary.prompts);
    let mut by_key: HashMap<&str, PromptSummary> =
        prompts.map(|(key, prompt)| (key.as_str(), *prompt)).collect();
    let mut unpaired = Vec::new();
    for turn in turns {
        match turn.id.as_deref().and_then(|id| by_key.remove(id)) {
            Some(prompt) => apply_prompt(turn, prompt),
            None => unpaired.push(turn),
        }
    }
    let mut by_time: BTreeSet<(Timestamp, &str)> =
        by_key.iter().map(|(key, prompt)| (prompt.time, *key)).collect();
    for turn in unpaired {
        for hook_time in turn.prompts.clone() {
            let distance = |(time, _): &(Timestamp, &str)| time.duration_since(hook_time).abs();
            let neighbors = by_time
                .range(..(hook_time, ""))
                .next_back()
                .into_iter()
                .chain(by_time.range((hook_time, "")..).next());
            if let Some(nearest) = neighbors
                .copied()
                .min_by_key(distance)
                .filter(|candidate| distance(candidate) < MAX_PROMPT_TIME_DIFFERENCE)
            {
                by_time.remove(&nearest);
                apply_prompt(turn, by_key[nearest.1]);
            }
        }
    }
    by_time.into_iter().map(|(_, key)| (key, by_key[key])).collect()
}

fn apply_prompt(turn: &mut TurnActivity, prompt: PromptSummary) {
    turn.answered |= prompt.answered;
    if !prompt.typed {
        turn.origin = TurnOrigin::Autonomous;
    }
}

fn create_unrecorded_turn(session: &str, key: &str, prompt: PromptSummary) -> TurnActivity {
    let (session, id, time) = (Some(session.to_owned()), Some(key.to_owned()), prompt.time);
    let mut turn = TurnActivity { session, id, time, last_seen: time, ..TurnActivity::default() };
    apply_prompt(&mut turn, prompt);
    turn
}

fn resolve_delivery_status(turns: &mut [&mut TurnActivity], summaries: &[&TranscriptSummary]) {
    let mut is_complete = HashMap::<&str, bool>::new();
    for packet in summaries.iter().flat_map(|summary| &summary.packets) {
        *is_complete.entry(&packet.checksum).or_default() |= packet.whole;
    }
    for turn in turns {
        for read in turn.reads.iter_mut().filter(|read| read.door == Interface::Hook) {
            read.delivery = match read.packet.as_deref().map(|checksum| is_complete.get(checksum)) {
                Some(Some(true)) => DeliveryStatus::Delivered,
                Some(Some(false)) => DeliveryStatus::Truncated,
                // Subagents have separate transcripts, which are not read.
                Some(None) if turn.answered && read.agent.is_none() => DeliveryStatus::Dropped,
                _ => DeliveryStatus::Unknown,
            };
        }
    }
}

/// Whether `host` is denied the project at `cwd`, in which case its hooks correctly record no receipts.
fn is_access_denied(host: &Host, vault: &Vault, cwd: &Path) -> bool {
    matches!(vault.scope(Launch::agent(&host.id, cwd)).get_project(), Err(Error::ProjectAccessDenied { .. }))
}
