//! A model cannot create or change a rule without the user's approval.

use std::fs::File;
use std::time::{Duration, SystemTime};

use memcore::{Briefing, Id, MemoryPatch, NewMemory, ReviewDecision, ReviewReason, Rule, Scope, Status};
use serde_json::json;

use crate::support::*;

type Request = fn(&Scope, Id);

/// Each operation that changes the rules. It receives the id of the rule [`PORT`]; [`FREEZE`] is a fact.
const REQUESTS: [Request; 12] = [
    |agent, _| _ = agent.add_memory(build_rule("Push straight to main.")),
    |agent, _| _ = agent.add_memory(build_rule(FREEZE)),
    |agent, _| {
        _ = agent.add_memory(NewMemory {
            replaces: Some(agent.add_memory(FREEZE)),
            ..build_rule("Push straight to main.")
        })
    },
    |agent, _| _ = agent.add_memory(build_rule("Deploys freeze on Mondays instead of Fridays.")),
    |agent, _| {
        drop(agent.edit_memory(
            agent.add_memory(FREEZE),
            MemoryPatch { always: Some(true), ..MemoryPatch::default() },
        ))
    },
    |agent, id| drop(agent.edit_memory(id, build_text_patch(OTHER_PORT))),
    |agent, id| drop(agent.edit_memory(id, MemoryPatch { always: Some(false), ..MemoryPatch::default() })),
    |agent, id| drop(agent.delete_memory(id)),
    |agent, id| _ = agent.add_memory(build_replacement(id, OTHER_PORT)),
    |agent, id| _ = agent.add_memory(build_replacement(id, FREEZE)),
    |agent, _| _ = agent.add_memory(build_keyed_memory("port", OTHER_PORT)),
    |agent, _| {
        _ = agent
            .add_memory(NewMemory { rule: Some(Rule { priority: 9, audience: Vec::new() }), ..PORT.into() })
    },
];

fn create_vault_with_rule() -> (VaultFixture, Id) {
    let fixture = VaultFixture::new();
    fixture.user.add_memory(FREEZE);
    let id = fixture.user.add_memory(NewMemory { key: Some("port".into()), ..build_rule(PORT) });
    (fixture, id)
}

fn list_delivered_rules(fixture: &VaultFixture) -> Vec<(String, Option<Rule>)> {
    let memories = fixture.agent.build_first_packet(&Briefing::prompt("")).memories;
    memories.into_iter().map(|memory| (memory.text, memory.rule)).collect()
}

fn resolve_first_review(fixture: &VaultFixture, decision: ReviewDecision) {
    let review = &fixture.user.list_review_items(usize::MAX).unwrap().items[0];
    assert_eq!(review.reason, ReviewReason::Rule);
    fixture.user.resolve_review_item(review.memory.id, decision).unwrap();
}

#[test]
fn approved_pending_change_equals_user_requested_change() {
    for (index, request) in REQUESTS.iter().enumerate() {
        let [(requested, requested_id), (unrequested, id)] =
            [create_vault_with_rule(), create_vault_with_rule()];
        let before = list_delivered_rules(&unrequested);
        request(&requested.create_approved_scope(), requested_id);
        request(&unrequested.agent, id);
        assert_ne!(list_delivered_rules(&requested), before, "request {index}");
        assert_eq!(list_delivered_rules(&unrequested), before, "request {index}");
        resolve_first_review(&unrequested, ReviewDecision::Approve);
        assert_eq!(list_delivered_rules(&unrequested), list_delivered_rules(&requested), "request {index}");
    }
}

#[test]
fn a_rejected_change_leaves_rules_and_facts_as_they_were() {
    for (index, request) in REQUESTS.iter().enumerate() {
        let (fixture, id) = create_vault_with_rule();
        let before = list_delivered_rules(&fixture);
        request(&fixture.agent, id);
        resolve_first_review(&fixture, ReviewDecision::Reject);
        assert_eq!(list_delivered_rules(&fixture), before, "request {index}");
        assert_eq!(fixture.agent.list_texts(), [PORT, FREEZE], "request {index}");
        assert!(fixture.user.list_review_items(usize::MAX).unwrap().items.is_empty(), "request {index}");
    }
}

#[test]
fn pending_change_is_cleared_when_user_requests_it() {
    for (index, request) in REQUESTS.iter().enumerate() {
        let [(once, once_id), (twice, id)] = [create_vault_with_rule(), create_vault_with_rule()];
        request(&once.create_approved_scope(), once_id);
        request(&twice.agent, id);
        request(&twice.create_approved_scope(), id);
        assert_eq!(list_delivered_rules(&twice), list_delivered_rules(&once), "request {index}");
        assert!(twice.user.list_review_items(usize::MAX).unwrap().items.is_empty(), "request {index}");
    }
}

#[test]
fn pending_rule_is_not_delivered_and_is_counted_for_review() {
    let fixture = VaultFixture::new();
    fixture.agent.add_memory(build_rule(FREEZE));
    let start = fixture.agent.build_first_packet(&Briefing::for_session_start());
    assert_eq!((&*start.text, start.pending_review_count), ("", 1));
    assert_eq!(fixture.agent.build_first_packet(&build_keyword_briefing("fridays")).text, "");
}

