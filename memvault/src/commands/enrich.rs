//! `enrich`: lists and supplies the missing fields of memories.

use std::time::Duration;

use anyhow::Context;
use memcli::format_count;
use memcore::curation::{Enrichment, MissingField};
use memcore::{Id, Kind};
use memtext::escape_line;
use serde_json::json;

use super::write_report::report_written;
use crate::context::{CommandContext, prompt_confirmation};
use crate::enrichment::{self, EnrichmentJob};

const MAX_TASK_BYTES: usize = 200;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct EnrichArgs {
    #[command(subcommand)]
    action: Option<EnrichCommand>,
    #[command(flatten)]
    list: EnrichListArgs,
    #[command(flatten)]
    ask: AgentArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Asking an agent")]
struct AgentArgs {
    /// Run this agent's CLI to supply the missing fields: claude, codex, gemini, copilot or opencode
    #[arg(long, value_name = "HOST")]
    agent: Option<String>,
    /// Print exactly what would be sent, and send nothing
    #[arg(long, requires = "agent")]
    dry_run: bool,
    /// Send without asking first
    #[arg(long, short, requires = "agent")]
    yes: bool,
    /// Timeout for each response
    #[arg(long, value_name = "SECONDS", default_value_t = enrichment::DEFAULT_TIMEOUT_SECONDS)]
    timeout: u64,
}

#[derive(clap::Args)]
struct EnrichListArgs {
    /// Only memories that need a translation, a summary or a kind
    #[arg(long)]
    need: Option<MissingField>,
    /// Maximum number of memories to show or send
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
}

#[derive(clap::Subcommand)]
enum EnrichCommand {
    /// Count and list the memories with missing fields (the default)
    List(EnrichListArgs),
    /// Set a memory's missing fields, as a new version
    #[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
    Apply {
        /// The memory id
        id: Id,
        /// Its kind
        #[arg(long, group = "what")]
        kind: Option<Kind>,
        /// A one-line summary
        #[arg(long, group = "what")]
        summary: Option<String>,
        /// Its text in English, which is added below the original
        #[arg(long, group = "what")]
        translation: Option<String>,
    },
    /// Detect conflicts again, for example after the model was fetched
    Relink,
}

impl EnrichArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        if let Some(host) = &self.ask.agent {
            context.run_maintenance();
            return self.ask.run(
                context,
                &EnrichmentJob::plan_requests(context, host, self.list.need, self.list.limit)?,
            );
        }
        match self.action.unwrap_or(EnrichCommand::List(self.list)) {
            EnrichCommand::List(EnrichListArgs { need, limit }) => {
                let queue = context.get_maintained_scope().list_enrichment_tasks(need, limit)?;
                let lines = queue.pending.iter().map(|task| task.format_line(MAX_TASK_BYTES) + "\n");
                context.print_report(&queue, || {
                    format!("{}{}.", lines.collect::<String>(), queue.format_counts())
                })?;
                if !queue.pending.is_empty() && !context.json {
                    suggest_agents(context)?;
                }
                Ok(())
            }
            EnrichCommand::Apply { id, kind, summary, translation } => report_written(
                context,
                &[context
                    .get_scope_with_model()?
                    .enrich_memory(id, Enrichment { kind, summary, translation })?],
            ),
            EnrichCommand::Relink => {
                let scope = context.get_scope_with_model()?;
                memcli::embed_pending_memories(context.get_vault())?;
                let ids = scope.redetect_conflicts().context(memcli::RELINK_ERROR_CONTEXT)?;
                context.print_report(&json!({"conflicts": ids}), || {
                    format!("Found {} for `memvault review`.", format_count(ids.len(), "new conflict"))
                })
            }
        }
    }
}

impl AgentArgs {
    fn run(&self, context: &CommandContext, job: &EnrichmentJob) -> anyhow::Result<()> {
        if job.count_memories() == 0 {
            return context.print_report(&json!({"written": []}), || "Nothing needs enriching.".into());
        }
        eprintln!("{}", escape_line(&job.format_notice()));
        if self.dry_run {
            return context.print_report(&job.to_json(), || job.build_prompts().join("\n"));
        }
        anyhow::ensure!(
            self.yes || prompt_confirmation("Send them?")?,
            "nothing was sent; --yes skips the question"
        );
        context.get_scope_with_model()?;
        let bar = memcli::create_progress_bar("Asking", "{pos}/{len}", job.count_memories() as u64);
        let outcome = job.send_requests(context, Duration::from_secs(self.timeout), |completed_count| {
            bar.inc(completed_count as u64)
        });
        bar.finish_and_clear();
        for (id, reason) in &outcome.skipped {
            memcli::print_note(format_args!("{id} was left as it is: {reason}"));
        }
        report_written(context, &outcome.written)?;
        outcome.failure.map_or(Ok(()), Err)
    }
}

fn suggest_agents(context: &CommandContext) -> anyhow::Result<()> {
    let hosts: Vec<_> =
        enrichment::list_installed_clients(context)?.into_iter().map(|agent| agent.host).collect();
    if !hosts.is_empty() {
        memcli::print_note(format_args!(
            "`memvault enrich --agent {}` has that agent supply them",
            hosts.join("|")
        ));
    }
    Ok(())
}
