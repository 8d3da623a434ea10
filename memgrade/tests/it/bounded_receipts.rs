//! Tests receipt size and age limits, and recovery from a partially written line.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use memcore::{Interface, Operation, OperationStatus, Receipt};
use testkit::{TestEnvironment, find_files_containing, list_files};

use crate::host::{HookBehavior, HostSimulator, create_environment_with_hosts};
use crate::{QUESTION, assert_healthy, open_vault};

const DAY: Duration = Duration::from_secs(86_400);

fn record_silent_turn(environment: &TestEnvironment, session: &str, turn: &str) {
    let session = open_vault(environment).open_session("claude", Some(session)).with_turn(Some(turn));
    session
        .record_receipt(Receipt::new(Interface::Hook, Operation::Recall, OperationStatus::Silent))
        .unwrap();
}

fn find_log_file(environment: &TestEnvironment, session: &str) -> PathBuf {
    find_files_containing(&environment.vault.join("receipts"), &format!("\"session\":\"{session}\""))
        .pop()
        .unwrap()
}

#[test]
fn log_rotation_preserves_turns_and_delivery_state() {
    let (environment, id) = create_environment_with_hosts(&["claude"]);
    let mut session = HostSimulator::new(&environment, "claude", "long");
    session.run_turn(QUESTION, HookBehavior::Works);
    assert_healthy(&environment, "claude", "delivered");
    std::thread::scope(|threads| {
        for thread in 0..4 {
            let environment = &environment;
            threads.spawn(move || {
                (0..250).for_each(|turn| record_silent_turn(environment, "long", &format!("{thread}.{turn}")))
            });
        }
    });
    assert_eq!(assert_healthy(&environment, "claude", "delivered")["turns"], 1001);
    (0..2000).for_each(|turn| record_silent_turn(&environment, "long", &turn.to_string()));

    assert!(
        open_vault(&environment).open_session("claude", Some("long")).read_receipts().unwrap().len() < 900
    );
    assert_eq!(session.run_turn(QUESTION, HookBehavior::Works), "");
    environment.run_json(&["delete", &id]);
    assert!(session.run_turn("ok", HookBehavior::Works).contains("is withdrawn"));
    let claude = assert_healthy(&environment, "claude", "delivered");
    assert_eq!([&claude["turns"], &claude["verbs"]["digest"]], [3003, 0]);
}

#[test]
fn receipts_are_dropped_by_age_and_then_oldest_first_by_size() {
    let environment = TestEnvironment::without_model();
    let sessions =
        [("expired", 91, 0), ("crowded-out", 3, 0), ("huge", 2, 70), ("large", 1, 70), ("live", 0, 0)];
    let write = |(session, days, megabytes): &(&str, u32, u64)| {
        record_silent_turn(&environment, session, "1");
        let log_file = find_log_file(&environment, session);
        (log_file, SystemTime::now() - DAY * *days, megabytes << 20)
    };
    let log_files = sessions.each_ref().map(write);
    let sweep = || {
        _ = fs::remove_file(environment.vault.join("receipts.swept"));
        open_vault(&environment).tidy().unwrap();
        log_files.each_ref().map(|(log_file, ..)| log_file.exists())
    };
    let change = |modify: &dyn Fn(&File, u64)| {
        for (log_file, time, size) in log_files.iter().filter(|(log_file, ..)| log_file.exists()) {
            let file = File::options().write(true).open(log_file).unwrap();
            modify(&file, *size);
            file.set_modified(*time).unwrap();
        }
    };
    change(&|_, _| {});
    assert_eq!(sweep(), [false, true, true, true, true]);
    change(&|file, size| file.set_len(size.max(file.metadata().unwrap().len())).unwrap());
    assert_eq!(sweep(), [false, false, false, true, true]);
}

#[test]
fn partial_line_does_not_affect_other_receipts() {
    let (environment, _) = create_environment_with_hosts(&["claude"]);
    let mut session = HostSimulator::new(&environment, "claude", "s1");
    session.run_turn(QUESTION, HookBehavior::Works);
    File::options()
        .append(true)
        .open(find_log_file(&environment, "s1"))
        .unwrap()
        .write_all(br#"{"time":"20"#)
        .unwrap();
    assert_eq!(assert_healthy(&environment, "claude", "delivered")["turns"], 1);
    assert_eq!(session.run_turn(QUESTION, HookBehavior::Works), "");
    assert_eq!(assert_healthy(&environment, "claude", "delivered")["turns"], 2);
}

#[test]
fn receipts_contain_no_text_and_are_purged_with_project() {
    let (environment, id) = create_environment_with_hosts(&["claude"]);
    HostSimulator::new(&environment, "claude", "s1").run_turn(QUESTION, HookBehavior::Works);
    (0..2000).for_each(|turn| record_silent_turn(&environment, "s1", &turn.to_string()));
    assert_healthy(&environment, "claude", "delivered");
    for directory in ["receipts", "evidence"].map(|name| environment.vault.join(name)) {
        assert!(
            !find_files_containing(&directory, &id).is_empty()
                && find_files_containing(&directory, "invoices").is_empty()
        );
    }
    let project = open_vault(&environment).get_project_by_name("shop").unwrap();
    open_vault(&environment).purge_project(project.id).unwrap();
    assert_eq!(["receipts", "evidence"].map(|name| list_files(&environment.vault.join(name)).len()), [0, 0]);
}

#[test]
fn one_callers_volume_does_not_evict_another_callers_turns() {
    for (host, interface) in [("cli", Interface::Cli), ("claude", Interface::Mcp)] {
        let environment = TestEnvironment::without_model();
        record_silent_turn(&environment, "old", "1");
        let evidence = find_log_file(&environment, "old");
        File::options().write(true).open(&evidence).unwrap().set_modified(SystemTime::now() - DAY).unwrap();
        open_vault(&environment)
            .open_session(host, None)
            .record_receipt(Receipt::new(interface, Operation::Recall, OperationStatus::Done))
            .unwrap();
        let large = list_files(&environment.vault.join("receipts"))
            .into_iter()
            .find(|log_file| *log_file != evidence)
            .unwrap();
        File::options().write(true).open(&large).unwrap().set_len(129 << 20).unwrap();
        open_vault(&environment).tidy().unwrap();
        assert!(evidence.exists() && !large.exists(), "{host}");
    }
}
