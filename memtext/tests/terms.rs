//! Tokenization: any literal part of a text produces terms that match the text.

use memtext::{TermClass, TermFrequencyClass, classify_term_frequency, generate_affix_terms, visit_terms};

fn list_classified_terms(text: &str) -> Vec<(String, TermClass)> {
    let mut found = Vec::new();
    visit_terms(text, |term, class| found.push((term.to_owned(), class)));
    found
}

fn list_terms(text: &str) -> Vec<String> {
    list_classified_terms(text).into_iter().map(|(term, _)| term).collect()
}

#[test]
fn every_term_of_the_query_is_in_the_text() {
    for (query, text) in [
        ("备份", "迁移前先备份"),
        ("份", "迁移前先备份"),
        ("itgc", "重跑gen-itgc后"),
        ("백업", "먼저 백업을 하세요"),
        ("カナ", "半角ｶﾅで届く"),
        ("caf\u{e9}", "the cafe\u{301} menu"),
        ("prufung", "Die Prüfungen"),
        ("аккаунт", "постоянные аккаунты"),
        ("lib/i18n.ts", "see (src/lib/i18n.ts:14:2)."),
        ("src/lib/i18n.ts", r"C:\app\src\lib\i18n.ts"),
        ("@scope/pkg", "pin @scope/pkg@2.1.0"),
        ("2026.4.10", "since v2026.4.10."),
        ("atomic write", "call fs.atomic_write_json()"),
        ("atomicWriteJson", "call atomic_write_json"),
        ("pgbouncer", "behind PgBouncer"),
        ("http server", "HTTPServer"),
        ("C++", "in C/C++, mostly"),
        ("-v", "run it with `-v`."),
        ("--dry-run", "pass --dry-run=true"),
        ("sha256", "a SHA-256 sum"),
    ] {
        let (expected, actual) = (list_terms(query), list_terms(text));
        assert!(
            !expected.is_empty() && expected.iter().all(|term| actual.contains(term)),
            "{expected:?} in {actual:?}"
        );
    }
}

#[test]
fn exact_terms_are_distinguished_from_words() {
    for text in
        ["C++", "F#", "-v", "E0502", "3.23.8", "withTenant", "MAX_AGE", "a/b.rs", ".nvmrc", "fs::read"]
    {
        assert_eq!(list_classified_terms(text)[0].1, TermClass::Exact, "{text}");
    }
    for text in ["Deploys", "read-only", "429", "URL", "done."] {
        assert_eq!(list_classified_terms(text)[0].1, TermClass::Word, "{text}");
    }
}

#[test]
fn stop_words_and_punctuation_produce_no_terms() {
    assert_eq!(list_classified_terms("what's (this \" AND --- ... :: don't + #"), []);
}

#[test]
fn long_tokens_are_truncated_at_character_boundaries() {
    for unit in ["é", "я", "ǆ", "a/", "aB", "x.", "𐐀", "-", "c++"] {
        for padding in 0..4 {
            let found = list_terms(&format!("{}{}q", "z".repeat(padding), unit.repeat(500)));
            assert!(!found.is_empty() && found.iter().all(|term| (1..=128).contains(&term.len())), "{unit}");
        }
    }
}

#[test]
fn frequency_class_ignores_inflection() {
    let all =
        |text: &str, expected| list_terms(text).iter().all(|term| classify_term_frequency(term) == expected);
    assert!(all("Thanks, continuing; tried explaining 2 things. 好的", TermFrequencyClass::Conversational));
    assert!(all("renamed functions, directories, 64 users", TermFrequencyClass::Common));
    assert!(all("Kafka invoices 8081 备份", TermFrequencyClass::Specific));
}

#[test]
fn compound_shares_an_affix_term_with_its_part() {
    for (compound, part) in [("Rufbereitschaft", "Bereitschaft"), ("Warmwasserspeicher", "Warmwasser")] {
        let list_affixes = |word| generate_affix_terms(&list_terms(word)[0]).collect::<Vec<_>>();
        assert!(list_affixes(part).iter().any(|affix| list_affixes(compound).contains(affix)), "{part}");
    }
}
