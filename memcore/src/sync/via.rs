//! Selects a project's subdirectory in a private sync directory.
//!
//! The name must be equal on every machine for one project, and differ for two projects with one name.

use std::path::Path;

use super::directory::{SHARD_COUNT, SyncDirectory};
use super::{SyncSpace, SyncTarget, format_setting_key};
use crate::access::Scope;
use crate::project::{self, Project, Workspace};
use crate::storage::{ReadTables, SpaceId, filesystem};
use crate::sync_state::{REPOSITORY_ENABLED_KEY, SyncStateStore};
use crate::types::{Id, Result};

const DIRECTORY_PREFIX: &str = "project-";

impl Scope {
    /// The name of this project's subdirectory of `via_directory`.
    pub(super) fn select_via_directory(&self, via_directory: &Path) -> Result<String> {
        let workspace = self.require_workspace()?;
        let locate = |name: &String| SyncDirectory(via_directory.join(name));
        self.vault.get_store().read(|txn| {
            let own = project::find_project(txn, workspace)?;
            let mut others = project::load_projects(txn)?;
            others.retain(|other| own.as_ref().is_none_or(|own| own.id != other.id));
            let candidates = list_candidates(workspace, via_directory);

            // The enabled setting outlasts a rename and a new remote. Two projects never share a directory.
            let mut available = Vec::new();
            for name in candidates.iter().cloned().chain(list_project_directories(via_directory)?) {
                if !is_sync_enabled(txn, &others, &locate(&name))? {
                    if is_sync_enabled(txn, own.as_slice(), &locate(&name))? {
                        return Ok(name);
                    }
                    available.extend(candidates.contains(&name).then_some(name));
                }
            }
            let index = available.iter().position(|name| locate(name).exists()).unwrap_or_default();
            let unique_name = || format_name(workspace, &workspace.get_directory().to_string_lossy());
            Ok(available.into_iter().nth(index).unwrap_or_else(unique_name))
        })
    }
}

impl SyncTarget {
    /// The other subdirectories of the private directory that are named after this project, and that no
    /// project of this vault uses. They may be this project's, from another machine.
    pub fn list_similar_directories(&self) -> Result<Vec<String>> {
        let Some(via_directory) = self.get_via_directory() else { return Ok(Vec::new()) };
        let prefix = format_prefix(self.scope.require_workspace()?);
        let mut names = self.list_unused_directories(via_directory)?;
        names.retain(|name| {
            name.strip_prefix(&prefix).is_some_and(|suffix| suffix.parse::<Id>().is_ok())
                && via_directory.join(name) != self.get_directory()
        });
        Ok(names)
    }

    /// Like [`init`](Self::enable_sync), but for the subdirectory `name` of the private directory, in place of this one.
    /// `None` if it does not exist or another project of this vault uses it.
    pub fn join_directory(&self, name: &str, author: Option<&str>) -> Result<Option<Self>> {
        let Some(via_directory) = self.get_via_directory() else { return Ok(None) };
        let directory = SyncDirectory(via_directory.join(name));
        if directory.0 != self.get_directory()
            && !self.list_unused_directories(via_directory)?.iter().any(|unused| unused == name)
        {
            return Ok(None);
        }
        let joined =
            Self { enabled_key: format_setting_key("agreed", &directory), directory, ..self.clone() };
        joined.enable_sync(author)?;
        if joined.enabled_key != self.enabled_key {
            self.scope
                .vault
                .get_store()
                .write(|txn| joined.open_state_store(txn)?.set_setting(&self.enabled_key, &false))?;
        }
        Ok(Some(joined))
    }

    /// Records the origin's port, which the directory's name omits so that SSH and HTTPS clones share it.
    pub(super) fn record_endpoint(&self) -> Result<()> {
        if self.get_via_directory().is_some()
            && self.directory.read_endpoint().is_none()
            && let Some(endpoint) =
                self.scope.require_workspace()?.get_remote().and_then(|origin| origin.endpoint)
        {
            self.directory.write_endpoint(endpoint)?;
        }
        Ok(())
    }

