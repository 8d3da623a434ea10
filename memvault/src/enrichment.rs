//! Enriches pending memories through an agent's CLI. Nothing is sent before [`Run::send_requests`].

use std::time::Duration;

use anyhow::Context;
use memcli::{UsageError, format_count};
use memcore::curation::{EnrichmentRequest, MissingField};
use memcore::{Id, Interface, Launch, Operation, Receipt, Scope, WriteResult};
use memhosts::HostEnvironment;
use memhosts::headless::{self, HeadlessClient};
use serde_json::{Value, json};

use crate::context::CommandContext;

/// The default timeout for one enrichment request.
pub const DEFAULT_TIMEOUT_SECONDS: u64 = 180;
/// Extra tasks to load, so that unsendable memories at the head of the queue do not block the rest.
const EXTRA_TASK_COUNT: usize = 100;

/// Returns the installed agent CLIs that support headless requests.
pub fn list_installed_clients(context: &CommandContext) -> anyhow::Result<Vec<HeadlessClient>> {
    let hosts = memcli::load_valid_hosts(context.get_vault().get_directory());
    let environment = HostEnvironment::from_process();
    Ok(hosts.iter().filter_map(|host| HeadlessClient::from_host(host, environment.as_ref()?)).collect())
}

/// The planned enrichment requests and the CLI that will receive them.
pub struct EnrichmentJob {
    pub agent: HeadlessClient,
    pub requests: Vec<EnrichmentRequest>,
    /// The vault with that agent's permissions.
    agent_scope: Scope,
}

#[derive(Default)]
pub struct EnrichmentOutcome {
    pub written: Vec<WriteResult>,
    pub skipped: Vec<(Id, String)>,
    /// The error that stopped the job early. Earlier writes remain.
    pub failure: Option<anyhow::Error>,
}

impl EnrichmentJob {
    pub fn plan_requests(
        context: &CommandContext,
        host: &str,
        need: Option<MissingField>,
        limit: usize,
    ) -> anyhow::Result<Self> {
        let mut agents = list_installed_clients(context)?;
        let Some(index) = agents.iter().position(|agent| agent.host.eq_ignore_ascii_case(host)) else {
            let installed: Vec<_> = agents.iter().map(|agent| agent.host.as_str()).collect();
            let hint = if installed.is_empty() {
                "none is on PATH".into()
            } else {
                format!("choose from {}", installed.join(", "))
            };
            return Err(
                UsageError(format!("`{host}` is not an installed agent that can be asked; {hint}")).into()
            );
        };
        let agent = agents.swap_remove(index);
        let launch =
            Launch { host: Some(agent.host.clone()), is_user: false, ..context.scope.get_launch().clone() };
        let agent_scope = context.get_vault().scope(launch);
        let tasks =
            context.scope.list_enrichment_tasks(need, limit.saturating_add(EXTRA_TASK_COUNT))?.pending;
        Ok(Self {
            requests: EnrichmentRequest::build_requests(tasks, &agent_scope, limit)?,
            agent,
            agent_scope,
        })
    }

    pub fn count_memories(&self) -> usize {
        self.requests.iter().map(|request| request.get_tasks().len()).sum()
    }

    pub fn build_prompts(&self) -> Vec<String> {
        self.requests.iter().map(|request| headless::build_prompt(&request.format_prompt())).collect()
    }

    fn count_bytes(&self) -> usize {
        self.build_prompts().iter().map(String::len).sum()
    }

    /// Formats the disclosure that the user confirms before anything is sent.
    pub fn format_notice(&self) -> String {
        let HeadlessClient { name, program, config, .. } = &self.agent;
        format!(
            "This sends {} ({} bytes, in {}) to {name}, by running {}. It passes them to its model, on your account.{}",
            format_count(self.count_memories(), "memory"),
            self.count_bytes(),
            format_count(self.requests.len(), "request"),
            program.display(),
            if config.keeps_tools {
                " It runs in an empty directory, but no flag disables all its tools."
            } else {
                ""
            }
        )
    }

    pub fn to_json(&self) -> Value {
        json!({"agent": self.agent, "memories": self.count_memories(), "bytes": self.count_bytes(), "prompts": self.build_prompts()})
    }

    /// Sends each request and applies the response. Calls `on_progress` with each request's memory count.
    pub fn send_requests(
        &self,
        context: &CommandContext,
        timeout: Duration,
        on_progress: impl Fn(usize),
    ) -> EnrichmentOutcome {
        // The user requested this, so writes have user permissions. The new versions record the agent's host.
        let user_scope =
            context.get_vault().scope(Launch { is_user: true, ..self.agent_scope.get_launch().clone() });
        let (mut outcome, name) = (EnrichmentOutcome::default(), self.agent.program.display());
        let mut send_request = |request: &EnrichmentRequest| {
            request.verify_unchanged(&self.agent_scope)?;
            context.get_vault().rest();
            let response =
                self.agent.run_prompt(&request.format_prompt(), timeout).with_context(|| name.to_string())?;
            let result = request.apply_response(&user_scope, &response).with_context(|| {
                format!(
                    "{name} did not answer with a JSON list: {}",
                    memtext::truncate_text(response.trim(), 200)
                )
            })?;
            for written in &result.written {
                context.record_receipt(Receipt::from_memories(
                    Interface::Cli,
                    Operation::Write,
                    written.project_id,
                    [&written.memory],
                ));
            }
            outcome.written.extend(result.written);
            outcome.skipped.extend(result.skipped);
            on_progress(request.get_tasks().len());
            result.failure.map_or(anyhow::Ok(()), |error| Err(error.into()))
        };
        let failure = self.requests.iter().try_for_each(&mut send_request).err();
        EnrichmentOutcome { failure, ..outcome }
    }
}
