//! Groups each session's receipts into turns.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use memcore::{Interface, LogCursor, Operation, OperationStatus, Receipt, Vault};
use serde::{Deserialize, Serialize};

use super::{IncrementalReadCounts, TurnActivity, TurnOrigin, find_host_index};
use crate::host::{HookEventKind, Host};

/// The maximum number of turns that overlap through subagents and queued prompts.
const MAX_OVERLAPPING_TURNS: usize = 64;
/// The upper bound on one hook's run time.
const MAX_HOOK_DURATION: SignedDuration = SignedDuration::from_secs(1);

/// Sessions keyed by the name of their receipt log.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ReceiptCache(BTreeMap<String, CachedSession>);

#[derive(Default, Serialize, Deserialize)]
struct CachedSession {
    bookmark: LogCursor,
    /// The host name in the receipts.
    name: String,
    turns: Vec<TurnActivity>,
}

impl ReceiptCache {
    /// Updates the cache from the vault's receipt logs, and returns whether anything changed.
    pub(super) fn read_new_receipts(
        &mut self,
        vault: &Vault,
        hosts: &[Host],
        read_counts: &mut IncrementalReadCounts,
    ) -> memcore::Result<bool> {
        let mut previous = std::mem::take(&mut self.0);
        for receipt_log in vault.list_receipt_logs()? {
            let mut session = previous.remove(receipt_log.get_name()).unwrap_or_default();
            if !receipt_log.is_cursor_valid(session.bookmark)? {
                session = CachedSession::default();
            }
            let receipts = receipt_log.read_from_cursor(&mut session.bookmark)?;
            read_counts.receipts += receipts.len();
            if let Some(first) = receipts.first() {
                session.name.clone_from(&first.host);
                let host = find_host_index(hosts, &first.host).map(|index| &hosts[index]);
                receipts.into_iter().for_each(|receipt| session.add_receipt(receipt, host));
            }
            self.0.insert(receipt_log.get_name().to_owned(), session);
        }
        Ok(read_counts.receipts > 0 || !previous.is_empty())
    }

    pub(super) fn iter_sessions(&self) -> impl Iterator<Item = (&str, &[TurnActivity])> {
        self.0.values().map(|session| (session.name.as_str(), session.turns.as_slice()))
    }
}

impl CachedSession {
    fn add_receipt(&mut self, mut receipt: Receipt, host: Option<&Host>) {
        let event = host.and_then(|host| host.hooks.as_ref()?.events.get(receipt.event.as_ref()?));
        // Clear the checksum, so that a packet that the host never logs is not reported as dropped.
        receipt.packet.take_if(|_| event.is_some_and(|event| event.unrecorded));
        let event_kind = event.and_then(|event| self.get_event_kind(&receipt, event.is));
        let index = self.find_turn_index(&receipt, event_kind).unwrap_or_else(|| {
            let belongs_to_turn =
                receipt.turn.is_some() || (receipt.session.is_some() && receipt.interface != Interface::Mcp);
            let origin = match (belongs_to_turn, &receipt.agent) {
                (false, _) => TurnOrigin::Unjoined,
                // Some hosts give a subagent a session of its own.
                (true, Some(_)) => TurnOrigin::Autonomous,
                (true, None) => TurnOrigin::User,
            };
            self.turns.push(TurnActivity {
                session: receipt.session.clone(),
                origin,
                time: receipt.time,
                ..TurnActivity::default()
            });
            self.turns.len() - 1
        });
        let turn = &mut self.turns[index];
        turn.id = turn.id.take().or_else(|| receipt.turn.clone());
        turn.prompts.extend((event_kind == Some(HookEventKind::Prompt)).then_some(receipt.time));
        turn.add_receipt(receipt);
    }

    /// Returns the index of the turn of `receipt`, or `None` if it starts a turn or belongs to none.
    fn find_turn_index(&self, receipt: &Receipt, event_kind: Option<HookEventKind>) -> Option<usize> {
        let mut recent = self.turns.iter().enumerate().rev().take(MAX_OVERLAPPING_TURNS);
        let last = recent.clone().find(|(_, turn)| turn.origin != TurnOrigin::Unjoined);
        let unprompted = last.filter(|(_, turn)| turn.id.is_none() && turn.prompts.is_empty());
        let matched = match (&receipt.turn, event_kind) {
            (Some(_), Some(HookEventKind::Start | HookEventKind::Prompt)) => {
                recent.find(|(_, turn)| turn.id == receipt.turn).or(unprompted)
            }
            // A subagent may use its own turn ids; it then belongs to the delegating turn.
            (Some(_), _) if receipt.agent.is_some() => {
                recent.find(|(_, turn)| turn.id == receipt.turn).or(last)
            }
            (Some(_), _) => recent.find(|(_, turn)| turn.id == receipt.turn),
            (None, _) if receipt.session.is_none() => None,
            (None, Some(HookEventKind::Start | HookEventKind::Prompt)) => unprompted,
            (None, _) => last,
        };
        matched.map(|(index, _)| index)
    }

    /// Returns the main agent's event that `receipt` marks. One hook can record several receipts, and only
    /// one of them represents its prompt.
    fn get_event_kind(&self, receipt: &Receipt, event_kind: HookEventKind) -> Option<HookEventKind> {
        let prompt_time = self.turns.last().and_then(|turn| turn.prompts.last());
        let is_secondary = !matches!(receipt.operation, Operation::Digest | Operation::Recall)
            && receipt.outcome != OperationStatus::Failed
            && prompt_time.is_some_and(|time| receipt.time.duration_since(*time) < MAX_HOOK_DURATION);
        match event_kind {
            _ if receipt.agent.is_some() => None,
            // Delivery through rules files is recorded just before the first packet.
            HookEventKind::Prompt if receipt.interface == Interface::Rules => Some(HookEventKind::Start),
            HookEventKind::Prompt if is_secondary => None,
            _ => Some(event_kind),
        }
    }
}
