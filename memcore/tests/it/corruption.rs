//! A vault in a newer format is rejected and left unmodified, and a corrupt vault never appears empty.

use std::assert_matches;
use std::fs;
use std::path::{Path, PathBuf};

use memcore::{Briefing, Error, FORMAT, IntegrityErrorKind, Result, Scope, Told};
use redb::{ConcurrencyMode, Database, TableDefinition, WriteTransaction};

use crate::support::*;

const PAGE_SIZE: usize = 4096;

/// Returns a closed vault with `count` memories, and the path of its database.
fn create_closed_vault(count: usize) -> (VaultFixture, PathBuf) {
    let fixture = VaultFixture::new();
    fixture.user.import_all(generate_exports(0..count));
    fixture.vault.rest();
    let database = fixture.environment.vault.join("vault.redb");
    (fixture, database)
}

fn run_all_operations(scope: &Scope) -> [Result<()>; 7] {
    [
        // Unlike the other writes, it reads nothing first.
        match scope.delete_memory("k3v9x0q2mh".parse().unwrap()) {
            Err(Error::NotFound { .. }) => Ok(()),
            other => other.map(drop),
        },
        scope.search("queue").map(drop),
        scope.get_counts().map(drop),
        scope.packet(&Briefing::for_session_start(), &Told::default()).map(drop),
        scope.export_memories(|_| Ok(())),
        scope.remember(PORT).map(drop),
        scope.get_vault().tidy().map(drop),
    ]
}

fn modify_database(path: &Path, change: impl FnOnce(&WriteTransaction)) {
    let database = Database::builder().set_concurrency_mode(ConcurrencyMode::MultiWriter).open(path).unwrap();
    let txn = database.begin_write().unwrap();
    change(&txn);
    txn.commit().unwrap();
}

fn set_format(path: &Path, format: u32) {
    modify_database(path, |txn| {
        let settings = TableDefinition::<&str, &[u8]>::new("settings");
        txn.open_table(settings).unwrap().insert("format", format.to_string().as_bytes()).unwrap();
    });
}

#[test]
fn reading_creates_no_vault() {
    let fixture = VaultFixture::new();
    assert_eq!(fixture.agent.build_first_packet(&Briefing::for_session_start()).text, "");
    assert!(!fixture.vault.tidy().unwrap());
    assert!(!fixture.environment.vault.exists());
}

#[test]
fn newer_format_is_rejected_and_left_unmodified() {
    let (fixture, database) = create_closed_vault(3);
    set_format(&database, FORMAT + 1);
    let before = fs::read(&database).unwrap();
    for result in run_all_operations(&fixture.user) {
        assert_fails!(result, Error::NewerFormat { found, known: FORMAT } if found == FORMAT + 1);
    }
    fixture.vault.rest();
    assert!(fs::read(&database).unwrap() == before);
}

#[test]
fn a_running_server_stops_using_a_vault_that_a_newer_release_has_migrated() {
    let (fixture, database) = create_closed_vault(3);
    fixture.user.add_memory(FREEZE);
    set_format(&database, FORMAT + 1);
    for result in run_all_operations(&fixture.user) {
        assert_fails!(result, Error::NewerFormat { .. });
    }
}

#[test]
fn truncated_or_overwritten_database_is_reported_corrupt_and_left_unmodified() {
    let (fixture, database) = create_closed_vault(100);
    let original_bytes = fs::read(&database).unwrap();
    let noise = vec![0x5a; original_bytes.len()];
    for bytes in [
        &original_bytes[..0],
        &original_bytes[..5],
        &original_bytes[..100],
        &original_bytes[..PAGE_SIZE],
        &original_bytes[..original_bytes.len() / 2],
        &noise,
    ] {
        fs::write(&database, bytes).unwrap();
        for result in run_all_operations(&fixture.reopen_as_user()) {
            assert_fails!(result, Error::Corrupted(_));
        }
        assert!(fs::read(&database).unwrap() == bytes, "{} bytes", bytes.len());
    }
}

#[test]
fn database_truncated_while_open_is_reported_corrupt() {
    let operations: [fn(&Scope); 2] = [|scope| _ = scope.add_memory(FREEZE), |scope| _ = scope.list_texts()];
    for operation in operations {
        let (fixture, database) = create_closed_vault(3);
        operation(&fixture.user);
        fs::write(&database, "").unwrap();
        for result in run_all_operations(&fixture.user) {
            assert_fails!(result, Error::Corrupted(_));
        }
    }
}

#[test]
fn missing_database_is_not_treated_as_new_vault() {
    let (fixture, database) = create_closed_vault(3);
    // Simulates a process that was killed directly after it created the database file.
    fs::remove_file(fixture.environment.vault.join("vault.created")).unwrap();
    fixture.user.add_memory(FREEZE);
    fs::remove_file(&database).unwrap();
    for result in run_all_operations(&fixture.user) {
        assert_fails!(result, Error::Corrupted(_));
    }
    assert!(!database.exists());
}

