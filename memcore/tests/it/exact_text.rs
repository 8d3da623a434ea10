//! Literal text in a memory is searchable in any language and with any punctuation.

use memcore::{Briefing, Query, SearchMode};

use crate::support::{
    ScopeTestExt, VaultFixture, build_export, generate_exports, generate_word, list_packet_ids,
};

/// Asserts that each query returns its own memory first, as a strong match, in hybrid and keyword mode.
fn assert_found(cases: &[(&str, &str)]) {
    let fixture = VaultFixture::with_model();
    fixture.user.import_all(generate_exports(0..30));
    let ids: Vec<_> = cases.iter().map(|(_, text)| fixture.agent.add_memory(*text)).collect();
    for ((query, _), id) in cases.iter().zip(ids) {
        for mode in [SearchMode::Hybrid, SearchMode::Keyword] {
            let hits = fixture.agent.search(Query { mode, ..(*query).into() }).unwrap().hits;
            let first = hits.first().map(|hit| (hit.memory.id, hit.weak));
            assert_eq!(first, Some((id, false)), "{query} in {mode:?} mode");
        }
    }
}

#[test]
fn text_in_other_languages_is_found() {
    assert_found(&[
        ("备份", "迁移前先备份"),
        ("锁", "发布期间不要加锁表"),
        ("itgc", "重跑gen-itgc后再提交"),
        ("キャッシュ", "設定を変えたらキャッシュを消すこと"),
        ("배포", "금요일에는 배포를 하지 않는다"),
        ("r\u{e9}sum\u{e9}", "Uploads of a re\u{301}sume\u{301} are scanned."),
        ("Zu\u{308}rich", "The Z\u{fc}rich office has its own proxy."),
        ("резервная копия", "Резервные копии хранятся месяц."),
        ("wann wechselt die Bereitschaft", "Die Rufbereitschaft beginnt montags und ist bezahlt."),
    ]);
}

#[test]
fn punctuation_is_text_and_never_syntax() {
    assert_found(&[
        ("src/lib/i18n.ts", "Plural rules are in web/src/lib/i18n.ts."),
        ("@scope/pkg", "Never upgrade @scope/pkg alone."),
        ("2026.4.10", "The leak arrived in v2026.4.10."),
        ("atomic_write_json", "Save state with atomic_write_json()."),
        ("RetryPolicy", "Uploads follow defaultRetryPolicy."),
        ("C++", "The solver is written in C++."),
        ("what's (this", "The parser chokes on what's (this and the like."),
        ("\"", "A lone \" breaks the CSV reader."),
        ("AND", "Filters are joined by AND."),
        ("-v", "Pass -v to see the wire log."),
    ]);
}

#[test]
fn multibyte_character_may_cross_any_byte_limit() {
    let fixture = VaultFixture::with_model();
    let id = fixture.agent.add_memory("迁移前先备份");
    for (unit, repeats) in [("語", 1500), ("é", 1500), ("🦀", 700), ("語 Error: ", 40_000)] {
        for padding in 0..4 {
            let prompt = format!("{}{}\n备份", "x".repeat(padding), unit.repeat(repeats));
            assert_eq!(
                list_packet_ids(&fixture.agent.build_first_packet(&Briefing::prompt(&prompt))),
                [id],
                "{unit} after {padding}"
            );
        }
    }
}

#[test]
fn a_stop_word_is_not_found_inside_other_words() {
    let fixture = VaultFixture::new();
    fixture.agent.add_memory("Sessions live in Redis.");
    let expected_id = fixture.agent.add_memory("The cache is warm.");
    let hits = fixture.agent.search("is").unwrap().hits;
    assert_eq!(hits.iter().map(|hit| hit.memory.id).collect::<Vec<_>>(), [expected_id]);
}

#[test]
fn part_of_a_symbol_and_a_numeric_code_outrank_their_words_in_a_large_vault() {
    let fixture = VaultFixture::with_model();
    let format_distractor = |number| {
        format!("The {} connection pool has an age limit, whose value is low again.", generate_word(number))
    };
    fixture.user.import_all(
        generate_exports(0..700)
            .chain((700..720).map(|number| build_export(number, &format_distractor(number), "active"))),
    );
    for (prompt, text) in [
        ("ConnectionAge value", "Streams stick to one pod, so servers set MaxConnectionAge to 5m."),
        ("100731 again", "A merge fails with code 100731 when its source has two rows for a key."),
    ] {
        let id = fixture.agent.add_memory(text);
        assert_eq!(
            list_packet_ids(&fixture.agent.build_first_packet(&Briefing::prompt(prompt))).first(),
            Some(&id),
            "{prompt}"
        );
    }
}
