//! Tests the output and errors of the common commands.

use serde_json::json;
use testkit::{TestEnvironment, run_command};

use crate::collect_field;

#[test]
fn search_matches_paraphrase_and_not_unrelated_query() {
    let environment = TestEnvironment::new();
    let id = environment
        .add_memory("Uploads are limited to 25 MB, because the proxy buffers them in memory.", &[]);
    environment.add_memory("Release notes are written by whoever tags the release.", &[]);

    assert_eq!(
        collect_field(&environment.run_json(&["search", "how big can an attached file be?"]), "id"),
        [&id]
    );
    assert_eq!(environment.run_json(&["search", "a recipe for banana bread"])["results"], json!([]));
    assert_eq!(
        collect_field(&environment.run_json(&["search", "a recipe for banana bread", "--no-gate"]), "id")
            .len(),
        2
    );
}

#[test]
fn a_memory_is_added_edited_superseded_deleted_and_restored() {
    let environment = TestEnvironment::new();
    let added =
        environment.run_json(&["add", "Deploys go out on Tuesdays.", "--kind", "Decision", "--tag", "Ops"]);
    let old = added["id"].as_str().unwrap();
    assert_eq!((&added["outcome"], &added["related"]), (&json!("added"), &json!([])));
    assert_eq!(environment.run_json(&["add", "deploys go out on  Tuesdays"])["outcome"], "duplicate");
    assert_eq!(
        environment.run_json(&["edit", old, "Deploys go out on Tuesday mornings."])["outcome"],
        "updated"
    );

    let superseded =
        environment.run_json(&["supersede", old, "Every merge is deployed.", "--reason", "we have canaries"]);
    let new = superseded["id"].as_str().unwrap();
    assert_eq!((&superseded["outcome"], &superseded["related"]), (&json!("superseded"), &json!([old])));
    assert_eq!(
        collect_field(&environment.run_json(&["list", "--tag", "ops", "--kind", "decision"]), "id"),
        [new]
    );
    let shown = environment.run_program("memvault", &["show", old]).assert_success();
    for expected in ["superseded", new, "we have canaries", "Deploys go out on Tuesdays."] {
        assert!(shown.contains(expected), "{shown}");
    }

    environment.run_program("memvault", &["delete", new]).assert_success();
    assert_eq!(environment.run_json(&["list"])["results"], json!([]));
    assert_eq!(collect_field(&environment.run_json(&["list", "--status", "deleted"]), "id"), [new]);
    environment.run_program("memvault", &["restore", new]).assert_success();
    assert_eq!(collect_field(&environment.run_json(&["list"]), "id"), [new]);
    assert_eq!(environment.run_json(&["delete", new, "--purge"])["restored"], json!([old]));
}

#[test]
fn unfiled_memory_is_reported_and_can_be_moved_to_a_project() {
    let environment = TestEnvironment::without_model();
    let output = run_command(
        environment
            .build_command("memvault", &["add", "The wiki is read-only now."])
            .current_dir(&environment.home),
        "",
    );
    assert!(output.stdout.contains("unfiled") && output.stderr.contains("--to project"), "{output:?}");
    assert_eq!(environment.run_json(&["list"])["results"], json!([]));

    let unfiled = environment.run_json(&["list", "--space", "unfiled"]);
    environment
        .run_program("memvault", &["move", collect_field(&unfiled, "id")[0], "--to", "project"])
        .assert_success();
    assert_eq!(collect_field(&environment.run_json(&["list"]), "text"), ["The wiki is read-only now."]);
}

#[test]
fn context_lists_rules_then_relevant_memories() {
    let environment = TestEnvironment::new();
    let gotcha =
        environment.add_memory("refreshLedger() deadlocks unless the account row is locked first.", &[]);
    environment.add_memory("The marketing site is built with Eleventy.", &[]);
    let rule = environment.add_memory("Answer in British English.", &["--always", "--personal"]);

    let context = environment.run_json(&["context", "call refreshLedger from the nightly job"]);
    assert_eq!(collect_field(&context, "id"), [&rule, &gotcha]);
    assert_eq!(collect_field(&environment.run_json(&["context", "ok, go on"]), "id"), [&rule]);
}

