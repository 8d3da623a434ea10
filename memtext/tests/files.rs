//! Parsing of Markdown files and session logs, including irregular formatting.

use memtext::{Kind, Markdown, ParsedSessionLog};

fn list_note_texts(file: &Markdown) -> Vec<&str> {
    file.notes.iter().map(|note| note.text.as_str()).collect()
}

#[test]
fn comments_in_front_matter_change_nothing() {
    let file = Markdown::parse(
        "---\n# note\n\nglobs: \"**/*.go\" # backend\ntype: user # Zoe's\nname: 'C # and F#'\n\
         paths: [\"a #1\", b] # both\napplyTo:\n  - c#.md # one\n---\nUse slog.",
    );
    let values =
        ["globs", "type", "name", "paths", "applyTo"].map(|name| file.front_matter.get(name).unwrap());
    assert_eq!(values, ["**/*.go", "user", "C # and F#", "a #1, b", "c#.md"]);
    assert_eq!(list_note_texts(&file), ["Use slog."]);
}

#[test]
fn section_between_thematic_breaks_is_not_front_matter() {
    let file = Markdown::parse("---\n# Deploys\n\nNote: they are slow.\n\nThey freeze on Fridays.\n\n---\n");
    assert_eq!(list_note_texts(&file), ["Deploys: Note: they are slow.", "Deploys: They freeze on Fridays."]);
}

#[test]
fn words_after_a_comment_are_a_note() {
    let file =
        Markdown::parse("<!-- alone -->\n\n<!-- ask\nBob --> <!-- soon --> Never deploy on Fridays.\n");
    assert_eq!((list_note_texts(&file), file.notes[0].line), (vec!["Never deploy on Fridays."], 4));
}

#[test]
fn a_marker_counts_after_any_bullet_and_in_any_letter_case() {
    let log = ParsedSessionLog::parse(
        "✓ Use Postgres\n  * ✗ Redis\n  ✖ Mongo\n× Files\n1. ✓ Pool\nContext: June\nq: Why?\n• a: Locks\n![x](a.png)",
    );
    let lines: Vec<_> = log.lines.iter().map(|line| (line.kind, line.text.as_str())).collect();
    let expected = [
        (Kind::Decision, "Use Postgres"),
        (Kind::Rejected, "Rejected: Redis"),
        (Kind::Rejected, "Rejected: Mongo"),
        (Kind::Rejected, "Rejected: Files"),
        (Kind::Decision, "Pool"),
        (Kind::Constraint, "June"),
        (Kind::Fact, "Q: Why? A: Locks"),
    ];
    assert_eq!((lines, log.unmarked), (expected.to_vec(), vec![9]));
}
