//! `memgrade leaks`.

use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;
use memcore::Launch;
use memcore::history::{NewTurn, USER};
use serde_json::json;
use testkit::TestEnvironment;

use crate::run_memgrade;

const PRIVATE_TEXT: &str =
    "My daughter Ottilie has swimming lessons in Kreuzberg on Thursdays, so I leave at four.";

fn create_release_directory(environment: &TestEnvironment, files: &[(&str, &[u8])]) -> PathBuf {
    let directory = environment.create_directory("shop/dist");
    files.iter().for_each(|(name, bytes)| fs::write(directory.join(name), bytes).unwrap());
    directory
}

/// Builds a fake token at run time, so that secret scanners do not flag this file.
fn build_fake_token() -> String {
    ["ghp", "_", "q7Zr2LmX9vKd4TbN8sYw1HcE5uJf3AgP6oRi"].concat()
}

#[test]
fn private_text_is_found_in_any_layout_and_never_printed() {
    let environment = TestEnvironment::without_model();
    let id = environment.add_memory(PRIVATE_TEXT, &["--personal"]);
    let local = environment.add_memory("迁移之前必须先联系王医生确认体检时间", &["--local"]);
    environment.add_memory(crate::FACT, &[]);
    let wrapped = "// Note\n// DAUGHTER Ottilie has swimming\n//   lessons in Kreuzberg on Thursdays\n";
    let escaped = json!({"note": PRIVATE_TEXT.replace(' ', "\n")}).to_string();
    let files: [(&str, &[u8]); 5] = [
        ("a.rs", wrapped.as_bytes()),
        ("b.json", escaped.as_bytes()),
        ("c.bin", &[b"\0\xff\xfe", PRIVATE_TEXT.as_bytes()].concat()),
        ("d.json", r#"["必须先联系\u738b医生确认"]"#.as_bytes()),
        ("shared.md", crate::FACT.as_bytes()),
    ];
    create_release_directory(&environment, &files);
    let output = environment.run_program("memgrade", &["leaks", "dist"]);
    let expected = format!(
        "dist/a.rs:2: text from the private memory {id}\ndist/b.json:1: text from the private memory {id}\n\
         dist/c.bin: text from the private memory {id}\ndist/d.json:1: text from the private memory {local}\n\
         4 findings in 5 files.\n"
    );
    assert_eq!((output.code, output.stdout), (Some(1), expected));
}

#[test]
fn vocabularies_and_common_words_are_not_reported() {
    let environment = TestEnvironment::without_model();
    for text in [
        PRIVATE_TEXT,
        "Please do it again.",
        "I prefer the one that we had before, if that is all right with you.",
    ] {
        environment.add_memory(text, &["--personal"]);
    }
    let vocabulary =
        r#"{"ottilie": 1, "kreuzberg": 2, "password": 20786, "secret": 3595, "api_key":1234567890}"#;
    let prose = "Please do it again. Use the one that we had before, if that is all right with you.";
    create_release_directory(
        &environment,
        &[("tokenizer.json", vocabulary.as_bytes()), ("notes.md", prose.as_bytes())],
    );
    assert_eq!(
        environment.run_program("memgrade", &["leaks", "dist"]).assert_success(),
        "Nothing found in 2 files.\n"
    );
}

#[test]
fn leak_at_chunk_boundary_is_reported_once_with_line_number() {
    let environment = TestEnvironment::without_model();
    let id = environment.add_memory(PRIVATE_TEXT, &["--personal"]);
    let lines = (1 << 20) / 8 - 10;
    create_release_directory(
        &environment,
        &[(
            "log",
            format!("{}{}\n{PRIVATE_TEXT}\n", "-------\n".repeat(lines), build_fake_token()).as_bytes(),
        )],
    );
    let findings = run_memgrade(&environment, &["leaks", "dist"]).1["findings"].take();
    assert_eq!([&findings[0]["line"], &findings[1]["line"]], [lines + 1, lines + 2]);
    assert!(findings[1]["id"] == id && findings.get(2).is_none(), "{findings}");
}

#[test]
fn secrets_and_databases_are_found_in_nested_archives() {
    let environment = TestEnvironment::without_model();
    environment.add_memory(crate::FACT, &[]);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(".env", zip::write::SimpleFileOptions::default()).unwrap();
    write!(zip, "MODE=prod\nGITHUB_TOKEN={}\n", build_fake_token()).unwrap();
    let vault = fs::read(environment.vault.join("vault.redb")).unwrap();
    let files: [(&str, &[u8]); 3] =
        [("app.whl", &zip.finish().unwrap().into_inner()), ("cache.db-wal", b""), ("data", &vault)];
    let file = File::create(environment.project.join("app.tgz")).unwrap();
    let mut tar = tar::Builder::new(GzEncoder::new(file, Compression::fast()));
    tar.append_dir_all("app", create_release_directory(&environment, &files)).unwrap();
    tar.into_inner().unwrap().finish().unwrap();

    let output = environment.run_program("memgrade", &["leaks", "app.tgz"]);
    let locations = [
        "app/app.whl!.env:2: a secret",
        "app/cache.db-wal: a database's side file",
        "app/data: a redb database",
    ];
    assert!(
        locations.iter().all(|location| output.stdout.contains(&format!("app.tgz!{location}"))),
        "{output:?}"
    );
    assert!(
        output.code == Some(1)
            && output.stdout.contains("3 findings")
            && !output.stdout.contains(&build_fake_token())
    );
}

#[test]
fn unreadable_files_are_reported_as_unchecked() {
    let environment = TestEnvironment::without_model();
    create_release_directory(
        &environment,
        &[
            ("a.tar.xz", b"\xfd7zXZ\0\0"),
            ("b.zip", b"PK\x03\x04 torn"),
            ("c.gz", b"\x1f\x8b torn"),
            ("d.bz2", b"BZh61AY&SY"),
            ("e.lz4", b"\x04\x22\x4d\x18"),
        ],
    );
    let (code, leaks) = run_memgrade(&environment, &["leaks", "dist"]);
    assert_eq!((code, leaks.to_string().matches("\"unchecked\"").count()), (1, 5));
    assert!(
        environment
            .run_program("memgrade", &["leaks", "nowhere"])
            .assert_exit_code(1)
            .contains("could not read nowhere")
    );
}

#[test]
fn history_is_found_but_not_the_code_in_it() {
    let environment = TestEnvironment::without_model();
    let code = "fn settle_refunds(ledger: &Ledger, batch: Batch) -> Result<Receipt, RefundError> { todo!() }";
    let turn_text = format!("Sorry for the delay. {PRIVATE_TEXT}\n```rust\n{code}\n```");
    let scope =
        crate::open_vault(&environment).scope(Launch::agent("claude", environment.create_repository("blog")));
    scope.get_history().record_turns([NewTurn::new("monday", "1", USER, &turn_text)]).unwrap();
    create_release_directory(
        &environment,
        &[("fixture.txt", PRIVATE_TEXT.as_bytes()), ("refunds.rs", code.as_bytes())],
    );

    let findings = run_memgrade(&environment, &["leaks", "dist"]).1["findings"].take();
    let id = scope.get_history().search_turns(&"swimming".into()).unwrap()[0].turn.id;
    assert_eq!(findings, json!([{"path": "dist/fixture.txt", "line": 1, "kind": "history", "id": id}]));
}

#[test]
fn utf16_and_utf32_files_are_searched_with_or_without_a_byte_order_mark() {
    let environment = TestEnvironment::without_model();
    let id = environment.add_memory(PRIVATE_TEXT, &["--personal"]);
    for byte_order_mark in ["", "\u{feff}"] {
        let text = format!("{byte_order_mark}{PRIVATE_TEXT}\r\n{}\r\n", build_fake_token());
        let encodings: [Vec<u8>; 3] = [
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.chars().map(u32::from).flat_map(u32::to_le_bytes).collect(),
        ];
        for bytes in encodings {
            create_release_directory(&environment, &[("notes.txt", &bytes)]);
            let report = environment.run_program("memgrade", &["leaks", "dist"]).stdout;
            assert!(report.contains(&id) && report.contains("2 findings"), "{report}");
        }
    }
}
