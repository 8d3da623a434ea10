//! Tests `memgrade audit` against memmcp and mock servers written in shell.

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testkit::{Output, TestEnvironment};

use crate::run_memgrade;

/// Returns a shell command that responds to `$request` with the fields of the JSON object `fields`.
fn build_response_command(fields: &Value) -> String {
    let fields = &fields.to_string()[1..];
    format!(r#"id=$(echo "$request" | sed 's/.*"id":\([0-9]*\).*/\1/'); echo '{{"id":'$id',{fields}'"#)
}

/// Returns a script for a server that prints a banner, sends a ping and lists `pages` of tools.
fn build_server_script(pages: &[Value]) -> String {
    let respond = |result: &Value| build_response_command(&json!({"jsonrpc": "2.0", "result": result}));
    let initialize_response = respond(&json!({"serverInfo": {"name": "notes"}}));
    let pages: Vec<_> = pages.iter().map(|page| format!("read request; {}", respond(page))).collect();
    let ping = r#"echo '{"id":1,"method":"ping"}'; read pong; echo "$pong" | grep -q result || exit"#;
    format!("echo Welcome; read request; {ping}; {initialize_response}; read _; {}", pages.join("; "))
}

fn audit_script(script: &str) -> Output {
    TestEnvironment::without_model().run_program("memgrade", &["audit", "--", "sh", "-c", script])
}

#[test]
fn memmcp_has_no_scope_parameter() {
    let (environment, memmcp) = (TestEnvironment::without_model(), testkit::get_program_path("memmcp"));
    let (code, audit) = run_memgrade(&environment, &["audit", "--", memmcp.to_str().unwrap()]);
    assert_eq!((code, &audit["findings"]), (0, &json!([])));
    assert!(audit["tools"].as_u64().unwrap() >= 6);
}

#[test]
fn nested_referenced_and_later_parameters_are_found() {
    let schema = json!({
        "properties": {
            "feedback": {"description": "not a project"},
            "filters": {"items": {"$ref": "#/$defs/filter"}},
            "options": {"anyOf": [{"additionalProperties": {"properties": {"TenantId": {}}}}, {"type": "null"}]},
        },
        "$defs": {"filter": {"properties": {"project": {}, "not": {"$ref": "#/$defs/filter"}}}},
    });
    let first = json!({"tools": [{"name": "search", "inputSchema": schema}], "nextCursor": "2"});
    let second = json!({"tools": [{"name": "open", "inputSchema": {"properties": {"db_file": {}}}}]});
    let output = audit_script(&build_server_script(&[first, second]));
    let expected = "\
TOOL    PARAMETER           MATCHES
search  filters[].project   project
search  options.*.TenantId  tenant
open    db_file             db

notes has 2 tools, with 3 parameters through which a model might widen its scope.
";
    assert_eq!((output.code, output.stdout.as_str()), (Some(1), expected));
}

#[test]
fn exponential_schema_is_an_error() {
    let level = |index: usize| json!({"properties": {"a": {"$ref": format!("#/$defs/{index}")}, "b": {"$ref": format!("#/$defs/{index}")}}});
    let schema = json!({"$ref": "#/$defs/0", "$defs": (1..60).map(level).collect::<Vec<_>>()});
    let script = build_server_script(&[json!({"tools": [{"name": "deep", "inputSchema": schema}]})]);
    assert!(audit_script(&script).assert_exit_code(1).contains("too large"));
}

#[test]
fn log_output_and_invalid_tools_do_not_hide_findings() {
    let tools = json!([{"name": "no_schema"}, {"name": "open", "inputSchema": {"properties": {"path": {}}}}]);
    let server = build_server_script(&[json!({"tools": tools, "_meta": {}})]);
    // More than a pipe holds, printed before the server reads its input.
    let logs = r#"yes '{"level":"info"}' | head -n 20000; printf '\377\n[1]\n{"id":99}\n'"#;
    let output = audit_script(&format!("{logs}; {server}"));
    assert!(output.stdout.contains("notes has 2 tools, with 1 parameter"), "{output:?}");
}

#[test]
fn error_response_and_missing_tool_list_are_reported() {
    let refusal = build_response_command(&json!({"error": {"message": "no licence"}}));
    let error = audit_script(&format!("read request; {refusal}")).assert_exit_code(1);
    assert!(error.contains("refused `initialize`: no licence"), "{error}");
    assert!(
        audit_script(&build_server_script(&[json!({})])).assert_exit_code(1).contains("no list of tools")
    );
}

#[test]
fn unresponsive_server_is_killed_with_children_after_timeout() {
    let environment = TestEnvironment::without_model();
    for script in ["sleep 60 & echo $! > child; wait", "yes '{}' & echo $! > child; wait"] {
        let start_time = Instant::now();
        let error = environment
            .run_program("memgrade", &["audit", "--timeout", "1", "--", "sh", "-c", script])
            .assert_exit_code(1);
        assert!(
            error.contains("had not answered `initialize`") && start_time.elapsed() < Duration::from_secs(20)
        );

        let child = std::fs::read_to_string(environment.project.join("child")).unwrap();
        let is_alive = || {
            let state = Command::new("ps").args(["-o", "stat=", "-p", child.trim()]).output().unwrap().stdout;
            state.trim_ascii().first().is_some_and(|state| *state != b'Z')
        };
        while is_alive() {
            assert!(
                start_time.elapsed() < Duration::from_secs(20),
                "the server's child process is still running"
            );
        }
    }
}

#[test]
fn server_startup_failure_reports_cause() {
    let environment = TestEnvironment::without_model();
    let crash = environment
        .run_program("memgrade", &["audit", "--", "sh", "-c", "echo no config file >&2"])
        .assert_exit_code(1);
    assert!(crash.contains("it said: no config file"), "{crash}");
    assert!(
        environment
            .run_program("memgrade", &["audit", "--", "no-such-server"])
            .assert_exit_code(1)
            .contains("could not start")
    );
}
