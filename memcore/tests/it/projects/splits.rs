//! After an origin changes, neither side's changes reach the other, and nothing goes to a new clone.

use std::fs;
use std::time::Duration;

use memcore::{Id, MemoryPatch, NewMemory, Scope};

use super::{SSH, can_read_port_memory, clone_repository, clone_with_origin, path_to_str};
use crate::support::*;

const FORK: &str = "git@forge.example:zoe/api.git";
const EDITED: &str = "Dunes move.";

fn set_origin(fixture: &VaultFixture, directory: &std::path::Path, url: &str) {
    std::thread::sleep(Duration::from_millis(20));
    fixture.environment.run_git(directory, &["remote", "set-url", "origin", url]);
}

/// Returns the checkout that has left the origin, the one that has stayed, and their one memory.
fn split_project(fixture: &VaultFixture) -> (Scope, Scope, Id) {
    let [fork, source] = ["fork", "source"].map(|path| clone_with_origin(fixture, SSH, path));
    let [_, id] = [&source, &fork]
        .map(|directory| fixture.create_agent_scope(directory).add_memory(create_keyed_draft(PORT)));
    set_origin(fixture, &fork, FORK);
    (fixture.create_user_scope(&fork), fixture.create_user_scope(&source), id)
}

fn create_keyed_draft(text: &str) -> NewMemory {
    NewMemory { key: Some("port".into()), ..text.into() }
}

#[test]
fn a_change_to_an_inherited_memory_stays_on_its_side_until_the_projects_merge() {
    let changes: [fn(&Scope, Id); 5] = [
        |scope, id| {
            _ = scope
                .edit_memory(id, MemoryPatch { text: Some(EDITED.into()), ..MemoryPatch::default() })
                .unwrap()
        },
        |scope, id| _ = scope.delete_memory(id).unwrap(),
        |scope, id| _ = scope.add_memory(NewMemory { replaces: Some(id), ..EDITED.into() }),
        |scope, _| _ = scope.add_memory(create_keyed_draft(EDITED)),
        |scope, _| _ = scope.add_memory("The dev server listens on port 8081 instead of 8080."),
    ];
    for (change, is_fork_changed) in changes.into_iter().flat_map(|change| [(change, true), (change, false)])
    {
        let fixture = VaultFixture::new();
        let (fork, source, id) = split_project(&fixture);
        let (changed, other) = if is_fork_changed { (fork, source) } else { (source, fork) };
        change(&changed, id);
        let expected = changed.list_texts();
        assert!(!expected.iter().any(|text| text == PORT), "{expected:?}");
        assert_eq!(other.list_texts(), [PORT]);
        assert!(other.get_memory(id).is_err());
        assert_eq!(
            other.remember(create_keyed_draft(PORT)).unwrap().outcome,
            memcore::WriteOutcome::Duplicate
        );

        let [changed_id, other_id] = [&changed, &other].map(|scope| scope.get_project().unwrap().unwrap().id);
        fixture.vault.link_projects(other_id, changed_id).unwrap();
        assert_eq!(other.list_texts(), expected);
    }
}

#[test]
fn a_purge_erases_the_unchanged_copy_of_an_inherited_memory() {
    let fixture = VaultFixture::new();
    let (fork, source, id) = split_project(&fixture);
    fork.delete_memory(id).unwrap();
    assert_eq!(source.list_texts(), [PORT]);
    fork.purge_memory(id).unwrap();
    assert!(source.list_texts().is_empty());
}

#[test]
fn a_checkout_that_was_renamed_before_its_origin_changed_keeps_its_memories_from_the_next_clone() {
    let fixture = VaultFixture::new();
    let (original, renamed) =
        (clone_with_origin(&fixture, SSH, "starter"), fixture.environment.home.join("app"));
    fixture.create_agent_scope(&original).add_memory(PORT);
    fs::rename(&original, &renamed).unwrap();
    set_origin(&fixture, &renamed, FORK);
    assert!(!can_read_port_memory(&fixture, &clone_with_origin(&fixture, SSH, "starter")));
    assert!(can_read_port_memory(&fixture, &renamed));
}

#[test]
fn an_unrecorded_clone_that_has_left_its_origin_is_offered_that_project_unless_it_is_new() {
    let fixture = VaultFixture::new();
    let bare = fixture.environment.create_directory("starter.git");
    fixture
        .environment
        .run_git(&bare, &["clone", "--quiet", "--bare", path_to_str(&fixture.environment.project), "."]);
    let [old, recorded] = ["old", "recorded"].map(|path| clone_repository(&fixture, &bare, path));
    std::thread::sleep(Duration::from_millis(20));
    // The time is compared with file times, so it cannot come from the test clock.
    fixture
        .create_agent_scope(&recorded)
        .add_memory(NewMemory { time: Some(jiff::Timestamp::now()), ..PORT.into() });
    std::thread::sleep(Duration::from_millis(20));
    let new = clone_repository(&fixture, &bare, "new");
    for (directory, expected) in [(old, true), (new, false)] {
        set_origin(&fixture, &directory, FORK);
        assert_eq!(
            fixture.create_agent_scope(&directory).find_link_suggestion().unwrap().is_some(),
            expected
        );
    }
}

#[test]
fn the_origin_of_an_unrelated_repository_does_not_merge_the_projects() {
    let fixture = VaultFixture::new();
    let (checkout, unrelated) =
        (clone_with_origin(&fixture, SSH, "checkout"), fixture.environment.create_directory("unrelated"));
    fixture.environment.run_git(&unrelated, &["init", "--quiet"]);
    fixture
        .environment
        .run_git(&unrelated, &["commit", "--quiet", "--allow-empty", "--message", "Unrelated"]);
    fixture.environment.run_git(&unrelated, &["remote", "add", "origin", FORK]);
    fixture.create_agent_scope(&checkout).add_memory(PORT);
    fixture.create_agent_scope(&unrelated).add_memory(FREEZE);
    for url in [FORK, SSH] {
        set_origin(&fixture, &checkout, url);
        let scope = fixture.create_agent_scope(&checkout);
        fixture.vault.record_workspace(scope.get_launch().workspace.as_ref().unwrap()).unwrap();
        assert_eq!(scope.find_link_suggestion().unwrap().is_some(), url == FORK);
        assert_eq!(scope.list_texts(), [PORT]);
        assert_eq!(fixture.create_agent_scope(&unrelated).list_texts(), [FREEZE]);
    }
    assert!(can_read_port_memory(&fixture, &clone_with_origin(&fixture, SSH, "next")));
}
