//! Packet contents: rules first, within the size limit, and without irrelevant memories.

use memcore::{Briefing, Interface, MemoryPatch, NewMemory, Operation, OperationStatus, Receipt, Rule};

use crate::support::*;

fn build_prioritized_rule(text: &str, priority: i32, audience: &[&str]) -> NewMemory {
    NewMemory { rule: Some(Rule { priority, audience: to_strings(audience) }), ..text.into() }
}

#[test]
fn packet_contains_relevant_memories_or_is_empty() {
    let fixture = VaultFixture::with_model();
    let id = fixture.agent.add_memory("Migrations need DATABASE_DIRECT_URL, because the pooler breaks them.");
    fixture.agent.add_memory(FREEZE);
    let helpful = Briefing::prompt("why do the database migrations break behind the pooler?");
    assert_eq!(list_packet_ids(&fixture.agent.build_first_packet(&helpful))[0], id);
    for prompt in ["thanks, go on", "", "how long should a sourdough loaf rise?"] {
        assert_eq!(fixture.agent.build_first_packet(&Briefing::prompt(prompt)).text, "", "{prompt}");
    }
    assert_eq!(fixture.agent.search_ids("how long should a sourdough loaf rise?"), []);
}

#[test]
fn memory_is_delivered_once_per_context() {
    let fixture = VaultFixture::new();
    let expected_ids = [fixture.user.add_memory(build_rule(FREEZE)), fixture.agent.add_memory(PORT)];
    let (session, briefing) = (fixture.open_session(), build_keyword_briefing("port"));
    assert_eq!(list_packet_ids(&fixture.deliver_packet(&session, &briefing)), expected_ids);
    assert_eq!(fixture.deliver_packet(&session, &briefing).text, "");
    assert_eq!(
        list_packet_ids(
            &fixture.deliver_packet(&fixture.open_session().for_agent(Some("helper")), &briefing)
        ),
        expected_ids
    );
    assert_eq!(
        list_packet_ids(
            &fixture.deliver_packet(&fixture.vault.open_session("claude", Some("second")), &briefing)
        ),
        expected_ids
    );
    session.record_receipt(Receipt::new(Interface::Hook, Operation::Reset, OperationStatus::Done)).unwrap();
    assert_eq!(list_packet_ids(&fixture.deliver_packet(&session, &briefing)), expected_ids);
}

#[test]
fn tag_change_does_not_cause_redelivery() {
    let fixture = VaultFixture::new();
    let expected_ids = [fixture.user.add_memory(build_rule(FREEZE)), fixture.agent.add_memory(PORT)];
    fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("port"));
    for id in expected_ids {
        fixture
            .user
            .edit_memory(id, MemoryPatch { tags: Some(to_strings(&["ops"])), ..MemoryPatch::default() })
            .unwrap();
    }
    assert_eq!(fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("port")).text, "");
}

#[test]
fn rules_are_ordered_by_priority_and_filtered_by_audience() {
    let fixture = VaultFixture::new();
    let plain = fixture.user.add_memory(build_prioritized_rule("Write tests first.", 0, &[]));
    let high_priority =
        fixture.user.add_memory(build_prioritized_rule("Never push to main.", 9, &["claude"]));
    let other = fixture.user.add_memory(build_prioritized_rule("Keep the sandbox on.", 5, &["MyAgent"]));
    let helpers = fixture.user.add_memory(build_prioritized_rule(
        "Report in one paragraph.",
        -1,
        &["claude", "subagents"],
    ));
    let main = fixture.user.add_memory(build_prioritized_rule("Ask before delegating.", 1, &["main"]));
    assert_eq!(
        list_packet_ids(&fixture.agent.build_first_packet(&build_keyword_briefing("sandbox paragraph"))),
        [high_priority, main, plain]
    );
    let subagent = Briefing { subagent: true, ..Briefing::for_session_start() };
    assert_eq!(
        list_packet_ids(&fixture.agent.build_first_packet(&subagent)),
        [high_priority, plain, helpers]
    );
    let other_host = fixture.create_agent_scope_with(|launch| launch.host = Some("MyAgent".into()));
    assert_eq!(list_packet_ids(&other_host.build_first_packet(&subagent)), [other, plain]);
}

#[test]
fn many_rules_respect_size_limit_without_truncation_or_displacing_memories() {
    let fixture = VaultFixture::new();
    let fact = fixture.agent.add_memory(PORT);
    let high_priority = fixture.user.add_memory(build_prioritized_rule(FREEZE, 9, &[]));
    fixture.user.import_all(generate_exports(0..499).map(|mut exported| {
        (exported.memory.rule, exported.memory.time) =
            (Some(Rule::default()), fixture.vault.get_current_time());
        exported
    }));
    for max_bytes in [1500, 9000] {
        let packet =
            fixture.agent.build_first_packet(&Briefing { max_bytes, ..Briefing::for_session_start() });
        assert!(packet.text.len() <= max_bytes);
        assert!(packet.memories.iter().all(|memory| packet.text.contains(&memory.text)));
        let ids = list_packet_ids(&packet);
        assert_eq!((ids[0], ids[ids.len() - 1]), (high_priority, fact));
        assert_eq!(ids.len() - 1 + packet.omitted_rules.len(), 500);
        assert!(packet.text.contains(&format!("lack of room: {} (", packet.omitted_rules.len())));
    }
}

