//! `memhooks run`: handles one hook. Failures never block or fail the calling host.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;

use memcore::{Error, Interface, Operation, OperationStatus, Receipt, Session, Vault};
use memhosts::RegistryError;
use memhosts::hook::read_payload;

use super::{Args, HookCall, HookOutput, is_access_denied, read_active_mode, watchdog};

/// The host's session, set after the payload is decoded. The watchdog records its receipt in it.
static SESSION: OnceLock<Session> = OnceLock::new();

pub fn run_hook(args: &Args) -> ! {
    let Ok(vault) = args.directories.open_vault() else { watchdog::respond_and_exit(|| {}) };
    let fallback_session = vault.open_session(&args.host, None);
    let record = move |receipt| _ = SESSION.get().unwrap_or(&fallback_session).record_receipt(receipt);
    let record_timeout = record.clone();
    let outcome = match watchdog::start_timer(move || record_timeout(create_failure_receipt("deadline"))) {
        Ok(()) => catch_failures(|| handle_hook(args, &vault)),
        Err(_) => create_failure_output("no thread"),
    };
    watchdog::respond_and_exit(|| {
        let mut stdout = io::stdout();
        match stdout.write_all(outcome.text.as_bytes()).and_then(|()| stdout.flush()) {
            Ok(()) => outcome.receipts.into_iter().for_each(record),
            Err(_) => record(create_failure_receipt("output closed")),
        }
        // A database that was opened for repair must be closed, or the next reader repairs it again.
        vault.rest();
    })
}

fn handle_hook(args: &Args, vault: &Vault) -> anyhow::Result<HookOutput> {
    // A 16 times larger pipe buffer reduces blocking on a large prompt. No effect if stdin is not a pipe.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
    // Read even when paused: a host may count a closed pipe as a failed hook.
    let payload = read_payload(io::stdin().lock());
    let Some(mode) = read_active_mode(vault) else { return Ok(HookOutput::default()) };
    if !args.is_valid {
        return Ok(create_failure_output("usage"));
    }
    let Ok(payload) = payload else { return Ok(create_failure_output("payload")) };
    let environment = memcli::load_environment()?;
    HookCall {
        vault,
        directories: &args.directories,
        environment: &environment,
        mode,
        session: &SESSION,
        on_warning: &|error| memcli::print_note(memcli::format_error(&error)),
    }
    .handle_payload(&args.host, &args.event, payload)
}

/// Runs `operation`, and converts an error or a panic into empty output and a failure receipt.
fn catch_failures(operation: impl FnOnce() -> anyhow::Result<HookOutput>) -> HookOutput {
    let error = match panic::catch_unwind(AssertUnwindSafe(operation)) {
        Ok(Ok(outcome)) => return outcome,
        Ok(Err(error)) if is_access_denied(&error) => return HookOutput::default(),
        Ok(Err(error)) => error,
        Err(_) => return create_failure_output("panic"),
    };
    let cause = match error.downcast_ref() {
        Some(Error::Corrupted(_)) => "damaged vault",
        Some(Error::NewerFormat { .. }) => "newer vault",
        _ if error.is::<RegistryError>() => "registry",
        _ => "vault",
    };
    memcli::print_note(memcli::format_error(&error));
    create_failure_output(cause)
}

fn create_failure_receipt(cause: &'static str) -> Receipt {
    Receipt::new(Interface::Hook, Operation::Note, OperationStatus::Failed).with_note(cause)
}

fn create_failure_output(cause: &'static str) -> HookOutput {
    HookOutput { receipts: vec![create_failure_receipt(cause)], ..HookOutput::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn panic_produces_empty_output_and_failure_receipt() {
        let outcome = catch_failures(|| panic!("a bug"));
        assert_eq!((outcome.text, outcome.receipts), (String::new(), vec![create_failure_receipt("panic")]));
    }
}
