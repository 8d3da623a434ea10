//! Every kind of change syncs, and concurrent changes to one memory lose no data.

use std::assert_matches;

use memcore::{Kind, MemoryPatch, NewMemory, ReviewDecision, ReviewReason, Status};

use super::{SyncFixture, sync_until_converged};
use crate::support::{
    FREEZE, ScopeTestExt, build_keyed_memory, build_replacement, build_rule, build_text_patch, to_strings,
};

const MONDAYS: &str = "Releases are cut on Mondays.";
const NEVER: &str = "Any green build may ship.";

fn sort_texts(mut texts: Vec<String>) -> Vec<String> {
    texts.sort();
    texts
}

#[test]
fn all_change_kinds_sync_and_import_is_idempotent() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let [edited, replaced, deleted] =
        ["Amber is first.", "Basalt comes second.", FREEZE].map(|text| zoe.scope.add_memory(text));
    ravi.pull_changes(&zoe);
    assert_eq!(ravi.scope.read_memory(edited).provenance.author.as_deref(), Some("zoe"));

    ravi.scope.edit_memory(edited, build_text_patch(MONDAYS)).unwrap();
    let successor = ravi.scope.add_memory(build_replacement(replaced, NEVER));
    ravi.scope.delete_memory(deleted).unwrap();
    zoe.pull_changes(&ravi);
    assert_eq!(sort_texts(zoe.scope.list_texts()), [NEVER, MONDAYS]);
    assert_eq!(zoe.scope.read_memory(replaced).replaced_by, Some(successor));
    assert_eq!(zoe.scope.read_memory(successor).replaces, [replaced]);

    let before = zoe.scope.export_all();
    assert!(zoe.import_changes().changes.is_empty());
    assert_eq!((zoe.export_changes(), zoe.scope.export_all()), (0, before));

    let new_peer = fixture.create_peer("mei", 0);
    new_peer.pull_changes(&zoe);
    assert_eq!(new_peer.get_shared_state(), zoe.get_shared_state());
    assert_eq!(new_peer.list_by_status(Status::Deleted)[0].text, FREEZE);
}

#[test]
fn concurrent_edits_become_a_conflict_and_every_review_decision_syncs() {
    for (decision, expected_count) in
        [(ReviewDecision::Approve, 1), (ReviewDecision::Reject, 1), (ReviewDecision::Keep, 2)]
    {
        let fixture = SyncFixture::new();
        let (zoe, ravi) = fixture.create_peer_pair();
        let id = zoe.scope.add_memory(FREEZE);
        ravi.pull_changes(&zoe);
        zoe.scope.edit_memory(id, build_text_patch(MONDAYS)).unwrap();
        ravi.scope.edit_memory(id, build_text_patch(NEVER)).unwrap();
        // Ravi's edit has not been exported when Zoe's arrives.
        ravi.pull_changes(&zoe);
        sync_until_converged(&zoe, &ravi);
        assert_eq!(sort_texts(zoe.scope.list_texts()), [NEVER, MONDAYS]);
        let [(ReviewReason::Conflict, newer)] = zoe.list_review_reasons()[..] else {
            panic!("{:?}", zoe.list_review_reasons())
        };
        assert_eq!(ravi.list_review_reasons(), zoe.list_review_reasons());

        ravi.scope.resolve_review_item(newer, decision).unwrap();
        sync_until_converged(&zoe, &ravi);
        assert_eq!(
            (zoe.scope.list_texts().len(), zoe.list_review_reasons(), ravi.list_review_reasons()),
            (expected_count, vec![], vec![])
        );
    }
}

#[test]
fn edit_wins_over_concurrent_deletion_and_concurrent_successors_conflict() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let [edited, replaced] = ["Amber is first.", FREEZE].map(|text| zoe.scope.add_memory(text));
    ravi.pull_changes(&zoe);
    zoe.scope.delete_memory(edited).unwrap();
    ravi.scope.edit_memory(edited, build_text_patch("Basalt comes second.")).unwrap();
    zoe.scope.add_memory(build_replacement(replaced, MONDAYS));
    ravi.scope.add_memory(build_replacement(replaced, NEVER));
    sync_until_converged(&zoe, &ravi);
    assert_eq!(sort_texts(zoe.scope.list_texts()), [NEVER, "Basalt comes second.", MONDAYS]);
    assert_matches!(zoe.list_review_reasons()[..], [(ReviewReason::Conflict, _)]);
    assert_eq!(zoe.list_review_reasons(), ravi.list_review_reasons());
}

