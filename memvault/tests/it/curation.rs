//! `session`, `block`, `extract` and `enrich`.

use std::fs;

use serde_json::json;
use testkit::{TestEnvironment, run_command};

use crate::collect_field;

#[test]
fn a_loaded_log_can_be_edited_and_saved_back() {
    let environment = TestEnvironment::without_model();
    environment.run_json(&["block", "create", "billing", "Invoices"]);
    let save = ["session", "save", "retries", "--block", "billing", "--json"];
    let saved = run_command(
        &mut environment.build_command("memvault", &save),
        "\u{feff}✓ Three retries\r\nchatter\r\n! Clocks drift\r\n",
    )
    .parse_json();
    assert_eq!(saved["unmarked"], json!([2]));

    let edited =
        environment.run_program("memvault", &["session", "load"]).assert_success().replace("Three", "Five");
    run_command(
        &mut environment.build_command("memvault", &["session", "edit", saved["name"].as_str().unwrap()]),
        edited,
    )
    .assert_success();
    assert_eq!(
        collect_field(&environment.run_json(&["list", "--tag", "ccl"]), "text"),
        ["Five retries", "Clocks drift"]
    );

    assert!(
        environment
            .run_program("memvault", &["block", "delete", "billing"])
            .assert_exit_code(1)
            .contains("2 memories")
    );
    environment.run_json(&["block", "delete", "billing", "--yes"]);
    assert_eq!(environment.run_json(&["block", "list"]), json!({"blocks": []}));
}

#[test]
fn candidate_from_private_file_is_stored_as_local() {
    let environment = TestEnvironment::without_model();
    fs::write(environment.project.join(".gitignore"), "ignored.md\n").unwrap();
    for (file, text, local) in [
        ("CLAUDE.local.md", "My review is in March.", true),
        ("AGENTS.Local.md", "My desk is by the window.", true),
        ("ignored.md", "We may lose the Initech account.", true),
        ("shared.md", "The sandbox drops webhooks.", false),
    ] {
        fs::write(environment.project.join(file), text).unwrap();
        let id = environment.run_json(&["extract", file])["candidates"][0]["id"].clone();
        let mut server = environment.start_mcp(&["--toolsets", "curate"]);
        server.call_tool("memory_extract", json!({"file": file}));
        server.call_tool("memory_accept", json!({"ids": [id]}));
        let memory = &environment.run_json(&["list"])["results"][0];
        assert_eq!((&memory["text"], memory["local"] == true), (&json!(text), local));
    }
}

#[test]
fn extract_stores_only_what_is_accepted() {
    let environment = TestEnvironment::without_model();
    fs::write(
        environment.project.join("notes.md"),
        "## Gotchas\n\n- The sandbox drops webhooks.\n- Clocks drift.\n",
    )
    .unwrap();
    let second = environment.run_json(&["extract", "notes.md"])["candidates"][1].clone();
    assert_eq!((&second["kind"], &second["evidence"]), (&json!("gotcha"), &json!("notes.md:4")));
    environment.run_json(&["extract", "notes.md", "--accept", second["id"].as_str().unwrap()]);
    assert_eq!(collect_field(&environment.run_json(&["list"]), "text"), ["Gotchas: Clocks drift."]);
}

#[test]
fn a_summary_is_applied_as_a_new_version() {
    let environment = TestEnvironment::without_model();
    let id = environment
        .add_memory(&"The exporter walks every tenant in turn. ".repeat(10), &["--kind", "gotcha"]);
    assert_eq!(
        environment.run_json(&["enrich"])["counts"],
        json!({"translation": 0, "summary": 1, "kind": 0})
    );
    assert_eq!(
        environment.run_json(&["enrich", "apply", &id, "--summary", "Exports are serial."])["written"][0]["outcome"],
        "updated"
    );
    assert_eq!(environment.run_json(&["enrich", "list"])["pending"], json!([]));
}

