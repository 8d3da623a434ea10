//! Only the current text of shareable project memories is exported to a repository.

use memcore::{AccessLevel, Error, GroupBinding, Launch, NewMemory, Space, Status, SyncSpace};
use testkit::find_files_containing;

use super::SyncFixture;
use crate::support::{
    ATTACK, FREEZE, ScopeTestExt, assert_fails, build_replacement, build_rule, build_text_patch,
};

#[test]
fn export_omits_local_personal_group_quarantined_unapproved_and_old_versions() {
    let fixture = SyncFixture::new();
    let zoe = fixture.create_peer("zoe", 0);
    let (scope, vault) = (&zoe.scope, zoe.scope.get_vault());
    let [edited, deleted, replaced] =
        ["Amber is first.", "Basalt comes second.", FREEZE].map(|text| scope.add_memory(text));
    zoe.export_and_commit();

    vault.create_group("ops").unwrap();
    vault.bind_group("ops", GroupBinding { project: None, host: None, access: AccessLevel::Read }).unwrap();
    scope.add_memory(NewMemory { local: true, ..("hush local".into()) });
    scope.add_memory(NewMemory { space: Some(Space::Personal), ..("hush personal".into()) });
    scope.add_memory(NewMemory { group: Some("ops".into()), ..("hush group".into()) });
    scope.add_memory(format!("hush. {ATTACK}"));
    vault.scope(Launch::agent("claude", &zoe.directory)).add_memory(build_rule("hush unapproved rule"));
    scope.add_memory(NewMemory {
        local: true,
        reason: Some("hush reason".into()),
        ..build_replacement(replaced, "hush successor")
    });
    scope.edit_memory(deleted, build_text_patch("hush before its deletion")).unwrap();
    scope.delete_memory(deleted).unwrap();
    scope.edit_memory(edited, build_text_patch("hush earlier version")).unwrap();
    scope.edit_memory(edited, build_text_patch("Cedar is third.")).unwrap();
    let shared_id = scope.add_memory(NewMemory { local: true, ..("hush while it was local".into()) });
    scope.edit_memory(shared_id, build_text_patch("Dunes move.")).unwrap();
    scope.move_to_space(shared_id, Space::Project, false).unwrap();

    let ravi = fixture.create_peer("ravi", 0);
    ravi.pull_changes(&zoe);
    assert_eq!(
        find_files_containing(&zoe.directory.join(".memvault"), "hush"),
        [""; 0].map(std::path::PathBuf::from)
    );
    let mut texts = ravi.scope.list_texts();
    texts.sort();
    assert_eq!(texts, ["Cedar is third.", FREEZE, "Dunes move."]);
}

#[test]
fn export_writes_only_changes_that_user_approved() {
    let fixture = SyncFixture::new();
    let zoe = fixture.create_peer("zoe", 0);
    let id = zoe.scope.add_memory("Amber is first.");
    zoe.scope.add_memory(FREEZE);
    let approved = zoe.target.list_outgoing_changes().unwrap();
    zoe.scope.edit_memory(id, build_text_patch("hush edit")).unwrap();
    zoe.scope.add_memory("hush addition");
    assert_eq!(zoe.target.export_changes(&approved).unwrap(), 1);
    assert!(find_files_containing(&zoe.directory.join(".memvault"), "hush").is_empty());
}

#[test]
fn import_does_not_modify_memory_moved_out_of_project() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let id = zoe.scope.add_memory(FREEZE);
    ravi.pull_changes(&zoe);
    ravi.scope.move_to_space(id, Space::Personal, false).unwrap();
    zoe.scope.delete_memory(id).unwrap();
    ravi.pull_changes(&zoe);
    assert_eq!((ravi.scope.read_memory(id).status, ravi.export_changes()), (Status::Active, 0));
}

#[test]
fn purge_erases_text_permanently_and_syncs_as_deletion() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let id = zoe.scope.add_memory("The vendor is Quillfeather.");
    ravi.pull_changes(&zoe);
    ravi.scope.purge_memory(id).unwrap();
    zoe.pull_changes(&ravi);
    assert_eq!(zoe.scope.read_memory(id).status, Status::Deleted);
    zoe.scope.restore_memory(id).unwrap();
    ravi.pull_changes(&zoe);
    assert!(find_files_containing(ravi.scope.get_vault().get_directory(), "quillfeather").is_empty());
}

#[test]
fn private_directory_syncs_any_space_and_must_be_outside_projects() {
    let fixture = SyncFixture::new();
    let (laptop, desktop) = fixture.create_peer_pair();
    let private = fixture.environment.create_directory("private");
    laptop.scope.get_vault().create_group("ops").unwrap();
    laptop.scope.add_memory("Amber is first.");
    laptop.scope.add_memory(NewMemory { space: Some(Space::Personal), ..FREEZE.into() });
    let grouped = laptop.scope.add_memory(NewMemory { group: Some("ops".into()), ..("Dunes move.".into()) });
    for space in [SyncSpace::Project, SyncSpace::Personal, SyncSpace::Group("ops".into())] {
        let [from, to] =
            [&laptop, &desktop].map(|peer| peer.scope.open_private_sync(&private, space.clone()).unwrap());
        from.enable_sync(None).unwrap();
        assert_eq!(from.export_changes(&from.list_outgoing_changes().unwrap()).unwrap(), 1);
        assert_fails!(to.import_new_changes(), Error::SyncNotEnabled { .. });
        to.enable_sync(None).unwrap();
        to.import_new_changes().unwrap();
    }
    assert_eq!(desktop.scope.list_texts(), [FREEZE, "Amber is first."]);
    assert_eq!(desktop.scope.read_memory(grouped).group.as_deref(), Some("ops"));
    assert!(laptop.list_change_files().is_empty());
    for directory in [laptop.directory.join(".memvault"), desktop.directory.clone()] {
        assert_fails!(
            laptop.scope.open_private_sync(&directory, SyncSpace::Personal),
            Error::InsideProject { .. }
        );
    }
}

