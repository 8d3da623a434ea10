//! Syncs a space between vaults through a directory of immutable files, which git merges without conflict.
//!
//! A [`SyncTarget`] pairs one space with one [`SyncDirectory`]. [`crate::sync_state`] stores the change graphs and
//! detects local changes, and [`merge`] applies the merged state to memories.

mod apply;
mod directory;
mod export;
mod import;
mod merge;
mod project_merge;
mod report;
mod via;
mod withdraw;

use std::path::Path;

use self::directory::{Exclusions, SyncDirectory};
pub use self::import::AutoImportOutcome;
pub use self::report::{ChangeKind, ChangeSummary, Exclusion, SyncReport};
pub use self::withdraw::SharedCopy;
use crate::access::{Scope, group};
use crate::project::{self, Project, Workspace};
use crate::storage::{ReadTables, SpaceId};
use crate::sync_state::{AUTHOR_KEY, REPOSITORY_ENABLED_KEY, SyncStateStore};
use crate::types::{Error, Id, Result, validate_group_name};

/// The name of the sync directory in a repository.
const SYNC_DIRECTORY_NAME: &str = ".memvault";

/// The space that a sync target syncs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SyncSpace {
    /// The scope's project, without its local memories.
    Project,
    /// The personal space.
    Personal,
    /// The group of this name.
    Group(String),
}

/// A space paired with a sync directory. Creating one requires the user's permissions.
///
/// ```
/// # use memcore::{Launch, Vault, Workspace};
/// # let (directory, repository) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// let [zoe, ravi] = ["zoe", "ravi"].map(|name| {
///     Vault::at(directory.path().join(name)).open().scope(Launch::for_user(Workspace::find(repository.path(), None)))
/// });
/// zoe.remember("Deploys freeze on Fridays.")?;
/// let target = zoe.open_repository_sync()?;
/// target.enable_sync(Some("Zoe"))?;
/// target.export_changes(&target.list_outgoing_changes()?)?;
///
/// let target = ravi.open_repository_sync()?;
/// target.enable_sync(Some("Ravi"))?;
/// target.import_new_changes()?;
/// assert_eq!(ravi.search("deploys")?.hits.len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct SyncTarget {
    scope: Scope,
    space: SyncSpace,
    directory: SyncDirectory,
    /// The settings key that records that sync is enabled. All clones of a repository share one.
    enabled_key: String,
}

impl Scope {
    /// Returns the project's sync target in its own repository.
    pub fn open_repository_sync(&self) -> Result<SyncTarget> {
        self.require_user("sync")?;
        let directory = SyncDirectory(self.require_workspace()?.get_directory().join(SYNC_DIRECTORY_NAME));
        self.vault.record_workspace(self.require_workspace()?)?;
        SyncTarget {
            scope: self.clone(),
            space: SyncSpace::Project,
            directory,
            enabled_key: REPOSITORY_ENABLED_KEY.into(),
        }
        .merge_linked_state()
    }

    /// Returns the sync target of `space` in the directory `path`, which must exist outside all projects.
    pub fn open_private_sync(&self, path: &Path, space: SyncSpace) -> Result<SyncTarget> {
        self.require_user("sync")?;
        let path = path.canonicalize().map_err(Error::with_path(path))?;
        let enclosing = Workspace::find(&path, None);
        let is_project = |enclosing: &Workspace| {
            let is_current = self.launch.workspace.as_ref().is_some_and(|own| own.is_same_project(enclosing));
            // One history turn registers any repository, such as dotfiles, so only memories count.
            Ok::<_, Error>(is_current || self.vault.get_store().read(|txn| has_memories(txn, enclosing))?)
        };
        if self.require_workspace().is_ok_and(|own| path.starts_with(own.get_directory()))
            || enclosing.as_ref().map_or(Ok(false), is_project)?
        {
            return Err(Error::InsideProject { directory: path });
        }
        let (name, space) = match space {
            SyncSpace::Project => {
                self.vault.record_workspace(self.require_workspace()?)?;
                (self.select_via_directory(&path)?, space)
            }
            SyncSpace::Personal => ("personal".to_owned(), space),
            SyncSpace::Group(name) => {
                let name = validate_group_name(&name)?;
                (format!("group-{name}"), SyncSpace::Group(name))
            }
        };
        let directory = SyncDirectory(path.join(name));
        SyncTarget {
            scope: self.clone(),
            space,
            enabled_key: format_setting_key("agreed", &directory),
            directory,
        }
        .merge_linked_state()
    }