    /// The private directory, if this target syncs a project through one.
    fn get_via_directory(&self) -> Option<&Path> {
        self.get_directory()
            .parent()
            .filter(|_| self.space == SyncSpace::Project && self.enabled_key != REPOSITORY_ENABLED_KEY)
    }

    fn list_unused_directories(&self, via_directory: &Path) -> Result<Vec<String>> {
        self.scope.vault.get_store().read(|txn| {
            let (projects, mut unused) = (project::load_projects(txn)?, Vec::new());
            for name in list_project_directories(via_directory)? {
                if !is_sync_enabled(txn, &projects, &SyncDirectory(via_directory.join(&name)))? {
                    unused.push(name);
                }
            }
            Ok(unused)
        })
    }
}

/// The names that identify `workspace` on every machine, the preferred one first.
fn list_candidates(workspace: &Workspace, via_directory: &Path) -> Vec<String> {
    let locate = |name: &String| SyncDirectory(via_directory.join(name));
    if let Some(origin) = workspace.get_remote() {
        let keys =
            std::iter::once(&origin.address).chain(&origin.alias).map(|address| format!("remote:{address}"));
        let mut names: Vec<String> = keys.map(|key| format_name(workspace, &key)).collect();
        if let Some(endpoint) = origin.endpoint {
            names.retain(|name| {
                locate(name).read_endpoint().is_none_or(|other| !endpoint.conflicts_with(other))
            });
            let port = String::from_utf8_lossy(&crate::storage::encode_json(&endpoint)).into_owned();
            names.push(format_name(workspace, &format!("remote:{}:{port}", origin.address)));
        }
        return names;
    }
    let repository = workspace.get_repository();
    let root_commit = repository.and_then(|repository| repository.find_root_commit());
    let path = workspace.get_path_from_home().to_string_lossy().replace('\\', "/");
    let key = root_commit.map_or_else(|| format!("path:{path}"), |commit| format!("commit:{commit}"));
    let mut names = vec![format_name(workspace, &key)];
    // Version 0.1 used the name alone. Such a directory is this repository's if it cites its commits.
    let legacy_name = format_name(workspace, &workspace.get_name().to_lowercase());
    if repository
        .is_some_and(|repository| repository.contains_any_commit(list_cited_commits(&locate(&legacy_name))))
    {
        names.insert(0, legacy_name);
    }
    names
}

fn list_cited_commits(directory: &SyncDirectory) -> impl Iterator<Item = String> {
    let files =
        (0..SHARD_COUNT).flat_map(|shard| directory.list_shard(shard, &mut Vec::new()).unwrap_or_default());
    files.filter_map(|file| {
        directory.read_change(file).ok()?.get_fields()?.code_snapshot.as_ref()?.commit.clone()
    })
}

fn is_sync_enabled(txn: &impl ReadTables, projects: &[Project], directory: &SyncDirectory) -> Result<bool> {
    let key = format_setting_key("agreed", directory);
    for id in projects.iter().flat_map(Project::iter_member_ids) {
        if SyncStateStore::new(txn, vec![SpaceId::from_project(id)]).get_setting(&key)? == Some(true) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn list_project_directories(via_directory: &Path) -> Result<Vec<String>> {
    let children = filesystem::list_directory(via_directory)?;
    let names = children.iter().filter_map(|child| child.file_name()?.to_str());
    let mut names: Vec<String> =
        names.filter(|name| name.starts_with(DIRECTORY_PREFIX)).map(String::from).collect();
    names.sort();
    Ok(names)
}

fn format_name(workspace: &Workspace, key: &str) -> String {
    format!("{}{}", format_prefix(workspace), Id::derive_from_parts(&[key.as_bytes()]))
}

fn format_prefix(workspace: &Workspace) -> String {
    format!(
        "{DIRECTORY_PREFIX}{}-",
        workspace.get_name().to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    )
}