#[test]
fn labels_merge_with_a_new_text_and_do_not_undo_a_deletion() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let [edited, deleted] = ["Amber is first.", FREEZE].map(|text| zoe.scope.add_memory(text));
    ravi.pull_changes(&zoe);
    zoe.scope.edit_memory(edited, build_text_patch(MONDAYS)).unwrap();
    zoe.scope.delete_memory(deleted).unwrap();
    let labels = MemoryPatch {
        tags: Some(to_strings(&["release"])),
        kind: Some(Kind::Gotcha),
        ..MemoryPatch::default()
    };
    ravi.scope.edit_memory(edited, labels.clone()).unwrap();
    ravi.scope.edit_memory(deleted, labels).unwrap();
    ravi.pull_changes(&zoe);
    sync_until_converged(&zoe, &ravi);
    assert_eq!(zoe.get_shared_state(), [format!("{edited} gotcha [\"release\"] {MONDAYS}")]);
}

#[test]
fn duplicate_text_from_two_users_is_recalled_once() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    zoe.scope.add_memory(FREEZE);
    ravi.scope.add_memory(FREEZE);
    sync_until_converged(&zoe, &ravi);
    assert_eq!(zoe.scope.list_texts(), [FREEZE]);
}

#[test]
fn switching_branches_or_commits_preserves_state_and_merges_cleanly() {
    let fixture = SyncFixture::new();
    let zoe = fixture.create_peer("zoe", 0);
    let [kept, deleted] = ["Amber is first.", FREEZE].map(|text| zoe.scope.add_memory(text));
    zoe.export_and_commit();
    zoe.run_git(&["tag", "old"]);
    zoe.run_git(&["switch", "--quiet", "--create", "experiment"]);
    zoe.scope.edit_memory(kept, build_text_patch(MONDAYS)).unwrap();
    zoe.scope.delete_memory(deleted).unwrap();
    zoe.export_and_commit();
    for revision in ["old", "main"] {
        zoe.run_git(&["checkout", "--quiet", revision]);
        zoe.import_changes();
        assert_eq!(zoe.scope.list_texts(), [MONDAYS]);
    }
    zoe.scope.edit_memory(kept, build_text_patch(NEVER)).unwrap();
    zoe.export_and_commit();
    zoe.run_git(&["merge", "--quiet", "--no-edit", "experiment"]);
    let ravi = fixture.create_peer("ravi", 0);
    ravi.pull_changes(&zoe);
    assert_eq!((ravi.scope.list_texts(), ravi.list_review_reasons()), (to_strings(&[NEVER]), vec![]));
}

#[test]
fn rule_changes_require_approval_and_decisions_are_not_exported() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let rules = || ravi.scope.build_first_packet(&memcore::Briefing::for_session_start()).text;
    let decide = |id, decision| {
        assert_eq!(ravi.scope.resolve_review_item(id, decision).unwrap().0, ReviewReason::Rule);
        assert_eq!(ravi.export_changes(), 0);
    };
    let [approved, rejected] = [FREEZE, "Amber is first."].map(|text| zoe.scope.add_memory(build_rule(text)));
    ravi.pull_changes(&zoe);
    assert_eq!(rules(), "");
    decide(approved, ReviewDecision::Approve);
    decide(rejected, ReviewDecision::Reject);

    zoe.scope.edit_memory(approved, build_text_patch(MONDAYS)).unwrap();
    ravi.pull_changes(&zoe);
    assert!(rules().contains(FREEZE) && !rules().contains(MONDAYS));
    decide(approved, ReviewDecision::Approve);

    zoe.scope.delete_memory(approved).unwrap();
    ravi.pull_changes(&zoe);
    assert!(rules().contains(MONDAYS));
    decide(approved, ReviewDecision::Approve);
    assert_eq!(rules(), "");
}

#[test]
fn blocks_and_keys_sync_so_a_key_updates_the_same_memory_in_every_vault() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let build_memory =
        |text| NewMemory { block: Some("release".into()), ..build_keyed_memory("runbook:freeze", text) };
    let id = zoe.scope.add_memory(build_memory(FREEZE));
    ravi.pull_changes(&zoe);
    assert_eq!(ravi.scope.list_blocks().unwrap()[0].name, "release");
    assert_eq!(ravi.scope.add_memory(build_memory(MONDAYS)), id);
}

#[test]
fn undone_import_is_not_imported_again() {
    let fixture = SyncFixture::new();
    let (zoe, ravi) = fixture.create_peer_pair();
    let [edited, replaced] = ["Amber is first.", FREEZE].map(|text| zoe.scope.add_memory(text));
    ravi.pull_changes(&zoe);
    ravi.scope.add_memory("Basalt comes second.");
    let before = ravi.get_shared_state();
    zoe.scope.edit_memory(edited, build_text_patch(MONDAYS)).unwrap();
    zoe.scope.add_memory(build_replacement(replaced, NEVER));
    zoe.scope.add_memory("Basalt comes second.");
    ravi.pull_changes(&zoe);

    assert_eq!(ravi.target.undo_import().unwrap().len(), 4);
    ravi.import_changes();
    assert_eq!(ravi.get_shared_state(), before);
    let outgoing = ravi.target.list_outgoing_changes().unwrap().changes;
    assert_eq!(outgoing.iter().flat_map(|change| &change.text).collect::<Vec<_>>(), ["Basalt comes second."]);
}
