//! Runs an untrusted server under rmcp's client, with one timeout for all requests.
//!
//! Requests are untyped, because a server that deviates from the specification must still be audited.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rmcp::model::{ClientNotification, ClientRequest, CustomNotification, CustomRequest};
use rmcp::service::{RunningService, serve_directly};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::process::Child;
use tokio::runtime::{self, Runtime};

use super::AuditError;
use super::transport::LenientTransport;

const STDERR_TAIL_BYTES: u64 = 400;
/// The time that the server has to exit after its standard input is closed.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(500);

pub(super) struct Client {
    service: RunningService<RoleClient, ()>,
    server: Child,
    stderr: File,
    start_time: Instant,
    timeout: Duration,
    runtime: Runtime,
}

impl Client {
    pub(super) fn start(command: Command, timeout: Duration) -> io::Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let _runtime_guard = runtime.enter();
        let (mut command, stderr) = (tokio::process::Command::from(command), tempfile::tempfile()?);
        // Launchers such as npx run the server as a child process, so the whole group must be killed.
        #[cfg(unix)]
        command.process_group(0);
        let mut server =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.try_clone()?).spawn()?;
        let (stdin, stdout) = server.stdin.take().zip(server.stdout.take()).expect("both are piped");
        let service = serve_directly((), LenientTransport::new(stdin, stdout), None);
        Ok(Self { service, server, stderr, start_time: Instant::now(), timeout, runtime })
    }

    pub(super) fn send_notification(&self, method: &'static str) -> Result<(), AuditError> {
        let notification = ClientNotification::CustomNotification(CustomNotification::new(method, None));
        self.wait_for_server(method, self.service.send_notification(notification))
    }

    pub(super) fn send_request(&self, method: &'static str, params: Value) -> Result<Value, AuditError> {
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        self.wait_for_server(method, self.service.send_request(request)).map(|result| json!(result))
    }

    /// Runs `operation` within the rest of the timeout. `method` names it in errors.
    fn wait_for_server<T>(
        &self,
        method: &'static str,
        operation: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T, AuditError> {
        let create_timeout_error = || AuditError::Timeout { method, seconds: self.timeout.as_secs_f32() };
        let remaining =
            self.timeout.checked_sub(self.start_time.elapsed()).ok_or_else(create_timeout_error)?;
        let result = self.runtime.block_on(async { tokio::time::timeout(remaining, operation).await });
        result.map_err(|_| create_timeout_error())?.map_err(|error| match error {
            ServiceError::McpError(error) => AuditError::Refused { method, message: error.message.into() },
            _ => {
                let stderr_text = self.read_stderr_tail().ok().filter(|text| !text.is_empty());
                let detail =
                    stderr_text.map_or("is it an MCP server?".into(), |text| format!("it said: {text}"));
                AuditError::Exited { method, detail }
            }
        })
    }

    fn read_stderr_tail(&self) -> io::Result<String> {
        let mut stderr = &self.stderr;
        stderr.seek(SeekFrom::Start(stderr.metadata()?.len().saturating_sub(STDERR_TAIL_BYTES)))?;
        let mut bytes = Vec::new();
        stderr.take(STDERR_TAIL_BYTES).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.runtime.block_on(async {
            _ = self.service.close_with_timeout(SHUTDOWN_TIMEOUT).await;
            #[cfg(unix)]
            if let Some(process_id) = self.server.id() {
                #[expect(unsafe_code, reason = "std cannot signal a process group")]
                // SAFETY: `killpg` takes no pointers. The server leads the group and has not been waited
                // for, so its id cannot have passed to another process.
                unsafe {
                    libc::killpg(process_id as libc::pid_t, libc::SIGKILL);
                }
            }
            _ = self.server.kill().await;
        });
    }
}
