//! Lists, finds and registers a vault's projects.

use std::path::Path;

use super::{Project, Purpose, Workspace};
use crate::types::{Error, Result};
use crate::vault::Vault;

impl Vault {
    /// Lists all projects, sorted by name.
    pub fn list_projects(&self) -> Result<Vec<Project>> {
        let mut projects = self.get_store().read(super::list_visible)?;
        projects.sort_by(|a, b| (&a.name, &a.dir).cmp(&(&b.name, &b.dir)));
        Ok(projects)
    }

    /// The project with this id or name.
    pub fn get_project_by_name(&self, name: &str) -> Result<Project> {
        self.get_store().read(|txn| super::get_by_name(txn, name))
    }

    /// The project of a workspace, created if it has none, so that it can be set up before its first memory.
    pub fn register_project(&self, workspace: &Workspace) -> Result<Project> {
        self.update_projects(workspace, Purpose::Write)?.ok_or(Error::NoProject)
    }

    /// Records where `workspace` is, its origin and its worktrees, so that its project can be found from
    /// them after they have changed. It creates no project, and commits only if something has changed.
    pub fn record_workspace(&self, workspace: &Workspace) -> Result<()> {
        self.update_projects(workspace, Purpose::Record).map(drop)
    }

    fn update_projects(&self, workspace: &Workspace, purpose: Purpose) -> Result<Option<Project>> {
        let resolution = self.get_store().read(|txn| super::resolve_project(txn, workspace, purpose))?;
        if resolution.modified.is_empty() {
            return Ok(resolution.project);
        }
        self.get_store().write(|txn| super::resolve_project(txn, workspace, purpose)?.save(txn))
    }

    /// The project with the deepest recorded checkout or worktree that contains `path`. The directory
    /// need not exist any more.
    pub fn find_project_by_path(&self, path: &Path) -> Result<Option<Project>> {
        let path = super::checkout::redact_path(&crate::storage::resolve_symlinks(path)?);
        let candidates = self.list_projects()?.into_iter().filter_map(|project| {
            let directories =
                project.checkouts.iter().filter_map(|checkout| checkout.find_directory_of(&path));
            let deepest = directories.chain(path.starts_with(&project.dir).then_some(&project.dir)).max()?;
            // Of two projects that have used one path, the one with limits is the safe choice.
            Some(((deepest.clone(), project.has_limits()), project))
        });
        Ok(candidates.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, project)| project))
    }
}
