//! Vaults and sync directories from every release open intact. Newer formats are rejected unchanged.
//!
//! If one of these fails, the change needs a new format and a migration. Never regenerate a released fixture.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use redb::{ConcurrencyMode, Database, TableDefinition};
use serde_json::{Value, json};
use testkit::{TestEnvironment, list_files, run_command};

use crate::{add_history_turns, collect_field, import_json_lines};

fn list_fixtures() -> impl Iterator<Item = PathBuf> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    (1..=memcore::FORMAT).map(move |format| directory.join(format!("format-{format}")))
}

/// Sets up a clone of the fixture's repository, with its sync directory and no vault.
fn set_up_clone(fixture: &Path, environment: TestEnvironment) -> TestEnvironment {
    environment
        .run_git(&environment.project, &["remote", "add", "origin", "git@git.example.com:acme/shop.git"]);
    for file in list_files(&fixture.join("sync")) {
        let copy =
            environment.project.join(".memvault").join(file.strip_prefix(fixture.join("sync")).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
    environment
}

fn unpack_vault(fixture: &Path, environment: TestEnvironment) -> TestEnvironment {
    let mut zip = zip::ZipArchive::new(File::open(fixture.join("vault.zip")).unwrap()).unwrap();
    zip.extract(&environment.vault).unwrap();
    set_up_clone(fixture, environment)
}

/// Returns whether `actual` equals `expected`, apart from additional object fields.
fn is_json_superset(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, value)| is_json_superset(&actual[name], value))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_json_superset(a, b))
        }
        _ => actual == expected,
    }
}

fn assert_expected_output(environment: &TestEnvironment, fixture: &Path) {
    let transcript = format!("\n{}", fs::read_to_string(fixture.join("expected.txt")).unwrap());
    let parse_lines =
        |lines: &str| lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    for (command, expected) in transcript.split("\n$ ").skip(1).map(|part| part.split_once('\n').unwrap()) {
        let arguments: Vec<_> = command.split(' ').chain(["--json"]).collect();
        let actual = environment.run_program(arguments[0], &arguments[1..]).assert_success();
        assert!(
            is_json_superset(&parse_lines(&actual), &parse_lines(expected)),
            "{command}\n{actual}\nexpected\n{expected}"
        );
    }
}

#[test]
fn every_released_vault_opens_intact_and_accepts_writes() {
    for fixture in list_fixtures() {
        let environment = unpack_vault(&fixture, TestEnvironment::new());
        assert_expected_output(&environment, &fixture);
        environment.run_json(&["check", "--repair"]);
        let found =
            environment.run_json(&["search", "how big can an attached file be?", "--mode", "semantic"]);
        assert_eq!(collect_field(&found, "key")[0], "upload-limit");
        assert_eq!(
            collect_field(&environment.run_json(&["history", "search", "zanzibar"]), "text")[0],
            "Zanzibar does."
        );
        let sync_status = &environment.run_json(&["sync", "status"])["folders"][0];
        assert_eq!(
            [&sync_status["incoming"]["changes"], &sync_status["outgoing"]["changes"]],
            [&json!([]); 2]
        );

        // Check data that no export shows: tombstones, and the hashes of keys and texts.
        assert_eq!(
            import_json_lines(
                &environment,
                &["import"],
                [json!({"text": "The quokka account is in arrears."})]
            )["purged"],
            1
        );
        add_history_turns(&environment, "erased", ["Who owns the wombat service?"]);
        add_history_turns(&environment, "later", ["The quokka account is in arrears."]);
        assert!(
            ["wombat", "quokka"]
                .iter()
                .all(|word| testkit::find_files_containing(&environment.vault, word).is_empty())
        );
        assert_eq!(
            environment.run_json(&["add", "my sandbox is called marmot.", "--local"])["outcome"],
            "duplicate"
        );
        assert_eq!(
            environment.run_json(&["add", "Uploads are unlimited.", "--key", "upload-limit"])["outcome"],
            "updated"
        );
    }
}

#[test]
fn every_released_vault_restores_intact_as_a_backup() {
    for fixture in list_fixtures() {
        let environment = unpack_vault(&fixture, TestEnvironment::without_model());
        let backup = environment.root.join("backup");
        fs::rename(&environment.vault, &backup).unwrap();
        environment.run_json(&["backup", "restore", backup.to_str().unwrap()]);
        assert_expected_output(&environment, &fixture);
    }
}

#[test]
fn every_released_sync_directory_imports_into_a_new_vault() {
    for fixture in list_fixtures() {
        let (zoe, newcomer) = (
            unpack_vault(&fixture, TestEnvironment::without_model()),
            set_up_clone(&fixture, TestEnvironment::without_model()),
        );
        newcomer.run_json(&["sync", "init"]);
        newcomer.run_json(&["sync", "import"]);
        let list_shared = |environment: &TestEnvironment| {
            let mut memories =
                environment.run_json(&["list", "--space", "project"])["results"].as_array().unwrap().clone();
            memories.retain(|memory| {
                memory["local"] == false && memory["waiting"].is_null() && memory["rule"].is_null()
            });
            memories.sort_by_key(|memory| memory["id"].to_string());
            Vec::from_iter(
                memories
                    .iter()
                    .map(|value| ["id", "text", "kind", "tags", "block"].map(|name| value[name].clone())),
            )
        };
        assert_eq!((list_shared(&newcomer).len(), list_shared(&newcomer)), (10, list_shared(&zoe)));
    }
}

