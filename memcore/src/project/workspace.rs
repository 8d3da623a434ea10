//! Identifies a workspace from the file system.
//!
//! A repository is identified by `.git` and the user's own configuration. Git never checks out either, so
//! no cloned file can affect the identity.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use gix_discover::path::without_dot_git_dir;

use super::git::{RemoteUrl, Repository};
use super::origin::Origin;
use crate::types::{Id, hash_parts};

/// The maximum length of a chain of local clones that is followed.
const MAX_LOCAL_CLONES: usize = 4;

/// A repository or a plain directory, with the identifiers by which its project is found.
#[derive(Clone, Debug)]
pub struct Workspace {
    worktree: PathBuf,
    repository: Option<Repository>,
    home_directory: Option<PathBuf>,
    /// The main worktree, or the plain directory.
    pub(super) root: PathBuf,
    /// Identifies `root`, also after it is renamed or moved within a file system.
    pub(super) identifier: String,
    /// A local clone has the origin of its source, or else its source's identifier as the address.
    pub(super) origin: Option<Origin>,
    /// A hash of the remote's URL as it is configured.
    pub(super) url_hash: Option<Id>,
    /// When the repository's configuration was last modified before `origin` was read from it.
    pub(super) config_time: Option<u64>,
    /// The checkout that this one is a local clone of.
    pub(super) source: Option<Box<Self>>,
    /// For a plain directory, how many of its ancestors could be its project.
    ancestor_count: usize,
}

impl Workspace {
    /// Returns the workspace that contains `directory`, or `None` if that path is not a directory.
    ///
    /// The search for a repository stops below `home`, so that a repository of dotfiles does not
    /// make one project of every plain directory. Git's and SSH's URL aliases are read from `home`.
    pub fn find(directory: &Path, home: Option<&Path>) -> Option<Self> {
        let directory = directory.canonicalize().ok().filter(|directory| directory.is_dir())?;
        let home = home.and_then(|home| home.canonicalize().ok());
        let home = home.as_deref();
        let mut ancestors = directory.ancestors().take_while(|ancestor| Some(*ancestor) != home);
        if let Some((worktree, repository)) = ancestors.find_map(|path| Some((path, Repository::open(path)?)))
        {
            return Some(Self::from_worktree(worktree, Some(repository), home, MAX_LOCAL_CLONES));
        }
        let is_eligible =
            |path: &&Path| path.parent().is_some() && home.is_none_or(|home| !home.starts_with(path));
        let ancestor_count = directory.ancestors().skip(1).take_while(is_eligible).count();
        Some(Self { ancestor_count, ..Self::from_worktree(&directory, None, home, 0) })
    }

    fn from_worktree(
        worktree: &Path,
        repository: Option<Repository>,
        home: Option<&Path>,
        clone_depth: usize,
    ) -> Self {
        let root =
            repository.as_ref().and_then(Repository::get_main_worktree).unwrap_or_else(|| worktree.into());
        let config_time =
            repository.as_ref().and_then(|repository| read_config_time(repository.get_common_directory()));
        let remote = repository.as_ref().and_then(|repository| repository.read_remote_url(home));
        let (mut origin, mut source) = (None, None);
        if let Some(remote) = &remote
            && let Ok(mut url) = gix_url::parse(remote.rewritten.as_str())
        {
            if url.scheme == gix_url::Scheme::File {
                let path = root.join(url.path.to_string());
                let path = without_dot_git_dir(path.canonicalize().unwrap_or(path));
                source = Repository::open(&path).filter(|_| clone_depth > 0).map(|repository| {
                    Box::new(Self::from_worktree(&path, Some(repository), home, clone_depth - 1))
                });
                url.path = path.to_string_lossy().as_ref().into();
            }
            origin = Some(match &source {
                Some(source) => source.get_clone_origin(),
                None => Origin::from_url(remote, &url, home),
            });
        }
        Self {
            worktree: worktree.to_owned(),
            home_directory: home.map(Path::to_owned),
            identifier: identify_directory(&root),
            url_hash: remote.map(|remote| {
                Id::derive_from_parts(&[memtext::redact_secrets(&remote.configured).as_bytes()])
            }),
            ancestor_count: 0,
            repository,
            root,
            origin,
            config_time,
            source,
        }
    }

    /// The origin that a local clone of this checkout has.
    pub(super) fn get_clone_origin(&self) -> Origin {
        self.origin.clone().unwrap_or_else(|| Origin::from_address(self.identifier.clone()))
    }

    /// The origin that the repository was cloned from, as its reflog records it.
    pub(super) fn read_initial_origin(&self) -> Option<Origin> {
        let entry = String::from_utf8(self.repository.as_ref()?.read_first_reflog_entry()?).ok()?;
        let (_, url) = entry.split_once("\tclone: from ")?;
        let remote = RemoteUrl { configured: url.into(), rewritten: url.into() };
        Some(Origin::from_url(&remote, &gix_url::parse(url).ok()?, self.home_directory.as_deref()))
    }

