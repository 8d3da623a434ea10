//! A command that fails for lack of disk space has stored nothing, or reports what it stored.

use serde_json::{Value, json};
use testkit::{Output, TestEnvironment, run_command};

use crate::collect_field;

fn run_with_size_limit(environment: &TestEnvironment, kibibytes: u64, args: &[&str], stdin: &str) -> Output {
    let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$0\" \"$@\"", kibibytes * 2);
    run_command(&mut environment.build_wrapped_command(&["sh", "-c", &script], "memvault", args), stdin)
}

fn get_database_kibibytes(environment: &TestEnvironment) -> u64 {
    environment.vault.join("vault.redb").metadata().unwrap().len() / 1024
}

fn build_log(numbers: std::ops::Range<usize>) -> String {
    numbers
        .map(|number| format!("! Gotcha {} in module m{number} breaks the build.\n", number * 7919))
        .collect()
}

#[test]
fn failed_session_save_and_edit_change_nothing() {
    let environment = TestEnvironment::without_model();
    let saved = run_command(
        &mut environment.build_command("memvault", &["session", "save", "small", "--json"]),
        build_log(0..3),
    )
    .parse_json();
    let (before, limit) = (
        environment.run_program("memvault", &["export"]).assert_success(),
        get_database_kibibytes(&environment).max(1100),
    );
    for args in [["session", "save", "large"], ["session", "edit", saved["name"].as_str().unwrap()]] {
        run_with_size_limit(&environment, limit, &args, &build_log(10..1500)).assert_exit_code(1);
        assert_eq!(environment.run_program("memvault", &["export"]).assert_success(), before);
    }
}

#[test]
fn failed_import_reports_the_stored_count_and_the_first_missing_line() {
    let environment = TestEnvironment::without_model();
    let build_line = |number| format!("{}\n", json!({"text": format!("note{number}")}));
    let path = environment.root.join("notes.jsonl");
    std::fs::write(&path, (1..=5000).map(build_line).collect::<String>()).unwrap();
    let output = run_with_size_limit(&environment, 2200, &["import", path.to_str().unwrap(), "--json"], "");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    output.assert_exit_code(1);
    let stored_count = collect_field(&environment.run_json(&["list"]), "id").len();
    assert!((1..5000).contains(&stored_count));
    assert_eq!(report["added"], stored_count);
    assert!(report["stopped_at"].as_str().unwrap().ends_with(&format!("line {}", stored_count + 1)));
}
