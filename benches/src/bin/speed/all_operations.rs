//! Times every command, tool, hook event and web UI request, to find those that scale with vault size.
//!
//! Each is written as a user or host would send it, with placeholders that are expanded before timing.

use std::fs;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use testkit::UiClient;

use crate::measure::{Bench, Measurements, get_elapsed_millis, time_command, time_tool_call};

const COMMANDS: &[&str] = &[
    "memvault add {text}",
    "memvault search {prompt}",
    "memvault search {prompt} --tag cache --kind gotcha",
    "memvault list --limit 20",
    "memvault show {id}",
    "memvault context",
    "memvault context {prompt}",
    "memvault edit {id} {text}",
    "memvault supersede {id} {text} --reason wrong",
    "memvault delete {id}",
    "memvault restore {deleted}",
    "memvault move {id} --to personal",
    "memvault review",
    "memvault review keep {conflict}",
    "memvault status",
    "memvault import NOTES.md",
    "memvault extract PLANS.md",
    "memvault enrich list",
    "memvault enrich apply {id} --kind decision",
    "memvault session save {name} {log}",
    "memvault session list",
    "memvault session load",
    "memvault block create {name}",
    "memvault block list",
    "memvault history search {prompt}",
    "memvault history list",
    "memvault history show {turn}",
    "memvault project list",
    "memvault group create {name}",
    "memvault group list",
    "memvault config",
    "memvault config get model",
    "memvault config set history on",
    "memvault backup list",
    "memhooks install claude",
    "memhooks status",
    "memrules render codex",
    "memrules render --check",
    "memgrade",
    "memgrade turns",
    "memgrade who {id}",
];
const TOOLS: &[&str] = &[
    r#"memory_search {"query": "{prompt}"}"#,
    r#"memory_search {}"#,
    r#"memory_context {"task": "{prompt}"}"#,
    r#"memory_context {}"#,
    r#"remember {"content": "{text}"}"#,
    r#"memory_read {"id": "{id}"}"#,
    r#"memory_update {"id": "{id}", "content": "{text}"}"#,
    r#"memory_delete {"id": "{id}"}"#,
    r#"memory_status {}"#,
    r#"memory_check {"content": "{text}"}"#,
    r#"memory_extract {"file": "PLANS.md"}"#,
    r#"enrich_pending {}"#,
    r#"enrich_apply {"id": "{id}", "kind": "decision"}"#,
    r#"history_search {"query": "{prompt}"}"#,
    r#"history_read {"id": "{turn}"}"#,
    r#"history_list {}"#,
    r#"block_create {"name": "{name}"}"#,
    r#"block_list {}"#,
    r#"session_save {"topic": "{name}", "content": "! {text}"}"#,
    r#"session_list {}"#,
    r#"session_load {}"#,
    r#"binding_list {}"#,
    r#"host_install {}"#,
];
const HOOKS: &[&str] = &[
    r#"SessionStart {}"#,
    r#"SessionStart {"source": "compact"}"#,
    r#"UserPromptSubmit {"prompt": "{prompt}"}"#,
    r#"SubagentStart {"agent_id": "{name}"}"#,
    r#"PreToolUse {"tool_name": "Edit", "tool_input": {"file_path": "src/cache.rs"}}"#,
    r#"PreToolUse {"tool_name": "Bash", "tool_input": {"command": "terraform apply"}}"#,
    r#"PostToolUse {"tool_name": "mcp__memvault__memory_search"}"#,
    r#"Stop {"last_assistant_message": "{text}"}"#,
];
const UI_CALLS: &[&str] = &[
    r#"page overview {}"#,
    r#"page search {}"#,
    r#"page search {"query": "{prompt}"}"#,
    r#"page search {"query": "why is the requ"}"#,
    r#"page search {"query": "{prompt}", "mode": "keyword"}"#,
    r#"page search {"tag": "cache", "kind": "gotcha", "since": "7d"}"#,
    r#"page memory {"id": "{id}"}"#,
    r#"page readers {"id": "{id}"}"#,
    r#"page rules {}"#,
    r#"page context {"prompt": ""}"#,
    r#"page context {"prompt": "{prompt}"}"#,
    r#"page graph {}"#,
    r#"page graph {"query": "{prompt}"}"#,
    r#"page graph {"focus": "{labelled}"}"#,
    r#"page add {"text": "{text}"}"#,
    r#"page edit {"id": "{id}", "edit": {"text": "{text}"}}"#,
    r#"page move {"id": "{id}", "to": "personal"}"#,
    r#"page delete {"id": "{id}"}"#,
    r#"page restore {"id": "{deleted}"}"#,
    r#"page review {}"#,
    r#"page hosts {}"#,
    r#"page sessions {"limit": 50}"#,
    r#"page turns {"query": "{prompt}"}"#,
    r#"page passage {"id": "{turn}"}"#,
    r#"page sync {}"#,
    r#"page pending {}"#,
    r#"page plan {"host": "codex"}"#,
];
/// Commands that process the whole vault. Each runs once, in this order.
const BULK_COMMANDS: &[&str] = &[
    "memvault list",
    "memvault export",
    "memvault delete {id} --purge",
    "memvault check",
    "memvault check --repair",
    "memvault backup create",
    "memvault backup restore",
    "memgrade leaks .",
    "memvault sync init",
    "memvault sync export --yes",
    "memvault sync status",
    "memvault sync",
];
const TURN_COUNT: usize = 200;
/// Enough to fill a page of the review queue.
const CONFLICT_COUNT: usize = 20;

