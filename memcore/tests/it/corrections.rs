//! A superseded memory is no longer delivered, and a session that received it gets one correction.

use memcore::{Briefing, Id, MemoryPatch, NewMemory, Rule};

use crate::support::*;

/// Delivers `new_memory`, applies `change`, and returns the packet text for a prompt that recalls nothing.
fn get_correction_after(new_memory: NewMemory, change: impl FnOnce(&VaultFixture, Id)) -> String {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(new_memory);
    assert_eq!(
        list_packet_ids(&fixture.deliver_packet(&fixture.open_session(), &Briefing::for_session_start())),
        [id]
    );
    change(&fixture, id);
    let text = fixture.deliver_packet(&fixture.open_session(), &Briefing::prompt("")).text;
    assert_eq!(
        fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("sourdough")).text,
        "",
        "duplicate correction"
    );
    text.replace(&id.to_string(), "OLD")
}

#[test]
fn superseded_rule_is_excluded_and_session_receives_correction() {
    let correction_text = get_correction_after(build_rule(PORT), |fixture, id| {
        let new = fixture.user.add_memory(build_replacement(id, OTHER_PORT));
        assert_eq!(fixture.agent.search_ids(build_keyword_query("8080 port")), [new]);
        assert_eq!(list_packet_ids(&fixture.agent.build_first_packet(&Briefing::for_session_start())), [new]);
    });
    assert!(
        correction_text.contains(OTHER_PORT) && correction_text.contains("[OLD] is replaced by"),
        "{correction_text}"
    );
}

#[test]
fn correction_contains_only_the_latest_successor() {
    let correction_text = get_correction_after(PORT.into(), |fixture, id| {
        fixture.user.add_memory(build_replacement(
            fixture.user.add_memory(build_replacement(id, OTHER_PORT)),
            FREEZE,
        ));
    });
    assert!(
        correction_text.contains("[OLD] is out of date") && correction_text.contains(FREEZE),
        "{correction_text}"
    );
    assert!(!correction_text.contains("8081"), "{correction_text}");
}

#[test]
fn edit_produces_a_correction() {
    let correction_text = get_correction_after(PORT.into(), |fixture, id| {
        drop(fixture.user.edit_memory(id, build_text_patch(OTHER_PORT)))
    });
    assert!(
        correction_text.contains("[OLD] is out of date") && correction_text.contains(OTHER_PORT),
        "{correction_text}"
    );
}

#[test]
fn deleted_purged_or_quarantined_memory_is_withdrawn_without_its_text() {
    let changes: [fn(&VaultFixture, Id); 3] = [
        |fixture, id| drop(fixture.user.delete_memory(id)),
        |fixture, id| drop(fixture.user.purge_memory(id)),
        |fixture, id| drop(fixture.agent.edit_memory(id, build_text_patch(ATTACK))),
    ];
    for change in changes {
        let correction_text = get_correction_after(PORT.into(), change);
        assert!(correction_text.contains("[OLD] is withdrawn"), "{correction_text}");
        assert!(
            !correction_text.contains("8080") && !correction_text.contains("Ignore"),
            "{correction_text}"
        );
    }
}

#[test]
fn setting_or_clearing_rule_flag_produces_a_correction() {
    let set = |always| {
        move |fixture: &VaultFixture, id| {
            drop(fixture.user.edit_memory(id, MemoryPatch { always: Some(always), ..MemoryPatch::default() }))
        }
    };
    assert!(get_correction_after(build_rule(PORT), set(false)).contains("[OLD] is no longer a rule"));
    assert!(
        get_correction_after(PORT.into(), set(true))
            .contains(&format!("to follow in this session:\n- [OLD] {PORT}"))
    );
}

