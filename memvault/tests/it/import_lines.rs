//! Tests the import and export of Memvault's JSON lines.

use serde_json::json;
use testkit::{Output, TestEnvironment, run_command};

use crate::collect_field;

const LINES: &str = r#"{"text": "Café orders close at 18:00.", "key": "cafe", "kind": "fact", "tags": ["menu"], "time": "2026-03-04T00:00:00Z"}
{"text": "Prices are in cents.", "key": "7", "time": "2026-03-05T00:00:00Z"}
"#;

fn import_bytes(environment: &TestEnvironment, bytes: impl AsRef<[u8]>) -> Output {
    std::fs::write(environment.root.join("notes.jsonl"), bytes).unwrap();
    run_command(
        environment
            .build_command("memvault", &["import", "--json"])
            .arg(environment.root.join("notes.jsonl")),
        "",
    )
}

#[test]
fn encoding_and_syntax_variants_import_identically() {
    let utf16: Vec<u8> = format!("\u{feff}{LINES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        LINES.as_bytes().to_vec(),
        format!("\u{feff}# my notes\n\n{}", LINES.trim_end()).replace('\n', "\r\n").into_bytes(),
        utf16,
        LINES.replace('\n', "\r").into_bytes(),
        format!("```json\n{LINES}```\n").into_bytes(),
        LINES.replace("\"text\"", "\"Text\"").replace("fact", "FACT").replace("\"7\"", "7").into_bytes(),
        LINES.replace("2026-03-04T00:00:00Z", "4 March 2026").replace("T00:00:00Z", "").into_bytes(),
        LINES
            .replace("\"2026-03-04T00:00:00Z\"", "1772582400")
            .replace("[\"menu\"]", "\"menu\"")
            .into_bytes(),
    ];
    for bytes in variants {
        let environment = TestEnvironment::without_model();
        assert_eq!(import_bytes(&environment, &bytes).parse_json()["added"], 2);
        let listed = environment.run_json(&["list"]);
        assert_eq!(collect_field(&listed, "text"), ["Prices are in cents.", "Café orders close at 18:00."]);
        assert_eq!(collect_field(&listed, "key"), ["7", "cafe"]);
        assert_eq!(collect_field(&listed, "time"), ["2026-03-05T00:00:00Z", "2026-03-04T00:00:00Z"]);
        assert_eq!(listed["results"][1]["tags"], json!(["menu"]));
    }
}

#[test]
fn invalid_lines_are_reported_and_valid_lines_are_stored() {
    let environment = TestEnvironment::without_model();
    let broken = [
        "{\"text\": \"cut sho",
        "{\"text\": \"\"}",
        "{\"text\": \"x\", \"kind\": \"tip\"}",
        "{\"text\": \"x\", \"time\": \"01/02/2026\"}",
    ];
    let stderr = import_bytes(&environment, format!("{}\n{LINES}", broken.join("\n"))).assert_exit_code(1);
    for expected in
        ["line 1: column 17", "line 2: the text is empty", "line 3: in \"kind\"", "line 4: in \"time\""]
    {
        assert!(stderr.contains(expected), "{stderr}");
    }
    assert_eq!(import_bytes(&environment, LINES).parse_json()["duplicate"], 2);
}

#[test]
fn an_export_imports_into_another_vault_without_loss() {
    let (source, destination) = (TestEnvironment::without_model(), TestEnvironment::without_model());
    let old = source.add_memory(
        "Builds run on the shared runner.",
        &["--tag", "ci", "--file", "ci.yml", "--key", "runner"],
    );
    source
        .run_program("memvault", &["supersede", &old, "Builds run on our own runner.", "--reason", "queues"])
        .assert_success();
    source.add_memory(
        "Keep answers short.",
        &["--personal", "--always", "--priority", "2", "--audience", "codex"],
    );
    source
        .run_program("memvault", &["delete", &source.add_memory("My sandbox is called otter.", &["--local"])])
        .assert_success();
    let exported = source.run_program("memvault", &["export"]).assert_success();

    assert_eq!(import_bytes(&destination, &exported).parse_json()["added"], 4);
    assert_eq!(import_bytes(&destination, &exported).parse_json()["duplicate"], 4);
    assert_eq!(destination.run_program("memvault", &["export"]).assert_success(), exported);
}

#[test]
fn imported_memory_that_contradicts_a_local_one_is_a_conflict() {
    let (laptop, desktop) = (TestEnvironment::without_model(), TestEnvironment::without_model());
    laptop.add_memory("The dev server listens on port 8080.", &[]);
    desktop.add_memory("The dev server listens on port 8081.", &[]);
    let report = crate::import_json_lines(&desktop, &["import"], [laptop.run_json(&["export"])]);
    assert_eq!([&report["added"], &report["conflict"]], [0, 1]);
}

#[test]
fn invalid_line_fails_alone_at_any_stage_and_position() {
    let invalid_lines = [
        json!({"text": "No group is named.", "space": "group"}).to_string(),
        json!({"text": "The write rejects this group.", "space": "group", "group": "absent"}).to_string(),
        "[1, 2]".to_owned(),
        "{".to_owned(),
    ];
    let (first, second) = LINES.trim_end().split_once('\n').unwrap();
    for invalid in invalid_lines {
        let environment = TestEnvironment::without_model();
        let stderr =
            import_bytes(&environment, [&invalid, first, &invalid, &invalid, second, &invalid].join("\n"))
                .assert_exit_code(1);
        let is_named = |number| stderr.contains(&format!("line {number}:"));
        assert_eq!([1, 2, 3, 4, 5, 6].map(is_named), [true, false, true, true, false, true], "{stderr}");
        assert_eq!(collect_field(&environment.run_json(&["list"]), "key"), ["7", "cafe"]);
    }
}

#[test]
fn oversized_line_is_skipped() {
    let environment = TestEnvironment::without_model();
    let stderr = import_bytes(&environment, format!("{}\n{LINES}", "x".repeat(65 << 20))).assert_exit_code(1);
    assert!(stderr.contains("line 1: it has over"), "{stderr}");
    assert_eq!(collect_field(&environment.run_json(&["list"]), "key"), ["7", "cafe"]);
}
