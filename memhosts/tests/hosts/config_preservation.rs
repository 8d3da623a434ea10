//! Installing changes only the managed entries, and uninstalling restores the original bytes.

use std::assert_matches;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use memhosts::{ConfigErrorKind, InstallPlan, Registry};
use serde_json::json;

use crate::{Sandbox, get_host};

const JSON: &[&str] = &[
    "",
    "\n",
    "{}",
    "{ }\n",
    "// only a comment\n",
    r#"{"theme":"dark","hooks":{"Stop":[{"hooks":[{"type":"command","command":"say done"}]}]}}"#,
    "{\n  \"hooks\": {},\n  \"mcpServers\": {},\n  \"permissions\": { \"allow\": [] }\n}\n",
    "{\n  \"version\": 1,\n  \"hooks\": {\n    \"Stop\": [],\n    \"stop\": []\n  }\n}\n",
    "{\"version\": 1}",
    "// Settings\n{\n\t\"servers\": {\n\t\t// none yet\n\t},\n\t\"size\": 16, // points\n}\n",
    "{\n    \"mcpServers\": {\n        \"git\": { \"env\": { \"TOKEN\": \"made-up-secret\" } } // work\n    }\n}",
    "{\r\n  \"a\": 1,\n  \"b\": [1, 2]\r\n}\n",
];
const TOML: &[&str] = &[
    "",
    "# only a comment",
    "model = \"small\"",
    "model = 'small' # cheap\n\n# the end\n",
    "[mcp_servers]\n",
    "[mcp_servers.git]\ncommand = \"git-mcp\"\nenv.TOKEN = \"made-up-secret\"\n\n# Projects\n[projects.\"/a\"]\nx = 1\n# end\n",
    "mcp_servers = { git = { command = \"git-mcp\" } }\n",
    "a = 1\r\nb = 2\nc = \"\"\"\r\nx\r\n\"\"\"\r\n",
];
const DSH: &[&str] = &["", "[]", "# patches\n[]\n", "- id: llm\n  config:\n    key: !!js process.env.KEY"];
const AIDER: &[&str] = &["", "{}\n", "# mine\nread: [NOTES.md]\n", "---\nmodel: small"];

#[test]
fn installing_twice_then_uninstalling_restores_every_kind_of_config() {
    let files = [
        ("claude", ".claude/settings.json", JSON),
        ("gemini", ".gemini/settings.json", JSON),
        ("cursor", ".cursor/hooks.json", JSON),
        ("vscode", ".config/Code/User/mcp.json", JSON),
        ("codex", ".codex/config.toml", TOML),
        ("dsh", ".dsh/cordis.patch.yml", DSH),
        ("aider", ".aider.conf.yml", AIDER),
    ];
    for (id, file, texts) in files {
        let windows = |text: &str| format!("\u{feff}{}", text.replace("\r\n", "\n").replace('\n', "\r\n"));
        for text in texts.iter().flat_map(|text| [text.to_string(), windows(text)]) {
            let sandbox = Sandbox::new();
            sandbox.write_file(file, &text);
            let before = sandbox.take_snapshot();

            let report = sandbox.install_host(id);
            assert!(report.errors.is_empty(), "{text:?}: {report}");
            let installed = sandbox.read_file(file);
            assert!(installed.contains("memhooks") || installed.contains("memvault"), "{id}: {text:?}");
            if text.starts_with('\u{feff}') && text.contains('\n') {
                assert!(installed.starts_with('\u{feff}') && !installed.replace("\r\n", "").contains('\n'));
            }
            assert_eq!(sandbox.install_host(id).changes, [], "{id}: {text:?}");
            assert!(
                !fs::read_to_string(sandbox.commands.vault.join("installs.json")).unwrap().contains("secret")
            );

            sandbox.uninstall_host(id);
            assert_eq!(sandbox.read_file(file), text, "{id}, installed as {installed}");
            assert_eq!(sandbox.take_snapshot(), before);
        }
    }
}

