//! The `curate` toolset.

use std::fs;

use serde_json::json;
use testkit::{McpClient, TestEnvironment};

use crate::extract_id;

fn start_server(environment: &TestEnvironment) -> McpClient {
    environment.start_mcp(&["--toolsets", "core,curate"])
}

#[test]
fn candidates_cite_their_evidence_and_only_accepted_ones_are_stored() {
    let environment = TestEnvironment::without_model();
    let source = "fn main() {}\n// We decided to round half to even,\n// because the ledger does.\n// Adds two numbers together.\n";
    fs::write(environment.project.join("round.rs"), source).unwrap();
    let mut server = start_server(&environment);

    let candidates = server.call_tool("memory_extract", json!({"file": "round.rs"}));
    assert!(
        candidates.ends_with(
            "decision, from round.rs:2: We decided to round half to even, because the ledger does."
        )
    );
    assert_eq!(environment.run_json(&["list"])["results"], json!([]));

    let stored = server.call_tool("memory_accept", json!({"ids": [extract_id(&candidates)]}));
    assert!(
        server.call_tool("memory_read", json!({"id": extract_id(&stored)})).contains("source: round.rs:2")
    );
    assert!(server.call_tool("memory_extract", json!({"file": "round.rs"})).starts_with("0 candidates"));
    server.call_expecting_error("memory_accept", json!({"ids": ["k3v9x0q2mh"]}));
}

#[test]
#[cfg(unix)]
fn extraction_reads_nothing_outside_the_workspace() {
    let environment = TestEnvironment::without_model();
    let diary = environment.home.join("diary.md");
    fs::write(&diary, "We decided to move to Lisbon.").unwrap();
    std::os::unix::fs::symlink(&diary, environment.project.join("link.md")).unwrap();
    std::os::unix::fs::symlink(&environment.home, environment.project.join("up")).unwrap();
    let mut server = start_server(&environment);
    for file in
        ["../diary.md", diary.to_str().unwrap(), "link.md", "up/diary.md", ".git/config", "../none.md"]
    {
        let error = server.call_expecting_error("memory_extract", json!({"file": file}));
        assert_eq!(error, format!("Error: {file} is not a file inside the workspace"));
    }
}

#[test]
fn a_check_finds_duplicates_and_conflicts_and_writes_nothing() {
    let environment = TestEnvironment::new();
    let id = environment.add_memory("The dev server listens on port 8080.", &[]);
    let before = environment.run_program("memvault", &["export"]).assert_success();
    let mut server = environment.start_mcp(&["--toolsets", "curate", "--read-only"]);
    let mut check = |content: &str| server.call_tool("memory_check", json!({"content": content}));

    assert!(check("the dev server listens on port 8080").contains(&format!("duplicate:\n- [{id}]")));
    assert!(check("The dev server listens on port 8081.").contains("conflict"));
    assert!(check("Logos are exported as SVG.").contains("like 0 memories"));
    assert_eq!(environment.run_program("memvault", &["export"]).assert_success(), before);
}

#[test]
fn translation_is_appended_and_dequeues_the_memory() {
    let environment = TestEnvironment::without_model();
    let original = "Die Rechnungen werden nur am Monatsende erstellt.";
    let id = environment.add_memory(original, &[]);
    environment.add_memory("Der Kaffee ist immer schwarz.", &["--personal"]);
    let original_time = environment.run_json(&["list", "--space", "project"])["results"][0]["time"].clone();
    let mut server = start_server(&environment);
    assert!(
        server
            .call_tool("enrich_pending", json!({}))
            .ends_with(&format!("[{id}] needs translation, kind: {original}"))
    );

    server.call_tool(
        "enrich_apply",
        json!({"id": id, "translation": "Bills are made monthly.", "kind": "fact"}),
    );
    server.call_tool("enrich_apply", json!({"id": id, "translation": "Invoices are created at month end."}));
    let found = &environment.run_json(&["search", "invoices"])["results"][0];
    assert_eq!(found["text"], format!("{original}\n\nIn English: Invoices are created at month end."));
    assert_eq!(found["time"], original_time);
    assert!(server.call_tool("memory_status", json!({})).contains("\n0 to enrich"));
}
