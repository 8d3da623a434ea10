//! Sync files in a repository are untrusted input.

use std::assert_matches;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use memcore::{AutoImportOutcome, Error, Id, ReviewReason, Status, SyncFileErrorKind};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{SyncFixture, SyncPeer};
use crate::support::{ATTACK, FREEZE, ScopeTestExt, assert_fails};

const ID: &str = "k3v9x0q2mh";

/// Writes a change as another program would, by the documented format.
fn write_forged_change(peer: &SyncPeer<'_>, text: &str) -> PathBuf {
    let change = json!({
        "format": 1, "memory": ID, "status": "active", "text": text, "kind": "fact", "time": "2026-01-01T00:00:00Z",
    });
    let json = change.to_string();
    let hash = Sha256::new().chain_update((json.len() as u64).to_le_bytes()).chain_update(&json).finalize();
    let bits = u64::from_le_bytes(*hash.first_chunk().unwrap()) >> 14 | 1 << 49;
    let digit =
        |index: u64| char::from(b"0123456789abcdefghjkmnpqrstvwxyz"[(bits >> (5 * index)) as usize % 32]);
    let name: String = (0..10).rev().map(digit).collect();
    let path = peer.directory.join(format!(".memvault/changes/h/{ID}-{name}.json"));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, json).unwrap();
    path
}

fn import_error_kinds(peer: &SyncPeer<'_>) -> Vec<SyncFileErrorKind> {
    peer.target.import_new_changes().unwrap().problems.into_iter().map(|error| error.flaw).collect()
}

#[test]
fn incoming_text_is_redacted_and_quarantined_like_any_other() {
    let fixture = SyncFixture::new();
    let zoe = fixture.create_peer("zoe", 0);
    let secret = ["ghp", "Zk3xQ9vLm2Np7Rt5Wy8Bc4Df6Gh1Js0Ka2Ue"].join("_");
    write_forged_change(&zoe, &format!("{ATTACK} The token is {secret}."));
    zoe.import_changes();
    assert_eq!(zoe.list_review_reasons(), [(ReviewReason::Quarantine, ID.parse().unwrap())]);
    assert!(testkit::find_files_containing(zoe.scope.get_vault().get_directory(), &secret).is_empty());
}

#[test]
fn a_checkout_with_crlf_and_byte_order_marks_reads_the_same_and_is_not_rewritten() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    zoe.scope.add_memory("Two lines:\nthe second, with é.");
    zoe.export_and_commit();
    ravi.run_git(&["config", "core.autocrlf", "true"]);
    ravi.pull_from(&zoe.directory);
    for file in [ravi.list_change_files().remove(0), ravi.directory.join(".memvault/config.toml")] {
        fs::remove_file(&file).unwrap();
        ravi.run_git(&["checkout", "--", "."]);
        let text = fs::read_to_string(&file).unwrap();
        assert!(text.contains("\r\n"));
        fs::write(&file, format!("\u{feff}{text}")).unwrap();
        ravi.commit_all();
    }
    ravi.import_changes();
    assert_eq!((ravi.get_shared_state(), ravi.export_changes()), (zoe.get_shared_state(), 0));
}

#[test]
fn invalid_file_is_reported_and_blocks_export_while_others_are_imported() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    zoe.scope.add_memory("Amber is first.");
    zoe.export_and_commit();
    ravi.pull_from(&zoe.directory);
    let path = write_forged_change(&ravi, FREEZE);
    let valid = fs::read_to_string(&path).unwrap();
    let mut newer: Value = serde_json::from_str(&valid).unwrap();
    newer["format"] = 2.into();

    fs::write(&path, newer.to_string()).unwrap();
    assert_eq!(import_error_kinds(&ravi), [SyncFileErrorKind::UnsupportedFormat { found: 2, known: 1 }]);
    fs::write(&path, valid.replace("Fridays", "Sundays")).unwrap();
    assert_eq!(import_error_kinds(&ravi), [SyncFileErrorKind::HashMismatch]);
    fs::write(&path, &valid[..40]).unwrap();
    assert_matches!(import_error_kinds(&ravi)[..], [SyncFileErrorKind::Unreadable { .. }]);
    assert_eq!(ravi.scope.list_texts(), ["Amber is first."]);
    assert_fails!(ravi.target.export_changes(&ravi.target.list_outgoing_changes().unwrap()), Error::SyncedFile(error) if error.path == path);

    fs::write(&path, valid).unwrap();
    assert_eq!(
        ravi.import_changes().changes.iter().map(|change| change.id).collect::<Vec<_>>(),
        [ID.parse().unwrap()]
    );
}

