//! Redelivers packets that a host has silently dropped.

use memcore::{Interface, Operation, OperationStatus, Receipt, Result};
use memhosts::HookEventKind;
use memhosts::hook::HookResponse;

use super::handlers::{HookHandler, HookResult};

/// State key of the last prompt's packet, stored until the host reports the final prompt.
const PENDING_PACKET: &str = "pending packet";
/// State key of the transcript offset up to which compactions have been searched.
const SCAN_OFFSET: &str = "compaction scan offset";
/// A longer string may have been truncated when the payload was read, and must not be written back.
pub(super) const MAX_REWRITTEN_BYTES: usize = 64 << 10;

impl HookHandler<'_> {
    /// Stores the packet in `response` for [`Self::restore_packet`], if the host has a final prompt event.
    pub(super) fn save_pending_packet(&self, response: &HookResponse) {
        if self.request.host.has_event(HookEventKind::FinalPrompt) {
            _ = match response {
                HookResponse::Inject(packet) => self.session.save_state(PENDING_PACKET, packet),
                _ => self.session.remove_state(PENDING_PACKET),
            };
        }
    }

    /// Appends the prompt's packet to `final_prompt` if another hook's output has replaced it.
    pub(super) fn restore_packet(&self, final_prompt: &str) -> Result<HookResult> {
        let packet: Option<String> = self.session.take_state(PENDING_PACKET);
        let Some(packet) = packet.filter(|packet| !is_delivered(packet, final_prompt)) else {
            return Ok(HookResult::default());
        };
        if final_prompt.len() > MAX_REWRITTEN_BYTES {
            self.reset_context()?;
            return Ok(HookResult::default());
        }
        let response = HookResponse::RewritePrompt(format!("{final_prompt}\n\n{packet}"));
        Ok(HookResult { response, ..HookResult::default() })
    }

    /// Resets the main context if the transcript shows a compaction since the last scan.
    pub(super) fn detect_compaction(&self) -> Result<()> {
        if self.request.agent.is_some() || self.request.capabilities.inject.is_none() {
            return Ok(());
        }
        // A resumed session can have a new transcript.
        let state_name = || format!("{SCAN_OFFSET} {:?}", self.request.transcript);
        let scan = self.request.scan_for_compaction(|| self.session.load_state(&state_name()).unwrap_or(0));
        let Some((is_compacted, offset)) = scan else { return Ok(()) };
        // Without a stored offset, every hook would find the same compaction.
        if self.session.save_state(&state_name(), &offset).is_ok() && is_compacted {
            self.reset_context()?;
        }
        Ok(())
    }

    pub(super) fn reset_context(&self) -> Result<()> {
        self.session.record_receipt(Receipt::new(Interface::Hook, Operation::Reset, OperationStatus::Done))
    }
}

fn is_delivered(packet: &str, final_prompt: &str) -> bool {
    memcore::find_packets(packet).all(|sent| memcore::find_packets(final_prompt).any(|seen| seen == sent))
}
