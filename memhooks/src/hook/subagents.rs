//! Injects the subagent rules, and the memories relevant to its task, into each subagent.

use memcore::{Briefing, Id, Interface, Operation, Receipt, Result, Session, Told};
use memhosts::HookEventKind;
use memhosts::hook::{Event, HookRequest, HookResponse, Tool, ToolUse};

use super::handlers::{HookHandler, HookResult};
use super::redelivery::MAX_REWRITTEN_BYTES;

/// The length of the main agent's transcript when it last delegated a task.
const DELEGATION_OFFSET: &str = "delegation offset";

impl HookHandler<'_> {
    /// Handles the tool call that delegates `task`, because the subagent's own hooks never see that task.
    pub(super) fn delegate_task(&self, tool_use: &ToolUse, task: &str) -> Result<HookResult> {
        let briefing = Briefing { subagent: true, ..Briefing::prompt(task) };
        if self.request.host.has_event(HookEventKind::Subagent) {
            let memories =
                self.scope.packet(&Briefing { rules: false, ..briefing }, &Told::default())?.memories;
            let ids: Vec<_> = memories.iter().map(|memory| memory.id).collect();
            self.session.enqueue_subagent_context(&ids, tool_use.agent_type.as_deref())?;
            return self.inject_updates(Vec::new());
        }
        let Some(max_bytes) = self.request.capabilities.rewrite_input else {
            return self.inject_updates(Vec::new());
        };
        if let Some(offset) = get_transcript_length(self.request) {
            _ = self.session.save_state(DELEGATION_OFFSET, &offset);
        }
        let agent_type = tool_use.agent_type.as_deref().unwrap_or_default();
        let is_rewritable = tool_use.input["prompt"].is_string() && task.len() <= MAX_REWRITTEN_BYTES;
        if !is_rewritable || !self.request.is_local_agent(self.environment, agent_type) {
            return Ok(HookResult::default());
        }
        let briefing = Briefing { max_bytes: briefing.max_bytes.min(max_bytes), ..briefing };
        let packet = self.scope.packet(&briefing, &Told::default())?;
        let Some(checksum) = &packet.checksum else { return Ok(HookResult::default()) };
        // The receipt belongs to the subagent's session, so it is not returned in the result.
        let subagent = self.session.clone().for_agent(Some(&format!("task {checksum}")));
        _ = subagent.record_receipt(Receipt::from_packet(Interface::Hook, Operation::Recall, &packet));
        let mut input = tool_use.input.clone();
        // A model may copy the packet of an earlier delegation into a new task.
        input["prompt"] = format!("{}\n\n{}", memtext::strip_generated_text(task), packet.text).into();
        Ok(HookResult { response: HookResponse::RewriteInput(input), ..HookResult::default() })
    }

    pub(super) fn start_subagent(&self) -> Result<HookResult> {
        // A resumed subagent fires the start event again, and must not dequeue another subagent's task.
        let pinned = if self.session.read_delivery_state()?.has_received_rules() {
            Vec::new()
        } else {
            self.session.dequeue_subagent_context(self.request.agent_type.as_deref(), |id| {
                self.request.has_tool_call_failed(id)
            })
        };
        self.inject_packet(Briefing { pinned, ..Briefing::prompt("") })
    }

    /// Returns the memory ids for this subagent's task, once the host identifies the delegating tool call.
    /// Parallel subagents can start in any order.
    pub(super) fn dequeue_task_memories(&self) -> Vec<Id> {
        let tool_call = self.request.capabilities.inject.and_then(|_| self.request.find_delegating_call());
        tool_call.map_or_default(|id| self.session.dequeue_context_of_call(&id))
    }
}

/// Infers the id of the subagent that makes this tool call, if the host attributes it to the main agent.
///
/// The main agent waits for its subagents, and its transcript does not grow until they end or are denied.
pub(super) fn infer_subagent(request: &HookRequest, main_session: &Session) -> Option<String> {
    let (Event::BeforeTool(tool_use) | Event::AfterTool(tool_use)) = &request.event else { return None };
    if !request.host.hooks.as_ref()?.unmarked_subagents || matches!(tool_use.tool, Tool::Delegate(_)) {
        return None;
    }
    let offset: u64 = main_session.load_state(DELEGATION_OFFSET)?;
    (get_transcript_length(request)? == offset).then(|| format!("delegated at {offset}"))
}

fn get_transcript_length(request: &HookRequest) -> Option<u64> {
    Some(request.transcript.as_ref()?.metadata().ok()?.len())
}
