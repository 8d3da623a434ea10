//! A memory is annotated when the code that it cites changes, and is never hidden for that reason.

use std::fs;

use memcore::{NewMemory, ReviewDecision, ReviewReason};

use crate::support::{
    FREEZE, OTHER_PORT, PORT, ScopeTestExt, VaultFixture, build_keyword_briefing, build_replacement,
    build_text_patch, to_strings,
};

#[test]
fn changed_or_missing_file_is_reported_until_user_confirms_memory() {
    let fixture = VaultFixture::new();
    let file = fixture.environment.project.join("server.toml");
    let recall_text = || fixture.agent.build_first_packet(&build_keyword_briefing("port")).text;
    fs::write(&file, "port = 8080\n").unwrap();
    let id = fixture
        .agent
        .add_memory(NewMemory { files: to_strings(&["server.toml:1", "planned.rs"]), ..PORT.into() });
    fs::write(&file, "\u{feff}port = 8080\r\n").unwrap();
    assert!(
        !recall_text().contains("since")
            && fixture.user.list_review_items(usize::MAX).unwrap().items.is_empty()
    );

    fs::write(&file, "port = 8080\nhost = 'localhost'\n").unwrap();
    assert!(recall_text().contains(&format!("server.toml:1 changed since: {PORT}")));
    assert_eq!(fixture.user.list_review_items(usize::MAX).unwrap().items[0].reason, ReviewReason::Stale);
    fixture.user.resolve_review_item(id, ReviewDecision::Approve).unwrap();
    assert!(!recall_text().contains("since"));

    fs::remove_file(&file).unwrap();
    assert_eq!(
        fixture.agent.search("port").unwrap().hits[0].memory.drift.as_ref().unwrap().gone,
        ["server.toml:1"]
    );
}

#[test]
fn a_file_outside_the_working_tree_is_not_read() {
    let fixture = VaultFixture::new();
    fs::write(fixture.environment.home.join("notes.txt"), "mine").unwrap();
    let id = fixture.agent.add_memory(NewMemory { files: to_strings(&["../notes.txt"]), ..PORT.into() });
    assert!(fixture.agent.read_memory(id).code_snapshot.unwrap().files.is_empty());
}

#[test]
fn text_replaced_on_unmerged_branch_is_shown_until_merge() {
    let fixture = VaultFixture::new();
    let git = |args: &[&str]| fixture.environment.run_git(&fixture.environment.project, args);
    let recall_text = || fixture.agent.build_first_packet(&build_keyword_briefing("port deploys")).text;
    let [replaced, edited] = [PORT, FREEZE].map(|text| fixture.agent.add_memory(text));
    git(&["switch", "--quiet", "--create", "experiment"]);
    fixture.agent.add_memory(build_replacement(replaced, OTHER_PORT));
    fixture.agent.edit_memory(edited, build_text_patch("Deploys run every day.")).unwrap();
    git(&["commit", "--quiet", "--allow-empty", "--message", "Try another port"]);
    assert!(!recall_text().contains("branch"));

    git(&["switch", "--quiet", "main"]);
    git(&["commit", "--quiet", "--allow-empty", "--message", "Go on"]);
    git(&["gc", "--quiet"]);
    for (new, old) in [(OTHER_PORT, PORT), ("Deploys run every day.", FREEZE)] {
        let expected = format!(
            "from unmerged branch experiment: {new}\n  before that branch, and maybe still true here: {old}"
        );
        assert!(recall_text().contains(&expected), "{}", recall_text());
    }

    git(&["merge", "--quiet", "--no-edit", "experiment"]);
    assert!(!recall_text().contains("branch") && recall_text().contains(OTHER_PORT));
}

#[test]
fn absolute_path_in_workspace_is_stored_as_relative_path() {
    let fixture = VaultFixture::new();
    let absolute = |name| fixture.environment.project.join(name).to_str().unwrap().to_owned();
    let files = vec![absolute("src/db.rs"), "src/db.rs".into(), "/etc/hosts".into()];
    let id = fixture.agent.add_memory(NewMemory { files, ..PORT.into() });
    assert_eq!(fixture.agent.read_memory(id).files, ["src/db.rs", "/etc/hosts"]);
    fixture
        .agent
        .edit_memory(id, memcore::MemoryPatch { files: Some(vec![absolute("a.rs:7")]), ..Default::default() })
        .unwrap();
    assert_eq!(fixture.agent.read_memory(id).files, ["a.rs:7"]);
}

#[test]
fn a_large_file_that_keeps_its_length_is_compared_by_content() {
    let fixture = VaultFixture::new();
    let (file, mut bytes) = (fixture.environment.project.join("schema.sql"), vec![b'a'; 3 << 20]);
    fs::write(&file, &bytes).unwrap();
    let id = fixture.agent.add_memory(NewMemory { files: to_strings(&["schema.sql"]), ..PORT.into() });
    fs::write(&file, &bytes).unwrap();
    assert_eq!(fixture.agent.read_memory(id).drift, None);
    bytes[2 << 20] = b'b';
    fs::write(&file, &bytes).unwrap();
    assert_eq!(fixture.agent.read_memory(id).drift.unwrap().changed, ["schema.sql"]);
}

