//! `history`: the turns of past sessions.

mod import;

use std::fmt::Write;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use console::style;
use memcli::{format_count, format_local_time};
use memcore::history::{HistoryHit, HistoryQuery, Session, Turn};
use memcore::{Gate, Id, Project, Space};
use memtext::escape_line;
use serde_json::json;

use self::import::HistoryImportArgs;
use crate::context::{CommandContext, confirm_erasure};
use crate::format;

/// A search first embeds the pending turns only if there are at most this many.
const MAX_EMBED_BEFORE_SEARCH: usize = 128;

#[derive(clap::Subcommand)]
pub enum HistoryCommand {
    /// Read your agents' transcripts, a ChatGPT or Claude.ai export, or JSON lines
    Import(HistoryImportArgs),
    /// Find turns by keyword, semantic similarity and date
    Search {
        query: String,
        /// Maximum number of turns
        #[arg(long, value_name = "N", default_value = "10")]
        limit: NonZeroUsize,
        /// Show the best matches regardless of relevance
        #[arg(long)]
        no_gate: bool,
        #[command(flatten)]
        within: SpaceArgs,
    },
    /// List sessions, the latest first
    List {
        /// Maximum number of sessions
        #[arg(long, value_name = "N")]
        limit: Option<NonZeroUsize>,
        #[command(flatten)]
        within: SpaceArgs,
    },
    /// Show a turn with those around it, or a whole session
    #[command(alias = "read")]
    Show {
        /// A turn's id, or a session's id or name
        id: String,
        /// How many turns to show on each side of a turn
        #[arg(long, value_name = "N", default_value_t = 2)]
        around: usize,
    },
    /// Print sessions as JSON lines that can be imported again
    Export {
        /// Their ids or names [default: all]
        #[arg(value_name = "SESSION")]
        sessions: Vec<String>,
        #[command(flatten)]
        within: SpaceArgs,
    },
    /// Erase sessions permanently; later imports skip them
    Delete {
        /// Their ids or names
        #[arg(value_name = "SESSION", required = true)]
        sessions: Vec<String>,
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
    /// Restore a session that an agent withdrew
    Restore { session: String },
    /// Keep no history of this project
    Off,
    /// Keep this project's history again
    On,
    /// Let agents read each other's sessions in this project, or stop that
    Share {
        #[arg(default_value = "on")]
        state: Toggle,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Toggle {
    On,
    Off,
}

#[derive(clap::Args)]
pub struct SpaceArgs {
    /// Only project, personal or unfiled
    #[arg(long)]
    space: Option<Space>,
}

impl SpaceArgs {
    fn get_history<'a>(&self, context: &'a CommandContext) -> memcore::history::History<'a> {
        self.space.into_iter().fold(context.scope.get_history(), |history, space| history.in_space(space))
    }
}

impl HistoryCommand {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<ExitCode> {
        let (vault, get_project_id) = (context.get_vault(), || {
            super::project::resolve_project(context, None).map(|project| project.id)
        });
        match self {
            Self::Import(import) => return import.run(context),
            Self::Search { query, limit, no_gate, within: space_args } => {
                let gate = if no_gate { Gate::Off } else { Gate::Lenient };
                search_history(context, &space_args, &HistoryQuery { text: query, gate, limit: limit.get() })
            }
            Self::List { limit, within: space_args } => {
                list_sessions(context, &space_args, limit.map_or(usize::MAX, NonZeroUsize::get))
            }
            Self::Show { id, around } => show_turns(context, resolve_id(context, &id)?, around),
            Self::Export { sessions, within: space_args } => export_sessions(context, &space_args, &sessions),
            Self::Delete { sessions, yes } => delete_sessions(context, &sessions, yes),
            Self::Restore { session } => {
                let session = context.scope.get_history().restore_session(resolve_id(context, &session)?)?;
                context.print_report(&session, || format_session_row(&session))
            }
            Self::Off => report_policy(context, &vault.set_history_off(get_project_id()?, true)?),
            Self::On => report_policy(context, &vault.set_history_off(get_project_id()?, false)?),
            Self::Share { state } => {
                report_policy(context, &vault.set_history_shared(get_project_id()?, state == Toggle::On)?)
            }
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

/// Resolves `name` as a known id, else as a host's session name, else as any well-formed id.
fn resolve_id(context: &CommandContext, name: &str) -> anyhow::Result<Id> {
    let (history, id) = (context.scope.get_history(), name.parse::<Id>());
    if let Some(id) = id.as_ref().ok().filter(|id| history.get_session(**id).is_ok()) {
        return Ok(*id);
    }
    let mut matches = history.list_sessions(usize::MAX)?;
    matches.retain(|session| session.name == name);
    match (&matches[..], id) {
        ([single_match], _) => Ok(single_match.id),
        ([], Ok(id)) => Ok(id),
        ([], Err(_)) => {
            anyhow::bail!("no session here is named \"{name}\"; `memvault history list` shows their ids")
        }
        _ => anyhow::bail!(
            "{} sessions are named \"{name}\"; `memvault history list` shows their ids",
            matches.len()
        ),
    }
}

fn search_history(
    context: &CommandContext,
    space_args: &SpaceArgs,
    query: &HistoryQuery,
) -> anyhow::Result<()> {
    context.get_scope_with_model()?;
    // Embed the few turns that hooks stored recently, but do not block on an import's backlog.
    if context.get_vault().count_unembedded_turns()? <= MAX_EMBED_BEFORE_SEARCH {
        // Ignore errors, so that a read-only vault can be searched.
        let _ = context.get_vault().embed_history();
    }
    let hits = space_args.get_history(context).search_turns(query)?;
    context.print_report(&json!({"results": hits}), || match &hits[..] {
        [] => "No turn matches.".to_owned(),
        hits => hits.iter().map(format_hit_row).collect(),
    })
}

fn list_sessions(context: &CommandContext, space_args: &SpaceArgs, limit: usize) -> anyhow::Result<()> {
    let sessions = space_args.get_history(context).list_sessions(limit)?;
    context.print_report(&json!({"sessions": sessions}), || match &sessions[..] {
        [] => "There is no history here yet. `memvault history import` reads your agents' transcripts."
            .to_owned(),
        sessions => sessions.iter().map(format_session_row).collect(),
    })
}

fn show_turns(context: &CommandContext, id: Id, around: usize) -> anyhow::Result<()> {
    let range = context.scope.get_history().read_turns(id, around)?;
    context.print_report(&range, || {
        range.turns.iter().fold(format_session_row(&range.session), |mut text, turn| {
            let _ = write!(text, "\n{}\n{}", format_turn_heading(turn), format::indent_text(&turn.text));
            text
        })
    })
}

fn export_sessions(context: &CommandContext, space_args: &SpaceArgs, names: &[String]) -> anyhow::Result<()> {
    let history = space_args.get_history(context);
    let ids = match names {
        [] => history.list_sessions(usize::MAX)?.iter().rev().map(|session| session.id).collect(),
        names => resolve_session_ids(context, names)?,
    };
    for id in ids {
        history.read_turns(id, 0)?.turns.iter().try_for_each(memcli::print_json)?;
    }
    Ok(())
}

fn resolve_session_ids(context: &CommandContext, names: &[String]) -> anyhow::Result<Vec<Id>> {
    names
        .iter()
        .map(|name| Ok(context.scope.get_history().get_session(resolve_id(context, name)?)?.id))
        .collect()
}

fn delete_sessions(context: &CommandContext, names: &[String], is_confirmed: bool) -> anyhow::Result<()> {
    // Completes an earlier deletion that was killed after removing the sessions.
    context.run_maintenance();
    let ids = resolve_session_ids(context, names)?;
    if !is_confirmed {
        confirm_erasure(&format_count(ids.len(), "whole session"), "erase")?;
    }
    let history = context.scope.get_history();
    let erased = history.delete_sessions(&ids).map_err(|error| {
        // The deletion commits before the database is rewritten, and the rewrite can fail on its own.
        let is_deleted = matches!(history.get_session(ids[0]), Err(memcore::Error::NotInHistory { .. }));
        anyhow::Error::from(error).context(if is_deleted {
            "the sessions are deleted, but their text stays in the database file until the next history search or import"
        } else {
            "no session was deleted"
        })
    })?;
    let turns: usize = erased.iter().map(|session| session.turns).sum();
    context.print_report(
        &json!({"deleted": erased.iter().map(|session| session.id).collect::<Vec<_>>(), "turns": turns}),
        || format!("Erased {} with {}.", format_count(erased.len(), "session"), format_count(turns, "turn")),
    )?;
    super::backup::warn_about_backups(context);
    Ok(())
}

fn report_policy(context: &CommandContext, project: &Project) -> anyhow::Result<()> {
    let (off, shared) = (project.history.is_off(), project.history.shared);
    context.print_report(&json!({"project": project.id, "off": off, "shared": shared}), || {
        let recording = if off { "No new history is kept" } else { "History is kept" };
        let sharing = if shared {
            "Agents can read each other's sessions"
        } else {
            "Each agent reads only its own sessions"
        };
        format!("{recording} in project {}. {sharing}.", escape_line(&project.name))
    })
}

fn format_turn_heading(turn: &Turn) -> String {
    let origin = memcli::format_session_source(turn.host.as_ref(), turn.source.as_ref());
    let metadata = format!("{}, {origin}", format_local_time(turn.time));
    format!(
        "{}  {}  {}",
        style(turn.id).cyan(),
        style(escape_line(&turn.speaker)).bold(),
        style(metadata).dim()
    )
}

fn format_hit_row(hit: &HistoryHit) -> String {
    let weak = if hit.weak { "  [weak]" } else { "" };
    format!(
        "{}{}\n{}",
        format_turn_heading(&hit.turn),
        style(weak).yellow(),
        format::indent_text(&escape_line(&hit.snippet))
    )
}

fn format_session_row(session: &Session) -> String {
    let origin = memcli::format_session_source(session.host.as_ref(), session.source.as_ref());
    let metadata = format!(
        "{}  {origin:<9} {:>9}",
        format_local_time(session.ended),
        format_count(session.turns, "turn")
    );
    let withdrawn = if session.withdrawn { "[withdrawn by an agent] " } else { "" };
    format!(
        "{}  {}  {}{}\n",
        style(session.id).cyan(),
        style(metadata).dim(),
        style(withdrawn).yellow(),
        escape_line(&session.opening)
    )
}
