//! The status check reports the issues that prevent a host from using the vault.

use std::fs;

use memhosts::{HostIssueKind, HostStatus, Registry};
use serde_json::json;

use crate::{Sandbox, get_host};

fn check_status(sandbox: &Sandbox, id: &str) -> HostStatus {
    HostStatus::check_host(
        &get_host(id),
        &sandbox.environment,
        &sandbox.commands.vault,
        Some(&sandbox.get_path("project")),
    )
}

fn list_issues(sandbox: &Sandbox, id: &str) -> Vec<HostIssueKind> {
    check_status(sandbox, id).findings.into_iter().map(|host_issue| host_issue.issue).collect()
}

#[test]
fn new_install_reports_only_codex_trust_until_binaries_are_removed() {
    let sandbox = Sandbox::new();
    for id in Registry::default().iter_ids() {
        assert!(!check_status(&sandbox, id).is_attached() && list_issues(&sandbox, id).is_empty(), "{id}");
        sandbox.install_host(id);
        match &list_issues(&sandbox, id)[..] {
            [HostIssueKind::Untrusted { .. }] => assert_eq!(id, "codex"),
            issues => assert!(issues.is_empty() && id != "codex", "{id}: {issues:?}"),
        }
    }
    assert!(!sandbox.read_file(".codex/config.toml").contains("trust"));

    fs::remove_file(sandbox.commands.memhooks.as_ref().unwrap()).unwrap();
    fs::remove_file(sandbox.commands.memmcp.as_ref().unwrap()).unwrap();
    for host in Registry::default().list_hosts().unwrap() {
        let is_missing =
            |program| list_issues(&sandbox, &host.id).contains(&HostIssueKind::MissingBinary { program });
        assert_eq!(
            [is_missing("memhooks"), is_missing("memmcp")],
            [host.hooks.is_some(), host.mcp.is_some()],
            "{}",
            host.id
        );
    }
}

#[test]
fn removed_and_disabled_hooks_and_another_vault_are_found() {
    let mut sandbox = Sandbox::new();
    sandbox.install_host("claude");
    let mut settings = sandbox.read_json(".claude/settings.json");
    settings["hooks"]["UserPromptSubmit"] = json!([]);
    settings["disableAllHooks"] = true.into();
    sandbox.write_file(".claude/settings.json", &settings.to_string());
    sandbox.commands.vault = sandbox.get_path("other");
    let expected = [
        HostIssueKind::OtherVault { program: "memhooks" },
        HostIssueKind::Disabled { program: "memhooks" },
        HostIssueKind::OtherVault { program: "memmcp" },
        HostIssueKind::MissingHooks { events: vec!["UserPromptSubmit".into()] },
    ];
    assert_eq!(list_issues(&sandbox, "claude"), expected);
}

