//! Same key and same text is a no-op; same key and new text is a new version.

use memcore::{Filter, NewMemory, Query, Space, Status, WriteOutcome};

use crate::support::*;

#[test]
fn new_text_for_a_key_creates_a_version_with_its_timestamp() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(build_keyed_memory("port", PORT));
    assert_eq!(
        fixture.user.remember(build_keyed_memory("port", PORT)).unwrap().outcome,
        WriteOutcome::Duplicate
    );
    let time = "2025-05-05T00:00Z".parse().ok();
    let write_result =
        fixture.user.remember(NewMemory { time, ..build_keyed_memory("port", OTHER_PORT) }).unwrap();
    assert_eq!(
        (write_result.outcome, write_result.memory.id, Some(write_result.memory.time)),
        (WriteOutcome::Updated, id, time)
    );
    assert_eq!(fixture.user.list_versions(id).unwrap().len(), 1);
    assert_eq!(fixture.user.list_texts(), [OTHER_PORT]);
}

#[test]
fn repeated_keyed_write_does_not_revert_edit_supersession_or_deletion() {
    let fixture = VaultFixture::new();
    let new_memories =
        || (0..3).map(|number| build_keyed_memory(&number.to_string(), &generate_word(number)));
    let ids: Vec<_> = new_memories().map(|new_memory| fixture.user.add_memory(new_memory)).collect();
    fixture.user.edit_memory(ids[0], build_text_patch(PORT)).unwrap();
    fixture.user.add_memory(build_replacement(ids[1], FREEZE));
    fixture.user.delete_memory(ids[2]).unwrap();
    for new_memory in new_memories() {
        assert_eq!(fixture.user.remember(new_memory).unwrap().outcome, WriteOutcome::Duplicate);
    }
    assert_eq!(fixture.user.list_texts(), [FREEZE, PORT]);
}

#[test]
fn existing_memory_adopts_first_key_written_with_its_text() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(PORT);
    assert_eq!(fixture.user.add_memory(build_keyed_memory("first", PORT)), id);
    assert_eq!(fixture.user.add_memory(build_keyed_memory("first", OTHER_PORT)), id);
}

#[test]
fn two_keys_are_two_memories_even_with_one_text() {
    let fixture = VaultFixture::new();
    let [staging_id, production_id] =
        ["staging.port", "prod.port"].map(|key| fixture.user.add_memory(build_keyed_memory(key, PORT)));
    let write_result = fixture.user.remember(build_keyed_memory("staging.port", OTHER_PORT)).unwrap();
    assert_eq!((write_result.memory.id, write_result.memory.conflicts), (staging_id, Vec::new()));
    assert_eq!(fixture.user.read_memory(production_id).text, PORT);

    fixture.user.delete_memory(production_id).unwrap();
    fixture
        .user
        .import_all([build_keyed_memory("backup.port", PORT), build_keyed_memory("mirror.port", PORT)]);
    assert_eq!(fixture.user.list_texts(), [PORT, PORT, OTHER_PORT]);
    let copy = VaultFixture::new();
    copy.user.import_all(fixture.user.export_all());
    assert_eq!(copy.user.list_texts(), [PORT, PORT, OTHER_PORT]);
}

#[test]
fn new_text_under_the_key_of_a_deleted_memory_leaves_that_deleted() {
    let fixture = VaultFixture::new();
    let deleted = fixture.user.add_memory(build_keyed_memory("port", PORT));
    fixture.user.delete_memory(deleted).unwrap();
    let new = fixture.agent.add_memory(NewMemory { key: Some("port".into()), ..build_rule(OTHER_PORT) });
    assert_eq!(fixture.user.read_memory(deleted).status, Status::Deleted);
    assert_eq!(fixture.user.list_texts(), [OTHER_PORT]);
    assert_eq!(fixture.user.add_memory(build_keyed_memory("port", FREEZE)), new);
}

#[test]
fn key_moves_only_with_its_current_memory() {
    let fixture = VaultFixture::new();
    let previous_id = fixture.user.add_memory(build_keyed_memory("port", PORT));
    let current_id = fixture
        .user
        .add_memory(NewMemory { replaces: Some(previous_id), ..build_keyed_memory("port", OTHER_PORT) });
    fixture.user.move_to_space(previous_id, Space::Personal, false).unwrap();
    assert_eq!(fixture.user.add_memory(build_keyed_memory("port", FREEZE)), current_id);
    fixture.user.move_to_space(current_id, Space::Personal, false).unwrap();
    assert_eq!(
        fixture
            .user
            .add_memory(NewMemory { space: Some(Space::Personal), ..build_keyed_memory("port", PORT) }),
        current_id
    );
}

#[test]
fn keyed_rule_becomes_local_immediately_while_text_change_is_pending() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(NewMemory { key: Some("port".into()), ..build_rule(PORT) });
    let shareable = Query { filter: Filter { shareable: true, ..Filter::default() }, ..build_list_query() };
    assert_eq!(fixture.user.search_ids(shareable.clone()), [id]);
    fixture.agent.add_memory(NewMemory { local: true, ..build_keyed_memory("port", OTHER_PORT) });
    assert_eq!(fixture.user.search_ids(shareable), []);
    assert_eq!(fixture.user.read_memory(id).text, PORT);
}

#[test]
fn duplicate_written_as_local_makes_existing_memory_local() {
    for new_memory in [build_keyed_memory("port", PORT), PORT.into(), ATTACK.into()] {
        let fixture = VaultFixture::new();
        let id = fixture.user.add_memory(new_memory.clone());
        let write_result = fixture.user.remember(NewMemory { local: true, ..new_memory.clone() }).unwrap();
        assert_ne!(write_result.outcome, WriteOutcome::Duplicate);
        assert_eq!(fixture.user.add_memory(new_memory), id);
        assert!(fixture.user.read_memory(id).local);
    }
}
