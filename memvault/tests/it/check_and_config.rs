//! `check` detects and repairs errors, and `config` is consistent with the dedicated commands.

use std::fs;

use serde_json::{Value, json};
use testkit::{TestEnvironment, list_files};

use crate::{add_history_turns, export_all, import_json_lines};

fn create_indexed_vault() -> TestEnvironment {
    let environment = TestEnvironment::without_model();
    let notes = || (0..60).map(|number| format!("note{number}"));
    import_json_lines(&environment, &["import"], notes().map(|text| json!({"text": text})));
    add_history_turns(&environment, "monday", notes());
    environment
}

/// Runs `check`, asserts exit status 1, and returns the database and error kind of each finding.
fn collect_integrity_errors(environment: &TestEnvironment, flags: &[&str]) -> Vec<String> {
    let output = environment.run_program("memvault", &[&["check", "--json"], flags].concat());
    assert_eq!(output.code, Some(1), "{output:?}");
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let to_text = |value: &Value| value.as_str().unwrap().to_owned();
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| to_text(&item["part"]) + " " + &to_text(&item["fault"]))
        .collect()
}

#[test]
fn valid_or_absent_vault_passes_and_is_not_created() {
    let environment = TestEnvironment::without_model();
    environment.run_json(&["check", "--repair"]);
    environment.run_json(&["config"]);
    assert!(!environment.vault.exists());
    let report = create_indexed_vault().run_program("memvault", &["check"]).assert_success();
    assert_eq!(report, "The vault is valid: 60 memories and 60 turns of history.\n");
}

#[test]
fn corrupt_indexes_of_both_databases_are_detected_and_rebuilt() {
    let environment = create_indexed_vault();
    let before = export_all(&environment);
    for path in list_files(&environment.vault)
        .iter()
        .filter(|path| path.extension().is_some_and(|item| item == "run"))
    {
        let mut bytes = fs::read(path).unwrap();
        bytes[100] ^= 1;
        fs::write(path, bytes).unwrap();
    }
    assert_eq!(
        collect_integrity_errors(&environment, &[]),
        ["memories damaged-index", "history damaged-index"]
    );
    assert_eq!(environment.run_json(&["check", "--repair"])["repaired"].as_array().unwrap().len(), 2);
    assert_eq!(environment.run_json(&["check"])["ok"], true);
    assert_eq!(export_all(&environment), before);
}

#[test]
fn corrupt_database_is_reported_and_unchanged_by_repair() {
    for (file, part) in [("vault.redb", "memories"), ("history/vault.redb", "history")] {
        let environment = create_indexed_vault();
        let path = environment.vault.join(file);
        let half = fs::read(&path).map(|bytes| bytes[..bytes.len() / 2].to_vec()).unwrap();
        fs::write(&path, &half).unwrap();
        assert_eq!(
            collect_integrity_errors(&environment, &["--repair"]),
            [format!("{part} damaged-database")]
        );
        assert!(fs::read(&path).unwrap() == half);
    }
}

#[test]
fn a_broken_hosts_file_is_a_problem() {
    let environment = create_indexed_vault();
    fs::write(environment.vault.join("hosts.toml"), "[claude").unwrap();
    let output = environment.run_program("memvault", &["check"]);
    assert!(output.code == Some(1) && output.stdout.contains("hosts.toml"), "{output:?}");
}

#[test]
fn config_and_the_dedicated_commands_change_the_same_settings() {
    let environment = TestEnvironment::without_model();
    let get =
        |key| environment.run_program("memvault", &["config", "get", key]).assert_success().trim().to_owned();
    let cases: [(_, _, _, _, &[&str]); 5] = [
        ("hook-mode", "enforce", "paused", "memhooks", &["mode", "paused"]),
        ("agents", "on", "off", "memvault", &["project", "off"]),
        ("hosts", "all", "codex,zed", "memvault", &["project", "hosts", "codex", "zed"]),
        ("history", "on", "off", "memvault", &["history", "off"]),
        ("history-share", "off", "on", "memvault", &["history", "share"]),
    ];
    for (key, default, other, program, args) in cases {
        assert_eq!(get(key), default);
        environment.run_program(program, args).assert_success();
        assert_eq!(get(key), other);
        assert_eq!(environment.run_json(&["config", "set", key, default]), json!({key: default}));
        assert_eq!(environment.run_json(&["config", "set", key, other]), json!({key: other}));
        assert!(
            environment
                .run_program("memvault", &["config", "set", key, "maybe"])
                .assert_exit_code(2)
                .contains("maybe")
        );
    }
    assert_eq!(get("vault"), environment.vault.to_str().unwrap());
    assert!(
        environment
            .run_program("memvault", &["config", "set", "vault", "x"])
            .assert_exit_code(2)
            .contains("MEMVAULT_HOME")
    );
    assert!(environment.run_json_in(&environment.home, &["config"])["history"].is_null());
}
