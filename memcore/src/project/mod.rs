//! Which project a workspace belongs to.
//!
//! 1. A recorded checkout keeps its memories and limits, wherever it moves and whatever its origin becomes.
//! 2. Any other checkout joins the one project that claims its origin.
//! 3. A checkout that gains an origin claims it, and merges with any project that already claims it.
//! 4. A checkout that leaves an origin splits its project. Both parts inherit the memories so far and
//!    share no later ones, and only clones from before the change can still join by the old origin.
//! 5. A plain directory belongs to the nearest enclosing plain project, subject to [`layout`].
//!
//! [`resolver`] applies the first four. In ambiguous cases projects stay separate, and
//! [`suggestion`] reports the candidate.

mod checkout;
mod copies;
mod git;
mod layout;
mod origin;
mod registry;
mod resolver;
mod suggestion;
mod upgrade;
mod workspace;

use std::path::PathBuf;

use redb::ReadableTable;
use serde::{Deserialize, Serialize};

use self::checkout::Checkout;
pub(crate) use self::copies::erase_copy;
pub(crate) use self::origin::Endpoint;
use self::origin::Origin;
use self::resolver::Resolver;
pub use self::suggestion::LinkSuggestion;
pub(crate) use self::suggestion::find_link_suggestion;
pub use self::workspace::Workspace;
use crate::storage::{
    PROJECT_IDENTIFIERS, PROJECTS, ReadTables, SpaceId, WriteTransaction, decode_json, encode_json,
};
use crate::types::{Error, HistoryPolicy, Id, Result};

/// A repository or plain directory for which the vault stores data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Project {
    /// The unique id, which disambiguates projects with the same name.
    pub id: Id,
    /// The name of its remote or directory.
    pub name: String,
    /// The workspace directory of the last write.
    pub dir: PathBuf,
    /// Host and path of its remote.
    pub remote: Option<String>,
    /// Ids of the projects that were merged into this one. Their memories are read with its own.
    #[serde(default)]
    #[serde(rename = "absorbed")]
    pub merged_project_ids: Vec<Id>,
    /// Whether all agents are denied access.
    #[serde(default)]
    pub off: bool,
    /// The only hosts that may read and write it. Empty means all.
    #[serde(default)]
    pub hosts: Vec<String>,
    /// Whether its turns are recorded, and who may read them.
    #[serde(default)]
    pub history: HistoryPolicy,
    /// The projects that it was split from, newest first. It reads their memories, as may another project.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inherited: Vec<Id>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    checkouts: Vec<Checkout>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    claims: Vec<Claim>,
    /// The origin that it left when it was split off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    former_origin: Option<Origin>,
}

/// An origin whose clones belong to a project.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Claim {
    origin: Origin,
    /// Limits the claim to clones created before this time, in nanoseconds since the Unix epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cloned_before: Option<u64>,
}

impl Project {
    fn new(id: Id, name: String) -> Self {
        Self {
            id,
            name,
            dir: PathBuf::new(),
            remote: None,
            merged_project_ids: Vec::new(),
            off: false,
            hosts: Vec::new(),
            history: HistoryPolicy::default(),
            inherited: Vec::new(),
            checkouts: Vec::new(),
            claims: Vec::new(),
            former_origin: None,
        }
    }

    /// Whether it was split off by leaving an origin, as opposed to staying with it.
    pub(crate) fn has_left_origin(&self) -> bool {
        self.former_origin.is_some()
    }

    fn shares_inherited_memories(&self, other: &Self) -> bool {
        self.inherited.iter().any(|id| other.inherited.contains(id))
    }

    /// Whether the user has ever limited its agents or its history.
    pub(crate) fn has_limits(&self) -> bool {
        self.off || !self.hosts.is_empty() || self.history.was_ever_off()
    }

    /// Whether every known checkout has left it. It remains for old clones that have not been seen yet.
    pub(crate) fn is_dormant(&self) -> bool {
        self.checkouts.is_empty() && !self.inherited.is_empty()
    }

    pub(crate) fn is_host_allowed(&self, host: Option<&str>) -> bool {
        !self.off
            && (self.hosts.is_empty() || self.hosts.iter().any(|allowed| Some(allowed.as_str()) == host))
    }

    /// Records the allowed hosts in the history policy, so that imports skip turns of a denied host.
    pub(crate) fn record_allowed_hosts(&mut self, now: jiff::Timestamp) {
        let limit = Some(self.hosts.clone()).filter(|hosts| !hosts.is_empty());
        self.history.set_allowed_hosts(if self.off { Some(Vec::new()) } else { limit }, now);
    }

    /// The ids whose memories it reads. It writes under the first.
    pub(crate) fn iter_member_ids(&self) -> impl Iterator<Item = Id> {
        self.list_own_ids().chain(self.inherited.iter().copied())
    }

