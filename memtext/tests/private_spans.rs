//! No content of a `<private>` span survives redaction or the splitting of a file.

use memtext::{Markdown, ParsedSessionLog, find_private_spans, redact_secrets};

#[test]
fn spans_are_removed_in_every_spelling() {
    for span in [
        "<private>x</private>",
        "<PRIVATE>x\n\ny</Private>",
        "< private >x< / private\n>",
        "<private reason=\"pay > 5\" id='7'>x</private>",
        "<private note>x</private>",
        "<private>x <private>y</private> z</private>",
        "<private>x `</private>` y `<private>` z</private>",
        "\\<private\\>x\\</private\\>",
        "&lt;private&gt;x&lt;/private&gt;",
        "\\u003cprivate\\u003ex<\\/private>",
    ] {
        for template in ["a § b", "a§b", "a `§` b", "```\n§\n```\nb", "Use `<private>` here: § b"] {
            if !(span.contains('`') && template.contains('`')) {
                assert_eq!(redact_secrets(&template.replace('§', span)), template.replace('§', "[private]"));
            }
        }
    }
}

#[test]
fn an_unclosed_span_extends_to_the_end_of_the_text_or_code() {
    for (text, expected) in [
        ("a </private> b <private>x\n\ny", "a </private> b [private]"),
        ("a <private kind=pay>x <private>y</private> z", "a [private]"),
        ("a `b` <private>x `y`", "a `b` [private]"),
        ("a `<private>x` b", "a `[private]` b"),
        ("```\nuser <private> x\n```\nb", "```\nuser [private]\n```\nb"),
    ] {
        assert_eq!(redact_secrets(text), expected);
    }
}

#[test]
fn mentions_placeholders_and_type_arguments_are_kept() {
    for text in [
        "Wrap it in `<private>` and `</private>`, then save.",
        "The log prints \"<private>\" for strings.",
        "The <private> tag hides text.",
        "ssh -i <private key> <private-ip> returns PKey<Private> or <private/> here.",
        "if count < private_limit && size > 0",
    ] {
        assert_eq!(redact_secrets(text), text);
    }
}

#[test]
fn the_content_of_each_span_is_found() {
    assert_eq!(find_private_spans("a <private>x</private> b <private >y z"), ["x", "y z"]);
}

#[test]
fn a_span_across_notes_is_removed_before_splitting() {
    let file =
        Markdown::parse("- One <private>x\n- y\n\n# z\n\nw</private>\n\n<private>v</private>\n\nTwo\n");
    let notes: Vec<_> = file.notes.iter().map(|note| (note.line, &*note.text)).collect();
    assert_eq!(notes, [(1, "One [private]"), (10, "Two")]);

    let log = ParsedSessionLog::parse("✓ One <private>x\n✓ y\n! z</private>\n✓ <private>v</private>\n✓ Two");
    let lines: Vec<_> = log.lines.iter().map(|line| (line.number, &*line.text)).collect();
    assert_eq!(lines, [(1, "One [private]"), (5, "Two")]);
}
