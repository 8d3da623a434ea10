//! Duplicate and conflict detection never discards a memory on a heuristic match.

use memcore::{Error, Id, NewMemory, Query, ReviewDecision, ReviewReason, Space, Status, WriteOutcome};

use crate::support::*;

/// Returns a fixture with two conflicting memories, and their ids, older first.
fn create_conflict() -> (VaultFixture, Id, Id) {
    let fixture = VaultFixture::new();
    let (old, new) = (fixture.agent.add_memory(PORT), fixture.agent.add_memory(OTHER_PORT));
    (fixture, old, new)
}

#[test]
fn duplicate_text_merges_and_adds_its_tags() {
    let fixture = VaultFixture::new();
    let id = fixture.agent.add_memory(NewMemory { tags: to_strings(&["dev"]), ..PORT.into() });
    let repeated =
        NewMemory { tags: to_strings(&["ports"]), .."the dev  server listens on port 8080".into() };
    let write_result = fixture.agent.remember(repeated).unwrap();
    assert_eq!((write_result.outcome, write_result.memory.id), (WriteOutcome::Duplicate, id));
    assert_eq!(fixture.agent.read_memory(id).tags, ["dev", "ports"]);
    assert_eq!(fixture.agent.list_texts(), [PORT]);
}

#[test]
fn duplicate_detection_works_after_another_duplicate_is_deleted() {
    let fixture = VaultFixture::new();
    let (kept, duplicate) = (fixture.agent.add_memory(PORT), fixture.agent.add_memory(FREEZE));
    fixture.agent.edit_memory(duplicate, build_text_patch(PORT)).unwrap();
    fixture.agent.delete_memory(duplicate).unwrap();
    assert_eq!(fixture.agent.add_memory(PORT), kept);
}

#[test]
fn conflicting_memories_stay_active_and_are_returned_newest_first() {
    let pairs = [
        (PORT, OTHER_PORT),
        ("Use yarn to install packages.", "Never use yarn to install packages."),
        ("The nightly job deploys to staging.", "The nightly job deploys to production."),
        ("The gateway calls the ledger.", "The ledger calls the gateway."),
    ];
    for fixture in [VaultFixture::new(), VaultFixture::with_model()] {
        for (first, second) in pairs {
            let (old, new) = (fixture.agent.add_memory(first), fixture.agent.remember(second).unwrap());
            assert_eq!(new.outcome, WriteOutcome::Conflict, "{second}");
            assert_eq!(fixture.agent.search_ids(first)[..2], [new.memory.id, old]);
            let packet = fixture.agent.build_first_packet(&build_keyword_briefing(first)).text;
            assert!(packet.contains(&format!("conflicts with newer {}: {first}", new.memory.id)), "{packet}");
        }
    }
}

#[test]
fn a_search_that_matches_the_older_side_never_shows_it_without_the_newer() {
    let (fixture, old, new) = create_conflict();
    assert_eq!(fixture.agent.search_ids(build_keyword_query("8080")), [new, old]);
    assert_eq!(fixture.agent.search_ids(Query { limit: 1, ..build_keyword_query("8080") }), [new]);
}

#[test]
fn write_order_breaks_timestamp_ties_in_a_conflict() {
    let fixture = VaultFixture::new();
    let time = Some(fixture.vault.get_current_time());
    let [old, new] =
        [PORT, OTHER_PORT].map(|text| fixture.user.add_memory(NewMemory { time, ..text.into() }));
    assert_eq!(fixture.agent.search_ids(build_keyword_query("8080")), [new, old]);
}

#[test]
fn explicit_correction_supersedes_unique_match_and_inherits_local_flag() {
    let fixture = VaultFixture::with_model();
    let old = fixture.user.add_memory(NewMemory { local: true, ..PORT.into() });
    let write_result = fixture.agent.remember(CORRECTED_PORT).unwrap();
    assert_eq!(write_result.outcome, WriteOutcome::Superseded);
    assert_eq!(fixture.agent.read_memory(old).replaced_by, Some(write_result.memory.id));
    assert_eq!(fixture.agent.list_texts(), [CORRECTED_PORT]);
    assert!(!write_result.memory.is_shareable());
}

#[test]
fn explicit_correction_does_not_supersede_multiple_matches_rules_or_newer_memories() {
    let in_block = |block: &str| NewMemory { block: Some(block.into()), ..PORT.into() };
    let later = NewMemory { time: "2099-01-01T00:00Z".parse().ok(), ..PORT.into() };
    for new_memories in [vec![in_block("web"), in_block("admin")], vec![build_rule(PORT)], vec![later]] {
        let fixture = VaultFixture::new();
        let ids: Vec<Id> =
            new_memories.into_iter().map(|new_memory| fixture.user.add_memory(new_memory)).collect();
        assert_eq!(
            fixture.create_approved_scope().remember(CORRECTED_PORT).unwrap().outcome,
            WriteOutcome::Conflict
        );
        assert!(ids.iter().all(|id| fixture.agent.read_memory(*id).status == Status::Active));
    }
}

