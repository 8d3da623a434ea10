//! A backup contains all non-derived data, and a restore loses nothing in any vault state.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;
use testkit::{TestEnvironment, find_files_containing, list_files};

use crate::{add_history_turns, collect_field, export_all};

const MEMORY_TEXT: &str = "Deploys freeze on Fridays.";

/// Creates a vault with a memory, history, a receipt and a setting, and returns it with its backup's path.
fn create_backed_up_vault() -> (TestEnvironment, PathBuf) {
    let environment = TestEnvironment::without_model();
    environment.add_memory(MEMORY_TEXT, &[]);
    add_history_turns(&environment, "monday", ["Which queue feeds the ledger?", "Zanzibar does."]);
    environment.run_json(&["config", "set", "hook-mode", "observe"]);
    let created = environment.run_json(&["backup", "create"]);
    assert_eq!([&created["memories"], &created["turns"]], [1, 2]);
    (environment, created["path"].as_str().unwrap().into())
}

fn read_all_files(directory: &Path) -> Vec<Vec<u8>> {
    list_files(directory).into_iter().map(|path| fs::read(path).unwrap()).collect()
}

#[test]
fn running_servers_see_what_was_restored_and_the_restore_can_be_undone() {
    let (environment, _) = create_backed_up_vault();
    let original = export_all(&environment);
    let mut server = environment.start_mcp(&[]);
    server.call_tool("remember", json!({"content": "The quokka account is in arrears."}));
    add_history_turns(&environment, "tuesday", ["Who owns the wombat service?"]);
    assert!(server.call_tool("history_search", json!({"query": "wombat"})).contains("Who owns"));
    let modified = export_all(&environment);

    let restored = environment.run_json(&["backup", "restore"]);
    assert_eq!(export_all(&environment), original);
    assert!(find_files_containing(&environment.vault, "arrears").is_empty());
    assert!(!server.call_tool("memory_search", json!({"query": "quokka"})).contains("arrears"));
    assert!(!server.call_tool("history_search", json!({"query": "wombat"})).contains("Who owns"));
    server.call_tool("remember", json!({"content": "Tokens expire hourly."}));
    assert_eq!(
        collect_field(&environment.run_json(&["list"]), "text"),
        ["Tokens expire hourly.", MEMORY_TEXT]
    );

    environment.run_json(&["backup", "restore", restored["replaced"].as_str().unwrap()]);
    assert_eq!(export_all(&environment), modified);
    environment.run_json(&["check"]);
}

#[test]
fn corrupt_or_missing_vault_is_restored_and_backup_is_unchanged() {
    let (environment, backup) = create_backed_up_vault();
    let (original, backup_bytes) = (export_all(&environment), read_all_files(&backup));
    let database = environment.vault.join("vault.redb");
    fs::write(&database, "what is left").unwrap();
    fs::remove_file(environment.vault.join("history/vault.redb")).unwrap();
    let restored =
        environment.run_json(&["backup", "restore", backup.file_name().unwrap().to_str().unwrap()]);
    assert_eq!(export_all(&environment), original);
    let replaced_path = Path::new(restored["replaced"].as_str().unwrap()).join("vault.redb");
    assert_eq!(fs::read_to_string(replaced_path).unwrap(), "what is left");

    fs::remove_dir_all(&environment.vault).unwrap();
    assert!(environment.run_json(&["backup", "restore"])["replaced"].is_null());
    assert_eq!(environment.run_program("memhooks", &["mode"]).assert_success(), "observe\n");
    assert_eq!(list_files(&environment.vault.join("receipts")).len(), 1);
    assert_eq!(export_all(&environment), original);
    assert!(read_all_files(&backup) == backup_bytes);
}

#[test]
fn corrupt_backup_is_rejected_without_changing_the_vault() {
    let (environment, backup) = create_backed_up_vault();
    environment.add_memory("Tokens expire hourly.", &[]);
    let current = export_all(&environment);
    for (file, word) in [("vault.redb", "Fridays"), ("history/vault.redb", "Zanzibar")] {
        let (path, valid) = (backup.join(file), fs::read(backup.join(file)).unwrap());
        let mut corrupted = valid.clone();
        corrupted[valid.windows(word.len()).position(|bytes| bytes == word.as_bytes()).unwrap()] = b'x';
        for bytes in [Some(&corrupted[..]), Some(&valid[..valid.len() / 2]), Some(&[]), None] {
            bytes.map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes)).unwrap();
            let message = environment
                .run_program("memvault", &["backup", "restore", backup.to_str().unwrap()])
                .assert_exit_code(1);
            assert!(message.contains(backup.to_str().unwrap()), "{message}");
            assert_eq!(export_all(&environment), current);
        }
        fs::write(&path, valid).unwrap();
    }
    assert_eq!(environment.run_json(&["backup", "list"])["backups"], json!([backup]));
}