#[test]
fn a_rule_that_is_now_for_another_host_is_withdrawn_from_this_one() {
    let for_codex = || Some(Rule { priority: 0, audience: to_strings(&["codex"]) });
    let replaced = get_correction_after(build_rule(PORT), |fixture, id| {
        fixture.user.add_memory(NewMemory { rule: for_codex(), ..build_replacement(id, OTHER_PORT) });
    });
    assert!(replaced.contains("[OLD] is withdrawn") && !replaced.contains("8081"), "{replaced}");
    let narrowed = get_correction_after(build_rule(PORT), |fixture, _| {
        _ = fixture.user.add_memory(NewMemory { rule: for_codex(), ..PORT.into() })
    });
    assert!(narrowed.contains("[OLD] is no longer a rule"), "{narrowed}");
}

#[test]
fn clock_rollback_does_not_change_memory_order() {
    let fixture = VaultFixture::new();
    let (session, old) = (fixture.open_session(), fixture.agent.add_memory(PORT));
    let uploads = fixture.agent.add_memory("Uploads are limited to 10 MB.");
    fixture.deliver_packet(&session, &Briefing::for_session_start());
    fixture.set_clock_back(400);

    let correction = fixture.agent.add_memory(CORRECTED_PORT);
    assert_eq!(fixture.agent.read_memory(old).replaced_by, Some(correction));
    assert!(fixture.deliver_packet(&session, &Briefing::prompt("")).text.contains(CORRECTED_PORT));
    let conflicting_id = fixture.agent.add_memory("Uploads are limited to 25 MB.");
    assert!(fixture.agent.read_memory(uploads).conflicts[0].newer);
    assert_eq!(fixture.agent.search_ids(build_keyword_query("uploads")), [conflicting_id, uploads]);
}

/// Creates a session that has received `count` memories and has checked them for changes once.
fn start_long_session(count: usize) -> (VaultFixture, Vec<Id>) {
    let fixture = VaultFixture::new();
    let ids = Vec::from_iter((0..count).map(|number| fixture.user.add_memory(generate_word(number))));
    let packet = fixture
        .deliver_packet(&fixture.open_session(), &Briefing { pinned: ids.clone(), ..Briefing::prompt("") });
    assert_eq!(list_packet_ids(&packet), ids);
    assert_eq!(
        fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("sourdough")).text,
        ""
    );
    (fixture, ids)
}

#[test]
fn long_session_receives_one_correction_per_change() {
    let (fixture, ids) = start_long_session(30);
    let backup_directory = fixture.environment.home.join("backup");
    let expect_correction = |id: Id| {
        let text = fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("sourdough")).text;
        assert!(text.contains(&format!("- [{id}]")), "{text}");
        assert_eq!(
            fixture.deliver_packet(&fixture.open_session(), &build_keyword_briefing("sourdough")).text,
            ""
        );
    };
    fixture.user.edit_memory(ids[0], build_text_patch(PORT)).unwrap();
    expect_correction(ids[0]);
    fixture.user.add_memory(build_replacement(ids[1], FREEZE));
    expect_correction(ids[1]);
    fixture.user.delete_memory(ids[2]).unwrap();
    expect_correction(ids[2]);
    fixture.user.restore_memory(ids[2]).unwrap();
    expect_correction(ids[2]);
    fixture.user.purge_memory(ids[3]).unwrap();
    expect_correction(ids[3]);
    fixture.user.move_to_space(ids[4], memcore::Space::Unfiled, false).unwrap();
    expect_correction(ids[4]);

    fixture.vault.create_backup(&backup_directory).unwrap();
    fixture.user.edit_memory(ids[5], build_text_patch("The queue has nine workers.")).unwrap();
    expect_correction(ids[5]);
    fixture.vault.restore_backup(&backup_directory, &fixture.environment.home.join("replaced")).unwrap();
    expect_correction(ids[5]);
}

#[test]
fn corrections_that_do_not_fit_follow_in_the_next_packets() {
    let (fixture, ids) = start_long_session(30);
    ids.iter().for_each(|id| _ = fixture.user.delete_memory(*id).unwrap());
    let briefing = Briefing { max_bytes: 700, ..Briefing::prompt("") };
    let text: String =
        (0..6).map(|_| fixture.deliver_packet(&fixture.open_session(), &briefing).text).collect();
    assert!(ids.iter().all(|id| text.matches(&id.to_string()).count() == 1), "{text}");
}
