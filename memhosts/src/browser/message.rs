//! Native messaging frames: a four-byte length in native byte order, followed by that many bytes of JSON.

use memcore::Id;
use serde::Deserialize;
use serde_json::Value;

/// The maximum size of one message, which is also the largest response that browsers accept.
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_URL_BYTES: usize = 500;

/// A request from the extension. `site` is the page's host id, such as `chatgpt-web`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Request {
    /// Returns the vault directory and the projects, for the settings page.
    Status,
    /// Returns the memories in `spaces` that are relevant to `draft`, preceded by the rules if `rules` is
    /// set.
    Recall { site: String, spaces: SpaceSelection, draft: String, rules: bool },
    /// Stores `text` from the page at `url` in `project`, or in the personal space if that is `None`.
    Save { site: String, project: Option<Id>, text: String, url: String },
    /// Stores one turn of a conversation as history, replacing any earlier one with the same `turn`.
    Capture {
        site: String,
        project: Option<Id>,
        conversation: String,
        turn: String,
        prompt: String,
        answer: Option<String>,
    },
}

/// The spaces that the user allows the extension to read. With both, their bound groups are read too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
pub struct SpaceSelection {
    /// The id of the project to read.
    pub project: Option<Id>,
    /// Whether to read the personal space.
    pub personal: bool,
}

/// Why a message was rejected. The error never quotes the message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum MessageError {
    #[error("the message has {bytes} bytes, and the limit is {MAX_MESSAGE_BYTES}")]
    TooLarge { bytes: usize },
    #[error("the message is not JSON")]
    NotJson,
    #[error("memhooks does not know this request; run `memhooks install browser` and reload the extension")]
    UnknownRequest,
}

/// Returns the length in `header`. Fails above [`MAX_MESSAGE_BYTES`], before the body is read or allocated.
pub fn parse_message_length(header: [u8; 4]) -> Result<usize, MessageError> {
    validate_length(u32::from_ne_bytes(header) as usize)
}

fn validate_length(bytes: usize) -> Result<usize, MessageError> {
    if bytes > MAX_MESSAGE_BYTES { Err(MessageError::TooLarge { bytes }) } else { Ok(bytes) }
}

/// Parses one message body, without its length header.
///
/// ```
/// use memhosts::browser::{Request, parse_request};
///
/// assert_eq!(parse_request(br#"{"type": "status"}"#), Ok(Request::Status));
/// ```
pub fn parse_request(message: &[u8]) -> Result<Request, MessageError> {
    validate_length(message.len())?;
    let value: Value = serde_json::from_slice(message).map_err(|_| MessageError::NotJson)?;
    // serde would also accept an array of the fields in declaration order.
    Some(value)
        .filter(Value::is_object)
        .and_then(|value| Request::deserialize(value).ok())
        .ok_or(MessageError::UnknownRequest)
}

/// Serializes `response` with its length header.
pub fn encode_frame(response: &Value) -> Result<Vec<u8>, MessageError> {
    let json = response.to_string();
    let length = validate_length(json.len())? as u32;
    Ok([&length.to_ne_bytes(), json.as_bytes()].concat())
}

/// Returns `url` without the parts that can contain credentials, search terms and session ids.
///
/// ```
/// let address = memhosts::browser::sanitize_page_url("https://zoe:made-up@wiki.example/a;sid=1?q=salary#top");
/// assert_eq!(address.as_deref(), Some("https://wiki.example/a"));
/// ```
pub fn sanitize_page_url(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://").filter(|(scheme, _)| matches!(*scheme, "http" | "https"))?;
    let rest = rest.split(['?', '#']).next()?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let site = authority.rsplit('@').next().filter(|site| !site.is_empty())?;
    let address = format!("{scheme}://{site}{}", path.split(';').next()?);
    // Redact before truncating, since a truncated secret is no longer detected.
    Some(memtext::truncate_text(&memtext::redact_secrets(&address), MAX_URL_BYTES).into_owned())
}
