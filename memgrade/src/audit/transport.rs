//! A stdio transport for rmcp that tolerates a server's invalid output.
//!
//! rmcp's own transport responds to each JSON log line with an error, which blocks on a server that is not
//! reading yet, and it rejects or reinterprets results that deviate from the specification.

use std::{io, mem};

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, CustomResult, ErrorData, ServerJsonRpcMessage, ServerResult};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use serde_json::{Map, Value};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::process::{ChildStdin, ChildStdout};

const MAX_MESSAGE_BYTES: usize = 16 << 20;

pub(super) struct LenientTransport {
    writer: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    reader: BufReader<ChildStdout>,
    /// The partially read line, which must survive the cancellation of `receive`.
    line: Vec<u8>,
}

impl LenientTransport {
    pub(super) fn new(stdin: ChildStdin, stdout: ChildStdout) -> Self {
        let writer = AsyncRwTransport::new(tokio::io::empty(), stdin);
        Self { writer, reader: BufReader::new(stdout), line: Vec::new() }
    }
}

impl Transport<RoleClient> for LenientTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let write = self.writer.send(message);
        // If the server has exited, `receive` reports it, after the server's remaining messages.
        async { write.await.or(Ok(())) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            // Yields periodically, so that continuous output cannot delay the timeout.
            tokio::task::coop::consume_budget().await;
            let remaining_bytes = (MAX_MESSAGE_BYTES - self.line.len()) as u64;
            (&mut self.reader).take(remaining_bytes).read_until(b'\n', &mut self.line).await.ok()?;
            if self.line.is_empty() {
                return None;
            }
            if let Some(message) = parse_message(&mem::take(&mut self.line)) {
                return Some(message);
            }
        }
    }

    /// Closes the server's standard input, and waits until the server closes its standard output.
    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await?;
        tokio::io::copy(&mut self.reader, &mut tokio::io::sink()).await.map(drop)
    }
}

/// Parses `line` as a request or response. Every result becomes a `CustomResult`, which keeps its JSON intact.
fn parse_message(line: &[u8]) -> Option<ServerJsonRpcMessage> {
    let mut message: Map<String, Value> = serde_json::from_slice(line).ok()?;
    let id = serde_json::from_value(message.get("id")?.clone()).ok()?;
    if message.contains_key("method") {
        message.insert("jsonrpc".into(), "2.0".into());
        return serde_json::from_value(message.into()).ok();
    }
    Some(match message.get("error").filter(|error| !error.is_null()) {
        Some(error) => {
            let error = ErrorData::internal_error(super::get_string_or_unnamed(&error["message"]), None);
            ServerJsonRpcMessage::error(error, Some(id))
        }
        None => {
            let result = CustomResult(message.remove("result").unwrap_or_default());
            ServerJsonRpcMessage::response(ServerResult::CustomResult(result), id)
        }
    })
}
