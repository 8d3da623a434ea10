//! A hook exits 0 before its deadline, with valid output, for any vault state or input.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::net::TcpListener;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use memcore::OperationStatus;
use memhosts::Registry;
use serde_json::json;

use crate::{FACT, HostSimulator, QUESTION, RULE};

/// The deadline is one second. The rest allows for a machine that is busy with other tests.
const HOOK_TIMEOUT: Duration = Duration::from_secs(2);

fn assert_within_timeout<T>(operation: impl FnOnce() -> T) -> T {
    let start_time = Instant::now();
    let result = operation();
    assert!(start_time.elapsed() < HOOK_TIMEOUT, "took {:?}", start_time.elapsed());
    result
}

fn list_failure_notes(simulator: &HostSimulator) -> Vec<String> {
    simulator
        .list_receipts()
        .into_iter()
        .filter(|receipt| receipt.outcome == OperationStatus::Failed)
        .flat_map(|receipt| receipt.note)
        .collect()
}

#[test]
fn invalid_arguments_and_payloads_produce_empty_output_and_receipt() {
    let cases: [(&[&str], &[u8], &str); 6] = [
        (&["run"], b"{}", "usage"),
        (&["--bogus", "run", "claude", "Stop"], b"{}", "usage"),
        (&["run", "claude", "Stop", "--vault"], b"{}", "usage"),
        (&["run", "nobody", "Stop"], b"{}", "registry"),
        (&["run", "claude", "Stop"], b"{\"prompt\": ", "payload"),
        (&["run", "claude", "Stop"], b"\xff\xfe\0", "payload"),
    ];
    for (args, payload, cause) in cases {
        let simulator = HostSimulator::new("claude");
        assert_eq!(
            testkit::run_command(&mut simulator.environment.build_command("memhooks", args), payload)
                .assert_success(),
            ""
        );
        assert_eq!(list_failure_notes(&simulator), [cause], "{args:?}");
    }
}

#[test]
fn unclosed_input_is_handled_or_times_out() {
    let mut simulator = HostSimulator::new("claude");
    simulator.store_memory(FACT);
    let get_response = |simulator: &HostSimulator, payload: &str| {
        let mut command =
            simulator.environment.build_command("memhooks", &["run", "claude", "UserPromptSubmit"]);
        let mut hook = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut open_stdin = hook.stdin.take().unwrap();
        open_stdin.write_all(payload.as_bytes()).unwrap();
        let output = assert_within_timeout(|| hook.wait_with_output().unwrap());
        assert!(output.status.success());
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(get_response(&simulator, &simulator.build_payload(json!({ "prompt": QUESTION }))).contains(FACT));
    simulator.environment.has_deadline = true;
    assert_eq!(get_response(&simulator, "{\"prompt\": \"half"), "");
    assert_eq!(list_failure_notes(&simulator), ["deadline"]);
}

#[test]
fn timeout_variable_extends_the_deadline_unless_it_is_invalid() {
    for (value, expected_ms) in [(&b"1500"[..], 1500), (b"0", 750), (b"\xff", 750)] {
        let simulator = HostSimulator::new("claude");
        let mut command = simulator.environment.build_command("memhooks", &["run", "claude", "Stop"]);
        command.env("MEMVAULT_HOOK_TIMEOUT_MS", OsStr::from_bytes(value));
        let start_time = Instant::now();
        let mut hook =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _open_stdin = hook.stdin.take();
        let output = hook.wait_with_output().unwrap();
        assert!(
            output.status.success() && output.stdout.is_empty() && output.stderr.is_empty(),
            "{output:?}"
        );
        assert!(start_time.elapsed() >= Duration::from_millis(expected_ms), "{value:?}");
    }
}

#[test]
fn large_prompt_is_handled() {
    let simulator = HostSimulator::new("claude");
    simulator.store_rule(RULE);
    let prompt = format!("{QUESTION}\n{}", "at handler (main.js) { é }\n".repeat(200_000));
    assert!(simulator.submit_prompt(&prompt).contains(RULE));
}

#[test]
fn locked_vault_times_out_without_recording_delivery() {
    let mut simulator = HostSimulator::new("claude");
    simulator.store_memory(FACT);
    simulator.environment.has_deadline = true;
    let lock = File::open(simulator.environment.vault.join("vault.lock")).unwrap();
    lock.lock().unwrap();
    assert_eq!(assert_within_timeout(|| simulator.submit_prompt(QUESTION)), "");
    assert_eq!(list_failure_notes(&simulator), ["deadline"]);
    lock.unlock().unwrap();
    simulator.environment.has_deadline = false;
    assert!(simulator.submit_prompt(QUESTION).contains(FACT));
}

#[test]
fn corrupt_vault_produces_empty_output_and_receipt() {
    let simulator = HostSimulator::new("claude");
    simulator.store_memory(FACT);
    fs::write(simulator.environment.vault.join("vault.redb"), "not a database").unwrap();
    assert_eq!(assert_within_timeout(|| simulator.submit_prompt(QUESTION)), "");
    assert_eq!(list_failure_notes(&simulator), ["damaged vault"]);
    simulator.environment.run_program("memhooks", &["status"]).assert_exit_code(1);
}

#[test]
fn recall_works_when_receipts_cannot_be_written() {
    let simulator = HostSimulator::new("claude");
    simulator.store_memory(FACT);
    // Unlike a read-only mode, a dangling link also makes writes fail for root.
    for directory in ["receipts", "handoffs"] {
        std::os::unix::fs::symlink("nowhere/at/all", simulator.environment.vault.join(directory)).unwrap();
    }
    assert!(
        assert_within_timeout(
            || simulator.submit_prompt(&format!("From now on, always be brief. {QUESTION}"))
        )
        .contains(FACT)
    );
}

#[test]
fn no_hook_of_any_host_changes_the_working_tree_fetches_the_model_or_leaves_a_process() {
    let simulator = HostSimulator::new("claude");
    simulator.store_memory(FACT);
    let hub = TcpListener::bind("127.0.0.1:0").unwrap();
    let fields = json!({ "prompt": "From now on, always use tabs.", "tool_name": "Write", "tool_input": { "path": "a.md" } });
    let payload = simulator.environment.root.join("payload.json");
    fs::write(&payload, simulator.build_payload(fields)).unwrap();
    for host in Registry::default().list_hosts().unwrap() {
        for event in host.hooks.iter().flat_map(|hooks| hooks.events.keys()) {
            let mut command = simulator.environment.build_command("memhooks", &["run", &host.id, event]);
            command
                .env_remove("HF_HUB_OFFLINE")
                .env("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap()));
            command.process_group(0).stdin(File::open(&payload).unwrap()).stdout(Stdio::null());
            let mut hook = command.spawn().unwrap();
            assert!(hook.wait().unwrap().success());
            let probe_command = format!("kill -s 0 -- -{}", hook.id());
            let probe_output = testkit::run_command(
                simulator.environment.build_isolated_command("sh").args(["-c", &probe_command]),
                "",
            );
            assert!(probe_output.assert_exit_code(1).contains("No such process"));
        }
    }
    hub.set_nonblocking(true).unwrap();
    assert_eq!(hub.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(list_failure_notes(&simulator), [""; 0]);
    assert_eq!(
        simulator
            .environment
            .run_git(&simulator.environment.project, &["status", "--porcelain", "--ignored"]),
        ""
    );
}
