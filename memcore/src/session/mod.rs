//! A host's session: its receipts, and the delivery state derived from them.

mod call_token;
mod log_reader;
mod queue;
mod receipt;
mod receipt_log;
mod retention;
mod state;
mod subagent_queue;

use std::time::Instant;

pub use self::call_token::ToolCallToken;
pub use self::log_reader::{LogCursor, ReceiptLog};
pub use self::receipt::{Interface, Operation, OperationStatus, Receipt};
use crate::access::Scope;
use crate::packet::{Briefing, Packet, Told};
use crate::types::Result;
use crate::vault::Vault;

const MAX_ID_BYTES: usize = 200;

/// One context of one host's session. Only building a packet opens the database.
#[derive(Clone, Debug)]
pub struct Session {
    vault: Vault,
    host: String,
    id: Option<String>,
    turn: Option<String>,
    autonomous: bool,
    event: Option<String>,
    agent: Option<String>,
    tool_call: Option<String>,
    started: Instant,
}

/// Redacts and truncates `id`, which is untrusted input and is written to disk.
fn sanitize_id(id: &str) -> String {
    memtext::truncate_text(&memtext::redact_secrets(id), MAX_ID_BYTES).into_owned()
}

impl Vault {
    /// Returns session `id` of `host`. Without an id, receipts are recorded but there is no delivery state.
    pub fn open_session(&self, host: &str, id: Option<&str>) -> Session {
        let id = id.filter(|id| !id.is_empty()).map(sanitize_id);
        Session {
            vault: self.clone(),
            host: sanitize_id(host),
            id,
            turn: None,
            autonomous: false,
            event: None,
            agent: None,
            tool_call: None,
            started: Instant::now(),
        }
    }
}

impl Session {
    /// Sets the turn id of subsequent receipts.
    pub fn with_turn(self, turn: Option<&str>) -> Self {
        Self { turn: turn.map(sanitize_id), ..self }
    }

    /// If `name` is set, marks subsequent receipts as autonomous, meaning not started by the user, and
    /// uses `name` instead of the host's turn id.
    pub fn with_autonomous_turn(self, name: Option<&str>) -> Self {
        if name.is_some() { Self { autonomous: true, ..self.with_turn(name) } } else { self }
    }

    /// Sets the host event of subsequent receipts. For a host without turn ids, prompt events
    /// delimit the turns.
    pub fn with_event(self, event: &str) -> Self {
        Self { event: Some(sanitize_id(event)), ..self }
    }

    /// Selects the context of the subagent `agent`, which has its own delivery state.
    pub fn for_agent(self, agent: Option<&str>) -> Self {
        Self { agent: agent.map(sanitize_id), ..self }
    }

    /// Sets the host's tool call id for subsequent call tokens and subagent tasks.
    pub fn with_tool_call(self, tool_call: Option<&str>) -> Self {
        Self { tool_call: tool_call.map(sanitize_id), ..self }
    }

    /// Reads the current log file's receipts for all contexts, oldest first. A [`ReceiptLog`] has all files.
    pub fn read_receipts(&self) -> Result<Vec<Receipt>> {
        self.get_log_path().map_or(Ok(Vec::new()), |path| receipt_log::read_receipts(&path))
    }

    /// Reads which memory versions were delivered to this context.
    pub fn read_delivery_state(&self) -> Result<Told> {
        let agent = self.agent.as_deref();
        let receipts = self
            .get_log_path()
            .map_or(Ok(Vec::new()), |path| receipt_log::read_delivery_receipts(&path, agent))?;
        Ok(Told::from_receipts(&receipts, agent))
    }

    /// Whether the vault may have changed since this context's last update. It is cheap enough to call
    /// before every tool call, because it opens no database and parses few receipts.
    pub fn may_be_out_of_date(&self) -> Result<bool> {
        let Some(path) = self.get_log_path() else { return Ok(false) };
        let change_token = receipt_log::read_last_change_token(&path, self.agent.as_deref())?;
        Ok(change_token.is_some() && change_token != self.vault.get_change_token())
    }

    fn get_log_path(&self) -> Option<std::path::PathBuf> {
        Some(self.vault.get_receipt_log_store().get_receipts_path(&self.host, self.id.as_deref()?))
    }

    /// Appends `receipt`. Its duration is the time since this `Session` was created.
    pub fn record_receipt(&self, receipt: Receipt) -> Result<()> {
        let receipt = Receipt {
            time: self.vault.get_current_time(),
            host: self.host.clone(),
            session: self.id.clone(),
            turn: self.turn.clone(),
            autonomous: self.autonomous,
            event: self.event.clone(),
            agent: self.agent.clone(),
            micros: self.started.elapsed().as_micros() as u64,
            ..receipt
        };
        // Receipts without a session get one log per day, so that old ones can be deleted.
        let day = format!("no session, day {}", receipt.time.as_second() / 86_400);
        let path = self
            .vault
            .get_receipt_log_store()
            .get_receipts_path(&self.host, self.id.as_deref().unwrap_or(&day));
        if retention::crosses_size_limit(receipt_log::append_receipt(&path, &receipt)?) {
            retention::rotate_log(&path, &receipt)?;
        }
        Ok(())
    }

    /// Returns the packet for this turn and records it as delivered. It has only what this context lacks: new rules and
    /// memories, and corrections to earlier ones. If delivery can fail, use [`build_packet`](Self::build_packet).
    pub fn deliver_packet(&self, scope: &Scope, briefing: &Briefing) -> Result<Packet> {
        let delivered = self.read_delivery_state()?;
        let (packet, receipt) = self.build_packet(Interface::Hook, briefing, &delivered, || scope.clone())?;
        self.record_receipt(receipt)?;
        Ok(packet)
    }

    /// Builds the packet for a context in state `delivered`, and the receipt to [`record_receipt`](Self::record_receipt)
    /// after delivery. `scope` is not called if there is nothing to recall and the vault is unchanged.
    pub fn build_packet(
        &self,
        interface: Interface,
        briefing: &Briefing,
        delivered: &Told,
        scope: impl FnOnce() -> Scope,
    ) -> Result<(Packet, Receipt)> {
        let change_token = self.vault.get_change_token();
        let is_up_to_date = briefing.recall.is_none()
            && briefing.pinned.is_empty()
            && briefing.recent == 0
            && change_token.is_some()
            && change_token == delivered.change_token;
        let packet = if is_up_to_date { Packet::default() } else { scope().packet(briefing, delivered)? };
        let operation = if briefing.recent > 0 { Operation::Digest } else { Operation::Recall };
        // Zero matches no state of the vault, so the next hook builds a packet with what was deferred.
        let is_complete = packet.deferred_rules.is_empty() && !packet.has_deferred_changes;
        let change_token = briefing.rules.then_some(change_token.filter(|_| is_complete).unwrap_or(0));
        let receipt = Receipt { change_token, ..Receipt::from_packet(interface, operation, &packet) };
        Ok((packet, receipt))
    }
}
