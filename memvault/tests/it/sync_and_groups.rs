//! Tests `sync` and `group`, including their effect on hooks and the MCP server.

use std::fs;

use serde_json::json;
use testkit::{TestEnvironment, run_command};

use crate::collect_field;

const MEMORY_TEXT: &str = "Deploys freeze on Fridays.";

/// Returns an environment that has shared one memory, and another with a clone of its repository.
fn create_origin_and_clone() -> (TestEnvironment, TestEnvironment) {
    let (zoe, mut ravi) = (TestEnvironment::without_model(), TestEnvironment::without_model());
    zoe.add_memory(MEMORY_TEXT, &[]);
    zoe.run_program("memvault", &["sync", "init", "--name", "Zoe"]).assert_success();
    sync_and_commit(&zoe);
    ravi.run_git(&ravi.home, &["clone", "--quiet", zoe.project.to_str().unwrap(), "clone"]);
    ravi.project = ravi.home.join("clone");
    (zoe, ravi)
}

fn sync_and_commit(environment: &TestEnvironment) {
    environment.run_program("memvault", &["sync", "--yes"]).assert_success();
    environment.run_git(&environment.project, &["add", "--all"]);
    environment.run_git(&environment.project, &["commit", "--quiet", "--message", "Share memories"]);
}

fn start_session(environment: &TestEnvironment, session: &str) -> String {
    let payload = json!({"session_id": session, "transcript_path": "/t", "cwd": environment.project, "source": "startup"});
    run_command(
        &mut environment.build_command("memhooks", &["run", "claude", "SessionStart"]),
        payload.to_string(),
    )
    .assert_success()
}

#[test]
fn sync_requires_init_and_export_requires_confirmation() {
    let environment = TestEnvironment::without_model();
    environment.add_memory(MEMORY_TEXT, &[]);
    for arguments in
        [&["sync", "--yes"][..], &["sync", "status"], &["sync", "import"], &["sync", "export", "--yes"]]
    {
        assert!(
            environment.run_program("memvault", arguments).assert_exit_code(1).contains("memvault sync init")
        );
    }
    environment.run_program("memvault", &["sync", "init", "--dry-run"]).assert_success();
    assert_eq!(environment.run_git(&environment.project, &["status", "--porcelain"]), "");

    environment.run_program("memvault", &["sync", "init"]).assert_success();
    let is_exported =
        || !testkit::find_files_containing(&environment.project.join(".memvault"), MEMORY_TEXT).is_empty();
    assert!(
        environment
            .run_program("memvault", &["sync", "--dry-run", "--yes"])
            .assert_success()
            .contains(MEMORY_TEXT)
    );
    let unanswered = environment.run_program("memvault", &["sync"]);
    assert!(
        unanswered.stdout.contains(MEMORY_TEXT)
            && unanswered.assert_exit_code(1).contains("--yes")
            && !is_exported()
    );
    run_command(&mut environment.build_command("memvault", &["sync", "export"]), "y\n").assert_success();
    assert!(is_exported());
}

#[test]
fn status_lists_pending_changes_and_corrupt_file_blocks_export() {
    let (_zoe, ravi) = create_origin_and_clone();
    ravi.run_program("memvault", &["sync", "init"]).assert_success();
    ravi.add_memory("Dunes move.", &[]);
    let status = &ravi.run_json(&["sync", "status"])["folders"][0];
    assert_eq!(status["incoming"]["changes"][0]["author"], "Zoe");
    assert_eq!(status["outgoing"]["changes"][0]["text"], "Dunes move.");

    let damaged = ravi.project.join(".memvault/changes/h/k3v9x0q2mh-t81d5c0wzr.json");
    fs::create_dir_all(damaged.parent().unwrap()).unwrap();
    fs::write(&damaged, "{").unwrap();
    assert!(
        ravi.run_program("memvault", &["sync", "--yes"])
            .assert_exit_code(1)
            .contains(damaged.to_str().unwrap())
    );
    assert!(collect_field(&ravi.run_json(&["list"]), "text").contains(&MEMORY_TEXT));
    assert!(testkit::find_files_containing(&ravi.project.join(".memvault"), "Dunes").is_empty());
}