    fn require_workspace(&self) -> Result<&Workspace> {
        self.launch.workspace.as_ref().ok_or(Error::NoProject)
    }
}

impl SyncTarget {
    /// Returns the path of the sync directory.
    pub fn get_directory(&self) -> &Path {
        &self.directory.0
    }

    /// Creates the sync directory if it is missing, and records that the user has enabled sync with it.
    /// `author` is the name recorded in the user's changes.
    pub fn enable_sync(&self, author: Option<&str>) -> Result<()> {
        self.directory.create()?;
        self.directory.read_exclusions()?;
        self.record_endpoint()?;
        self.scope.vault.get_store().write(|txn| {
            match &self.space {
                SyncSpace::Project => drop(project::register_project(txn, self.scope.require_workspace()?)?),
                SyncSpace::Group(name) => drop(group::get_or_create(txn, name)?),
                SyncSpace::Personal => {}
            }
            let state_store = SyncStateStore::new(txn, self.list_space_ids(txn)?);
            if let Some(author) = crate::types::sanitize_optional_line("author", author.map(String::from))? {
                state_store.set_setting(AUTHOR_KEY, &author)?;
            }
            state_store.set_setting(&self.enabled_key, &true)
        })
    }

    /// Whether the user has called [`enable_sync`](Self::enable_sync).
    pub fn is_enabled(&self) -> Result<bool> {
        self.scope.vault.get_store().read(|txn| match self.open_state_store(txn) {
            Err(Error::SyncNotEnabled { .. } | Error::SyncDirectoryNotFound { .. }) => Ok(false),
            state_store => state_store.map(|_| true),
        })
    }

    /// Reverts the space's last import, except for memories that have changed since, and returns the
    /// reverted ids. The revert is not exported, and those files are not imported again.
    pub fn undo_import(&self) -> Result<Vec<Id>> {
        self.scope.run_merge_transaction(
            &[],
            |txn| self.open_state_store(txn),
            |transaction| transaction.undo_last_import(),
        )
    }

    /// Fails unless the user has enabled sync.
    fn open_state_store<'t, T: ReadTables>(&self, txn: &'t T) -> Result<SyncStateStore<'t, T>> {
        let state_store = Some(self.list_space_ids(txn)?)
            .filter(|ids| !ids.is_empty())
            .map(|space_ids| SyncStateStore::new(txn, space_ids));
        match state_store {
            Some(state_store) if state_store.get_setting(&self.enabled_key)? == Some(true) => Ok(state_store),
            _ if self.directory.exists() => {
                Err(Error::SyncNotEnabled { directory: self.get_directory().to_owned() })
            }
            _ => Err(Error::SyncDirectoryNotFound { directory: self.get_directory().to_owned() }),
        }
    }

    fn list_space_ids(&self, txn: &impl ReadTables) -> Result<Vec<SpaceId>> {
        Ok(match &self.space {
            SyncSpace::Personal => vec![SpaceId::PERSONAL],
            SyncSpace::Group(name) => vec![SpaceId::from_group(name)],
            SyncSpace::Project => {
                let project = project::find_project(txn, self.scope.require_workspace()?)?;
                project.iter().flat_map(Project::iter_member_ids).map(SpaceId::from_project).collect()
            }
        })
    }
}

fn format_setting_key(prefix: &str, SyncDirectory(path): &SyncDirectory) -> String {
    format!("{prefix} {}", Id::derive_from_parts(&[path.as_os_str().as_encoded_bytes()]))
}

fn list_exclusions(exclusions: &Exclusions) -> Vec<Exclusion> {
    exclusions.iter().map(|(id, reason)| Exclusion { id: *id, reason: reason.clone() }).collect()
}

fn has_memories(txn: &impl ReadTables, workspace: &Workspace) -> Result<bool> {
    let project = project::find_project(txn, workspace)?;
    for partition in project
        .iter()
        .flat_map(|project| project.iter_member_ids())
        .flat_map(|id| SpaceId::from_project(id).list_partitions())
    {
        if txn.get_head(partition)? > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}
