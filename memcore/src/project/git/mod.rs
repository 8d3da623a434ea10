//! Reads a git repository from its files. No git process is started.

mod branches;
mod config;
mod reftable;
mod squash;
mod ssh_config;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use gix_discover::path::{from_gitdir_file, from_plain_file_relative_to_file, without_dot_git_dir};
use gix_hash::{Kind, ObjectId};
use gix_object::{Exists, FindExt};

pub(in crate::project) use self::config::RemoteUrl;
pub(in crate::project) use self::ssh_config::resolve_ssh_host;

/// Git follows at most this many symbolic references.
const MAX_SYMBOLIC_DEPTH: usize = 5;

/// One worktree's view of a repository.
#[derive(Clone, Debug)]
pub(crate) struct Repository {
    git_directory: PathBuf,
    /// Shared by all worktrees of the repository.
    common_directory: PathBuf,
    hash_kind: Kind,
    uses_reftable: bool,
}

/// The value of a reference.
#[derive(Clone, Debug, PartialEq)]
enum Target {
    Object(ObjectId),
    Symbolic(String),
}

impl Repository {
    /// The repository whose worktree is exactly `worktree`.
    pub(super) fn open(worktree: &Path) -> Option<Self> {
        let dot_git = worktree.join(".git");
        let git_directory =
            if fs::metadata(&dot_git).ok()?.is_dir() { dot_git } else { from_gitdir_file(&dot_git).ok()? };
        if !git_directory.join("HEAD").exists() {
            return None;
        }
        let common_directory = match from_plain_file_relative_to_file(&git_directory.join("commondir")) {
            Some(common_directory) => common_directory.ok()?.canonicalize().ok()?,
            None => git_directory.clone(),
        };
        Some(Self::from_directories(git_directory, common_directory))
    }

    /// Like [`open`](Self::open), and `directory` may also be a bare repository.
    pub(super) fn open_recorded(directory: &Path) -> Option<Self> {
        let is_bare = || directory.join("HEAD").is_file() && directory.join("worktrees").is_dir();
        Self::open(directory)
            .or_else(|| is_bare().then(|| Self::from_directories(directory.into(), directory.into())))
    }

    fn from_directories(git_directory: PathBuf, common_directory: PathBuf) -> Self {
        let config = config::read_local_config(&common_directory);
        let has_extension = |key: &str, expected: &str| {
            config.as_ref().and_then(|config| config.string(key)).is_some_and(|value| value == expected)
        };
        let is_sha256 = has_extension("extensions.objectFormat", "sha256");
        Self {
            hash_kind: if is_sha256 { Kind::Sha256 } else { Kind::Sha1 },
            uses_reftable: has_extension("extensions.refStorage", "reftable"),
            git_directory,
            common_directory,
        }
    }

    /// The main worktree, if this is a linked one.
    pub(super) fn get_main_worktree(&self) -> Option<PathBuf> {
        (self.common_directory != self.git_directory)
            .then(|| without_dot_git_dir(self.common_directory.clone()))
    }

    pub(super) fn get_common_directory(&self) -> &Path {
        &self.common_directory
    }

    /// The linked worktrees that git knows of, including removed ones that were not pruned.
    pub(super) fn list_worktrees(&self) -> Vec<PathBuf> {
        let entries =
            crate::storage::list_directory(&self.common_directory.join("worktrees")).unwrap_or_default();
        let read_location = |entry: &PathBuf| {
            let dot_git = from_plain_file_relative_to_file(&entry.join("gitdir"))?.ok()?;
            crate::storage::resolve_symlinks(dot_git.parent()?).ok()
        };
        entries.iter().filter_map(read_location).collect()
    }

    /// The oldest line of the main worktree's `HEAD` reflog, which says how the repository was created.
    pub(super) fn read_first_reflog_entry(&self) -> Option<Vec<u8>> {
        let reflog = File::open(self.common_directory.join("logs/HEAD")).ok()?;
        BufReader::new(reflog).split(b'\n').next()?.ok()
    }

    /// Whether the object database has any of `commits`, given in hexadecimal.
    pub(crate) fn contains_any_commit(&self, commits: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        let Some(objects) = self.open_objects() else { return false };
        commits
            .into_iter()
            .filter_map(|hex| ObjectId::from_hex(hex.as_ref().as_bytes()).ok())
            .any(|id| id.kind() == self.hash_kind && objects.exists(&id).unwrap_or(false))
    }

    /// The first-parent root of the default branch, or else of `HEAD`. This walks the whole history.
    pub(crate) fn find_root_commit(&self) -> Option<String> {
        let (objects, mut buffer) = (self.open_objects()?, Vec::new());
        let mut id = self.list_default_tips().first().copied().or_else(|| self.resolve_reference("HEAD"))?;
        while let Some(parent) = objects.find_commit(&id, &mut buffer).ok()?.parents().next() {
            id = parent;
        }
        Some(id.to_string())
    }

    fn open_objects(&self) -> Option<gix_odb::Handle> {
        gix_odb::at(self.common_directory.join("objects"), self.hash_kind).ok()
    }

    /// The value of the reference with the full name `name`.
    fn find_reference(&self, name: &str) -> Option<Target> {
        if self.uses_reftable {
            let directory = if name == "HEAD" { &self.git_directory } else { &self.common_directory };
            return reftable::find_reference(&directory.join("reftable"), name, self.hash_kind);
        }
        let store = gix_ref::file::Store::for_linked_worktree(
            self.git_directory.clone(),
            self.common_directory.clone(),
            self.hash_kind,
        );
        Some(match store.try_find(name).ok()??.target {
            gix_ref::Target::Object(id) => Target::Object(id),
            gix_ref::Target::Symbolic(name) => Target::Symbolic(name.as_bstr().to_string()),
        })
    }

    fn resolve_reference(&self, name: &str) -> Option<ObjectId> {
        let mut name = name.to_owned();
        for _ in 0..MAX_SYMBOLIC_DEPTH {
            match self.find_reference(&name)? {
                Target::Object(id) => return Some(id),
                Target::Symbolic(target) => name = target,
            }
        }
        None
    }
}
