//! Input over a limit is rejected with that limit, and input within it uses resources linear in its size.
//!
//! Programs run under memory and CPU time limits, which do not depend on machine load.

use std::fs::{self, File};
use std::io::Write;

use serde_json::json;
use testkit::{Output, TestEnvironment, run_command};

const RESOURCE_LIMITS: [&str; 3] = ["prlimit", "--data=600000000", "--cpu=20"];
const REPEAT_COUNT: usize = 50_000;

fn run_with_limits(environment: &TestEnvironment, command: &str, stdin: &str) -> Output {
    let arguments: Vec<_> = command.split(' ').collect();
    run_command(
        &mut environment.build_wrapped_command(&RESOURCE_LIMITS, arguments[0], &arguments[1..]),
        stdin,
    )
}

#[track_caller]
fn assert_refused(output: Output, cause: &str) {
    let combined_output = [output.stdout, output.stderr].concat();
    assert!(
        output.code == Some(1) && combined_output.contains(cause),
        "{cause}: {:?} {combined_output:.500}",
        output.code
    );
}

fn build_nested_json() -> String {
    ["[", "]"].map(|bracket| bracket.repeat(REPEAT_COUNT)).concat()
}

fn build_wide_json() -> String {
    format!("[{}0]", "0,".repeat(7_000_000))
}

fn build_markdown_list() -> String {
    (0..REPEAT_COUNT / 10).map(|number| format!("- item{number}\n")).collect()
}