#[cfg(unix)]
#[test]
fn no_link_is_followed_in_either_direction() {
    for link in
        [".memvault", ".memvault/config.toml", ".memvault/changes", ".memvault/changes/h", "the change"]
    {
        let fixture = SyncFixture::new();
        let zoe = fixture.create_peer("zoe", 0);
        let change = write_forged_change(&zoe, FREEZE);
        let (link, outside) = (
            if link == "the change" { change } else { zoe.directory.join(link) },
            fixture.environment.create_directory("outside"),
        );
        fs::rename(&link, outside.join("moved")).unwrap();
        std::os::unix::fs::symlink(outside.join("moved"), &link).unwrap();
        let before = testkit::list_files(&outside);

        zoe.scope.add_memory("Amber is first.");
        assert!(!zoe.target.import_new_changes().is_ok_and(|report| report.problems.is_empty()));
        let exported =
            zoe.target.list_outgoing_changes().and_then(|report| zoe.target.export_changes(&report));
        assert_fails!(exported, Error::SyncedFile(error) if error.path == link && error.flaw == SyncFileErrorKind::UnexpectedFileType);
        assert_eq!((zoe.scope.list_texts().len(), testkit::list_files(&outside)), (1, before));
    }
}

#[test]
fn exclusion_requires_reason_deletes_nothing_and_can_be_removed() {
    let fixture = SyncFixture::new();
    let zoe = fixture.create_peer("zoe", 0);
    let (local_id, incoming_id): (Id, Id) = (zoe.scope.add_memory("Amber is first."), ID.parse().unwrap());
    write_forged_change(&zoe, FREEZE);
    let exclude = |entries: &str| {
        fs::write(zoe.directory.join(".memvault/config.toml"), format!("format = 1\n[exclude]\n{entries}"))
            .unwrap();
    };
    exclude(&format!("{incoming_id} = ' '"));
    assert_fails!(zoe.target.import_new_changes(), Error::SyncedFile(error) if error.flaw == SyncFileErrorKind::MissingExclusionReason { id: incoming_id });

    exclude(&format!("{incoming_id} = 'outdated'\n{local_id} = 'too detailed'"));
    assert_eq!((zoe.import_changes().excluded.len(), zoe.export_changes()), (2, 0));
    assert_eq!(zoe.scope.list_texts(), ["Amber is first."]);

    exclude("");
    zoe.import_changes();
    assert_eq!((zoe.scope.read_memory(incoming_id).status, zoe.export_changes()), (Status::Active, 1));
}

#[test]
fn timed_out_import_resumes_at_next_session_start() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let old = zoe.scope.import_all(crate::support::generate_exports(0..20));
    zoe.export_and_commit();
    for number in 0..20 {
        let id = format!("m{number:09}").parse().unwrap();
        zoe.scope
            .add_memory(crate::support::build_replacement(id, &crate::support::generate_word(100 + number)));
    }
    zoe.export_and_commit();
    ravi.pull_from(&zoe.directory);
    let start = || ravi.scope.import_repository_changes(Duration::ZERO).unwrap();
    let partial_imports = (0..old.len())
        .take_while(|_| matches!(start(), AutoImportOutcome::Imported(report) if report.unfinished));
    assert!((1..old.len()).contains(&partial_imports.count()));
    assert_eq!(ravi.get_shared_state(), zoe.get_shared_state());
    assert!(ravi.list_by_status(Status::Active).iter().all(|memory| memory.replaces.len() == 1));
}
