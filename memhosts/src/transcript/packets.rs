//! Finds packets in the transcript rows that a host sends to its model.
//!
//! Hosts also log a hook's output whether or not they use it. Such rows do not prove delivery, nor does a
//! packet that the model or a tool only quotes.

use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::host::TranscriptFormat;

/// A packet that a transcript shows among the model's input.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObservedPacket {
    /// The checksum in its opening marker.
    pub checksum: String,
    /// Whether the packet is complete.
    pub whole: bool,
}

impl TranscriptFormat {
    /// Whether transcripts of this format record what hooks added to the model's input.
    pub fn records_packets(self) -> bool {
        !matches!(self, Self::Aider | Self::Cursor)
    }
}

pub(super) fn find_in_line(format: TranscriptFormat, line: &[u8]) -> Vec<ObservedPacket> {
    let row = memmem::find(line, memtext::BEGIN.as_bytes())
        .and_then(|_| crate::json::parse_value(&String::from_utf8_lossy(line)).ok());
    row.as_ref().and_then(|row| get_model_input(format, row)).map_or_default(find_in_value)
}

pub(super) fn find_in_text(text: &str) -> Vec<ObservedPacket> {
    let observed = |observed: memcore::PacketMatch<'_>| ObservedPacket {
        checksum: observed.checksum.into(),
        whole: observed.is_intact,
    };
    memcore::find_packets(text).map(observed).collect()
}

/// Returns the part of `row` that was sent to the model.
fn get_model_input(format: TranscriptFormat, row: &Value) -> Option<&Value> {
    let (attachment, payload, data) = (&row["attachment"], &row["payload"], &row["data"]);
    Some(match (format, row["type"].as_str()?) {
        (TranscriptFormat::Claude, "attachment") if attachment["type"] == "hook_additional_context" => {
            &attachment["content"]
        }
        (TranscriptFormat::Codex, "response_item") if payload["role"] == "developer" => &payload["content"],
        (TranscriptFormat::Copilot, "user.message") => &data["transformedContent"],
        // Copilot's only record of a session start is the combined text that it accepted from all hooks.
        (TranscriptFormat::Copilot, "hook.end") if data["hookType"] == "sessionStart" => {
            &data["output"]["additionalContext"]
        }
        (TranscriptFormat::Dsh, "user/message") => &data["content"],
        (TranscriptFormat::Gemini, "user") => &row["content"],
        _ => return None,
    })
}

fn find_in_value(value: &Value) -> Vec<ObservedPacket> {
    match value {
        Value::String(text) => find_in_text(text),
        Value::Array(parts) => parts.iter().flat_map(find_in_value).collect(),
        Value::Object(members) => members.values().flat_map(find_in_value).collect(),
        _ => Vec::new(),
    }
}
