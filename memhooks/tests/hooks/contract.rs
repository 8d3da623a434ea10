//! Which memories a session receives, when, and that each is delivered only once.

use memcore::{Interface, Kind, NewMemory, Rule};
use serde_json::{Value, json};

use crate::{FACT, HostSimulator, QUESTION, RULE};

#[test]
fn memories_are_delivered_once_per_context_and_again_after_compaction() {
    let simulator = HostSimulator::new("claude");
    simulator.store_rule(RULE);
    simulator.store_memory(FACT);
    simulator.add_filler_memories();
    let start_session = |source| simulator.run_hook("SessionStart", json!({ "source": source }));

    let digest = start_session("startup");
    assert!(digest.contains(RULE) && digest.contains("fjord") && !digest.contains(FACT), "{digest}");
    let packet = simulator.submit_prompt(QUESTION);
    assert!(packet.contains(FACT) && !packet.contains(RULE), "{packet}");
    assert_eq!(
        [simulator.submit_prompt(QUESTION), simulator.submit_prompt("yes"), start_session("resume")],
        ["", "", ""]
    );

    assert!(start_session("compact").contains(RULE));
    assert!(simulator.submit_prompt(QUESTION).contains(FACT));
    assert!(
        testkit::find_files_containing(&simulator.environment.vault.join("receipts"), "invoices").is_empty()
    );
}

#[test]
fn other_project_receives_no_memories() {
    let simulator = HostSimulator::new("claude");
    simulator.store_memory(FACT);
    let other_repository = simulator.environment.create_repository("blog");
    assert_eq!(
        simulator.run_hook("UserPromptSubmit", json!({ "prompt": QUESTION, "cwd": other_repository })),
        ""
    );
}

#[test]
fn gemini_gets_its_digest_with_the_first_prompt() {
    let simulator = HostSimulator::new("gemini");
    simulator.store_rule(RULE);
    let prompt = || simulator.run_hook("BeforeAgent", json!({ "prompt": "hello" }));
    assert_eq!(simulator.run_hook("SessionStart", json!({ "source": "startup" })), "");
    assert!(prompt().contains(RULE));
    simulator.run_hook("PreCompress", json!({ "trigger": "auto" }));
    assert_eq!(prompt(), "");
    simulator.run_hook("PreCompress", json!({ "trigger": "manual" }));
    assert!(prompt().contains(RULE));
}

#[test]
fn each_subagent_receives_rules_and_memories_relevant_to_its_task() {
    let simulator = HostSimulator::new("claude");
    simulator.store_rule(RULE);
    simulator.store_memory(FACT);
    simulator.submit_prompt(QUESTION);
    simulator.run_before_tool_hook("Agent", json!({ "prompt": QUESTION }));
    simulator.run_before_tool_hook("Agent", json!({ "prompt": "Rename a variable." }));
    let start = |id| simulator.run_hook("SubagentStart", json!({ "agent_id": id }));

    let (first, second) = (start("a1"), start("a2"));
    assert!(first.contains(RULE) && first.contains(FACT), "{first}");
    assert!(second.contains(RULE) && !second.contains(FACT), "{second}");
    assert_eq!(start("a1"), "");
}

#[test]
fn gotcha_is_injected_once_for_its_file_or_command() {
    let simulator = HostSimulator::new("claude");
    let files = vec!["db/schema.sql".into()];
    simulator.store_memory(NewMemory {
        kind: Some(Kind::Gotcha),
        files,
        .."It is generated, so edits are lost.".into()
    });
    simulator.store_memory(NewMemory {
        kind: Some(Kind::Rejected),
        .."We tried `npm install` and it broke the lockfile.".into()
    });
    simulator.store_memory(NewMemory { kind: Some(Kind::Fact), .."db/seed.sql has ten rows.".into() });
    let edit = |path| simulator.run_before_tool_hook("Edit", json!({ "file_path": path }));
    let shell = |command| simulator.run_before_tool_hook("Bash", json!({ "command": command }));

    assert_eq!([edit("docs/schema.sql"), edit("db/seed.sql"), shell("npm test")], ["", "", ""]);
    assert!(edit("db/schema.sql").contains("edits are lost"));
    assert!(shell("cd web && npm install left-pad").contains("broke the lockfile"));
    assert_eq!([edit("db/schema.sql"), shell("npm install")], ["", ""]);
}

