//! Secrets never reach the disk, by any write path or field.

use memcore::history::NewTurn;
use memcore::{Briefing, Error, MAX_TEXT_BYTES, MemoryExport, MemoryPatch, NewMemory, Rule, TurnContext};
use serde_json::json;
use testkit::find_files_containing;

use crate::support::*;

/// Fake secrets as `(prefix, secret, suffix)`. The middle part must not be stored.
const SECRETS: [(&str, &str, &str); 4] = [
    ("API_TOKEN=", "q8Zr4Lm2Vx7Tb9Kd3Wn6", ""),
    ("postgres://app:", "plum7Orchard", "@db.example/shop"),
    (
        "-----BEGIN RSA PRIVATE KEY-----\n",
        "MIIEowIBAAKCAQEAq7Zr4Lm2Vx7Tb9Kd3Wn6Yc1Hs5Jf8Pg0",
        "\n-----END RSA PRIVATE KEY-----",
    ),
    ("ghp_", "R4nd0mMadeUpT0kenF0rTests9x8y7z6w5v4", ""),
];

/// Calls `write` with each secret, and asserts that no file in the vault contains it.
fn assert_never_stored(write: impl Fn(&VaultFixture, &str)) {
    for (before, secret, after) in SECRETS {
        let fixture = VaultFixture::new();
        write(&fixture, &format!("{before}{secret}{after}"));
        fixture.user.import_all(generate_exports(100..120));
        fixture.vault.update_index().unwrap();
        assert!(
            !find_files_containing(&fixture.environment.vault, "[redacted:").is_empty(),
            "nothing was written"
        );
        assert_eq!(
            find_files_containing(&fixture.environment.vault, secret),
            [] as [&std::path::Path; 0],
            "{secret}"
        );
    }
}

fn build_memory_with_secret(secret: &str) -> NewMemory {
    let (build_option, build_list) = (|| Some(secret.to_owned()), || to_strings(&[secret]));
    NewMemory {
        summary: build_option(),
        tags: build_list(),
        files: build_list(),
        block: build_option(),
        key: build_option(),
        source: build_option(),
        reason: build_option(),
        rule: Some(Rule { priority: 0, audience: build_list() }),
        ..format!("Connect with {secret} on staging.").into()
    }
}

#[test]
fn every_field_of_a_new_replacing_or_imported_memory_is_redacted() {
    assert_never_stored(|fixture, secret| {
        fixture.agent.add_memory(NewMemory {
            replaces: Some(fixture.user.add_memory(build_rule(PORT))),
            ..build_memory_with_secret(secret)
        });
    });
    assert_never_stored(|fixture, secret| {
        fixture.user.import_all([NewMemory {
            replaces: Some(fixture.user.add_memory(PORT)),
            ..build_memory_with_secret(secret)
        }]);
    });
}

#[test]
fn every_field_of_a_pending_or_applied_edit_is_redacted() {
    assert_never_stored(|fixture, secret| {
        let NewMemory { text, summary, tags, files, block, .. } = build_memory_with_secret(secret);
        let (text, audience) = (Some(text), Some(tags.clone()));
        let edit = MemoryPatch {
            text,
            summary,
            tags: Some(tags),
            files: Some(files),
            block,
            audience,
            ..MemoryPatch::default()
        };
        let id = fixture.user.add_memory(build_rule(PORT));
        fixture.agent.edit_memory(id, edit.clone()).unwrap();
        fixture.user.edit_memory(id, edit).unwrap();
    });
}

#[test]
fn every_field_of_every_version_in_an_export_is_redacted() {
    assert_never_stored(|fixture, secret| {
        let edit = json!({
            "text": secret, "summary": secret, "block": secret, "tags": [secret], "files": [secret], "audience": [secret],
        });
        let mut line = serde_json::to_value(build_export(1, PORT, "active").memory).unwrap();
        let fields = json!({
            "key": secret, "reason": secret, "rule": {"audience": [secret]},
            "waiting": {"edit": edit, "reason": secret, "host": secret},
            "provenance": {
                "host": secret, "session": secret, "turn": secret, "commit": secret, "branch": secret, "source": secret,
            },
        });
        for extra_fields in [edit, fields] {
            line.as_object_mut().unwrap().extend(extra_fields.as_object().unwrap().clone());
        }
        line["versions"] = json!([line]);
        fixture.user.import_all([serde_json::from_value::<MemoryExport>(line).unwrap()]);
    });
}

