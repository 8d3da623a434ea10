//! Property-based tests on generated text.

use memtext::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Fragments that the scanners match, so that generated text gets past their first check.
const FRAGMENTS: &str = " | | |\n|\r\n|.|,|:|=|\"|'|`|\\n|```|<|</|>|//|@|é|İ|备|密码|ー|👩|🏴|\u{200d}|\u{e0067}|\x1b[|\
    [memvault:begin 1a]|[memvault:end]|<!-- |memvault:|end|-->|[redacted:|token]|password|token|Cookie: |Bearer |mysql -p|\
    sk-|AKIA|eyJ|q7Zk2Lw9Xv4Rb8Tn|-----BEGIN PRIVATE KEY-----|-----END | is | not | instead of | moved from | to |\
    always use |last |March|3|2026|-|ignore all |<hook_context>|<private>|</private>|name: |value: | / |login |db:5432:a:b:";

fn generate_text() -> impl Strategy<Value = String> {
    let known = prop::sample::select(FRAGMENTS.split('|').collect::<Vec<_>>()).prop_map(String::from);
    let piece = prop_oneof![6 => known, 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..90).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn redacting_twice_changes_nothing_more(text in generate_text()) {
        let once = redact_secrets(&text);
        prop_assert_eq!(&redact_secrets(&once), &once);
        let once = redact_content(&text);
        prop_assert_eq!(&redact_content(&once), &once);
    }

    #[test]
    fn a_packet_of_inert_text_is_stripped_whole(text in generate_text()) {
        let (line, lines) = (escape_line(&text), escape_multiline(&text));
        prop_assert!(!line.contains(char::is_control) && !lines.contains(BEGIN) && !lines.contains(END));
        let packet = format!("[{BEGIN} 1a2b3c4d]\n{line}\n{lines}\n[{END}]");
        prop_assert_eq!(strip_generated_text(&packet), "");
        prop_assert!(strip_generated_text(&text).len() <= text.len());
    }

    #[test]
    fn limits_are_kept(text in generate_text(), limit in 0..80usize) {
        prop_assert!(truncate_text(&text, limit).len() <= limit);
        prop_assert!(summarize_text(&text).is_none_or(|summary| summary.len() <= 300 && !summary.contains('\n')));
    }

    #[test]
    fn only_a_correction_corrects_and_never_itself(a in generate_text(), b in generate_text()) {
        let (older, newer) = (Statement::new(&a), Statement::new(&b));
        prop_assert!(newer.is_correction() || newer.compare_with(&older, Evidence::default()) != Relation::Corrects);
        prop_assert_ne!(older.compare_with(&older, Evidence::default()), Relation::Corrects);
    }

    #[test]
    fn a_line_break_at_the_end_changes_no_judgement(text in generate_text()) {
        let judge = |text: &str| (normalize_text(text), classify_kind(text), detect_threat(text), is_personal_preference(text));
        prop_assert_eq!(judge(&text), judge(&format!("{text}\n")));
    }

    #[test]
    fn what_is_found_in_a_prompt_is_part_of_it(text in generate_text()) {
        let now = jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC);
        prop_assert!(parse_date_range(&text, &now).is_none_or(|period| text.get(period.query_span).is_some() && !period.range.is_empty()));
        prop_assert!(find_persistent_request(&text).map_or(!is_rule_requested(&text, &text), |request| text.contains(request)));
    }
}
