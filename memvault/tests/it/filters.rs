//! File paths and dates have one meaning in every interface.

use std::fs;

use serde_json::json;
use testkit::{McpClient, TestEnvironment, run_command};

use crate::{collect_field, import_json_lines};

#[test]
fn relative_paths_resolve_identically_in_every_interface_and_in_filters() {
    let cases = [
        ("package.json", "package.json"),
        ("./package.json", "billing/package.json"),
        ("invoice.rs", "billing/invoice.rs"),
        ("invoice.rs:12", "billing/invoice.rs:12"),
        ("./README.md", "README.md"),
        ("../README.md", "README.md"),
        ("billing//invoice.rs", "billing/invoice.rs"),
        ("src\\planned.rs", "src/planned.rs"),
    ];
    for (input, expected) in cases {
        let environment = TestEnvironment::without_model();
        let directory = environment.project.join("billing");
        fs::create_dir(&directory).unwrap();
        for file in ["package.json", "README.md", "billing/package.json", "billing/invoice.rs"] {
            fs::write(environment.project.join(file), "").unwrap();
        }
        environment.run_json_in(&directory, &["add", "Invoices are numbered.", "--file", input]);
        McpClient::start(environment.build_command("memmcp", &[]).current_dir(&directory), None)
            .call_tool("remember", json!({"content": "Linting precedes releases.", "files": [input]}));
        let line = json!({"text": "Dunes move.", "files": [input]}).to_string();
        run_command(environment.build_command("memvault", &["import", "-"]).current_dir(&directory), line)
            .assert_success();

        let listed = environment.run_json_in(&directory, &["list", "--file", input]);
        let files: Vec<_> = listed["results"].as_array().unwrap().iter().map(|row| &row["files"]).collect();
        assert_eq!(files, [&json!([expected]); 3], "{input}");
    }
}

#[test]
fn file_filter_matches_whole_paths_and_directories() {
    let environment = TestEnvironment::without_model();
    let paths = ["src/a/mod.rs", "src/ab/mod.rs", "src/a/My File.rs:7", "Cargo.toml", "cli/Cargo.toml"];
    import_json_lines(&environment, &["import"], paths.map(|path| json!({"text": path, "files": [path]})));
    let absolute = environment.project.join("src/a/mod.rs");
    let cases: [(&str, &[usize]); 8] = [
        ("src/a/mod.rs", &[0]),
        (absolute.to_str().unwrap(), &[0]),
        ("src/a/", &[2, 0]),
        ("src/a/My File.rs", &[2]),
        ("src/c/mod.rs", &[]),
        ("Cargo.toml", &[3]),
        ("mod.rs", &[1, 0]),
        (".", &[4, 3, 2, 1, 0]),
    ];
    for (filter, indexes) in cases {
        let expected: Vec<_> = indexes.iter().map(|index| paths[*index]).collect();
        assert_eq!(
            collect_field(&environment.run_json(&["list", "--file", filter]), "text"),
            expected,
            "{filter}"
        );
    }
}

#[test]
fn until_includes_the_whole_date_or_period_and_excludes_an_instant() {
    let environment = TestEnvironment::without_model();
    let times =
        ["2026-01-15T09:00:00Z", "2026-01-15T23:59:59Z", "2026-01-16T00:00:00Z", "2026-02-01T00:00:00Z"];
    import_json_lines(&environment, &["import"], times.map(|time| json!({"text": time, "time": time})));
    let count_until = |until: &str| {
        collect_field(&environment.run_json(&["list", "--since", "2026-01-15", "--until", until]), "id").len()
    };
    for date in [
        "2026-01-15",
        "20260115",
        "2026/01/15",
        "15 January 2026",
        "Jan 15, 2026",
        "15-Jan-2026",
        "15/01/2026",
        "15.01.2026",
    ] {
        assert_eq!(count_until(date), 2, "{date}");
    }
    assert_eq!(["2026-01", "January 2026", "today"].map(count_until), [3, 3, 4]);
    assert_eq!(["2026-01-15 10:00", "2026/01/15 10:00:00", "2026-01-15T09:00Z"].map(count_until), [1, 1, 0]);

    let output = environment.run_program("memvault", &["list", "--until", "2020-01-01"]);
    assert!(output.stderr.contains("with these filters"), "{}", output.stderr);
    assert!(
        environment
            .run_program("memvault", &["list", "--since", "1d", "--until", "7d"])
            .assert_exit_code(2)
            .contains("later")
    );
}
