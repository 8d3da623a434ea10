//! Every change adds a version and can be reverted.

use memcore::{Error, Kind, MAX_TEXT_BYTES, MemoryPatch, NewMemory, Status, TurnContext, WriteOutcome};

use crate::support::*;

#[test]
fn edit_keeps_id_and_old_version_and_records_provenance() {
    let fixture = VaultFixture::new();
    let first = fixture.user.remember(PORT).unwrap().memory;
    let turn = TurnContext { session: Some("s1".into()), id: Some("t4".into()), is_user_approved: false };
    let second =
        fixture.agent.with_turn(turn).edit_memory(first.id, build_text_patch(FREEZE)).unwrap().memory;
    assert_eq!((second.id, second.parent), (first.id, Some(first.version)));
    let provenance = [&second.provenance.host, &second.provenance.session, &second.provenance.turn];
    assert_eq!(provenance.map(|part| part.as_deref().unwrap()), ["claude", "s1", "t4"]);
    assert_eq!(fixture.agent.search_ids(build_keyword_query("8080")), []);
    assert_eq!(fixture.agent.search_ids(build_keyword_query("fridays")), [first.id]);
    assert_eq!(
        fixture.agent.edit_memory(first.id, build_text_patch(FREEZE)).unwrap().outcome,
        WriteOutcome::Duplicate
    );
    assert_eq!(fixture.agent.list_versions(first.id).unwrap(), [first]);
}

#[test]
fn revert_restores_text_and_tags_as_new_version() {
    let fixture = VaultFixture::new();
    let first =
        fixture.agent.remember(NewMemory { tags: to_strings(&["dev"]), ..PORT.into() }).unwrap().memory;
    fixture
        .agent
        .edit_memory(first.id, MemoryPatch { tags: Some(Vec::new()), ..build_text_patch(FREEZE) })
        .unwrap();
    fixture.agent.delete_memory(first.id).unwrap();
    let reverted = fixture.user.revert_to_version(first.id, first.version).unwrap().memory;
    assert_eq!((reverted.text, reverted.tags, reverted.status), (first.text, first.tags, Status::Active));
    assert_eq!(fixture.user.list_versions(first.id).unwrap().len(), 3);
    assert_fails!(fixture.user.revert_to_version(first.id, first.id), Error::NoSuchVersion { .. });
}

#[test]
fn successor_inherits_metadata_and_both_memories_record_the_link() {
    let fixture = VaultFixture::new();
    let (tags, block) = (to_strings(&["dev"]), Some("web".to_owned()));
    let old = fixture.user.add_memory(NewMemory {
        kind: Some(Kind::Decision),
        tags,
        block,
        local: true,
        ..PORT.into()
    });
    let reason = Some("8080 was taken".to_owned());
    let new = fixture
        .agent
        .remember(NewMemory { reason: reason.clone(), ..build_replacement(old, OTHER_PORT) })
        .unwrap();
    assert_eq!(new.outcome, WriteOutcome::Superseded);
    let (old, new) = (fixture.agent.read_memory(old), new.memory);
    assert_eq!((new.kind, new.tags, new.block, new.local), (old.kind, old.tags, old.block, true));
    assert_eq!((old.status, old.replaced_by, old.reason), (Status::Superseded, Some(new.id), reason));
    assert_eq!((new.replaces, new.conflicts), (vec![old.id], vec![]));
    assert_eq!(fixture.agent.list_texts(), [OTHER_PORT]);
}

#[test]
fn a_superseded_memory_cannot_be_changed_and_names_its_successor() {
    let fixture = VaultFixture::new();
    let old = fixture.agent.add_memory(PORT);
    assert_fails!(fixture.agent.remember(build_replacement(old, PORT)), Error::SameText { .. });
    let new = fixture.agent.add_memory(build_replacement(old, OTHER_PORT));
    for result in [
        fixture.agent.remember(build_replacement(old, FREEZE)),
        fixture.agent.edit_memory(old, build_text_patch(FREEZE)),
    ] {
        assert_fails!(result, Error::NotActive { successor, .. } if successor == Some(new));
    }
}

#[test]
fn restore_reverses_deletion_or_supersession() {
    let fixture = VaultFixture::new();
    let old = fixture.agent.add_memory(PORT);
    let new = fixture.agent.add_memory(build_replacement(old, FREEZE));
    fixture.agent.delete_memory(new).unwrap();
    assert_eq!(fixture.agent.delete_memory(new).unwrap().outcome, WriteOutcome::Duplicate);
    assert_eq!(fixture.agent.search_ids(build_list_query()), []);
    fixture.user.restore_memory(new).unwrap();
    assert_eq!(fixture.user.restore_memory(old).unwrap().memory.replaced_by, None);
    assert_eq!(fixture.agent.read_memory(new).replaces, []);
    assert_eq!(fixture.agent.list_texts(), [FREEZE, PORT]);
}

#[test]
fn invalid_input_names_the_field_and_stores_nothing() {
    let fixture = VaultFixture::new();
    let id = fixture.agent.add_memory(PORT);
    assert_fails!(fixture.agent.remember(" \n\u{feff}"), Error::Empty { field: "text" });
    assert_fails!(fixture.agent.edit_memory(id, build_text_patch("")), Error::Empty { field: "text" });
    assert_fails!(
        fixture.agent.remember("x".repeat(MAX_TEXT_BYTES + 1)),
        Error::TooLarge { field: "text", .. }
    );
    let tags = (0..100).map(generate_word).collect();
    assert_fails!(
        fixture.agent.remember(NewMemory { tags, ..FREEZE.into() }),
        Error::TooLarge { field: "tag", .. }
    );
    assert_fails!(
        fixture.user.edit_memory(id, MemoryPatch { priority: Some(3), ..MemoryPatch::default() }),
        Error::NotARule
    );
    assert_eq!(fixture.agent.list_texts(), [PORT]);
    assert_eq!(fixture.agent.list_versions(id).unwrap(), []);
}