#[test]
fn a_squashed_or_rebased_branch_is_merged_in_every_repository_format() {
    let merges: [&[&[&str]]; 2] = [
        &[&["merge", "--quiet", "--squash", "experiment"], &["commit", "--quiet", "--message", "Squash"]],
        &[&["cherry-pick", "-x", "main..experiment"]],
    ];
    for format in ["--ref-format=files", "--ref-format=reftable", "--object-format=sha256"] {
        for merge in merges {
            let fixture = VaultFixture::new();
            let directory = fixture.environment.create_directory("api");
            let git = |args: &[&str]| fixture.environment.run_git(&directory, args);
            let commit_edit = |old: &str, new: &str| {
                let file = directory.join("src/settings.txt");
                fs::write(&file, fs::read_to_string(&file).unwrap().replace(old, new)).unwrap();
                git(&["commit", "--quiet", "--all", "--message", new]);
            };
            git(&["init", "--quiet", "--initial-branch=main", format]);
            fs::write(
                fixture.environment.create_directory("api/src").join("settings.txt"),
                "a\n\n\nb\n\n\nc\n",
            )
            .unwrap();
            git(&["add", "."]);
            git(&["commit", "--quiet", "--message", "Start"]);
            git(&["switch", "--quiet", "--create", "experiment"]);
            commit_edit("a", "1");
            commit_edit("b", "2");
            let agent = fixture.create_agent_scope(&directory);
            let memory = agent.remember(PORT).unwrap().memory;
            assert_eq!(memory.provenance.commit.unwrap(), git(&["rev-parse", "HEAD"]).trim(), "{format}");

            git(&["switch", "--quiet", "main"]);
            commit_edit("c", "3");
            assert_eq!(agent.read_memory(memory.id).drift.unwrap().branch.unwrap(), "experiment");
            merge.iter().for_each(|command| drop(git(command)));
            commit_edit("1", "4");
            assert_eq!(agent.read_memory(memory.id).drift, None, "{format} {merge:?}");

            git(&["switch", "--quiet", "experiment"]);
            commit_edit("2", "5");
            git(&["switch", "--quiet", "--detach", "main"]);
            assert!(agent.read_memory(memory.id).drift.is_some(), "{format} {merge:?}");
            assert_eq!(agent.remember(FREEZE).unwrap().memory.provenance.branch.unwrap(), "main");
        }
    }
}

#[test]
fn a_reftable_with_many_blocks_tables_and_worktrees_is_read() {
    let fixture = VaultFixture::new();
    let directory = fixture.environment.create_directory("api");
    let git = |args: &[&str]| fixture.environment.run_git(&directory, args);
    git(&["init", "--quiet", "--initial-branch=main", "--ref-format=reftable", "--object-format=sha256"]);
    git(&["commit", "--quiet", "--allow-empty", "--message", "Start"]);
    let updates: String = (0..500).map(|index| format!("create refs/heads/b{index} main\n")).collect();
    testkit::run_command(
        fixture
            .environment
            .build_isolated_command("git")
            .current_dir(&directory)
            .args(["update-ref", "--stdin"]),
        updates,
    )
    .assert_success();
    git(&["worktree", "add", "--quiet", "../linked", "b499"]);
    let linked = fixture.environment.home.join("linked");
    fixture.environment.run_git(&linked, &["commit", "--quiet", "--allow-empty", "--message", "Try"]);
    git(&["pack-refs", "--all"]);
    let memory = fixture.create_agent_scope(&linked).remember(PORT).unwrap().memory;
    assert_eq!(memory.provenance.commit.unwrap(), git(&["rev-parse", "b499"]).trim());
    assert_eq!(
        fixture.create_agent_scope(&directory).read_memory(memory.id).drift.unwrap().branch.unwrap(),
        "b499"
    );

    git(&["worktree", "remove", "../linked"]);
    git(&["branch", "--quiet", "-D", "b499"]);
    assert_eq!(fixture.create_agent_scope(&directory).read_memory(memory.id).drift, None);
}

#[test]
fn a_rule_gets_a_drift_note_in_a_packet() {
    let fixture = VaultFixture::new();
    let file = fixture.environment.project.join("server.toml");
    fs::write(&file, "port = 8080\n").unwrap();
    fixture
        .user
        .add_memory(NewMemory { files: to_strings(&["server.toml"]), ..crate::support::build_rule(PORT) });
    fs::write(&file, "port = 8081\n").unwrap();
    let packet = fixture.agent.build_first_packet(&memcore::Briefing::for_session_start()).text;
    assert!(packet.contains(&format!("server.toml changed since: {PORT}")), "{packet}");
}
