//! The output of install, uninstall and status. File editing is tested in memhosts.

use std::fs;

use serde_json::{Value, json};
use testkit::TestEnvironment;

use crate::{FACT, HostSimulator, QUESTION};

#[test]
fn install_without_arguments_attaches_detected_hosts() {
    let environment = TestEnvironment::without_model();
    environment.create_directory(".codex");
    environment.create_directory(".config/zed");
    let list_reports = || {
        environment.run_program("memhooks", &["install", "--json"]).parse_json()["hosts"]
            .as_array()
            .unwrap()
            .clone()
    };
    let get_states =
        |host| list_reports().into_iter().find(|report| report["host"] == host).unwrap()["states"].take();

    let first = environment.run_program("memhooks", &["install"]).assert_success();
    assert!(
        first.contains("codex: configured, restart needed, trust needed") && first.contains("/hooks"),
        "{first}"
    );
    assert!(first.contains("receipts") && first.contains("memhooks mode paused"));
    assert_eq!(get_states("codex"), json!(["configured", "trust needed"]));
    assert_eq!(get_states("zed"), json!(["configured", "no hook (MCP and rules instead)"]));
    assert!(!environment.home.join(".trae").exists());

    environment.run_program("memhooks", &["uninstall"]).assert_success();
    assert!(testkit::list_files(&environment.home.join(".codex")).is_empty());
}

#[test]
fn a_dry_run_shows_the_diff_and_writes_nothing() {
    let environment = TestEnvironment::without_model();
    let before = testkit::list_files(&environment.root);
    let output = environment.run_program("memhooks", &["install", "gemini", "--dry-run"]).assert_success();
    assert!(output.contains("gemini: would change") && output.contains("+  \"mcpServers\": {"), "{output}");
    assert_eq!(testkit::list_files(&environment.root), before);
    assert!(!environment.vault.exists());
}

#[test]
fn unknown_host_is_usage_error_and_invalid_config_is_failure() {
    let environment = TestEnvironment::without_model();
    assert!(
        environment
            .run_program("memhooks", &["install", "clod"])
            .assert_exit_code(2)
            .contains("choose from claude, codex")
    );

    fs::write(environment.create_directory(".gemini").join("settings.json"), "{\n  oops").unwrap();
    for command in ["install", "status"] {
        let output = environment.run_program("memhooks", &[command, "gemini"]);
        assert_eq!(output.code, Some(1));
        let text = output.stdout;
        assert!(
            text.contains("incomplete") && text.contains("settings.json") && text.contains("line 2"),
            "{text}"
        );
    }
}

#[test]
fn registered_command_finds_vault_with_special_characters_without_environment() {
    let mut environment = TestEnvironment::without_model();
    environment.vault = environment.root.join("Zoë O'Neil (x)");
    environment
        .run_program("memhooks", &["--vault", environment.vault.to_str().unwrap(), "install", "claude"])
        .assert_success();
    let simulator = HostSimulator { environment, host: "claude" };
    simulator.store_memory(FACT);

    let settings = fs::read_to_string(simulator.environment.home.join(".claude/settings.json")).unwrap();
    let settings: Value = serde_json::from_str(&settings).unwrap();
    let command = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"].as_str().unwrap();
    let mut shell = simulator.environment.build_isolated_command("/bin/sh");
    let output = testkit::run_command(
        shell.env_remove("MEMVAULT_MODELS").args(["-c", command]),
        simulator.build_payload(json!({ "prompt": QUESTION })),
    );
    assert!(output.assert_success().contains(FACT));

    let status = simulator.environment.run_program("memhooks", &["status", "claude"]);
    assert!(status.code == Some(1) && status.stdout.contains("not pointed at this vault"), "{status:?}");
}

