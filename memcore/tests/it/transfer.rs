//! An export imports without loss, and importing anything twice changes nothing.

use memcore::{ImportOutcome, MemoryExport, NewMemory, ReviewDecision, Space, WriteOutcome};

use crate::support::*;

/// Returns a vault with a memory in every status, and its export after a JSON round trip.
fn create_mixed_status_vault() -> (VaultFixture, Vec<MemoryExport>) {
    let fixture = VaultFixture::new();
    let (user, agent) = (&fixture.user, &fixture.agent);
    for text in [PORT, OTHER_PORT, "The dev server listens on port 8082.", ATTACK, "I prefer short answers."]
    {
        agent.add_memory(text);
    }
    let rule_id = user.add_memory(build_rule(FREEZE));
    agent.edit_memory(rule_id, build_text_patch("Deploys freeze in December.")).unwrap();
    let old = agent.add_memory(build_keyed_memory("tokens", "Tokens expire hourly."));
    agent.add_memory(NewMemory {
        reason: Some("Support asked.".into()),
        ..build_replacement(old, "Sessions last a week.")
    });
    agent.delete_memory(agent.add_memory("The wiki is out of date.")).unwrap();
    user.add_memory(build_keyed_memory("cache", "The cache is warm."));
    user.add_memory(NewMemory {
        local: true,
        tags: to_strings(&["Ops"]),
        ..build_keyed_memory("cache", "Größe: 备份 redis://app:plum7@cache")
    });
    user.add_memory(NewMemory {
        space: Some(Space::Personal),
        files: to_strings(&["./src/a.rs"]),
        ..generate_word(1).into()
    });
    let round_trip =
        |line: &MemoryExport| serde_json::from_str(&serde_json::to_string(line).unwrap()).unwrap();
    let export = user.export_all().iter().map(round_trip).collect();
    (fixture, export)
}

fn are_all_duplicates(results: &[ImportOutcome]) -> bool {
    results.iter().all(|result| matches!(result, ImportOutcome::Stored(_, WriteOutcome::Duplicate)))
}

#[test]
fn import_is_lossless_in_any_order_and_idempotent() {
    let (source, export) = create_mixed_status_vault();
    for lines in [export.clone(), export.iter().rev().cloned().collect()] {
        let fixture = VaultFixture::new();
        lines.iter().for_each(|line| drop(fixture.user.import_all([line.clone()])));
        assert!(are_all_duplicates(&fixture.user.import_all(lines)));
        assert_eq!(fixture.user.export_all(), source.user.export_all());
        assert_eq!(fixture.user.list_texts(), source.user.list_texts());
        assert_eq!(
            fixture.user.list_review_items(usize::MAX).unwrap().items.len(),
            source.user.list_review_items(0).unwrap().total_count
        );
        assert_eq!(
            fixture.user.remember(build_keyed_memory("cache", "The cache is cold.")).unwrap().outcome,
            WriteOutcome::Updated
        );
    }
}

#[test]
fn an_export_imports_into_another_project_of_the_same_vault_as_a_copy() {
    let (fixture, export) = create_mixed_status_vault();
    let blog = fixture.create_user_scope(&fixture.environment.create_repository("blog"));
    blog.import_all(export.clone());
    assert!(are_all_duplicates(&blog.import_all(export.clone())));
    assert_eq!(blog.list_texts(), fixture.user.list_texts());
    while let Some(review) = blog.list_review_items(usize::MAX).unwrap().items.first() {
        blog.resolve_review_item(review.memory.id, ReviewDecision::Reject).unwrap();
    }
    assert_eq!(fixture.user.export_all(), export);
}

#[test]
fn newer_export_applies_changes_and_older_export_reverts_nothing() {
    let (laptop, desktop) = (VaultFixture::new(), VaultFixture::new());
    let (edited, deleted) = (laptop.user.add_memory(PORT), laptop.user.add_memory(FREEZE));
    let earlier = laptop.user.export_all();
    laptop.user.edit_memory(edited, build_text_patch(OTHER_PORT)).unwrap();
    laptop.user.delete_memory(deleted).unwrap();
    for export in [earlier.clone(), laptop.user.export_all(), earlier] {
        desktop.user.import_all(export);
    }
    assert_eq!(desktop.user.export_all(), laptop.user.export_all());
}

