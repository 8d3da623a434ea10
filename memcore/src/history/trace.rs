//! Finds the project of a session whose working directory no longer exists.

use std::path::Path;

use crate::project::Project;
use crate::types::Result;
use crate::vault::Vault;

impl Vault {
    /// The project that recorded a since removed checkout or worktree around `directory`.
    pub fn trace_removed_directory(&self, directory: &Path) -> Result<Option<Project>> {
        let Some(ancestor) =
            directory.ancestors().find(|path| path.exists()).filter(|path| *path != directory)
        else {
            return Ok(None);
        };
        // A project that also contains the existing ancestor matches by its own directory, not by a removed one.
        let enclosing_id = self.find_project_by_path(ancestor)?.map(|project| project.id);
        Ok(self.find_project_by_path(directory)?.filter(|project| Some(project.id) != enclosing_id))
    }
}
