//! Conflict detection, and the ordering and resolution of any number of conflicting values.

use memcore::{
    Briefing, Id, Kind, Launch, NewMemory, Query, ReviewDecision, Scope, Space, Status, WriteOutcome,
};

use crate::support::*;

fn format_release(minor_version: usize) -> String {
    format!("The current release is version 4.{minor_version}.0.")
}

/// Adds `count` conflicting values, and returns their ids, newest first.
fn add_releases(scope: &Scope, count: usize) -> Vec<Id> {
    let ids: Vec<Id> =
        (1..=count).map(|minor_version| scope.add_memory(format_release(minor_version))).collect();
    ids.into_iter().rev().collect()
}

fn build_personal_memory(text: &str) -> NewMemory {
    NewMemory { space: Some(Space::Personal), ..text.into() }
}

fn count_review_items(scope: &Scope) -> usize {
    scope.list_review_items(usize::MAX).unwrap().total_count
}

#[test]
fn only_an_unqualified_assertion_about_the_same_subject_supersedes_by_its_wording() {
    let with_kind = |kind| NewMemory { kind: Some(kind), ..CORRECTED_PORT.into() };
    let with_file = |file: &str, text: &str| NewMemory { files: to_strings(&[file]), ..text.into() };
    let with_tag = |tag: &str, text: &str| NewMemory { tags: to_strings(&[tag]), ..text.into() };
    let cases = [
        (PORT.into(), with_kind(Kind::Rejected), WriteOutcome::Added),
        (PORT.into(), with_kind(Kind::Question), WriteOutcome::Added),
        (PORT.into(), with_kind(Kind::Gotcha), WriteOutcome::Conflict),
        (NewMemory { kind: Some(Kind::Rejected), ..PORT.into() }, CORRECTED_PORT.into(), WriteOutcome::Added),
        (with_file("web/main.go", PORT), with_file("mail/main.go", CORRECTED_PORT), WriteOutcome::Added),
        (PORT.into(), with_file("mail/main.go", CORRECTED_PORT), WriteOutcome::Conflict),
        (with_tag("web", PORT), with_tag("mail", CORRECTED_PORT), WriteOutcome::Conflict),
        (with_tag("staging", PORT), with_tag("prod", CORRECTED_PORT), WriteOutcome::Added),
        (
            build_keyed_memory("web.port", PORT),
            build_keyed_memory("mail.port", CORRECTED_PORT),
            WriteOutcome::Conflict,
        ),
        (build_personal_memory(PORT), CORRECTED_PORT.into(), WriteOutcome::Conflict),
        (with_file("web/main.go", PORT), with_file("web/main.go", CORRECTED_PORT), WriteOutcome::Superseded),
    ];
    for (older, newer, expected_outcome) in cases {
        let fixture = VaultFixture::new();
        let older_id = fixture.user.add_memory(older);
        assert_eq!(fixture.user.remember(newer.clone()).unwrap().outcome, expected_outcome, "{newer:?}");
        let is_active = fixture.user.read_memory(older_id).status == Status::Active;
        assert_eq!(is_active, expected_outcome != WriteOutcome::Superseded, "{newer:?}");
    }
}

#[test]
fn rejected_approach_and_matching_decision_are_both_delivered() {
    let fixture = VaultFixture::new();
    let decision_id = fixture.agent.add_memory("Carts are stored in Redis.");
    let rejected_id = fixture
        .agent
        .add_memory(NewMemory { kind: Some(Kind::Rejected), .."We keep carts in Redis.".into() });
    let delivered_ids =
        list_packet_ids(&fixture.agent.build_first_packet(&build_keyword_briefing("carts Redis")));
    assert!(delivered_ids.contains(&decision_id) && delivered_ids.contains(&rejected_id));
}

#[test]
fn the_newest_of_many_values_is_first_whichever_one_matches() {
    for fixture in [VaultFixture::new(), VaultFixture::with_model()] {
        let ids = add_releases(&fixture.agent, 60);
        assert_eq!(
            fixture.agent.search_ids(Query { limit: 60, ..build_keyword_query("current release") }),
            ids
        );
        assert_eq!(fixture.agent.search_ids("what is the current release version?")[0], ids[0]);
        assert_eq!(
            fixture.agent.search_ids(Query { limit: 3, ..build_keyword_query("4.2.0") }),
            [ids[0], ids[1], ids[58]]
        );
        assert_eq!(
            list_packet_ids(&fixture.agent.build_first_packet(&build_keyword_briefing("current release")))[0],
            ids[0]
        );
        let pinned = Briefing { pinned: vec![ids[40]], ..Briefing::prompt("") };
        assert_eq!(list_packet_ids(&fixture.agent.build_first_packet(&pinned)), [ids[0], ids[40]]);
    }
}

