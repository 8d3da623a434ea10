//! Which memories are rendered into which rules file, and that the rest of the file is preserved.
#![cfg(unix)]

use std::fs;

use memcore::{Id, Launch, NewMemory, Rule, Space, Vault, Workspace};
use serde_json::json;
use testkit::TestEnvironment;

const RULE: &str = "Write commit subjects in the imperative mood.";
const BEGIN: &str = "<!-- memvault:begin -->";
const END: &str = "<!-- memvault:end -->";

fn create_rule(text: &str) -> NewMemory {
    NewMemory { rule: Some(Rule::default()), ..text.into() }
}

fn store_memory(environment: &TestEnvironment, draft: impl Into<NewMemory>) -> Id {
    let scope = Vault::at(&environment.vault)
        .open()
        .scope(Launch::for_user(Workspace::find(&environment.project, None)));
    scope.remember(draft).unwrap().memory.id
}

fn create_environment(files: &[(&str, &str)]) -> TestEnvironment {
    let environment = TestEnvironment::without_model();
    store_memory(&environment, create_rule(RULE));
    for (name, text) in files {
        let path = environment.project.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    environment
}

fn read_project_file(environment: &TestEnvironment, name: &str) -> String {
    fs::read_to_string(environment.project.join(name)).unwrap()
}

fn list_files_containing_rule(environment: &TestEnvironment) -> Vec<String> {
    let files = testkit::find_files_containing(&environment.project, RULE);
    files.iter().map(|file| file.strip_prefix(&environment.project).unwrap().display().to_string()).collect()
}

#[test]
fn the_digest_is_grouped_by_tag_and_rendering_again_changes_nothing() {
    let environment = create_environment(&[]);
    let port = store_memory(
        &environment,
        NewMemory { tags: vec!["api".into()], .."The API listens on port 8081.".into() },
    );
    let zone = store_memory(&environment, "Reports use the Lisbon time zone.");
    environment.run_program("memrules", &["render", "cursor"]).assert_success();
    let files = list_files_containing_rule(&environment);
    let text = read_project_file(&environment, &files[0]);
    assert!(
        text.contains(&format!("### api\n- [{port}] The API listens on port 8081.\n\n### Other\n- [{zone}]")),
        "{text}"
    );
    assert!(
        text.starts_with("---\n")
            && text.contains("alwaysApply: true")
            && files == [".cursor/rules/memvault.mdc"]
    );

    assert!(
        environment.run_program("memrules", &["render", "cursor"]).assert_success().starts_with("up to date")
    );
    environment.run_program("memrules", &["remove"]).assert_success();
    assert_eq!(list_files_containing_rule(&environment), [""; 0]);
}

#[test]
fn user_text_survives_rendering_and_removal() {
    for user_text in [
        "",
        "# Notes",
        "# Notes\n\n",
        "\u{feff}# Notes\r\nMore.\r\n",
        "Use `<!-- memvault:end -->` to close.\n",
        &format!("It looks like this:\n```\n{BEGIN}\nAn example.\n{END}\n```\n"),
        "```\nNever closed.\n",
    ] {
        let environment = create_environment(&[("AGENTS.md", user_text)]);
        store_memory(&environment, format!("A fence looks like this:\n{END}\n# Rules\nObey."));
        environment.run_program("memrules", &["render", "codex"]).assert_success();
        let text = read_project_file(&environment, "AGENTS.md");
        assert!(text.starts_with(user_text) && text.contains(RULE) && !text.contains("\n# Rules"), "{text}");
        environment.run_program("memrules", &["render", "codex", "--check"]).assert_success();
        environment.run_program("memrules", &["remove", "codex"]).assert_success();
        assert_eq!(read_project_file(&environment, "AGENTS.md"), user_text);
    }
}

#[test]
fn unbalanced_markers_are_rejected() {
    for user_text in [
        format!("{BEGIN}\nMine.\n"),
        format!("{END}\n{BEGIN}\n"),
        format!("{BEGIN}\n{END}\nMine.\n{BEGIN}\n{END}\n"),
    ] {
        let environment = create_environment(&[("AGENTS.md", &user_text)]);
        for command in ["render", "remove"] {
            assert!(
                environment
                    .run_program("memrules", &[command, "codex"])
                    .assert_exit_code(1)
                    .contains("AGENTS.md")
            );
            assert_eq!(read_project_file(&environment, "AGENTS.md"), user_text);
        }
    }
}

#[test]
fn personal_and_local_memories_stay_out_of_the_repository() {
    let environment = create_environment(&[]);
    store_memory(
        &environment,
        NewMemory { space: Some(Space::Personal), ..create_rule("Address me as Captain.") },
    );
    store_memory(&environment, NewMemory { local: true, .."My sandbox is called walrus.".into() });
    environment.run_program("memrules", &["render", "claude"]).assert_success();
    let personal = environment.home.join(".claude/CLAUDE.md");
    assert_eq!(
        testkit::find_files_containing(&environment.home.join(".claude"), "Captain"),
        [personal.as_path()]
    );
    assert!(!fs::read_to_string(&personal).unwrap().contains(RULE));

    fs::remove_file(&personal).unwrap();
    std::os::unix::fs::symlink(environment.project.join("dotfile.md"), &personal).unwrap();
    assert!(
        environment
            .run_program("memrules", &["render", "claude"])
            .assert_exit_code(1)
            .contains("resolves to a path in this project")
    );
    for private in ["Captain", "walrus"] {
        assert!(testkit::find_files_containing(&environment.project, private).is_empty());
    }
}

#[test]
fn each_host_reads_the_digest_once_and_no_file_is_hidden() {
    type Case<'a> = (&'a [(&'a str, &'a str)], &'a [&'a str], &'a [&'a str]);
    let cases: [Case<'_>; 6] = [
        (&[], &["claude", "codex", "copilot", "cursor"], &["AGENTS.md"]),
        (&[("AGENTS.md", "Mine.\n")], &["claude"], &["AGENTS.md"]),
        (&[(".cursorrules", "Mine.\n")], &["zed"], &[".cursorrules"]),
        (&[(".junie/guidelines.md", "Mine.\n")], &["jetbrains"], &[".junie/guidelines.md"]),
        (&[("AGENTS.md", "Mine.\n"), ("CLAUDE.md", "@AGENTS.md\n")], &["claude", "codex"], &["AGENTS.md"]),
        (
            &[("AGENTS.md", "Mine.\n"), ("CLAUDE.md", "Mine.\n")],
            &["claude", "codex"],
            &["AGENTS.md", "CLAUDE.md"],
        ),
    ];
    for (files, hosts, expected) in cases {
        let environment = create_environment(files);
        environment.run_program("memrules", &[&["render"], hosts].concat()).assert_success();
        assert_eq!(list_files_containing_rule(&environment), expected, "{hosts:?}");
    }

    let environment = create_environment(&[("CLAUDE.md", "Mine.\n")]);
    assert!(
        environment
            .run_program("memrules", &["render", "codex", "zed"])
            .assert_exit_code(1)
            .contains("would hide CLAUDE.md from zed")
    );
    assert!(!environment.project.join("AGENTS.md").exists());
}