#[test]
fn the_hook_imports_only_once_agreed_and_only_on_the_default_branch() {
    let (zoe, ravi) = create_origin_and_clone();
    let git = |args: &[&str]| ravi.run_git(&ravi.project, args);
    let first = start_session(&ravi, "1");
    assert!(first.contains("memvault sync init") && !first.contains(MEMORY_TEXT), "{first}");
    ravi.run_program("memvault", &["sync", "init"]).assert_success();
    assert!(start_session(&ravi, "2").contains(MEMORY_TEXT));

    zoe.add_memory("Dunes move.", &[]);
    sync_and_commit(&zoe);
    git(&["fetch", "--quiet"]);
    for checkout in [
        &["switch", "--quiet", "--create", "stranger", "origin/main"][..],
        &["switch", "--quiet", "--detach"],
    ] {
        git(checkout);
        assert!(!start_session(&ravi, "3").contains("Dunes"));
    }
    git(&["switch", "--quiet", "main"]);
    git(&["pull", "--quiet"]);
    ravi.add_memory("Cedar is third.", &[]);
    assert!(start_session(&ravi, "4").contains("Dunes move."));
    assert_eq!(git(&["status", "--porcelain"]), "");

    ravi.run_program("memvault", &["sync", "undo"]).assert_success();
    assert!(!start_session(&ravi, "5").contains("Dunes"));
}

#[test]
fn via_syncs_selected_space_without_changing_the_repository() {
    let (laptop, desktop) = (TestEnvironment::without_model(), TestEnvironment::without_model());
    let private = laptop.create_directory("private");
    laptop.add_memory(MEMORY_TEXT, &["--personal"]);
    laptop.add_memory("Dunes move.", &[]);
    for environment in [&laptop, &desktop] {
        let via = ["sync", "--via", private.to_str().unwrap()];
        environment.run_program("memvault", &via).assert_exit_code(1);
        environment
            .run_program("memvault", &[&via[..], &["init", "--space", "personal"]].concat())
            .assert_success();
        environment.run_program("memvault", &[&via[..], &["--yes"]].concat()).assert_success();
        assert_eq!(environment.run_git(&environment.project, &["status", "--porcelain"]), "");
    }
    assert_eq!(collect_field(&desktop.run_json(&["list", "--space", "personal"]), "text"), [MEMORY_TEXT]);
    assert!(testkit::find_files_containing(&private, "Dunes").is_empty());
}

#[test]
fn a_group_is_shared_by_the_projects_that_are_bound_to_it() {
    let environment = TestEnvironment::without_model();
    let blog = environment.create_repository("blog");
    environment.run_json(&["group", "create", "ops"]);
    environment.add_memory(MEMORY_TEXT, &["--group", "ops"]);
    environment.run_json(&["move", &environment.add_memory("Dunes move.", &[]), "--to", "group:ops"]);
    assert!(collect_field(&environment.run_json_in(&blog, &["list"]), "text").is_empty());
    environment.run_json_in(&blog, &["group", "bind", "ops"]);
    assert_eq!(collect_field(&environment.run_json_in(&blog, &["list"]), "group"), ["ops", "ops"]);
    assert!(
        environment
            .run_program("memvault", &["group", "list"])
            .assert_success()
            .contains("every agent in project blog, to read")
    );
}

#[test]
fn model_writes_to_group_only_after_user_approves_binding() {
    let environment = TestEnvironment::without_model();
    environment.run_json(&["group", "create", "ops"]);
    let mut server = environment.start_mcp(&["--toolsets", "core,curate"]);
    let note = json!({"content": MEMORY_TEXT, "group": "ops"});
    server.call_tool("binding_request", json!({"group": "ops", "access": "write"}));
    assert!(server.call_tool("binding_list", json!({})).contains("waits for the user"));
    server.call_expecting_error("remember", note.clone());

    environment.run_json(&["review", "approve", collect_field(&environment.run_json(&["review"]), "id")[0]]);
    assert_eq!(server.call_tool("binding_list", json!({})), "- ops: may write");
    assert!(server.call_tool("remember", note).contains("in group ops"));
}