impl Bench {
    pub fn measure_all_operations(&mut self) -> anyhow::Result<Measurements> {
        self.create_fixtures()?;
        let mut measurements = Measurements::new();
        for line in COMMANDS {
            measurements
                .push((line, self.measure_median(|bench| time_command(&mut bench.build_command(line), b""))));
        }
        let mut server = self.environment.start_mcp(&[
            "--agent",
            "claude",
            "--toolsets",
            "core,history,sessions,curate,setup",
        ]);
        for line in TOOLS {
            let sample = |bench: &mut Self| {
                let (tool, arguments) = bench.parse_request(line);
                time_tool_call(&mut server, tool, arguments)
            };
            measurements.push((line, self.measure_median(sample)));
        }
        drop(server);
        for line in HOOKS {
            let sample = |bench: &mut Self| {
                let ((event, payload), session) = (bench.parse_request(line), bench.generate_name());
                bench.time_hook(event, &session, payload)
            };
            measurements.push((line, self.measure_median(sample)));
        }
        measurements.extend(self.measure_ui()?);
        measurements.extend(
            BULK_COMMANDS.iter().map(|line| (*line, time_command(&mut self.build_command(line), b""))),
        );
        Ok(measurements)
    }

    /// Times each web UI call on a new connection.
    fn measure_ui(&mut self) -> anyhow::Result<Measurements> {
        // Enrichment is planned only for an agent that is on PATH. It is never run.
        let bin = self.environment.create_directory("bin");
        fs::copy("/bin/true", bin.join("codex"))?;
        let client = UiClient::start(self.environment.build_command("memvault", &[]).env("PATH", bin));
        let time_request = |name: &str, arguments: Value| {
            let started = Instant::now();
            let (response, elapsed) = (client.post_json(name, &arguments), get_elapsed_millis(started));
            assert_eq!(response.status, 200, "{name}: {}", response.body);
            elapsed
        };
        let mut measurements = Measurements::new();
        for line in UI_CALLS {
            let sample = |bench: &mut Self| {
                let (name, arguments) = bench.parse_request(line.trim_start_matches("page "));
                time_request(name, arguments)
            };
            measurements.push((line, self.measure_median(sample)));
        }
        let decide = self.measure_median(|bench| {
            bench.generate_value("conflict");
            let first = &client.call_api("review", json!({}))["reviews"][0];
            time_request(
                "decide",
                json!({"id": first["memory"]["id"], "verdict": "approve", "seen": first["seen"]}),
            )
        });
        let undo = self.measure_median(|bench| {
            time_request("undo", json!({"ticket": client.call_api("delete", json!({"id": bench.generate_value("id")}))["undo"]}))
        });
        measurements.extend([("page decide", decide), ("page undo", undo)]);
        Ok(measurements)
    }

