//! Erased text is in no vault file, even with running servers and later imports.

use serde_json::json;
use testkit::{TestEnvironment, find_files_containing, read_segment_files, run_command};

use crate::{add_history_turns, collect_field, import_json_lines};

const SENSITIVE_TEXT: &str = "The quokka account is in arrears";

#[test]
fn every_erasure_command_cleans_all_files_while_servers_run() {
    let environment = TestEnvironment::without_model();
    let mut servers = [environment.start_mcp(&[]), environment.start_mcp(&[])];
    let filler = || (0..60).map(|number| format!("filler{number}"));
    for method in ["purge", "history", "forget"] {
        import_json_lines(&environment, &["import"], filler().map(|text| json!({"text": text})));
        let sensitive_text = format!("{SENSITIVE_TEXT} since {method}");
        let id =
            if method == "history" { String::new() } else { environment.add_memory(&sensitive_text, &[]) };
        add_history_turns(&environment, method, filler().chain([format!("I see: {sensitive_text}.")]));
        // The prompt hook stores the sentence of a persistent request.
        let prompt = format!("From now on, remember that {sensitive_text}.");
        let payload = json!({"session_id": method, "cwd": environment.project, "prompt": prompt});
        run_command(
            &mut environment.build_command("memhooks", &["run", "claude", "UserPromptSubmit"]),
            payload.to_string(),
        )
        .assert_success();
        assert!(!find_files_containing(&environment.vault.join("handoffs"), "quokka").is_empty());
        // Simulates the leftovers of a killed restore.
        std::fs::create_dir_all(environment.vault.join("restoring")).unwrap();
        std::fs::copy(environment.vault.join("history/vault.redb"), environment.vault.join("restoring/copy"))
            .unwrap();
        servers[0].call_tool("remember", json!({"content": method}));
        assert!(servers[1].call_tool("history_search", json!({"query": "quokka"})).contains("arrears"));
        environment.run_json(&["check", "--repair"]);
        let affected_directory = environment.vault.join(if method == "history" { "history" } else { "" });
        let segments_before = read_segment_files(&affected_directory);

        environment.run_json(&match method {
            "purge" => vec!["delete", &id, "--purge"],
            "history" => vec!["history", "delete", method, "--yes"],
            _ => vec!["project", "forget", "--yes"],
        });
        assert_eq!(
            find_files_containing(&environment.vault, "quokka"),
            [""; 0].map(std::path::PathBuf::from),
            "{method}"
        );
        assert!(
            !segments_before.is_empty()
                && segments_before.is_disjoint(&read_segment_files(&affected_directory)),
            "{method}"
        );
        for server in &mut servers {
            for tool in ["memory_search", "history_search"] {
                assert!(!server.call_tool(tool, json!({"query": "quokka"})).contains("arrears"));
            }
            server.call_tool("remember", json!({"content": format!("after{method}")}));
        }
        environment.run_json(&["check"]);
    }
}

#[test]
fn import_after_purge_redacts_the_purged_text() {
    let environment = TestEnvironment::without_model();
    environment.run_json(&["delete", &environment.add_memory(&format!("{SENSITIVE_TEXT}."), &[]), "--purge"]);
    add_history_turns(
        &environment,
        "monday",
        [format!("Note that {}, and bill them.", SENSITIVE_TEXT.to_lowercase())],
    );
    assert!(find_files_containing(&environment.vault, "quokka").is_empty());
    assert_eq!(
        collect_field(&environment.run_json(&["history", "search", "bill"]), "text"),
        ["Note that [purged], and bill them."]
    );
}

#[test]
fn a_purge_removes_rendered_copies_from_every_checkout_and_from_user_files() {
    let environment = TestEnvironment::without_model();
    let rules_file = environment.project.join("AGENTS.md");
    std::fs::write(&rules_file, "Mine.\n").unwrap();
    environment.add_memory("Deploys freeze on Fridays.", &[]);
    let shared_id = environment.add_memory(SENSITIVE_TEXT, &["--tag", "quokka"]);
    let personal_id = environment.add_memory("Call the quokka sanctuary first.", &["--personal", "--always"]);
    let worktree = environment.create_directory("worktree");
    environment.run_git(&environment.project, &["worktree", "add", "--detach", worktree.to_str().unwrap()]);
    for directory in [&worktree, &environment.project] {
        run_command(environment.build_command("memrules", &["render", "codex"]).current_dir(directory), "")
            .assert_success();
    }

    for (id, file_count) in [(shared_id, 2), (personal_id, 1)] {
        let report = environment.run_json(&["delete", &id, "--purge"]);
        assert_eq!(report["cleaned_files"].as_array().unwrap().len(), file_count, "{report}");
    }
    assert_eq!(find_files_containing(&environment.home, "quokka"), [""; 0].map(std::path::PathBuf::from));
    assert!(std::fs::read_to_string(&rules_file).unwrap().contains("Fridays"));
    environment.run_program("memrules", &["render", "--check"]).assert_success();

    environment.run_json(&["project", "forget", "--yes"]);
    assert_eq!(std::fs::read_to_string(&rules_file).unwrap(), "Mine.\n");
    assert!(find_files_containing(&worktree, "Fridays").is_empty());
}

#[test]
fn a_purge_names_each_copy_that_it_does_not_change() {
    let environment = TestEnvironment::without_model();
    environment.add_memory("Deploys freeze on Fridays.", &[]);
    let earlier_backup = environment.run_json(&["backup", "create"])["path"].as_str().unwrap().to_owned();
    let id = environment.add_memory(SENSITIVE_TEXT, &[]);
    let later_backup = environment.run_json(&["backup", "create"])["path"].as_str().unwrap().to_owned();
    let via_directory = environment.create_directory("usb");
    for options in [&[][..], &["--via", via_directory.to_str().unwrap()]] {
        environment.run_json(&[&["sync", "init"], options].concat());
        environment.run_json(&[&["sync", "--yes"], options].concat());
    }
    environment.run_git(&environment.project, &["add", "."]);
    environment.run_git(&environment.project, &["commit", "-m", "Share memories"]);
    let turn = json!({"key": "1", "session": "monday", "text": SENSITIVE_TEXT}).to_string();
    run_command(
        environment
            .build_command("memvault", &["history", "import", "-"])
            .current_dir(environment.create_repository("billing")),
        turn,
    )
    .assert_success();

    let notes = environment.run_program("memvault", &["delete", &id, "--purge"]).stderr;
    assert!(!notes.contains(&earlier_backup) && notes.contains("project billing quotes it"), "{notes}");
    for notes in [notes, environment.run_program("memvault", &["project", "forget", "--yes"]).stderr] {
        for expected in [&*later_backup, ".memvault", "usb", "the git history of", "transcripts"] {
            assert!(notes.contains(expected), "{expected}: {notes}");
        }
    }
}