#[test]
fn deferred_rules_follow_once_each_in_priority_order_beside_recall() {
    let fixture = VaultFixture::new();
    // Lengths vary, so that a short rule could overtake a long one. One exceeds the usual budget.
    let add_rule = |index: usize| {
        let repeat_count = if index == 20 { 250 } else { 1 + index % 7 * 4 };
        let text = format!("Rule {index}: {}", "check the service twice. ".repeat(repeat_count));
        fixture.user.add_memory(build_prioritized_rule(&text, 100 - index as i32, &[]))
    };
    let expected_ids = Vec::from_iter((0..60).map(add_rule));
    let oversized_id = fixture.user.add_memory(build_prioritized_rule(&FREEZE.repeat(400), 90, &[]));
    let fact_id = fixture.agent.add_memory(PORT);

    let mut delivered_ids =
        list_packet_ids(&fixture.deliver_packet(&fixture.open_session(), &Briefing::prompt("")));
    let packet = fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("port"));
    assert_eq!(list_packet_ids(&packet).last(), Some(&fact_id));
    assert!(packet.omitted_rules.contains(&oversized_id) && !packet.deferred_rules.contains(&oversized_id));
    delivered_ids.extend(list_packet_ids(&packet).into_iter().filter(|id| *id != fact_id));
    for _ in 0..10 {
        let packet = fixture.deliver_packet(&fixture.open_session(), &Briefing::prompt(""));
        assert!(packet.text.len() <= 9000);
        delivered_ids.extend(list_packet_ids(&packet));
    }
    assert_eq!(delivered_ids, expected_ids);
    assert_eq!(
        fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("sourdough")).text,
        ""
    );
}

#[test]
fn oversized_memory_is_summarized_and_oversized_rule_is_reported_as_omitted() {
    let fixture = VaultFixture::new();
    let huge = |prefix: &str| format!("{prefix} {}", "Größere Änderungen need a second look. ".repeat(1300));
    let (fact, rule_id) =
        (fixture.agent.add_memory(huge(PORT)), fixture.user.add_memory(build_rule(&huge(FREEZE))));
    let packet = fixture.agent.build_first_packet(&build_keyword_briefing("port"));
    assert_eq!((list_packet_ids(&packet)[0], &packet.omitted_rules[..]), (fact, &[rule_id][..]));
    assert!(packet.text.len() < 1500 && packet.text.contains(", summary"), "{}", packet.text);
    for max_bytes in (0..600).step_by(37) {
        assert!(
            fixture
                .agent
                .build_first_packet(&Briefing { max_bytes, ..Briefing::for_session_start() })
                .text
                .len()
                <= max_bytes
        );
    }
}

#[test]
fn oversized_new_rule_is_reported_once_per_session() {
    let fixture = VaultFixture::new();
    fixture.deliver_packet(&fixture.open_session(), &Briefing::for_session_start());
    let rule_id = fixture.user.add_memory(build_rule(&FREEZE.repeat(400)));
    assert_eq!(
        fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("sourdough")).omitted_rules,
        [rule_id]
    );
    assert_eq!(
        fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("sourdough")).text,
        ""
    );
}

#[test]
fn restatements_are_deduplicated_until_one_is_edited() {
    let fixture = VaultFixture::with_model();
    let old = fixture.agent.add_memory("Use pnpm to install packages.");
    let new = fixture.agent.add_memory("Always use pnpm to install the packages.");
    assert_eq!(list_packet_ids(&fixture.agent.build_first_packet(&build_keyword_briefing("pnpm"))), [new]);
    assert_eq!(fixture.agent.search_ids(build_keyword_query("pnpm")).len(), 2);
    fixture.agent.edit_memory(old, build_text_patch("The pnpm store lives on the scratch disk.")).unwrap();
    assert_eq!(fixture.agent.build_first_packet(&build_keyword_briefing("pnpm")).memories.len(), 2);
}

#[test]
fn receipts_contain_no_prompt_or_memory_text_and_tolerate_a_partial_line() {
    let fixture = VaultFixture::new();
    let (id, receipts) = (fixture.agent.add_memory(PORT), fixture.environment.vault.join("receipts"));
    fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("sourdough"));
    std::fs::write(&testkit::list_files(&receipts)[0], "{\"time\":").unwrap();
    fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("sourdough port"));
    assert!(fixture.open_session().read_delivery_state().unwrap().contains_memory(id));
    assert!(
        ["sourdough", "listens"]
            .iter()
            .all(|word| testkit::find_files_containing(&receipts, word).is_empty())
    );
}

#[test]
fn rule_listing_order_matches_packet_order() {
    let fixture = VaultFixture::new();
    let [first, second] = [PORT, FREEZE].map(|text| fixture.user.add_memory(build_rule(text)));
    let high_priority = Some(memcore::Rule { priority: 1, audience: Vec::new() });
    let expected_ids = [
        fixture.user.add_memory(memcore::NewMemory { rule: high_priority, ..generate_word(1).into() }),
        first,
        second,
    ];
    assert_eq!(Vec::from_iter(fixture.user.list_rules().unwrap().iter().map(|rule| rule.id)), expected_ids);
    assert_eq!(
        list_packet_ids(&fixture.agent.build_first_packet(&Briefing::for_session_start())),
        expected_ids
    );
}

#[test]
fn rules_file_lists_omitted_rule_ids_within_size_limit() {
    let fixture = VaultFixture::new();
    let ids = Vec::from_iter(
        (0..20).map(|number| fixture.user.add_memory(build_rule(&generate_word(number).repeat(10)))),
    );
    for max_bytes in (600..3000).step_by(37) {
        let file = fixture
            .vault
            .build_rules_file_digest(fixture.agent.get_launch().workspace.as_ref(), None, max_bytes)
            .unwrap();
        assert!(file.text.len() <= max_bytes && file.text.ends_with("`memory_read` gives each."));
        assert!(ids.iter().take(file.memories.len() + 12).all(|id| file.text.contains(&id.to_string())));
    }
}
