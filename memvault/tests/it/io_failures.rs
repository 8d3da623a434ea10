//! Tests a full or read-only disk, a stopped process, and index corruption in a large vault.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::json;
use testkit::{Output, TestEnvironment, list_files, run_command};

use crate::kill::{retry_until_interrupted, try_kill, try_kill_after};
use crate::{add_history_turns, collect_field, export_all, import_json_lines};

const MEMORY_TEXT: &str = "Deploys freeze on Fridays.";

/// Sets the mode of the vault's files and directories.
fn set_vault_writable(environment: &TestEnvironment, is_writable: bool) {
    for file in list_files(&environment.vault) {
        for path in file.ancestors().take_while(|path| path.starts_with(&environment.vault)) {
            fs::set_permissions(path, PermissionsExt::from_mode(if is_writable { 0o700 } else { 0o500 }))
                .unwrap();
        }
    }
}

/// Runs the program `name` so that file modes apply: as root, it drops all capabilities.
fn run_unprivileged(environment: &TestEnvironment, name: &str, args: &[&str], stdin: &str) -> Output {
    let is_root =
        run_command(environment.build_isolated_command("id").arg("-u"), "").assert_success() == "0\n";
    let launcher: &[&str] =
        if is_root { &["setpriv", "--bounding-set=-all", "--inh-caps=-all"] } else { &["env"] };
    run_command(&mut environment.build_wrapped_command(launcher, name, args), stdin)
}

fn build_session_start_payload(environment: &TestEnvironment) -> String {
    json!({"session_id": fastrand::u64(..).to_string(), "cwd": environment.project}).to_string()
}

#[test]
fn read_only_vault_allows_reads_and_reports_failed_writes() {
    for writer_was_killed in [false, true] {
        let environment = TestEnvironment::without_model();
        environment.add_memory(MEMORY_TEXT, &["--always"]);
        add_history_turns(&environment, "monday", ["Zanzibar feeds the ledger."]);
        if writer_was_killed {
            environment.start_mcp(&[]).call_tool("remember", json!({"content": "Dunes move."}));
        }
        set_vault_writable(&environment, false);
        let memvault = |args: &[&str]| run_unprivileged(&environment, "memvault", args, "");
        let outputs = [
            memvault(&["search", "deploys"]),
            memvault(&["history", "search", "zanzibar"]),
            memvault(&["check"]),
            memvault(&["backup", "create"]),
            run_unprivileged(
                &environment,
                "memhooks",
                &["run", "claude", "SessionStart"],
                &build_session_start_payload(&environment),
            ),
        ];
        let write = memvault(&["add", "Tokens expire hourly."]);
        set_vault_writable(&environment, true);
        for (output, expected) in
            outputs.into_iter().zip([MEMORY_TEXT, "ledger", "is valid", "Backed up", MEMORY_TEXT])
        {
            assert!(output.assert_success().contains(expected), "{expected}");
        }
        assert!(write.assert_exit_code(1).contains("Permission denied"));
    }
}

#[test]
fn full_disk_fails_writes_with_a_hint_and_loses_no_data() {
    let environment = TestEnvironment::without_model();
    import_json_lines(
        &environment,
        &["import"],
        (0..400).map(|number| json!({"text": format!("note{number}")})),
    );
    let backup = environment.run_json(&["backup", "create"])["path"].clone();
    environment.add_memory(MEMORY_TEXT, &[]);
    let (before, id) =
        (export_all(&environment), environment.add_memory("The quokka account is in arrears.", &[]));
    // No file can be written beyond 32 KiB.
    let size_limit_launcher = ["sh", "-c", "trap '' XFSZ; ulimit -f 64; exec \"$0\" \"$@\""];
    for args in [
        &["add", "Dunes move."][..],
        &["backup", "create"],
        &["backup", "restore"],
        &["delete", &id, "--purge"],
    ] {
        let message =
            run_command(&mut environment.build_wrapped_command(&size_limit_launcher, "memvault", args), "")
                .assert_exit_code(1);
        assert!(message.contains("check the free disk space"), "{message}");
    }
    assert_eq!(environment.run_json(&["backup", "list"])["backups"], json!([backup]));
    environment.run_json(&["delete", &id, "--purge"]);
    assert_eq!(export_all(&environment), before);
    environment.run_json(&["check"]);
}

