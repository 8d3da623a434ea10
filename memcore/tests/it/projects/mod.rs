//! Resolution of repositories and directories to projects.

mod identity;
mod splits;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::*;

const SSH: &str = "git@forge.example:acme/api.git";
const HTTPS: &str = "https://forge.example/acme/api";

fn can_read_port_memory(fixture: &VaultFixture, directory: &Path) -> bool {
    fixture.create_agent_scope(directory).list_texts().contains(&PORT.to_owned())
}

fn path_to_str(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn clone_repository(fixture: &VaultFixture, source: &Path, path: &str) -> PathBuf {
    let directory = fixture.environment.create_directory(path);
    fixture.environment.run_git(&directory, &["clone", "--quiet", path_to_str(source), "."]);
    directory
}

/// Clones the fixture's repository to `path`, and sets its origin to `address`.
fn clone_with_origin(fixture: &VaultFixture, address: &str, path: &str) -> PathBuf {
    let directory = clone_repository(fixture, &fixture.environment.project, path);
    fixture.environment.run_git(&directory, &["remote", "set-url", "origin", address]);
    directory
}

fn copy_directory(fixture: &VaultFixture, from: &Path, to: &Path) {
    testkit::run_command(fixture.environment.build_isolated_command("cp").arg("-R").args([from, to]), "")
        .assert_success();
}

#[test]
fn subdirectories_worktrees_and_local_clones_share_a_project() {
    let fixture = VaultFixture::new();
    let (environment, worktree) = (&fixture.environment, fixture.environment.home.join("shop-fix"));
    environment
        .run_git(&environment.project, &["worktree", "add", "--quiet", "-b", "fix", path_to_str(&worktree)]);
    let written = fixture.create_agent_scope(&worktree).remember(PORT).unwrap();
    assert_eq!(written.project.as_deref(), Some("shop"));
    assert_eq!(written.memory.provenance.branch.as_deref(), Some("fix"));
    assert_eq!(
        written.memory.provenance.commit.unwrap(),
        environment.run_git(&worktree, &["rev-parse", "HEAD"]).trim()
    );
    for directory in [
        environment.project.clone(),
        environment.create_directory("shop/src/deep"),
        clone_repository(&fixture, &environment.project, "copy"),
    ] {
        assert!(can_read_port_memory(&fixture, &directory), "{}", directory.display());
    }
}

#[test]
fn worktrees_of_a_bare_repository_share_a_project() {
    let fixture = VaultFixture::new();
    let (environment, bare) = (&fixture.environment, fixture.environment.create_directory("api.git"));
    environment.run_git(&bare, &["clone", "--quiet", "--bare", path_to_str(&environment.project), "."]);
    environment.run_git(&bare, &["remote", "remove", "origin"]);
    for name in ["one", "two"] {
        environment.run_git(&bare, &["worktree", "add", "--quiet", &format!("../{name}")]);
    }
    fixture.create_agent_scope(&environment.home.join("one")).add_memory(PORT);
    assert!(can_read_port_memory(&fixture, &environment.home.join("two")));
}

#[test]
fn a_submodule_belongs_to_its_own_repository() {
    let fixture = VaultFixture::new();
    let (environment, library) = (&fixture.environment, fixture.environment.create_repository("library"));
    let add =
        ["-c", "protocol.file.allow=always", "submodule", "--quiet", "add", path_to_str(&library), "vendor"];
    environment.run_git(&environment.project, &add);
    fixture.create_agent_scope(&environment.project.join("vendor")).add_memory(PORT);
    assert!(can_read_port_memory(&fixture, &library));
    assert!(!can_read_port_memory(&fixture, &environment.project));
}

#[test]
fn project_follows_moved_directory_and_not_its_old_path() {
    let fixture = VaultFixture::new();
    for (directory, new_name) in [
        (fixture.environment.create_repository("api"), "service"),
        (fixture.environment.create_directory("notes"), "papers"),
    ] {
        fixture.create_agent_scope(&directory).add_memory(PORT);
        let moved = fixture.environment.create_directory("archive").join(new_name);
        fs::rename(&directory, &moved).unwrap();
        fs::create_dir(&directory).unwrap();
        assert!(can_read_port_memory(&fixture, &moved));
        assert!(!can_read_port_memory(&fixture, &directory));
    }
}

#[test]
fn copy_inherits_project_only_after_original_is_deleted() {
    let fixture = VaultFixture::new();
    fixture.agent.add_memory(PORT);
    let elsewhere = fixture.environment.create_directory("other-disk").join("shop");
    copy_directory(&fixture, &fixture.environment.project, &elsewhere);
    assert!(!can_read_port_memory(&fixture, &elsewhere));
    fs::remove_dir_all(&fixture.environment.project).unwrap();
    assert!(can_read_port_memory(&fixture, &elsewhere));
}

#[test]
fn ssh_and_https_clones_share_a_project() {
    let fixture = VaultFixture::new();
    fixture.create_agent_scope(&clone_with_origin(&fixture, SSH, "work/one")).add_memory(PORT);
    assert!(can_read_port_memory(&fixture, &clone_with_origin(&fixture, HTTPS, "work/two")));
}

#[test]
fn adding_a_remote_keeps_project_and_shares_it_with_clones() {
    let fixture = VaultFixture::new();
    fixture.agent.add_memory(PORT);
    fixture.environment.run_git(&fixture.environment.project, &["remote", "add", "origin", SSH]);
    assert!(can_read_port_memory(&fixture, &fixture.environment.project));
    let clone = clone_with_origin(&fixture, HTTPS, "clone");
    assert!(can_read_port_memory(&fixture, &clone));
    fixture.create_agent_scope(&clone).add_memory(FREEZE);
    assert_eq!(fixture.create_agent_scope(&fixture.environment.project).list_texts(), [FREEZE, PORT]);
}

#[test]
fn adding_remote_of_known_clone_merges_projects() {
    let fixture = VaultFixture::new();
    fixture.agent.add_memory(PORT);
    let clone = clone_with_origin(&fixture, HTTPS, "clone");
    fixture.create_agent_scope(&clone).add_memory(FREEZE);
    fixture.environment.run_git(&fixture.environment.project, &["remote", "add", "origin", SSH]);
    let original = fixture.create_agent_scope(&fixture.environment.project);
    assert_eq!(original.list_texts(), [FREEZE, PORT]);
    original.add_memory(PORT);
    assert_eq!(fixture.create_agent_scope(&clone).list_texts(), [FREEZE, PORT]);
    assert_eq!(fixture.vault.list_projects().unwrap().len(), 1);
}

#[test]
fn plain_directory_keeps_its_project_after_git_init() {
    let fixture = VaultFixture::new();
    fixture.create_agent_scope(&fixture.environment.create_directory("api")).add_memory(PORT);
    assert!(can_read_port_memory(&fixture, &fixture.environment.create_repository("api")));
}

#[test]
fn unrelated_directories_with_same_name_are_separate_projects() {
    let fixture = VaultFixture::new();
    let environment = &fixture.environment;
    fixture.create_agent_scope(&environment.create_repository("a/api")).add_memory(PORT);
    fixture.create_agent_scope(&environment.create_directory("b/api")).add_memory(PORT);
    assert!(!can_read_port_memory(&fixture, &environment.create_repository("c/api")));
    assert!(!can_read_port_memory(&fixture, &environment.create_directory("d/api")));
}

#[test]
fn repositories_made_from_one_template_do_not_share() {
    let fixture = VaultFixture::new();
    fixture.create_agent_scope(&clone_with_origin(&fixture, SSH, "a/api")).add_memory(PORT);
    assert!(!can_read_port_memory(
        &fixture,
        &clone_with_origin(&fixture, "git@forge.example:other/api.git", "b/api")
    ));

    let [first, second] =
        ["c/api", "d/api"].map(|path| clone_with_origin(&fixture, "git@forge.example:acme/starter", path));
    for directory in [&first, &second] {
        fixture.environment.run_git(directory, &["remote", "rename", "origin", "template"]);
    }
    fixture.create_agent_scope(&first).add_memory(PORT);
    assert!(!can_read_port_memory(&fixture, &second));
}

#[test]
fn a_bare_repository_that_arrives_with_a_clone_cannot_claim_another_project() {
    let fixture = VaultFixture::new();
    let environment = &fixture.environment;
    fixture.create_agent_scope(&clone_with_origin(&fixture, SSH, "api")).add_memory(PORT);
    let (untrusted, embedded) =
        (environment.create_repository("stranger"), environment.create_directory("stranger/tools"));
    environment.run_git(&embedded, &["init", "--quiet", "--bare"]);
    environment.run_git(&embedded, &["config", "remote.origin.url", SSH]);
    for placeholder in ["objects/keep", "refs/keep"] {
        fs::write(embedded.join(placeholder), "").unwrap();
    }
    environment.run_git(&untrusted, &["add", "."]);
    environment.run_git(&untrusted, &["commit", "--quiet", "--message", "Add tools"]);

    let inside = clone_repository(&fixture, &untrusted, "download").join("tools");
    assert!(fs::read_to_string(inside.join("config")).unwrap().contains(SSH));
    assert!(!can_read_port_memory(&fixture, &inside));
}

#[test]
fn dotfiles_repository_does_not_make_home_directory_one_project() {
    let fixture = VaultFixture::new();
    fixture.environment.run_git(&fixture.environment.home, &["init", "--quiet"]);
    fixture.create_agent_scope(&fixture.environment.create_directory("notes")).add_memory(PORT);
    assert!(!can_read_port_memory(&fixture, &fixture.environment.create_directory("taxes")));
}

#[test]
fn linked_projects_read_deduplicate_and_change_as_one() {
    let fixture = VaultFixture::new();
    let fork = fixture.create_agent_scope(&fixture.environment.create_repository("fork"));
    let (first, second) =
        (fixture.agent.remember(FREEZE).unwrap(), fork.remember(build_keyed_memory("port", PORT)).unwrap());
    fixture.vault.link_projects(first.project_id.unwrap(), second.project_id.unwrap()).unwrap();
    assert_eq!(fixture.agent.add_memory(PORT), second.memory.id);
    assert_eq!(fixture.agent.add_memory(build_keyed_memory("port", OTHER_PORT)), second.memory.id);
    assert_eq!(fork.list_texts(), [OTHER_PORT, FREEZE]);
}

#[test]
fn subdirectory_belongs_to_plain_project_unless_it_is_a_repository_or_project() {
    let fixture = VaultFixture::new();
    let environment = &fixture.environment;
    let [top, deep, separate] =
        ["notes", "notes/src/deep", "notes/own"].map(|path| environment.create_directory(path));
    let started_early = fixture.create_agent_scope(&deep);
    fixture.create_agent_scope(&separate).add_memory(OTHER_PORT);
    fs::write(top.join("server.toml"), "port = 8080").unwrap();
    let id = fixture
        .create_agent_scope(&top)
        .add_memory(memcore::NewMemory { files: to_strings(&["server.toml"]), ..PORT.into() });
    assert_eq!(fixture.create_agent_scope(&deep).read_memory(id).drift, None);
    assert!(
        !can_read_port_memory(&fixture, &separate)
            && !can_read_port_memory(&fixture, &environment.create_repository("notes/vendored"))
    );

    let project = started_early.remember(FREEZE).unwrap().project_id.unwrap();
    assert_eq!(fixture.create_agent_scope(&top).list_texts(), [FREEZE, PORT]);
    assert_eq!(fixture.vault.set_project_off(project, true).unwrap().dir, top.canonicalize().unwrap());
    for agent in [started_early, fixture.create_agent_scope(&deep)] {
        assert_fails!(agent.remember(OTHER_PORT), memcore::Error::ProjectAccessDenied { .. });
    }
}

#[test]
fn home_directory_and_its_ancestors_do_not_enclose_plain_directories() {
    let fixture = VaultFixture::new();
    let sibling = fixture.environment.root.join("beside");
    fs::create_dir(&sibling).unwrap();
    for directory in [&fixture.environment.home, &fixture.environment.root] {
        fixture.create_agent_scope(directory).add_memory(PORT);
    }
    assert!(
        !can_read_port_memory(&fixture, &fixture.environment.create_directory("notes"))
            && !can_read_port_memory(&fixture, &sibling)
    );
}
