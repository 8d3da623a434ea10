//! The database is the source of truth: deleting or corrupting other files changes no result.

use std::fs;
use std::path::{Path, PathBuf};

use memcore::{Id, Scope};
use testkit::list_files;

use crate::support::*;

const MEMORY_COUNT: usize = 400;

/// Returns a vault with two segment files, unflushed entries and removed entries.
fn create_indexed_vault() -> VaultFixture {
    let fixture = VaultFixture::new();
    for batch in [0..340, 340..MEMORY_COUNT - 3, MEMORY_COUNT - 3..MEMORY_COUNT] {
        fixture.user.import_all(generate_exports(batch));
        fixture.vault.update_index().unwrap();
    }
    fixture.user.delete_memory(fixture.user.search_ids(build_keyword_query(&generate_word(7)))[0]).unwrap();
    assert_eq!(list_segment_files(&fixture).len(), 2);
    fixture
}

fn list_segment_files(fixture: &VaultFixture) -> Vec<PathBuf> {
    let mut files = list_files(&fixture.environment.vault);
    files.retain(|path| path.extension().is_some_and(|extension| extension == "run"));
    files
}

fn run_queries(scope: &Scope) -> Vec<Vec<Id>> {
    let searches = [0, 7, 339, 340, MEMORY_COUNT - 1]
        .map(|number| scope.search_ids(build_keyword_query(&generate_word(number))));
    searches.into_iter().chain([scope.search_ids(build_list_query())]).collect()
}

fn modify_file(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

fn corrupt_bytes(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().max(64), 0);
    let half = bytes.len() / 2;
    bytes[..half].iter_mut().for_each(|byte| *byte ^= 0x5a);
}

#[test]
fn results_are_unchanged_when_derived_file_is_deleted_truncated_or_corrupted() {
    let corruptions: [fn(&Path); 4] = [
        |path| fs::remove_file(path).unwrap(),
        |path| modify_file(path, Vec::clear),
        |path| modify_file(path, |bytes| bytes.truncate(bytes.len() / 2)),
        |path| modify_file(path, corrupt_bytes),
    ];
    let fixture = create_indexed_vault();
    let (expected, export) = (run_queries(&fixture.user), fixture.user.export_all());
    let derived =
        list_files(&fixture.environment.vault).into_iter().filter(|path| !path.ends_with("vault.redb"));
    for path in derived {
        let original_bytes = fs::read(&path).unwrap();
        for corrupt in corruptions {
            // Close handles, so that the vault maps the file about to be corrupted and not a deleted one.
            fixture.vault.rest();
            assert_eq!(run_queries(&fixture.user), expected);
            corrupt(&path);
            assert_eq!(run_queries(&fixture.user), expected, "under an open vault: {}", path.display());
            assert_eq!(run_queries(&fixture.reopen_as_user()), expected, "{}", path.display());
            fs::write(&path, &original_bytes).unwrap();
        }
    }
    assert_eq!(fixture.user.export_all(), export);
}

#[test]
fn maintenance_rebuilds_corrupt_or_missing_index() {
    let fixture = create_indexed_vault();
    let expected = run_queries(&fixture.user);
    list_segment_files(&fixture).iter().for_each(|segment_path| modify_file(segment_path, corrupt_bytes));
    while fixture.vault.tidy().unwrap() {}
    assert_eq!(fixture.vault.repair_integrity().unwrap().len(), 0);

    fs::remove_dir_all(fixture.environment.vault.join("index")).unwrap();
    while fixture.vault.tidy().unwrap() {}
    assert_eq!(list_segment_files(&fixture).len(), 1);
    assert_eq!(run_queries(&fixture.reopen_as_user()), expected);
}

#[test]
fn repair_detects_corruption_with_unchanged_mtime() {
    let fixture = create_indexed_vault();
    let (expected, segment_path) = (run_queries(&fixture.user), &list_segment_files(&fixture)[0]);
    let modified = segment_path.metadata().unwrap().modified().unwrap();
    modify_file(segment_path, corrupt_bytes);
    fs::File::options().write(true).open(segment_path).unwrap().set_modified(modified).unwrap();
    assert_eq!(fixture.vault.repair_integrity().unwrap().len(), 1);
    assert_eq!(run_queries(&fixture.user), expected);
}

#[test]
fn writes_and_purges_succeed_where_no_index_can_be_written() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(PORT);
    fs::write(fixture.environment.vault.join("index"), "in the way").unwrap();
    fixture.user.import_all(generate_exports(0..100));
    assert_eq!(fixture.user.search_ids(build_keyword_query("8080")), [id]);
    fixture.user.purge_memory(id).unwrap();
    assert_eq!(fixture.user.list_texts().len(), 100);
}

#[test]
fn older_database_ignores_newer_index() {
    for in_place in [false, true] {
        let fixture = VaultFixture::new();
        let (database, backup) =
            (fixture.environment.vault.join("vault.redb"), fixture.environment.root.join("backup"));
        fixture.user.import_all(generate_exports(0..60));
        let expected = run_queries(&fixture.user);
        fixture.vault.rest();
        fs::copy(&database, &backup).unwrap();

        fixture.user.delete_memory(expected[0][0]).unwrap();
        fixture.user.import_all(generate_exports(60..MEMORY_COUNT));
        fixture.vault.update_index().unwrap();
        assert_ne!(run_queries(&fixture.user), expected);
        if in_place {
            fixture.vault.rest();
            fs::copy(&backup, &database).unwrap();
        } else {
            fs::rename(&backup, &database).unwrap();
        }
        assert_eq!(run_queries(&fixture.user), expected);
        assert_eq!(run_queries(&fixture.reopen_as_user()), expected);

        // Write a diverging history with at least as many entries as the stale index covers.
        fixture.user.import_all(generate_exports(1000..1000 + MEMORY_COUNT));
        assert_eq!(fixture.reopen_as_user().search_ids(build_keyword_query(&generate_word(339))), []);
        assert_eq!(fixture.reopen_as_user().list_texts().len(), 60 + MEMORY_COUNT);
    }
}

#[test]
fn maintenance_terminates_when_all_entries_of_a_segment_are_deleted() {
    let fixture = VaultFixture::new();
    fixture.user.import_all(generate_exports(0..20));
    fixture.vault.update_index().unwrap();
    let flushed_ids = fixture.user.search_ids(build_list_query());
    let kept = fixture.user.add_memory(PORT);
    flushed_ids.into_iter().for_each(|id| drop(fixture.user.delete_memory(id).unwrap()));
    assert!((0..10).any(|_| !fixture.vault.tidy().unwrap()));
    assert_eq!(fixture.reopen_as_user().search_ids(build_list_query()), [kept]);
}

#[test]
fn a_failed_batch_leaves_nothing_in_the_index_of_a_running_vault() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(PORT);
    let unknown = "zzzzzzzzzz".parse().unwrap();
    let batch = [FREEZE.into(), "Tokens expire hourly.".into(), build_replacement(unknown, OTHER_PORT)];
    fixture.user.import_items(batch.map(|new_memory| new_memory.try_into().unwrap()).into()).unwrap_err();
    assert_eq!(fixture.user.search_ids(build_list_query()), [id]);
}