    /// The checkout at exactly `directory`, read with this workspace's home directory.
    pub(super) fn read_checkout(&self, directory: &Path) -> Option<Self> {
        let home = self.home_directory.as_deref();
        directory.is_dir().then(|| {
            Self::from_worktree(directory, Repository::open_recorded(directory), home, MAX_LOCAL_CLONES)
        })
    }

    /// This workspace as it is now. A server outlives `git init` and `git remote set-url`.
    pub(super) fn refresh(&self) -> Cow<'_, Self> {
        let git_directory = self.repository.as_ref().map(Repository::get_common_directory);
        if read_config_time(git_directory.unwrap_or(&self.worktree.join(".git"))) == self.config_time {
            return Cow::Borrowed(self);
        }
        let current =
            self.read_checkout(&self.worktree).filter(|current| current.identifier == self.identifier);
        current.map_or(Cow::Borrowed(self), Cow::Owned)
    }

    pub(crate) fn can_be_enclosed(&self) -> bool {
        self.ancestor_count > 0
    }

    /// The plain directory that this plain directory is in, unless that is the root, the home or above it.
    pub(super) fn get_parent(&self) -> Option<Self> {
        let (ancestor_count, directory) = (self.ancestor_count.checked_sub(1)?, self.worktree.parent()?);
        Some(Self {
            ancestor_count,
            ..Self::from_worktree(directory, None, self.home_directory.as_deref(), 0)
        })
    }

    /// The top of the working tree, or the plain directory itself.
    pub fn get_directory(&self) -> &Path {
        &self.worktree
    }

    /// The main worktree, or that of the repository which this one is a local clone of.
    pub fn get_source_directory(&self) -> &Path {
        self.source.as_ref().map_or(&self.root, |source| source.get_source_directory())
    }

    /// Whether `other` has the same identifier or origin. This does not read the vault.
    pub fn is_same_project(&self, other: &Self) -> bool {
        self.identifier == other.identifier || self.get_clone_origin().matches(&other.get_clone_origin())
    }

    /// Returns the name for a new project in this workspace.
    pub fn get_name(&self) -> String {
        let from_remote = self.get_remote().and_then(|origin| origin.address.rsplit(['/', ':']).next());
        let name = from_remote
            .map(Into::into)
            .or_else(|| Some(self.get_source_directory().file_name()?.to_string_lossy()));
        memtext::escape_line(&memtext::redact_secrets(&name.unwrap_or_default()))
    }

    /// The origin, unless that is a local repository without a remote.
    pub(crate) fn get_remote(&self) -> Option<&Origin> {
        self.origin.as_ref().filter(|origin| !origin.is_local_checkout())
    }

    pub(crate) fn get_repository(&self) -> Option<&Repository> {
        self.repository.as_ref()
    }

    /// The main worktree's path from the home directory, or its absolute path if it is elsewhere.
    pub(crate) fn get_path_from_home(&self) -> &Path {
        self.home_directory.as_ref().and_then(|home| self.root.strip_prefix(home).ok()).unwrap_or(&self.root)
    }

    /// When the repository was cloned or initialised, if the file system records that.
    pub(super) fn read_creation_time(&self) -> Option<u64> {
        let directory = self.repository.as_ref().map_or(&*self.root, Repository::get_common_directory);
        to_unix_nanoseconds(fs::metadata(directory).ok()?.created().ok()?)
    }

    /// The checked-out commit and branch.
    pub(crate) fn read_head(&self) -> (Option<String>, Option<String>) {
        self.repository.as_ref().map_or_default(Repository::read_head)
    }
}

/// The modification time of the `config` file in `git_directory`.
pub(super) fn read_config_time(git_directory: &Path) -> Option<u64> {
    to_unix_nanoseconds(fs::metadata(git_directory.join("config")).ok()?.modified().ok()?)
}

fn to_unix_nanoseconds(time: SystemTime) -> Option<u64> {
    time.duration_since(UNIX_EPOCH).ok().filter(|time| !time.is_zero()).map(|time| time.as_nanos() as u64)
}

/// File systems reuse an inode at once, so it counts only together with the time of creation.
pub(super) fn identify_directory(directory: &Path) -> String {
    let by_inode = fs::metadata(directory).ok().and_then(|metadata| {
        let created = to_unix_nanoseconds(metadata.created().ok()?)?;
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Some(format!("folder:{inode}:{created}"))
    });
    by_inode
        .unwrap_or_else(|| format!("path:{:032x}", hash_parts(&[directory.as_os_str().as_encoded_bytes()])))
}
