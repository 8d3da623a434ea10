//! Detects a branch that was squashed or rebased, so that its commits are not ancestors of the trunk.
//!
//! The *line sum* of a tree is the wrapping sum of a hash of each line of the files that the branch changed.
//! The difference of two line sums identifies the lines that were added and removed between the two trees,
//! whatever else has changed in those files before or after, and needs no diff algorithm.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use gix_hash::ObjectId;
use gix_object::FindExt;

use super::branches::Commit;

/// Bounds a hook's time. A branch whose comparison would read more counts as unmerged.
const MAX_BYTES_READ: usize = 32 << 20;
/// Bounds the recursion in a malformed repository.
const MAX_TREE_DEPTH: usize = 64;

/// Entry name to its object, and whether that is a tree.
type Entries = BTreeMap<Vec<u8>, (ObjectId, bool)>;

/// A file that the branch changed, or a directory with such files.
#[derive(Default)]
struct ChangedPath {
    children: BTreeMap<Vec<u8>, ChangedPath>,
    /// Object at this path to its line sum. Most commits leave it as it was.
    line_sums: HashMap<ObjectId, u64>,
}

struct Reader<'a> {
    objects: &'a gix_odb::Handle,
    buffer: Vec<u8>,
    remaining_bytes: usize,
}

/// Whether `trunk` has the changes of `branch_commits`, which are given newest first.
pub(super) fn has_equivalent_changes(
    objects: &gix_odb::Handle,
    trunk: &HashMap<ObjectId, Commit>,
    merge_base: &Commit,
    branch_commits: &[Commit],
) -> bool {
    // A rebase that resolved conflicts has other lines, but the same authorship.
    let authorships: HashSet<u128> = trunk.values().map(|commit| commit.authorship).collect();
    let mut own_commits = branch_commits.iter().filter(|commit| commit.parents.len() == 1).peekable();
    let is_rebased =
        own_commits.peek().is_some() && own_commits.all(|commit| authorships.contains(&commit.authorship));
    let mut reader = Reader { objects, buffer: Vec::new(), remaining_bytes: MAX_BYTES_READ };
    is_rebased || reader.find_patch(trunk, merge_base.tree, branch_commits[0].tree) == Some(true)
}

impl Reader<'_> {
    /// Whether consecutive commits of `trunk` make the change from `base_tree` to `tip_tree`.
    fn find_patch(
        &mut self,
        trunk: &HashMap<ObjectId, Commit>,
        base_tree: ObjectId,
        tip_tree: ObjectId,
    ) -> Option<bool> {
        let mut root = self.diff_trees([Some(base_tree), Some(tip_tree)], MAX_TREE_DEPTH)?;
        let mut sum_tree = |tree| self.sum_lines(&mut root, (tree, true), 0);
        let patch = sum_tree(tip_tree)?.wrapping_sub(sum_tree(base_tree)?);
        if patch == 0 {
            // The branch only reordered lines or changed modes, or changed nothing.
            return Some(base_tree != tip_tree && trunk.values().any(|commit| commit.tree == tip_tree));
        }
        let sums = trunk.iter().map(|(id, commit)| Some((*id, sum_tree(commit.tree)?)));
        let sums: HashMap<ObjectId, u64> = sums.collect::<Option<_>>()?;
        let distinct_sums: HashSet<u64> = sums.values().copied().collect();
        Some(sums.iter().any(|(id, sum)| {
            let sum_before = sum.wrapping_sub(patch);
            let first_parents = std::iter::successors(Some(id), |id| trunk.get(*id)?.parents.first());
            distinct_sums.contains(&sum_before)
                && first_parents.take(trunk.len()).any(|id| sums.get(id) == Some(&sum_before))
        }))
    }

    fn diff_trees(&mut self, trees: [Option<ObjectId>; 2], remaining_depth: usize) -> Option<ChangedPath> {
        let [old, new] = trees.map(|tree| tree.map_or(Some(Entries::new()), |id| self.read_tree(id)));
        let (old, new, mut path) = (old?, new?, ChangedPath::default());
        for name in old.keys().chain(new.keys()) {
            let entries = [old.get(name), new.get(name)];
            if entries[0] != entries[1] && !path.children.contains_key(name) {
                let subtrees = entries.map(|entry| entry.and_then(|(id, is_tree)| is_tree.then_some(*id)));
                path.children
                    .insert(name.clone(), self.diff_trees(subtrees, remaining_depth.checked_sub(1)?)?);
            }
        }
        Some(path)
    }

    fn sum_lines(&mut self, path: &mut ChangedPath, entry: (ObjectId, bool), path_hash: u64) -> Option<u64> {
        let (id, is_tree) = entry;
        if let Some(sum) = path.line_sums.get(&id) {
            return Some(*sum);
        }
        let mut sum = 0_u64;
        if is_tree {
            let entries = self.read_tree(id)?;
            for (name, child) in &mut path.children {
                if let Some(entry) = entries.get(name) {
                    sum = sum.wrapping_add(self.sum_lines(child, *entry, hash_bytes(path_hash, name))?);
                }
            }
        } else {
            // A submodule's commit is not in this database, and a partial clone lacks old blobs.
            let data = self.objects.find_blob(&id, &mut self.buffer).map_or(id.as_bytes(), |blob| blob.data);
            self.remaining_bytes = self.remaining_bytes.checked_sub(data.len())?;
            let lines = data.split(|byte| *byte == b'\n');
            sum = lines.map(|line| hash_bytes(path_hash, line)).fold(0, u64::wrapping_add);
        }
        path.line_sums.insert(id, sum);
        Some(sum)
    }

    fn read_tree(&mut self, id: ObjectId) -> Option<Entries> {
        let tree = self.objects.find_tree(&id, &mut self.buffer).ok()?;
        let entries = tree.entries.iter();
        let entries =
            entries.map(|entry| (entry.filename.to_vec(), (entry.oid.to_owned(), entry.mode.is_tree())));
        let entries = entries.collect();
        self.remaining_bytes = self.remaining_bytes.checked_sub(self.buffer.len())?;
        Some(entries)
    }
}

fn hash_bytes(seed: u64, bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    (seed, bytes).hash(&mut hasher);
    hasher.finish()
}