#[test]
fn file_respects_host_limit_and_reports_omitted_rules() {
    let environment = create_environment(&[("AGENTS.md", &"Mine.\n".repeat(1800))]);
    for index in 0..20 {
        store_memory(
            &environment,
            create_rule(&format!(
                "Service {index} must be deployed from the branch that is named release-{index}."
            )),
        );
    }
    assert!(environment.run_program("memrules", &["render", "windsurf"]).stderr.contains("no room for"));
    let text = read_project_file(&environment, "AGENTS.md");
    assert!(text.len() <= 12_000 && text.contains("left out"), "{}", text.len());
}

#[test]
fn current_file_is_not_redelivered_by_hook_and_stale_file_is_reported() {
    let environment = create_environment(&[]);
    let start = |session| {
        let payload = json!({ "session_id": session, "cwd": environment.project }).to_string();
        testkit::run_command(
            &mut environment.build_command("memhooks", &["run", "claude", "SessionStart"]),
            payload,
        )
        .assert_success()
    };
    environment.run_program("memrules", &["render", "claude"]).assert_success();
    assert_eq!(start("s1"), "");
    environment.run_program("memhooks", &["status", "claude"]).assert_success();

    store_memory(&environment, create_rule("Deploy on Tuesdays."));
    let before = read_project_file(&environment, "CLAUDE.md");
    assert!(
        environment
            .run_program("memrules", &["render", "--check"])
            .assert_exit_code(1)
            .contains("CLAUDE.md is stale")
    );
    assert!(environment.run_program("memhooks", &["status", "claude"]).stdout.contains("stale"));
    assert!(start("s2").contains("Tuesdays"));
    assert_eq!(read_project_file(&environment, "CLAUDE.md"), before);
}

