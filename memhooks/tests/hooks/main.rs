//! Runs the real binary as hosts run it.
#![cfg(unix)]

mod browser;
mod contract;
mod enforcing;
mod failure_isolation;
mod history;
mod installing;
mod redelivery;
mod subagents;

use std::fs;
use std::io::Write;

use memcore::{Id, Launch, NewMemory, Receipt, Rule, Scope, Vault};
use serde_json::{Value, json};
use testkit::TestEnvironment;

/// Simulates one session of one host, in a test environment where that host is attached.
struct HostSimulator {
    environment: TestEnvironment,
    host: &'static str,
}

impl HostSimulator {
    fn new(host: &'static str) -> Self {
        let environment = TestEnvironment::without_model();
        environment.run_program("memhooks", &["install", host]).assert_success();
        Self { environment, host }
    }

    /// Returns the user's scope in the project.
    fn open_user_scope(&self) -> Scope {
        let workspace = memcore::Workspace::find(&self.environment.project, None);
        Vault::at(&self.environment.vault).open().scope(Launch::for_user(workspace))
    }

    fn store_memory(&self, draft: impl Into<NewMemory>) -> Id {
        self.open_user_scope().remember(draft).unwrap().memory.id
    }

    fn store_rule(&self, text: &str) -> Id {
        self.store_memory(NewMemory { rule: Some(Rule::default()), ..text.into() })
    }

    /// Stores enough memories to push earlier ones out of the session-start digest.
    fn add_filler_memories(&self) {
        for name in ["amber", "basalt", "cedar", "dune", "ember", "fjord"] {
            self.store_memory(format!("{name} {}", name.len() * 1000 + usize::from(name.as_bytes()[0])));
        }
    }

    fn build_payload(&self, mut fields: Value) -> String {
        fields["session_id"] = "s1".into();
        fields.as_object_mut().unwrap().entry("transcript_path").or_insert(json!("/transcript"));
        fields.as_object_mut().unwrap().entry("cwd").or_insert(json!(self.environment.project));
        fields.to_string()
    }

    /// Runs the hook for `event` and returns its output, which must be empty or one JSON object.
    fn run_hook(&self, event: &str, fields: Value) -> String {
        let mut command = self.environment.build_command("memhooks", &["run", self.host, event]);
        let output = testkit::run_command(&mut command, self.build_payload(fields)).assert_success();
        assert!(output.is_empty() || serde_json::from_str::<Value>(&output).unwrap().is_object());
        output
    }

    fn get_transcript_path(&self) -> std::path::PathBuf {
        self.environment.home.join("s1.jsonl")
    }

    fn append_transcript_row(&self, row: &Value) {
        let mut file =
            fs::File::options().append(true).create(true).open(self.get_transcript_path()).unwrap();
        writeln!(file, "{row}").unwrap();
    }

    fn run_hook_with_transcript(&self, event: &str, mut fields: Value) -> String {
        fields["transcript_path"] = json!(self.get_transcript_path());
        self.run_hook(event, fields)
    }

    fn submit_prompt(&self, prompt: &str) -> String {
        self.run_hook("UserPromptSubmit", json!({ "prompt": prompt }))
    }

    fn run_before_tool_hook(&self, name: &str, input: Value) -> String {
        self.run_hook("PreToolUse", json!({ "tool_name": name, "tool_input": input }))
    }

    /// Returns every receipt in the vault.
    fn list_receipts(&self) -> Vec<Receipt> {
        let files = testkit::list_files(&self.environment.vault.join("receipts"));
        let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

const FACT: &str = "Invoices are exported by export_invoices.py to the ledger bucket.";
const QUESTION: &str = "Where does export_invoices.py put the invoices?";
const RULE: &str = "Write commit subjects in the imperative mood.";