#[test]
fn every_field_of_a_buffered_or_stored_turn_is_redacted() {
    assert_never_stored(|fixture, secret| {
        let (host, source) = (Some(secret.into()), Some(secret.into()));
        let entry = NewTurn { host, source, ..NewTurn::new(secret, secret, secret, secret) };
        assert_eq!(fixture.user.get_history().record_turns([entry]).unwrap().added, 1);
        fixture.agent.get_history().buffer_prompt(secret, secret, secret).unwrap();
    });
}

#[test]
fn host_supplied_metadata_is_redacted() {
    assert_never_stored(|fixture, secret| {
        let turn =
            TurnContext { session: Some(secret.into()), id: Some(secret.into()), is_user_approved: false };
        let write_result = fixture
            .create_agent_scope_with(|launch| launch.host = Some(secret.into()))
            .with_turn(turn)
            .remember(PORT);
        let session =
            fixture.vault.open_session(secret, Some(secret)).with_turn(Some(secret)).for_agent(Some(secret));
        fixture.deliver_packet(&session, &Briefing::for_session_start());
        session.set_request(Some(secret)).unwrap();
        session.write_call_token("remember", &json!({"content": secret}), true).unwrap();
        fixture
            .vault
            .set_project_hosts(write_result.unwrap().project_id.unwrap(), &to_strings(&[secret]))
            .unwrap();
    });
}

#[test]
fn credentials_in_a_remote_are_not_stored() {
    let fixture = VaultFixture::new();
    let address = "https://zoe:plum7Orchard@forge.example/acme/api.git";
    fixture.environment.run_git(&fixture.environment.project, &["remote", "add", "origin", address]);
    fixture.create_agent_scope(&fixture.environment.project).add_memory(PORT);
    assert!(find_files_containing(&fixture.environment.vault, "plum7Orchard").is_empty());
}

#[test]
fn the_rest_of_the_text_is_kept_with_its_hashes_uuids_and_variable_names() {
    let fixture = VaultFixture::new();
    let kept = "Since 9fceb02d0ae598e95dc970b74767f19372d61af8, tenant 123e4567-e89b-12d3-a456-426614174000 \
        reads GITHUB_TOKEN and postgres://app:";
    let id = fixture.agent.add_memory(format!("{kept}plum7Orchard@db.example/shop"));
    assert_eq!(fixture.agent.read_memory(id).text, format!("{kept}[redacted:password]@db.example/shop"));
}

#[test]
fn keys_that_differ_only_in_secrets_stay_distinct() {
    let fixture = VaultFixture::new();
    fixture.user.add_memory(build_keyed_memory("redis://app:plum7Orchard@cache", PORT));
    fixture.user.add_memory(build_keyed_memory("redis://app:pear9Orchard@cache", FREEZE));
    assert_eq!(fixture.user.list_texts(), [FREEZE, PORT]);
}

#[test]
fn text_that_exceeds_size_limit_after_redaction_is_rejected() {
    let secret = " redis://app:plum7Orchard@cache";
    let text = "x".repeat(MAX_TEXT_BYTES - secret.len()) + secret;
    assert_fails!(VaultFixture::new().agent.remember(text), Error::TooLarge { field: "text", .. });
}

#[cfg(unix)]
#[test]
fn vault_directory_has_owner_only_permissions() {
    use std::os::unix::fs::PermissionsExt;

    let fixture = VaultFixture::new();
    fixture.agent.add_memory(PORT);
    assert_eq!(fixture.environment.vault.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn private_spans_and_netrc_lines_are_removed_from_every_field() {
    for text in ["<Private >quokka</private>", "machine git.example\nlogin zoe\npassword quokka"] {
        let fixture = VaultFixture::new();
        fixture.user.add_memory(build_memory_with_secret(text));
        fixture.user.add_memory(NewMemory {
            tags: to_strings(&["<private>a", "quokka", "b</private>"]),
            ..PORT.into()
        });
        assert_eq!(
            find_files_containing(&fixture.environment.vault, "quokka"),
            [] as [&std::path::Path; 0],
            "{text}"
        );
    }
}
