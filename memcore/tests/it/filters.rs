//! Search filters, which apply before the result limit.

use memcore::{Filter, Gate, Kind, NewMemory, Query, SearchMode, Space, Status};

use crate::support::*;

#[test]
fn each_filter_applies_to_unflushed_entries_and_segment_files() {
    let fixture = VaultFixture::new();
    let add = |number, new_memory: NewMemory| {
        fixture
            .user
            .add_memory(NewMemory { text: format!("Mind the {}.", generate_word(number)), ..new_memory })
    };
    let parse_time = |time: &str| time.parse().ok();
    let gotcha = add(
        1,
        NewMemory {
            kind: Some(Kind::Gotcha),
            tags: to_strings(&["CI", "slow tests"]),
            ..NewMemory::default()
        },
    );
    let local = add(
        2,
        NewMemory {
            local: true,
            tags: to_strings(&["ci"]),
            time: parse_time("2020-01-01T00:00Z"),
            ..NewMemory::default()
        },
    );
    let cited = add(
        3,
        NewMemory {
            block: Some("Auth".into()),
            files: to_strings(&["src\\login.rs"]),
            ..NewMemory::default()
        },
    );
    let personal = add(4, NewMemory { space: Some(Space::Personal), ..NewMemory::default() });
    let deleted = add(5, NewMemory::default());
    fixture.user.delete_memory(deleted).unwrap();

    let none = Filter::default;
    let cases = [
        (Filter { kinds: vec![Kind::Gotcha, Kind::Question], ..none() }, vec![gotcha]),
        (Filter { tags: to_strings(&["ci"]), ..none() }, vec![gotcha, local]),
        (Filter { tags: to_strings(&["ci", "Slow  Tests"]), ..none() }, vec![gotcha]),
        (Filter { tags: to_strings(&["slow"]), ..none() }, vec![]),
        (Filter { block: Some("auth".into()), ..none() }, vec![cited]),
        (Filter { file: Some("src/login.rs".into()), ..none() }, vec![cited]),
        (Filter { space: Some(Space::Personal), ..none() }, vec![personal]),
        (Filter { shareable: true, ..none() }, vec![gotcha, cited]),
        (Filter { status: Status::Deleted, ..none() }, vec![deleted]),
        (
            Filter {
                since: parse_time("2020-01-01T00:00Z"),
                until: parse_time("2021-01-01T00:00Z"),
                ..none()
            },
            vec![local],
        ),
        (Filter { until: parse_time("2020-01-01T00:00Z"), ..none() }, vec![]),
    ];
    for _ in ["tail", "index"] {
        for (filter, mut expected) in cases.clone() {
            let mut found =
                fixture.agent.search_ids(Query { filter: filter.clone(), ..build_keyword_query("mind") });
            found.sort();
            expected.sort();
            assert_eq!(found, expected, "{filter:?}");
        }
        fixture.user.import_all(generate_exports(100..160));
    }
}

#[test]
fn a_blank_query_gives_the_most_recent_up_to_the_limit() {
    let fixture = VaultFixture::new();
    let [_, second, third] = [1, 2, 3].map(|number| fixture.agent.add_memory(generate_word(number)));
    assert_eq!(fixture.agent.search_ids(Query { limit: 2, ..Query::from(" ") }), [third, second]);
    assert_eq!(fixture.agent.search_ids(Query { limit: 0, ..Query::from("") }), []);
    assert_eq!(fixture.agent.search_ids(Query { limit: 0, ..build_keyword_query(&generate_word(1)) }), []);
}

#[test]
fn active_match_is_found_among_better_deleted_or_out_of_scope_matches() {
    let fixture = VaultFixture::with_model();
    let active_id = fixture
        .agent
        .add_memory("On slow disks the nightly ledger export tends to run out of time, so start it early.");
    let build_near_match =
        |status| move |number| build_export(number, &format!("Ledger export {number} times out."), status);
    fixture
        .create_user_scope(&fixture.environment.create_repository("blog"))
        .import_all((0..400).map(build_near_match("active")));
    fixture.user.import_all((400..1000).map(build_near_match("active")));
    fixture.vault.update_index().unwrap();
    // Deleted after indexing, so their rows are still in the segment file.
    fixture.user.import_all((400..1000).map(|number| {
        let mut line = build_near_match("deleted")(number);
        line.versions.push(build_near_match("active")(number).memory);
        line.memory.version = active_id;
        line
    }));
    for mode in SearchMode::ALL.iter().copied() {
        let query = Query { mode, gate: Gate::Lenient, limit: 1, .."ledger export times out".into() };
        assert_eq!(fixture.agent.search_ids(query), [active_id], "{mode}");
    }
}

#[test]
fn query_without_terms_finds_the_oldest_of_many_memories() {
    let fixture = VaultFixture::new();
    let text = "Prefer ?? to the or operator.";
    let id = fixture.user.add_memory(NewMemory { time: "2020-01-01T00:00Z".parse().ok(), ..text.into() });
    fixture.user.import_all(generate_exports(0..5100));
    assert_eq!(fixture.agent.search_ids("??"), [id]);
    let filter = Filter { scan_limit: Some(100), ..Filter::default() };
    assert_eq!(fixture.agent.search_ids(Query { filter, .."??".into() }), []);
}
