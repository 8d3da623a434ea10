//! The transcript formats that a registry entry can name.

use serde::Deserialize;

/// The format of a transcript, named after the host that introduced it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is a host's name")]
pub enum TranscriptFormat {
    Aider,
    Claude,
    Codex,
    Copilot,
    Cursor,
    /// Needs the `archives` feature.
    Dsh,
    Gemini,
    /// Needs the `archives` feature.
    Opencode,
}
