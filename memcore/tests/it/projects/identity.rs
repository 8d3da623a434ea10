//! A checkout keeps its memories and limits when its origin changes, and no other checkout gains them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use memcore::{AccessLevel, Error, GroupBinding, Launch, NewMemory, Scope};

use super::{HTTPS, SSH, can_read_port_memory, clone_repository, clone_with_origin, copy_directory};
use crate::support::*;

const FORK: &str = "git@forge.example:zoe/api.git";
const OTHER: &str = "git@forge.example:zoe/billing.git";

/// File times have the resolution of a kernel tick, so the change is kept apart from the preceding clone.
fn set_origin(fixture: &VaultFixture, directory: &Path, url: &str) {
    std::thread::sleep(Duration::from_millis(20));
    fixture.environment.run_git(directory, &["remote", "set-url", "origin", url]);
}

fn get_suggestion(scope: &Scope) -> String {
    scope.find_link_suggestion().unwrap().map_or_default(|suggestion| suggestion.to_string())
}

fn record_workspace(fixture: &VaultFixture, directory: &Path) {
    fixture
        .vault
        .record_workspace(fixture.create_agent_scope(directory).get_launch().workspace.as_ref().unwrap())
        .unwrap();
}

fn write_file(path: PathBuf, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn after_origin_change_old_clones_share_memories_and_new_clones_do_not() {
    let changes: [&[&[&str]]; 3] = [
        &[&["remote", "set-url", "origin", FORK]],
        &[&["remote", "rename", "origin", "upstream"], &["remote", "add", "origin", FORK]],
        &[&["remote", "remove", "origin"]],
    ];
    for (commands, is_recorded) in changes.into_iter().flat_map(|change| [(change, false), (change, true)]) {
        let fixture = VaultFixture::new();
        let checkout = clone_with_origin(&fixture, SSH, "checkout");
        let running = fixture.create_agent_scope(&checkout);
        running.add_memory(PORT);
        let old_clone = clone_with_origin(&fixture, HTTPS, "old");
        std::thread::sleep(Duration::from_millis(20));
        for command in commands {
            fixture.environment.run_git(&checkout, command);
            if is_recorded {
                record_workspace(&fixture, &checkout);
            }
        }
        let next_clone = clone_with_origin(&fixture, SSH, "next");
        assert!(
            can_read_port_memory(&fixture, &checkout) && can_read_port_memory(&fixture, &old_clone),
            "{commands:?}"
        );
        assert!(!can_read_port_memory(&fixture, &next_clone), "{commands:?}");
        assert!(get_suggestion(&fixture.create_agent_scope(&next_clone)).contains("memvault project link"));

        running.add_memory(FREEZE);
        fixture.create_agent_scope(&old_clone).add_memory("Dunes move.");
        fixture.create_agent_scope(&next_clone).add_memory("Amber is first.");
        assert_eq!(fixture.create_agent_scope(&checkout).list_texts(), [FREEZE, PORT]);
        assert_eq!(fixture.create_agent_scope(&old_clone).list_texts(), ["Dunes move.", PORT]);
        assert_eq!(fixture.create_agent_scope(&next_clone).list_texts(), ["Amber is first."]);
        assert_eq!(
            fixture.create_agent_scope(&clone_with_origin(&fixture, SSH, "last")).list_texts(),
            ["Amber is first."]
        );
    }
}

#[test]
fn two_used_clones_of_a_starter_share_nothing_after_their_origins_change() {
    let fixture = VaultFixture::new();
    let [first, second] = ["first", "second"].map(|path| clone_with_origin(&fixture, SSH, path));
    for (directory, url, text) in [(&first, FORK, FREEZE), (&second, OTHER, "Dunes move.")] {
        fixture.create_agent_scope(&first).add_memory(PORT);
        record_workspace(&fixture, &second);
        set_origin(&fixture, directory, url);
        fixture.create_agent_scope(directory).add_memory(text);
    }
    assert_eq!(fixture.create_agent_scope(&first).list_texts(), [FREEZE, PORT]);
    assert_eq!(fixture.create_agent_scope(&second).list_texts(), ["Dunes move.", PORT]);
    assert_eq!(fixture.vault.list_projects().unwrap().len(), 2);

    // Inherited memories are erased with the last project that has them.
    fixture.vault.purge_project(fixture.vault.get_project_by_name("billing").unwrap().id).unwrap();
    assert_eq!(fixture.create_agent_scope(&first).list_texts(), [FREEZE, PORT]);
    assert_eq!(fixture.vault.purge_project(fixture.vault.get_project_by_name("api").unwrap().id).unwrap(), 2);
}

#[test]
fn clones_of_a_renamed_repository_share_again_once_both_have_its_new_url() {
    let fixture = VaultFixture::new();
    let [first, second] = ["first", "second"].map(|path| clone_with_origin(&fixture, SSH, path));
    fixture.create_agent_scope(&first).add_memory(PORT);
    record_workspace(&fixture, &second);
    set_origin(&fixture, &first, FORK);
    assert!(can_read_port_memory(&fixture, &clone_with_origin(&fixture, FORK, "third")));
    fixture.create_agent_scope(&first).add_memory(FREEZE);
    assert!(get_suggestion(&fixture.create_agent_scope(&second)).contains("no longer shares"));
    set_origin(&fixture, &second, FORK);
    fixture.create_agent_scope(&second).add_memory("Dunes move.");
    assert_eq!(fixture.create_agent_scope(&first).list_texts(), ["Dunes move.", FREEZE, PORT]);
    assert_eq!(fixture.vault.list_projects().unwrap().len(), 1);
}

#[test]
fn a_checkout_that_returns_to_its_origin_shares_with_the_other_clones_again() {
    let fixture = VaultFixture::new();
    let [first, second] = ["first", "second"].map(|path| clone_with_origin(&fixture, SSH, path));
    fixture.create_agent_scope(&second).add_memory(PORT);
    for url in [SSH, FORK, HTTPS] {
        set_origin(&fixture, &first, url);
        record_workspace(&fixture, &first);
    }
    fixture.create_agent_scope(&first).add_memory(FREEZE);
    for directory in [second, clone_with_origin(&fixture, SSH, "third")] {
        assert_eq!(fixture.create_agent_scope(&directory).list_texts(), [FREEZE, PORT]);
    }
}

#[test]
fn clone_of_local_template_does_not_share_memories_with_later_clone() {
    let fixture = VaultFixture::new();
    let checkout = clone_repository(&fixture, &fixture.environment.project, "checkout");
    fixture.create_agent_scope(&checkout).add_memory(PORT);
    set_origin(&fixture, &checkout, FORK);
    assert!(can_read_port_memory(&fixture, &checkout));
    assert!(!can_read_port_memory(
        &fixture,
        &clone_repository(&fixture, &fixture.environment.project, "next")
    ));
}

#[test]
fn limits_and_group_bindings_follow_a_checkout_to_its_new_origin_and_location() {
    let fixture = VaultFixture::new();
    let checkout = clone_with_origin(&fixture, SSH, "checkout");
    let id = fixture.create_agent_scope(&checkout).remember(FREEZE).unwrap().project_id.unwrap();
    fixture.vault.create_group("ops").unwrap();
    fixture
        .vault
        .bind_group("ops", GroupBinding { project: Some(id), host: None, access: AccessLevel::Read })
        .unwrap();
    fixture.user.add_memory(NewMemory { group: Some("ops".into()), ..PORT.into() });
    fixture.vault.set_project_hosts(id, &to_strings(&["codex"])).unwrap();
    set_origin(&fixture, &checkout, FORK);
    let moved = fixture.environment.home.join("moved");
    fs::rename(&checkout, &moved).unwrap();
    for _ in 0..2 {
        assert_fails!(fixture.create_agent_scope(&moved).search("port"), Error::ProjectAccessDenied { .. });
        assert_eq!(fixture.create_user_scope(&moved).list_texts(), [PORT, FREEZE]);
        record_workspace(&fixture, &moved);
    }
}

#[test]
fn another_repository_cloned_into_an_emptied_directory_starts_without_memories() {
    let fixture = VaultFixture::new();
    let directory = clone_with_origin(&fixture, SSH, "checkout");
    fixture.create_agent_scope(&directory).add_memory(PORT);
    fs::remove_dir_all(directory.join(".git")).unwrap();
    clone_repository(&fixture, &fixture.environment.create_repository("library"), "checkout");
    assert!(!can_read_port_memory(&fixture, &directory));
    assert!(can_read_port_memory(&fixture, &clone_with_origin(&fixture, SSH, "again")));
}

#[test]
fn a_clone_finds_a_repository_that_was_moved_and_then_published() {
    let fixture = VaultFixture::new();
    fixture.create_agent_scope(&fixture.environment.create_repository("api")).add_memory(PORT);
    let moved = fixture.environment.create_directory("projects").join("api");
    fs::rename(fixture.environment.home.join("api"), &moved).unwrap();
    fixture.environment.run_git(&moved, &["remote", "add", "origin", SSH]);
    let [fresh_clone, derived] = ["clone", "derived"].map(|path| clone_repository(&fixture, &moved, path));
    set_origin(&fixture, &fresh_clone, HTTPS);
    set_origin(&fixture, &derived, OTHER);
    assert!(can_read_port_memory(&fixture, &fresh_clone) && !can_read_port_memory(&fixture, &derived));
}

#[test]
fn url_aliases_of_git_and_ssh_resolve() {
    let fixture = VaultFixture::new();
    let path = |relative: &str| fixture.environment.home.join(relative);
    fixture.create_agent_scope(&clone_with_origin(&fixture, SSH, "checkout")).add_memory(PORT);
    let alias = |base: &str, prefix: &str| format!("[url \"{base}\"]\n\tinsteadOf = {prefix}\n");
    let includes = "[include]\n\tpath = aliases\n[includeIf \"gitdir:~/work/\"]\n\tpath = ~/work-aliases\n";
    write_file(path(".gitconfig"), &(alias("https://elsewhere.example/", "forge:") + includes));
    write_file(path("aliases"), &alias("git@forge.example:acme/", "forge:acme/"));
    write_file(path("work-aliases"), &alias("git@office-a:", "office:"));
    write_file(
        path(".ssh/config"),
        "Include conf.d/*.conf\nMatch originalhost matched\n  HostName forge.example\n\
         Host forge\n  HostName=%h.example\nHost second-server\n  HostName forge.example\n  Port 2222\n",
    );
    write_file(path(".ssh/conf.d/a.conf"), "Host office-* !office-b\n\thostname \"forge.example\" # main\n");
    let cases = [
        ("forge:acme/api", "a", true),
        ("office:acme/api", "work/b", true),
        ("office:acme/api", "c", false),
        ("git@office-b:acme/api", "d", false),
        ("git@matched:acme/api", "e", true),
        ("ssh://forge/acme/api", "f", true),
        ("git@second-server:acme/api", "g", false),
    ];
    for (url, directory, expected) in cases {
        assert_eq!(
            can_read_port_memory(&fixture, &clone_with_origin(&fixture, url, directory)),
            expected,
            "{url} in {directory}"
        );
    }
}

#[test]
fn ssh_ports_are_different_servers_and_https_joins_only_an_unambiguous_one() {
    let fixture = VaultFixture::new();
    let clone_at = |port: u16| {
        clone_with_origin(&fixture, &format!("ssh://forge.example:{port}/acme/api"), &format!("p{port}"))
    };
    fixture.create_agent_scope(&clone_at(2221)).add_memory(PORT);
    let https_clone = clone_with_origin(&fixture, HTTPS, "https");
    assert!(can_read_port_memory(&fixture, &https_clone));
    let second = clone_at(2222);
    fixture.create_agent_scope(&second).add_memory(FREEZE);
    assert_eq!(fixture.create_agent_scope(&second).list_texts(), [FREEZE]);
    assert!(fixture.create_agent_scope(&https_clone).list_texts().is_empty());
    assert!(get_suggestion(&fixture.create_agent_scope(&https_clone)).contains("memvault project link"));
}

#[test]
fn a_directory_of_projects_does_not_enclose_them() {
    let cases: [(&[&str], &str, bool); 14] = [
        (&["h/todo.xlsx", "h/backup.sh"], "h/alpha", false),
        (&["i/scripts/backup.sh"], "i/alpha", false),
        (&["j/package.json", "j/beta/.git/HEAD"], "j/alpha", false),
        (&[], "repos/docs", false),
        (&["work/Makefile"], "work/docs", true),
        (&["thesis/thesis.tex"], "thesis/appendix", true),
        (&[], "a/alpha", false),
        (&[], "b/src/deep", true),
        (&["code/setup.sh"], "code/alpha", false),
        (&["c/notes.txt"], "c/alpha", false),
        (&["d/setup.sh", "d/beta/go.mod"], "d/alpha", false),
        (&["e/src/alpha/go.mod"], "e/src/alpha", false),
        (&["f/main.tex"], "f/appendix", true),
        (&["g/package.json", "g/web/package.json"], "g/web", true),
    ];
    let fixture = VaultFixture::new();
    for (files, path, expected) in cases {
        let subdirectory = fixture.environment.create_directory(path);
        files.iter().for_each(|file| write_file(fixture.environment.home.join(file), ""));
        fixture
            .create_agent_scope(&fixture.environment.create_directory(path.split('/').next().unwrap()))
            .add_memory(PORT);
        assert_eq!(can_read_port_memory(&fixture, &subdirectory), expected, "{path}");
        assert_eq!(
            get_suggestion(&fixture.create_agent_scope(&subdirectory)).contains("enclosing"),
            !expected,
            "{path}"
        );
    }
    fixture.vault.set_project_off(fixture.vault.get_project_by_name("code").unwrap().id, true).unwrap();
    assert_fails!(
        fixture.create_agent_scope(&fixture.environment.create_directory("code/alpha")).remember(FREEZE),
        Error::ProjectAccessDenied { .. }
    );
}

#[test]
fn link_is_suggested_for_copy_but_not_for_unrelated_directory_with_same_name() {
    let fixture = VaultFixture::new();
    write_file(fixture.environment.home.join("budget/2026.csv"), "");
    for original in [fixture.environment.project.clone(), fixture.environment.create_directory("budget")] {
        let id = fixture.create_agent_scope(&original).remember(PORT).unwrap().project_id.unwrap();
        let duplicate = fixture.environment.create_directory("copies").join(original.file_name().unwrap());
        copy_directory(&fixture, &original, &duplicate);
        assert!(
            get_suggestion(&fixture.create_agent_scope(&duplicate)).contains(&format!("project link {id}"))
        );
        assert_eq!(get_suggestion(&fixture.create_agent_scope(&original)), "");
    }
    for unrelated in [
        fixture.environment.create_repository("other/shop"),
        fixture.environment.create_directory("other/budget"),
    ] {
        assert_eq!(get_suggestion(&fixture.create_agent_scope(&unrelated)), "");
    }
}

#[test]
fn a_removed_worktree_is_traced_to_its_project() {
    let fixture = VaultFixture::new();
    let (environment, worktree) = (&fixture.environment, fixture.environment.home.join("elsewhere"));
    environment.run_git(&environment.project, &["worktree", "add", "--quiet", "../elsewhere"]);
    let id = fixture.agent.remember(PORT).unwrap().project_id;
    environment.run_git(&environment.project, &["worktree", "remove", "../elsewhere"]);
    fixture.agent.add_memory(FREEZE);
    let find_id = |path: &Path| fixture.vault.find_project_by_path(path).unwrap().map(|project| project.id);
    assert_eq!((find_id(&worktree.join("src")), find_id(&environment.home)), (id, None));
}

#[test]
fn a_host_name_is_case_insensitive() {
    let fixture = VaultFixture::new();
    let id = fixture.agent.remember(FREEZE).unwrap().project_id.unwrap();
    fixture.vault.set_project_hosts(id, &to_strings(&["myagent"])).unwrap();
    fixture.vault.create_group("ops").unwrap();
    let binding = GroupBinding { project: None, host: Some("MYAGENT".into()), access: AccessLevel::Read };
    fixture.vault.bind_group("ops", binding).unwrap();
    fixture.user.add_memory(NewMemory { group: Some("ops".into()), ..PORT.into() });
    let agent =
        fixture.vault.scope(Launch { host: Some("MyAgent".into()), ..fixture.agent.get_launch().clone() });
    assert_eq!(agent.list_texts(), [PORT, FREEZE]);

    let turn =
        memcore::history::NewTurn { session: "one".into(), text: "Dunes move.".into(), ..Default::default() };
    agent.get_history().record_turns([turn]).unwrap();
    assert_eq!(agent.get_history().list_sessions(1).unwrap().len(), 1);
}
