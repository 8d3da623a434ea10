//! Handlers for the events before and after a tool call.

use memcore::{Briefing, Filter, Gate, Id, Interface, Kind, Operation, Query, Receipt, Result, Told};
use memhosts::hook::{HookResponse, Tool, ToolUse};
use serde_json::Value;

use super::handlers::{HookHandler, HookResult, has_note, note};
use super::tool_target::ToolTarget;

const USE_REMEMBER_MESSAGE: &str = "Memvault: this user keeps memory in one shared vault. Save this with the memvault tool \
    `remember` instead, so that every agent sees it.";
const MISSING_CONTEXT_MESSAGE: &str = "Memvault: this session has not been given the user's rules and memories. Call the \
    memvault tool `memory_context` with your task, then repeat this call.";

const WRITE_TOOLS: [&str; 3] = ["remember", "memory_update", "memory_delete"];
/// The number of keyword matches examined, and the number of warnings injected for one tool call.
const MAX_CANDIDATE_COUNT: usize = 20;
const MAX_WARNING_COUNT: usize = 3;
/// A target without search terms is compared with this many of the newest memories.
const MAX_SCAN_COUNT: usize = 5000;

impl HookHandler<'_> {
    pub(super) fn handle_before_tool(&self, tool_use: &ToolUse) -> Result<HookResult> {
        let deny = |reason: &str, note| Ok(HookResult::with_note(HookResponse::Deny(reason.into()), note));
        let can_deny = self.request.capabilities.deny;
        match &tool_use.tool {
            Tool::Memvault(tool) => {
                let is_write = WRITE_TOOLS.contains(&tool.as_str());
                let is_approved = is_write && self.is_user_approved(&tool_use.input)?;
                self.session.write_call_token(tool, &tool_use.input, is_approved)?;
                if !(is_write && self.request.can_approve()) {
                    return self.inject_updates(Vec::new());
                }
                // Matched by exact name, because a server called `memvault-x` would have the same prefix.
                Ok(HookResult { response: HookResponse::Allow, ..HookResult::default() })
            }
            Tool::OtherMemory if can_deny && self.can_enforce() => deny(USE_REMEMBER_MESSAGE, note::DENIED),
            _ if can_deny && self.lacks_initial_packet()? && self.can_enforce() => {
                deny(MISSING_CONTEXT_MESSAGE, note::ADVISED)
            }
            Tool::Delegate(task) => self.delegate_task(tool_use, task),
            _ => self.inject_warnings(tool_use),
        }
    }

    pub(super) fn handle_after_tool(&self, tool_use: &ToolUse) -> Result<HookResult> {
        match &tool_use.tool {
            Tool::Memvault(tool) if WRITE_TOOLS.contains(&tool.as_str()) => {
                Ok(HookResult::with_note(HookResponse::Silent, note::WROTE))
            }
            Tool::Memvault(_) => Ok(HookResult::with_note(HookResponse::Silent, note::READ)),
            _ if self.request.capabilities.inject_before_tool => Ok(HookResult::default()),
            _ => self.inject_warnings(tool_use),
        }
    }

    /// Injects the gotchas and rejected approaches that refer to the file or command of `tool_use`.
    fn inject_warnings(&self, tool_use: &ToolUse) -> Result<HookResult> {
        let command = if let Tool::Shell(command) = &tool_use.tool { command } else { "" };
        let target = ToolTarget::new(&tool_use.files, command);
        if self.request.capabilities.inject.is_none() || target.is_empty() {
            return self.inject_updates(Vec::new());
        }
        // The host may access the workspace through a symbolic link.
        let workspace = self.scope.get_launch().workspace.iter().map(|workspace| workspace.get_directory());
        let target = target.with_parent_directories(
            workspace.chain(self.request.workspaces.iter().map(|directory| directory.as_path())),
        );
        let keywords = target.build_search_query();
        let results = self.scope.search(Query {
            mode: memcore::SearchMode::Keyword,
            gate: Gate::Off,
            limit: MAX_CANDIDATE_COUNT,
            filter: Filter {
                kinds: vec![Kind::Gotcha, Kind::Rejected],
                scan_limit: Some(MAX_SCAN_COUNT),
                ..Filter::default()
            },
            ..keywords.into()
        })?;
        let memories = results.hits.iter().map(|hit| &hit.memory);
        let relevant = memories.filter(|memory| target.is_referenced_by(&memory.text, &memory.files));
        let pinned: Vec<_> = relevant.map(|memory| memory.id).take(MAX_WARNING_COUNT).collect();
        let mut result = self.inject_updates(pinned)?;
        if result.receipts.is_empty() {
            result.receipts.push(Receipt::from_memories(
                Interface::Hook,
                Operation::Recall,
                results.project_id,
                [],
            ));
        }
        Ok(result)
    }

    /// Injects the `pinned` memories and any corrections during a turn, which can run for an hour.
    pub(super) fn inject_updates(&self, mut pinned: Vec<Id>) -> Result<HookResult> {
        pinned.extend(self.dequeue_task_memories());
        self.detect_compaction()?;
        let needs_update = self.request.capabilities.inject.is_some() && self.session.may_be_out_of_date()?;
        if pinned.is_empty() && !needs_update {
            return Ok(HookResult::default());
        }
        self.inject_packet(Briefing { rules: needs_update, pinned, ..Briefing::prompt("") })
    }

    /// Whether the prompt hook cannot inject, no interface has delivered anything, and a packet is available.
    fn lacks_initial_packet(&self) -> Result<bool> {
        if self.request.capabilities.inject_at_prompt || self.request.session.is_none() {
            return Ok(false);
        }
        let shows_delivery = |receipt: &Receipt| {
            receipt.interface == Interface::Mcp
                || receipt.operation == Operation::Digest
                || [note::READ, note::ADVISED].iter().any(|note| has_note(receipt, note))
        };
        Ok(!self.session.read_receipts()?.iter().any(shows_delivery)
            && !self.scope.packet(&Briefing::for_session_start(), &Told::default())?.text.is_empty())
    }

    /// Whether the user's request in this turn covers both the text that a write adds and the rule it
    /// changes.
    fn is_user_approved(&self, arguments: &Value) -> Result<bool> {
        let Some(request) = self.session.read_request()?.filter(|_| self.request.agent.is_none()) else {
            return Ok(false);
        };
        let content = arguments["content"].as_str();
        let targets =
            ["id", "replaces"].into_iter().map(|key| &arguments[key]).filter(|id| !id.is_null() && *id != "");
        let mut texts: Vec<String> = content.map(String::from).into_iter().collect();
        for target in targets {
            let id = target.as_str().and_then(|id| id.parse::<Id>().ok());
            let Some(memory) = id.and_then(|id| self.scope.get_memory(id).ok()) else { return Ok(false) };
            texts.extend((memory.rule.is_some() || content.is_none()).then_some(memory.text));
        }
        Ok(!texts.is_empty() && texts.iter().all(|text| memtext::is_rule_requested(&request, text)))
    }
}