#[test]
fn uninstalling_every_host_leaves_an_empty_home_empty() {
    let sandbox = Sandbox::new();
    let registry = Registry::default();
    let agents = || registry.iter_ids().filter(|id| !crate::get_host(id).is_web());
    for id in agents() {
        assert_eq!(sandbox.install_host(id).list_states()[..2], ["configured", "restart needed"], "{id}");
        assert!(!sandbox.install_host(id).list_states().contains(&"restart needed"), "{id}");
    }
    for id in agents() {
        assert_eq!(sandbox.uninstall_host(id).list_states()[0], "removed", "{id}");
    }
    assert_eq!(sandbox.take_snapshot(), [].into());
}

#[test]
fn uninstall_keeps_user_allowlist_entry_and_removes_managed_one() {
    const SETTINGS: &str = ".claude/settings.json";
    let user_settings = "{\"permissions\": {\"allow\": [\"mcp__memvault\"]}}\n";
    let sandbox = Sandbox::new();
    sandbox.write_file(SETTINGS, user_settings);
    assert!(sandbox.uninstall_host("claude").changes.is_empty());
    sandbox.install_host("claude");
    sandbox.install_host("claude");
    sandbox.uninstall_host("claude");
    assert_eq!(sandbox.read_file(SETTINGS), user_settings);

    for deletes_manifest in [false, true] {
        sandbox.write_file(SETTINGS, "{}");
        sandbox.install_host("claude");
        sandbox.install_host("claude");
        if deletes_manifest {
            fs::remove_file(sandbox.commands.vault.join("installs.json")).unwrap();
        }
        sandbox.uninstall_host("claude");
        assert!(!sandbox.read_file(SETTINGS).contains("memvault"));
    }
}

#[test]
fn a_config_that_cannot_be_edited_is_untouched_and_named_but_not_quoted() {
    let invalid_configs = [
        ("gemini", ".gemini/settings.json", "{\"key\": \"made-up-secret\" \"b\": 1}"),
        ("gemini", ".gemini/settings.json", "[\"made-up-secret\"]"),
        ("gemini", ".gemini/settings.json", "{\"hooks\": \"made-up-secret\"}"),
        ("codex", ".codex/config.toml", "key = \"made-up-secret"),
        ("dsh", ".dsh/cordis.patch.yml", "- a: [made-up-secret\n"),
        ("dsh", ".dsh/cordis.patch.yml", "[{\"id\": \"made-up-secret\"}]\n"),
        ("aider", ".aider.conf.yml", "load: made-up-secret\n"),
        ("claude", ".claude/skills/memvault/SKILL.md", "My own notes, made-up-secret."),
    ];
    for (id, file, text) in invalid_configs {
        let sandbox = Sandbox::new();
        sandbox.write_file(file, text);
        let report = sandbox.install_host(id).to_string();
        assert!(
            report.contains("incomplete") && report.contains(file) && !report.contains("secret"),
            "{report}"
        );
        sandbox.uninstall_host(id);
        assert_eq!(sandbox.read_file(file), text);
    }
}

