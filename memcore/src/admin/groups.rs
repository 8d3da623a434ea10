//! Group administration by the user.

use crate::access::{GROUPS_KEY, Group, GroupBinding, get_by_name, get_or_create, load_groups, update_group};
use crate::storage::{ReadTables, SpaceId};
use crate::types::{Error, Id, Memory, Result, Status, normalize_label};
use crate::vault::Vault;

impl Vault {
    /// Lists all groups, sorted by name.
    pub fn list_groups(&self) -> Result<Vec<Group>> {
        self.get_store().read(load_groups)
    }

    /// The group called `name`. Fails if there is none.
    pub fn find_group(&self, name: &str) -> Result<Group> {
        self.get_store().read(|txn| get_by_name(txn, name))
    }

    /// Creates the group `name` without bindings, or returns it if it exists.
    pub fn create_group(&self, name: &str) -> Result<Group> {
        self.get_store().write(|txn| get_or_create(txn, name))
    }

    /// Adds `binding` to the group `name`, replacing any for the same project and host.
    pub fn bind_group(&self, name: &str, mut binding: GroupBinding) -> Result<Group> {
        binding.host = binding.host.as_deref().map(normalize_label);
        self.get_store().write(|txn| update_group(txn, name, |group| group.add_binding(binding)))
    }

    /// Removes the binding for `project` and `host`. The group's memories are preserved.
    pub fn unbind_group(&self, name: &str, project: Option<Id>, host: Option<&str>) -> Result<Group> {
        let host = host.map(normalize_label);
        self.get_store()
            .write(|txn| update_group(txn, name, |group| group.remove_binding(project, host.as_deref())))
    }

    /// Removes a group that has no active memories.
    pub fn remove_group(&self, name: &str) -> Result<()> {
        self.get_store().write(|txn| {
            let name = get_by_name(txn, name)?.name;
            let count =
                txn.list_partition_ids(SpaceId::from_group(&name).get_partition(Status::Active))?.len();
            if count > 0 {
                return Err(Error::GroupNotEmpty { name, count });
            }
            crate::sync_state::remove_space_state(txn, SpaceId::from_group(&name))?;
            txn.set_setting(
                GROUPS_KEY,
                &load_groups(txn)?.into_iter().filter(|group| group.name != name).collect::<Vec<_>>(),
            )
        })
    }

    /// The active memories of a group, least recently changed first.
    pub fn list_group_memories(&self, name: &str) -> Result<Vec<Memory>> {
        self.get_store().read(|txn| {
            let ids = txn.list_partition_ids(
                SpaceId::from_group(&get_by_name(txn, name)?.name).get_partition(Status::Active),
            )?;
            ids.into_iter().map(|id| Ok(txn.get_required_record(id)?.memory)).collect()
        })
    }

    /// Grants or rejects the request with this [id](GroupBinding::derive_id). Returns `None` if there is none.
    pub fn resolve_binding_request(&self, id: Id, grant: bool) -> Result<Option<Group>> {
        let pending_request = self.list_groups()?.into_iter().find_map(|Group { name, requests, .. }| {
            Some((requests.into_iter().find(|request| request.derive_id(&name) == id)?, name))
        });
        let Some((request, name)) = pending_request else { return Ok(None) };
        let apply_decision = |group: &mut Group| match grant {
            true => group.add_binding(request),
            false => group.requests.retain(|other| *other != request),
        };
        self.get_store().write(|txn| update_group(txn, &name, apply_decision)).map(Some)
    }
}
