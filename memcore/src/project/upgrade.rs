//! Reconstructs the checkouts of a project that was stored before checkouts were recorded.
//!
//! Such a project has its last directory and remote, and entries in [`PROJECT_IDENTIFIERS`]: `remote:` for each
//! origin, and `folder:` or `path:` and `birth:` for each checkout that had none.

use redb::ReadableTable;

use super::checkout::Checkout;
use super::origin::Origin;
use super::{Claim, Project, Workspace};
use crate::storage::{PARTITION_ENTRIES, PROJECT_IDENTIFIERS, ReadTables, SpaceId};
use crate::types::{Id, Result, Status};

/// Does nothing unless `project` is such a project. `workspace` supplies the home directory.
pub(super) fn add_checkouts(
    txn: &impl ReadTables,
    project: &mut Project,
    workspace: &Workspace,
) -> Result<()> {
    if !project.checkouts.is_empty() || !project.claims.is_empty() {
        return Ok(());
    }
    let mut birth_identifier = None;
    for entry in txn.get_table(PROJECT_IDENTIFIERS)?.iter()? {
        let (identifier, id) = entry?;
        let identifier = identifier.value().to_owned();
        if !project.iter_member_ids().any(|member| member.0 == id.value()) {
            continue;
        }
        match identifier.split_once(':') {
            Some(("remote", address)) => {
                project
                    .claims
                    .push(Claim { origin: Origin::from_address(address.into()), cloned_before: None });
            }
            Some(("birth", _)) => birth_identifier = Some(identifier),
            _ => project.checkouts.push(Checkout { identifier, ..Checkout::default() }),
        }
    }
    for checkout in &mut project.checkouts {
        (checkout.directory, checkout.birth_identifier) = (project.dir.clone(), birth_identifier.clone());
    }
    let (Some(address), Some(last_used)) = (project.remote.clone(), workspace.read_checkout(&project.dir))
    else {
        return Ok(());
    };
    let stored_origin = Origin::from_address(address);
    let is_unchanged = last_used.origin.as_ref().is_some_and(|origin| origin.matches(&stored_origin));
    let write_time = find_last_write_time(txn, project)?;
    // A repository that was created after the last write has only reused the path.
    let is_replaced =
        last_used.read_creation_time().zip(write_time).is_some_and(|(created, written)| created > written);
    if !is_unchanged && (is_replaced || last_used.get_repository().is_none()) {
        return Ok(());
    }
    project.checkouts.retain(|checkout| checkout.identifier != last_used.identifier);
    // Without `config_time`, the resolver reads the checkout again and follows its origin.
    let mut checkout = Checkout {
        origin: Some(stored_origin.clone()),
        config_time: None,
        ..Checkout::read(&last_used, None)
    };
    if !is_unchanged {
        checkout.url_hash = Some(Id::derive_from_parts(&[stored_origin.address.as_bytes()]));
    } else if let Some(origin) = last_used.origin {
        // The port was not stored. Clones on any port that already shared the project keep it.
        project.claims.retain_mut(|claim| {
            let is_superseded = claim.origin == stored_origin;
            claim.cloned_before = write_time.filter(|_| is_superseded);
            !is_superseded || write_time.is_some()
        });
        project.claims.push(Claim { origin, cloned_before: None });
    }
    project.checkouts.push(checkout);
    Ok(())
}