#[test]
fn relinking_finds_a_conflict_that_is_not_linked() {
    let environment = TestEnvironment::without_model();
    environment.add_memory("The dev server listens on port 8080.", &[]);
    let newer = environment.add_memory("The dev server listens on port 8081.", &[]);
    let unlinked = environment
        .run_program("memvault", &["export"])
        .assert_success()
        .replace("\"conflicts\"", "\"ignored\"");
    let other = TestEnvironment::without_model();
    run_command(&mut other.build_command("memvault", &["import", "-"]), unlinked).assert_success();

    assert_eq!(other.run_json(&["enrich", "relink"]), json!({"conflicts": [newer]}));
    assert_eq!(other.run_json(&["enrich", "relink"]), json!({"conflicts": []}));
    assert_eq!(collect_field(&other.run_json(&["list"]), "status"), ["active", "active"]);
}

#[test]
fn candidate_from_history_cites_its_turn_and_is_local() {
    let environment = TestEnvironment::without_model();
    let text = "Thanks for that. We decided to keep invoices in Postgres.\n```\nWe decided nothing in this block.\n```";
    let turn = json!({"key": "1", "session": "monday", "speaker": "user", "time": "2026-03-04T09:00:00Z", "text": text});
    fs::write(environment.root.join("turns.jsonl"), turn.to_string()).unwrap();
    environment.run_json(&["history", "import", environment.root.join("turns.jsonl").to_str().unwrap()]);

    let candidates = environment.run_json(&["extract", "--history"])["candidates"].clone();
    assert_eq!(candidates.as_array().unwrap().len(), 1);
    let reply = environment.start_mcp(&["--toolsets", "curate"]).call_tool("memory_extract", json!({}));
    assert!(reply.contains(candidates[0]["id"].as_str().unwrap()), "{reply}");

    environment.run_json(&["extract", "--history", "--accept", candidates[0]["id"].as_str().unwrap()]);
    let memory = &environment.run_json(&["list"])["results"][0];
    assert_eq!(
        (&memory["text"], &memory["local"]),
        (&json!("We decided to keep invoices in Postgres."), &json!(true))
    );
    let turn =
        environment.run_json(&["history", "search", "invoices", "--no-gate"])["results"][0]["id"].clone();
    assert_eq!(memory["provenance"]["source"], format!("history turn {} (user)", turn.as_str().unwrap()));
}

#[test]
fn log_is_found_by_date_in_any_format() {
    let environment = TestEnvironment::without_model();
    let log = environment.root.join("log.ccl");
    fs::write(&log, "@meta: Date=2026/03/09 | Topic=retries\n✓ Three retries").unwrap();
    environment.run_json(&["import", log.to_str().unwrap()]);
    let name =
        |date| environment.run_json(&["session", "load", &format!("date:{date}")])["logs"][0]["name"].clone();
    for date in ["2026", "2026-03", "2026-03-09", "2026-3-9", "2026/03/09", "9 March 2026", "March 2026"] {
        assert_eq!(name(date), "2026-03-09-0000-retries", "{date}");
    }
    for date in ["2025", "2026-04", "2026-03-10", "8 March 2026", "February 2026"] {
        assert!(name(date).is_null(), "{date}");
    }
    assert!(
        environment
            .run_program("memvault", &["session", "load", "date:03/09/2026"])
            .assert_exit_code(1)
            .contains("03/09/2026")
    );
}

#[test]
fn import_and_log_save_report_their_destination() {
    let environment = TestEnvironment::without_model();
    fs::write(environment.root.join("notes.md"), "Logs are JSON.").unwrap();
    fs::write(environment.root.join("log.txt"), "✓ Three retries").unwrap();
    let [notes, log] = ["notes.md", "log.txt"].map(|name| environment.root.join(name).display().to_string());
    for args in [&["import", &notes][..], &["session", "save", "retries", &log]] {
        let run_in = |directory| {
            run_command(environment.build_command("memvault", args).current_dir(directory), "")
                .assert_success()
        };
        assert!(run_in(&environment.home).contains("No project recalls what is unfiled"));
        assert!(run_in(&environment.project).contains("in project shop."));
        let report = environment.run_json(args);
        assert_eq!([&report["space"], &report["project"]], ["project", "shop"]);
    }
}