#[test]
fn review_lists_a_conflict_once_and_resolves_it() {
    let environment = TestEnvironment::new();
    let old = environment.add_memory("The queue keeps jobs for 7 days.", &[]);
    let new = environment.add_memory("The queue keeps jobs for 14 days.", &[]);
    let pending = environment.run_json(&["review"]);
    assert_eq!(
        (collect_field(&pending, "id"), collect_field(&pending, "concern")),
        (vec![&*new], vec!["conflict"])
    );
    assert!(environment.run_program("memvault", &["review"]).assert_success().contains(&old));

    environment.run_program("memvault", &["review", "approve", &new]).assert_success();
    assert_eq!(collect_field(&environment.run_json(&["list"]), "id"), [&new]);
    assert_eq!(environment.run_program("memvault", &["review"]).assert_success(), "Nothing waits for you.\n");
}

#[test]
fn offline_falls_back_to_keywords_and_embeds_later() {
    let offline = TestEnvironment::without_model();
    let added = offline
        .run_program("memvault", &["add", "Uploads are limited to 25 MB, because the proxy buffers them."]);
    assert!(
        added.stderr.contains("keyword alone") && added.stderr.contains("memvault model fetch"),
        "{added:?}"
    );
    assert_eq!(collect_field(&offline.run_json(&["search", "proxy uploads"]), "id").len(), 1);
    assert!(
        offline
            .run_program("memvault", &["search", "uploads", "--mode", "semantic"])
            .assert_exit_code(1)
            .contains("not installed")
    );
    assert!(
        offline.run_program("memvault", &["model", "fetch"]).assert_exit_code(1).contains("HF_HUB_OFFLINE")
    );
    let model = &offline.run_json(&["status"])["model"];
    assert_eq!((&model["ready"], &model["waiting"]), (&json!(false), &json!(1)));

    let models = testkit::get_models_directory().to_str().unwrap();
    let found = offline.run_json(&[
        "search",
        "how big can an attached file be?",
        "--mode",
        "semantic",
        "--models",
        models,
    ]);
    assert_eq!(collect_field(&found, "id").len(), 1);
}

#[test]
fn invalid_input_is_reported_with_a_hint() {
    let environment = TestEnvironment::without_model();
    let cases: [(&[&str], i32, &str); 8] = [
        (&["add", " \n"], 1, "the text is empty"),
        (&["add", "x", "--kind", "opinion"], 2, "gotcha"),
        (&["add", "x", "--priority", "3"], 2, "add --always"),
        (&["show", "k3v9x0q2mh"], 1, "no memory has the id k3v9x0q2mh"),
        (&["delete", "12"], 1, "hint: `memvault list`"),
        (&["list", "--since", "01/02/2026"], 2, "is not a time"),
        (&["list", "--workspace", "shpo"], 2, "shpo is not a directory"),
        (&["import", "missing.jsonl"], 1, "missing.jsonl"),
    ];
    for (args, code, expected) in cases {
        let stderr = environment.run_program("memvault", args).assert_exit_code(code);
        assert!(stderr.contains(expected), "{args:?}: {stderr}");
    }
    assert_eq!(environment.run_json(&["list"])["results"], json!([]));
}

#[test]
fn stored_text_is_escaped_in_terminal_output() {
    let environment = TestEnvironment::without_model();
    let id = environment.add_memory("The log shows \u{1b}[31mred\u{1b}[0m\nk3v9x0q2mh  forged row", &[]);
    for args in [&["list"][..], &["show", &id], &["search", "log"], &["list", "--json"], &["export"]] {
        let stdout = environment.run_program("memvault", args).assert_success();
        assert!(
            stdout.contains("red") && !stdout.contains('\u{1b}') && !stdout.contains("\nk3v9"),
            "{stdout}"
        );
    }
}

#[test]
fn help_points_to_the_other_programs() {
    let help = TestEnvironment::without_model().run_program("memvault", &["--help"]).assert_success();
    assert!(
        ["memhooks", "memmcp", "memrules", "memgrade"].iter().all(|program| help.contains(program)),
        "{help}"
    );
}

#[cfg(unix)]
#[test]
fn vault_directory_is_owner_only() {
    use std::os::unix::fs::PermissionsExt;
    let environment = TestEnvironment::without_model();
    environment.add_memory("Staging is rebuilt every Sunday.", &[]);
    assert_eq!(environment.vault.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn rule_for_unknown_host_prints_a_warning() {
    let environment = TestEnvironment::without_model();
    let add = |audience| {
        environment.run_program("memvault", &["add", "Be brief.", "--always", "--audience", audience]).stderr
    };
    assert!(add("claud").contains("no host is called `claud`"));
    assert!(!add("Claude,subagents").contains("no host"));
}
