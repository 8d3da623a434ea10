//! A private directory keeps projects apart, and matches one project across machines.

use std::fs;
use std::path::Path;

use memcore::{Launch, Scope, SyncSpace, SyncTarget, Vault, Workspace};
use testkit::TestEnvironment;

use crate::support::{FREEZE, PORT, ScopeTestExt};

fn open_scope(environment: &TestEnvironment, machine: &str, directory: &Path) -> Scope {
    let launch = Launch::for_user(Workspace::find(directory, Some(&environment.home)));
    Vault::at(environment.root.join(machine)).open().scope(launch)
}

fn open_sync_target(environment: &TestEnvironment, scope: &Scope) -> SyncTarget {
    scope.open_private_sync(&environment.create_directory("private"), SyncSpace::Project).unwrap()
}

fn run_sync(environment: &TestEnvironment, scope: &Scope) {
    let target = open_sync_target(environment, scope);
    target.enable_sync(None).unwrap();
    target.import_new_changes().unwrap();
    target.export_changes(&target.list_outgoing_changes().unwrap()).unwrap();
}

#[test]
fn projects_of_one_name_stay_apart_in_one_vault_and_in_two() {
    for second_machine in ["laptop", "desktop"] {
        let environment = TestEnvironment::without_model();
        let with_port = |port: u16| {
            let directory = environment.create_repository(&format!("{port}/api"));
            environment.run_git(
                &directory,
                &["remote", "add", "origin", &format!("ssh://forge.example:{port}/api")],
            );
            directory
        };
        let pairs = [
            [environment.create_repository("a/api"), environment.create_repository("b/api")],
            [environment.create_directory("c/api"), environment.create_directory("d/api")],
            [with_port(2221), with_port(2222)],
        ];
        for [first, second] in pairs {
            let scopes = [
                open_scope(&environment, "laptop", &first),
                open_scope(&environment, second_machine, &second),
            ];
            for (scope, text) in scopes.iter().zip([PORT, FREEZE]) {
                scope.add_memory(text);
                run_sync(&environment, scope);
            }
            run_sync(&environment, &scopes[0]);
            assert_eq!(scopes.map(|scope| scope.list_texts()), [[PORT], [FREEZE]], "{}", first.display());
        }
    }
}

#[test]
fn one_repository_without_a_remote_syncs_between_machines_also_through_a_version_0_1_directory() {
    for legacy_name in [None, Some("project-shop-h92z9jytbh")] {
        let environment = TestEnvironment::without_model();
        let laptop = open_scope(&environment, "laptop", &environment.project);
        laptop.add_memory(PORT);
        run_sync(&environment, &laptop);
        if let Some(name) = legacy_name {
            fs::rename(
                open_sync_target(&environment, &laptop).get_directory(),
                environment.create_directory("private").join(name),
            )
            .unwrap();
        }
        let copy = environment.create_directory("desktop/shop");
        environment.run_git(&copy, &["clone", "--quiet", "../../shop", "."]);
        environment.run_git(&copy, &["remote", "remove", "origin"]);
        environment.run_git(&copy, &["commit", "--quiet", "--allow-empty", "--message", "Continue"]);
        let [same, unrelated] = [copy, environment.create_repository("other/shop")]
            .map(|path| open_scope(&environment, "desktop", &path));
        run_sync(&environment, &unrelated);
        run_sync(&environment, &same);
        assert_eq!((same.list_texts(), unrelated.list_texts()), (vec![PORT.to_owned()], vec![]));
    }
}

#[test]
fn a_plain_directory_at_another_path_joins_by_name_and_stays_joined() {
    let environment = TestEnvironment::without_model();
    let laptop = open_scope(&environment, "laptop", &environment.create_directory("notes"));
    laptop.add_memory(PORT);
    run_sync(&environment, &laptop);
    let desktop = open_scope(&environment, "desktop", &environment.create_directory("archive/notes"));
    run_sync(&environment, &desktop);
    let target = open_sync_target(&environment, &desktop);
    assert!(target.join_directory("../elsewhere", None).unwrap().is_none());
    target.join_directory(&target.list_similar_directories().unwrap()[0], None).unwrap().unwrap();
    run_sync(&environment, &desktop);
    assert_eq!(desktop.list_texts(), [PORT]);
}