    /// The space ids of [its members](Self::iter_member_ids).
    pub(crate) fn list_space_ids(&self) -> Vec<SpaceId> {
        self.iter_member_ids().map(SpaceId::from_project).collect()
    }

    /// Merges `other` at the user's request, which also confirms that the checkouts' origins are this project's.
    pub(crate) fn link_project(&mut self, other: Self) {
        self.merge_project(other);
        for checkout in &self.checkouts {
            let is_own = |claim: &&mut Claim| checkout.origin.as_ref() == Some(&claim.origin);
            self.claims.iter_mut().filter(is_own).for_each(|claim| claim.cloned_before = None);
        }
    }

    /// The members that no other project has.
    fn list_own_ids(&self) -> impl Iterator<Item = Id> {
        std::iter::once(self.id).chain(self.merged_project_ids.iter().copied())
    }

    /// Merges `other` into this project, keeping the stricter settings.
    fn merge_project(&mut self, other: Self) {
        self.merged_project_ids.extend(other.list_own_ids());
        extend_unique(&mut self.inherited, other.inherited);
        extend_unique(&mut self.claims, other.claims);
        for checkout in other.checkouts {
            self.checkouts.retain(|own| own.identifier != checkout.identifier);
            self.checkouts.push(checkout);
        }
        self.off |= other.off;
        self.history.merge_stricter(other.history);
        if self.hosts.is_empty() {
            self.hosts = other.hosts;
        } else if !other.hosts.is_empty() {
            self.hosts.retain(|host| other.hosts.contains(host));
            self.off |= self.hosts.is_empty();
        }
    }

    pub(crate) fn save(&self, txn: &WriteTransaction) -> Result<()> {
        if !self.inherited.is_empty()
            && find_by_id(txn, self.id)?.map_or_default(|stored| stored.merged_project_ids)
                != self.merged_project_ids
        {
            copies::remove_redundant_copies(txn, self)?;
        }
        let mut projects = txn.get_table_mut(PROJECTS)?;
        projects.insert(self.id.0, encode_json(self).as_slice())?;
        for member in self.iter_member_ids().skip(1) {
            projects.remove(member.0)?;
        }
        for checkout in &self.checkouts {
            txn.get_table_mut(PROJECT_IDENTIFIERS)?.insert(&*checkout.identifier, self.id.0)?;
        }
        Ok(())
    }
}

fn extend_unique<T: PartialEq>(items: &mut Vec<T>, additions: Vec<T>) {
    for addition in additions {
        if !items.contains(&addition) {
            items.push(addition);
        }
    }
}

/// For a plain directory that is not a project itself, returns the nearest ancestor that is one.
fn find_ancestor(txn: &impl ReadTables, workspace: &Workspace) -> Result<Option<(Workspace, Project)>> {
    if !workspace.can_be_enclosed() || find_by_identifier(txn, &workspace.identifier)?.is_some() {
        return Ok(None);
    }
    for ancestor in std::iter::successors(workspace.get_parent(), Workspace::get_parent) {
        if let Some(project) = find_by_identifier(txn, &ancestor.identifier)? {
            return Ok(Some((ancestor, project)));
        }
    }
    Ok(None)
}

/// The top directory of the plain project that `workspace` is a part of.
pub(crate) fn find_enclosing_workspace(
    txn: &impl ReadTables,
    workspace: &Workspace,
) -> Result<Option<Workspace>> {
    let ancestor = find_ancestor(txn, workspace)?.map(|(ancestor, _)| ancestor);
    Ok(ancestor.filter(|ancestor| layout::is_part_of(workspace.get_directory(), ancestor.get_directory())))
}

/// What a caller needs from [`resolve_project`].
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Only the project.
    Read,
    /// The up-to-date records of existing projects.
    Record,
    /// As `Record`, and a new project if the workspace has none.
    Write,
}

/// The project of a workspace, and the projects that differ from their stored records.
struct Resolution {
    project: Option<Project>,
    modified: Vec<Project>,
}

