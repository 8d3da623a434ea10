//! Passes context from hooks to the MCP server: the turn of a tool call, and the user's request in it.
//!
//! The prompt hook stores the user's persistent request. The pre-tool hook then writes a token for each
//! call of a Memvault tool, keyed by its arguments, and the server consumes that token once.

use std::fs;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::queue::Queue;
use super::{Session, receipt_log};
use crate::access::TurnContext;
use crate::storage::filesystem;
use crate::types::Result;
use crate::vault::Vault;

/// Long enough for the user to answer the host's permission prompt.
const TOKEN_LIFETIME: Duration = Duration::from_secs(15 * 60);
const MAX_REQUEST_BYTES: usize = 1000;

/// A one-use token with the context of one tool call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCallToken {
    /// The turn, and whether the user requested the call's rule change.
    pub turn: TurnContext,
    /// The calling subagent, if any.
    pub agent: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredToken {
    #[serde(flatten)]
    token: ToolCallToken,
    tool_call: Option<String>,
}

impl Session {
    /// Stores the `sentence` with the user's persistent request until the next call. `None` removes it.
    pub fn set_request(&self, sentence: Option<&str>) -> Result<()> {
        let path = self.get_request_path();
        let Some(sentence) = sentence else {
            return filesystem::remove_file(&path);
        };
        let sentence = memtext::redact_secrets(sentence);
        receipt_log::write_with_parent_directory(&path, || {
            fs::write(&path, &*memtext::truncate_text(&sentence, MAX_REQUEST_BYTES))
        })
    }

    /// Returns the sentence that [`set_request`](Self::set_request) last stored.
    pub fn read_request(&self) -> Result<Option<String>> {
        let path = self.get_request_path();
        filesystem::ignore_not_found(fs::read_to_string(&path), &path)
    }

    /// Writes a token with this session and turn for one call of `tool`, such as `remember`.
    pub fn write_call_token(&self, tool: &str, arguments: &Value, is_user_approved: bool) -> Result<()> {
        let queue = self.vault.get_token_queue(&self.host, tool, arguments);
        // Other contexts can make the same call in parallel. An earlier token of this one is stale.
        for entry in queue.list_entries::<StoredToken>() {
            if entry.value.token.turn.session == self.id && entry.value.token.agent == self.agent {
                entry.take_value();
            }
        }
        let turn = TurnContext { session: self.id.clone(), id: self.turn.clone(), is_user_approved };
        let token = ToolCallToken { turn, agent: self.agent.clone() };
        queue.push_entry(&StoredToken { token, tool_call: self.tool_call.clone() })
    }

    fn get_request_path(&self) -> std::path::PathBuf {
        self.vault
            .get_receipt_log_store()
            .get_handoff_path(&[&self.host, self.id.as_deref().unwrap_or_default()], "request")
    }
}

impl Vault {
    /// Removes and returns the token that a hook wrote for exactly this call. Only one caller gets it.
    pub fn consume_call_token(&self, host: &str, tool: &str, arguments: &Value) -> Option<ToolCallToken> {
        self.consume_token_of_call(host, tool, arguments, None)
    }

    /// Like [`consume_call_token`](Self::consume_call_token), but prefers the token of `tool_call` to the newest.
    pub fn consume_token_of_call(
        &self,
        host: &str,
        tool: &str,
        arguments: &Value,
        tool_call: Option<&str>,
    ) -> Option<ToolCallToken> {
        let tool_call = tool_call.map(super::sanitize_id);
        let mut entries = self.get_token_queue(host, tool, arguments).list_entries::<StoredToken>();
        entries.retain(|entry| entry.age < TOKEN_LIFETIME);
        entries.sort_by_key(|entry| tool_call.is_some() && entry.value.tool_call == tool_call);
        entries.into_iter().rev().find_map(|entry| entry.take_value()).map(|stored| stored.token)
    }

    fn get_token_queue(&self, host: &str, tool: &str, arguments: &Value) -> Queue {
        Queue::new(&self.get_receipt_log_store(), &[host, tool, &canonicalize_arguments(arguments)], "pass")
    }
}

/// Serializes `arguments` with sorted keys and without nulls, so that hook and server get the same key.
fn canonicalize_arguments(arguments: &Value) -> String {
    let mut arguments = arguments.as_object().cloned().unwrap_or_default();
    arguments.retain(|_, value| !value.is_null());
    arguments.sort_keys();
    Value::Object(arguments).to_string()
}
