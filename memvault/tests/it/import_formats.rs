//! Tests the import of other tools' formats.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use testkit::TestEnvironment;

use crate::collect_field;

const RULES: &str = "# CLAUDE.md

Prices are stored in cents,
never as floats.

To reset the database:

```sh
make reset
```

<!-- a note to editors -->
<!-- other-tool:start -->
Call other-tool before each task.
<!-- other-tool:end -->

## Rejected approaches

- Redis for sessions
  - it lost carts on failover
- Server-side cursors

## Release

1. Tag the commit
2. Upload the café build
";

fn write_file(path: PathBuf, bytes: impl AsRef<[u8]>) -> String {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Returns `kind: text` for each active memory, sorted.
fn list_stored_memories(environment: &TestEnvironment) -> Vec<String> {
    let listed = environment.run_json(&["list"]);
    let pairs = collect_field(&listed, "kind").into_iter().zip(collect_field(&listed, "text"));
    let mut stored: Vec<_> = pairs.map(|(kind, text)| format!("{kind}: {text}")).collect();
    stored.sort();
    stored
}

fn collect_skip_reasons(report: &Value) -> Vec<&str> {
    report["skipped"].as_array().unwrap().iter().map(|skipped| skipped["reason"].as_str().unwrap()).collect()
}

/// Imports `path` twice, asserts that the second import changes nothing, and returns the first report.
#[track_caller]
fn import_twice(environment: &TestEnvironment, path: impl AsRef<Path>) -> Value {
    let command = ["import", path.as_ref().to_str().unwrap()];
    let report = environment.run_json(&command);
    let exported = environment.run_program("memvault", &["export"]).assert_success();
    environment.run_json(&command);
    assert_eq!(environment.run_program("memvault", &["export"]).assert_success(), exported);
    report
}

#[test]
fn markdown_import_ignores_encoding_and_line_endings() {
    let utf16 = format!("\u{feff}{RULES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let pasted = RULES.replace(' ', "\u{a0}").replace('\n', "\r").into_bytes();
    for bytes in [RULES.into(), pasted, format!("\u{feff}{RULES}").replace('\n', " \r\n").into_bytes(), utf16]
    {
        let environment = TestEnvironment::without_model();
        let report = import_twice(&environment, write_file(environment.project.join("CLAUDE.md"), bytes));
        assert_eq!(
            report["skipped"],
            json!([{"at": "CLAUDE.md, lines 13 to 15", "reason": "a tool generated them"}])
        );
        assert_eq!(
            list_stored_memories(&environment),
            [
                "constraint: Prices are stored in cents,\nnever as floats.",
                "fact: Release: 1. Tag the commit\n2. Upload the café build",
                "procedure: To reset the database:\n```sh\nmake reset\n```",
                "rejected: Rejected approaches: Redis for sessions\n  - it lost carts on failover",
                "rejected: Rejected approaches: Server-side cursors",
            ]
        );
    }
}

#[test]
fn a_dry_run_lists_the_entries_and_creates_nothing() {
    let environment = TestEnvironment::without_model();
    let file = write_file(environment.project.join("AGENTS.md"), RULES);
    let report = environment.run_json(&["import", &file, "--dry-run"]);
    assert_eq!((&report["added"], &report["planned"][0]["at"]), (&json!(5), &json!("AGENTS.md, line 3")));
    assert!(!environment.vault.exists());
    import_twice(&environment, &file);
    assert_eq!(environment.run_json(&["import", &file, "--dry-run"])["duplicate"], 5);
}

#[test]
fn note_missing_from_source_is_reported_and_deleted_note_stays_deleted() {
    let environment = TestEnvironment::without_model();
    let file = write_file(environment.project.join("AGENTS.md"), "- Logs are JSON.\n- Assets live in S3.\n");
    import_twice(&environment, &file);
    let find_id = |query| collect_field(&environment.run_json(&["search", query]), "id")[0].to_owned();
    let (logs, assets) = (find_id("logs"), find_id("assets"));
    environment.run_json(&["delete", &logs]);

    write_file(file.clone().into(), "- Emails are queued.\n- Logs are JSON.\n");
    assert_eq!(import_twice(&environment, &file)["gone"], json!([assets]));
    assert_eq!(list_stored_memories(&environment), ["fact: Assets live in S3.", "fact: Emails are queued."]);
}

#[test]
fn generated_output_is_not_imported() {
    let environment = TestEnvironment::without_model();
    environment.add_memory("Deploys freeze on Fridays.", &["--always"]);
    environment.run_program("memrules", &["render", "codex"]).assert_success();
    write_file(
        environment.project.join("CLAUDE.md"),
        environment.run_program("memvault", &["context"]).assert_success(),
    );
    let rendered = std::fs::read_to_string(environment.project.join("AGENTS.md")).unwrap();
    write_file(environment.project.join("GEMINI.md"), rendered.replace("<!-- memvault:end -->", ""));
    assert_eq!(import_twice(&environment, ".")["added"], 0);
    assert_eq!(list_stored_memories(&environment).len(), 1);
}

#[test]
#[cfg(unix)]
fn project_import_reads_only_agent_files_inside_it() {
    let environment = TestEnvironment::without_model();
    let diary = write_file(environment.home.join("diary.md"), "We are moving to Lisbon.");
    std::os::unix::fs::symlink(diary, environment.project.join("AGENTS.md")).unwrap();
    for (name, text) in [
        ("README.md", "A shop."),
        (".gitignore", "GEMINI.md"),
        ("GEMINI.md", "My sandbox is called tulip."),
        ("CLAUDE.md", "@docs/style.md\n\n@../diary.md"),
        ("docs/style.md", "Lines are short. See @../CLAUDE.md"),
        (".cursor/rules/go.mdc", "---\nglobs: **/*.go\nalwaysApply: false\n---\nContexts come first."),
    ] {
        write_file(environment.project.join(name), text);
    }
    assert_eq!(collect_skip_reasons(&import_twice(&environment, ".")).len(), 2);
    assert_eq!(
        list_stored_memories(&environment),
        [
            "fact: Contexts come first. (applies to **/*.go)",
            "fact: Lines are short. See @../CLAUDE.md",
            "fact: My sandbox is called tulip."
        ]
    );
    assert_eq!(environment.run_json(&["search", "tulip"])["results"][0]["local"], true);
    assert_eq!(environment.run_json(&["search", "contexts"])["results"][0]["local"], false);
}

#[test]
fn auto_memory_is_local_dated_and_follows_its_topic_files() {
    let environment = TestEnvironment::without_model();
    let directory = environment.create_directory(".claude/projects/shop/memory");
    let topic = |body: &str| {
        format!("---\nname: mocks\nmetadata:\n  type: feedback\n  modified: 2026-03-04\n---\n{body}")
    };
    write_file(directory.join("MEMORY.md"), "- [Mocks](mocks.md) — none\n- Staging is called dune.\n");
    write_file(directory.join("mocks.md"), topic("Mock the network only.\n\n**Why:** mocks hid a defect."));
    write_file(directory.join("odd.md"), "---\ntype: dream\n---\nFlying.");

    assert_eq!(
        collect_skip_reasons(&import_twice(&environment, &directory)),
        ["its type \"dream\" is not known"]
    );
    assert_eq!(
        list_stored_memories(&environment),
        ["fact: Staging is called dune.", "preference: Mock the network only.\n**Why:** mocks hid a defect."]
    );
    let listed = environment.run_json(&["list"]);
    assert_eq!(
        (&listed["results"][1]["time"], &listed["results"][1]["local"]),
        (&json!("2026-03-04T00:00:00Z"), &json!(true))
    );

    write_file(directory.join("mocks.md"), topic("Mock nothing."));
    assert_eq!(import_twice(&environment, &directory)["updated"], 1);
}

#[test]
fn ai_memory_directory_imports_as_blocks_and_session_logs() {
    let environment = TestEnvironment::without_model();
    let block = environment.project.join(".ai-memory/blocks/billing");
    write_file(
        block.join("block.json"),
        r#"{"name": "billing", "description": "Invoices", "created": "2026-03-01"}"#,
    );
    write_file(block.join("sessions/index.json"), "{corrupt");
    write_file(
        block.join("sessions/2026-03-09-1405-retries.ccl"),
        "=2026-03-09 billing [retries]=\n@meta: block=billing | date=2026-03-09 | time=1405 | topic=retries\n\
         ✓ Three attempts\n✗ Backing off for ever | doubled charges\n~ hmm\n",
    );
    write_file(
        block.join("sessions/2026-03-10.ccl"),
        "2026-03-10 | refunds\nCONTEXT:\nThe audit is in June\n",
    );

    assert_eq!(collect_skip_reasons(&import_twice(&environment, ".ai-memory")), ["it has no known marker"]);
    assert_eq!(
        environment.run_program("memvault", &["block", "list"]).assert_success(),
        "billing (3) Invoices\n"
    );
    let logs = environment.run_json(&["session", "load"])["logs"].clone();
    assert_eq!([&logs[0]["name"], &logs[1]["name"]], ["2026-03-10-0000-refunds", "2026-03-09-1405-retries"]);
    assert_eq!(logs[1]["lines"][0]["time"], "2026-03-09T14:05:00Z");
    assert_eq!(logs[1]["lines"][1]["text"], "Rejected: Backing off for ever | doubled charges");
}

#[test]
fn a_knowledge_graph_gives_observations_their_subject() {
    let environment = TestEnvironment::without_model();
    let graph = r#"{"type":"entity","name":"billing","entityType":"service","observations":["Runs in Dublin"]}
{"type":"hyperedge"}
{"type":"relation","from":"billing","to":"ledger","relationType":"writes_to"}"#;
    let report = import_twice(&environment, write_file(environment.root.join("memory.json"), graph));
    assert_eq!(collect_skip_reasons(&report), ["its type \"hyperedge\" is not known"]);
    assert_eq!(
        list_stored_memories(&environment),
        ["fact: billing writes to ledger", "fact: billing: Runs in Dublin"]
    );
}

fn build_export_record(id: &str, content: &str, mut overrides: Value) -> Value {
    let fields = json!({"id": id, "content": content, "type": "semantic", "importance": 0.5, "created_at": "2026-03-04T09:00:00Z"});
    for (name, value) in fields.as_object().unwrap() {
        overrides.as_object_mut().unwrap().entry(name).or_insert(value.clone());
    }
    overrides
}

#[test]
fn an_agent_memory_export_keeps_lineage_and_dead_ends() {
    let environment = TestEnvironment::without_model();
    let records = json!([
        build_export_record("c", "Jobs run on Temporal.", json!({"replaces": "b", "tags": null})),
        build_export_record("b", "Sidekiq has the queue.", json!({})),
        build_export_record("a", "Cron starts everything.", json!({"superseded_by": "b"})),
        build_export_record("d", "Sharding by region", json!({"metadata": {"entity": "dead_end"}})),
        build_export_record("e", "Half done.", json!({"type": "working"})),
        build_export_record("f", "Odd.", json!({"type": "astral"})),
        build_export_record(
            "g",
            "The office has a fax.",
            json!({"metadata": {"lifecycle_status": "outdated"}})
        ),
    ]);
    let report =
        import_twice(&environment, write_file(environment.root.join("export.json"), format!("{records:#}")));
    assert_eq!(
        (&report["added"], &report["superseded"], collect_skip_reasons(&report).len()),
        (&json!(2), &json!(2), 3)
    );
    assert_eq!(
        list_stored_memories(&environment),
        ["fact: Jobs run on Temporal.", "rejected: Rejected: Sharding by region"]
    );
    let earlier = environment.run_json(&["search", "cron", "--status", "superseded"])["results"][0].clone();
    assert_eq!(earlier["time"], "2026-03-04T09:00:00Z");
    assert_eq!(
        earlier["replaced_by"],
        collect_field(&environment.run_json(&["search", "sidekiq", "--status", "superseded"]), "id")[0]
    );
}

#[test]
fn an_agent_memory_database_is_read_like_its_export() {
    let environment = TestEnvironment::without_model();
    let path = environment.root.join("memories.db");
    let schema = r#"CREATE TABLE memories (id, content, type, title, tags, metadata, embedding, created_at);
        INSERT INTO memories VALUES ('a', 'Drain it first.', 'procedural', 'Queue restart', '["ops"]', 'null', x'00ff',
            '2026-03-04 10:00:00.5 +0100 CET m=+0.1')"#;
    rusqlite::Connection::open(&path).unwrap().execute_batch(schema).unwrap();
    import_twice(&environment, &path);
    assert_eq!(list_stored_memories(&environment), ["procedure: Queue restart: Drain it first."]);
    let memory = &environment.run_json(&["list"])["results"][0];
    assert_eq!((&memory["time"], &memory["tags"]), (&json!("2026-03-04T09:00:00.5Z"), &json!(["ops"])));
}

#[test]
fn memory_sync_hosts_are_merged_and_exclusions_hold() {
    let environment = TestEnvironment::without_model();
    let config = json!({"storeDir": "team", "excludedMemoryIds": {"x": "wrong"}});
    write_file(environment.project.join(".memory-store.json"), config.to_string());
    for (host, second) in [("ada", "Logs are JSON."), ("bo", "Logs rotate weekly.")] {
        let records = [("a", "Assets live in S3."), ("b", second), ("x", "Pi is 3.")]
            .map(|(id, text)| build_export_record(id, text, json!({})));
        write_file(
            environment.project.join(format!("team/{host}/memories.json")),
            json!(records).to_string(),
        );
    }
    assert_eq!(
        collect_skip_reasons(&import_twice(&environment, ".")),
        [".memory-store.json excludes it: wrong"; 2]
    );
    assert_eq!(
        list_stored_memories(&environment),
        ["fact: Assets live in S3.", "fact: Logs are JSON.", "fact: Logs rotate weekly."]
    );
}

#[test]
fn an_unknown_json_document_is_refused_in_one_message() {
    let environment = TestEnvironment::without_model();
    let file =
        write_file(environment.root.join("conversations.json"), format!("{:#}", json!([{"mapping": {}}])));
    let stderr = environment.run_program("memvault", &["import", &file]).assert_exit_code(1);
    assert!(stderr.contains("memvault history import") && stderr.lines().count() == 1, "{stderr}");
}

#[test]
fn install_suggests_import_commands() {
    let environment = TestEnvironment::without_model();
    let install = || environment.run_program("memhooks", &["install", "claude"]).assert_success();
    assert!(!install().contains("memvault import"));

    let name = environment
        .project
        .to_str()
        .unwrap()
        .replace(|character: char| !character.is_ascii_alphanumeric(), "-");
    write_file(
        environment.home.join(format!(".claude/projects/{name}/memory/MEMORY.md")),
        "- Staging is called dune.",
    );
    write_file(environment.home.join(".claude/CLAUDE.md"), "Answers are brief.");
    write_file(environment.project.join("CLAUDE.md"), "Logs are JSON.");
    for command in install().lines().filter_map(|line| line.strip_prefix("  memvault ")) {
        environment.run_json(&command.split("  #").next().unwrap().split(' ').collect::<Vec<_>>());
    }
    assert_eq!(list_stored_memories(&environment).len(), 3);
    assert_eq!(
        collect_field(&environment.run_json(&["list", "--space", "personal"]), "text"),
        ["Answers are brief."]
    );
}

#[test]
fn notes_of_one_file_are_no_conflict_but_a_later_change_to_one_is() {
    let environment = TestEnvironment::without_model();
    let file = environment.project.join("AGENTS.md");
    let import = |notes: &str, seconds| {
        fs::write(&file, notes).unwrap();
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds);
        fs::File::options().write(true).open(&file).unwrap().set_modified(time).unwrap();
        environment.run_json(&["import", "AGENTS.md"])["conflict"].clone()
    };
    assert_eq!(
        import("- The proxy listens on port 80.\n- The proxy listens on port 443.\n", 1_700_000_000),
        0
    );
    assert_eq!(
        import("- The proxy listens on port 80.\n- The proxy listens on port 8443.\n", 1_700_000_100),
        1
    );
}

#[test]
fn possibly_outdated_agent_memory_record_is_not_imported() {
    let environment = TestEnvironment::without_model();
    let records = json!([
        build_export_record(
            "a",
            "The office has a fax.",
            json!({"metadata": {"lifecycle_status": "Outdated"}})
        ),
        build_export_record(
            "b",
            "The office has a telex.",
            json!({"metadata": {"lifecycle_status": "retired"}})
        ),
        build_export_record("c", "The office has a pager.", json!({"valid_until": "03/04/2020"})),
        build_export_record("d", "Logs are JSON.", json!({"metadata": {"lifecycle_status": "Canonical"}})),
    ]);
    let output = environment.run_program(
        "memvault",
        &["import", &write_file(environment.root.join("export.json"), records.to_string())],
    );
    assert!(
        output.stdout.contains("status \"retired\"") && output.assert_exit_code(1).contains("valid_until")
    );
    assert_eq!(list_stored_memories(&environment), ["fact: Logs are JSON."]);
}

#[test]
fn repository_file_is_private_when_git_is_unavailable() {
    let environment = TestEnvironment::without_model();
    let (plain, no_programs) = (environment.create_directory("notes"), environment.create_directory("empty"));
    for (directory, is_local) in [(&environment.project, true), (&plain, false)] {
        std::fs::write(directory.join("notes.md"), "- The staging admin is Zoe.\n").unwrap();
        let mut import = environment.build_command("memvault", &["import", "notes.md"]);
        testkit::run_command(import.current_dir(directory).env("PATH", &no_programs), "").assert_success();
        assert_eq!(environment.run_json_in(directory, &["list"])["results"][0]["local"], is_local);
    }
}

#[test]
fn invalid_record_fails_alone_and_a_reversed_supersession_chain_is_linked() {
    let environment = TestEnvironment::without_model();
    let build_record = |number: usize| {
        let replaces = json!({"replaces": format!("r{}", number - 1)});
        build_export_record(&format!("r{number}"), &format!("codename{number}"), replaces).to_string()
    };
    let mut records: Vec<_> = (1..=200).rev().map(build_record).collect();
    records.insert(2, r#"{"id": oops}"#.to_owned());
    let path = write_file(environment.root.join("export.json"), format!("[{}]", records.join(",")));
    assert!(
        environment.run_program("memvault", &["import", &path]).assert_exit_code(1).contains("record 3:")
    );
    assert_eq!(list_stored_memories(&environment), ["fact: codename200"]);
}

#[test]
fn a_line_that_returns_to_its_earlier_value_is_the_newest() {
    let environment = TestEnvironment::without_model();
    for port in [8080, 8081, 8080, 8080, 8081] {
        let text = format!("The dev server listens on port {port}.");
        import_twice(&environment, write_file(environment.project.join("AGENTS.md"), format!("- {text}\n")));
        assert_eq!(collect_field(&environment.run_json(&["search", "port"]), "text")[0], text);
    }
}

#[test]
fn a_markdown_line_in_another_encoding_fails_alone() {
    let environment = TestEnvironment::without_model();
    let file = environment.project.join("AGENTS.md");
    fs::write(&file, b"- The caf\xe9 menu is cached.\n- Assets live in S3.\n").unwrap();
    let stderr = environment.run_program("memvault", &["import", file.to_str().unwrap()]).assert_exit_code(1);
    assert!(stderr.contains("AGENTS.md, line 1: it is not UTF-8"), "{stderr}");
    assert_eq!(list_stored_memories(&environment), ["fact: Assets live in S3."]);
}
