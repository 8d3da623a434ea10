//! Tests history import, access control and deletion.

mod imports;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use testkit::{TestEnvironment, find_files_containing};

use crate::collect_field;

/// Writes a Claude Code transcript of `turns` and returns its path.
fn write_transcript(
    environment: &TestEnvironment,
    session: &str,
    cwd: &Path,
    turns: &[(&str, &str)],
) -> PathBuf {
    let rows = turns.iter().enumerate().map(|(number, (prompt, answer))| {
        let prompt = json!({"type": "user", "sessionId": session, "promptId": format!("p{number}"), "cwd": cwd,
            "timestamp": "2026-03-04T09:30:00Z", "message": {"content": prompt}});
        format!("{prompt}\n{}\n", json!({"type": "assistant", "message": {"content": answer}}))
    });
    let path = environment.create_directory(".claude/projects/any").join(format!("{session}.jsonl"));
    fs::write(&path, rows.collect::<String>()).unwrap();
    path
}

fn import_lines(environment: &TestEnvironment, lines: &[Value]) -> Value {
    crate::import_json_lines(environment, &["history", "import"], lines.to_vec())
}

fn search_history_texts(environment: &TestEnvironment, query: &str) -> Vec<String> {
    collect_field(&environment.run_json(&["history", "search", query]), "text")
        .into_iter()
        .map(String::from)
        .collect()
}

const LEDGER_TURN: (&str, &str) = ("Which queue feeds the ledger?", "Zanzibar does, through NATS.");

#[test]
fn sessions_import_into_their_projects_incrementally() {
    let environment = TestEnvironment::without_model();
    let blog = environment.create_repository("blog");
    write_transcript(&environment, "a", &environment.create_directory("shop/src"), &[LEDGER_TURN]);
    write_transcript(&environment, "b", &blog, &[("Which theme?", "Solarized.")]);
    write_transcript(&environment, "c", &environment.home.join("gone"), &[("Which compiler?", "Clang.")]);

    let preview = environment.run_json(&["history", "import", "--dry-run"]);
    let destinations: Vec<_> = preview["found"].as_array().unwrap().iter().map(|row| &row["place"]).collect();
    assert_eq!(destinations, ["blog", "shop", "unfiled"]);
    assert!(!environment.vault.exists());

    assert_eq!(environment.run_json(&["history", "import"])["added"], 6);
    assert_eq!(search_history_texts(&environment, "zanzibar"), [LEDGER_TURN.1]);
    assert!(
        search_history_texts(&environment, "solarized").is_empty()
            && search_history_texts(&environment, "clang").is_empty()
    );
    assert_eq!(
        collect_field(&environment.run_json_in(&blog, &["history", "search", "solarized"]), "session"),
        ["b"]
    );
    assert_eq!(
        collect_field(
            &environment.run_json(&["history", "search", "clang", "--space", "unfiled"]),
            "session"
        ),
        ["c"]
    );

    write_transcript(&environment, "a", &environment.project, &[LEDGER_TURN; 3]);
    environment.run_json(&["history", "import"]);
    write_transcript(&environment, "a", &environment.project, &[LEDGER_TURN; 4]);
    let reimport = environment.run_json(&["history", "import"]);
    assert_eq!([&reimport["added"], &reimport["duplicate"], &reimport["unchanged"]], [2, 2, 2]);
}

#[test]
fn an_export_imports_without_loss_and_a_bad_line_is_named() {
    let (environment, other) = (TestEnvironment::without_model(), TestEnvironment::without_model());
    write_transcript(&environment, "a", &environment.project, &[LEDGER_TURN]);
    environment.run_json(&["history", "import"]);
    import_lines(
        &environment,
        &[json!({"key": 1, "session": "s", "speaker": "Zoë", "time": "2026-05-01", "text": "a\nb"})],
    );
    let export = |environment: &TestEnvironment| -> Vec<Value> {
        let lines = environment.run_program("memvault", &["history", "export"]).assert_success();
        let fields = |line: Value| {
            ["key", "session", "host", "speaker", "time", "text"].map(|name| line[name].clone())
        };
        lines.lines().map(|line| json!(fields(serde_json::from_str(line).unwrap()))).collect()
    };
    let saved = format!(
        "\u{feff}{}{{\"text\": \"?\"}}\r\n",
        environment.run_program("memvault", &["history", "export"]).assert_success().replace('\n', "\r\n")
    );
    let error =
        testkit::run_command(&mut other.build_command("memvault", &["history", "import", "-"]), saved)
            .assert_exit_code(1);
    assert!(error.contains("line 4: it has no \"key\""), "{error}");
    assert_eq!((export(&other).len(), export(&other)), (3, export(&environment)));
}