#[test]
fn conflict_is_listed_once_and_each_decision_resolves_it() {
    let decisions: [(_, &[&str]); 3] = [
        (ReviewDecision::Approve, &[OTHER_PORT]),
        (ReviewDecision::Reject, &[PORT]),
        (ReviewDecision::Keep, &[OTHER_PORT, PORT]),
    ];
    for (decision, expected_texts) in decisions {
        let (fixture, old, new) = create_conflict();
        let [review] = &fixture.user.list_review_items(usize::MAX).unwrap().items[..] else {
            panic!("expected one review")
        };
        assert_eq!(
            (review.reason, review.memory.id, review.others[0].id),
            (ReviewReason::Conflict, new, old)
        );
        fixture.user.resolve_review_item(new, decision).unwrap();
        assert_eq!(fixture.agent.list_texts(), expected_texts);
        assert!([old, new].iter().all(|id| fixture.agent.read_memory(*id).conflicts.is_empty()));
        assert_fails!(fixture.user.resolve_review_item(new, decision), Error::NoPendingReview { .. });
    }
}

#[test]
fn conflict_is_cleared_by_delete_or_edit_and_reinstated_by_restore() {
    let (fixture, old, new) = create_conflict();
    fixture.agent.delete_memory(new).unwrap();
    assert_eq!(fixture.agent.read_memory(old).conflicts, []);
    fixture.user.restore_memory(new).unwrap();
    assert_eq!(fixture.agent.read_memory(old).conflicts[0].id, new);
    fixture.agent.edit_memory(new, build_text_patch(FREEZE)).unwrap();
    assert_eq!(fixture.agent.read_memory(old).conflicts, []);
    assert_eq!(fixture.user.get_counts().unwrap().review, 0);
}

#[test]
fn preference_moves_to_personal_space_only_after_user_approval() {
    for (decision, space) in
        [(ReviewDecision::Approve, Space::Personal), (ReviewDecision::Reject, Space::Project)]
    {
        let fixture = VaultFixture::new();
        let id = fixture.agent.add_memory("I prefer short answers.");
        assert_eq!(fixture.agent.read_memory(id).space, Space::Project);
        assert_eq!(fixture.user.resolve_review_item(id, decision).unwrap().0, ReviewReason::Personal);
        assert_eq!(fixture.agent.read_memory(id).space, space);
        assert!(fixture.user.list_review_items(usize::MAX).unwrap().items.is_empty());
    }
}

#[test]
fn explicit_correction_inherits_block_and_is_deduplicated_there() {
    let fixture = VaultFixture::new();
    std::fs::write(fixture.environment.project.join("server.toml"), "port = 8081").unwrap();
    let (tags, files) = (to_strings(&["net"]), to_strings(&["server.toml"]));
    let old = fixture.agent.add_memory(NewMemory { block: Some("api".into()), tags, files, ..PORT.into() });
    let (new, old) =
        (fixture.agent.read_memory(fixture.agent.add_memory(CORRECTED_PORT)), fixture.agent.read_memory(old));
    assert_eq!(
        (new.block, new.tags, new.files, new.code_snapshot),
        (old.block, old.tags, old.files, old.code_snapshot)
    );
    assert_eq!(fixture.agent.add_memory(CORRECTED_PORT), new.id);
    fixture.agent.delete_memory(new.id).unwrap();
    fixture.user.import_all([NewMemory::from(CORRECTED_PORT)]);
    assert!(fixture.agent.list_texts().is_empty());
}

#[test]
fn repeated_write_makes_a_value_newest_but_repeated_import_does_not() {
    let (fixture, first, second) = create_conflict();
    fixture.user.import_all([NewMemory::from(PORT)]);
    assert_eq!(fixture.agent.search_ids(build_keyword_query("port")), [second, first]);
    let repeated = fixture.agent.remember(PORT).unwrap();
    assert_eq!((repeated.outcome, repeated.related[0].0.id), (WriteOutcome::Updated, second));
    assert_eq!(fixture.agent.search_ids(build_keyword_query("port")), [first, second]);
    assert_eq!(fixture.user.list_review_items(9).unwrap().items[0].memory.id, first);
    assert_eq!(fixture.agent.remember(PORT).unwrap().outcome, WriteOutcome::Duplicate);
}

#[test]
fn overlong_label_is_rejected_instead_of_truncated() {
    let (fixture, longest) = (VaultFixture::new(), "é".repeat(100));
    let id = fixture.agent.add_memory(NewMemory { tags: vec![longest.clone()], ..PORT.into() });
    assert_eq!(fixture.agent.read_memory(id).tags, [&*longest]);
    let long = longest + "s";
    for result in [
        fixture.agent.remember(NewMemory { tags: vec![long.clone()], ..FREEZE.into() }),
        fixture
            .agent
            .edit_memory(id, memcore::MemoryPatch { block: Some(long.clone()), ..Default::default() }),
        fixture.agent.create_block(&long, None),
    ] {
        assert_fails!(result, Error::TooLarge { size: 201, limit: 200, .. });
    }
}
