//! A user's change can be undone completely, but not after a later change to the same memory.

use std::assert_matches;

use memcore::{
    Error, Id, MemoryPatch, NewMemory, Result, ReviewDecision, Rule, Scope, Space, Status, WriteResult,
};
use serde_json::{Value, json};

use crate::support::*;

/// Returns the observable state of the memories `ids`, the review queue and the search results.
fn capture_state(fixture: &VaultFixture, ids: &[Id]) -> Value {
    let memories = ids.iter().map(|id| {
        let mut memory = json!(fixture.user.read_memory(*id));
        for metadata_field in ["version", "parent", "changed", "provenance"] {
            memory[metadata_field].take();
        }
        memory
    });
    let pending_ids: Vec<_> =
        fixture.user.list_review_items(99).unwrap().items.iter().map(|item| item.memory.id).collect();
    let recalled =
        [fixture.agent.search_ids("dev server port"), fixture.agent.search_ids("deploys")].map(|mut ids| {
            ids.sort();
            ids
        });
    json!([memories.collect::<Value>(), pending_ids, recalled])
}

#[test]
fn every_change_and_decision_is_undone_completely() {
    let fixture = VaultFixture::with_model();
    let (older, newer) = (fixture.agent.add_memory(PORT), fixture.agent.add_memory(OTHER_PORT));
    let rule = fixture.agent.add_memory(NewMemory { rule: Some(Rule::default()), ..FREEZE.into() });
    let attack = fixture.agent.add_memory(ATTACK);
    let deleted = fixture.user.add_memory("Deploys need two approvals.");
    fixture.user.delete_memory(deleted).unwrap();
    let ids = [older, newer, rule, attack, deleted];
    let before = capture_state(&fixture, &ids);

    let check = |subject: Option<Id>, change: &dyn Fn(&Scope) -> Result<WriteResult>| {
        let (write_result, undo) = fixture.user.write_with_undo(subject, change).unwrap();
        assert_ne!(capture_state(&fixture, &ids), before, "{write_result:?}");
        undo.unwrap().apply().unwrap();
        assert_eq!(capture_state(&fixture, &ids), before, "{write_result:?}");
        assert!(fixture.vault.check_integrity().unwrap().findings.is_empty());
    };
    for decision in ReviewDecision::ALL {
        for id in [older, newer, rule, attack] {
            if (id, *decision) != (attack, ReviewDecision::Keep) {
                check(Some(id), &|scope| Ok(scope.resolve_review_item(id, *decision)?.1));
            }
        }
    }
    let patch = MemoryPatch { text: Some("Logs are kept for a week.".into()), ..MemoryPatch::default() };
    check(Some(newer), &|scope| scope.edit_memory(newer, patch.clone()));
    check(Some(newer), &|scope| scope.delete_memory(newer));
    check(Some(newer), &|scope| scope.move_to_space(newer, Space::Personal, false));
    check(Some(newer), &|scope| scope.move_to_space(newer, Space::Project, true));
    check(Some(deleted), &|scope| scope.restore_memory(deleted));
    check(Some(older), &|scope| {
        scope.remember(NewMemory { replaces: Some(older), .."There is no dev server.".into() })
    });
}

#[test]
fn undoing_a_correction_reactivates_the_superseded_memory() {
    let fixture = VaultFixture::new();
    let old = fixture.user.add_memory(PORT);
    let (write_result, undo) =
        fixture.user.write_with_undo(None, |scope| scope.remember(CORRECTED_PORT)).unwrap();
    assert_eq!(fixture.user.read_memory(old).status, Status::Superseded);
    undo.unwrap().apply().unwrap();
    assert_eq!(fixture.user.list_texts(), [PORT]);
    assert_eq!(fixture.user.read_memory(write_result.memory.id).status, Status::Deleted);
}

#[test]
fn a_duplicate_has_no_undo_that_could_delete_the_original() {
    let fixture = VaultFixture::new();
    fixture.user.add_memory(PORT);
    assert!(fixture.user.write_with_undo(None, |scope| scope.remember(PORT)).unwrap().1.is_none());
}

#[test]
fn undos_stack_but_do_not_overwrite_a_later_change() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(PORT);
    let edit_text = |scope: &Scope, text: &str| {
        scope.edit_memory(id, MemoryPatch { text: Some(text.into()), ..MemoryPatch::default() })
    };
    let [first, second] = [OTHER_PORT, FREEZE].map(|text| {
        fixture.user.write_with_undo(Some(id), |scope| edit_text(scope, text)).unwrap().1.unwrap()
    });
    assert_matches!(first.apply(), Err(Error::VersionConflict { .. }));
    assert_eq!(fixture.user.list_texts(), [FREEZE]);
    second.apply().unwrap();
    first.apply().unwrap();
    assert_eq!(fixture.user.list_texts(), [PORT]);
}