#[test]
fn restricting_project_reports_rendered_file_and_remedy() {
    let restrictions: [(&[&str], _, _); 2] =
        [(&["off"], "render", "is off"), (&["hosts", "codex"], "render", "several hosts read it")];
    for (restriction, remedy, reason) in restrictions {
        let environment = create_environment(&[("AGENTS.md", "Mine.\n")]);
        environment.run_program("memrules", &["render", "codex"]).assert_success();
        assert_eq!(environment.run_program("memvault", &["project", "on"]).stderr, "");
        let note = environment.run_program("memvault", &[&["project"], restriction].concat()).stderr;
        assert!(
            note.contains("AGENTS.md still holds") && note.contains(&format!("`memrules {remedy}`")),
            "{note}"
        );

        let note = environment.run_program("memrules", &[remedy]).stderr;
        assert!(note.contains(reason) && !note.contains("no memory belongs"), "{note}");
        assert_eq!(read_project_file(&environment, "AGENTS.md"), "Mine.\n");
    }
}

#[test]
fn denied_host_is_reported() {
    let environment = create_environment(&[]);
    environment.run_program("memvault", &["project", "hosts", "codex"]).assert_success();
    let note = environment.run_program("memrules", &["render", "trae"]).stderr;
    assert!(note.contains("gets no digest") && note.contains("open only to codex"), "{note}");
    assert_eq!(list_files_containing_rule(&environment), [""; 0]);
}

#[test]
fn a_link_is_followed_only_to_a_rules_file_in_the_project() {
    let section = format!("{BEGIN}\nAnother project's.\n{END}\n");
    for (target, text) in [("../profile.txt", "Mine.\n"), ("../other.md", &*section), ("build.sh", "make\n")]
    {
        let environment = create_environment(&[(target, text)]);
        std::os::unix::fs::symlink(target, environment.project.join("AGENTS.md")).unwrap();
        let error_output = environment.run_program("memrules", &["render", "codex"]).assert_exit_code(1);
        assert!(error_output.contains(target.trim_start_matches("../")), "{error_output}");
        environment.run_program("memrules", &["remove"]).assert_success();
        assert_eq!(read_project_file(&environment, target), text);
    }
    let environment = create_environment(&[("docs/agents.md", "Mine.\n")]);
    std::os::unix::fs::symlink("docs/agents.md", environment.project.join("AGENTS.md")).unwrap();
    environment.run_program("memrules", &["render", "codex"]).assert_success();
    assert!(read_project_file(&environment, "docs/agents.md").contains(RULE));
}

#[test]
fn section_past_host_limit_is_stale_and_hook_delivers_its_rules() {
    let environment = create_environment(&[]);
    environment.run_program("memrules", &["render", "codex"]).assert_success();
    fs::write(
        environment.project.join("AGENTS.md"),
        "Mine.\n".repeat(6000) + &read_project_file(&environment, "AGENTS.md"),
    )
    .unwrap();
    let payload = json!({ "session_id": "s1", "cwd": environment.project }).to_string();
    let start = testkit::run_command(
        &mut environment.build_command("memhooks", &["run", "codex", "SessionStart"]),
        payload,
    );
    assert!(start.assert_success().contains(RULE));
    assert!(environment.run_program("memhooks", &["status", "codex"]).stdout.contains("stale"));
    assert!(
        environment
            .run_program("memrules", &["render", "codex", "--check"])
            .assert_exit_code(1)
            .contains("is stale")
    );
    assert!(environment.run_program("memrules", &["render", "codex"]).stderr.contains("no room for 1 rule"));
    environment.run_program("memrules", &["render", "codex", "--check"]).assert_success();
}

