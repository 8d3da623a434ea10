//! What an earlier release stored unredacted reaches no model and no file, and the user can still read it.

use memcore::{Briefing, Id, NewMemory, Rule};
use redb::{ConcurrencyMode, Database, ReadableTable, TableDefinition};

use crate::support::*;

const SECRET: &str = "zqmarigold";

/// Stores a rule as a release without these redaction rules did.
fn create_outdated_vault() -> (VaultFixture, Id) {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(NewMemory {
        tags: to_strings(&["marker"]),
        source: Some("marker".into()),
        summary: Some("Summary of SPAN".into()),
        rule: Some(Rule::default()),
        .."Salary bands are in HR. marker".into()
    });
    fixture.vault.rest();
    let path = fixture.environment.vault.join("vault.redb");
    let database = Database::builder().set_concurrency_mode(ConcurrencyMode::MultiWriter).open(path).unwrap();
    let txn = database.begin_write().unwrap();
    {
        let mut memories = txn.open_table(TableDefinition::<u64, &[u8]>::new("memories")).unwrap();
        let (key, json) =
            memories.first().unwrap().map(|(key, json)| (key.value(), json.value().to_vec())).unwrap();
        let json = String::from_utf8(json).unwrap().replace("SPAN", SECRET);
        memories
            .insert(key, json.replace("marker", &format!("<private>{SECRET}</private>")).as_bytes())
            .unwrap();
        txn.open_table(TableDefinition::<&str, &[u8]>::new("settings"))
            .unwrap()
            .remove("redaction rules")
            .unwrap();
    }
    txn.commit().unwrap();
    (fixture, id)
}

#[track_caller]
fn assert_redacted(fixture: &VaultFixture, id: Id) {
    assert_eq!(fixture.agent.read_memory(id).text, "Salary bands are in HR. [private]");
    let outputs = (
        fixture.agent.build_first_packet(&Briefing::prompt("salary bands")),
        fixture.agent.search(build_list_query()).unwrap(),
        fixture.agent.list_versions(id).unwrap(),
        fixture.user.export_all(),
    );
    assert!(!format!("{outputs:?}").contains(SECRET), "{outputs:?}");
}

#[test]
fn stored_private_text_is_redacted_before_and_after_the_upgrade() {
    let (fixture, id) = create_outdated_vault();
    assert_redacted(&fixture, id);
    assert!(fixture.vault.tidy().unwrap());
    assert_redacted(&fixture, id);

    let [original] = fixture.user.list_versions(id).unwrap().try_into().unwrap();
    assert!(original.text.contains(SECRET));
    fixture.user.revert_to_version(id, original.version).unwrap();
    assert_redacted(&fixture, id);

    assert!(
        fixture.vault.take_redaction_notice().unwrap() && !fixture.vault.take_redaction_notice().unwrap()
    );
    assert_eq!(fixture.vault.list_unredacted_ids().unwrap(), [id]);
    fixture.user.purge_memory(id).unwrap();
    assert_eq!(fixture.vault.list_unredacted_ids().unwrap(), []);
}

#[test]
fn sync_exports_the_redacted_version() {
    let (fixture, _) = create_outdated_vault();
    let channel = fixture.user.open_repository_sync().unwrap();
    channel.enable_sync(Some("zoe")).unwrap();
    assert_eq!(channel.export_changes(&channel.list_outgoing_changes().unwrap()).unwrap(), 1);
    let exported = fixture
        .environment
        .run_git(&fixture.environment.project, &["grep", "--untracked", "-h", "", "--", ".memvault"]);
    assert!(exported.contains("[private]") && !exported.contains(SECRET), "{exported}");
}
