//! Translates host hook formats: decodes a payload into a [`HookRequest`], and encodes an [`HookResponse`] as output.

mod approval;
mod compaction;
mod input;
mod payload;
mod subagent;
mod tool;

use std::path::PathBuf;

use serde_json::{Value, json};

pub use self::input::read_payload;
use self::payload::{Field, Payload};
use self::tool::is_private_memory;
pub use self::tool::{Tool, ToolUse};
use crate::environment::HostEnvironment;
use crate::host::{EventSpec, HookEventKind, Host};
use crate::registered;
use crate::registry::{Registry, RegistryError};
use crate::template::{fill_template, merge_patch};

/// The stop hook's instruction to the model. Some hosts resubmit it as a prompt.
pub const SAVE_REMINDER: &str = "Memvault: the user stated a lasting preference or correction in this turn, and nothing \
    was saved. If it should hold in later sessions, call the memvault tool `remember` now. If not, just finish.";

/// A host-independent hook event.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// A session starts or resumes.
    Start,
    /// The context was compacted or cleared, so earlier deliveries are lost.
    Reset,
    /// A prompt was submitted, by the user or by a program.
    Prompt(String),
    /// The prompt as the model will receive it, including the output of prompt hooks.
    FinalPrompt(String),
    /// A subagent starts.
    Subagent,
    /// A tool is about to run.
    BeforeTool(ToolUse),
    /// A tool has run.
    AfterTool(ToolUse),
    /// The model has finished its turn.
    Stop {
        /// Whether a stop hook has already continued this turn.
        continued: bool,
    },
}

/// The action that a hook requests from the host.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum HookResponse {
    /// No action.
    #[default]
    Silent,
    /// Add this text to the model's context.
    Inject(String),
    /// Run the tool call with these arguments instead.
    RewriteInput(Value),
    /// Send this to the model instead of the final prompt.
    RewritePrompt(String),
    /// Run the tool call without confirmation, in a host that has no allowlist setting.
    Allow,
    /// Deny the tool call with this reason.
    Deny(String),
    /// Continue the turn with this instruction.
    Continue(String),
}

/// The actions that the host supports for a hook.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct HookCapabilities {
    /// The maximum number of bytes that this event can inject; `None` if it cannot inject.
    pub inject: Option<usize>,
    /// Whether the host's prompt event can inject.
    pub inject_at_prompt: bool,
    /// Whether the host's event before a tool can inject.
    pub inject_before_tool: bool,
    /// The most bytes that can be added to a tool call's arguments; `None` if they cannot be changed.
    pub rewrite_input: Option<usize>,
    /// Whether a tool call can be denied.
    pub deny: bool,
    /// Whether a finished turn can be continued.
    pub continue_turn: bool,
}

/// The decoded input of one hook invocation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct HookRequest {
    /// The calling host, which can differ from the one that the hook was registered for.
    pub host: Host,
    /// That host's name for the event.
    pub event_name: String,
    /// The decoded event.
    pub event: Event,
    /// The responses that the host supports.
    pub capabilities: HookCapabilities,
    /// The host's id for the session.
    pub session: Option<String>,
    /// The host's id for the turn.
    pub turn: Option<String>,
    /// The subagent's id, if the event is a subagent's.
    pub agent: Option<String>,
    /// The subagent's type, where the host gives it.
    pub agent_type: Option<String>,
    /// The host's id for the tool call, where it gives one.
    pub tool_call: Option<String>,
    /// The workspace directories in the payload.
    pub workspaces: Vec<PathBuf>,
    /// The session's initial directory, if the host reports it separately.
    pub launch_directory: Option<PathBuf>,
    /// The path of the session's transcript, as reported by the host.
    pub transcript: Option<PathBuf>,
    /// At a stop event, the model's last message, if the host provides it.
    pub answer: Option<String>,
}

impl HookRequest {
    /// Decodes the `payload` of a hook that was registered for `host` and `event`.
    ///
    /// Returns `None` if the event is not handled, or if a compatible host is running this hook and also has
    /// its own hook for the event.
    pub fn decode_payload(
        registry: &Registry,
        environment: &HostEnvironment,
        host: &str,
        event: &str,
        payload: Value,
    ) -> Result<Option<Self>, RegistryError> {
        let host = registry.get_host(host)?;
        let Some(hooks) = &host.hooks else { return Ok(None) };
        let Some(spec) = hooks.events.get(event) else { return Ok(None) };
        let has_field = |field: &String| payload.get(field).is_some();
        let compatible = hooks.compatible_hosts.iter().find(|criteria| {
            criteria.has.iter().all(has_field)
                && !criteria.lacks.iter().any(has_field)
                && criteria.env.iter().all(|name| environment.get_variable(name).is_some())
                && criteria.unless_env.iter().all(|name| environment.get_variable(name).is_none())
        });
        let Some(compatible) = compatible else {
            return Ok(Self::new(host, event.into(), environment, payload));
        };

        let compatible = registry.get_host(&compatible.host)?;
        let Some(event) = find_event(&compatible, spec.is).map(|(name, _)| name.clone()) else {
            return Ok(None);
        };
        let registered_hooks = registered::read_hooks(&compatible, environment).ok().flatten();
        if registered_hooks.is_some_and(|registered| registered.events.contains(&event)) {
            return Ok(None);
        }
        Ok(Self::new(compatible, event, environment, payload))
    }