fn set_newer_vault_format(database: &Path) {
    let database =
        Database::builder().set_concurrency_mode(ConcurrencyMode::MultiWriter).open(database).unwrap();
    let txn = database.begin_write().unwrap();
    txn.open_table(TableDefinition::<&str, &[u8]>::new("settings"))
        .unwrap()
        .insert("format", &b"99"[..])
        .unwrap();
    txn.commit().unwrap();
}

/// Simulates a newer redb file format: each of the two commit slots starts with redb's format version.
fn set_newer_redb_format(database: &Path) {
    let mut bytes = fs::read(database).unwrap();
    (bytes[64], bytes[192]) = (4, 4);
    fs::write(database.with_extension("created"), "99\n").and_then(|()| fs::write(database, bytes)).unwrap();
}

#[test]
fn newer_or_truncated_vault_is_rejected_and_unchanged() {
    let truncate = |path: &Path| File::options().write(true).open(path).unwrap().set_len(30_000).unwrap();
    for (modify, cause) in [
        (set_newer_vault_format as fn(&Path), "has format 99"),
        (set_newer_redb_format, "has format 99"),
        (truncate, "is damaged"),
    ] {
        let environment = unpack_vault(&list_fixtures().next().unwrap(), TestEnvironment::without_model());
        let database = environment.vault.join("vault.redb");
        modify(&database);
        let before = fs::read(&database).unwrap();
        for command in [
            "memvault status",
            "memvault list",
            "memvault export",
            "memvault add x",
            "memvault check --repair",
            "memvault sync import",
            "memvault backup create",
            "memrules render claude",
        ] {
            let arguments: Vec<_> = command.split(' ').collect();
            let output = environment.run_program(arguments[0], &arguments[1..]);
            assert!(output.code == Some(1) && format!("{output:?}").contains(cause), "{command}: {output:?}");
        }
        assert!(
            environment
                .start_mcp(&["--agent", "codex"])
                .call_expecting_error("memory_context", json!({}))
                .contains(cause)
        );
        let payload = json!({"session_id": "s", "cwd": environment.project}).to_string();
        let answer = run_command(
            &mut environment.build_command("memhooks", &["run", "claude", "SessionStart"]),
            payload,
        )
        .assert_success();
        assert!(!answer.contains("memvault:begin"), "{answer}");
        assert!(fs::read(&database).unwrap() == before, "{cause}");
    }
}

#[test]
fn running_server_rejects_a_vault_migrated_to_a_newer_format() {
    let environment = TestEnvironment::without_model();
    let mut server = environment.start_mcp(&[]);
    server.call_tool("remember", json!({"content": "Deploys freeze on Fridays."}));
    set_newer_vault_format(&environment.vault.join("vault.redb"));
    for (tool, arguments) in [("remember", json!({"content": "Dunes move."})), ("memory_search", json!({}))] {
        assert!(server.call_expecting_error(tool, arguments).contains("has format 99"));
    }
    assert!(testkit::find_files_containing(&environment.vault, "Dunes").is_empty());
}

#[test]
fn upgrade_removes_false_conflicts_and_keeps_review_decisions() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/conflict-rules-1");
    let environment = unpack_vault(&fixture, TestEnvironment::without_model());
    // A prompt hook cannot write the upgrade.
    let payload =
        json!({"session_id": "s", "cwd": environment.project, "prompt": "Are carts stored in Redis?"});
    let packet = run_command(
        &mut environment.build_command("memhooks", &["run", "claude", "UserPromptSubmit"]),
        payload.to_string(),
    )
    .assert_success();
    assert!(packet.contains("Carts are stored in Redis.") && !packet.contains("conflicts with"), "{packet}");

    for command in [&["review"][..], &["enrich", "relink"], &["check"]] {
        environment.run_json(command);
        let expected_texts = ["The dev server listens on port 8081.", "Shipping slips come from the kiosk."];
        assert_eq!(collect_field(&environment.run_json(&["review"]), "text"), expected_texts);
        assert_eq!(environment.run_json(&["status"])["memories"]["review"], 2);
    }
    assert_eq!(collect_field(&environment.run_json(&["list"]), "text").len(), 11);
    assert_eq!(
        collect_field(&environment.run_json(&["list", "--status", "superseded"]), "text"),
        ["Releases are cut on Tuesdays."]
    );
    assert_eq!(
        environment.run_json(&["sync", "status"])["folders"][0]["outgoing"]["changes"]
            .as_array()
            .unwrap()
            .len(),
        9
    );
}
