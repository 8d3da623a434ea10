//! Applies the identity rules of [`super`] to a copy of all projects.
//!
//! A read uses the result and discards it, and a write stores it. New ids are derived, so both agree.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::checkout::Checkout;
use super::layout::list_entries;
use super::origin::Origin;
use super::workspace::identify_directory;
use super::{Claim, Project, Workspace, upgrade};
use crate::storage::ReadTables;
use crate::types::{Id, Result};

/// Temporary clones accumulate, so the oldest missing ones are dropped beyond this count.
const MAX_CHECKOUTS: usize = 64;

pub(super) struct Resolver {
    pub projects: Vec<Project>,
}

impl Resolver {
    /// Loads all projects, with every change that their checkouts, other than `workspace`, have had on disk.
    pub(super) fn load(txn: &impl ReadTables, workspace: &Workspace) -> Result<Self> {
        let mut resolver = Self { projects: super::load_projects(txn)? };
        for project in &mut resolver.projects {
            upgrade::add_checkouts(txn, project, workspace)?;
        }
        let checkouts = resolver.projects.iter().flat_map(|project| &project.checkouts);
        let modified: Vec<Workspace> = checkouts
            .filter(|checkout| checkout.identifier != workspace.identifier && checkout.is_config_modified())
            .filter_map(|checkout| {
                workspace
                    .read_checkout(&checkout.directory)
                    .filter(|current| current.identifier == checkout.identifier)
            })
            .collect();
        modified.iter().for_each(|checkout| resolver.update_checkout(checkout));
        Ok(resolver)
    }

    /// The index of the project of `workspace`, which is recorded as one of its checkouts.
    pub(super) fn resolve_workspace(&mut self, workspace: &Workspace) -> Option<usize> {
        self.update_checkout(workspace);
        self.find_checkout(&workspace.identifier).map(|(index, _)| index).or_else(|| {
            self.update_renamed_checkouts(workspace);
            let index = self.find_by_source(workspace).or_else(|| self.find_by_origin(workspace));
            let index = index.or_else(|| self.find_by_history(workspace))?;
            let (project, checkout) = (&mut self.projects[index], Checkout::read(workspace, None));
            if project.is_dormant() {
                project.dir.clone_from(&checkout.directory);
            }
            project.add_checkout(checkout);
            Some(index)
        })
    }

    /// Searches the parent directories of the missing checkouts that had the origin of `workspace`.
    /// One that was renamed may have left that origin since.
    fn update_renamed_checkouts(&mut self, workspace: &Workspace) {
        let Some(origin) = &workspace.origin else { return };
        let missing: Vec<&Checkout> = (self.projects.iter().flat_map(|project| &project.checkouts))
            .filter(|checkout| checkout.origin.as_ref().is_some_and(|other| other.matches(origin)))
            .filter(|checkout| checkout.is_missing())
            .collect();
        let identifiers: HashSet<&String> = missing.iter().map(|checkout| &checkout.identifier).collect();
        let parents: BTreeSet<&Path> =
            missing.iter().filter_map(|checkout| checkout.directory.parent()).collect();
        let renamed: Vec<PathBuf> = (parents.into_iter().flat_map(list_entries))
            .filter(|path| !path.is_symlink() && identifiers.contains(&identify_directory(path)))
            .collect();
        for checkout in renamed.iter().filter_map(|directory| workspace.read_checkout(directory)) {
            self.update_checkout(&checkout);
        }
    }

    /// Adds `project`, with `workspace` as its only checkout, and returns its index.
    pub(super) fn insert_project(&mut self, mut project: Project, workspace: &Workspace) -> usize {
        project.add_checkout(Checkout::read(workspace, None));
        // The source of a local clone is the same project, unless it already has another.
        let mut source = workspace.source.as_deref();
        while let Some(checkout) = source.filter(|source| self.find_checkout(&source.identifier).is_none()) {
            project.add_checkout(Checkout::read(checkout, None));
            source = checkout.source.as_deref();
        }
        self.projects.push(project);
        self.projects.len() - 1
    }

    /// The indexes of the project and, within it, of the checkout.
    fn find_checkout(&self, identifier: &str) -> Option<(usize, usize)> {
        self.projects.iter().enumerate().find_map(|(index, project)| {
            Some((index, project.checkouts.iter().position(|checkout| checkout.identifier == identifier)?))
        })
    }