#[test]
fn a_linked_config_stays_a_link_and_keeps_its_mode() {
    let sandbox = Sandbox::new();
    sandbox.write_file("dotfiles/claude.json", "{}\n");
    fs::set_permissions(sandbox.get_path("dotfiles/claude.json"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("dotfiles/claude.json", sandbox.get_path(".claude.json")).unwrap();
    let before = sandbox.take_snapshot();

    sandbox.install_host("claude");
    assert!(sandbox.read_file("dotfiles/claude.json").contains("memmcp"));
    sandbox.uninstall_host("claude");
    assert_eq!(sandbox.take_snapshot(), before);
}

#[test]
fn config_is_replaced_atomically_for_open_readers() {
    let sandbox = Sandbox::new();
    sandbox.write_file(".claude.json", "{\"theme\": \"dark\"}");
    let open_file = fs::File::open(sandbox.get_path(".claude.json")).unwrap();
    sandbox.install_host("claude");
    assert!(sandbox.read_file(".claude.json").contains("memmcp"));
    assert_eq!(std::io::read_to_string(open_file).unwrap(), "{\"theme\": \"dark\"}");
}

#[test]
fn user_additions_survive_repair_and_uninstall() {
    let mut sandbox = Sandbox::new();
    sandbox.install_host("gemini");
    let mut settings = sandbox.read_json(".gemini/settings.json");
    let unmanaged = json!({ "type": "command", "command": "say done" });
    settings["hooks"]["AfterAgent"][0]["hooks"].as_array_mut().unwrap().push(unmanaged.clone());
    settings["mcpServers"]["memvault"]["args"].as_array_mut().unwrap().push("--read-only".into());
    settings["mcpServers"]["memvault"]["timeout"] = 900.into();
    sandbox.write_file(".gemini/settings.json", &settings.to_string());

    sandbox.commands.vault.set_file_name("moved");
    sandbox.install_host("gemini");
    let repaired = sandbox.read_json(".gemini/settings.json");
    let server = &repaired["mcpServers"]["memvault"];
    assert_eq!(
        server["args"],
        json!(["--agent", "gemini", "--vault", sandbox.commands.vault, "--read-only"])
    );
    assert_eq!(server["timeout"], 900);
    assert!(repaired["hooks"]["AfterAgent"][0]["hooks"][0]["command"].as_str().unwrap().contains("moved"));

    sandbox.uninstall_host("gemini");
    assert_eq!(
        sandbox.read_json(".gemini/settings.json"),
        json!({ "hooks": { "AfterAgent": [{ "hooks": [unmanaged] }] } })
    );
}

#[test]
fn a_file_that_changed_after_planning_is_not_overwritten() {
    let sandbox = Sandbox::new();
    let zed = get_host("zed");
    let plan = InstallPlan::for_install(&zed, &sandbox.environment, &sandbox.commands);
    sandbox.write_file(".config/zed/settings.json", "{\"theme\": \"new\"}");
    assert_matches!(plan.apply_changes().errors[0].kind, ConfigErrorKind::ConcurrentModification);
    assert_eq!(sandbox.read_file(".config/zed/settings.json"), "{\"theme\": \"new\"}");
}

#[test]
fn hook_command_handles_special_characters_and_missing_binary() {
    let sandbox = Sandbox::new();
    sandbox.install_host("claude");
    let settings = sandbox.read_json(".claude/settings.json");
    let command = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let run = || Command::new("/bin/sh").args(["-c", command]).output().unwrap();

    let printed = String::from_utf8(run().stdout).unwrap();
    assert_eq!(printed, format!("run claude Stop --vault {}\n", sandbox.commands.vault.display()));

    fs::remove_file(sandbox.commands.memhooks.as_ref().unwrap()).unwrap();
    let output = run();
    assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty());
}

#[test]
fn only_programs_that_were_found_are_registered() {
    let mut sandbox = Sandbox::new();
    sandbox.commands.memmcp = None;
    assert_eq!(sandbox.install_host("claude").missing, ["memmcp"]);
    assert!(!sandbox.get_path(".claude.json").exists());
    assert!(sandbox.read_json(".claude/settings.json")["permissions"].is_null());
}

#[test]
fn a_diff_hides_the_secrets_on_a_line_that_changes() {
    let sandbox = Sandbox::new();
    sandbox.write_file(".cursor/mcp.json", r#"{"mcpServers":{"db":{"env":{"DB_PASSWORD":"made-up-9876"}}}}"#);
    let report = InstallPlan::for_install(&get_host("cursor"), &sandbox.environment, &sandbox.commands)
        .preview_changes();
    let diff: String = report.changes.iter().map(|change| change.format_diff()).collect();
    assert!(diff.contains("DB_PASSWORD") && !diff.contains("made-up-9876"), "{diff}");
}

#[test]
fn repair_preserves_user_restrictions() {
    let cases = [
        ("copilot", ".copilot/mcp-config.json", "\"*\"", "\"memory_search\""),
        ("gemini", ".gemini/settings.json", "\"trust\": true", "\"trust\": false"),
        ("codex", ".codex/config.toml", "\"approve\"", "\"prompt\" # ask me first"),
        ("codex", ".codex/config.toml", "default_tools_approval_mode = \"approve\"", ""),
        ("claude", ".claude/settings.json", "\"mcp__memvault\"", ""),
    ];
    for (id, file, managed, unmanaged) in cases {
        let sandbox = Sandbox::new();
        sandbox.install_host(id);
        assert!(sandbox.read_file(file).contains(managed), "{managed}");
        sandbox.write_file(file, &sandbox.read_file(file).replace(managed, unmanaged));
        assert_eq!(sandbox.install_host(id).changes, [], "{managed}");
    }
}
