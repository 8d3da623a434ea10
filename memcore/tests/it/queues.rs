//! Counts and queues come from the index, and must be equal before and after it is rebuilt.

use std::fs;

use memcore::curation::MissingField;
use memcore::{Filter, Id, Kind, NewMemory, ReviewReason, Scope};

use crate::support::{ATTACK, OTHER_PORT, PORT, ScopeTestExt, VaultFixture, to_strings};

/// Runs `check` on unflushed entries, and again after a repair has written them to segment files.
fn check_before_and_after_flush(fixture: &VaultFixture, check: impl Fn(&Scope)) {
    check(&fixture.user);
    fixture.vault.repair_integrity().unwrap();
    check(&fixture.reopen_as_user());
}

#[test]
fn limited_review_page_has_highest_priority_items_and_total_count() {
    let fixture = VaultFixture::new();
    let add_with_file = |file: &str, text: &str| {
        fs::write(fixture.environment.project.join(file), text).unwrap();
        fixture.agent.add_memory(NewMemory { files: to_strings(&[file]), ..text.into() })
    };
    let stale = add_with_file("a.toml", "Invoices are numbered by year.");
    add_with_file("a.toml", "Thumbnails are made on upload.");
    add_with_file("b.toml", "Backups run at night.");
    fixture.agent.add_memory(PORT);
    let (conflict, attack) = (fixture.agent.add_memory(OTHER_PORT), fixture.agent.add_memory(ATTACK));

    check_before_and_after_flush(&fixture, |user| {
        let list_page = |limit| {
            let reviews = user.list_review_items(limit).unwrap();
            (
                reviews.items.iter().map(|review| (review.reason, review.memory.id)).collect(),
                reviews.total_count,
            )
        };
        let all = vec![
            (ReviewReason::Quarantine, attack),
            (ReviewReason::Conflict, conflict),
            (ReviewReason::Stale, stale),
        ];
        assert_eq!(list_page(2), (all[..2].to_vec(), 3));
        assert_eq!(list_page(9), (all, 3));
    });
}

#[test]
fn blocks_and_enrichment_queue_exclude_deleted_memories() {
    let fixture = VaultFixture::new();
    let add_fact = |text: &str, block: &str| {
        fixture.agent.add_memory(NewMemory {
            kind: Some(Kind::Fact),
            block: Some(block.into()),
            ..text.into()
        })
    };
    fixture.agent.create_block("billing", Some("Invoices and refunds")).unwrap();
    let non_english = add_fact("迁移前先备份数据库。", "ops");
    let [older, newer] =
        ["Invoices are numbered by year.", "Refunds take a week."].map(|text| add_fact(text, "billing"));
    fixture.user.delete_memory(add_fact("Thumbnails are made on upload.", "media")).unwrap();

    check_before_and_after_flush(&fixture, |user| {
        let blocks: Vec<_> = user.list_blocks().unwrap().iter().map(|block| block.format_line()).collect();
        assert_eq!(blocks, ["billing (2) Invoices and refunds", "ops (1)"]);
        let queue = |missing_field, limit| {
            let queue = user.list_enrichment_tasks(missing_field, limit).unwrap();
            (queue.pending.iter().map(|entry| entry.memory.id).collect::<Vec<Id>>(), queue.total)
        };
        assert_eq!(queue(None, 2), (vec![non_english, newer], 3));
        assert_eq!(queue(None, 9), (vec![non_english, newer, older], 3));
        assert_eq!(queue(Some(MissingField::Translation), 9), (vec![non_english], 1));
        assert_eq!(user.get_counts().unwrap().project, 4);
        assert_eq!(
            user.count_memories(&Filter { block: Some("Billing".into()), ..Filter::default() }).unwrap(),
            3
        );
    });
}
