//! Private spans and invalid input in `history import`.

use super::*;

#[test]
fn a_span_is_removed_from_later_imports_of_its_session_only() {
    let environment = TestEnvironment::without_model();
    let spans = "Fix the Ledger <private>Dana Whitlock left the Ledger team</private> \
                 <private>the database alias is zanzibar</private> <private>佐藤欠租金</private>";
    import_lines(&environment, &[json!({"key": "span", "session": "a", "text": spans})]);
    for (text, expected) in [
        ("Ask dana whitlock about the Ledger.", "Ask [private] about the Ledger."),
        ("Is the database called Zanzibar?", "Is the database called [private]?"),
        ("他说佐藤欠租金了", "他说[private]了"),
    ] {
        import_lines(&environment, &[json!({"key": "echo", "session": "a", "text": text})]);
        let turns = environment.run_json(&["history", "show", "a"])["turns"].take();
        assert_eq!(turns[1]["text"], expected);
    }
    for word in ["whitlock", "zanzibar"] {
        assert!(find_files_containing(&environment.vault, word).is_empty());
    }
    crate::add_history_turns(&environment, "b", ["Fly to Zanzibar"]);
    assert_eq!(search_history_texts(&environment, "zanzibar"), ["Fly to Zanzibar"]);
}

#[test]
fn an_invalid_conversation_does_not_abort_an_export() {
    let environment = TestEnvironment::without_model();
    let chat =
        json!({"uuid": "k", "chat_messages": [{"uuid": "1", "sender": "human", "text": "Plan Zanzibar"}]});
    fs::write(environment.project.join("conversations.json"), format!("[{{\"uuid\": oops}}, {chat}]"))
        .unwrap();
    let error = environment
        .run_program("memvault", &["history", "import", "conversations.json", "--to", "project"])
        .assert_exit_code(1);
    assert!(error.contains("conversation 1 cannot be read"), "{error}");
    assert_eq!(search_history_texts(&environment, "zanzibar"), ["Plan Zanzibar"]);
}

#[test]
fn a_removed_worktree_in_another_repository_keeps_its_own_project_s_restrictions() {
    let environment = TestEnvironment::without_model();
    let (blog, worktree) = (environment.create_repository("blog"), environment.home.join("blog/worktree"));
    environment.run_git(&environment.project, &["commit", "--allow-empty", "-m", "Start"]);
    environment.run_git(&environment.project, &["worktree", "add", worktree.to_str().unwrap()]);
    environment.run_json(&["project", "off"]);
    write_transcript(&environment, "a", &worktree, &[LEDGER_TURN]);
    write_transcript(&environment, "b", &blog, &[("Which theme?", "Solarized.")]);
    environment.run_git(&environment.project, &["worktree", "remove", worktree.to_str().unwrap()]);
    assert_eq!(environment.run_json(&["history", "import"])["added"], 2);
    assert!(find_files_containing(&environment.vault, "zanzibar").is_empty());
}

#[test]
fn a_session_of_a_removed_worktree_stays_in_the_project_that_has_it() {
    let environment = TestEnvironment::without_model();
    let worktree = environment.home.join("worktree");
    environment.run_git(&environment.project, &["commit", "--allow-empty", "-m", "Start"]);
    environment.run_git(&environment.project, &["worktree", "add", worktree.to_str().unwrap()]);
    write_transcript(&environment, "a", &worktree, &[LEDGER_TURN]);
    environment.run_json(&["history", "import"]);
    fs::remove_dir_all(&worktree).unwrap();
    write_transcript(&environment, "a", &worktree, &[LEDGER_TURN; 2]);
    assert_eq!(environment.run_json(&["history", "import"])["added"], 2);
    assert_eq!(search_history_texts(&environment, "zanzibar").len(), 2);
}