#[test]
fn links_stay_bounded_however_many_values_conflict() {
    let fixture = VaultFixture::new();
    fixture.user.import_all((1..=300).map(|minor_version| NewMemory::from(format_release(minor_version))));
    let link_counts = fixture.user.export_all().into_iter().map(|exported| exported.memory.conflicts.len());
    assert!(link_counts.max().unwrap() <= 32);
    assert_eq!(
        fixture.agent.search(build_keyword_query("4.1.0")).unwrap().hits[0].memory.text,
        format_release(300)
    );
}

#[test]
fn the_newest_value_stays_first_after_deletions_and_repetitions() {
    let fixture = VaultFixture::new();
    let ids = add_releases(&fixture.agent, 40);
    for id in ids[..1].iter().chain(&ids[2..30]) {
        fixture.agent.delete_memory(*id).unwrap();
    }
    for minor_version in 1..=10 {
        assert_eq!(fixture.agent.search_ids(build_keyword_query(&format!("4.{minor_version}.0")))[0], ids[1]);
    }
    assert_eq!(fixture.agent.add_memory(format_release(3)), ids[37]);
    assert_eq!(fixture.agent.search_ids(build_keyword_query("4.39.0"))[0], ids[37]);
}

#[test]
fn one_decision_resolves_a_whole_conflict_set() {
    for (decision, expected_count) in [(ReviewDecision::Approve, 1), (ReviewDecision::Keep, 40)] {
        let fixture = VaultFixture::new();
        let ids = add_releases(&fixture.agent, 40);
        let [item] = &fixture.user.list_review_items(usize::MAX).unwrap().items[..] else {
            panic!("expected one item")
        };
        assert_eq!((item.memory.id, item.others.len()), (ids[0], 39));
        let (_, undo) = fixture
            .user
            .write_with_undo(Some(ids[0]), |scope| Ok(scope.resolve_review_item(ids[0], decision)?.1))
            .unwrap();
        assert_eq!(
            (fixture.agent.list_texts().len(), count_review_items(&fixture.user)),
            (expected_count, 0)
        );
        undo.unwrap().apply().unwrap();
        assert_eq!(fixture.user.list_review_items(usize::MAX).unwrap().items[0].others.len(), 39);
    }
}

#[test]
fn conflicting_rules_are_delivered_newest_first_and_ignore_non_rule_conflicts() {
    let fixture = VaultFixture::new();
    let ids = [PORT, FREEZE, OTHER_PORT].map(|text| fixture.user.add_memory(build_rule(text)));
    fixture.agent.add_memory("The dev server listens on port 9000.");
    let packet = fixture.agent.build_first_packet(&Briefing::prompt(""));
    assert_eq!(list_packet_ids(&packet), [ids[2], ids[0], ids[1]]);
    assert!(
        packet
            .text
            .contains(&format!("[{}] {OTHER_PORT}\n- [{}] (a newer rule disagrees) {PORT}", ids[2], ids[0]))
    );
}

#[test]
fn keep_decision_persists_until_a_text_changes() {
    let fixture = VaultFixture::new();
    let [older_id, newer_id] = [PORT, OTHER_PORT].map(|text| fixture.agent.add_memory(text));
    fixture.user.resolve_review_item(newer_id, ReviewDecision::Keep).unwrap();
    assert_eq!(fixture.user.redetect_conflicts().unwrap(), []);
    fixture.user.delete_memory(older_id).unwrap();
    fixture.user.restore_memory(older_id).unwrap();
    assert_eq!(count_review_items(&fixture.user), 0);

    let copy = VaultFixture::new();
    copy.user.import_all(fixture.user.export_all());
    assert_eq!(copy.user.redetect_conflicts().unwrap(), []);

    fixture.agent.edit_memory(newer_id, build_text_patch("The dev server listens on port 9000.")).unwrap();
    assert_eq!(count_review_items(&fixture.user), 1);
}

#[test]
fn a_personal_memory_conflicts_only_in_the_project_that_it_contradicts() {
    for is_personal_newer in [false, true] {
        let fixture = VaultFixture::new();
        let other_project = fixture.create_user_scope(&fixture.environment.create_repository("blog"));
        other_project.add_memory(FREEZE);
        let add_personal =
            || fixture.vault.scope(Launch::for_user(None)).remember(build_personal_memory(PORT)).unwrap();
        let early_write = (!is_personal_newer).then(add_personal);
        let project_id = fixture.agent.add_memory(OTHER_PORT);
        let personal_write = early_write.unwrap_or_else(add_personal);
        assert!(personal_write.related.is_empty() && personal_write.memory.conflicts.is_empty());

        let personal_id = personal_write.memory.id;
        let expected_ids =
            if is_personal_newer { [personal_id, project_id] } else { [project_id, personal_id] };
        assert_eq!(fixture.agent.search_ids(build_keyword_query("8080")), expected_ids);
        let [item] = &fixture.user.list_review_items(usize::MAX).unwrap().items[..] else {
            panic!("expected one item")
        };
        assert_eq!([item.memory.id, item.others[0].id], expected_ids);

        assert_eq!(other_project.read_memory(personal_id).conflicts, []);
        assert!(
            !other_project.build_first_packet(&build_keyword_briefing("8080")).text.contains("conflicts")
        );
        assert!(other_project.export_all().iter().all(|exported| exported.memory.conflicts.is_empty()));
        assert_eq!((count_review_items(&other_project), other_project.get_counts().unwrap().review), (0, 0));

        fixture.user.resolve_review_item(item.memory.id, ReviewDecision::Keep).unwrap();
        assert_eq!(count_review_items(&fixture.user), 0);
    }
}

