//! Text normalization, kind classification, summarization and conflict classification.

use memtext::{
    Difference, Evidence, Kind, Relation, Statement, classify_kind, normalize_text, summarize_text,
    truncate_text,
};

#[test]
fn spelling_differences_share_a_key() {
    for (a, b) in [
        ("The user  prefers\ttabs.\n", "the user prefers tabs"),
        ("Café on GitHub!", "cafe\u{301} on github"),
        ("Don’t use ＡＰＩ keys", "don't use API keys"),
        ("THE PORT IS 8080.", "The port is 8080"),
        ("先备份。", "先备份"),
    ] {
        assert_eq!(normalize_text(a), normalize_text(b));
    }
}

#[test]
fn semantic_differences_produce_different_keys() {
    for (a, b) in [
        ("Use C++", "Use C"),
        ("1.5 s", "15 s"),
        ("x > y", "x < y"),
        ("Pass -v", "Pass -V"),
        ("Call Foo.bar", "Call foo.bar"),
        ("Call userId", "Call userid"),
        ("Run `make Test`", "Run `make test`"),
        ("100 MB", "100 Mb"),
        ("10² rows", "102 rows"),
        ("Use X?", "Use X."),
        ("Run git add .", "Run git add"),
        ("Run go test ./...", "Run go test ./"),
        ("a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
    ] {
        assert_ne!(normalize_text(a), normalize_text(b));
    }
}

#[test]
fn kind_is_classified_from_phrases() {
    for (kind, text) in [
        (Kind::Fact, "The exporter listens on port 9102."),
        (Kind::Decision, "We chose NATS over Kafka because it is simpler to run."),
        (Kind::Preference, "I prefer short answers."),
        (Kind::Procedure, "To release, tag the commit, then run the publish job."),
        (Kind::Gotcha, "The loader silently skips files over 2 GB."),
        (Kind::Gotcha, "Gotcha: we chose a bad name."),
        (Kind::Rejected, "We tried sharding by region, and it did not work."),
        (Kind::Rejected, "The move to gRPC was abandoned in May."),
        (Kind::Decision, "We decided that abandoned carts expire after a week."),
        (Kind::Question, "Should drafts expire?"),
        (Kind::Constraint, "Never log card numbers."),
        (Kind::Change, "The docs moved from the wiki to the repository."),
    ] {
        assert_eq!(classify_kind(text), kind, "{text}");
    }
}

#[test]
fn kinds_parse_leniently_and_errors_list_them() {
    assert_eq!(" GOTCHA ".parse(), Ok(Kind::Gotcha));
    for kind in Kind::ALL {
        assert_eq!(serde_json::to_value(kind).unwrap(), kind.as_str());
        assert!("idea".parse::<Kind>().unwrap_err().to_string().contains(kind.as_str()));
    }
}

#[test]
fn summary_keeps_first_sentence_and_conclusion() {
    let story =
        "We spent a day looking at dashboards and comparing hosts, which told us very little. ".repeat(4);
    let text =
        format!("Nightly exports stall at random. {story}The fix is to set PAGE_SIZE=200. Thanks to all.");
    let summary = summarize_text(&text).unwrap();
    assert!(summary.starts_with("Nightly exports stall") && summary.contains("PAGE_SIZE=200"), "{summary}");
    assert_eq!(summarize_text("Short enough."), None);
}

#[test]
fn truncation_ends_at_word_or_grapheme_boundary() {
    assert_eq!(truncate_text("alpha beta gamma", 16), "alpha beta gamma");
    assert_eq!(truncate_text("alpha beta gamma", 15), "alpha beta…");
    assert_eq!(truncate_text("迁移前先备份", 11), "迁移…");
    assert_eq!(truncate_text("ae\u{301}e\u{301}e\u{301}", 8), "ae\u{301}…");
}

#[test]
fn conflict_reports_kind_of_difference() {
    for (older, newer, difference) in [
        ("Deploy to staging.", "Deploy to production.", Difference::Value),
        ("Use mocks.", "Never use mocks.", Difference::Negation),
        ("A calls B.", "B calls A.", Difference::Roles),
        ("We moved from Gulp to Vite.", "We moved from Vite to Gulp.", Difference::Roles),
    ] {
        assert_eq!(
            Statement::new(newer).compare_with(&Statement::new(older), Evidence::default()),
            Relation::Conflict(difference)
        );
    }
}

#[test]
fn truncated_statement_is_never_restated() {
    let opening = "The port is 8080. ".repeat(300);
    let older = Statement::new(&format!("{opening}Backups run nightly."));
    assert_eq!(Statement::new(&opening).compare_with(&older, Evidence::default()), Relation::Related);
}
