//! The registry resolves hosts' paths on each system, and accepts the user's additions.

use std::assert_matches;
use std::fs;

use memhosts::{HostEnvironment, InstallPlan, Os, Registry, RegistryError};
use serde_json::json;

use crate::{Sandbox, get_host};

fn load_registry(sandbox: &Sandbox, text: &str) -> Result<Registry, RegistryError> {
    fs::create_dir_all(&sandbox.commands.vault).unwrap();
    fs::write(sandbox.commands.vault.join("hosts.toml"), text).unwrap();
    Registry::load(&sandbox.commands.vault)
}

#[test]
fn root_directory_depends_on_os_and_host_variables() {
    let resolve_root = |environment: HostEnvironment, id| {
        environment.resolve_root(&get_host(id)).unwrap().display().to_string()
    };
    let create_environment = |os| HostEnvironment::new(os, "/h");
    assert_eq!(resolve_root(create_environment(Os::Linux), "vscode"), "/h/.config/Code/User");
    assert_eq!(
        resolve_root(create_environment(Os::Macos), "vscode"),
        "/h/Library/Application Support/Code/User"
    );
    assert_eq!(resolve_root(create_environment(Os::Macos), "zed"), "/h/.config/zed");
    assert_eq!(
        resolve_root(create_environment(Os::Windows).with_var("APPDATA", "/roaming"), "zed"),
        "/roaming/Zed"
    );
    assert_eq!(resolve_root(create_environment(Os::Linux).with_var("CODEX_HOME", "/c"), "codex"), "/c");
    assert_eq!(resolve_root(create_environment(Os::Linux).with_var("CODEX_HOME", ""), "codex"), "/h/.codex");
    assert_eq!(
        resolve_root(create_environment(Os::Linux).with_var("GEMINI_CLI_HOME", "/g"), "gemini"),
        "/g/.gemini"
    );
}

#[test]
fn a_packaged_claude_desktop_is_preferred_and_writes_personal_memories() {
    let mut sandbox = Sandbox::new();
    let file = "Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json";
    sandbox.write_file(file, "{}");
    sandbox.environment = HostEnvironment::new(Os::Windows, sandbox.get_path(""))
        .with_var("LOCALAPPDATA", sandbox.get_path("Local"));
    sandbox.commands.models = Some("/models".into());
    sandbox.install_host("claude-desktop");
    let server = &sandbox.read_json(file)["mcpServers"]["memvault"];
    assert_eq!(server["args"][4], "--write-personal");
    assert_eq!(server["env"], json!({ "MEMVAULT_MODELS": "/models" }));
}

#[test]
fn user_file_adds_hosts_and_overrides_single_keys() {
    let sandbox = Sandbox::new();
    let text = r#"
        schema = 1
        hosts.claude.hooks.cap = 4000
        [hosts.kiro]
        name = "Kiro"
        root = "~/.kiro"
        mcp = { file = "{root}/settings/mcp.json", entry = { command = "{program}", args = "{args}" } }
    "#;
    let registry = load_registry(&sandbox, text).unwrap();
    let hooks = registry.get_host("claude").unwrap().hooks.unwrap();
    assert_eq!((hooks.cap, hooks.events.contains_key("Stop")), (4000, true));
    InstallPlan::for_install(&registry.get_host("kiro").unwrap(), &sandbox.environment, &sandbox.commands)
        .apply_changes();
    assert_eq!(sandbox.read_json(".kiro/settings/mcp.json")["mcpServers"]["memvault"]["args"][1], "kiro");
}

#[test]
fn newer_schema_or_unknown_key_is_rejected_with_cause() {
    let sandbox = Sandbox::new();
    assert_matches!(
        load_registry(&sandbox, "schema = 2"),
        Err(RegistryError::UnsupportedSchema { found: 2, .. })
    );
    let error =
        load_registry(&sandbox, "hosts.zed.nmae = 'Z'").unwrap().get_host("zed").unwrap_err().to_string();
    assert!(
        error.contains("hosts.toml") && error.contains("[hosts.zed]") && error.contains("nmae"),
        "{error}"
    );
}

#[test]
fn clients_are_matched_by_name_prefix() {
    let id = |client| Registry::default().find_host_by_client(client).map(|host| host.id);
    assert_eq!(id("codex-mcp-client").as_deref(), Some("codex"));
    assert_eq!(id("Visual Studio Code - Insiders").as_deref(), Some("vscode"));
    assert_eq!(id("not-claude-code"), None);
}