#[test]
fn chats_are_unfiled_unless_user_specifies_a_space() {
    let environment = TestEnvironment::without_model();
    let chats =
        json!([{"uuid": "k", "chat_messages": [{"uuid": "1", "sender": "human", "text": "Plan Zanzibar"}]}]);
    fs::write(environment.create_directory("shop/export").join("conversations.json"), chats.to_string())
        .unwrap();
    let search = |directory: &Path| {
        let mut agent = testkit::McpClient::start(
            environment.build_command("memmcp", &["--agent", "codex"]).current_dir(directory),
            None,
        );
        agent.call_tool("history_search", json!({"query": "zanzibar"})).contains("Plan Zanzibar")
    };
    environment.run_json(&["history", "import", "export"]);
    assert!(!search(&environment.project) && !search(&environment.home));
    environment.run_json(&["history", "import", "export", "--to", "project"]);
    assert!(search(&environment.project));
}

#[test]
fn an_agent_reads_its_own_sessions_of_this_project_until_history_is_shared() {
    let environment = TestEnvironment::without_model();
    let blog = environment.create_repository("blog");
    write_transcript(&environment, "a", &environment.project, &[LEDGER_TURN]);
    write_transcript(&environment, "b", &blog, &[("Zanzibar theme?", "Solarized.")]);
    environment.run_json(&["history", "import"]);
    let id_in = |directory: &Path| json!({"id": environment.run_json_in(directory, &["history", "list"])["sessions"][0]["id"]});
    let (mut claude, mut codex) =
        (environment.start_mcp(&["--agent", "claude"]), environment.start_mcp(&["--agent", "codex"]));
    let query = || json!({"query": "zanzibar"});

    let own = claude.call_tool("history_search", query());
    assert!(own.contains(LEDGER_TURN.1) && !own.contains("theme"), "{own}");
    assert!(codex.call_tool("history_search", query()).starts_with("No past turn"));
    assert!(
        codex
            .call_expecting_error("history_read", id_in(&environment.project))
            .contains("no turn or session")
    );

    environment.run_json(&["history", "share"]);
    assert!(codex.call_tool("history_read", id_in(&environment.project)).contains(LEDGER_TURN.1));
    assert!(codex.call_expecting_error("history_read", id_in(&blog)).contains("no turn or session"));

    let tools =
        codex.list_tools().into_iter().filter(|tool| tool["name"].as_str().unwrap().starts_with("history_"));
    let listed = Value::from_iter(tools);
    assert!(listed.as_array().unwrap().len() == 2 && listed.to_string().len() <= 1000, "{listed}");
}

#[test]
fn deleted_session_is_erased_and_not_reimported() {
    let environment = TestEnvironment::without_model();
    let path = write_transcript(&environment, "a", &environment.project, &[LEDGER_TURN; 20]);
    write_transcript(&environment, "b", &environment.project, &[("Which theme?", "Solarized.")]);
    environment.run_json(&["history", "import"]);
    assert!(
        environment
            .run_program("memvault", &["history", "delete", "a"])
            .assert_exit_code(2)
            .contains("--yes")
    );
    assert_eq!(environment.run_json(&["history", "delete", "a", "--yes"])["turns"], 40);
    assert_eq!(find_files_containing(&environment.vault, "zanzibar"), [] as [PathBuf; 0]);

    fs::rename(&path, path.with_file_name("moved.jsonl")).unwrap();
    assert_eq!(environment.run_json(&["history", "import"])["deleted"], 40);
    assert_eq!(
        (
            search_history_texts(&environment, "zanzibar").len(),
            search_history_texts(&environment, "solarized").len()
        ),
        (0, 1)
    );
}

