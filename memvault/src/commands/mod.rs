//! Subcommand definitions and dispatch.
//!
//! Each command has a file of its name, and an entry in `COMMAND_GROUPS` in `help.rs`. The `*_args` and
//! `*_report` files hold the flags and the output that several commands share.

mod add;
mod backup;
mod block;
mod check;
mod config;
mod context;
mod delete;
mod edit;
mod enrich;
mod export;
mod extract;
mod field_args;
mod filter_args;
mod group;
mod history;
mod import;
mod list;
mod model;
mod r#move;
mod project;
mod restore;
mod review;
mod search;
mod search_report;
mod session;
mod show;
mod status;
mod supersede;
mod sync;
mod write_report;

use std::process::ExitCode;

pub use self::group::format_binding;
pub use self::review::format_pending_change;
use crate::context::CommandContext;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Remember something
    Add(add::AddArgs),
    /// Find memories by keyword and semantic search
    Search(search::SearchArgs),
    /// List memories, newest first
    List(list::ListArgs),
    /// Show a memory in full, with its origin and versions
    Show(show::ShowArgs),
    /// Show the context that an agent would receive at session start or for a prompt
    Context(context::ContextArgs),
    /// Change a memory in place
    Edit(edit::EditArgs),
    /// Replace a memory that is no longer true
    Supersede(supersede::SupersedeArgs),
    /// Take a memory out of recall, or erase it
    Delete(delete::DeleteArgs),
    /// Restore a memory, or an earlier version of it
    Restore(restore::RestoreArgs),
    /// Move a memory to another space
    Move(r#move::MoveArgs),
    /// Review conflicts, quarantined text and pending rule changes
    Review(review::ReviewArgs),
    /// See and curate the vault in your browser
    Ui(crate::ui::UiArgs),
    /// Show the vault, this project and the model
    Status,
    /// Verify the databases and the indexes; exit 1 if something is wrong
    Check(check::CheckArgs),
    /// Create, list or restore backups, also while agents are running
    #[command(subcommand)]
    Backup(backup::BackupCommand),
    /// Show or change your settings, and show the directories in use
    Config(config::ConfigArgs),
    /// Import Markdown, agents' own memory, other tools' stores or JSON lines
    Import(import::ImportArgs),
    /// Print this project's and your personal memories as JSON lines
    Export,
    /// Offer candidate memories from a file or from history, and store the chosen ones
    Extract(extract::ExtractArgs),
    /// List memories that need a kind, a summary or a translation, and have an agent supply them
    Enrich(enrich::EnrichArgs),
    /// Save, list and load session logs
    #[command(subcommand)]
    Session(session::SessionCommand),
    /// Create, list or delete blocks
    #[command(subcommand)]
    Block(block::BlockCommand),
    /// Import, search and read past sessions
    #[command(subcommand)]
    History(history::HistoryCommand),
    /// Fetch or change the model for semantic search
    #[command(subcommand)]
    Model(model::ModelCommand),
    /// List, link, limit or forget projects
    #[command(subcommand)]
    Project(project::ProjectCommand),
    /// Share memories between projects, in named groups
    #[command(subcommand)]
    Group(group::GroupCommand),
    /// Share this project's memories with a team through git, or your own between your machines
    Sync(sync::SyncArgs),
    Completions(memcli::Completions),
}

impl Command {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<ExitCode> {
        // A failure is harmless, since each read resolves the project anyway. Repairs start from an untouched vault.
        if !matches!(self, Self::Check(_) | Self::Backup(_) | Self::Completions(_))
            && let Some(workspace) = &context.scope.get_launch().workspace
        {
            _ = context.get_vault().record_workspace(workspace);
        }
        match self {
            Self::Add(command) => command.run(context),
            Self::Search(command) => command.run(context),
            Self::List(command) => command.run(context),
            Self::Show(command) => command.run(context),
            Self::Context(command) => command.run(context),
            Self::Edit(command) => command.run(context),
            Self::Supersede(command) => command.run(context),
            Self::Delete(command) => command.run(context),
            Self::Restore(command) => command.run(context),
            Self::Move(command) => command.run(context),
            Self::Review(command) => command.run(context),
            Self::Ui(command) => command.run(context),
            Self::Status => status::run(context),
            Self::Check(command) => return command.run(context),
            Self::Backup(command) => command.run(context),
            Self::Config(command) => command.run(context),
            Self::Import(command) => return command.run(context),
            Self::Export => export::run(context),
            Self::Extract(command) => command.run(context),
            Self::Enrich(command) => command.run(context),
            Self::Session(command) => command.run(context),
            Self::Block(command) => command.run(context),
            Self::History(command) => return command.run(context),
            Self::Model(command) => command.run(context),
            Self::Project(command) => command.run(context),
            Self::Group(command) => command.run(context),
            Self::Sync(command) => command.run(context),
            Self::Completions(command) => command.print_script::<crate::Cli>(),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