    /// Records the state of `workspace`, if it is a known checkout, and follows a change of its origin.
    fn update_checkout(&mut self, workspace: &Workspace) {
        // Version 0.1 made a new project for each origin, so several projects may have one checkout.
        let mut owners: Vec<Project> = Vec::new();
        while let Some((index, checkout_index)) = self.find_checkout(&workspace.identifier) {
            let mut project = self.projects.remove(index);
            let previous = project.checkouts[checkout_index].clone();
            let current = Checkout::read(workspace, Some(&previous));
            if project.dir == previous.directory {
                project.dir.clone_from(&current.directory);
            }
            if current.origin == previous.origin {
                project.checkouts[checkout_index] = current;
                owners.push(project);
                continue;
            }
            project.checkouts.remove(checkout_index);
            // An alias that resolves differently in this process is no change of the origin.
            let is_reconfigured = current.url_hash != previous.url_hash
                && !current.origin.as_ref().is_some_and(|origin| project.has_origin(origin, None));
            let former_origin = previous.origin.filter(|_| is_reconfigured);
            let has_left_origin = former_origin.is_some();
            match former_origin {
                // The directory was emptied, and another repository was cloned into it.
                Some(_) if current.clone_hash.is_some() && current.clone_hash != previous.clone_hash => {
                    self.projects.push(project);
                    continue;
                }
                Some(former_origin) => {
                    let successor = project.split_off(workspace, former_origin, current);
                    self.projects.push(std::mem::replace(&mut project, successor));
                }
                None => project.add_checkout(current),
            }
            let claimant = workspace.origin.as_ref().and_then(|origin| self.find_claimant(origin, &project));
            match claimant {
                // The URL may be a mistake, and a merge cannot be undone. New clones stay with the claimant.
                Some(index) if has_left_origin && self.projects[index].has_unrelated_history(workspace) => {
                    project.claims.iter_mut().for_each(|claim| claim.cloned_before = Some(0));
                }
                Some(index) => owners.push(self.projects.remove(index)),
                None => {}
            }
            owners.push(project);
        }
        self.projects.extend(owners.into_iter().reduce(|mut merged, other| {
            merged.merge_project(other);
            merged
        }));
    }

    /// The project that `project` merges with on gaining `origin`. It may be the one that it was split from.
    fn find_claimant(&self, origin: &Origin, project: &Project) -> Option<usize> {
        self.find_only(|other| other.has_origin(origin, None)).or_else(|| {
            self.find_only(|other| {
                other.shares_inherited_memories(project)
                    && other.claims.iter().any(|claim| claim.origin.matches(origin))
            })
        })
    }

    /// A local clone belongs to the project of its source, unless it is too new for that project's origin.
    fn find_by_source(&self, workspace: &Workspace) -> Option<usize> {
        let mut sources =
            std::iter::successors(workspace.source.as_deref(), |source| source.source.as_deref());
        let (index, _) = sources.find_map(|source| self.find_checkout(&source.identifier))?;
        let (project, origin) = (&self.projects[index], workspace.origin.as_ref()?);
        let is_claimed = project.claims.iter().any(|claim| claim.origin.matches(origin));
        (!is_claimed || project.has_origin(origin, workspace.read_creation_time())).then_some(index)
    }

    fn find_by_origin(&self, workspace: &Workspace) -> Option<usize> {
        let (origin, creation_time) = (workspace.origin.as_ref()?, workspace.read_creation_time());
        let list_matching = |project: &'_ Project| -> Vec<Claim> {
            let claims = project.claims.iter().filter(|claim| claim.origin.matches(origin));
            claims.filter(|claim| claim.accepts_creation_time(creation_time)).cloned().collect()
        };
        // An old clone stays with the project that had its origin when it was cloned.
        let former_claims = self.projects.iter().enumerate().filter_map(|(index, project)| {
            Some((list_matching(project).iter().filter_map(|claim| claim.cloned_before).min()?, index))
        });
        former_claims
            .min()
            .map(|(_, index)| index)
            .or_else(|| {
                self.find_only(|project| list_matching(project).iter().any(|claim| claim.origin == *origin))
            })
            .or_else(|| self.find_only(|project| project.has_origin(origin, None)))
    }

    /// Finds a checkout without an origin that has disappeared, and of which `workspace` is a copy or a clone.
    fn find_by_history(&self, workspace: &Workspace) -> Option<usize> {
        let (repository, name) = (workspace.get_repository()?, workspace.get_name());
        let birth_identifier = Checkout::read(workspace, None).birth_identifier;
        self.find_only(|project| {
            let is_original = |checkout: &Checkout| {
                let is_copy = birth_identifier.is_some() && checkout.birth_identifier == birth_identifier;
                let is_clone = || {
                    workspace.origin.is_some()
                        && project.name.eq_ignore_ascii_case(&name)
                        && repository.contains_any_commit(&checkout.initial_commit)
                };
                checkout.origin.is_none() && (is_copy || is_clone())
            };
            project.checkouts.iter().any(is_original) && project.checkouts.iter().all(Checkout::is_missing)
        })
    }

    /// The index of the project that satisfies `predicate`, unless several do.
    fn find_only(&self, predicate: impl Fn(&Project) -> bool) -> Option<usize> {
        let mut indexes = (0..self.projects.len()).filter(|index| predicate(&self.projects[*index]));
        indexes.next().filter(|_| indexes.next().is_none())
    }
}

