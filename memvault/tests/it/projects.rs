//! Tests `memvault project` and its effect on the other interfaces.

use serde_json::json;
use testkit::{TestEnvironment, find_files_containing, run_command};

use crate::collect_field;

const FACT: &str = "settleLedger() must run before the payout export.";

/// Returns the output of Claude Code's prompt hook for a prompt about [`FACT`].
fn run_prompt_hook(environment: &TestEnvironment, session: &str) -> String {
    let payload = json!({"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": environment.project, "prompt": "who calls settleLedger?"});
    run_command(
        &mut environment.build_command("memhooks", &["run", "claude", "UserPromptSubmit"]),
        payload.to_string(),
    )
    .assert_success()
}

#[test]
fn linked_projects_share_their_memories_both_ways() {
    let environment = TestEnvironment::without_model();
    let fork = environment.create_repository("fork");
    environment.add_memory(FACT, &[]);
    environment.run_json_in(&fork, &["add", "The fork builds with musl."]);
    assert_eq!(environment.run_json(&["project", "list"])["projects"].as_array().unwrap().len(), 2);

    environment.run_program("memvault", &["project", "link", "fork"]).assert_success();
    assert_eq!(
        collect_field(&environment.run_json(&["list"]), "text"),
        collect_field(&environment.run_json_in(&fork, &["list"]), "text")
    );
    assert_eq!(collect_field(&environment.run_json(&["list"]), "text").len(), 2);
    assert_eq!(environment.run_json_in(&fork, &["add", FACT])["outcome"], "duplicate");
}

#[test]
fn project_restrictions_apply_to_running_agents() {
    let environment = TestEnvironment::without_model();
    environment.add_memory(FACT, &[]);
    let (mut claude, mut codex) =
        (environment.start_mcp(&["--agent", "claude"]), environment.start_mcp(&["--agent", "codex"]));
    let query = json!({"query": "settleLedger"});
    assert!(
        claude.call_tool("memory_search", query.clone()).contains(FACT)
            && run_prompt_hook(&environment, "one").contains("payout")
    );

    environment.run_program("memvault", &["project", "hosts", "codex"]).assert_success();
    assert!(claude.call_expecting_error("memory_search", query.clone()).contains("turned memory off"));
    claude.call_expecting_error("remember", json!({"content": "Written while shut out."}));
    assert!(!run_prompt_hook(&environment, "two").contains("payout"));
    assert!(codex.call_tool("memory_search", query.clone()).contains(FACT));

    environment.run_program("memvault", &["project", "off"]).assert_success();
    codex.call_expecting_error("memory_search", query.clone());
    environment.run_program("memvault", &["project", "on"]).assert_success();
    environment.run_program("memvault", &["project", "hosts", "--all"]).assert_success();
    assert!(claude.call_tool("memory_search", query).contains(FACT));
    assert!(
        environment
            .run_program("memvault", &["project", "hosts", "cluade"])
            .assert_exit_code(2)
            .contains("claude")
    );
}

#[test]
fn forgetting_a_project_erases_its_memories_and_receipts_and_no_others() {
    let environment = TestEnvironment::without_model();
    let other = environment.create_repository("other");
    environment.add_memory(FACT, &[]);
    environment.run_json_in(&other, &["add", "The other project uses Gradle."]);
    run_prompt_hook(&environment, "session-to-forget");
    assert_eq!(find_files_containing(&environment.vault, "session-to-forget").len(), 1);

    assert!(
        environment.run_program("memvault", &["project", "forget"]).assert_exit_code(2).contains("--yes")
    );
    assert_eq!(environment.run_json(&["project", "forget", "shop", "--yes"])["purged"], 1);
    for trace in ["settleLedger", "session-to-forget"] {
        assert_eq!(find_files_containing(&environment.vault, trace), Vec::<std::path::PathBuf>::new());
    }
    assert_eq!(
        collect_field(&environment.run_json_in(&other, &["list"]), "text"),
        ["The other project uses Gradle."]
    );
}

