//! The extension's messages, and its files on each system.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use memhosts::browser::{
    ExtensionSources, MAX_MESSAGE_BYTES, MessageError, parse_message_length, parse_request, sanitize_page_url,
};
use memhosts::{HostEnvironment, HostIssueKind, HostStatus, InstallPlan, InstallReport, Os};

use crate::{Sandbox, get_host};

const SOURCES: ExtensionSources = &[
    ("manifest.json", r#"{"key": "k", "background": {"service_worker": "a.js", "scripts": ["a.js"]}}"#),
    ("content/a.js", "// a\n"),
];

fn install_extension(sandbox: &Sandbox, sources: ExtensionSources) -> InstallReport {
    InstallPlan::for_install_with_extension(
        &get_host("browser"),
        &sandbox.environment,
        &sandbox.commands,
        sources,
    )
    .apply_changes()
}

fn list_issues(sandbox: &Sandbox) -> Vec<HostIssueKind> {
    let status =
        HostStatus::check_host(&get_host("browser"), &sandbox.environment, &sandbox.commands.vault, None);
    assert!(status.is_attached());
    status.findings.into_iter().map(|host_issue| host_issue.issue).collect()
}

#[test]
fn install_registers_with_each_installed_browser_and_uninstall_removes_all() {
    let apps = "Library/Application Support";
    let systems = [
        (Os::Linux, ".config", "google-chrome", ".mozilla/firefox", ".mozilla/native-messaging-hosts".into()),
        (
            Os::Macos,
            apps,
            "Google/Chrome",
            &format!("{apps}/Firefox"),
            format!("{apps}/Mozilla/NativeMessagingHosts"),
        ),
    ];
    for (os, apps, chrome, firefox, firefox_manifests) in systems {
        let mut sandbox = Sandbox::new();
        sandbox.environment = HostEnvironment::new(os, sandbox.get_path(""));
        assert_eq!(install_extension(&sandbox, SOURCES).missing, ["a browser"]);
        sandbox.write_file(&format!("{apps}/{chrome}/Local State"), "{}");
        sandbox.write_file(&format!("{firefox}/profiles.ini"), "");
        let before = sandbox.take_snapshot();

        assert_eq!(install_extension(&sandbox, SOURCES).list_states(), ["configured"]);
        let manifest = sandbox.read_json(&format!("{apps}/{chrome}/NativeMessagingHosts/memvault.json"));
        assert!(manifest["allowed_origins"][0].as_str().unwrap().starts_with("chrome-extension://"));
        assert_eq!(
            sandbox.read_json(&format!("{firefox_manifests}/memvault.json"))["allowed_extensions"][0],
            "extension@memvault"
        );
        let output = std::process::Command::new(manifest["path"].as_str().unwrap()).arg("--origin").output();
        let expected = format!("browser-host --vault {}\n", sandbox.commands.vault.display());
        assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), expected);
        let [chromium, firefox] = ["chromium", "firefox"]
            .map(|engine| sandbox.read_file(&format!("{apps}/memvault-browser/{engine}/manifest.json")));
        assert!(chromium.contains("service_worker") && !chromium.contains("scripts"));
        assert!(
            firefox.contains("scripts") && !firefox.contains("service_worker") && !firefox.contains("key")
        );
        assert!(install_extension(&sandbox, SOURCES).changes.is_empty() && list_issues(&sandbox).is_empty());

        install_extension(&sandbox, &SOURCES[..1]);
        assert!(!sandbox.get_path(&format!("{apps}/memvault-browser/chromium/content")).exists());
        assert_eq!(sandbox.uninstall_host("browser").list_states(), ["removed"]);
        assert_eq!(sandbox.take_snapshot(), before);
    }
}

#[test]
fn status_reports_new_browser_and_missing_binary() {
    let sandbox = Sandbox::new();
    sandbox.write_file(".config/chromium/Local State", "{}");
    install_extension(&sandbox, SOURCES);
    sandbox.write_file(".config/vivaldi/Local State", "{}");
    fs::remove_file(sandbox.commands.memhooks.as_ref().unwrap()).unwrap();
    assert_eq!(
        list_issues(&sandbox),
        [HostIssueKind::MissingBinary { program: "memhooks" }, HostIssueKind::MissingForBrowser]
    );
}

#[test]
fn on_windows_the_manifest_is_named_in_the_registry() {
    let mut sandbox = Sandbox::new();
    // A fake `reg.exe` that stores one registry key in a file.
    let reg = r#"#!/bin/sh
        case $1 in
            add) printf '%s=%s' "$2" "$5" >"$0.key" ;;
            query) grep -qF "$2=" "$0.key" ;;
            delete) rm "$0.key" ;;
        esac"#;
    sandbox.write_file("bin/reg.exe", reg);
    fs::set_permissions(sandbox.get_path("bin/reg.exe"), PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.write_file("Local/Microsoft/Edge/User Data/Local State", "{}");
    sandbox.environment = HostEnvironment::new(Os::Windows, sandbox.get_path(""))
        .with_var("LOCALAPPDATA", sandbox.get_path("Local"))
        .with_var("PATH", sandbox.get_path("bin"));
    let before = sandbox.take_snapshot();

    assert_eq!(install_extension(&sandbox, SOURCES).list_states(), ["configured"]);
    let manifest = "AppData/Roaming/memvault-browser/host-chromium.json";
    let key = r"HKCU\Software\Microsoft\Edge\NativeMessagingHosts\memvault";
    assert_eq!(
        sandbox.read_file("bin/reg.exe.key"),
        format!("{key}={}", sandbox.get_path(manifest).display())
    );
    assert!(sandbox.read_json(manifest)["path"].as_str().unwrap().ends_with("host.cmd"));
    assert_eq!(list_issues(&sandbox), []);
    sandbox.uninstall_host("browser");
    assert_eq!(sandbox.take_snapshot(), before);
}

#[test]
fn oversized_or_invalid_message_is_rejected_without_quoting() {
    let length = |bytes: usize| parse_message_length((bytes as u32).to_ne_bytes());
    assert_eq!(length(MAX_MESSAGE_BYTES), Ok(MAX_MESSAGE_BYTES));
    assert_eq!(length(MAX_MESSAGE_BYTES + 1), Err(MessageError::TooLarge { bytes: MAX_MESSAGE_BYTES + 1 }));
    for message in [&b""[..], b"{", b"\xff", "[".repeat(100_000).as_bytes()] {
        assert_eq!(parse_request(message), Err(MessageError::NotJson));
    }
    for message in [r#"["status"]"#, r#"{"type": "purge"}"#, r#"{"type": "save", "site": 1}"#] {
        assert_eq!(parse_request(message.as_bytes()), Err(MessageError::UnknownRequest));
    }
}

#[test]
fn sanitized_url_keeps_only_origin_and_path() {
    for (url, address) in [
        ("https://zoe:p@ss@wiki.example:8443/a/@b?token=1", Some("https://wiki.example:8443/a/@b")),
        ("http://wiki.example?mail=zoe@example.com", Some("http://wiki.example")),
        ("https://wiki.example/#access_token=1", Some("https://wiki.example/")),
        ("https://zoe;x:made-up@wiki.example/", Some("https://wiki.example/")),
        ("file:///home/zoe/diary.html", None),
        ("data:text/html,https://wiki.example", None),
    ] {
        assert_eq!(sanitize_page_url(url).as_deref(), address, "{url}");
    }
}
