//! Finds the project that a workspace may belong to, where the identity rules cannot decide.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::path::Path;

use super::layout::list_entries;
use super::origin::Origin;
use super::{Project, Workspace};
use crate::storage::{ReadTables, SpaceId};
use crate::types::{Id, Result, Status};

/// Another project that may be the workspace's own. Its text is for the user, and names the remedy.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LinkSuggestion {
    /// The other project.
    pub project: Project,
    evidence: Evidence,
}

/// The strongest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Diverged,
    SameOrigin,
    FormerClone,
    SamePath,
    Copy,
    Subdirectory,
}

impl fmt::Display for LinkSuggestion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Project { id, name, dir: directory, .. } = &self.project;
        let relation = match self.evidence {
            Evidence::Diverged => "since an origin changed, this checkout no longer shares new memories with",
            Evidence::SameOrigin => "this checkout has a present or former origin of",
            Evidence::FormerClone => "before its origin changed, this checkout was a clone of",
            Evidence::SamePath => "this path used to belong to",
            Evidence::Copy => "this directory may be a copy of",
            Evidence::Subdirectory => "this directory is kept separate from the enclosing",
        };
        let project = memtext::escape_line(&format!("{name} ({})", directory.display()));
        write!(
            formatter,
            "{relation} project {project}; if they are one project, run `memvault project link {id}`"
        )
    }
}

/// Returns a project with memories that may be that of `workspace`, unless its project `own` has memories.
pub(crate) fn find_link_suggestion(
    txn: &impl ReadTables,
    workspace: &Workspace,
    own: Option<&Project>,
) -> Result<Option<LinkSuggestion>> {
    if let Some(own) = own
        && has_memories(txn, own.list_own_ids())?
    {
        return Ok(None);
    }
    let mut suggestions = Vec::new();
    for project in super::load_projects(txn)? {
        if !project.is_dormant()
            && own.is_none_or(|own| !own.iter_member_ids().any(|id| id == project.id))
            && has_memories(txn, project.iter_member_ids())?
            && let Some(evidence) = find_evidence(workspace, own, &project)
                .or(is_former_clone(txn, workspace, &project)?.then_some(Evidence::FormerClone))
        {
            suggestions.push(LinkSuggestion { project, evidence });
        }
    }
    Ok(suggestions.into_iter().min_by_key(|suggestion| suggestion.evidence))
}

fn has_memories(txn: &impl ReadTables, ids: impl Iterator<Item = Id>) -> Result<bool> {
    for id in ids {
        if txn.get_head(SpaceId::from_project(id).get_partition(Status::Active))? > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

fn find_evidence(workspace: &Workspace, own: Option<&Project>, other: &Project) -> Option<Evidence> {
    if own.is_some_and(|own| own.shares_inherited_memories(other)) {
        return Some(Evidence::Diverged);
    }
    let mut origins = other.claims.iter().map(|claim| &claim.origin).chain(&other.former_origin);
    let is_plain = workspace.get_repository().is_none();
    if workspace.origin.as_ref().is_some_and(|origin| origins.any(|other| other.matches(origin))) {
        Some(Evidence::SameOrigin)
    } else if other.dir == workspace.root {
        Some(Evidence::SamePath)
    } else if is_plain && workspace.can_be_enclosed() && workspace.root.starts_with(&other.dir) {
        Some(Evidence::Subdirectory)
    } else {
        is_possible_copy(workspace, other).then_some(Evidence::Copy)
    }
}

/// Whether `workspace` was cloned from an origin of `other` early enough to have written its memories.
/// Version 0.1 recorded only the last directory of a project.
fn is_former_clone(txn: &impl ReadTables, workspace: &Workspace, other: &Project) -> Result<bool> {
    let Some((origin, creation_time)) = workspace.read_initial_origin().zip(workspace.read_creation_time())
    else {
        return Ok(false);
    };
    // A record of version 0.1 has no claims yet.
    let stored_origin = other.remote.clone().map(Origin::from_address);
    let mut origins = other.claims.iter().map(|claim| &claim.origin).chain(&stored_origin);
    Ok(origins.any(|other| other.matches(&origin))
        && super::upgrade::find_last_write_time(txn, other)?.is_some_and(|time| creation_time < time))
}

/// A project with a remote is found by that remote, so it is a candidate only for a checkout without one.
fn is_possible_copy(workspace: &Workspace, other: &Project) -> bool {
    let has_same_name = other.name.eq_ignore_ascii_case(&workspace.get_name());
    if other.remote.is_some() && (workspace.origin.is_some() || !has_same_name) {
        return false;
    }
    let Some(original) = workspace.read_checkout(&other.dir) else { return has_same_name };
    if let Some((repository, _)) = workspace.get_repository().zip(original.get_repository()) {
        let initial_commits = other.checkouts.iter().filter_map(|checkout| checkout.initial_commit.clone());
        return repository.contains_any_commit(initial_commits.chain(original.read_head().0));
    }
    let [own_names, other_names] = [&workspace.root, &other.dir].map(|directory| list_names(directory));
    let common_count = own_names.intersection(&other_names).count();
    if has_same_name {
        2 * common_count >= own_names.len().max(other_names.len())
    } else {
        common_count > 1 && own_names == other_names
    }
}

fn list_names(directory: &Path) -> BTreeSet<OsString> {
    list_entries(directory).iter().filter_map(|entry| Some(entry.file_name()?.to_owned())).collect()
}
