//! Scope comes from the launch, and no argument widens it.

use memcore::{
    Briefing, Error, Filter, Launch, MemoryPatch, NewMemory, Query, ReviewDecision, Space, Status,
    WriteOutcome, WriteTarget,
};

use crate::support::*;

#[test]
fn other_project_memory_is_not_found_by_any_operation() {
    let fixture = VaultFixture::new();
    let id = fixture.agent.add_memory(PORT);
    let blog = fixture.environment.create_repository("blog");
    for other_scope in [fixture.create_agent_scope(&blog), fixture.create_user_scope(&blog)] {
        assert_fails!(other_scope.get_memory(id), Error::NotFound { .. });
        assert_fails!(other_scope.list_versions(id), Error::NotFound { .. });
        assert_fails!(other_scope.edit_memory(id, build_text_patch(FREEZE)), Error::NotFound { .. });
        assert_fails!(other_scope.delete_memory(id), Error::NotFound { .. });
        assert_fails!(other_scope.remember(build_replacement(id, FREEZE)), Error::NotFound { .. });
        assert_eq!(other_scope.search_ids(build_keyword_query("8080")), []);
        assert_eq!(other_scope.build_first_packet(&Briefing::for_session_start()).text, "");
    }
    assert_fails!(fixture.create_user_scope(&blog).purge_memory(id), Error::NotFound { .. });
    assert_fails!(
        fixture.create_user_scope(&blog).move_to_space(id, Space::Personal, false),
        Error::NotFound { .. }
    );
    assert_eq!(fixture.agent.list_texts(), [PORT]);
}

#[test]
fn interleaved_projects_neither_merge_nor_correct_each_other_and_replies_name_them() {
    let fixture = VaultFixture::new();
    let blog = fixture.create_agent_scope(&fixture.environment.create_repository("blog"));
    fixture.agent.add_memory(build_keyed_memory("port", PORT));
    let same = blog.remember(build_keyed_memory("port", PORT)).unwrap();
    assert_eq!((same.outcome, same.project.as_deref()), (WriteOutcome::Added, Some("blog")));
    blog.add_memory(CORRECTED_PORT);
    assert_eq!(fixture.agent.list_texts(), [PORT]);
    assert_eq!(blog.list_texts(), [CORRECTED_PORT]);
    assert_eq!(fixture.agent.search("port").unwrap().project.as_deref(), Some("shop"));
}

#[test]
fn a_model_reads_personal_memories_everywhere_and_changes_none() {
    let fixture = VaultFixture::new();
    let id = fixture.user.add_memory(NewMemory { space: Some(Space::Personal), ..PORT.into() });
    assert_eq!(
        fixture.create_agent_scope(&fixture.environment.create_repository("blog")).list_texts(),
        [PORT]
    );
    assert_fails!(fixture.agent.delete_memory(id), Error::ReadOnlyMemory { .. });
    assert_fails!(fixture.agent.edit_memory(id, build_text_patch(FREEZE)), Error::ReadOnlyMemory { .. });
    assert_fails!(fixture.agent.remember(build_replacement(id, FREEZE)), Error::ReadOnlyMemory { .. });
    let personal = NewMemory { space: Some(Space::Personal), ..FREEZE.into() };
    assert_fails!(fixture.agent.remember(personal), Error::PermissionDenied { .. });
    fixture.agent.add_memory(CORRECTED_PORT);
    assert_eq!(fixture.user.read_memory(id).status, Status::Active);
}

#[test]
fn chat_launch_writes_to_personal_space_and_read_only_launch_cannot_write() {
    let fixture = VaultFixture::new();
    let id = fixture.agent.add_memory(PORT);
    let chat = fixture.create_agent_scope_with(|launch| launch.write_target = WriteTarget::Personal);
    assert_eq!(chat.remember(FREEZE).unwrap().memory.space, Space::Personal);
    assert_fails!(chat.delete_memory(id), Error::ReadOnlyMemory { .. });
    let reader = fixture.create_agent_scope_with(|launch| launch.write_target = WriteTarget::Nothing);
    assert_fails!(reader.remember(OTHER_PORT), Error::ReadOnly);
    assert_fails!(reader.delete_memory(id), Error::ReadOnly);
    assert_eq!(reader.list_texts(), [FREEZE, PORT]);
}