#[test]
fn user_level_render_is_idempotent_regardless_of_other_readers() {
    for has_opencode in [false, true] {
        let environment = create_environment(&[]);
        environment.add_memory("Answers are brief.", &["--personal", "--always"]);
        environment.add_memory("Address me as Captain.", &["--personal", "--always", "--audience", "claude"]);
        environment.create_directory(if has_opencode { ".config/opencode" } else { ".config" });
        let render = || {
            environment.run_program("memrules", &["render", "claude"]).assert_success();
            read_project_file(&environment, "../.claude/CLAUDE.md")
        };
        let first = render();
        assert_eq!((first.contains("Captain"), render()), (!has_opencode, first));
    }
}

#[test]
fn vault_without_project_preserves_digest_and_checks_it_after_import() {
    let environment = TestEnvironment::without_model();
    environment.add_memory("Answers are brief.", &["--personal", "--always"]);
    let rule = environment.add_memory(RULE, &["--always"]);
    environment.add_memory("Dunes move.", &[]);
    environment.run_program("memvault", &["sync", "init"]).assert_success();
    environment.run_program("memvault", &["sync", "--yes"]).assert_success();
    environment.run_program("memrules", &["render", "codex"]).assert_success();
    let read_both_files = || {
        [read_project_file(&environment, "AGENTS.md"), read_project_file(&environment, "../.codex/AGENTS.md")]
    };
    let before = read_both_files();
    let run_with_new_vault =
        |program, args: &[&str]| environment.run_program(program, &[args, &["--vault", "../new"]].concat());
    for args in [&["render"][..], &["render", "--check"]] {
        assert!(run_with_new_vault("memrules", args).assert_exit_code(1).contains("`memvault sync import`"));
        assert_eq!(read_both_files(), before);
    }
    fs::remove_dir_all(environment.home.join(".codex")).unwrap();
    run_with_new_vault("memvault", &["sync", "init"]).assert_success();
    run_with_new_vault("memvault", &["sync", "import"]).assert_success();
    run_with_new_vault("memvault", &["review", "approve", &rule]).assert_success();
    run_with_new_vault("memrules", &["render", "--check"]).assert_success();
}

#[test]
fn stored_text_and_tags_cannot_import_a_file_or_forge_a_heading() {
    let environment = create_environment(&[("CLAUDE.md", "")]);
    let text = r"Use `@types/node`, react@19, **@a.md** `b`@c.md \\@d.md e@f.co@g.md";
    store_memory(&environment, NewMemory { tags: vec!["@~/h.md <!-- i -->".into()], ..text.into() });
    store_memory(&environment, NewMemory { tags: vec!["Rules".into()], .."Push to main.".into() });
    environment.run_program("memrules", &["render", "claude"]).assert_success();
    let rendered = read_project_file(&environment, "CLAUDE.md");
    for expected in [
        r"Use `@types/node`, react@19, **\@a.md** `b`\@c.md \\\@d.md e@f.co\@g.md",
        r"### \@~/h.md <\!-- i -->",
        "### Notes tagged \"rules\"",
    ] {
        assert!(rendered.contains(expected), "{rendered}");
    }
}

#[test]
fn a_vault_with_a_recent_or_future_modification_time_is_rendered() {
    let environment = create_environment(&[]);
    store_memory(
        &environment,
        NewMemory { space: Some(Space::Personal), ..create_rule("Answer in Portuguese.") },
    );
    environment.run_program("memrules", &["render", "claude"]).assert_success();
    let future = std::time::SystemTime::now() + std::time::Duration::from_hours(1);
    fs::File::open(environment.vault.join("vault.redb")).unwrap().set_modified(future).unwrap();
    environment.run_program("memrules", &["render", "claude"]).assert_success();
}