#[test]
fn gotcha_matches_files_in_its_directory_and_commands_with_options() {
    let simulator = HostSimulator::new("claude");
    let parent_name = simulator.environment.project.parent().unwrap().file_name().unwrap().to_str().unwrap();
    for (text, file) in [
        ("It is overwritten by the next sync.", Some("vendor/")),
        ("A generator owns it.", Some("api/gen")),
        ("This folder only shares a name with one above the project.", Some(parent_name)),
        ("Applied files in migrations/ are checksummed.", None),
        ("terraform apply needs the lock table.", None),
    ] {
        let files = file.map(String::from).into_iter().collect();
        simulator.store_memory(NewMemory { kind: Some(Kind::Gotcha), files, ..text.into() });
    }
    let edit = |path| {
        simulator
            .run_before_tool_hook("Edit", json!({ "file_path": simulator.environment.project.join(path) }))
    };
    let shell = |command| simulator.run_before_tool_hook("Bash", json!({ "command": command }));

    assert_eq!([edit("vendors/a.c"), edit("web/gen/a.c"), shell("terraform -chdir=x plan")], ["", "", ""]);
    assert!(edit("vendor/zlib/inflate.c").contains("next sync"));
    assert!(shell("sed -i s/a/b/ api/gen/client.go").contains("A generator"));
    assert!(edit("db/migrations/0007.sql").contains("checksummed"));
    assert!(shell("terraform -chdir=x apply").contains("lock table"));
}

#[test]
fn excess_rules_respect_byte_limit_and_notify_model_and_user() {
    let simulator = HostSimulator::new("claude");
    let rule = |index| NewMemory {
        rule: Some(Rule::default()),
        ..format!("Service {index} must be deployed from branch release-{index}.").into()
    };
    let huge = "The ledger is long. ".repeat(2500).into();
    let entries = (0..500).map(rule).chain([huge]).map(|draft| draft.try_into().unwrap());
    simulator.open_user_scope().import_items(entries.collect()).unwrap();

    let output: Value = serde_json::from_str(&simulator.submit_prompt("How long is the ledger?")).unwrap();
    let text = output["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    assert!(text.len() <= 9500 && text.contains("left out") && text.contains("The ledger is long"), "{text}");
    assert!(output["systemMessage"].as_str().unwrap().contains("did not fit"));

    std::fs::write(simulator.environment.vault.join("hosts.toml"), "[hosts.claude.hooks]\ncap = 2000\n")
        .unwrap();
    let output: Value =
        serde_json::from_str(&simulator.run_hook("SessionStart", json!({ "source": "clear" }))).unwrap();
    let text = output["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    assert!(text.len() <= 2000 && text.contains("left out"), "{text}");
}

#[test]
fn turn_that_fires_hooks_of_two_hosts_is_handled_once_for_calling_host() {
    let simulator = HostSimulator::new("claude");
    simulator.environment.run_program("memhooks", &["install", "cursor"]).assert_success();
    simulator.store_memory(FACT);
    let fields = json!({ "cursor_version": "3.21.0", "generation_id": "g1", "prompt": QUESTION });

    assert_eq!(simulator.run_hook("UserPromptSubmit", fields.clone()), "");
    let simulator = HostSimulator { host: "cursor", ..simulator };
    assert!(simulator.run_hook("beforeSubmitPrompt", fields).starts_with(r#"{"additional_context":"#));
    let [receipt] = &simulator.list_receipts()[..] else { panic!("{:?}", simulator.list_receipts()) };
    assert_eq!(
        (&*receipt.host, receipt.turn.as_deref(), receipt.interface),
        ("cursor", Some("g1"), Interface::Hook)
    );
}

#[test]
fn paused_hook_produces_no_output_or_receipt() {
    let simulator = HostSimulator::new("claude");
    simulator.store_memory(FACT);
    assert_eq!(
        simulator.environment.run_program("memhooks", &["mode", "paused"]).assert_success(),
        "paused\n"
    );
    assert_eq!(
        simulator.environment.run_program("memhooks", &["mode", "--json"]).parse_json(),
        json!({ "mode": "paused" })
    );
    assert_eq!(simulator.submit_prompt(QUESTION), "");
    assert_eq!(simulator.list_receipts(), []);
}

#[test]
fn a_cd_does_not_change_the_project() {
    let mut simulator = HostSimulator::new("claude");
    simulator.environment.project = simulator.environment.create_directory("plain");
    simulator.store_memory(FACT);
    let nested = simulator.environment.create_repository("plain/vendor/lib");
    simulator
        .environment
        .run_json_in(&nested, &["add", "export_invoices.py puts the invoices in the shredder."]);
    for (session, cwd) in [("s1", simulator.environment.create_directory("plain/src")), ("s2", nested)] {
        let mut command =
            simulator.environment.build_command("memhooks", &["run", "claude", "UserPromptSubmit"]);
        let payload = json!({ "session_id": session, "cwd": cwd, "prompt": QUESTION }).to_string();
        let packet =
            testkit::run_command(command.env("CLAUDE_PROJECT_DIR", &simulator.environment.project), payload)
                .assert_success();
        assert!(packet.contains(FACT) && !packet.contains("shredder"), "{packet}");
    }
}

#[test]
fn a_host_that_reports_no_start_gets_its_digest_with_the_first_prompt() {
    let simulator = HostSimulator::new("opencode");
    simulator.store_memory(FACT);
    let prompt = || simulator.run_hook("chat.message", json!({ "prompt": "hello" }));
    assert!(prompt().contains(FACT));
    assert_eq!(prompt(), "");
}