#[test]
fn duplicates_merge_across_vaults_but_not_within_one_export() {
    let (laptop, desktop) = (VaultFixture::new(), VaultFixture::new());
    laptop.user.add_memory(PORT);
    desktop.user.add_memory(PORT);
    assert!(are_all_duplicates(&desktop.user.import_all(laptop.user.export_all())));

    laptop.user.edit_memory(laptop.user.add_memory(FREEZE), build_text_patch(PORT)).unwrap();
    let (copy, mut export) = (VaultFixture::new(), laptop.user.export_all());
    export.sort_by_key(|line| line.versions.is_empty());
    copy.user.import_all(export);
    assert_eq!(copy.user.export_all(), laptop.user.export_all());
}

#[test]
fn concurrent_edits_are_both_kept() {
    let (laptop, desktop) = (VaultFixture::new(), VaultFixture::new());
    let id = laptop.user.add_memory(PORT);
    desktop.user.import_all(laptop.user.export_all());
    laptop.user.edit_memory(id, build_text_patch(OTHER_PORT)).unwrap();
    desktop.user.edit_memory(id, build_text_patch("The dev server listens on port 9000.")).unwrap();
    desktop.user.import_all(laptop.user.export_all());
    assert!(are_all_duplicates(&desktop.user.import_all(laptop.user.export_all())));
    assert_eq!(desktop.user.list_texts().len(), 2);
    assert_eq!(desktop.user.read_memory(id).conflicts.len(), 1);
}

#[test]
fn importing_one_side_of_a_conflict_leaves_no_dangling_link() {
    let (laptop, desktop) = (VaultFixture::new(), VaultFixture::new());
    laptop.user.add_memory(PORT);
    let id = laptop.user.add_memory(OTHER_PORT);
    desktop.user.import_all(laptop.user.export_all().into_iter().filter(|line| line.memory.id == id));
    assert_eq!(desktop.user.read_memory(id).conflicts, []);
    assert!(desktop.user.list_review_items(usize::MAX).unwrap().items.is_empty());
}

#[test]
fn imported_version_gets_the_id_of_its_enclosing_memory() {
    let (fixture, mut line) = (VaultFixture::new(), build_export(1, OTHER_PORT, "active"));
    line.versions.push(build_export(2, PORT, "active").memory);
    fixture.user.import_all([line.clone()]);
    assert_eq!(fixture.vault.check_integrity().unwrap().findings, []);
    assert_eq!(fixture.user.list_versions(line.memory.id).unwrap()[0].text, PORT);
}

#[test]
fn reimport_does_not_restore_deleted_or_corrected_memories() {
    let fixture = VaultFixture::new();
    let lines = || [PORT, CORRECTED_PORT, FREEZE].map(NewMemory::from);
    fixture.user.import_all(lines());
    fixture.user.delete_memory(fixture.user.add_memory(FREEZE)).unwrap();
    assert!(are_all_duplicates(&fixture.user.import_all(lines())));
    assert_eq!(fixture.user.list_texts(), [CORRECTED_PORT]);
}

#[test]
fn imported_duplicate_of_a_personal_memory_is_embedded() {
    let fixture = VaultFixture::with_model();
    fixture.user.add_memory(NewMemory { space: Some(Space::Personal), ..PORT.into() });
    fixture.user.import_all([NewMemory::from(PORT)]);
    assert_eq!(fixture.vault.get_model_status().unwrap().pending_count, 0);
}

#[test]
fn import_detects_conflicts_with_existing_memories_and_keeps_exported_decisions() {
    let (laptop, desktop) = (VaultFixture::new(), VaultFixture::new());
    let port = laptop.user.add_memory(PORT);
    laptop.user.add_memory("Uploads are limited to 10 MB.");
    laptop
        .user
        .resolve_review_item(laptop.user.add_memory("Uploads are limited to 25 MB."), ReviewDecision::Keep)
        .unwrap();
    let conflicting_id = desktop.user.add_memory(OTHER_PORT);
    assert!(
        desktop
            .user
            .import_all(laptop.user.export_all())
            .contains(&ImportOutcome::Stored(port, WriteOutcome::Conflict))
    );
    assert_eq!(desktop.user.read_memory(port).conflicts[0].id, conflicting_id);
    assert_eq!(desktop.user.list_review_items(0).unwrap().total_count, 1);

    desktop.user.resolve_review_item(port, ReviewDecision::Keep).unwrap();
    assert!(are_all_duplicates(&desktop.user.import_all(laptop.user.export_all())));
    assert_eq!(desktop.user.list_review_items(0).unwrap().total_count, 0);
}
