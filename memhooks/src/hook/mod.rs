//! Decodes a hook's payload, runs its handler and encodes the response. [`process`] adds I/O and the deadline.

mod args;
mod auto_import;
mod capture;
mod handlers;
mod process;
mod redelivery;
mod subagents;
mod tool_target;
mod tools;
mod watchdog;

use std::cell::{LazyCell, RefCell};
use std::sync::OnceLock;

use anyhow::Context;
use memcli::{DirectoryOptions, HookMode};
use memcore::{Error, Launch, Receipt, Session, Vault, Workspace};
use memhosts::hook::{HookRequest, read_payload};
use memhosts::{HostEnvironment, Registry};
use serde_json::Value;

pub use self::args::Args;
use self::handlers::HookHandler;
pub use self::process::run_hook;

/// The response to one hook event.
#[derive(Default)]
#[must_use = "deliver `text` to the host, then call `record_receipts`"]
pub struct HookOutput {
    /// The hook's standard output, in the host's format. It can be empty.
    pub text: String,
    /// The errors that did not prevent the response, such as a failure to store the turn in history.
    pub warnings: Vec<anyhow::Error>,
    receipts: Vec<Receipt>,
    session: Option<Session>,
}

impl HookOutput {
    /// Records in the session that `text` was delivered. Without this, later events repeat its memories.
    pub fn record_receipts(self) -> anyhow::Result<()> {
        let Some(session) = self.session else { return Ok(()) };
        self.receipts.into_iter().try_for_each(|receipt| Ok(session.record_receipt(receipt)?))
    }
}

/// Handles the event that `host` names `event`, with the JSON `payload` that the host sends to its hooks.
///
/// `environment` locates the host's configuration and rules files. The workspace is `MEMVAULT_WORKSPACE`, else
/// the directory in `payload`, else the working directory. The output is empty if hooks are paused, the event
/// is not handled, or the project denies `host`. The call blocks, has no deadline and prints nothing.
///
/// # Errors
///
/// Fails if `payload` is not valid JSON, `host` is unknown, or the vault cannot be read.
pub fn handle_event(
    vault: &Vault,
    environment: &HostEnvironment,
    host: &str,
    event: &str,
    payload: &[u8],
) -> anyhow::Result<HookOutput> {
    let Some(mode) = read_active_mode(vault) else { return Ok(HookOutput::default()) };
    let payload = read_payload(payload).context("could not parse the hook's payload")?;
    let (session, warnings) = (OnceLock::new(), RefCell::new(Vec::new()));
    let result = HookCall {
        vault,
        directories: &DirectoryOptions::for_vault(vault),
        environment,
        mode,
        session: &session,
        on_warning: &|error| warnings.borrow_mut().push(error),
    }
    .handle_payload(host, event, payload);
    match result {
        Err(error) if is_access_denied(&error) => Ok(HookOutput::default()),
        result => {
            Ok(HookOutput { warnings: warnings.into_inner(), session: session.into_inner(), ..result? })
        }
    }
}

/// Returns the hook mode, or `None` if hooks are paused or Memvault itself started the host.
fn read_active_mode(vault: &Vault) -> Option<HookMode> {
    let mode = HookMode::read_from_vault(vault.get_directory());
    let is_headless = std::env::var_os(memhosts::headless::HEADLESS_VARIABLE).is_some();
    (mode != HookMode::Paused && !is_headless).then_some(mode)
}

fn is_access_denied(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Error::ProjectAccessDenied { .. }))
}

/// The inputs of one hook call that do not come from the host.
struct HookCall<'a> {
    vault: &'a Vault,
    directories: &'a DirectoryOptions,
    environment: &'a HostEnvironment,
    mode: HookMode,
    /// Set as soon as the payload is decoded, so that the caller can record a failure or a timeout in it.
    session: &'a OnceLock<Session>,
    on_warning: &'a dyn Fn(anyhow::Error),
}

impl HookCall<'_> {
    fn handle_payload(self, host: &str, event: &str, payload: Value) -> anyhow::Result<HookOutput> {
        let Self { vault, directories, environment, mode, session, on_warning } = self;
        let registry = Registry::load(vault.get_directory())?;
        let Some(mut request) = HookRequest::decode_payload(&registry, environment, host, event, payload)?
        else {
            return Ok(HookOutput::default());
        };
        let main_session = vault.open_session(&request.host.id, request.session.as_deref());
        if request.agent.is_none() {
            request.agent = subagents::infer_subagent(&request, &main_session);
        }
        let session = session.get_or_init(|| {
            main_session
                .with_tool_call(request.tool_call.as_deref())
                .with_turn(request.turn.as_deref())
                .with_autonomous_turn(memcli::read_turn_id_variable().as_deref())
                .with_event(&request.event_name)
                .for_agent(request.agent.as_deref())
        });
        let scope = || {
            let workspace = resolve_workspace(directories, &request);
            vault.scope(Launch { workspace, host: Some(request.host.id.clone()), ..Launch::default() })
        };
        let result = HookHandler {
            request: &request,
            directories,
            environment,
            mode,
            on_warning,
            vault,
            session,
            scope: LazyCell::new(&scope),
        }
        .handle_request()?;
        Ok(HookOutput {
            text: request.encode_response(&result.response, result.notice.as_deref()),
            receipts: result.receipts,
            ..HookOutput::default()
        })
    }
}

/// Returns the workspace. A model's `cd` can change the worktree, but not the session's launch project.
fn resolve_workspace(directories: &DirectoryOptions, request: &HookRequest) -> Option<Workspace> {
    let current = directories.find_workspace(&request.workspaces);
    let Some(directory) =
        request.launch_directory.as_ref().filter(|directory| !request.workspaces.contains(directory))
    else {
        return current;
    };
    let launched = directories.find_explicit_workspace().or_else(|| directories.find_workspace_at(directory));
    launched
        .filter(|launched| !current.as_ref().is_some_and(|workspace| workspace.is_same_project(launched)))
        .or(current)
}