#[test]
fn every_companion_program_has_a_version_and_examples_in_its_help() {
    let environment = TestEnvironment::without_model();
    for program in ["memhooks", "memrules", "memgrade", "memmcp"] {
        assert_eq!(
            environment.run_program(program, &["--version"]).assert_success(),
            format!("{program} {}\n", env!("CARGO_PKG_VERSION"))
        );
        assert!(
            environment
                .run_program(program, &["--help"])
                .assert_success()
                .contains(&format!("Examples:\n  {program} ")),
            "{program}"
        );
    }
}

#[test]
fn directory_shared_with_vs_code_does_not_detect_copilot() {
    let environment = TestEnvironment::without_model();
    environment.create_directory(".config/Code/User");
    let is_detected = || {
        environment.run_program("memhooks", &["install", "--json"]).parse_json()["hosts"]
            .to_string()
            .contains("\"copilot\"")
    };
    assert!(!is_detected() && !is_detected());
    environment.create_directory(".copilot/session-state");
    assert!(is_detected());
}

#[test]
fn a_server_that_names_no_vault_uses_the_default_one() {
    let HostSimulator { environment, .. } = HostSimulator::new("zed");
    let finds_vault = |args: Value, env: Value| {
        let server = json!({ "command": testkit::get_program_path("memmcp"), "args": args, "env": env });
        let settings = json!({ "context_servers": { "memvault": server } });
        fs::write(environment.home.join(".config/zed/settings.json"), settings.to_string()).unwrap();
        environment
            .run_program("memhooks", &["status", "zed"])
            .stdout
            .ends_with("configured (MCP)\nresult: clean\n")
    };
    let other_vault = json!({ "MEMVAULT_HOME": environment.project });
    assert!(finds_vault(json!([]), json!({})));
    assert!(finds_vault(json!([format!("--vault={}", environment.vault.display())]), other_vault.clone()));
    assert!(!finds_vault(json!([]), other_vault));
}

#[test]
fn invalid_host_entry_does_not_block_unrelated_commands() {
    let HostSimulator { environment, .. } = HostSimulator::new("zed");
    fs::write(environment.vault.join("hosts.toml"), "[hosts.kiro]\nskils = 'x'").unwrap();
    fs::write(environment.project.join("CLAUDE.md"), FACT).unwrap();
    let commands: [(_, &[&str]); 4] = [
        ("memhooks", &["install", "claude"]),
        ("memvault", &["import", "."]),
        ("memvault", &["project", "off"]),
        ("memvault", &["project", "forget", "--yes"]),
    ];
    for (program, args) in commands {
        let output = environment.run_program(program, args);
        assert!(output.code == Some(0) && output.stderr.contains("skils"), "{args:?}: {output:?}");
    }
    assert!(environment.run_program("memhooks", &["uninstall"]).assert_exit_code(1).contains("skils"));
    assert!(!environment.home.join(".claude").exists() && !environment.home.join(".config").exists());
}

#[test]
fn every_program_takes_a_host_in_any_letter_case_and_names_an_unknown_one() {
    let environment = TestEnvironment::without_model();
    let commands: [(_, &[&str]); 5] = [
        ("memhooks", &["install"]),
        ("memrules", &["render"]),
        ("memgrade", &[]),
        ("memvault", &["history", "import", "--host"]),
        ("memvault", &["context", "--agent"]),
    ];
    for (program, args) in commands {
        let is_unknown = |host| {
            environment.run_program(program, &[args, &[host]].concat()).stderr.contains("no host is called")
        };
        assert!(!is_unknown("Claude") && is_unknown("cluade"), "{program} {args:?}");
    }
    assert!(environment.run_program("memgrade", &["Claude"]).stdout.contains("configured"));
}

#[test]
fn history_import_is_suggested_once() {
    let environment = TestEnvironment::without_model();
    fs::write(environment.create_directory(".claude/projects/shop").join("s1.jsonl"), "{}").unwrap();
    assert_eq!(
        environment
            .run_program("memhooks", &["install", "claude"])
            .assert_success()
            .matches("history import")
            .count(),
        1
    );
}