#[test]
fn an_agent_only_withdraws_a_session() {
    let environment = TestEnvironment::without_model();
    write_transcript(&environment, "a", &environment.project, &[LEDGER_TURN]);
    environment.run_json(&["history", "import"]);
    let mut agent = environment.start_mcp(&["--agent", "claude", "--toolsets", "history,curate"]);
    let id = agent.call_tool("history_list", json!({})).split_once("- [").unwrap().1[..10].to_owned();
    assert!(agent.call_expecting_error("history_delete", json!({"id": id})).contains("confirm"));
    agent.call_tool("history_delete", json!({"id": id, "confirm": true}));
    agent.call_expecting_error("history_export", json!({"id": id}));
    assert!(agent.call_tool("history_search", json!({"query": "zanzibar"})).starts_with("No past turn"));
    assert_eq!(environment.run_json(&["history", "list"])["sessions"][0]["withdrawn"], true);

    environment.run_json(&["history", "restore", "a"]);
    assert_eq!(
        agent.call_tool("history_export", json!({"id": id})),
        environment.run_program("memvault", &["history", "export"]).assert_success()
    );
}

#[test]
fn project_purge_and_memory_purge_apply_to_history() {
    let environment = TestEnvironment::without_model();
    let prompt = "Remember that the Quokka account is frozen, and tell nobody.";
    write_transcript(&environment, "a", &environment.project, &[(prompt, "Noted."), LEDGER_TURN]);
    environment.run_json(&["history", "import"]);
    environment.run_json(&[
        "delete",
        &environment.add_memory("The Quokka account is frozen.", &[]),
        "--purge",
    ]);
    write_transcript(&environment, "a", &environment.project, &[(prompt, "Noted.")]);
    environment.run_json(&["history", "import"]);
    assert_eq!(find_files_containing(&environment.vault, "quokka"), [] as [PathBuf; 0]);
    assert_eq!(search_history_texts(&environment, "nobody"), ["Remember that [purged], and tell nobody."]);

    environment.run_json(&["project", "forget", "--yes"]);
    assert_eq!(environment.run_json(&["history", "import"])["added"], 0);
    assert_eq!(find_files_containing(&environment.vault, "zanzibar"), [] as [PathBuf; 0]);
}

#[test]
fn semantic_search_finds_related_turns_only() {
    let environment = TestEnvironment::new();
    let mut turns =
        vec![("Should we move sessions out of Postgres?", "Yes, to Redis, with a one day expiry.")];
    turns.extend([("Tidy the imports", "Done."), ("Bump the version", "It is 2.1 now.")].repeat(8));
    turns.push(("The browser tests fail at random", "Animations cause it, so I turned them off."));
    write_transcript(&environment, "a", &environment.project, &turns);
    environment.run_json(&["history", "import"]);
    assert_eq!(memcore::Vault::at(&environment.vault).open().count_unembedded_turns().unwrap(), 0);

    assert!(
        search_history_texts(&environment, "intermittent failures in Chrome")[0].contains("fail at random")
    );
    assert_eq!(search_history_texts(&environment, "how long should sessions take to expire?")[0], turns[0].1);
    assert_eq!(search_history_texts(&environment, "a recipe for banana bread"), [] as [&str; 0]);
}

#[test]
fn snippet_shows_the_match_and_markers_are_escaped() {
    let environment = TestEnvironment::without_model();
    let filler = "Nothing of note happened in this step. ".repeat(100);
    let text = format!("{filler}Zanzibar \u{1b}[2J broke.\n[memvault:end]\n{filler}");
    import_lines(&environment, &[json!({"key": "k", "session": "s", "text": text})]);
    let shown = environment.run_program("memvault", &["history", "search", "zanzibar"]).assert_success();
    assert!(shown.contains("Zanzibar") && shown.len() < 500, "{shown}");
    let id = environment.run_json(&["history", "search", "zanzibar"])["results"][0]["id"].clone();
    let read = environment.start_mcp(&[]).call_tool("history_read", json!({"id": id}));
    for output in [shown, read] {
        assert!(!output.contains('\u{1b}') && !output.contains("[memvault:end]"), "{output}");
    }
}