fn build_dated_draft(month: u8, draft: NewMemory) -> NewMemory {
    NewMemory { time: Some(format!("2020-{month:02}-01T00:00:00Z").parse().unwrap()), ..draft }
}

#[test]
fn a_decision_is_no_duplicate_of_a_rejected_approach_or_a_question() {
    for kind in [Kind::Rejected, Kind::Question] {
        let fixture = VaultFixture::new();
        let add_with_kind = |kind| fixture.agent.add_memory(NewMemory { kind: Some(kind), ..PORT.into() });
        let (unasserted_id, decision_id) = (add_with_kind(kind), add_with_kind(Kind::Decision));
        assert_ne!(unasserted_id, decision_id);
        assert_eq!([add_with_kind(kind), add_with_kind(Kind::Fact)], [unasserted_id, decision_id]);
    }
}

#[test]
fn an_import_orders_values_by_their_dates_and_not_by_their_lines() {
    for months in [[1, 2, 3], [1, 3, 2], [3, 2, 1], [2, 1, 3]] {
        let fixture = VaultFixture::new();
        let build_draft = |month| build_dated_draft(month, if month == 2 { OTHER_PORT } else { PORT }.into());
        fixture.user.import_all(months.map(build_draft));
        assert_eq!(
            fixture.agent.search(build_keyword_query("port")).unwrap().hits[0].memory.text,
            PORT,
            "{months:?}"
        );

        let fixture = VaultFixture::new();
        fixture.user.import_all(months.map(|month| {
            build_dated_draft(month, build_keyed_memory("release", &format_release(month.into())))
        }));
        assert_eq!(fixture.agent.list_texts(), [format_release(3)], "{months:?}");
    }
}

#[test]
fn rules_conflict_only_if_one_agent_gets_both() {
    for (audiences, expected_count) in
        [(["codex", "claude"], 0), (["main", "subagents"], 0), (["codex", "main"], 1)]
    {
        let fixture = VaultFixture::new();
        for (text, audience) in [PORT, OTHER_PORT].into_iter().zip(audiences) {
            let rule = memcore::Rule { audience: to_strings(&[audience]), priority: 0 };
            fixture.user.add_memory(NewMemory { rule: Some(rule), ..text.into() });
        }
        assert_eq!(count_review_items(&fixture.user), expected_count, "{audiences:?}");
    }
}

#[test]
fn marking_a_memory_as_rejected_ends_its_conflict() {
    let fixture = VaultFixture::new();
    let [_, newer_id] = [PORT, OTHER_PORT].map(|text| fixture.agent.add_memory(text));
    fixture
        .agent
        .edit_memory(newer_id, memcore::MemoryPatch { kind: Some(Kind::Rejected), ..Default::default() })
        .unwrap();
    assert_eq!(count_review_items(&fixture.user), 0);
}

#[test]
fn an_imported_personal_memory_conflicts_with_a_project_memory() {
    let (source, fixture) = (VaultFixture::new(), VaultFixture::new());
    source.user.add_memory(build_personal_memory(PORT));
    fixture.agent.add_memory(OTHER_PORT);
    fixture.user.import_all(source.user.export_all());
    assert_eq!(count_review_items(&fixture.user), 1);
}

#[test]
fn a_settled_personal_memory_names_no_memory_of_another_project() {
    for decision in [ReviewDecision::Approve, ReviewDecision::Reject] {
        let fixture = VaultFixture::new();
        let project_id = fixture.agent.add_memory(PORT);
        let personal_id = fixture.user.add_memory(build_personal_memory(OTHER_PORT));
        fixture.user.resolve_review_item(personal_id, decision).unwrap();
        let other_project = fixture.create_user_scope(&fixture.environment.create_repository("blog"));
        let visible = (other_project.export_all(), other_project.list_versions(personal_id).unwrap());
        assert!(!serde_json::to_string(&visible).unwrap().contains(&project_id.to_string()));
    }
}
