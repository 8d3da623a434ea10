//! Preserves the user's restrictions across a restore, so that a backup does not undo later ones.

use jiff::Timestamp;
use redb::ReadableTable;

use crate::project::{self, Project};
use crate::storage::{PROJECT_IDENTIFIERS, PROJECTS, ReadTables, WriteTransaction, encode_json};
use crate::types::{Id, Result};

/// Each project of a vault, with its identifiers.
pub(super) struct Restrictions(Vec<(Project, Vec<String>)>);

impl Restrictions {
    pub(super) fn load(txn: &impl ReadTables) -> Result<Self> {
        let mut identifiers = std::collections::HashMap::<Id, Vec<String>>::new();
        for row in txn.get_table(PROJECT_IDENTIFIERS)?.iter()? {
            let (identifier, id) = row?;
            identifiers.entry(Id(id.value())).or_default().push(identifier.value().to_owned());
        }
        let projects = project::load_projects(txn)?.into_iter().map(|project| {
            let project_identifiers =
                project.iter_member_ids().filter_map(|id| identifiers.remove(&id)).flatten().collect();
            (project, project_identifiers)
        });
        Ok(Self(projects.collect()))
    }

    /// Gives each project in `txn` the stricter of its own settings and those in `self`.
    pub(super) fn apply_to_projects(&self, txn: &WriteTransaction, now: Timestamp) -> Result<()> {
        let mut restored_projects = project::load_projects(txn)?;
        for (current, identifiers) in &self.0 {
            // A project that was created anew, after the vault was lost, has the same identifier and another id.
            let mut ids: Vec<Id> = current.iter_member_ids().collect();
            let mut missing_identifiers = Vec::new();
            for identifier in identifiers {
                match txn.get_table(PROJECT_IDENTIFIERS)?.get(identifier.as_str())? {
                    Some(id) => ids.push(Id(id.value())),
                    None => missing_identifiers.push(identifier),
                }
            }
            // Projects that were split from one share members, and must not get each other's restrictions.
            if restored_projects.iter().any(|project| project.id == current.id) {
                ids.clear();
            }
            let is_same_project = |project: &&mut Project| {
                project.id == current.id
                    || current.merged_project_ids.contains(&project.id)
                    || project.iter_member_ids().any(|id| ids.contains(&id))
            };
            let mut target_id = None;
            for restored in restored_projects.iter_mut().filter(is_same_project) {
                restrict_project(restored, current, now);
                txn.get_table_mut(PROJECTS)?.insert(restored.id.0, encode_json(restored).as_slice())?;
                target_id.get_or_insert(restored.id);
            }
            if !current.off && current.hosts.is_empty() && !current.history.was_ever_off() {
                continue;
            }
            if target_id.is_none() {
                txn.get_table_mut(PROJECTS)?.insert(current.id.0, encode_json(current).as_slice())?;
            }
            for identifier in missing_identifiers {
                txn.get_table_mut(PROJECT_IDENTIFIERS)?
                    .insert(identifier.as_str(), target_id.unwrap_or(current.id).0)?;
            }
        }
        Ok(())
    }
}

fn restrict_project(restored: &mut Project, current: &Project, now: Timestamp) {
    let has_common_host = restored.hosts.iter().any(|host| current.hosts.contains(host));
    if has_common_host {
        restored.hosts.retain(|host| current.hosts.contains(host));
    } else if !current.hosts.is_empty() {
        restored.hosts.clone_from(&current.hosts);
    }
    restored.off |= current.off;
    restored.history.merge_later(&current.history, now);
    let allowed_hosts = if restored.off { Vec::new() } else { restored.hosts.clone() };
    let is_limited = restored.off || !allowed_hosts.is_empty();
    restored.history.set_allowed_hosts(is_limited.then_some(allowed_hosts), now);
}
