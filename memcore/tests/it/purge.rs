//! A purge removes the text from every file and cannot be reversed.

use memcore::{AccessLevel, Briefing, GroupBinding, Id, ImportOutcome, NewMemory, Space, Status};
use testkit::{find_files_containing, read_segment_files};

use crate::support::*;

#[test]
fn purge_removes_all_versions_from_disk_and_open_handles_keep_working() {
    let fixture = VaultFixture::new();
    let (server, words) = (fixture.reopen_as_user(), ["quokka", "wombat", "numbat", "bilby"]);
    let id = server.add_memory(NewMemory {
        tags: to_strings(&["numbat"]),
        ..build_keyed_memory("bilby", "The quokka account is in arrears.")
    });
    fixture.user.import_all(generate_exports(0..60));
    server.edit_memory(id, build_text_patch("The wombat account is in arrears.")).unwrap();
    fixture.open_session().set_request(Some("Always remember the wombat account.")).unwrap();
    fixture.vault.update_index().unwrap();
    assert_eq!(server.search_ids(build_keyword_query("wombat")), [id]);
    assert!(words.iter().all(|word| !find_files_containing(&fixture.environment.vault, word).is_empty()));
    let indexed = read_segment_files(&fixture.environment.vault);

    fixture.user.purge_memory(id).unwrap();
    assert!(!indexed.is_empty() && indexed.is_disjoint(&read_segment_files(&fixture.environment.vault)));
    assert_eq!(server.search_ids(build_keyword_query("wombat")), []);
    let later = server.add_memory(PORT);
    assert_eq!(fixture.user.read_memory(later).text, PORT);
    assert_eq!(fixture.user.list_texts().len(), 61);
    for word in words {
        assert!(find_files_containing(&fixture.environment.vault, word).is_empty(), "{word}");
    }
}

#[test]
fn purge_removes_residual_text_of_a_replaced_turn() {
    let (fixture, text) = (VaultFixture::new(), "The quokka account is in arrears.");
    let id = fixture.user.add_memory(text);
    for turn_text in [text, "All accounts are settled."] {
        fixture
            .user
            .get_history()
            .record_turns([memcore::history::NewTurn::new("monday", "1", "user", turn_text)])
            .unwrap();
    }
    assert!(!find_files_containing(&fixture.environment.vault.join("history"), "quokka").is_empty());
    fixture.user.purge_memory(id).unwrap();
    assert!(find_files_containing(&fixture.environment.vault, "quokka").is_empty());
}

#[test]
fn purge_redacts_a_turn_from_an_interrupted_commit() {
    let (fixture, text) = (VaultFixture::new(), "The quokka account is in arrears.");
    let id = fixture.user.add_memory(text);
    fixture
        .user
        .get_history()
        .record_turns([memcore::history::NewTurn::new("monday", "1", "user", text)])
        .unwrap();
    // The flag in redb's header that hides a commit from readers until its writer has flushed it.
    let database = fixture.environment.vault.join("history/vault.redb");
    let mut bytes = std::fs::read(&database).unwrap();
    bytes[9] |= 8;
    std::fs::write(database, bytes).unwrap();
    let other = fixture.reopen_as_user();
    other.get_vault().visit_turns(|_, text| panic!("readers see {text}")).unwrap();

    other.purge_memory(id).unwrap();
    assert!(find_files_containing(&fixture.environment.vault, "quokka").is_empty());
    assert_eq!(other.get_vault().check_integrity().unwrap().turns, 1);
}

#[test]
fn only_purging_the_last_successor_reactivates_its_predecessor() {
    let fixture = VaultFixture::new();
    let first = fixture.agent.add_memory(PORT);
    let second = fixture.agent.add_memory(build_replacement(first, OTHER_PORT));
    let third = fixture.agent.add_memory(build_replacement(second, FREEZE));
    assert_eq!(fixture.user.purge_memory(second).unwrap(), []);
    assert_eq!(fixture.agent.read_memory(first).replaced_by, Some(third));
    let reactivated = fixture.user.purge_memory(third).unwrap();
    assert_eq!((reactivated[0].id, reactivated[0].status), (first, Status::Active));
    assert_eq!(fixture.agent.list_texts(), [PORT]);
}

#[test]
fn purging_a_successor_removes_its_supersession_reason() {
    let fixture = VaultFixture::new();
    let old = fixture.agent.add_memory(PORT);
    let reason = Some("The quokka account needs that port.".into());
    fixture
        .user
        .purge_memory(fixture.agent.add_memory(NewMemory { reason, ..build_replacement(old, OTHER_PORT) }))
        .unwrap();
    assert!(find_files_containing(&fixture.environment.vault, "quokka").is_empty());
}

#[test]
fn import_skips_purged_memory_but_user_can_add_it_again() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(build_keyed_memory("port", PORT));
    let early_export = fixture.user.export_all();
    fixture.user.edit_memory(id, build_text_patch(FREEZE)).unwrap();
    fixture.user.purge_memory(id).unwrap();
    assert_eq!(fixture.user.import_all(early_export), [ImportOutcome::Purged]);
    assert_eq!(
        fixture.user.import_all([build_keyed_memory("port", PORT), FREEZE.into()]),
        [ImportOutcome::Purged; 2]
    );
    fixture.user.add_memory(build_keyed_memory("port", PORT));
    assert_eq!(fixture.user.list_texts(), [PORT]);
}

#[test]
fn maintenance_completes_an_interrupted_purge() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory("The quokka account is in arrears.");
    let blocking_directory = fixture.environment.vault.join("vault.redb.new");
    std::fs::create_dir(&blocking_directory).unwrap();
    fixture.user.purge_memory(id).unwrap_err();
    std::fs::remove_dir(&blocking_directory).unwrap();
    while fixture.vault.tidy().unwrap() {}
    assert!(find_files_containing(&fixture.environment.vault, "quokka").is_empty());
}

