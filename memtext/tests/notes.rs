//! Comparison of texts in the shapes that project notes have: headings, list items, exceptions and edited lines.

use memtext::{Evidence, Relation, Statement};

/// Asserts that the relation of each `(older, newer)` pair satisfies `is_expected`, with and without a model.
#[track_caller]
fn assert_relations(pairs: &[(&str, &str)], has_shared_file: bool, is_expected: fn(Relation) -> bool) {
    let mut failures = Vec::new();
    for (older, newer) in pairs {
        for cosine in [None, Some(0.95)] {
            let evidence = Evidence { cosine, has_shared_file };
            let relation = Statement::new(newer).compare_with(&Statement::new(older), evidence);
            failures.extend((!is_expected(relation)).then(|| format!("{relation}: {older} | {newer}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn are_independent(relation: Relation) -> bool {
    matches!(relation, Relation::Related | Relation::Unrelated)
}

fn is_conflict(relation: Relation) -> bool {
    matches!(relation, Relation::Conflict(_))
}

#[test]
fn a_rule_and_its_exception_are_independent() {
    let pairs = [
        (
            "Quote strings with single quotes.",
            "In JSON, quote strings with double quotes instead of single quotes.",
        ),
        ("The probe returns 200.", "During a migration the probe returns 503 instead of 200."),
        (
            "The relay listens on port 7000.",
            "The relay listens on port 7001 instead of 7000. This is only so in CI.",
        ),
        ("The relay listens on port 7000.", "The relay listens on port 7001 instead of 7000 (CI only)."),
        ("The relay listens on port 7000.", "CI only: the relay listens on port 7001 instead of 7000."),
        ("The relay listens on port 7000.", "The relay listens on port 7001 when TLS is on."),
        ("The relay listens on port 7000.", "Staging: The relay listens on port 7001."),
        ("In Go files, indent with tabs.", "Indent with spaces."),
        ("Indent with spaces.", "Indent with tabs instead of spaces (Makefiles)."),
        ("Never use mocks.", "Use mocks for the payment provider."),
        ("Tests run in parallel.", "Integration tests don't run in parallel."),
        ("Use npm.", "For the mobile app, use yarn instead of npm."),
        ("Use npm.", "Use yarn instead of npm in the mobile app."),
        ("Never push to main.", "Push to main only for hotfixes."),
        ("Requests time out after 30 seconds.", "Upload requests time out after 300 seconds."),
        ("Requests time out after 30 seconds.", "Requests time out after 300 seconds for uploads."),
        ("All endpoints require authentication.", "The /health endpoint doesn't require authentication."),
        ("Commits must be signed.", "Commits from bots are not signed."),
        ("Logs are written as JSON.", "Locally, logs are written as text instead of JSON."),
        ("Line length is 100.", "Line length is 120, except in tests."),
        ("Deploys need approval.", "Deploys don't need approval. That applies to staging."),
    ];
    assert_relations(&pairs, false, are_independent);
}

#[test]
fn items_under_one_heading_are_independent() {
    let pairs = [
        ("Tech stack: React", "Tech stack: Postgres"),
        (
            "Tip 1: Check the cart total, the tax rate and the shipping fee twice.",
            "Tip 2: Check the cart total, the tax rate and the shipping fee twice.",
        ),
        ("Key files: `src/cart.rs`", "Key files: `src/tax.rs`"),
        ("Prerequisites: Node 20", "Prerequisites: Python 3.12"),
        ("Before committing: Run `cargo fmt`", "Before committing: Run `cargo clippy`"),
        ("Run `just lint` before every commit.", "Run `just test` before every commit."),
        ("Commands: `make test` - runs the unit tests", "Commands: `make e2e` - runs the browser tests"),
        ("Code style: Use 2 spaces for indentation", "Code style: Use single quotes for strings"),
        ("Design > 1. Carts: A cart expires after a day.", "Design > 2. Orders: An order never changes."),
        ("API > search: `limit` | number | 50", "API > export: `limit` | number | 500"),
        ("Timings: cold start with 4 workers | 9 ms", "Timings: cold start with 8 workers | 12 ms"),
        ("Tests in `apps/web` use Vitest.", "Tests in `apps/api` use Vitest."),
        ("In `apps/web`, components live in `src/ui`.", "In `apps/admin`, components live in `src/widgets`."),
        ("See `docs/deploy.md` for details on deployment.", "See `docs/test.md` for details on testing."),
        (
            "Use the shared client for the export job.",
            "Do not forget to close the shared client for the export job.",
        ),
        ("order-console uses Vue", "order-console hosted on Heroku"),
    ];
    assert_relations(&pairs, false, are_independent);
}

#[test]
fn an_edited_line_conflicts_with_its_earlier_wording() {
    let pairs = [
        (
            "`upload.go` - Helpers for writing to the `assets/raw` bucket",
            "`upload.go` - Helpers for writing to the `media/in` bucket",
        ),
        (
            "Describe new fixtures in `FIXTURES.md` for later readers.",
            "Describe new fixtures in `docs/FIXTURES.md` for later readers.",
        ),
        ("Run `npm test` to run the unit tests.", "Run `pnpm test` to run the unit tests."),
        (
            "Generated files: `api.json`, `schema.sql`, `routes.ts`, `icons.svg`, and whatever the build adds.",
            "Generated files: `api.json`, `schema.sql`, `paths.ts`, `icons.svg`, and whatever the build adds.",
        ),
        (
            "Mail templates (`mail/html/`): Preview every change in a dark client, a narrow window and plain text.",
            "Mail templates (`notify/mail/`): Preview every change in a dark client, a narrow window and plain text.",
        ),
        (
            "`lib/net/`: small HTTP client with retries, timeouts and metrics",
            "`lib/http/`: small HTTP client with retries, timeouts and metrics",
        ),
        ("Code style: Indent with tabs.", "Code style: Indent with spaces."),
        ("Code style: Indent with tabs.", "Indent with spaces."),
        ("Tooling: Package manager: bun", "Tooling: Package manager: pnpm"),
        ("Setup > Node: Use Node 18.", "Setup > Node: Use Node 20."),
        ("- **Default port**: 3000", "- **Default port**: 4000"),
        ("Output directory: `dist/`", "Output directory: `build/`"),
        ("Workflow: Always commit the lock file.", "Workflow: Never commit the lock file."),
    ];
    assert_relations(&pairs, false, is_conflict);
}

#[test]
fn a_line_that_only_gains_or_loses_words_does_not_conflict() {
    let (short, long) = (
        "`Banner` - Notice above the cart (`info`, `warn`)",
        "`Banner` - Notice above the cart (`info`, `warn`, `sale`)",
    );
    assert_relations(&[(short, long), (long, short)], false, |relation| !is_conflict(relation));
}

#[test]
fn different_approaches_conflict_if_both_are_decisions_or_cite_one_file() {
    let decisions = [
        (
            "Invoices are rendered with wkhtmltopdf because it was installed.",
            "Invoice rendering uses a headless browser, since the old tool is unmaintained.",
        ),
        (
            "Login sessions are stored in Redis because it is fast.",
            "Login sessions are kept in signed cookies so that the servers stay stateless.",
        ),
    ];
    assert_relations(&decisions, false, is_conflict);
    let facts =
        [("Thumbnail generation uses a worker pool.", "Thumbnails are generated with an edge function.")];
    assert_relations(&facts, true, is_conflict);
    assert_relations(&facts, false, are_independent);
    let two_tools = [(
        "The parser uses a stack because recursion overflowed.",
        "The parser uses tables because they are fast.",
    )];
    assert_relations(&two_tools, true, are_independent);
}

#[test]
fn a_correction_with_any_further_statement_corrects_nothing() {
    let older = "The relay listens on port 7000.";
    let correction = "The relay listens on port 7001 instead of 7000";
    for addition in
        [". At least on my laptop.", ". Ask Noor before you rely on that.", "; the old hosts differ."]
    {
        assert_relations(&[(older, &format!("{correction}{addition}"))], false, |relation| {
            relation != Relation::Corrects
        });
    }
    let with_reason = format!("{correction}, because the proxy took the old one.");
    assert_relations(&[(older, &with_reason)], false, |relation| relation == Relation::Corrects);
}

#[test]
fn a_question_needs_no_question_mark() {
    let questions = [
        "Should we use Kafka instead of RabbitMQ",
        "Do we use Kafka instead of RabbitMQ",
        "Why do we use Kafka instead of RabbitMQ",
        "Can Kafka be used instead of RabbitMQ",
    ];
    assert_relations(&questions.map(|question| ("We use RabbitMQ.", question)), false, are_independent);
    let port_pair = ("The relay listens on port 7000.", "Does the relay listen on port 7001");
    assert_relations(&[port_pair], false, are_independent);
    assert_eq!(questions.map(memtext::classify_kind), [memtext::Kind::Question; 4]);
    for statement in ["Do the backup first.", "Should the build fail, retry it.", "Does not run on Windows."]
    {
        assert_ne!(memtext::classify_kind(statement), memtext::Kind::Question, "{statement}");
    }
}

#[test]
fn a_change_that_is_proposed_declined_or_local_is_independent_of_the_current_value() {
    let newer_texts = [
        "Idea: use Kafka instead of RabbitMQ",
        "- [ ] Use Kafka instead of RabbitMQ",
        "❌ Use Kafka instead of RabbitMQ",
        "Use Kafka instead of RabbitMQ. No.",
        "Use Kafka instead of RabbitMQ; it failed.",
        "Use Kafka instead of RabbitMQ, but it broke.",
        "We use Kafka locally instead of RabbitMQ.",
        "We use Kafka instead of RabbitMQ offline.",
    ];
    assert_relations(&newer_texts.map(|newer| ("We use RabbitMQ.", newer)), false, are_independent);
    let exception = ("Indent with spaces.", "Indent Makefiles with tabs instead of spaces.");
    assert_relations(&[exception], false, are_independent);
}

#[test]
fn an_uncertain_change_corrects_nothing() {
    let newer_texts = [
        "We should use Kafka instead of RabbitMQ.",
        "We used Kafka instead of RabbitMQ.",
        "They use Kafka instead of RabbitMQ.",
        "\"Use Kafka instead of RabbitMQ\"",
        "We use Kafka occasionally instead of RabbitMQ.",
        "Use Kafka instead of RabbitMQ; it flopped.",
    ];
    let pairs = newer_texts.map(|newer| ("We use RabbitMQ.", newer));
    assert_relations(&pairs, false, |relation| !matches!(relation, Relation::Corrects | Relation::Restates));
}

#[test]
fn numbered_items_with_one_body_are_independent() {
    let body = "check the service twice. Restart the billing worker after each deploy.";
    let [first, second] = [1, 2].map(|number| format!("Rule {number}: {body}"));
    assert_relations(&[(&first, &second)], false, are_independent);
}