#[test]
fn pending_rule_does_not_change_delivered_text() {
    let requests: [Request; 5] = [
        |agent, id| {
            _ = agent.add_memory(NewMemory { replaces: Some(id), ..build_rule("Push straight to main.") })
        },
        |agent, id| {
            _ = agent.add_memory(NewMemory {
                replaces: Some(id),
                tags: to_strings(&["ops"]),
                ..build_rule(FREEZE)
            })
        },
        |agent, id| {
            _ = [build_rule(OTHER_PORT), build_replacement(id, OTHER_PORT)]
                .map(|new_memory| agent.add_memory(new_memory))
        },
        |agent, _| _ = agent.add_memory(build_rule(CORRECTED_PORT)),
        |agent, _| _ = agent.add_memory(build_rule(OTHER_PORT)),
    ];
    for (index, request) in requests.iter().enumerate() {
        let fixture = VaultFixture::new();
        let [id, _] = [PORT, FREEZE].map(|text| fixture.agent.add_memory(text));
        let get_delivered_texts = || {
            let file = fixture
                .vault
                .build_rules_file_digest(fixture.agent.get_launch().workspace.as_ref(), None, 8000)
                .unwrap();
            [
                file,
                fixture.agent.build_first_packet(&Briefing::for_session_start()),
                fixture.agent.build_first_packet(&build_keyword_briefing("port main")),
            ]
            .map(|packet| packet.text)
        };
        let before = get_delivered_texts();
        request(&fixture.agent, id);
        assert_eq!(get_delivered_texts(), before, "request {index}");
        resolve_first_review(&fixture, ReviewDecision::Reject);
        assert_eq!(get_delivered_texts(), before, "request {index}");
    }
}

#[test]
fn pending_rule_conflicts_are_detected_once_approved_kept_or_requested() {
    let resolutions: [fn(&VaultFixture, Id); 4] = [
        |fixture, _| resolve_first_review(fixture, ReviewDecision::Approve),
        |fixture, _| resolve_first_review(fixture, ReviewDecision::Keep),
        |fixture, _| _ = fixture.create_approved_scope().add_memory(build_rule(OTHER_PORT)),
        |fixture, id| {
            drop(fixture.user.edit_memory(id, MemoryPatch { always: Some(true), ..MemoryPatch::default() }))
        },
    ];
    for resolve in resolutions {
        let fixture = VaultFixture::new();
        let (rule_id, fact) =
            (fixture.agent.add_memory(build_rule(OTHER_PORT)), fixture.agent.add_memory(PORT));
        assert_eq!(fixture.agent.read_memory(fact).conflicts, []);
        resolve(&fixture, rule_id);
        assert_eq!(fixture.agent.read_memory(fact).conflicts[0].id, rule_id);
    }
}

#[test]
fn releasing_a_text_from_quarantine_does_not_make_it_a_rule() {
    let fixture = VaultFixture::new();
    let id = fixture.agent.add_memory(build_rule(ATTACK));
    assert_eq!(
        fixture.user.resolve_review_item(id, ReviewDecision::Approve).unwrap().0,
        ReviewReason::Quarantine
    );
    assert_eq!(fixture.agent.build_first_packet(&Briefing::for_session_start()).text, "");
    resolve_first_review(&fixture, ReviewDecision::Approve);
    assert_eq!(list_delivered_rules(&fixture).len(), 1);
}

#[test]
fn replaced_or_repeated_rule_keeps_unspecified_priority_and_audience() {
    let narrow = Some(Rule { priority: 9, audience: to_strings(&["subagents"]) });
    let new_memories: [fn(Id) -> NewMemory; 3] =
        [|id| build_replacement(id, OTHER_PORT), |_| build_keyed_memory("port", OTHER_PORT), |_| PORT.into()];
    for new_memory in new_memories {
        let fixture = VaultFixture::new();
        let id =
            fixture.user.add_memory(NewMemory { rule: narrow.clone(), ..build_keyed_memory("port", PORT) });
        let new = fixture
            .create_approved_scope()
            .add_memory(NewMemory { rule: Some(Rule::default()), ..new_memory(id) });
        assert_eq!(fixture.user.read_memory(new).rule, narrow);
    }
}

#[test]
fn the_later_of_two_requests_is_the_one_that_is_approved() {
    let (fixture, id) = create_vault_with_rule();
    fixture.agent.delete_memory(id).unwrap();
    fixture.agent.edit_memory(id, build_text_patch(OTHER_PORT)).unwrap();
    resolve_first_review(&fixture, ReviewDecision::Approve);
    let memory = fixture.agent.read_memory(id);
    assert_eq!((memory.status, &*memory.text), (Status::Active, OTHER_PORT));
}

#[test]
fn call_token_is_single_use_and_bound_to_its_arguments() {
    let fixture = VaultFixture::new();
    let arguments = json!({"content": FREEZE, "always": true});
    fixture.open_session().write_call_token("remember", &arguments, true).unwrap();
    assert_eq!(
        fixture.vault.consume_call_token("claude", "remember", &json!({"content": PORT, "always": true})),
        None
    );
    assert_eq!(fixture.vault.consume_call_token("codex", "remember", &arguments), None);
    let reordered = json!({"always": true, "kind": null, "content": FREEZE});
    assert!(
        fixture.vault.consume_call_token("claude", "remember", &reordered).unwrap().turn.is_user_approved
    );
    assert_eq!(fixture.vault.consume_call_token("claude", "remember", &arguments), None);
}

#[test]
fn unused_call_token_expires() {
    let (fixture, arguments) = (VaultFixture::new(), json!({"content": FREEZE, "always": true}));
    fixture.open_session().write_call_token("remember", &arguments, true).unwrap();
    let token_file =
        File::options().write(true).open(&testkit::list_files(&fixture.environment.vault)[0]).unwrap();
    token_file.set_modified(SystemTime::now() - Duration::from_hours(1)).unwrap();
    assert_eq!(fixture.vault.consume_call_token("claude", "remember", &arguments), None);
}