/// The time of the active memory that was written last, in nanoseconds since the Unix epoch.
pub(super) fn find_last_write_time(txn: &impl ReadTables, project: &Project) -> Result<Option<u64>> {
    let (entries, mut latest) = (txn.get_table(PARTITION_ENTRIES)?, None);
    for partition in
        project.iter_member_ids().map(|id| SpaceId::from_project(id).get_partition(Status::Active).0)
    {
        if let Some(entry) = entries.range((partition, 0)..=(partition, u64::MAX))?.next_back() {
            let time = txn.get_required_record(Id(entry?.1.value().0))?.memory.time;
            latest = latest.max(u64::try_from(time.as_nanosecond()).ok());
        }
    }
    Ok(latest)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use testkit::TestEnvironment;

    use super::*;
    use crate::storage::PROJECTS;
    use crate::{Launch, Scope, Vault};

    const STARTER: &str = "git@forge.example:acme/starter.git";

    fn open_scope(environment: &TestEnvironment, directory: &Path) -> Scope {
        Vault::at(&environment.vault)
            .open()
            .scope(Launch::for_user(Workspace::find(directory, Some(&environment.home))))
    }

    /// Stores a project with one memory, as version 0.1 did, for each directory and remote address.
    fn store_legacy_projects(environment: &TestEnvironment, locations: &[(&Path, &str)]) {
        let create_project = |(directory, address): &(&Path, &str)| {
            let scope = open_scope(environment, &environment.create_directory(address));
            let id = scope.remember(format!("Note on {address}.")).unwrap().project_id.unwrap();
            Project {
                dir: directory.into(),
                remote: Some((*address).into()),
                ..Project::new(id, "api".into())
            }
        };
        let projects: Vec<Project> = locations.iter().map(create_project).collect();
        let replace_records = |txn: &crate::storage::WriteTransaction| {
            txn.get_table_mut(PROJECT_IDENTIFIERS)?.retain(|_, _| false)?;
            for (project, (_, address)) in projects.iter().zip(locations) {
                txn.get_table_mut(PROJECT_IDENTIFIERS)?
                    .insert(&*format!("remote:{address}"), project.id.0)?;
                txn.get_table_mut(PROJECTS)?
                    .insert(project.id.0, crate::storage::encode_json(project).as_slice())?;
            }
            Ok(())
        };
        Vault::at(&environment.vault).open().get_store().write(replace_records).unwrap();
    }

    fn create_checkout(environment: &TestEnvironment, path: &str, url: &str) -> std::path::PathBuf {
        let directory = environment.create_repository(path);
        environment.run_git(&directory, &["remote", "add", "origin", url]);
        directory
    }

    fn count_memories(environment: &TestEnvironment, directory: &Path) -> usize {
        open_scope(environment, directory).search("").unwrap().hits.len()
    }

    #[test]
    fn former_origin_memories_move_to_the_checkout_and_not_to_a_new_clone() {
        let environment = TestEnvironment::without_model();
        let checkout = create_checkout(&environment, "checkout", "git@forge.example:zoe/api.git");
        store_legacy_projects(
            &environment,
            &[(&checkout, "forge.example/acme/starter"), (&checkout, "forge.example/zoe/api")],
        );
        let next_clone = create_checkout(&environment, "next", STARTER);
        for _ in 0..2 {
            assert_eq!([&checkout, &next_clone].map(|path| count_memories(&environment, path)), [2, 0]);
            let scope = open_scope(&environment, &next_clone);
            scope.get_vault().record_workspace(scope.get_launch().workspace.as_ref().unwrap()).unwrap();
            assert_eq!(scope.get_vault().list_projects().unwrap().len(), 1);
        }
    }

    #[test]
    fn projects_that_an_alias_had_split_merge() {
        let environment = TestEnvironment::without_model();
        environment.run_git(
            &environment.home,
            &["config", "--global", "url.git@forge.example:.insteadOf", "forge:"],
        );
        let aliased = create_checkout(&environment, "aliased", "forge:acme/starter.git");
        let direct = create_checkout(&environment, "direct", STARTER);
        store_legacy_projects(
            &environment,
            &[(&aliased, "forge/acme/starter"), (&direct, "forge.example/acme/starter")],
        );
        let next_clone = create_checkout(&environment, "next", STARTER);
        assert_eq!([aliased, direct, next_clone].map(|path| count_memories(&environment, &path)), [2; 3]);
    }

    #[test]
    fn another_repository_at_the_recorded_path_inherits_no_memories() {
        let environment = TestEnvironment::without_model();
        store_legacy_projects(&environment, &[(&environment.home.join("api"), "forge.example/acme/starter")]);
        std::thread::sleep(std::time::Duration::from_millis(20));
        let checkouts = [("api", "git@forge.example:zoe/api.git"), ("next", STARTER)];
        let counts = checkouts
            .map(|(path, url)| count_memories(&environment, &create_checkout(&environment, path, url)));
        assert_eq!(counts, [0, 1]);
    }
}