impl Claim {
    fn accepts_creation_time(&self, creation_time: Option<u64>) -> bool {
        self.cloned_before.is_none_or(|limit| creation_time.is_some_and(|time| time < limit))
    }
}

impl Project {
    /// Whether a clone of `origin` that was created at `creation_time` belongs here. `None` is a new clone.
    fn has_origin(&self, origin: &Origin, creation_time: Option<u64>) -> bool {
        let mut matching = self
            .claims
            .iter()
            .filter(|claim| claim.accepts_creation_time(creation_time) && claim.origin.matches(origin));
        // An HTTPS claim matches every SSH port, but the project may already know its own.
        let has_other_port = self.claims.iter().any(|claim| claim.origin.conflicts_with(origin));
        matching.any(|claim| !has_other_port || claim.origin.endpoint == origin.endpoint)
    }

    /// Whether it has checkouts on disk, and none of them has the root commit of `workspace`.
    fn has_unrelated_history(&self, workspace: &Workspace) -> bool {
        let present = self.checkouts.iter().filter(|checkout| !checkout.is_missing());
        let checkouts: Vec<Workspace> =
            present.filter_map(|checkout| workspace.read_checkout(&checkout.directory)).collect();
        let mut repositories = checkouts.iter().filter_map(Workspace::get_repository);
        let find_root_commit = || workspace.get_repository()?.find_root_commit();
        !checkouts.is_empty()
            && find_root_commit()
                .is_some_and(|root| !repositories.any(|other| other.contains_any_commit([&root])))
    }

    /// Adds `checkout`, and claims its origin with the same time limit as any equivalent claim has.
    pub(super) fn add_checkout(&mut self, checkout: Checkout) {
        if let Some(origin) = &checkout.origin {
            if !self.claims.iter().any(|claim| claim.origin == *origin) {
                let equivalent = self.claims.iter().filter(|claim| claim.origin.matches(origin));
                let limits: Option<Vec<u64>> = equivalent.map(|claim| claim.cloned_before).collect();
                let cloned_before = limits.and_then(|limits| limits.into_iter().max());
                self.claims.push(Claim { origin: origin.clone(), cloned_before });
            }
            if !origin.is_local_checkout() {
                self.remote = Some(origin.address.clone());
            }
        }
        if self.checkouts.len() >= MAX_CHECKOUTS
            && let Some(index) = self.checkouts.iter().position(Checkout::is_missing)
        {
            self.checkouts.remove(index);
        }
        self.checkouts.push(checkout);
    }

    /// Returns a new project for `checkout`, which has left `former_origin`. Both projects inherit the
    /// memories so far, and get new ids to write under.
    fn split_off(&mut self, workspace: &Workspace, former_origin: Origin, checkout: Checkout) -> Self {
        let derive_id = |role: &str| {
            Id::derive_from_parts(&[
                role.as_bytes(),
                &self.id.0.to_le_bytes(),
                checkout.identifier.as_bytes(),
            ])
        };
        let (remainder_id, successor_id) = (derive_id("remainder"), derive_id("successor"));
        self.inherited = self.iter_member_ids().collect();
        (self.id, self.merged_project_ids) = (remainder_id, Vec::new());
        let mut successor = Self {
            id: successor_id,
            name: workspace.get_name(),
            dir: checkout.directory.clone(),
            remote: None,
            checkouts: Vec::new(),
            claims: Vec::new(),
            former_origin: Some(former_origin.clone()),
            ..self.clone()
        };
        // Git rewrites the configuration when the origin changes, so no clone after that time is an old one.
        let change_time = checkout.config_time.unwrap_or_default();
        for claim in self.claims.iter_mut().filter(|claim| claim.origin.matches(&former_origin)) {
            claim.cloned_before =
                Some(claim.cloned_before.map_or(change_time, |limit| limit.min(change_time)));
        }
        self.former_origin = None;
        successor.add_checkout(checkout);
        let is_local_clone = |other: &mut Checkout| {
            let source = workspace.read_checkout(&other.directory).and_then(|other| other.source);
            source.is_some_and(|source| source.identifier == workspace.identifier)
        };
        successor.checkouts.extend(self.checkouts.extract_if(.., is_local_clone));
        if let Some(remaining) = self.checkouts.last() {
            self.dir.clone_from(&remaining.directory);
        }
        successor
    }
}
