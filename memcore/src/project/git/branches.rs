//! What is checked out, and whether a branch has been merged.

use std::collections::{BinaryHeap, HashMap};

use gix_hash::ObjectId;
use gix_object::FindExt;

use super::{Repository, Target, squash};
use crate::types::hash_parts;

/// Used if the remote has no `HEAD` reference that names its default branch.
const FALLBACK_DEFAULT_BRANCHES: [&str; 3] = ["main", "master", "trunk"];
/// Bounds a hook's time. The merge status of a branch with an older tip is unknown.
const MAX_COMMITS_WALKED: usize = 2000;
/// A commit can be dated before its parent by this much, in seconds, and still be seen to follow it.
const MAX_CLOCK_SKEW_SECONDS: i64 = 24 * 3600;

#[derive(Clone)]
pub(super) struct Commit {
    time: i64,
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    /// A hash of the author, the author date and the message, all of which a rebase keeps.
    pub authorship: u128,
}

/// The ancestors of some tips, read newest first and only as far back as is requested.
struct Ancestry<'a> {
    objects: &'a gix_odb::Handle,
    commits: HashMap<ObjectId, Commit>,
    frontier: BinaryHeap<(i64, Vec<ObjectId>)>,
}

impl Repository {
    /// The checked-out commit and branch. A detached `HEAD` at the default branch's tip is on that branch.
    pub(crate) fn read_head(&self) -> (Option<String>, Option<String>) {
        let (commit, branch) = match self.find_reference("HEAD") {
            Some(Target::Symbolic(name)) => {
                (self.resolve_reference(&name), Some(name.trim_prefix("refs/heads/").to_owned()))
            }
            Some(Target::Object(id)) => {
                (Some(id), self.find_default_branch().filter(|name| self.list_tips(name).contains(&id)))
            }
            None => (None, None),
        };
        (commit.map(|id| id.to_string()), branch)
    }

    pub(crate) fn is_on_default_branch(&self) -> bool {
        self.read_head().1.is_some_and(|branch| Some(branch) == self.find_default_branch())
    }

    /// Whether `branch` still exists and has changes that neither `HEAD` nor the default branch has.
    pub(crate) fn is_unmerged(&self, branch: &str) -> bool {
        self.read_head().1.as_deref() != Some(branch) && self.check_merged(branch) == Some(false)
    }

    /// `None` if `branch` does not exist, or its tip is too far back.
    fn check_merged(&self, branch: &str) -> Option<bool> {
        let tip_id = *self.list_tips(branch).first()?;
        let mut trunk_tips = self.list_default_tips();
        trunk_tips.extend(self.resolve_reference("HEAD"));
        if trunk_tips.contains(&tip_id) {
            return Some(true);
        }
        let objects = self.open_objects()?;
        let frontier = BinaryHeap::from([(i64::MAX, trunk_tips)]);
        let mut trunk = Ancestry { objects: &objects, commits: HashMap::new(), frontier };
        let tip = read_commit(&objects, tip_id)?;
        if trunk.contains(tip_id, &tip)? {
            return Some(true);
        }
        Some(trunk.split_at_merge_base(tip).is_some_and(|(branch_commits, merge_base)| {
            squash::has_equivalent_changes(&objects, &trunk.commits, &merge_base, &branch_commits)
        }))
    }

    fn find_default_branch(&self) -> Option<String> {
        match self.find_reference("refs/remotes/origin/HEAD") {
            Some(Target::Symbolic(name)) => Some(name.trim_prefix("refs/remotes/origin/").to_owned()),
            _ => FALLBACK_DEFAULT_BRANCHES
                .into_iter()
                .find(|name| !self.list_tips(name).is_empty())
                .map(String::from),
        }
    }

    pub(super) fn list_default_tips(&self) -> Vec<ObjectId> {
        self.find_default_branch().map_or_default(|name| self.list_tips(&name))
    }

    /// The tips of `branch`: local, on `origin` and on `upstream`.
    fn list_tips(&self, branch: &str) -> Vec<ObjectId> {
        let resolve = |prefix| self.resolve_reference(&format!("refs/{prefix}/{branch}"));
        ["heads", "remotes/origin", "remotes/upstream"].into_iter().filter_map(resolve).collect()
    }
}

impl Ancestry<'_> {
    /// `None` if more than [`MAX_COMMITS_WALKED`] commits would have to be read.
    fn contains(&mut self, id: ObjectId, commit: &Commit) -> Option<bool> {
        let earliest_time = commit.time.saturating_sub(MAX_CLOCK_SKEW_SECONDS);
        while !self.commits.contains_key(&id)
            && self.frontier.peek().is_some_and(|(time, _)| *time >= earliest_time)
        {
            if self.commits.len() > MAX_COMMITS_WALKED {
                return None;
            }
            for parent_id in self.frontier.pop()?.1 {
                // A shallow clone lacks its oldest commits' parents, and the walk ends there.
                if !self.commits.contains_key(&parent_id)
                    && let Some(parent) = read_commit(self.objects, parent_id)
                {
                    self.frontier.push((parent.time, parent.parents.clone()));
                    self.commits.insert(parent_id, parent);
                }
            }
        }
        Some(self.commits.contains_key(&id))
    }

    /// The first-parent commits from `tip` back to this ancestry, and the newest commit of this ancestry
    /// that they descend from, which may be one that was merged into the branch.
    fn split_at_merge_base(&mut self, tip: Commit) -> Option<(Vec<Commit>, Commit)> {
        let (mut branch_commits, mut merge_base) = (vec![tip], None);
        while branch_commits.len() <= MAX_COMMITS_WALKED {
            // Merged-in parents come first, because they are newer than the fork point.
            for (index, id) in branch_commits.last()?.parents.clone().into_iter().enumerate().rev() {
                let parent = read_commit(self.objects, id)?;
                match (self.contains(id, &parent)?, index) {
                    (true, 0) => return Some((branch_commits, merge_base.unwrap_or(parent))),
                    (true, _) => merge_base = merge_base.or(Some(parent)),
                    (false, 0) => branch_commits.push(parent),
                    (false, _) => {}
                }
            }
            branch_commits.last()?.parents.first()?;
        }
        None
    }
}

fn read_commit(objects: &gix_odb::Handle, id: ObjectId) -> Option<Commit> {
    let mut buffer = Vec::new();
    let commit = objects.find_commit(&id, &mut buffer).ok()?;
    Some(Commit {
        time: commit.time().ok()?.seconds,
        tree: commit.tree(),
        parents: commit.parents().collect(),
        authorship: hash_parts(&[commit.author, commit.message]),
    })
}