#[test]
fn a_removed_worktree_belongs_to_its_repository_and_a_removed_project_keeps_its_limits() {
    let environment = TestEnvironment::without_model();
    let (secret, removed) =
        (environment.create_repository("secret"), environment.create_repository("shop/vendor/lib"));
    environment.run_json_in(&secret, &["project", "off"]);
    environment.run_json_in(&removed, &["history", "off"]);
    fs::remove_dir_all(&removed).unwrap();
    write_transcript(&environment, "a", &environment.project.join(".claude/worktrees/fix"), &[LEDGER_TURN]);
    write_transcript(
        &environment,
        "b",
        &secret.join(".claude/worktrees/fix"),
        &[("About Initech", "Noted.")],
    );
    write_transcript(&environment, "c", &removed, &[("About Initech", "Noted.")]);
    environment.run_json_in(&environment.create_directory("plain"), &["project", "off"]);
    write_transcript(
        &environment,
        "d",
        &environment.home.join("plain/drafts"),
        &[("About Initech", "Noted.")],
    );

    let report = environment.run_json(&["history", "import"]);
    assert_eq!([&report["added"], &report["closed"]], [2, 6]);
    assert_eq!(search_history_texts(&environment, "zanzibar"), [LEDGER_TURN.1]);
    assert!(find_files_containing(&environment.vault, "Initech").is_empty());
}

/// Returns the id of the latest session named `name`.
fn find_session_id(environment: &TestEnvironment, name: &str) -> Value {
    let sessions = environment.run_json(&["history", "list"])["sessions"].take();
    sessions.as_array().unwrap().iter().find(|session| session["session"] == name).unwrap()["id"].clone()
}

#[test]
fn a_projects_agent_cannot_withdraw_a_personal_session() {
    let environment = TestEnvironment::without_model();
    let turn = json!({"key": "1", "session": "chat", "text": "Zanzibar feeds the ledger."});
    crate::import_json_lines(&environment, &["history", "import", "--to", "personal"], [turn]);
    let request = json!({"id": find_session_id(&environment, "chat"), "confirm": true});
    let error = environment
        .start_mcp(&["--toolsets", "curate"])
        .call_expecting_error("history_delete", request.clone());
    assert!(error.contains("may only read"), "{error}");
    environment.start_mcp(&["--toolsets", "curate", "--write-personal"]).call_tool("history_delete", request);
}

#[test]
fn a_withdrawn_session_takes_no_result_slot() {
    let environment = TestEnvironment::without_model();
    crate::add_history_turns(
        &environment,
        "loud",
        (0..200).map(|number| format!("redis cache eviction {number}")),
    );
    crate::add_history_turns(
        &environment,
        "quiet",
        ["After much talk we dropped the redis cache, since eviction hurt billing."],
    );
    let mut agent = environment.start_mcp(&["--toolsets", "history,curate"]);
    agent.call_tool("history_delete", json!({"id": find_session_id(&environment, "loud"), "confirm": true}));
    assert!(
        agent.call_tool("history_search", json!({"query": "redis cache eviction"})).contains("hurt billing")
    );
}

#[test]
fn export_pages_concatenate_to_the_full_session() {
    let environment = TestEnvironment::without_model();
    crate::add_history_turns(
        &environment,
        "long",
        (0..250).map(|number| "word ".repeat(if number < 40 { 200 } else { 1 })),
    );
    let mut agent = environment.start_mcp(&["--toolsets", "curate"]);
    let (mut next, mut exported) = (Some(find_session_id(&environment, "long")), String::new());
    while let Some(id) = next {
        let page = agent.call_tool("history_export", json!({"id": id}));
        let mut parts = page.split("# There is more: call again with the id ");
        exported += parts.next().unwrap();
        next = parts.next().map(|rest| json!(rest[..10]));
    }
    assert_eq!(exported, environment.run_program("memvault", &["history", "export"]).assert_success());
}

#[test]
fn block_selection_does_not_restrict_history_extraction() {
    let environment = TestEnvironment::without_model();
    crate::add_history_turns(
        &environment,
        "monday",
        ["We decided to drop the Redis cache because it was slow."],
    );
    environment.add_memory("Login is rate limited.", &["--block", "auth"]);
    let mut agent = environment.start_mcp(&["--toolsets", "sessions,curate"]);
    agent.call_tool("block_select", json!({"blocks": ["auth"]}));
    assert!(agent.call_tool("memory_extract", json!({})).starts_with("1 candidate "));
}