#[test]
fn corrupt_page_returns_complete_results_or_error_without_panic() {
    let (fixture, database) = create_closed_vault(12);
    let (original_bytes, texts) = (fs::read(&database).unwrap(), fixture.reopen_as_user().list_texts());
    let used =
        original_bytes.chunks(PAGE_SIZE).enumerate().filter(|(_, page)| page.iter().any(|byte| *byte != 0));
    for ((page_index, _), filler) in used.flat_map(|page| [(page, 0), (page, 0x5a)]) {
        let mut bytes = original_bytes.clone();
        bytes[page_index * PAGE_SIZE..][..PAGE_SIZE].fill(filler);
        fs::write(&database, bytes).unwrap();
        let scope = fixture.reopen_as_user();
        match scope.search(build_list_query()) {
            Ok(found) => assert_eq!(found.hits.len(), texts.len(), "page {page_index}"),
            Err(error) => assert_matches!(error, Error::Corrupted(_), "page {page_index}: {error:?}"),
        }
        // A corrupt redb metadata page makes writes fail, but no memory is lost.
        for error in run_all_operations(&scope).into_iter().filter_map(Result::err) {
            assert_matches!(error, Error::Corrupted(_) | Error::Store(_), "page {page_index}: {error:?}");
        }
    }
}

#[test]
fn single_byte_corruption_is_detected_and_blocks_backup() {
    let (fixture, database) = create_closed_vault(3);
    assert_eq!(fixture.vault.check_integrity().unwrap().findings, []);
    let mut bytes = fs::read(&database).unwrap();
    let offset = bytes.windows(7).position(|window| window == b"nightly").unwrap();
    bytes[offset] = b'r';
    fs::write(&database, bytes).unwrap();
    let findings = fixture.vault.check_integrity().unwrap().findings;
    assert_matches!(&findings[..], [only] if !only.is_repairable());
    assert_fails!(fixture.vault.create_backup(&fixture.environment.root.join("backup")), Error::Corrupted(_));
}

#[test]
fn repair_reindexes_records_missing_from_secondary_tables() {
    let (fixture, database) = create_closed_vault(60);
    let rule = fixture.user.add_memory(build_rule(FREEZE));
    fixture.vault.update_index().unwrap();
    let export = fixture.user.export_all();
    modify_database(&database, |txn| {
        let mut entries = txn.open_table(TableDefinition::<(u64, u64), (u64, &[u8])>::new("filed")).unwrap();
        entries.pop_first().unwrap();
        entries.insert((7, 7), (7, &[][..])).unwrap();
        txn.open_table(TableDefinition::<(u8, u64, u64), ()>::new("lists")).unwrap().pop_first().unwrap();
    });
    let error_kinds: Vec<_> =
        fixture.vault.check_integrity().unwrap().findings.into_iter().map(|found| found.fault).collect();
    assert_matches!(
        error_kinds[..],
        [IntegrityErrorKind::CorruptIndex { .. }, IntegrityErrorKind::InconsistentTables { count: 3 }]
    );
    fixture.vault.repair_integrity().unwrap();
    assert_eq!(fixture.vault.check_integrity().unwrap().findings, []);
    assert_eq!((fixture.user.list_texts().len(), fixture.user.export_all()), (61, export));
    assert_eq!(list_packet_ids(&fixture.agent.build_first_packet(&Briefing::for_session_start()))[0], rule);
}

#[test]
fn restore_rejects_newer_format_in_backup_or_destination() {
    let (fixture, database) = create_closed_vault(3);
    let [old, new, replaced] = ["old", "new", "replaced"].map(|name| fixture.environment.root.join(name));
    [&old, &new].iter().for_each(|backup| _ = fixture.vault.create_backup(backup).unwrap());
    set_format(&new.join("vault.redb"), FORMAT + 1);
    assert_fails!(
        fixture.vault.restore_backup(&new, &replaced),
        Error::InvalidBackup { source, .. } if matches!(*source, Error::NewerFormat { .. })
    );
    set_format(&database, FORMAT + 1);
    assert_fails!(fixture.vault.restore_backup(&old, &replaced), Error::NewerFormat { .. });
    assert!(!replaced.exists());
}

#[test]
fn directory_with_foreign_files_in_managed_paths_is_rejected_and_preserved() {
    let (source, _) = create_closed_vault(1);
    let backup = source.environment.root.join("backup");
    source.vault.create_backup(&backup).unwrap();
    for name in
        ["receipts/a.pdf", "handoffs/a", "index/2024/a", "evidence/a", "restoring/a", "history/held/a"]
    {
        let fixture = VaultFixture::new();
        let file = fixture.environment.vault.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::File::create(&file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        fixture
            .open_session()
            .record_receipt(memcore::Receipt::from_memories(
                memcore::Interface::Cli,
                memcore::Operation::Recall,
                None,
                [],
            ))
            .unwrap();
        let restored =
            fixture.vault.restore_backup(&backup, &fixture.environment.root.join("replaced")).map(drop);
        for result in run_all_operations(&fixture.user).into_iter().chain([restored]) {
            assert_fails!(result, Error::NotAVault { file: reported_path, .. } if reported_path == file);
        }
        assert!(file.exists(), "{name}");
    }
}

#[test]
fn vault_is_created_next_to_unrelated_files_and_hook_state() {
    let fixture = VaultFixture::new();
    fixture.deliver_packet(&fixture.open_session(), &Briefing::for_session_start());
    fixture.open_session().set_request(Some("Always use tabs.")).unwrap();
    fixture.user.get_history().buffer_prompt("first", "1", "Which port?").unwrap();
    fs::write(fixture.environment.vault.join("notes.txt"), "mine").unwrap();
    fixture.user.add_memory(PORT);
    assert_eq!(fixture.user.list_texts(), [PORT]);
}