#[test]
fn backup_during_concurrent_writes_contains_all_earlier_writes() {
    let (environment, _) = create_backed_up_vault();
    let (mut server, is_done) = (environment.start_mcp(&[]), AtomicBool::new(false));
    std::thread::scope(|threads| {
        threads.spawn(|| {
            for number in (0..2000).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                server.call_tool("remember", json!({"content": format!("busy{number}")}));
            }
        });
        for word in ["quokka", "wombat", "numbat"] {
            let (id, copy) = (environment.add_memory(word, &[]), environment.root.join(word));
            environment.run_json(&["backup", "create", copy.to_str().unwrap()]);
            environment.run_json(&["show", &id, "--vault", copy.to_str().unwrap()]);
        }
        is_done.store(true, Ordering::Relaxed);
    });
}

#[test]
fn a_backup_overwrites_nothing_stays_out_of_the_vault_and_out_of_git() {
    let (environment, backup) = create_backed_up_vault();
    let get_error = |directory: &Path| {
        environment
            .run_program("memvault", &["backup", "create", directory.to_str().unwrap()])
            .assert_exit_code(1)
    };
    assert!(get_error(&backup).contains("already exists"));
    assert!(get_error(&environment.vault.join("backups/monday")).contains("is inside the vault"));
    environment.run_json(&["backup", "create", "copy"]);
    assert_eq!(environment.run_git(&environment.project, &["status", "--porcelain"]), "");
}

#[test]
fn purge_warns_about_backups_and_restore_reports_purged_ids() {
    let (environment, _) = create_backed_up_vault();
    let id = collect_field(&environment.run_json(&["list"]), "id")[0].to_owned();
    assert!(
        environment.run_program("memvault", &["delete", &id, "--purge"]).stderr.contains("may still hold it")
    );
    assert!(find_files_containing(&environment.vault, "Fridays").is_empty());
    assert!(
        environment
            .run_program("memvault", &["backup", "restore"])
            .stderr
            .contains(&format!("are back: {id}"))
    );
}

#[test]
#[cfg(unix)]
fn backup_makes_its_directory_owner_only() {
    use std::os::unix::fs::PermissionsExt;
    let (environment, _) = create_backed_up_vault();
    let directory = environment.create_directory("open");
    fs::set_permissions(&directory, PermissionsExt::from_mode(0o755)).unwrap();
    environment.run_json(&["backup", "create", directory.to_str().unwrap()]);
    assert_eq!(directory.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn restrictions_and_deletions_survive_a_restore() {
    let (environment, _) = create_backed_up_vault();
    let (newer_project, limited_project) =
        (environment.create_repository("blog"), environment.create_repository("wiki"));
    environment.run_json(&["history", "delete", "monday", "--yes"]);
    environment.run_json(&["history", "off"]);
    let time_while_off = jiff::Timestamp::now();
    environment.run_json(&["history", "on"]);
    environment.run_json(&["project", "off"]);
    environment.run_json_in(&newer_project, &["history", "off"]);
    environment.run_json_in(&limited_project, &["project", "hosts", "codex"]);

    assert_eq!(environment.run_json(&["backup", "restore"])["turns"], 0);
    for (directory, key, expected) in [
        (&environment.project, "agents", "off"),
        (&newer_project, "history", "off"),
        (&limited_project, "hosts", "codex"),
    ] {
        let mut command = environment.build_command("memvault", &["config", "get", key]);
        assert_eq!(
            testkit::run_command(command.current_dir(directory), "").assert_success().trim(),
            expected
        );
    }
    let report = crate::import_json_lines(
        &environment,
        &["history", "import"],
        [
            json!({"key": 1, "session": "monday", "text": "Zanzibar does."}),
            json!({"key": 1, "session": "tuesday", "time": time_while_off, "text": "Zanzibar again."}),
        ],
    );
    assert_eq!([&report["deleted"], &report["off"]], [1, 1]);
    assert!(find_files_containing(&environment.vault, "Zanzibar").is_empty());
    environment.run_json(&["check"]);

    fs::write(environment.vault.join("vault.redb"), "damaged").unwrap();
    assert!(environment.run_program("memvault", &["backup", "restore"]).stderr.contains("may be undone"));
}
