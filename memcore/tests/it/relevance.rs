//! Recall returns the memories that are relevant to a prompt, and otherwise nothing.

use jiff::SignedDuration;
use memcore::{Briefing, Id, NewMemory, has_searchable_terms};

use crate::support::{ScopeTestExt, VaultFixture, generate_exports, list_packet_ids};

const NOTES: [&str; 8] = [
    "Webhook handlers must not retry: acknowledge at once and enqueue the work.",
    "Photos from phones arrive sideways unless applyOrientation() runs before cropping.",
    "\"too many clients already\" in development means that hot reload opened another pool.",
    "Prices are integer cents. Floating point caused rounding drift.",
    "Releases are cut on Tuesdays from the main branch.",
    "Translations are pulled nightly, so edit only the English strings.",
    "Session cookies expire after thirty days.",
    "The search index is rebuilt by scripts/reindex.sh.",
];

fn create_filled_vault(fixture: VaultFixture) -> (VaultFixture, [Id; 8]) {
    let ids = NOTES.map(|note| fixture.agent.add_memory(note));
    (fixture, ids)
}

fn recall_ids(fixture: &VaultFixture, prompt: &str) -> Vec<Id> {
    list_packet_ids(&fixture.agent.build_first_packet(&Briefing::prompt(prompt)))
}

#[test]
fn low_information_prompts_are_detected_without_a_vault() {
    for prompt in ["yes", "ok do it", "Thanks, that worked! Try option 2.", "好的，继续", "", "?!"] {
        assert!(!has_searchable_terms(prompt), "{prompt}");
    }
    for prompt in ["ok, now the webhook", "E0502", "退款"] {
        assert!(has_searchable_terms(prompt), "{prompt}");
    }
}

#[test]
fn prompt_recalls_only_the_relevant_memory() {
    for (fixture, ids) in
        [create_filled_vault(VaultFixture::with_model()), create_filled_vault(VaultFixture::new())]
    {
        assert_eq!(recall_ids(&fixture, "add a retry to the webhook handler"), [ids[0]]);
        assert_eq!(recall_ids(&fixture, "who calls applyOrientation"), [ids[1]]);
        assert_eq!(recall_ids(&fixture, "which cloud region hosts the webhook dashboard"), []);
        assert_eq!(fixture.agent.search_ids("a good recipe for lentil soup"), []);
    }
}

#[test]
fn weak_match_is_returned_by_search_but_not_injected() {
    let (fixture, ids) = create_filled_vault(VaultFixture::with_model());
    let mut weak_count = 0;
    for (question, id) in [
        ("which numeric type suits an amount of money", ids[3]),
        ("how soon must people log in again", ids[6]),
        ("when does a new version go out", ids[4]),
        ("where do I change the French wording", ids[5]),
        ("what is the price of the enterprise plan", ids[3]),
    ] {
        let hits = fixture.agent.search(question).unwrap().hits;
        assert_eq!(hits.first().map(|hit| hit.memory.id), Some(id), "{question}");
        assert_eq!(recall_ids(&fixture, question).is_empty(), hits[0].weak, "{question}");
        weak_count += usize::from(hits[0].weak);
    }
    assert!(weak_count > 0);
}

#[test]
fn two_topics_are_recalled_from_a_prompt_with_filler() {
    let (fixture, ids) = create_filled_vault(VaultFixture::with_model());
    let filler = "Thanks, that all looks good to me. I will have another look later today. ".repeat(10);
    let prompt = format!(
        "{filler}The uploaded photos come out sideways. {filler}Also the prices show rounding drift."
    );
    let delivered_ids = recall_ids(&fixture, &prompt);
    assert!(
        delivered_ids.len() == 2 && delivered_ids.contains(&ids[1]) && delivered_ids.contains(&ids[3]),
        "{delivered_ids:?}"
    );
}

#[test]
fn an_error_is_found_in_the_middle_of_a_long_log() {
    let (fixture, ids) = create_filled_vault(VaultFixture::with_model());
    let noise: String = (0..2000).map(|line| format!("12:00:{line} GET /ping 200\n")).collect();
    assert_eq!(
        recall_ids(&fixture, &format!("{noise}FATAL: sorry, too many clients already\n{noise}why?")),
        [ids[2]]
    );
}

#[test]
fn large_vault_recalls_relevant_memories_only() {
    let (fixture, ids) = create_filled_vault(VaultFixture::with_model());
    fixture.user.import_all(generate_exports(0..800));
    assert_eq!(recall_ids(&fixture, "scripts/reindex.sh"), [ids[7]]);
    assert_eq!(recall_ids(&fixture, "the webhook handler should retry"), [ids[0]]);
    assert_eq!(recall_ids(&fixture, "plan a walking holiday in the mountains"), []);
}

#[test]
fn date_in_query_boosts_memories_in_that_range() {
    let fixture = VaultFixture::with_model();
    let now = fixture.vault.get_current_time();
    let add_with_age = |days: i64, text: &str| {
        fixture
            .user
            .add_memory(NewMemory { time: Some(now - SignedDuration::from_hours(24 * days)), ..text.into() })
    };
    let recent = add_with_age(1, "Chose Redis to cache the product pages.");
    let old = add_with_age(90, "The cache is warmed by a script.");
    assert_eq!(fixture.agent.search_ids("cache warmed"), [old, recent]);
    assert_eq!(fixture.agent.search_ids("the cache, yesterday")[0], recent);
    assert_eq!(fixture.agent.search_ids("what did we decide yesterday"), [recent]);
    assert_eq!(recall_ids(&fixture, "what did we do yesterday"), []);
}

#[test]
fn single_memory_matches_paraphrase_but_not_unrelated_prompts() {
    let fixture = VaultFixture::with_model();
    let id = fixture.agent.add_memory("The team decided to use Redis streams for the job queue.");
    assert_eq!(recall_ids(&fixture, "which queue technology did we pick?"), [id]);
    for off_topic in ["write a haiku about cats", "what is the capital of France?"] {
        assert_eq!((recall_ids(&fixture, off_topic), fixture.agent.search_ids(off_topic)), (vec![], vec![]));
    }
}

#[test]
fn an_exact_term_is_not_padded_with_weak_matches() {
    let (fixture, ids) = create_filled_vault(VaultFixture::with_model());
    assert_eq!(fixture.agent.search_ids("reindex.sh"), [ids[7]]);
}