    /// Creates the notes, history and conflicts that commands read. Their size is constant.
    fn create_fixtures(&mut self) -> anyhow::Result<()> {
        for file in ["NOTES.md", "PLANS.md"] {
            let notes: String = (0..10).map(|_| format!("- {}\n", self.corpus.generate_memory())).collect();
            fs::write(self.environment.project.join(file), notes)?;
        }
        let turns = (0..TURN_COUNT).map(|index| {
            let (key, session, text) =
                (index.to_string(), (index / 20).to_string(), self.corpus.generate_memory());
            json!({"key": key, "session": session, "speaker": "user", "text": text}).to_string() + "\n"
        });
        let turns: String = turns.collect();
        fs::write(self.environment.root.join("turns.jsonl"), turns)?;
        self.environment
            .run_program("memvault", &["history", "import", "../../turns.jsonl"])
            .assert_success();
        self.environment.run_program("memvault", &["history", "share"]).assert_success();
        (0..CONFLICT_COUNT).for_each(|_| _ = self.generate_value("conflict"));
        Ok(())
    }

    fn build_command(&mut self, line: &str) -> Command {
        let arguments: Vec<String> = line.split(' ').map(|word| self.expand_placeholder(word)).collect();
        let mut command = self.environment.build_command(&arguments[0], &[]);
        command.args(&arguments[1..]);
        command
    }

    fn parse_request<'a>(&mut self, line: &'a str) -> (&'a str, Value) {
        let (name, fields) = line.split_once(' ').expect("a name, then fields");
        let mut fields: Value = serde_json::from_str(fields).expect("the fields are JSON");
        self.expand_json(&mut fields);
        (name, fields)
    }

    fn expand_json(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.expand_placeholder(text),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.expand_json(field)),
            _ => {}
        }
    }

    fn expand_placeholder(&mut self, text: &str) -> String {
        let Some((before, placeholder)) = text.split_once('{') else { return text.to_owned() };
        before.to_owned() + &self.generate_value(placeholder.trim_end_matches('}'))
    }

    fn create_memory(&mut self, flags: &[&str]) -> String {
        let text = format!("{} See {}.", self.corpus.generate_memory(), self.generate_name());
        self.environment.add_memory(&text, flags)
    }

    fn generate_value(&mut self, placeholder: &str) -> String {
        match placeholder {
            "text" => self.corpus.generate_memory(),
            "prompt" => self.corpus.generate_prompt(),
            "name" => self.generate_name(),
            "id" => self.create_memory(&[]),
            "labelled" => self.create_memory(&["--tag", "cache", "--file", "src/cache.rs"]),
            "deleted" => {
                let id = self.generate_value("id");
                self.environment.run_json(&["delete", &id]);
                id
            }
            "conflict" => {
                let name = self.generate_name();
                self.environment.add_memory(&format!("The {name} service listens on port 8080."), &[]);
                self.environment.add_memory(&format!("The {name} service listens on port 8081."), &[])
            }
            "log" => {
                let file = self.environment.root.join("log");
                fs::write(&file, format!("! {}", self.corpus.generate_memory()))
                    .expect("cannot write the log");
                file.display().to_string()
            }
            "turn" => {
                let found = self.environment.run_json(&[
                    "history",
                    "search",
                    &self.corpus.generate_prompt(),
                    "--no-gate",
                ]);
                found["results"][0]["id"].as_str().expect("there is a history").to_owned()
            }
            _ => unreachable!("no placeholder is called {placeholder}"),
        }
    }
}