#[test]
fn write_without_workspace_is_unfiled_until_user_moves_it() {
    let fixture = VaultFixture::new();
    let write_result = fixture.vault.scope(Launch::default()).remember(PORT).unwrap();
    assert_eq!((write_result.memory.space, write_result.project), (Space::Unfiled, None));
    let unfiled = || Query {
        filter: Filter { space: Some(Space::Unfiled), ..Filter::default() },
        ..build_list_query()
    };
    assert_eq!(fixture.agent.search_ids(unfiled()), []);
    assert_eq!(fixture.agent.search_ids(build_list_query()), []);
    assert_fails!(fixture.agent.get_memory(write_result.memory.id), Error::NotFound { .. });

    assert_eq!(fixture.user.search_ids(unfiled()), [write_result.memory.id]);
    fixture.user.move_to_space(write_result.memory.id, Space::Project, false).unwrap();
    assert_eq!(fixture.agent.list_texts(), [PORT]);
}

#[test]
fn block_restricted_launch_accesses_only_its_block_and_general_rules() {
    let fixture = VaultFixture::new();
    let billing = fixture.user.add_memory(NewMemory { block: Some("billing".into()), ..PORT.into() });
    let general = fixture.user.add_memory(build_rule(FREEZE));
    let auth = fixture.create_agent_scope_with(|launch| launch.blocks = to_strings(&["Auth"]));
    let own = auth.remember("Tokens expire hourly.").unwrap().memory;
    assert_eq!(own.block.as_deref(), Some("auth"));
    assert_eq!(list_packet_ids(&auth.build_first_packet(&Briefing::for_session_start())), [general, own.id]);
    assert_fails!(auth.get_memory(billing), Error::NotFound { .. });
    let other_block = Some("billing".to_owned());
    assert_fails!(
        auth.remember(NewMemory { block: other_block.clone(), ..PORT.into() }),
        Error::OutsideBlocks { .. }
    );
    assert_fails!(
        auth.edit_memory(own.id, MemoryPatch { block: other_block, ..MemoryPatch::default() }),
        Error::OutsideBlocks { .. }
    );
}

#[test]
fn running_agent_is_denied_a_disabled_or_host_restricted_project() {
    let fixture = VaultFixture::new();
    let project = fixture.agent.remember(PORT).unwrap().project_id.unwrap();
    fixture.vault.set_project_off(project, true).unwrap();
    assert_fails!(fixture.agent.search("port"), Error::ProjectAccessDenied { .. });
    assert_fails!(fixture.agent.remember(FREEZE), Error::ProjectAccessDenied { .. });
    assert_eq!(fixture.user.list_texts(), [PORT]);

    fixture.vault.set_project_off(project, false).unwrap();
    fixture.vault.set_project_hosts(project, &to_strings(&["MyAgent"])).unwrap();
    assert_fails!(fixture.agent.search("port"), Error::ProjectAccessDenied { .. });
    assert_eq!(
        fixture.create_agent_scope_with(|launch| launch.host = Some("MyAgent".into())).list_texts(),
        [PORT]
    );
}

#[test]
fn user_only_operations_are_denied_to_a_model_even_with_user_approval() {
    let fixture = VaultFixture::new();
    let (agent, id) = (fixture.create_approved_scope(), fixture.agent.add_memory(PORT));
    assert_fails!(agent.purge_memory(id), Error::PermissionDenied { .. });
    assert_fails!(agent.restore_memory(id), Error::PermissionDenied { .. });
    assert_fails!(agent.revert_to_version(id, id), Error::PermissionDenied { .. });
    assert_fails!(agent.move_to_space(id, Space::Personal, false), Error::PermissionDenied { .. });
    assert_fails!(agent.list_review_items(1), Error::PermissionDenied { .. });
    assert_fails!(agent.resolve_review_item(id, ReviewDecision::Approve), Error::PermissionDenied { .. });
    assert_fails!(agent.import_items(Vec::new()), Error::PermissionDenied { .. });
    assert_fails!(agent.export_memories(|_| Ok(())), Error::PermissionDenied { .. });
}
