//! `session`: saves, lists and loads session logs.

use std::path::PathBuf;

use anyhow::Context;
use memcore::Space;
use memcore::session_log::{SaveLogResult, SessionLog};
use serde_json::{Value, json};

use crate::context::{CommandContext, read_text_argument};

#[derive(clap::Subcommand)]
pub enum SessionCommand {
    /// Save a log: lines that start with ✓ ✗ ! ? > Q: A: or CONTEXT:
    Save {
        /// A few words for its name
        topic: String,
        #[command(flatten)]
        input: LogInputArgs,
    },
    /// Replace all the lines of a log, keeping their versions
    Edit {
        /// The log's name, as `session list` shows it
        name: String,
        #[command(flatten)]
        input: LogInputArgs,
    },
    /// List the logs, the latest first, with their size in tokens
    List {
        /// Only in this block
        #[arg(long)]
        block: Option<String>,
    },
    /// Print logs, the latest first
    Load {
        /// recent, topic:WORDS, date:2026-03-09, gotchas, open, constraints, rejections, or a log's name
        #[arg(default_value = "recent")]
        filter: String,
        /// Only in this block
        #[arg(long)]
        block: Option<String>,
        /// Maximum number of logs
        #[arg(long, value_name = "N", default_value_t = 10)]
        limit: usize,
    },
}

#[derive(clap::Args)]
pub struct LogInputArgs {
    /// The file with the lines [default: standard input]
    file: Option<PathBuf>,
    /// The log's block
    #[arg(long)]
    block: Option<String>,
}

impl LogInputArgs {
    fn read_text(&self) -> anyhow::Result<String> {
        match self.file.as_ref().filter(|file| *file != "-") {
            Some(file) => {
                memcli::read_text(file).with_context(|| format!("could not read {}", file.display()))
            }
            None => read_text_argument("-".into()),
        }
    }
}

impl SessionCommand {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        match self {
            Self::Save { topic, input } => {
                let text = input.read_text()?;
                report_saved(
                    context,
                    &context.get_scope_with_model()?.save_log(&topic, input.block.as_deref(), &text)?,
                )
            }
            Self::Edit { name, input } => {
                let (log, text) = (context.scope.get_log(&name, input.block.as_deref())?, input.read_text()?);
                report_saved(context, &context.get_scope_with_model()?.edit_log(&log, &text)?)
            }
            Self::List { block } => report_logs(
                context,
                &context.get_maintained_scope().list_logs(block.as_deref())?,
                SessionLog::format_heading,
            ),
            Self::Load { filter, block, limit } => {
                let logs = context.get_maintained_scope().load_logs(
                    &filter.as_str().into(),
                    block.as_deref(),
                    limit,
                )?;
                report_logs(context, &logs, |log| {
                    format!("@meta: {}\n{}\n", log.format_heading(), log.format_lines())
                })
            }
        }
    }
}

fn report_saved(context: &CommandContext, saved: &SaveLogResult) -> anyhow::Result<()> {
    let write_result: Vec<_> =
        saved.written.iter().map(|line| json!({"id": line.memory.id, "outcome": line.outcome})).collect();
    let removed: Vec<_> = saved.removed.iter().map(|line| line.memory.id).collect();
    let (space, project) =
        (context.scope.get_launch().get_default_space(), context.scope.get_project_name()?);
    let json = json!({
        "name": saved.name, "written": write_result, "removed": removed, "unmarked": saved.unmarked,
        "space": space, "project": project,
    });
    context.print_report(&json, || {
        let advice = if space == Space::Unfiled { memcli::UNFILED_ADVICE } else { "" };
        format!("Saved in {}. {saved}\n{advice}", memcli::format_space_name(space, project.as_deref()))
    })
}

fn report_logs(
    context: &CommandContext,
    logs: &[SessionLog],
    format_log: fn(&SessionLog) -> String,
) -> anyhow::Result<()> {
    let json = |log: &SessionLog| json!({"name": log.name, "block": log.block, "tokens": log.estimate_token_count(), "lines": log.lines});
    context.print_report(&json!({"logs": logs.iter().map(json).collect::<Value>()}), || match logs {
        [] => "No session logs match.".to_owned(),
        _ => logs.iter().map(format_log).collect::<Vec<_>>().join("\n"),
    })
}
