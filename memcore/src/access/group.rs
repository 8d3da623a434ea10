//! Named spaces that several projects share. Only the user creates bindings; a model can request one.

use serde::{Deserialize, Serialize};

use super::scope::{Launch, Scope, WriteTarget};
use crate::project;
use crate::storage::{ReadTables, SpaceId, WriteTransaction};
use crate::types::{Error, Id, Result, named_enum, normalize_label, validate_group_name};

/// The settings key of the list of all groups. There are few, and each read needs all their bindings.
pub(crate) const GROUPS_KEY: &str = "groups";

named_enum! {
    /// The access level that a binding grants.
    AccessLevel, "kind of access" {
        /// Reading the group's memories.
        Read = "read",
        /// Reading, adding and editing the group's memories.
        Write = "write",
    }
}

/// A named space and its bindings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// Lower-case letters, digits, `-` and `_`.
    pub name: String,
    /// The active bindings.
    pub bindings: Vec<GroupBinding>,
    /// Bindings that a model requested. They have no effect until the user approves them.
    pub requests: Vec<GroupBinding>,
}

/// Grants a project, an agent, or one agent in one project access to a group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupBinding {
    /// `None` means in every project.
    pub project: Option<Id>,
    /// `None` means every agent.
    pub host: Option<String>,
    /// The access level granted.
    pub access: AccessLevel,
}

impl GroupBinding {
    /// Returns the review id of a request for this binding on `group`.
    pub fn derive_id(&self, group: &str) -> Id {
        Id::derive_from_parts(&[group.as_bytes(), &crate::storage::encode_json(self)])
    }

    /// Whether this binding applies to `launch` in `project`. The host is ignored for the user.
    fn applies_to(&self, launch: &Launch, project: Option<&project::Project>) -> bool {
        self.project.is_none_or(|bound| {
            project.is_some_and(|current| current.iter_member_ids().any(|id| id == bound))
        }) && (launch.is_user || self.host.is_none() || self.host == launch.host)
    }

    fn has_subject(&self, project: Option<Id>, host: Option<&str>) -> bool {
        self.project == project && self.host.as_deref() == host
    }
}

impl Group {
    pub(crate) fn add_binding(&mut self, binding: GroupBinding) {
        self.remove_binding(binding.project, binding.host.as_deref());
        self.bindings.push(binding);
    }

    pub(crate) fn remove_binding(&mut self, project: Option<Id>, host: Option<&str>) {
        self.bindings.retain(|binding| !binding.has_subject(project, host));
        self.requests.retain(|request| !request.has_subject(project, host));
    }
}

impl Scope {
    /// Lists the groups that this scope is bound to or has requested, with only those bindings and requests.
    pub fn list_groups(&self) -> Result<Vec<Group>> {
        self.vault
            .get_store()
            .read(|txn| list_applicable_groups(txn, &self.launch, self.resolve_scope(txn)?.project.as_ref()))
    }

    /// Requests a binding to the group `name` for this project, or for this agent if there is no project.
    pub fn request_binding(&self, name: &str, access: AccessLevel) -> Result<Id> {
        if self.launch.write_target == WriteTarget::Nothing {
            return Err(Error::ReadOnly);
        }
        self.vault.get_store().write(|txn| {
            self.resolve_scope(txn)?;
            let (project, host) = match (&self.launch.workspace, &self.launch.host) {
                (Some(workspace), _) => (Some(project::register_project(txn, workspace)?.id), None),
                (None, Some(host)) => (None, Some(normalize_label(host))),
                (None, None) => return Err(Error::NoProject),
            };
            let request = GroupBinding { project, host, access };
            let group = update_group(txn, name, |group| {
                group.requests.retain(|other| !other.has_subject(project, request.host.as_deref()));
                group.requests.push(request.clone());
            })?;
            Ok(request.derive_id(&group.name))
        })
    }
}

/// Lists the groups with a binding or request that applies to `launch`, with all others filtered out.
pub(crate) fn list_applicable_groups(
    txn: &impl ReadTables,
    launch: &Launch,
    project: Option<&project::Project>,
) -> Result<Vec<Group>> {
    let mut groups = load_groups(txn)?;
    groups.retain_mut(|Group { bindings, requests, .. }| {
        bindings.retain(|binding| binding.applies_to(launch, project));
        requests.retain(|request| request.applies_to(launch, project));
        !(bindings.is_empty() && requests.is_empty())
    });
    Ok(groups)
}

pub(crate) fn get_by_name(txn: &impl ReadTables, name: &str) -> Result<Group> {
    let name = validate_group_name(name)?;
    load_groups(txn)?.into_iter().find(|group| group.name == name).ok_or(Error::NoSuchGroup { name })
}

/// Removes the bindings and requests of the project ids in `members`.
pub(crate) fn remove_project_bindings(txn: &WriteTransaction, members: &[Id]) -> Result<()> {
    let mut groups = load_groups(txn)?;
    for bindings in groups.iter_mut().flat_map(|group| [&mut group.bindings, &mut group.requests]) {
        bindings.retain(|binding| binding.project.is_none_or(|id| !members.contains(&id)));
    }
    txn.set_setting(GROUPS_KEY, &groups)
}

pub(crate) fn find_by_space_id(txn: &impl ReadTables, space_id: SpaceId) -> Result<Option<Group>> {
    Ok(load_groups(txn)?.into_iter().find(|group| SpaceId::from_group(&group.name) == space_id))
}

pub(crate) fn get_or_create(txn: &WriteTransaction, name: &str) -> Result<Group> {
    let (name, mut groups) = (validate_group_name(name)?, load_groups(txn)?);
    match groups.binary_search_by(|group| group.name.cmp(&name)) {
        Ok(index) => Ok(groups.swap_remove(index)),
        Err(index) => {
            groups.insert(index, Group { name, bindings: Vec::new(), requests: Vec::new() });
            txn.set_setting(GROUPS_KEY, &groups).map(|()| groups.swap_remove(index))
        }
    }
}

pub(crate) fn load_groups(txn: &impl ReadTables) -> Result<Vec<Group>> {
    Ok(txn.get_setting(GROUPS_KEY)?.unwrap_or_default())
}

pub(crate) fn update_group(
    txn: &WriteTransaction,
    name: &str,
    update: impl FnOnce(&mut Group),
) -> Result<Group> {
    let (name, mut groups) = (validate_group_name(name)?, load_groups(txn)?);
    let index = groups.iter().position(|group| group.name == name).ok_or(Error::NoSuchGroup { name })?;
    update(&mut groups[index]);
    txn.set_setting(GROUPS_KEY, &groups).map(|()| groups.swap_remove(index))
}
