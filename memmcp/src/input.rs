//! Ensures that every request gets a response.
//!
//! rmcp drops a line that `serde_json` rejects, and the host then blocks indefinitely. Some such lines are
//! valid JSON: a string with an unpaired surrogate, or a very deeply nested value.

use std::borrow::Cow;
use std::io;

use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::{AsyncRwTransport, DEFAULT_MAX_LINE_LENGTH};
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};

/// The method of the placeholder that replaces an unparsable request. Its `reason` parameter is the cause.
const UNREADABLE_REQUEST_METHOD: &str = "memvault/unreadable";

/// Returns a transport that answers an unreadable request with the cause, also before the handshake.
pub fn create_transport(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> impl Transport<RoleServer, Error = io::Error> {
    RejectingTransport(AsyncRwTransport::new_server(sanitize_input_stream(input), output))
}

struct RejectingTransport<T>(T);

impl<T: Transport<RoleServer>> Transport<RoleServer> for RejectingTransport<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.0.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let message = self.0.receive().await?;
            let Some(rejection) = build_rejection(&message) else { return Some(message) };
            // A task, because the caller may cancel this future.
            let _ = tokio::spawn(self.0.send(rejection)).await;
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.0.close().await
    }
}

fn build_rejection(message: &ClientJsonRpcMessage) -> Option<ServerJsonRpcMessage> {
    let ClientJsonRpcMessage::Request(request) = message else { return None };
    let ClientRequest::CustomRequest(custom) = &request.request else { return None };
    let reason =
        custom.params.as_ref().filter(|_| custom.method == UNREADABLE_REQUEST_METHOD)?["reason"].as_str()?;
    let error = ErrorData::invalid_request(format!("the request cannot be read: {reason}"), None);
    Some(ServerJsonRpcMessage::error(error, Some(request.id.clone())))
}

/// Returns a stream of the messages in `input`, each rewritten so that rmcp can parse it.
fn sanitize_input_stream(input: impl AsyncRead + Send + Unpin + 'static) -> impl AsyncRead {
    let (mut pipe, output) = tokio::io::duplex(64 << 10);
    tokio::spawn(async move {
        let mut input = BufReader::new(input);
        loop {
            let mut line = Vec::new();
            if (&mut input).take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line).await? == 0 {
                return io::Result::Ok(());
            }
            if line.len() == DEFAULT_MAX_LINE_LENGTH && !line.ends_with(b"\n") {
                let envelope = Envelope::read_from_line(&line, &mut input).await?;
                let reason = format!("it exceeds the message size limit of {DEFAULT_MAX_LINE_LENGTH} bytes");
                match build_unreadable_request(&String::from_utf8_lossy(&envelope.bytes), &reason) {
                    Some(request) => pipe.write_all(format!("{request}\n").as_bytes()).await?,
                    None => eprintln!("memmcp: ignored a message without a request id: {reason}"),
                }
                continue;
            }
            pipe.write_all(
                &repair_message(&line)
                    .map_or(Cow::from(&line), |json| format!("{json}\n").into_bytes().into()),
            )
            .await?;
        }
    });
    output
}

fn repair_message(line: &[u8]) -> Option<Value> {
    let text = String::from_utf8_lossy(line.strip_suffix(b"\n")?);
    memhosts::json::parse_value(&text)
        .map_or_else(|error| build_unreadable_request(&text, &error.to_string()), Some)
}

/// Builds the placeholder request for `message`. Returns `None` unless `message` is a request.
fn build_unreadable_request(message: &str, reason: &str) -> Option<Value> {
    #[derive(Deserialize)]
    struct Request {
        id: rmcp::model::RequestId,
        #[serde(rename = "method")]
        _method: String,
    }
    // No size or depth limit applies to skipped fields.
    let Request { id, .. } = serde_json::from_str(message).ok()?;
    Some(
        json!({"jsonrpc": "2.0", "id": id, "method": UNREADABLE_REQUEST_METHOD, "params": {"reason": reason}}),
    )
}

/// A message with its nested values and long strings emptied. Its `id` can follow parameters of any size.
#[derive(Default)]
struct Envelope {
    bytes: Vec<u8>,
    depth: usize,
    /// The offset in `bytes` of the current string's contents.
    string_start: Option<usize>,
    string_length: usize,
    is_escaped: bool,
}

impl Envelope {
    const MAX_BYTES: usize = 64 << 10;
    const MAX_STRING_BYTES: usize = 1024;

    /// Consumes the rest of the line that begins with `start`, in constant memory.
    async fn read_from_line(start: &[u8], input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Self> {
        let (mut envelope, mut chunk) = (Self::default(), Vec::new());
        start.iter().for_each(|byte| envelope.push_byte(*byte));
        while !chunk.ends_with(b"\n") {
            chunk.clear();
            if (&mut *input).take(Self::MAX_BYTES as u64).read_until(b'\n', &mut chunk).await? == 0 {
                break;
            }
            chunk.iter().for_each(|byte| envelope.push_byte(*byte));
        }
        Ok(envelope)
    }

    fn push_byte(&mut self, byte: u8) {
        let previous_depth = self.depth;
        match (self.string_start, byte) {
            (Some(_), b'"') if !self.is_escaped => self.string_start = None,
            (Some(start), _) => {
                self.is_escaped = !self.is_escaped && byte == b'\\';
                self.string_length += 1;
                if self.string_length > Self::MAX_STRING_BYTES {
                    return self.bytes.truncate(start);
                }
            }
            (None, b'"') => (self.string_start, self.string_length) = (Some(self.bytes.len() + 1), 0),
            (None, b'{' | b'[') => self.depth += 1,
            (None, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            (None, _) if byte.is_ascii_whitespace() => return,
            (None, _) => {}
        }
        if self.depth.min(previous_depth) <= 1 && self.bytes.len() < Self::MAX_BYTES {
            self.bytes.push(byte);
        }
    }
}