fn resolve_project(txn: &impl ReadTables, workspace: &Workspace, purpose: Purpose) -> Result<Resolution> {
    let enclosing = find_enclosing_workspace(txn, workspace)?;
    let workspace = &*enclosing.as_ref().unwrap_or(workspace).refresh();
    let last_directory = || checkout::redact_path(workspace.get_source_directory());

    // The usual case reads one record.
    if let Some(project) = find_by_identifier(txn, &workspace.identifier)?
        && let Some(own) = project.checkouts.iter().find(|own| own.identifier == workspace.identifier)
        && own.origin == workspace.origin
        && !project.checkouts.iter().any(|other| other != own && other.is_config_modified())
        && (purpose == Purpose::Read || *own == Checkout::read(workspace, Some(own)))
        && (purpose != Purpose::Write || project.dir == last_directory())
    {
        return Ok(Resolution { project: Some(project), modified: Vec::new() });
    }

    let mut resolver = Resolver::load(txn, workspace)?;
    let mut index = resolver.resolve_workspace(workspace);
    let mut unstored = None;
    if index.is_none() {
        let mut project = Project::new(Id::generate_random(), workspace.get_name());
        // Limits on a directory cover all that is in it.
        if let Some((_, outer)) = find_ancestor(txn, workspace)?.filter(|(_, outer)| outer.has_limits()) {
            (project.off, project.hosts, project.history) = (outer.off, outer.hosts, outer.history);
            project.id = Id::derive_from_parts(&[workspace.identifier.as_bytes()]);
            unstored = Some(Project { dir: last_directory(), ..project.clone() });
        }
        index = (purpose == Purpose::Write).then(|| resolver.insert_project(project, workspace));
    }
    let project = index.map(|index| {
        let project = &mut resolver.projects[index];
        if purpose == Purpose::Write {
            project.dir = last_directory();
        }
        project.clone()
    });
    let mut modified = Vec::new();
    for project in resolver.projects.into_iter().filter(|_| purpose != Purpose::Read) {
        if find_by_id(txn, project.id)?.as_ref() != Some(&project) {
            modified.push(project);
        }
    }
    Ok(Resolution { project: project.or(unstored), modified })
}

impl Resolution {
    fn save(self, txn: &WriteTransaction) -> Result<Option<Project>> {
        for project in &self.modified {
            let stored = find_by_id(txn, project.id)?.map_or_default(|stored| stored.inherited);
            let new_ids = project.inherited.iter().filter(|id| !stored.contains(id));
            let sources: Vec<SpaceId> = new_ids.copied().map(SpaceId::from_project).collect();
            crate::sync_state::inherit_sync_state(
                txn,
                &sources,
                project.list_space_ids(),
                project.has_left_origin(),
            )?;
            project.save(txn)?;
        }
        for id in self.modified.iter().flat_map(|project| &project.inherited) {
            crate::sync_state::remove_space_state(txn, SpaceId::from_project(*id))?;
        }
        Ok(self.project)
    }
}

/// The project of a workspace, if it has one yet. This writes nothing, so a hook can call it.
pub(crate) fn find_project(txn: &impl ReadTables, workspace: &Workspace) -> Result<Option<Project>> {
    Ok(resolve_project(txn, workspace, Purpose::Read)?.project)
}

/// Like [`find_project`], but creates the project if need be, and records the state of the checkout.
pub(crate) fn register_project(txn: &WriteTransaction, workspace: &Workspace) -> Result<Project> {
    resolve_project(txn, workspace, Purpose::Write)?.save(txn)?.ok_or(Error::NoProject)
}

pub(crate) fn load_projects(txn: &impl ReadTables) -> Result<Vec<Project>> {
    txn.get_table(PROJECTS)?.iter()?.map(|entry| decode_json(entry?.1.value())).collect()
}

/// Returns the space ids that form one space with `space_id`: several for linked or split projects.
pub(crate) fn list_linked_spaces(txn: &impl ReadTables, space_id: SpaceId) -> Result<Vec<SpaceId>> {
    let mut space_ids = Vec::new();
    for project in load_projects(txn)? {
        let members = project.list_space_ids();
        if members.contains(&space_id) {
            extend_unique(&mut space_ids, members);
        }
    }
    extend_unique(&mut space_ids, vec![space_id]);
    Ok(space_ids)
}

pub(crate) fn find_by_id(txn: &impl ReadTables, id: Id) -> Result<Option<Project>> {
    txn.get_table(PROJECTS)?.get(id.0)?.map(|json| decode_json(json.value())).transpose()
}

fn find_by_identifier(txn: &impl ReadTables, identifier: &str) -> Result<Option<Project>> {
    let Some(id) = txn.get_table(PROJECT_IDENTIFIERS)?.get(identifier)?.map(|id| Id(id.value())) else {
        return Ok(None);
    };
    match find_by_id(txn, id)? {
        None => Ok(load_projects(txn)?.into_iter().find(|project| project.merged_project_ids.contains(&id))),
        found => Ok(found),
    }
}

/// The projects that the user is shown.
pub(crate) fn list_visible(txn: &impl ReadTables) -> Result<Vec<Project>> {
    Ok(load_projects(txn)?.into_iter().filter(|project| !project.is_dormant()).collect())
}

/// Finds a project by id or by name.
fn get_by_name(txn: &impl ReadTables, name: &str) -> Result<Project> {
    let id = name.parse().ok();
    let mut matches = list_visible(txn)?;
    matches.retain(|project| {
        project.iter_member_ids().any(|member| Some(member) == id) || project.name.eq_ignore_ascii_case(name)
    });
    match matches.len() {
        0 => Err(Error::NoSuchProject { name: name.to_owned() }),
        1 => Ok(matches.remove(0)),
        count => Err(Error::AmbiguousProject { name: name.to_owned(), count }),
    }
}