    fn new(host: Host, event_name: String, environment: &HostEnvironment, payload: Value) -> Option<Self> {
        let hooks = host.hooks.as_ref()?;
        let spec = hooks.events.get(&event_name)?;
        if spec.when.iter().any(|(pointer, expected)| payload.pointer(pointer) != Some(expected)) {
            return None;
        }
        let can_inject_at =
            |event_kind| find_event(&host, event_kind).is_some_and(|(_, spec)| can_inject(spec, &payload));
        let capabilities = HookCapabilities {
            inject: can_inject(spec, &payload).then_some(hooks.cap),
            inject_at_prompt: can_inject_at(HookEventKind::Prompt),
            inject_before_tool: can_inject_at(HookEventKind::BeforeTool),
            rewrite_input: hooks.output.rewrite_input.as_ref().map(|_| hooks.cap),
            deny: hooks.output.deny.is_some(),
            continue_turn: hooks.output.r#continue.is_some(),
        };
        let mut payload = Payload { value: payload, pointers: &hooks.fields };
        let workspaces = payload.list_workspaces();
        let launch_directory =
            hooks.workspace_env.as_ref().and_then(|name| environment.get_variable(name)).map(PathBuf::from);
        // Codex maintains its private memory with a background agent, which fires hooks like any session.
        if workspaces.iter().any(|directory| is_private_memory(&host, environment, directory)) {
            return None;
        }
        let mut read_tool_use = || {
            ToolUse::from_payload(&host, environment, &mut payload, workspaces.first().map(PathBuf::as_path))
        };
        let event = match spec.is {
            HookEventKind::BeforeTool => Event::BeforeTool(read_tool_use()?),
            HookEventKind::AfterTool => Event::AfterTool(read_tool_use()?),
            HookEventKind::Start if matches!(payload.value["source"].as_str(), Some("compact" | "clear")) => {
                Event::Reset
            }
            HookEventKind::Start => Event::Start,
            HookEventKind::Compact => Event::Reset,
            HookEventKind::Prompt => Event::Prompt(payload.take_text(Field::Prompt).unwrap_or_default()),
            HookEventKind::FinalPrompt => Event::FinalPrompt(payload.take_text(Field::FinalPrompt)?),
            HookEventKind::Subagent => Event::Subagent,
            HookEventKind::Stop => Event::Stop { continued: payload.is_continued() },
        };
        let [session, turn, agent, transcript, answer] =
            [Field::Session, Field::Turn, Field::Agent, Field::Transcript, Field::Answer]
                .map(|field| payload.take_text(field));
        let [agent_type, tool_call] =
            [Field::AgentType, Field::ToolCall].map(|field| payload.take_text(field));
        let transcript = transcript.map(PathBuf::from);
        Some(Self {
            host,
            event_name,
            event,
            capabilities,
            session,
            turn,
            agent,
            agent_type,
            tool_call,
            workspaces,
            launch_directory,
            transcript,
            answer,
        })
    }

    /// Returns the output for `response`, with `notice` for the user if the host supports it. May be empty.
    pub fn encode_response(&self, response: &HookResponse, notice: Option<&str>) -> String {
        let Some(hooks) = &self.host.hooks else { return String::new() };
        let templates = &hooks.output;
        let primary = match response {
            HookResponse::Silent => None,
            HookResponse::Inject(text) => templates.inject.as_ref().zip(Some(text.as_str())),
            HookResponse::RewriteInput(_) => templates.rewrite_input.as_ref().zip(Some("")),
            HookResponse::RewritePrompt(text) => templates.rewrite_prompt.as_ref().zip(Some(text.as_str())),
            HookResponse::Allow => templates.allow.as_ref().zip(Some("")),
            HookResponse::Deny(text) => templates.deny.as_ref().zip(Some(text.as_str())),
            HookResponse::Continue(text) => templates.r#continue.as_ref().zip(Some(text.as_str())),
        };
        let input = if let HookResponse::RewriteInput(input) = response { input } else { &Value::Null };
        let mut output = Value::Null;
        for (template, text) in primary.into_iter().chain(templates.notice.as_ref().zip(notice)) {
            merge_patch(
                &mut output,
                &fill_template(template, &json!({ "event": self.event_name, "text": text, "input": input })),
            );
        }
        match output {
            Value::Null => String::new(),
            Value::String(plain) => plain + "\n",
            json => format!("{json}\n"),
        }
    }
}

fn find_event(host: &Host, event_kind: HookEventKind) -> Option<(&String, &EventSpec)> {
    host.hooks.as_ref()?.events.iter().find(|(_, spec)| spec.is == event_kind)
}

fn can_inject(spec: &EventSpec, payload: &Value) -> bool {
    let parse_version =
        |version: &str| version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u32>>();
    let is_too_old = spec.injects_since.as_ref().is_some_and(|minimum| {
        let running = payload.pointer(&minimum.field).and_then(Value::as_str);
        running.is_some_and(|running| parse_version(running) < parse_version(&minimum.version))
    });
    spec.injects && !is_too_old
}
