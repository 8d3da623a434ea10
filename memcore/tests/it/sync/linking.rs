//! A project keeps its sync state when it is linked to another.

use memcore::{Launch, Scope, Status, Workspace};

use super::{SyncFixture, SyncPeer, sync_until_converged};
use crate::support::{FREEZE, OTHER_PORT, PORT, ScopeTestExt, build_text_patch};

/// Creates another repository in the same vault, with copies of the sync files of `peer`.
fn create_fork(fixture: &SyncFixture, peer: &SyncPeer<'_>) -> Scope {
    let directory = fixture.environment.home.join("fork");
    fixture
        .environment
        .run_git(&fixture.environment.home, &["clone", "--quiet", peer.directory.to_str().unwrap(), "fork"]);
    fixture
        .environment
        .run_git(&directory, &["remote", "set-url", "origin", "https://forge.example/mei/fork"]);
    peer.scope.get_vault().scope(Launch::for_user(Workspace::find(&directory, None)))
}

/// Links the two projects, and reopens the sync target as the next command would.
fn link_projects(peer: &mut SyncPeer<'_>, other: &Scope, keep_other: bool) {
    let vault = other.get_vault();
    let mut ids = [&peer.scope, other]
        .map(|scope| vault.register_project(scope.get_launch().workspace.as_ref().unwrap()).unwrap().id);
    ids.rotate_left(usize::from(keep_other));
    vault.link_projects(ids[0], ids[1]).unwrap();
    peer.target = peer.scope.open_repository_sync().unwrap();
}

#[test]
fn merged_project_keeps_sync_enabled_and_unexported_changes() {
    let fixture = SyncFixture::new();
    let (mut zoe, ravi) = fixture.create_peer_pair();
    let [edited, deleted, purged] = [PORT, FREEZE, "Dunes move."].map(|text| zoe.scope.add_memory(text));
    ravi.pull_changes(&zoe);
    zoe.scope.edit_memory(edited, build_text_patch(OTHER_PORT)).unwrap();
    zoe.scope.delete_memory(deleted).unwrap();
    let fork = create_fork(&fixture, &zoe);
    link_projects(&mut zoe, &fork, true);
    zoe.scope.purge_memory(purged).unwrap();

    assert!(zoe.import_changes().changes.is_empty());
    sync_until_converged(&zoe, &ravi);
    assert_eq!(
        (ravi.scope.list_texts(), ravi.scope.read_memory(edited).text),
        (vec![OTHER_PORT.into()], OTHER_PORT.into())
    );
    assert_eq!(zoe.list_review_reasons(), []);
}

#[test]
fn a_fork_and_its_source_end_with_one_copy_of_each_memory_and_the_changes_of_both() {
    for keep_fork in [false, true] {
        let fixture = SyncFixture::new();
        let (mut zoe, ravi) = fixture.create_peer_pair();
        let [_, deleted, later] = [PORT, FREEZE, "Dunes move."].map(|text| zoe.scope.add_memory(text));
        ravi.pull_changes(&zoe);
        let fork = create_fork(&fixture, &zoe);
        let target = fork.open_repository_sync().unwrap();
        target.enable_sync(None).and_then(|()| target.import_new_changes()).unwrap();
        fork.edit_memory(fork.search_ids("dev server port")[0], build_text_patch(OTHER_PORT)).unwrap();
        zoe.scope.delete_memory(deleted).unwrap();
        link_projects(&mut zoe, &fork, keep_fork);

        assert_eq!(zoe.export_and_commit(), 2);
        ravi.pull_changes(&zoe);
        ravi.scope.edit_memory(later, build_text_patch("Cedar is third.")).unwrap();
        zoe.pull_changes(&ravi);
        for peer in [&zoe, &ravi] {
            let mut texts =
                Vec::from_iter(peer.list_by_status(Status::Active).into_iter().map(|memory| memory.text));
            texts.sort();
            assert_eq!(
                (texts, peer.export_changes()),
                (vec!["Cedar is third.".into(), OTHER_PORT.into()], 0)
            );
        }
    }
}

#[test]
fn each_side_of_a_split_imports_a_change_to_an_inherited_memory_and_exports_nothing() {
    let fixture = SyncFixture::new();
    let (mut zoe, ravi) = fixture.create_peer_pair();
    let id = zoe.scope.add_memory(PORT);
    ravi.pull_changes(&zoe);
    fixture.environment.run_git(
        &fixture.environment.home,
        &["clone", "--quiet", fixture.remote.to_str().unwrap(), "second"],
    );
    let (vault, directory) = (zoe.scope.get_vault().clone(), fixture.environment.home.join("second"));
    let scope = vault.scope(Launch::for_user(Workspace::find(&directory, None)));
    let second = SyncPeer {
        environment: &fixture.environment,
        directory,
        target: scope.open_repository_sync().unwrap(),
        scope,
    };
    zoe.run_git(&["remote", "set-url", "origin", "https://forge.example/zoe/fork"]);
    zoe.target = zoe.scope.open_repository_sync().unwrap();

    ravi.scope.edit_memory(id, build_text_patch(OTHER_PORT)).unwrap();
    for side in [&zoe, &second] {
        assert_eq!(side.scope.list_texts(), [PORT]);
        side.pull_changes(&ravi);
        assert_eq!((side.scope.list_texts(), side.export_changes()), (vec![OTHER_PORT.into()], 0));
    }
    link_projects(&mut zoe, &second.scope, true);
    assert_eq!(zoe.scope.list_texts(), [OTHER_PORT]);
}
