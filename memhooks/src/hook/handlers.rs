//! Handlers for session events. Tool calls are in [`super::tools`], and history in [`super::capture`].

use std::cell::LazyCell;

use memcli::{DirectoryOptions, HookMode};
use memcore::history::without_private;
use memcore::{
    Briefing, Interface, Operation, OperationStatus, Packet, Receipt, Result, Scope, Session, Vault,
    Workspace,
};
use memhosts::hook::{Event, HookRequest, HookResponse, SAVE_REMINDER};
use memhosts::{HookEventKind, HostEnvironment};

use crate::rules_files::{self, SectionStatus};

const CONTEXT_TOOL_INSTRUCTION: &str =
    "\nBefore each new task, call the memvault tool `memory_context` with that task.";

/// Values of a receipt's `note`, through which a hook reads the state that earlier hooks recorded.
pub mod note {
    pub const STARTED: &str = "started";
    pub const PROMPT: &str = "prompt";
    pub const SAVE_REQUESTED: &str = "asked";
    pub const READ: &str = "read";
    pub const WROTE: &str = "wrote";
    pub const CONTINUED: &str = "continued";
    pub const DENIED: &str = "denied";
    pub const ADVISED: &str = "advised";
}

/// A handler's result. The receipts are recorded only after the response has been printed.
#[derive(Default)]
pub struct HookResult {
    pub response: HookResponse,
    /// A message for the user, not the model.
    pub notice: Option<String>,
    pub receipts: Vec<Receipt>,
}

impl HookResult {
    pub fn with_note(response: HookResponse, note: &'static str) -> Self {
        Self {
            response,
            notice: None,
            receipts: vec![
                Receipt::new(Interface::Hook, Operation::Note, OperationStatus::Silent).with_note(note),
            ],
        }
    }
}

/// One hook request and the state needed to handle it.
pub struct HookHandler<'a> {
    pub request: &'a HookRequest,
    pub directories: &'a DirectoryOptions,
    pub environment: &'a HostEnvironment,
    pub mode: HookMode,
    /// Receives each error that does not prevent the response.
    pub on_warning: &'a dyn Fn(anyhow::Error),
    pub vault: &'a Vault,
    pub session: &'a Session,
    /// Lazy, because project resolution reads the disk and a hook with nothing to recall does not need it.
    pub scope: LazyCell<Scope, &'a dyn Fn() -> Scope>,
}