#[test]
fn a_session_log_loads_the_same_after_a_pull() {
    let (zoe, ravi) = create_origin_and_clone();
    zoe.run_json(&["block", "create", "billing", "Invoices"]);
    let mut save = zoe.build_command("memvault", &["session", "save", "retries", "--block", "billing"]);
    run_command(&mut save, "✓ Three retries\n! Clocks drift\n").assert_success();
    sync_and_commit(&zoe);
    ravi.run_git(&ravi.project, &["pull", "--quiet"]);
    ravi.run_json(&["sync", "init"]);
    ravi.run_json(&["sync", "import"]);
    let [origin_logs, clone_logs] = [&zoe, &ravi]
        .map(|environment| environment.run_program("memvault", &["session", "load"]).assert_success());
    assert!(clone_logs.contains("Clocks drift") && clone_logs == origin_logs, "{clone_logs}{origin_logs}");
}

#[test]
fn a_cleared_session_imports_and_so_does_the_first_prompt_of_a_host_without_a_start() {
    for (host, event) in
        [("claude", "SessionStart"), ("opencode", "chat.message"), ("windsurf", "pre_user_prompt")]
    {
        let (_zoe, ravi) = create_origin_and_clone();
        ravi.run_program("memvault", &["sync", "init"]).assert_success();
        let payload = json!({"session_id": "1", "cwd": ravi.project, "source": "clear", "prompt": "hello"});
        run_command(&mut ravi.build_command("memhooks", &["run", host, event]), payload.to_string())
            .assert_success();
        assert_eq!(collect_field(&ravi.run_json(&["list"]), "text"), [MEMORY_TEXT], "{host}");
    }
}

#[test]
fn making_a_shared_memory_local_names_the_command_that_withdraws_the_teams_copy() {
    let (zoe, ravi) = create_origin_and_clone();
    ravi.run_program("memvault", &["sync", "init"]).assert_success();
    ravi.run_program("memvault", &["sync", "import"]).assert_success();
    let id = collect_field(&zoe.run_json(&["list"]), "id")[0].to_owned();
    assert!(
        zoe.run_program("memvault", &["sync", "withdraw", &id, "--yes"])
            .assert_exit_code(1)
            .contains("memvault delete")
    );

    let note = zoe.run_program("memvault", &["move", &id, "--to", "local"]).stderr;
    assert!(note.contains("the team still has") && note.contains(MEMORY_TEXT), "{note}");
    let command: Vec<&str> = note.split('`').nth(1).unwrap().split(' ').skip(1).chain(["--yes"]).collect();
    assert!(zoe.run_program("memvault", &command).assert_success().contains("Wrote 1 file"));
    sync_and_commit(&zoe);
    ravi.run_git(&ravi.project, &["pull", "--quiet"]);
    start_session(&ravi, "one");
    assert_eq!(
        [&ravi, &zoe].map(|environment| collect_field(&environment.run_json(&["list"]), "text").len()),
        [0, 1]
    );
}

#[test]
fn same_name_project_is_joined_only_by_the_suggested_command() {
    let (laptop, desktop) = (TestEnvironment::without_model(), TestEnvironment::without_model());
    let via = laptop.create_directory("private").to_str().unwrap().to_owned();
    let [first, second] = [laptop.create_directory("notes"), desktop.create_directory("archive/notes")];
    laptop.run_json_in(&first, &["add", MEMORY_TEXT]);
    laptop.run_json_in(&first, &["sync", "init", "--via", &via]);
    laptop.run_json_in(&first, &["sync", "--via", &via, "--yes"]);

    let note = run_command(
        desktop.build_command("memvault", &["sync", "init", "--via", &via]).current_dir(&second),
        "",
    )
    .stderr;
    let count_after_sync = || {
        desktop.run_json_in(&second, &["sync", "--via", &via, "--yes"]);
        collect_field(&desktop.run_json_in(&second, &["list"]), "text").len()
    };
    assert_eq!(count_after_sync(), 0);
    desktop.run_json_in(&second, &note.split('`').nth(1).unwrap().split(' ').skip(1).collect::<Vec<_>>());
    assert_eq!(count_after_sync(), 1);
}
