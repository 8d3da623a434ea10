//! Looks up payload fields by their host-specific names.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

#[derive(Clone, Copy)]
pub(super) enum Field {
    Session,
    Turn,
    Agent,
    AgentType,
    Prompt,
    FinalPrompt,
    Answer,
    Transcript,
    Tool,
    ToolCall,
    Input,
}

impl Field {
    /// Returns the field's key under `hooks.fields` in the registry, and its default names in payloads.
    fn get_names(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Session => ("session", &["conversation_id", "session_id", "sessionId"]),
            Self::Turn => ("turn", &["turn_id", "prompt_id", "generation_id"]),
            Self::Agent => ("agent", &["agent_id", "agentId"]),
            Self::Prompt => ("prompt", &["prompt"]),
            Self::AgentType => ("agent_type", &["agent_type", "agentType"]),
            Self::FinalPrompt => ("final_prompt", &["transformedPrompt"]),
            Self::ToolCall => ("tool_call", &["tool_use_id"]),
            Self::Answer => ("answer", &["last_assistant_message", "prompt_response"]),
            Self::Transcript => ("transcript", &["transcript_path", "transcriptPath"]),
            Self::Tool => ("tool", &["tool_name", "toolName"]),
            Self::Input => ("input", &["tool_input", "toolArgs"]),
        }
    }
}

pub(super) struct Payload<'a> {
    pub value: Value,
    pub pointers: &'a BTreeMap<String, String>,
}

impl Payload<'_> {
    /// Moves a field out, since a prompt or a tool's input can be megabytes long.
    pub fn take_field(&mut self, field: Field) -> Option<Value> {
        let (key, default_names) = field.get_names();
        let declared =
            self.pointers.get(key).and_then(|pointer| self.value.pointer_mut(pointer)).map(Value::take);
        declared.or_else(|| default_names.iter().find_map(|name| self.value.get_mut(name).map(Value::take)))
    }

    pub fn take_text(&mut self, field: Field) -> Option<String> {
        match self.take_field(field)? {
            Value::String(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    pub fn list_workspaces(&self) -> Vec<PathBuf> {
        let declared = self.pointers.get("workspace").and_then(|pointer| self.value.pointer(pointer));
        let roots = self.value["workspace_roots"].as_array().filter(|roots| !roots.is_empty());
        let directories =
            roots.map_or(std::slice::from_ref(declared.unwrap_or(&self.value["cwd"])), Vec::as_slice);
        directories
            .iter()
            .filter_map(Value::as_str)
            .filter(|path| !path.is_empty())
            .map(PathBuf::from)
            .collect()
    }

    /// Whether this stop follows a continuation. Also true if the user aborted the turn, which must not
    /// continue.
    pub fn is_continued(&self) -> bool {
        self.value["stop_hook_active"] == true
            || self.value["loop_count"].as_u64().is_some_and(|count| count > 0)
            || self.value["status"].as_str().is_some_and(|status| status != "completed")
    }
}