#[test]
fn interrupted_history_purge_is_completed_by_retry_maintenance_or_check() {
    let text = "The quokka account is in arrears.";
    for recovery in ["again", "tidy", "check"] {
        let fixture = VaultFixture::new();
        let (id, history) = (fixture.user.add_memory(text), fixture.environment.vault.join("history"));
        fixture
            .user
            .get_history()
            .record_turns([memcore::history::NewTurn::new("monday", "1", "user", text)])
            .unwrap();
        std::fs::create_dir(history.join("vault.redb.new")).unwrap();
        fixture.user.purge_memory(id).unwrap_err();
        assert_eq!(
            fixture.vault.check_integrity().unwrap().findings[0].fault,
            memcore::IntegrityErrorKind::UnfinishedPurge
        );
        std::fs::remove_dir(history.join("vault.redb.new")).unwrap();
        let database = history.join("vault.redb");
        let original_handle = same_file::Handle::from_path(&database).unwrap();
        match recovery {
            "again" => drop(fixture.user.purge_memory(id).unwrap()),
            "tidy" => assert!(fixture.vault.tidy().unwrap()),
            _ => assert_eq!(fixture.vault.check_integrity().unwrap().findings, []),
        }
        // redb may keep the text in a freed page, so the database file must have been replaced.
        assert_ne!(same_file::Handle::from_path(&database).unwrap(), original_handle, "{recovery}");
        assert!(find_files_containing(&history, "quokka").is_empty(), "{recovery}");
    }
}

#[test]
fn purging_a_project_erases_only_its_memories_and_receipts() {
    let fixture = VaultFixture::new();
    let blog = fixture.create_agent_scope(&fixture.environment.create_repository("blog"));
    blog.add_memory(PORT);
    let project = fixture.agent.remember("The quokka account is in arrears.").unwrap().project_id.unwrap();
    fixture.deliver_packet(&fixture.open_session(), &Briefing::for_session_start());
    assert_eq!(fixture.vault.purge_project(project).unwrap(), 1);
    assert!(find_files_containing(&fixture.environment.vault, "quokka").is_empty());
    assert_eq!(fixture.open_session().read_receipts().unwrap(), []);
    assert_eq!(fixture.agent.get_project().unwrap(), None);
    assert_eq!(blog.list_texts(), [PORT]);
}

#[test]
fn purge_redacts_history_only_in_projects_that_could_read_the_memory() {
    type Prepare = fn(&VaultFixture, Id, Id);
    fn move_to_bound_group(fixture: &VaultFixture, id: Id, project: Option<Id>) {
        fixture.vault.create_group("ops").unwrap();
        fixture
            .vault
            .bind_group("ops", GroupBinding { project, host: None, access: AccessLevel::Read })
            .unwrap();
        fixture.user.move_to_group(id, "ops").unwrap();
    }
    let cases: [(Prepare, [bool; 3]); 5] = [
        (|_, _, _| (), [true, false, false]),
        (|fixture, id, _| drop(fixture.user.move_to_space(id, Space::Personal, false)), [true; 3]),
        (|fixture, id, blog| move_to_bound_group(fixture, id, Some(blog)), [true, true, false]),
        (|fixture, id, _| move_to_bound_group(fixture, id, None), [true; 3]),
        (
            |fixture, _, blog| {
                drop(fixture.vault.link_projects(blog, fixture.user.get_project().unwrap().unwrap().id))
            },
            [true, true, false],
        ),
    ];
    for (index, (prepare, expected)) in cases.into_iter().enumerate() {
        let fixture = VaultFixture::new();
        let scopes = ["shop", "blog", "wiki"]
            .map(|name| fixture.create_user_scope(&fixture.environment.create_directory(name)));
        let record_turn = |key| {
            let turn = memcore::history::NewTurn::new("monday", key, "user", FREEZE);
            scopes.iter().for_each(|scope| _ = scope.get_history().record_turns([turn.clone()]).unwrap());
        };
        let id = fixture.user.add_memory(FREEZE);
        record_turn("before");
        prepare(&fixture, id, scopes[1].get_project().unwrap().unwrap().id);
        fixture.user.purge_memory(id).unwrap();
        record_turn("after");
        for (scope, is_redacted) in scopes.iter().zip(expected) {
            for session in scope.get_history().list_sessions(9).unwrap() {
                for turn in scope.get_history().read_turns(session.id, 0).unwrap().turns {
                    assert_eq!(turn.text, if is_redacted { "[purged]." } else { FREEZE }, "case {index}");
                }
            }
        }
    }
}

#[test]
fn import_skips_purged_memory_in_its_previous_space() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(FREEZE);
    fixture.user.move_to_space(id, Space::Personal, false).unwrap();
    let blog = fixture.create_user_scope(&fixture.environment.create_repository("blog"));
    blog.purge_memory(id).unwrap();
    assert_eq!(fixture.user.import_all([NewMemory::from(FREEZE)]), [ImportOutcome::Purged]);
    assert_ne!(blog.import_all([NewMemory::from(FREEZE)]), [ImportOutcome::Purged]);
}

#[test]
fn a_purge_removes_the_packet_that_a_hook_saved() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(FREEZE);
    fixture.open_session().save_state("pending packet", &FREEZE).unwrap();
    fixture.user.purge_memory(id).unwrap();
    assert_eq!(fixture.open_session().load_state::<String>("pending packet"), None);
}