#[test]
fn a_changed_remote_keeps_the_project_and_its_limits() {
    let environment = TestEnvironment::without_model();
    environment
        .run_git(&environment.project, &["remote", "add", "origin", "git@forge.example:acme/shop.git"]);
    environment.add_memory(FACT, &[]);
    environment
        .run_git(&environment.project, &["remote", "set-url", "origin", "git@forge.example:acme/store.git"]);
    assert!(run_prompt_hook(&environment, "one").contains("payout"));
    environment.run_program("memvault", &["project", "off"]).assert_success();
    environment
        .run_git(&environment.project, &["remote", "set-url", "origin", "git@forge.example:zoe/store.git"]);
    assert!(!run_prompt_hook(&environment, "two").contains("payout"));
    assert_eq!(collect_field(&environment.run_json(&["list"]), "text"), [FACT]);
    assert_eq!(environment.run_json(&["project", "list"])["projects"].as_array().unwrap().len(), 1);
    assert_eq!(environment.run_program("memvault", &["status"]).stderr, "");
}

#[test]
fn file_paths_are_relative_to_project_root() {
    let environment = TestEnvironment::without_model();
    std::fs::write(environment.project.join("Makefile"), "").unwrap();
    environment.run_json_in(
        &environment.create_directory("shop/docs"),
        &["add", FACT, "--file", "../Makefile", "--file", "new.rs"],
    );
    assert_eq!(environment.run_json(&["list"])["results"][0]["files"], json!(["Makefile", "new.rs"]));
}

#[test]
fn link_command_is_suggested_for_a_copied_project() {
    let environment = TestEnvironment::without_model();
    environment.add_memory(FACT, &[]);
    run_command(environment.build_isolated_command("cp").args(["-R", ".", "../copy"]), "").assert_success();
    let copy = environment.home.join("copy");
    let note = run_command(environment.build_command("memvault", &["list"]).current_dir(&copy), "").stderr;
    let command = note.split('`').nth(1).unwrap();

    let start = |session: &str| {
        let payload =
            json!({"session_id": session, "transcript_path": "/t", "cwd": copy, "source": "startup"});
        run_command(
            &mut environment.build_command("memhooks", &["run", "claude", "SessionStart"]),
            payload.to_string(),
        )
    };
    assert!(start("one").parse_json()["systemMessage"].as_str().unwrap().contains(command));
    environment.run_json_in(&copy, &command.split(' ').skip(1).collect::<Vec<_>>());
    let output = start("two").assert_success();
    assert!(output.contains("payout") && !output.contains("project link"), "{output}");
}

#[cfg(target_os = "linux")]
#[test]
fn unreadable_file_is_not_reported_as_deleted() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    for locked_path in ["config/settings.toml", "config"] {
        let environment = TestEnvironment::without_model();
        std::fs::write(environment.create_directory("shop/config").join("settings.toml"), "retries = 3")
            .unwrap();
        environment.add_memory(FACT, &["--file", "config/settings.toml"]);
        let set_mode = |mode| {
            std::fs::set_permissions(environment.project.join(locked_path), PermissionsExt::from_mode(mode))
        };
        set_mode(0o000).unwrap();
        // File modes apply to the superuser only without its capabilities.
        let is_root = environment.root.metadata().unwrap().uid() == 0;
        let launcher: &[&str] =
            if is_root { &["setpriv", "--bounding-set=-all", "--inh-caps=-all"] } else { &["env"] };
        let review =
            run_command(&mut environment.build_wrapped_command(launcher, "memvault", &["review"]), "")
                .assert_success();
        set_mode(0o700).unwrap();
        assert!(review.contains("settings.toml unreadable") && !review.contains("deletes"), "{review}");
    }
}

#[test]
fn a_command_that_fails_on_an_unknown_name_registers_no_project() {
    let environment = TestEnvironment::without_model();
    for [command, subcommand] in [["project", "link"], ["group", "bind"], ["group", "unbind"]] {
        environment.run_program("memvault", &[command, subcommand, "nosuch"]).assert_exit_code(1);
        assert_eq!(
            environment.run_json(&["project", "list"])["projects"],
            json!([]),
            "{command} {subcommand}"
        );
    }
    environment.run_program("memvault", &["project", "link", ".", "nosuch"]).assert_exit_code(1);
    assert_eq!(environment.run_json(&["project", "list"])["projects"], json!([]));
}