impl HookHandler<'_> {
    pub fn handle_request(&self) -> Result<HookResult> {
        let import_notice =
            self.is_session_start().then(|| super::auto_import::run_auto_import(&self.scope)).flatten();
        let result = self.dispatch_event()?;
        let notice = import_notice
            .into_iter()
            .chain(result.notice)
            .reduce(|import_notice, event_notice| format!("{import_notice} {event_notice}"));
        Ok(HookResult { notice, ..result })
    }

    /// Whether this event starts a context. If the host has no start event, the first prompt does.
    fn is_session_start(&self) -> bool {
        match self.request.event {
            Event::Start | Event::Reset => true,
            Event::Prompt(_)
                if !self.request.host.has_event(HookEventKind::Start) && self.request.agent.is_none() =>
            {
                self.session
                    .read_receipts()
                    .is_ok_and(|receipts| receipts.iter().all(|receipt| receipt.interface != Interface::Hook))
            }
            _ => false,
        }
    }

    fn dispatch_event(&self) -> Result<HookResult> {
        match &self.request.event {
            Event::Start => self.handle_start(),
            Event::Reset => {
                self.reset_context()?;
                self.handle_start()
            }
            Event::Prompt(prompt) => self.handle_prompt(prompt),
            Event::FinalPrompt(prompt) => self.restore_packet(prompt),
            Event::Subagent => self.start_subagent(),
            Event::BeforeTool(tool_use) => self.handle_before_tool(tool_use),
            Event::AfterTool(tool_use) => self.handle_after_tool(tool_use),
            Event::Stop { continued: is_continued } => {
                self.capture_history(*is_continued);
                self.handle_stop(*is_continued)
            }
        }
    }

    fn handle_start(&self) -> Result<HookResult> {
        if self.request.capabilities.inject.is_none() {
            return Ok(HookResult::with_note(HookResponse::Silent, note::STARTED));
        }
        let mut result = self.inject_packet(Briefing::prompt(""))?;
        if let HookResponse::Inject(text) = &mut result.response
            && !self.request.capabilities.inject_at_prompt
            && self.request.host.mcp.is_some()
        {
            text.push_str(CONTEXT_TOOL_INSTRUCTION);
        }
        Ok(result)
    }

    fn handle_prompt(&self, prompt: &str) -> Result<HookResult> {
        let prompt = memtext::strip_generated_text(prompt);
        let is_generated = memtext::is_generated_prompt(&prompt)
            || memchr::memmem::find(prompt.as_bytes(), SAVE_REMINDER.as_bytes()).is_some();
        let is_user_prompt = !is_generated && self.request.agent.is_none();
        // Ignore write errors: in a read-only vault no request is stored, and recall still works.
        if is_user_prompt {
            _ = self.session.set_request(None);
            // Without turn ids, the task of a denied delegation would go to a subagent of a later turn.
            if self.request.turn.is_none() && self.request.host.has_event(HookEventKind::Subagent) {
                self.session.clear_subagent_contexts();
            }
        }
        self.detect_compaction()?;
        let mut result = match self.request.capabilities.inject {
            Some(_) => self.inject_packet(Briefing::prompt(if is_generated { "" } else { &prompt }))?,
            None => HookResult::with_note(HookResponse::Silent, note::PROMPT),
        };
        self.save_pending_packet(&result.response);
        if is_user_prompt {
            self.buffer_prompt_for_history(&prompt);
        }
        if is_user_prompt && let Some(request) = memtext::find_persistent_request(&without_private(&prompt)) {
            // Fails if this host is denied the project, in which case no part of the prompt may be stored.
            self.scope.get_project()?;
            _ = self.session.set_request(Some(request));
            result
                .receipts
                .extend(HookResult::with_note(HookResponse::Silent, note::SAVE_REQUESTED).receipts);
        }
        Ok(result)
    }

    fn handle_stop(&self, is_continued: bool) -> Result<HookResult> {
        if self.request.agent.is_some() || self.session.read_request()?.is_none() {
            return Ok(HookResult::default());
        }
        let receipts = self.session.read_receipts()?;
        let is_handled =
            receipts.iter().rev().take_while(|receipt| !has_note(receipt, note::SAVE_REQUESTED)).any(
                |receipt| {
                    (receipt.operation == Operation::Write && receipt.outcome == OperationStatus::Done)
                        || has_note(receipt, note::WROTE)
                        || has_note(receipt, note::CONTINUED)
                },
            );
        if !is_continued && !is_handled && self.request.capabilities.continue_turn && self.can_enforce() {
            return Ok(HookResult::with_note(HookResponse::Continue(SAVE_REMINDER.into()), note::CONTINUED));
        }
        self.session.set_request(None)?;
        Ok(HookResult::default())
    }

    /// Whether the hook may deny or continue: only in mode `enforce`, and only if `remember` is available.
    pub(super) fn can_enforce(&self) -> bool {
        let workspace = || self.scope.get_launch().workspace.as_ref().map(Workspace::get_directory);
        self.mode == HookMode::Enforce
            && memhosts::can_remember(&self.request.host, self.environment, workspace())
            && self.scope.get_project().is_ok()
    }

    /// Injects the memories not yet delivered to this context. The first packet after a start adds the
    /// digest.
    pub(super) fn inject_packet(&self, mut briefing: Briefing) -> Result<HookResult> {
        let Some(byte_limit) = self.request.capabilities.inject else { return Ok(HookResult::default()) };
        let mut delivered = self.session.read_delivery_state()?;
        briefing.subagent = self.request.agent.is_some();
        briefing.max_bytes =
            briefing.max_bytes.min(byte_limit.saturating_sub(CONTEXT_TOOL_INSTRUCTION.len()));
        if briefing.rules && !briefing.subagent && !delivered.has_received_rules() {
            // Without a recorded start the session may be in progress, so add only relevant memories.
            if self.is_session_start()
                || self.session.read_receipts()?.iter().any(|receipt| has_note(receipt, note::STARTED))
            {
                briefing.recent = Briefing::for_session_start().recent;
            }
            briefing.last_session = self.find_last_session();
            if self.record_rules_file_delivery()? {
                delivered = self.session.read_delivery_state()?;
            }
        }
        let (packet, receipt) =
            self.session.build_packet(Interface::Hook, &briefing, &delivered, || self.scope.clone())?;
        let notice = format_notice(&packet, !delivered.has_received_rules());
        let response =
            if packet.text.is_empty() { HookResponse::Silent } else { HookResponse::Inject(packet.text) };
        Ok(HookResult { response, notice, receipts: vec![receipt] })
    }

    /// Records the memories in up-to-date rules files as delivered. Returns whether there was such a file.
    fn record_rules_file_delivery(&self) -> Result<bool> {
        let workspace = self.scope.get_launch().workspace.as_ref();
        let mut has_recorded = false;
        for file in rules_files::list_files(&self.request.host, self.environment, workspace) {
            if let Ok(SectionStatus::Current(digest)) =
                rules_files::check_section(&file, self.scope.get_vault(), workspace)
            {
                self.session.record_receipt(Receipt::from_packet(
                    Interface::Rules,
                    Operation::Digest,
                    &digest,
                ))?;
                has_recorded = true;
            }
        }
        Ok(has_recorded)
    }
}

pub(super) fn has_note(receipt: &Receipt, note: &str) -> bool {
    receipt.note.as_deref() == Some(note)
}

fn format_notice(packet: &Packet, is_first_packet: bool) -> Option<String> {
    let deferred_count = packet.deferred_rules.len();
    let oversized_count = packet.omitted_rules.len().saturating_sub(deferred_count);
    let lines = [
        (packet.pending_review_count, "waiting for you in `memvault review`"),
        (
            if is_first_packet { deferred_count } else { 0 },
            "of your rules did not fit in one packet, and will follow in the next ones",
        ),
        (oversized_count, "of your rules did not fit in any packet; shorten or split them"),
    ];
    let lines = lines
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, message)| format!("Memvault: {count} {message}."));
    lines.reduce(|first, second| format!("{first} {second}"))
}