#[test]
fn an_import_past_a_limit_is_refused_with_the_limit() {
    let environment = TestEnvironment::without_model();
    let long = "word ".repeat(REPEAT_COUNT);
    let entity =
        json!({"type": "entity", "entityType": "t", "name": long, "observations": vec!["o"; REPEAT_COUNT]});
    let (import, history) = ("memvault import", "memvault history import");
    for (command, file, text, cause) in [
        (
            import,
            "deep.jsonl",
            format!(r#"{{"text": "a", "x": {}}}"#, build_nested_json()),
            "recursion limit",
        ),
        (
            import,
            "wide.jsonl",
            format!(r#"{{"text": "a", "x": {}}}"#, build_wide_json()),
            "over 1000000 values",
        ),
        (
            import,
            "wide.json",
            format!(r#"[{{"content": "a", "importance": {}}}]"#, build_wide_json()),
            "over 1000000 values",
        ),
        (import, "lines.md", "- a\r".repeat(250_001), "over 250000 lines"),
        (
            import,
            "globs.md",
            format!("---\nglobs: {long}\n---\n{}", build_markdown_list()),
            "over 2048 bytes",
        ),
        (
            import,
            "block.ccl",
            format!("@meta: block={long}\n{}", "! a\n".repeat(REPEAT_COUNT)),
            "over 2048 bytes",
        ),
        (import, "graph.jsonl", entity.to_string(), "over 2048 bytes"),
        (history, "deep.json", format!("[{}]", build_nested_json()), "recursion limit"),
        (history, "chats.json", format!("[{}]", build_wide_json()), "over 1000000 values"),
    ] {
        fs::write(environment.project.join(file), text).unwrap();
        assert_refused(run_with_limits(&environment, &format!("{command} {file}"), ""), cause);
    }
    for (command, file, cause) in [
        (import, "huge.md", "over 16777216 bytes"),
        (import, "huge.jsonl", "over 67108864 bytes"),
        (history, "huge.jsonl", "over 67108864 bytes"),
        ("memvault extract", "huge.md", "over 2097152 bytes"),
        ("memvault session save topic", "huge.md", "over 16777216 bytes"),
    ] {
        File::create(environment.project.join(file)).unwrap().set_len(8 << 30).unwrap();
        assert_refused(run_with_limits(&environment, &format!("{command} {file}"), ""), cause);
    }
}

#[test]
fn decompression_bomb_is_rejected() {
    let environment = TestEnvironment::without_model();
    let mut zip = zip::ZipWriter::new(File::create(environment.project.join("bomb.zip")).unwrap());
    zip.start_file("conversations.json", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(format!("[{}", "0,".repeat(20 << 20)).as_bytes()).unwrap();
    zip.finish().unwrap();
    assert_refused(
        run_with_limits(&environment, "memvault history import bomb.zip", ""),
        "over 200 times its size",
    );

    // A zstd frame in which every four bytes expand to 128 KiB of one letter.
    let frame = [&b"\x28\xb5\x2f\xfd\x00\x38"[..], &b"\x02\x00\x10a".repeat(REPEAT_COUNT)].concat();
    fs::write(environment.project.join("bomb.jsonl.zstd"), frame).unwrap();
    assert_refused(
        run_with_limits(&environment, "memvault history import bomb.jsonl.zstd --host dsh", ""),
        "over 200 times",
    );
}

#[test]
fn pathological_input_within_limits_uses_bounded_resources() {
    let environment = TestEnvironment::without_model();
    let long = "word ".repeat(REPEAT_COUNT - 1);
    let record = |number: usize| json!({"id": number.to_string(), "content": "c", "importance": 1, "type": "semantic", "superseded_by": "x"});
    for (file, text) in [
        ("heading.md", format!("# {long}\n\n{}", build_markdown_list())),
        ("lead-in.md", format!("{long}:\n\n{}", build_markdown_list())),
        ("fences.md", (0..REPEAT_COUNT).map(|number| format!("<!-- tool{number}:start -->\n")).collect()),
        ("quotes.md", format!("{} a", ">".repeat(REPEAT_COUNT))),
        ("records.json", json!(Vec::from_iter((0..REPEAT_COUNT).map(record))).to_string()),
        ("emoji.jsonl", r#"{"text": "Half an emoji: \ud83d"}"#.into()),
    ] {
        fs::write(environment.project.join(file), text).unwrap();
        let output = run_with_limits(&environment, &format!("memvault import {file} --dry-run"), "");
        assert_eq!(output.code, Some(0), "{file}: {:.300}", output.stderr);
    }
}

#[test]
fn config_over_a_limit_is_reported_and_unchanged() {
    let environment = TestEnvironment::without_model();
    let alias =
        |index: usize| format!("a{}: &a{0} [{}]\n", index + 1, vec![format!("*a{index}"); 9].join(","));
    let aliases = format!("a0: &a0 x\n{}", String::from_iter((0..12).map(alias)));
    for (host, file, text) in [
        ("claude", ".claude/settings.json", format!("{{\"a\": {}}}", build_nested_json())),
        ("codex", ".codex/config.toml", format!("a = {}", build_nested_json())),
        ("aider", ".aider.conf.yml", "- ".repeat(REPEAT_COUNT)),
        ("aider", ".aider.conf.yml", aliases),
    ] {
        let path = environment.home.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &text).unwrap();
        assert_refused(run_with_limits(&environment, &format!("memhooks install {host}"), ""), file);
        assert!(fs::read_to_string(path).unwrap() == text);
    }
    File::create(environment.create_directory(".gemini").join("settings.json"))
        .unwrap()
        .set_len(8 << 30)
        .unwrap();
    assert_refused(run_with_limits(&environment, "memhooks install gemini", ""), "over 134217728 bytes");
}

#[test]
fn sync_file_over_a_limit_is_reported() {
    let environment = TestEnvironment::without_model();
    environment.run_json(&["sync", "init"]);
    let file = environment.create_directory("shop/.memvault/changes/h").join("k3v9x0q2mh-t81d5c0wzr.json");
    fs::write(&file, format!(r#"{{"format": 1, "x": {}}}"#, build_nested_json())).unwrap();
    assert_refused(run_with_limits(&environment, "memvault sync import", ""), "recursion limit");
    File::create(&file).unwrap().set_len(8 << 30).unwrap();
    assert_refused(run_with_limits(&environment, "memvault sync import", ""), "more than 2097152 bytes");
}

#[test]
fn a_hook_is_silent_on_a_payload_past_a_limit() {
    let environment = TestEnvironment::without_model();
    environment.add_memory("Write commit subjects in the imperative mood.", &["--always"]);
    for value in [
        build_nested_json(),
        build_wide_json(),
        format!("[{}0]", format!("\"{}\",", "x".repeat(REPEAT_COUNT)).repeat(1400)),
    ] {
        let payload = format!(r#"{{"session_id": "s", "x": {value}}}"#);
        assert_eq!(
            run_with_limits(&environment, "memhooks run claude SessionStart", &payload).assert_success(),
            ""
        );
    }
}
