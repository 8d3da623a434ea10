//! Simulates a host: runs the real hooks and writes a transcript in the host's format.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::{Value, json};
use testkit::TestEnvironment;

/// How the host handles its prompt hook.
#[derive(Clone, Copy, PartialEq)]
pub enum HookBehavior {
    Works,
    IsSkipped,
    IsDropped,
    IsTruncated,
}

/// One simulated host session.
pub struct HostSimulator<'w> {
    pub environment: &'w TestEnvironment,
    pub host: &'static str,
    pub id: &'static str,
    /// `MEMVAULT_TURN_ID`.
    pub autonomous_turn_id: &'static str,
    turn_count: usize,
}

/// Installs `hosts` and stores [`FACT`](crate::FACT). Returns the environment and the memory id.
pub fn create_environment_with_hosts(hosts: &[&str]) -> (TestEnvironment, String) {
    let environment = TestEnvironment::without_model();
    environment.run_program("memhooks", &[&["install"], hosts].concat()).assert_success();
    let id = environment.add_memory(crate::FACT, &[]);
    (environment, id)
}

impl<'w> HostSimulator<'w> {
    pub fn new(environment: &'w TestEnvironment, host: &'static str, id: &'static str) -> Self {
        let session = Self { environment, host, id, autonomous_turn_id: "", turn_count: 0 };
        fs::create_dir_all(session.get_transcript_path().parent().unwrap()).unwrap();
        session.append_rows(&[match host {
            "codex" => json!({"type": "session_meta", "payload": {"id": id, "cwd": environment.project}}),
            "gemini" => json!({"sessionId": id}),
            "copilot" => json!({"type": "session.start", "data": {"sessionId": id}}),
            _ => json!({"type": "summary"}),
        }]);
        session
    }

    pub fn get_transcript_path(&self) -> PathBuf {
        let id = self.id;
        self.environment.home.join(match self.host {
            "codex" => format!(".codex/sessions/2026/03/01/rollout-{id}.jsonl"),
            "gemini" => format!(".gemini/tmp/shop/chats/session-{id}.jsonl"),
            "copilot" => format!(".copilot/session-state/{id}/events.jsonl"),
            _ => format!(".claude/projects/shop/{id}.jsonl"),
        })
    }

    /// Runs a hook within the current turn, and returns the text that it injects.
    pub fn run_hook(&self, event: &str, mut payload: Value) -> String {
        payload["session_id"] = self.id.into();
        payload["transcript_path"] = json!(self.get_transcript_path());
        if matches!(self.host, "claude" | "codex") && self.turn_count > 0 {
            payload["turn_id"] = self.format_turn_id().into();
        }
        let mut command = self.environment.build_command("memhooks", &["run", self.host, event]);
        let output = testkit::run_command(
            command.env("MEMVAULT_TURN_ID", self.autonomous_turn_id),
            payload.to_string(),
        )
        .assert_success();
        let output: Value = serde_json::from_str(&output).unwrap_or_default();
        let text = &output.get("hookSpecificOutput").unwrap_or(&output)["additionalContext"];
        text.as_str().unwrap_or_default().to_owned()
    }

    /// Runs one turn and returns the hook's output.
    pub fn run_turn(&mut self, prompt: &str, hook: HookBehavior) -> String {
        self.turn_count += 1;
        let event = match self.host {
            "gemini" => "BeforeAgent",
            "copilot" => "userPromptSubmitted",
            _ => "UserPromptSubmit",
        };
        let printed = if hook == HookBehavior::IsSkipped {
            String::new()
        } else {
            self.run_hook(event, json!({"prompt": prompt}))
        };
        let delivered = match hook {
            HookBehavior::Works => printed.clone(),
            HookBehavior::IsTruncated => printed.replace("Invoices are", "…12 tokens truncated…"),
            HookBehavior::IsSkipped | HookBehavior::IsDropped => String::new(),
        };
        self.append_rows(&self.build_transcript_rows(prompt, &printed, &delivered));
        printed
    }

    fn format_turn_id(&self) -> String {
        format!("{}-turn-{}", self.id, self.turn_count)
    }

    /// Builds one turn's rows. `printed` also appears in a log or the answer, which must not count as delivery.
    fn build_transcript_rows(&self, prompt: &str, printed: &str, delivered: &str) -> [Value; 3] {
        let (id, now, answer) = (self.format_turn_id(), Timestamp::now(), format!("Done. {printed}"));
        match self.host {
            "codex" => [
                json!({"type": "event_msg", "timestamp": now, "payload": {"type": "user_message", "turn_id": id, "message": prompt}}),
                json!({"type": "response_item", "payload": {"role": "developer", "content": [{"text": delivered}]}}),
                json!({"type": "event_msg", "payload": {"type": "task_complete", "last_agent_message": answer}}),
            ],
            "gemini" => {
                let context = format!(
                    "<hook_context>{}</hook_context>",
                    delivered.replace('<', "&lt;").replace('>', "&gt;")
                );
                [
                    json!({"type": "user", "id": id, "timestamp": now, "content": [{"text": prompt}, {"text": context}]}),
                    json!({"type": "info", "content": printed}),
                    json!({"type": "gemini", "content": answer}),
                ]
            }
            "copilot" => [
                json!({"type": "hook.end", "data": {"output": {"additionalContext": printed}}}),
                json!({"type": "user.message", "timestamp": now, "data": {"messageId": id, "content": prompt, "transformedContent": delivered}}),
                json!({"type": "assistant.message", "data": {"content": answer}}),
            ],
            _ => [
                json!({"type": "user", "sessionId": self.id, "promptId": id, "cwd": self.environment.project, "timestamp": now, "message": {"content": prompt}}),
                json!({"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [delivered], "stdout": printed}}),
                json!({"type": "assistant", "message": {"content": answer}}),
            ],
        }
    }

    fn append_rows(&self, rows: &[Value]) {
        let mut file = File::options().append(true).create(true).open(self.get_transcript_path()).unwrap();
        rows.iter().for_each(|row| writeln!(file, "{row}").unwrap());
    }
}
