//! Project administration by the user.

use crate::project::{Project, find_by_id, list_visible, load_projects};
use crate::storage::{PROJECT_IDENTIFIERS, PROJECTS, ReadTables, SpaceId, WriteTransaction};
use crate::types::{Error, Id, Result};
use crate::vault::Vault;

impl Vault {
    /// Merges project `other`, such as a fork, into `primary_id`, whose name is kept.
    pub fn link_projects(&self, primary_id: Id, other: Id) -> Result<Project> {
        self.update_project(primary_id, |txn, project| {
            if other != primary_id {
                project.link_project(get_required_project(txn, other)?);
            }
            Ok(())
        })
    }

    /// Denies all agents access to project `id` if `off`, or allows it again. Its memories are preserved.
    pub fn set_project_off(&self, id: Id, off: bool) -> Result<Project> {
        self.update_project(id, |_, project| {
            project.off = off;
            project.record_allowed_hosts(self.get_current_time());
            Ok(())
        })
    }

    /// Restricts project `id` to `hosts`. An empty list removes the restriction.
    pub fn set_project_hosts(&self, id: Id, hosts: &[String]) -> Result<Project> {
        self.update_project(id, |_, project| {
            project.hosts = hosts.iter().map(|host| crate::types::normalize_label(host)).collect();
            project.record_allowed_hosts(self.get_current_time());
            Ok(())
        })
    }

    /// Stops or resumes recording a project's history. Later imports also skip turns from while it was off.
    pub fn set_history_off(&self, id: Id, off: bool) -> Result<Project> {
        self.update_project(id, |_, project| {
            project.history.set_off(off, self.get_current_time());
            Ok(())
        })
    }

    /// Lets every agent read all of a project's history, or each only its own.
    pub fn set_history_shared(&self, id: Id, shared: bool) -> Result<Project> {
        self.update_project(id, |_, project| {
            project.history.shared = shared;
            Ok(())
        })
    }

    /// Purges a project's memories, history and receipts, and returns how many memories it had.
    pub fn purge_project(&self, id: Id) -> Result<usize> {
        // History first: after a crash, remaining sessions could not be found without the project record.
        let members =
            self.get_store().read(|txn| list_exclusive_members(txn, &get_required_project(txn, id)?))?;
        self.get_history_store()
            .purge_spaces(&members.into_iter().map(SpaceId::from_project).collect::<Vec<_>>())?;
        self.write_and_vacuum(|txn| {
            let mut project = get_required_project(txn, id)?;
            let members = list_exclusive_members(txn, &project)?;
            for dormant in
                load_projects(txn)?.iter().filter(|other| other.is_dormant() && !other.has_limits())
            {
                if dormant.inherited.iter().all(|id| members.contains(id)) {
                    crate::sync_state::remove_space_state(txn, SpaceId::from_project(dormant.id))?;
                    txn.get_table_mut(PROJECTS)?.remove(dormant.id.0)?;
                }
            }
            let mut memory_count = 0;
            for partition in
                members.iter().flat_map(|member| SpaceId::from_project(*member).list_partitions())
            {
                for memory_id in txn.list_partition_ids(partition)? {
                    txn.erase_record(&txn.get_required_record(memory_id)?)?;
                    memory_count += 1;
                }
            }
            members.iter().try_for_each(|member| {
                crate::sync_state::remove_space_state(txn, SpaceId::from_project(*member))
            })?;
            // Access restrictions must outlast the purge, so a restricted project keeps its record.
            if project.has_limits() {
                project.inherited.retain(|id| members.contains(id));
                project.save(txn)?;
            } else {
                txn.get_table_mut(PROJECTS)?.remove(id.0)?;
                crate::access::remove_project_bindings(txn, &members)?;
                txn.get_table_mut(PROJECT_IDENTIFIERS)?
                    .retain(|_, project| !members.contains(&Id(project)))?;
            }
            self.get_receipt_log_store().remove_project_receipts(&members)?;
            Ok(memory_count)
        })
    }

    fn update_project(
        &self,
        id: Id,
        change: impl FnOnce(&WriteTransaction, &mut Project) -> Result<()>,
    ) -> Result<Project> {
        self.get_store().write(|txn| {
            let mut project = get_required_project(txn, id)?;
            change(txn, &mut project)?;
            project.save(txn)?;
            Ok(project)
        })
    }
}

/// The members of `project`, without those that another visible project has inherited too.
fn list_exclusive_members(txn: &impl ReadTables, project: &Project) -> Result<Vec<Id>> {
    let others = list_visible(txn)?;
    let is_shared =
        |id: &Id| others.iter().any(|other| other.id != project.id && other.inherited.contains(id));
    Ok(project.iter_member_ids().filter(|id| !is_shared(id)).collect())
}

fn get_required_project(txn: &impl ReadTables, id: Id) -> Result<Project> {
    find_by_id(txn, id)?.ok_or_else(|| Error::NoSuchProject { name: id.to_string() })
}
