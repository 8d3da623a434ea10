//! Team memory, between vaults that each have their own clone of a real git repository.

mod convergence;
mod export_filtering;
mod files;
mod linking;
mod merging;
mod via;

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use memcore::{Id, Launch, Query, ReviewReason, Scope, Status, SyncReport, SyncTarget, Vault, Workspace};
use testkit::TestEnvironment;

use crate::support::build_list_query;

struct SyncFixture {
    environment: TestEnvironment,
    remote: PathBuf,
}

struct SyncPeer<'a> {
    environment: &'a TestEnvironment,
    directory: PathBuf,
    scope: Scope,
    target: SyncTarget,
}

impl SyncFixture {
    fn new() -> Self {
        let environment = TestEnvironment::without_model();
        environment.run_git(&environment.home, &["clone", "--quiet", "--bare", "shop", "shop.git"]);
        Self { remote: environment.home.join("shop.git"), environment }
    }

    /// Creates a clone and a vault whose clock is offset by `clock_offset_days`.
    fn create_peer(&self, name: &str, clock_offset_days: i64) -> SyncPeer<'_> {
        self.environment
            .run_git(&self.environment.home, &["clone", "--quiet", self.remote.to_str().unwrap(), name]);
        let clock = move || Timestamp::now() + SignedDuration::from_hours(24 * clock_offset_days);
        let vault = Vault::at(self.environment.root.join(name)).with_clock(clock).open();
        let directory = self.environment.home.join(name);
        let scope = vault.scope(Launch::for_user(Workspace::find(&directory, None)));
        let target = scope.open_repository_sync().unwrap();
        target.enable_sync(Some(name)).unwrap();
        let peer = SyncPeer { environment: &self.environment, directory, scope, target };
        peer.commit_all();
        peer
    }

    fn create_peer_pair(&self) -> (SyncPeer<'_>, SyncPeer<'_>) {
        (self.create_peer("zoe", 400), self.create_peer("ravi", -400))
    }
}

impl SyncPeer<'_> {
    fn run_git(&self, args: &[&str]) -> String {
        self.environment.run_git(&self.directory, args)
    }

    fn commit_all(&self) {
        self.run_git(&["add", "--all"]);
        self.run_git(&["commit", "--quiet", "--allow-empty", "--message", "Share memories"]);
    }

    fn export_changes(&self) -> usize {
        self.target.export_changes(&self.target.list_outgoing_changes().unwrap()).unwrap()
    }

    /// Exports and commits without pulling. Returns the number of exported changes.
    fn export_and_commit(&self) -> usize {
        let count = self.export_changes();
        if count > 0 {
            self.commit_all();
        }
        count
    }

    /// Fails on a merge conflict.
    fn pull_from(&self, repository: &Path) {
        self.run_git(&["pull", "--quiet", "--no-rebase", "--no-edit", repository.to_str().unwrap(), "main"]);
    }

    #[track_caller]
    fn import_changes(&self) -> SyncReport {
        let report = self.target.import_new_changes().unwrap();
        assert!(report.problems.is_empty(), "{:?}", report.problems);
        report
    }

    /// Exports and commits the changes of `other`, then pulls and imports them.
    fn pull_changes(&self, other: &Self) {
        other.export_and_commit();
        self.pull_from(&other.directory);
        self.import_changes();
    }

    fn list_by_status(&self, status: Status) -> Vec<memcore::Memory> {
        let mut query: Query = build_list_query();
        query.filter.status = status;
        let mut memories: Vec<_> =
            self.scope.search(query).unwrap().hits.into_iter().map(|hit| hit.memory).collect();
        memories.sort_by_key(|memory| memory.id);
        memories
    }

    /// Returns the state that must be equal in all vaults after they converge.
    fn get_shared_state(&self) -> Vec<String> {
        let shared = self.list_by_status(Status::Active).into_iter().filter(|memory| memory.is_shareable());
        shared
            .map(|memory| format!("{} {} {:?} {}", memory.id, memory.kind, memory.tags, memory.text))
            .collect()
    }

    fn list_review_reasons(&self) -> Vec<(ReviewReason, Id)> {
        self.scope
            .list_review_items(usize::MAX)
            .unwrap()
            .items
            .iter()
            .map(|review| (review.reason, review.memory.id))
            .collect()
    }

    fn list_change_files(&self) -> Vec<PathBuf> {
        testkit::list_files(&self.directory.join(".memvault/changes"))
    }
}

/// Repeats export on both peers, then pull and import, until neither has new changes.
fn sync_until_converged(a: &SyncPeer<'_>, b: &SyncPeer<'_>) {
    while a.export_and_commit() + b.export_and_commit() > 0
        || a.list_change_files().len() != b.list_change_files().len()
    {
        a.pull_from(&b.directory);
        b.pull_from(&a.directory);
        a.import_changes();
        b.import_changes();
    }
    assert_eq!(a.get_shared_state(), b.get_shared_state());
}
