//! Three vaults with skewed clocks make random changes, merge in random order, and converge.

use std::fs;

use fastrand::Rng;
use memcore::{MemoryPatch, NewMemory, ReviewDecision, ReviewReason, Status};

use super::{SyncFixture, SyncPeer};
use crate::support::{ScopeTestExt, build_replacement, build_text_patch, generate_word};

const STEP_COUNT: usize = 70;
const PRIVATE: &str = "confidential";

#[test]
fn vaults_converge_for_any_merge_and_import_order() {
    let seed_count = std::env::var("MEMVAULT_TEST_SEEDS").map_or(3, |count| count.parse().unwrap());
    (0..seed_count).for_each(assert_convergence);
}

fn assert_convergence(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let fixture = SyncFixture::new();
    let peers = ["zoe", "ravi", "mei"].map(|name| fixture.create_peer(name, rng.i64(-900..900)));
    peers[0].scope.add_memory(generate_word(STEP_COUNT));
    for peer in &peers[1..] {
        peer.pull_changes(&peers[0]);
    }
    for step in 0..STEP_COUNT {
        let index = rng.usize(..3);
        match rng.u8(..10) {
            0 => _ = peers[index].export_and_commit(),
            1..=3 => peers[index].pull_changes(&peers[(index + rng.usize(1..3)) % 3]),
            _ => apply_random_change(&peers[index], &generate_word(step), &mut rng),
        }
    }
    for _ in 0..2 {
        (0..3).for_each(|index| peers[(index + 1) % 3].pull_changes(&peers[index]));
    }
    for peer in &peers {
        assert_eq!(peer.get_shared_state(), peers[0].get_shared_state(), "seed {seed}");
        assert_eq!(peer.export_changes(), 0, "seed {seed}");
        assert!(
            testkit::find_files_containing(&peer.directory.join(".memvault"), PRIVATE).is_empty(),
            "seed {seed}"
        );
    }

    let (new_peer, mut files) = (fixture.create_peer("omar", 0), peers[0].list_change_files());
    rng.shuffle(&mut files);
    for file in files {
        let copy = new_peer.directory.join(file.strip_prefix(&peers[0].directory).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
        new_peer.import_changes();
    }
    assert_eq!(new_peer.get_shared_state(), peers[0].get_shared_state(), "seed {seed}");
}

fn apply_random_change(peer: &SyncPeer<'_>, text: &str, rng: &mut Rng) {
    let scope = &peer.scope;
    // Ids are random, so choosing by text keeps a seed's choices the same from run to run.
    let mut choose_id = |status| {
        let mut memories = peer.list_by_status(status);
        memories.retain(|memory| !memory.local);
        memories.sort_by(|a, b| a.text.cmp(&b.text));
        rng.choice(memories).map(|memory| memory.id)
    };
    let (active, deleted) = (choose_id(Status::Active), choose_id(Status::Deleted));
    let conflict =
        peer.list_review_reasons().into_iter().find(|(reason, _)| *reason == ReviewReason::Conflict);
    match (rng.u8(..12), active, deleted, conflict) {
        (0..=2, Some(id), ..) => scope.edit_memory(id, build_text_patch(text)),
        (3, Some(id), ..) => {
            scope.edit_memory(id, build_text_patch(&format!("{PRIVATE} {text}"))).unwrap();
            scope.edit_memory(id, build_text_patch(text))
        }
        (4, Some(id), ..) => {
            scope.edit_memory(id, MemoryPatch { tags: Some(vec![text.into()]), ..MemoryPatch::default() })
        }
        (5, Some(id), ..) => scope.remember(build_replacement(id, text)),
        (6, Some(id), ..) => scope.delete_memory(id),
        (7, _, Some(id), _) => scope.restore_memory(id),
        (8 | 9, .., Some((_, id))) => {
            scope.resolve_review_item(id, *rng.choice(ReviewDecision::ALL).unwrap()).map(|(_, result)| result)
        }
        (10, ..) => scope.remember(NewMemory { local: true, ..format!("{PRIVATE}{text}").into() }),
        _ => scope.remember(text),
    }
    .unwrap();
}