#[test]
fn a_fork_with_the_same_files_gets_its_own_copies() {
    let fixture = SyncFixture::new();
    let zoe = fixture.create_peer("zoe", 0);
    let id = zoe.scope.add_memory(FREEZE);
    zoe.export_and_commit();
    let fork = fixture.environment.home.join("fork");
    fixture.environment.run_git(&fixture.environment.home, &["clone", "--quiet", "zoe", "fork"]);
    fixture.environment.run_git(&fork, &["remote", "set-url", "origin", "https://forge.example/mei/fork"]);
    let scope = zoe.scope.get_vault().scope(Launch::for_user(memcore::Workspace::find(&fork, None)));
    let target = scope.open_repository_sync().unwrap();
    target.enable_sync(None).unwrap();
    target.import_new_changes().unwrap();

    scope.edit_memory(scope.search_ids("")[0], build_text_patch("Dunes move.")).unwrap();
    assert_eq!(target.list_outgoing_changes().unwrap().changes[0].id, id);
    assert_eq!(zoe.scope.list_texts(), [FREEZE]);
}

#[test]
fn the_copy_left_by_unsharing_a_memory_is_reported_and_can_be_withdrawn() {
    type Unshare = fn(&memcore::Scope, memcore::Id) -> memcore::Result<memcore::WriteResult>;
    let cases: [Unshare; 3] = [
        |scope, id| scope.move_to_space(id, Space::Project, true),
        |scope, id| scope.move_to_space(id, Space::Personal, false),
        |scope, id| scope.remember(NewMemory { local: true, ..build_replacement(id, "hush successor") }),
    ];
    for unshare in cases {
        let fixture = SyncFixture::new();
        let (zoe, ravi) = fixture.create_peer_pair();
        let id = zoe.scope.add_memory(FREEZE);
        ravi.pull_changes(&zoe);
        assert!(zoe.scope.withdraw_shared_copies(id).unwrap().is_empty());
        let copies = zoe.scope.list_shared_copies(&unshare(&zoe.scope, id).unwrap()).unwrap();
        assert_eq!((copies.len(), copies[0].id, copies[0].text.as_str()), (1, id, FREEZE));
        ravi.pull_changes(&zoe);
        assert_eq!(ravi.scope.list_texts(), [FREEZE]);

        let before = zoe.scope.read_memory(id);
        assert_eq!(zoe.scope.withdraw_shared_copies(id).unwrap().len(), 1);
        super::sync_until_converged(&zoe, &ravi);
        assert_eq!((ravi.scope.read_memory(id).status, zoe.scope.read_memory(id)), (Status::Deleted, before));
        assert!(zoe.scope.withdraw_shared_copies(id).unwrap().is_empty());
        assert!(find_files_containing(&zoe.directory.join(".memvault"), "hush").is_empty());

        zoe.scope.restore_memory(id).unwrap();
        zoe.scope.move_to_space(id, Space::Project, false).unwrap();
        ravi.pull_changes(&zoe);
        assert_eq!(ravi.scope.list_texts(), [FREEZE]);
    }
}

#[test]
fn a_withdrawal_follows_an_edit_that_arrived_while_the_memory_was_local() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let id = zoe.scope.add_memory(FREEZE);
    ravi.pull_changes(&zoe);
    zoe.scope.move_to_space(id, Space::Project, true).unwrap();
    ravi.scope.edit_memory(id, build_text_patch("Dunes move.")).unwrap();
    zoe.pull_changes(&ravi);
    assert_eq!(zoe.scope.withdraw_shared_copies(id).unwrap()[0].text, "Dunes move.");
    ravi.pull_changes(&zoe);
    assert_eq!((ravi.scope.list_texts(), zoe.scope.list_texts()), (vec![], vec![FREEZE.to_owned()]));
}

#[test]
fn an_export_removes_an_abandoned_temporary_file_and_keeps_one_in_use() {
    let fixture = SyncFixture::new();
    let zoe = fixture.create_peer("zoe", 0);
    let shard = fixture.environment.create_directory("zoe/.memvault/changes/h");
    let [abandoned, in_use] = [".tmpAb12Cd", ".tmpEf34Gh"].map(|name| shard.join(name));
    std::fs::write(&abandoned, "{").unwrap();
    let writer = std::fs::File::create(&in_use).unwrap();
    writer.lock().unwrap();
    zoe.export_changes();
    assert_eq!(zoe.list_change_files(), [in_use]);
}

#[test]
fn sync_through_the_repository_continues_after_the_origin_changes() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let id = zoe.scope.add_memory(FREEZE);
    ravi.pull_changes(&zoe);
    zoe.run_git(&["remote", "set-url", "origin", "https://forge.example/zoe/fork"]);
    zoe.scope.edit_memory(id, build_text_patch("Dunes move.")).unwrap();
    let target = zoe.scope.open_repository_sync().unwrap();
    assert!(target.import_new_changes().unwrap().changes.is_empty());
    ravi.pull_changes(&zoe);
    assert_eq!(
        (ravi.scope.list_texts(), ravi.list_review_reasons()),
        (vec!["Dunes move.".to_owned()], vec![])
    );
}
