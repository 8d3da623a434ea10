//! A group is accessible only to the projects and hosts that the user has bound to it.

use memcore::{AccessLevel, Error, GroupBinding, Id, NewMemory, WriteOutcome};

use crate::support::{FREEZE, OTHER_PORT, PORT, ScopeTestExt, VaultFixture, assert_fails, build_text_patch};

fn build_group_memory(name: &str, text: &str) -> NewMemory {
    NewMemory { group: Some(name.into()), ..text.into() }
}

fn create_bound_group(fixture: &VaultFixture, name: &str, host: Option<&str>, access: AccessLevel) -> Id {
    let project =
        fixture.vault.register_project(fixture.user.get_launch().workspace.as_ref().unwrap()).unwrap().id;
    fixture.vault.create_group(name).unwrap();
    let binding =
        GroupBinding { project: host.is_none().then_some(project), host: host.map(String::from), access };
    fixture.vault.bind_group(name, binding).unwrap();
    project
}

#[test]
fn read_binding_allows_one_project_to_read_but_not_write() {
    let fixture = VaultFixture::new();
    let project = create_bound_group(&fixture, "ops", None, AccessLevel::Read);
    let id = fixture.user.add_memory(build_group_memory("Ops", FREEZE));
    assert_eq!(fixture.agent.list_texts(), [FREEZE]);
    assert_fails!(fixture.agent.remember(build_group_memory("ops", PORT)), Error::PermissionDenied { .. });
    assert_fails!(fixture.agent.delete_memory(id), Error::ReadOnlyMemory { .. });
    assert_fails!(
        fixture.create_agent_scope(&fixture.environment.create_repository("blog")).get_memory(id),
        Error::NotFound { .. }
    );
    fixture.vault.unbind_group("ops", Some(project), None).unwrap();
    assert_fails!(fixture.agent.get_memory(id), Error::NotFound { .. });
}

#[test]
fn host_write_binding_applies_in_any_project_and_groups_are_isolated() {
    let fixture = VaultFixture::new();
    create_bound_group(&fixture, "ops", Some("claude"), AccessLevel::Write);
    create_bound_group(&fixture, "web", Some("claude"), AccessLevel::Read);
    fixture.user.add_memory(build_group_memory("web", PORT));
    let write_result = fixture
        .create_agent_scope(&fixture.environment.create_repository("blog"))
        .remember(build_group_memory("ops", PORT))
        .unwrap();
    assert_eq!(write_result.outcome, WriteOutcome::Added);
    fixture.agent.edit_memory(write_result.memory.id, build_text_patch(OTHER_PORT)).unwrap();
    assert!(
        fixture.create_agent_scope_with(|launch| launch.host = Some("codex".into())).list_texts().is_empty()
    );
}

#[test]
fn binding_request_has_no_effect_until_user_approval() {
    let fixture = VaultFixture::new();
    fixture.vault.create_group("ops").unwrap();
    fixture.user.add_memory(build_group_memory("ops", FREEZE));
    let request = fixture.agent.request_binding("ops", AccessLevel::Read).unwrap();
    assert_eq!((fixture.agent.list_texts().len(), fixture.user.get_counts().unwrap().review), (0, 1));
    fixture.vault.resolve_binding_request(request, true).unwrap().unwrap();
    assert_eq!((fixture.agent.list_texts().len(), fixture.user.get_counts().unwrap().review), (1, 0));
}

#[test]
fn a_group_must_be_created_is_not_removed_while_in_use_and_survives_export() {
    let fixture = VaultFixture::new();
    assert_fails!(fixture.user.remember(build_group_memory("ops", FREEZE)), Error::NoSuchGroup { .. });
    assert_fails!(fixture.vault.create_group("../ops"), Error::InvalidGroupName { .. });
    create_bound_group(&fixture, "ops", None, AccessLevel::Read);
    let id = fixture.user.add_memory(FREEZE);
    fixture.user.move_to_group(id, "ops").unwrap();
    assert_fails!(fixture.vault.remove_group("ops"), Error::GroupNotEmpty { count: 1, .. });

    let other = VaultFixture::new();
    other.user.import_all(fixture.user.export_all());
    assert_eq!(other.vault.list_group_memories("ops").unwrap()[0].id, id);
}

#[test]
fn purging_a_project_removes_its_binding_and_keeps_the_group() {
    let fixture = VaultFixture::new();
    let project = create_bound_group(&fixture, "ops", None, AccessLevel::Write);
    fixture.agent.add_memory(build_group_memory("ops", FREEZE));
    fixture.vault.purge_project(project).unwrap();
    assert!(fixture.vault.list_groups().unwrap()[0].bindings.is_empty());
    assert_eq!(fixture.vault.list_group_memories("ops").unwrap().len(), 1);
}

#[test]
fn restoring_a_memory_recreates_its_group() {
    let fixture = VaultFixture::new();
    fixture.vault.create_group("ops").unwrap();
    let id = fixture.user.add_memory(build_group_memory("ops", FREEZE));
    fixture.user.delete_memory(id).unwrap();
    fixture.vault.remove_group("ops").unwrap();
    fixture.user.restore_memory(id).unwrap();
    assert_eq!(fixture.vault.list_group_memories("ops").unwrap()[0].id, id);
}