fn send_signal(environment: &TestEnvironment, process: &Child, name: &str) {
    run_command(
        environment.build_isolated_command("sh").args(["-c", &format!("kill -{name} {}", process.id())]),
        "",
    )
    .assert_success();
}

/// Repeatedly stops and resumes `process` until it is stopped inside a write transaction.
fn stop_holding_write_lock(environment: &TestEnvironment, process: &Child) {
    use std::os::unix::fs::MetadataExt;
    let database = format!(":{} ", environment.vault.join("vault.redb").metadata().unwrap().ino());
    for _ in 0..2000 {
        send_signal(environment, process, "STOP");
        std::thread::sleep(Duration::from_millis(5));
        let descriptors = list_files(format!("/proc/{}/fdinfo", process.id()).as_ref());
        let locks: String = descriptors.iter().filter_map(|path| fs::read_to_string(path).ok()).collect();
        // A second write lock means that it is committing, which also blocks readers.
        if locks.lines().filter(|lock| lock.contains("WRITE") && lock.contains(&database)).count() == 1 {
            return;
        }
        send_signal(environment, process, "CONT");
        std::thread::sleep(Duration::from_millis(5));
    }
    panic!("the writer was never caught with the lock");
}

#[test]
fn stopped_writer_blocks_only_other_writers_until_killed() {
    let environment = TestEnvironment::without_model();
    environment.add_memory(MEMORY_TEXT, &["--always"]);
    let mut writer = environment
        .build_command("memvault", &["import", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = writer.stdin.take().unwrap();
    std::thread::spawn(move || {
        (0u32..).try_for_each(|number| writeln!(input, r#"{{"text": "note{number}"}}"#))
    });
    stop_holding_write_lock(&environment, &writer);

    let hook = run_command(
        &mut environment.build_command("memhooks", &["run", "claude", "SessionStart"]),
        build_session_start_payload(&environment),
    );
    let (search, add) = (
        environment.run_program("memvault", &["search", "deploys"]),
        environment.run_program("memvault", &["add", "Dunes move."]),
    );
    assert!(try_kill(&mut writer));
    assert!(hook.code == Some(0) && search.assert_success().contains(MEMORY_TEXT));
    assert!(add.assert_exit_code(1).contains("release the vault lock"));
    assert_eq!(environment.run_json(&["add", "Dunes move."])["outcome"], "added");
    environment.run_json(&["check"]);
}

#[test]
fn large_vault_survives_index_corruption_and_killed_rebuild() {
    fastrand::seed(3);
    let environment = TestEnvironment::without_model();
    let memory = |number: usize| {
        let (id, time) = (format!("m{number:09}"), "2026-01-01T00:00:00Z");
        json!({"id": id, "version": id, "text": format!("queue{number}"), "kind": "fact", "status": "active",
            "space": "project", "time": time, "changed": time})
    };
    import_json_lines(&environment, &["import"], (0..20_000).map(memory));
    let (export, index) = (export_all(&environment), environment.vault.join("index"));
    let list_segments = || {
        Vec::from_iter(list_files(&index).into_iter().filter(|path| path.extension() == Some("run".as_ref())))
    };
    for corruption in ["delete", "truncate", "garble"] {
        retry_until_interrupted(Duration::from_millis(250), |delay| {
            assert!(!list_segments().is_empty());
            for path in list_segments() {
                let mut file = fs::File::options().write(true).open(&path).unwrap();
                match corruption {
                    "delete" => fs::remove_file(&path),
                    "truncate" => file.set_len(1000),
                    _ => file.write_all(&[0x5a; 1000]),
                }
                .unwrap();
            }
            try_kill_after(environment.build_command("memvault", &["status"]), || true, delay)
        });
        assert_eq!(
            collect_field(&environment.run_json(&["search", "queue12345", "--mode", "keyword"]), "text")[0],
            "queue12345"
        );
    }
    assert_eq!(environment.run_json(&["check"])["memories"], 20_000);
    assert!(export_all(&environment) == export);
}