#[test]
fn setting_that_disables_hooks_is_reported_with_its_file() {
    let cases = [
        ("codex", ".codex/config.toml", "[features]\nhooks = false", true),
        ("codex", ".codex/config.toml", "features.codex_hooks = false", true),
        ("codex", ".codex/config.toml", "features = { codex_hooks = false, hooks = true }", false),
        ("codex", "project/.codex/config.toml", "features.hooks = false", true),
        ("copilot", ".copilot/settings.json", r#"{"disableAllHooks": true}"#, true),
        ("copilot", "project/.github/copilot/settings.json", r#"{"disableAllHooks": false}"#, false),
        ("gemini", "project/.gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#, true),
        ("vscode", ".config/Code/User/settings.json", r#"{"chat.useHooks": false, /* mine */}"#, true),
    ];
    for (id, file, text, is_off) in cases {
        let sandbox = Sandbox::new();
        sandbox.write_file(file, text);
        sandbox.install_host(id);
        let mut findings = check_status(&sandbox, id).findings.into_iter();
        let found =
            findings.find(|host_issue| host_issue.issue == HostIssueKind::Disabled { program: "memhooks" });
        assert_eq!(found.map(|host_issue| host_issue.file), is_off.then(|| sandbox.get_path(file)), "{text}");
    }
}

#[test]
fn competing_and_duplicate_servers_are_reported_without_commands() {
    let sandbox = Sandbox::new();
    sandbox.install_host("cursor");
    let servers = json!({ "mcpServers": {
        "notes": { "command": "npx", "args": ["@example/server-memory@2", "--key=made-up-secret"] },
        "again": { "command": "/old/memmcp", "env": { "KEY": "made-up-secret" } },
        "mem0": { "command": "x", "disabled": true },
        "memory-profiler": { "command": "profile", "args": ["memory"] },
    }});
    sandbox.write_file("project/.cursor/mcp.json", &servers.to_string());
    let expected = [
        HostIssueKind::CompetingServer { entry: "notes".into() },
        HostIssueKind::DuplicateServer { entry: "again".into() },
    ];
    assert_eq!(list_issues(&sandbox, "cursor"), expected);
    for line in check_status(&sandbox, "cursor").findings.iter().map(ToString::to_string) {
        assert!(
            line.contains("project/.cursor/mcp.json") && !line.contains("secret") && !line.contains("npx")
        );
    }
}

#[test]
fn an_unreadable_config_makes_the_check_incomplete() {
    let sandbox = Sandbox::new();
    sandbox.install_host("claude");
    assert!(check_status(&sandbox, "claude").is_complete());
    sandbox.write_file("project/.mcp.json", "{ oops");
    assert!(!check_status(&sandbox, "claude").is_complete());
}

#[test]
fn per_workspace_settings_apply_only_to_that_workspace() {
    let sandbox = Sandbox::new();
    sandbox.install_host("claude");
    let can_remember = |directory| {
        memhosts::can_remember(&get_host("claude"), &sandbox.environment, Some(&sandbox.get_path(directory)))
    };
    let mut settings = sandbox.read_json(".claude.json");
    settings["projects"] = json!({
        sandbox.get_path("project").to_str().unwrap(): {
            "mcpServers": { "mem0": { "command": "x" } },
            "disabledMcpServers": ["memvault"],
        },
        sandbox.get_path("other").to_str().unwrap(): { "mcpServers": { "again": { "command": "memmcp" } } },
    });
    sandbox.write_file(".claude.json", &settings.to_string());
    let expected = [
        HostIssueKind::Disabled { program: "memmcp" },
        HostIssueKind::CompetingServer { entry: "mem0".into() },
    ];
    assert_eq!(list_issues(&sandbox, "claude"), expected);
    assert!(!can_remember("project") && can_remember("other"));
}

#[test]
fn can_remember_is_false_if_entry_excludes_the_tool() {
    let cases = [
        ("args", json!(["--toolsets", "history"]), false),
        ("args", json!(["--toolsets=history"]), false),
        ("args", json!(["--toolsets", "history,core"]), true),
        ("args", json!(["--toolsets=history", "--toolsets=Core"]), true),
        ("args", json!(["--read-only"]), false),
        ("tools", json!(["memory_search"]), false),
        ("tools", json!(["remember"]), true),
        ("excludeTools", json!(["remember"]), false),
    ];
    for (key, value, expected) in cases {
        for file in [".copilot/mcp-config.json", "project/.mcp.json"] {
            let sandbox = Sandbox::new();
            sandbox.install_host("copilot");
            let mut settings = sandbox.read_json(".copilot/mcp-config.json");
            settings["mcpServers"]["memvault"][key] = value.clone();
            sandbox.write_file(file, &settings.to_string());
            let actual = memhosts::can_remember(
                &get_host("copilot"),
                &sandbox.environment,
                Some(&sandbox.get_path("project")),
            );
            assert_eq!(actual, expected, "{value} in {file}");
        }
    }
}

#[test]
fn the_nearest_settings_decide_whether_hooks_are_off() {
    let sandbox = Sandbox::new();
    sandbox.install_host("claude");
    sandbox.write_file("project/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert_eq!(list_issues(&sandbox, "claude"), [HostIssueKind::Disabled { program: "memhooks" }]);
    assert_eq!(
        check_status(&sandbox, "claude").findings[0].file,
        sandbox.get_path("project/.claude/settings.json")
    );
    sandbox.write_file("project/.claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    assert!(list_issues(&sandbox, "claude").is_empty());
}

#[test]
fn wrong_matcher_is_repaired_without_changing_unmanaged_hooks() {
    const SETTINGS: &str = ".claude/settings.json";
    let sandbox = Sandbox::new();
    sandbox.install_host("claude");
    let expected = sandbox.read_json(SETTINGS);
    let (mut modified, unmanaged) = (expected.clone(), json!({ "command": "say done" }));
    modified["hooks"]["PostToolUse"][0]["matcher"] = "Nothing".into();
    modified["hooks"]["PreToolUse"][0]["matcher"] = "Bash".into();
    modified["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(unmanaged.clone());
    modified["hooks"]["Stop"][0]["matcher"] = "".into();
    sandbox.write_file(SETTINGS, &modified.to_string());
    let events = vec!["PostToolUse".into(), "PreToolUse".into()];
    assert_eq!(list_issues(&sandbox, "claude"), [HostIssueKind::MissingHooks { events }]);

    sandbox.install_host("claude");
    let hooks = &sandbox.read_json(SETTINGS)["hooks"];
    assert_eq!(hooks["PostToolUse"], expected["hooks"]["PostToolUse"]);
    assert_eq!(
        hooks["PreToolUse"],
        json!([{ "hooks": [unmanaged], "matcher": "Bash" }, expected["hooks"]["PreToolUse"][0]])
    );
    assert_eq!(hooks["Stop"], modified["hooks"]["Stop"]);
}
