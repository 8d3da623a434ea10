//! Integration tests that run the real binaries with a simulated host.
#![cfg(unix)]

mod audit;
mod bounded_receipts;
mod corrections;
mod grades;
mod host;
mod incremental_reads;
mod leaks;
mod problems;
mod turns;

use memcore::Vault;
use serde_json::Value;
use testkit::TestEnvironment;

const FACT: &str = "Invoices are exported by export_invoices.py to the <ledger> bucket.";
const QUESTION: &str = "Where does export_invoices.py put the invoices?";

fn open_vault(environment: &TestEnvironment) -> Vault {
    Vault::at(&environment.vault).open()
}

/// Runs `memgrade --json ARGS` and returns its exit status and output.
fn run_memgrade(environment: &TestEnvironment, args: &[&str]) -> (i32, Value) {
    let output = environment.run_program("memgrade", &[&["--json"], args].concat());
    let json = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (output.code.unwrap(), json)
}

/// Returns the report entry of `host`, and asserts that the exit status matches its problems.
fn get_host_report(environment: &TestEnvironment, host: &str) -> Value {
    let (code, mut json) = run_memgrade(environment, &[host]);
    let report = json["hosts"][0].take();
    assert_eq!(code, i32::from(report["problems"].get(0).is_some()), "{report}");
    report
}

#[track_caller]
fn assert_healthy(environment: &TestEnvironment, host: &str, grade: &str) -> Value {
    let report = get_host_report(environment, host);
    assert!(report["grade"] == grade && report["problems"].get(0).is_none(), "{report:#}");
    report
}

#[track_caller]
fn assert_problem(environment: &TestEnvironment, host: &str, grade: &str, expected_message: &str) {
    let report = get_host_report(environment, host);
    assert!(
        report["grade"] == grade && report["problems"].to_string().contains(expected_message),
        "{report:#}"
    );
}
