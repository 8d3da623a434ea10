//! `sync`: exchanges memories as files, in the project's repository or in a private directory.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use console::style;
use memcli::{LocationKind, UsageError, format_count};
use memcore::{Error, Space, SyncReport, SyncSpace, SyncTarget};
use memtext::escape_line;
use serde::Serialize;
use serde_json::json;

use crate::context::{CommandContext, prompt_confirmation};
use crate::destination::Destination;
use crate::format;

#[derive(clap::Args)]
pub struct SyncArgs {
    /// Without one: import, then export
    #[command(subcommand)]
    step: Option<SyncCommand>,
    /// Show what would happen, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// Export without asking first
    #[arg(long, short, global = true)]
    yes: bool,
    /// Use this private directory or repository instead of the project's
    #[arg(long, global = true, value_name = "DIR")]
    via: Option<PathBuf>,
    /// With --via: project, personal or group:NAME [default: for init the first two, else all set up]
    #[arg(long = "space", global = true, value_name = "SPACE", value_delimiter = ',', value_parser = parse_sync_space)]
    spaces: Vec<SyncSpace>,
}

#[derive(clap::Subcommand)]
enum SyncCommand {
    /// Opt in: create .memvault/, or agree to import the one that came with a clone
    Init {
        /// Your name in the changes that you make [default: git's user.name]
        #[arg(long)]
        name: Option<String>,
        /// With --via: use this existing subdirectory of DIR for the project
        #[arg(long, value_name = "SUBDIRECTORY")]
        join: Option<String>,
    },
    /// Show pending changes in each direction, and check every file
    Status,
    /// Import others' changes
    Import,
    /// Export local changes
    Export,
    /// Delete the exported copy of a memory that is now local or in another space, and keep yours
    Withdraw { id: String },
    /// Undo the last import
    Undo,
}

#[derive(Default, Serialize)]
struct TargetReport {
    dir: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    incoming: Option<SyncReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outgoing: Option<SyncReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    undone: Option<Vec<memcore::Id>>,
}

impl SyncArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let mut reports = Vec::new();
        let targets = self.resolve_targets(context)?;
        if let Some(SyncCommand::Withdraw { id }) = &self.step {
            self.withdraw_copies(context, id.parse()?)?;
        }
        for (sync_space, mut target) in targets {
            if let Some(SyncCommand::Init { name, join: Some(subdirectory) }) = &self.step
                && sync_space == SyncSpace::Project
            {
                target = self.join_directory(&target, subdirectory, name.as_deref())?;
            }
            let mut report =
                TargetReport { dir: target.get_directory().to_owned(), ..TargetReport::default() };
            if !self.dry_run && target.is_enabled()? {
                let project = context.scope.get_project()?.filter(|_| sync_space == SyncSpace::Project);
                let project_id = project.map(|project| project.id);
                memcli::record_location(
                    context.get_vault(),
                    LocationKind::Sync,
                    target.get_directory(),
                    project_id,
                )?;
            }
            match &self.step {
                Some(SyncCommand::Init { name, .. }) => {
                    self.initialize_target(context, &target, name.clone())?
                }
                Some(SyncCommand::Undo) => report.undone = Some(self.undo_import(context, &target)?),
                _ => self.exchange_changes(context, &target, &mut report)?,
            }
            reports.push(report);
        }
        context.print_report(&json!({"folders": reports}), String::new)?;
        let sync_report = reports.iter().flat_map(|report| report.incoming.iter().chain(&report.outgoing));
        let problems: Vec<String> =
            sync_report.flat_map(|direction| &direction.problems).map(ToString::to_string).collect();
        anyhow::ensure!(
            problems.is_empty(),
            "nothing is exported until these files are put back from git, removed or excluded:\n{}",
            problems.join("\n")
        );
        Ok(())
    }

    fn resolve_targets(&self, context: &CommandContext) -> anyhow::Result<Vec<(SyncSpace, SyncTarget)>> {
        let Some(directory) = &self.via else {
            if self.spaces.iter().any(|space| *space != SyncSpace::Project) {
                return Err(UsageError(
                    "only a project's memories enter its repository; add --via DIR".into(),
                )
                .into());
            }
            return Ok(vec![(SyncSpace::Project, context.scope.open_repository_sync()?)]);
        };
        let is_init = matches!(self.step, Some(SyncCommand::Init { .. }));
        let mut spaces = self.spaces.clone();
        if spaces.is_empty() {
            spaces.extend(context.scope.get_launch().workspace.as_ref().map(|_| SyncSpace::Project));
            spaces.push(SyncSpace::Personal);
            let groups = context.get_vault().list_groups()?.into_iter().filter(|_| !is_init);
            spaces.extend(groups.map(|group| SyncSpace::Group(group.name)));
        }
        let mut targets = Vec::new();
        for space in spaces {
            let target = context.scope.open_private_sync(directory, space.clone())?;
            if is_init || !self.spaces.is_empty() || target.is_enabled()? {
                targets.push((space, target));
            } else if space == SyncSpace::Project {
                memcli::print_note(format_args!(
                    "this project is not synced through {0}; `memvault sync init --via {0}` sets that up",
                    format_path(directory)
                ));
            }
        }
        anyhow::ensure!(!targets.is_empty(), Error::SyncNotEnabled { directory: directory.clone() });
        Ok(targets)
    }

    fn initialize_target(
        &self,
        context: &CommandContext,
        target: &SyncTarget,
        name: Option<String>,
    ) -> anyhow::Result<()> {
        let directory = format_path(target.get_directory());
        if self.dry_run {
            return print_progress(context, &format!("This vault would sync with {directory}."));
        }
        target.enable_sync(name.or_else(|| read_git_user_name(context)).as_deref())?;
        let via =
            self.via.as_deref().map_or_default(|directory| format!(" --via {}", format_path(directory)));
        for subdirectory in target.list_similar_directories()? {
            memcli::print_note(format_args!(
                "{subdirectory} has this project's name and is kept separate; if it is this project, run \
                 `memvault sync init{via} --join {subdirectory}`"
            ));
        }
        print_progress(
            context,
            &format!("This vault now syncs with {directory}. Next, run `memvault sync{via}`."),
        )
    }

    fn join_directory(
        &self,
        target: &SyncTarget,
        subdirectory: &str,
        author: Option<&str>,
    ) -> anyhow::Result<SyncTarget> {
        if self.via.is_none() || self.dry_run {
            return Err(UsageError("--join requires --via DIR, and has no dry run".into()).into());
        }
        target.join_directory(subdirectory, author)?.with_context(|| {
            format!(
                "--join {} names no project subdirectory, or one that another project uses",
                escape_line(subdirectory)
            )
        })
    }

    /// Stages the deletion of the exported copies of `id`. The subsequent export lists and writes it.
    fn withdraw_copies(&self, context: &CommandContext, id: memcore::Id) -> anyhow::Result<()> {
        if self.dry_run {
            return Err(
                UsageError("withdraw has no dry run; it lists the deletion and asks first".into()).into()
            );
        }
        anyhow::ensure!(
            !context.scope.withdraw_shared_copies(id)?.is_empty(),
            "memory {id} has no exported copy that is cut off from it; if it still syncs, `memvault delete {id}` \
             and `memvault sync` remove it everywhere"
        );
        Ok(())
    }

    fn undo_import(&self, context: &CommandContext, target: &SyncTarget) -> anyhow::Result<Vec<memcore::Id>> {
        if self.dry_run {
            return Err(UsageError(
                "undo has no dry run; `memvault restore` brings back what it removes".into(),
            )
            .into());
        }
        let ids = target.undo_import()?;
        let rows = ids.iter().map(|id| {
            Ok(format::format_row(
                &context.scope.get_memory(*id)?,
                false,
                context.get_vault().get_current_time(),
            ) + "\n")
        });
        let rows: String = rows.collect::<anyhow::Result<_>>()?;
        print_progress(
            context,
            &format!("Took back the import of {}.\n{rows}", format_count(ids.len(), "memory")),
        )?;
        Ok(ids)
    }

    fn exchange_changes(
        &self,
        context: &CommandContext,
        target: &SyncTarget,
        report: &mut TargetReport,
    ) -> anyhow::Result<()> {
        let is_preview = self.dry_run || matches!(self.step, Some(SyncCommand::Status));
        let directory = format_path(target.get_directory());
        if !matches!(self.step, Some(SyncCommand::Export | SyncCommand::Withdraw { .. })) {
            let (heading, sync_report) = if is_preview {
                ("To import from", target.list_incoming_changes()?)
            } else {
                // Check first, so that the model is not downloaded for an import that will be refused.
                if target.is_enabled()? {
                    context.get_scope_with_model()?;
                }
                ("Imported from", target.import_new_changes()?)
            };
            print_progress(
                context,
                &(format_changes(&format!("{heading} {directory}"), &sync_report)
                    + &format_exclusions(&sync_report)),
            )?;
            let is_valid = report.incoming.insert(sync_report).problems.is_empty();
            if !is_preview {
                finish_import(context)?;
            }
            if !is_valid || matches!(self.step, Some(SyncCommand::Import)) {
                return Ok(());
            }
        }

        let sync_report = report.outgoing.insert(target.list_outgoing_changes()?);
        let change_list = format_changes(&format!("To export to {directory}"), sync_report);
        print_progress(context, &change_list)?;
        if is_preview || !sync_report.problems.is_empty() {
            return Ok(());
        }
        if !self.yes && !sync_report.changes.is_empty() {
            let question =
                format!("{}Git does not forget. Export this?", if context.json { &change_list } else { "" });
            anyhow::ensure!(
                prompt_confirmation(&question)?,
                "nothing was exported; --yes skips the question"
            );
        }
        match target.export_changes(sync_report)? {
            0 => Ok(()),
            count => print_progress(
                context,
                &format!("Wrote {}. Commit the directory to share it.", format_count(count, "file")),
            ),
        }
    }
}

fn finish_import(context: &CommandContext) -> anyhow::Result<()> {
    context.run_maintenance();
    let pending_count = context.scope.get_counts()?.review;
    if pending_count > 0 {
        memcli::print_note(format_args!("{pending_count} waiting for you in `memvault review`"));
    }
    Ok(())
}

/// Prints `text` immediately, unless `--json` is set, because a confirmation prompt may follow.
fn print_progress(context: &CommandContext, text: &str) -> anyhow::Result<()> {
    if context.json { Ok(()) } else { format::print_text(text) }
}

/// Formats the changes with their full text, since the user confirms publishing it.
fn format_changes(heading: &str, sync_report: &SyncReport) -> String {
    let count = if sync_report.changes.is_empty() {
        "nothing".into()
    } else {
        format_count(sync_report.changes.len(), "change")
    };
    let mut text = format!("{}: {count}\n", style(heading).bold());
    for change in &sync_report.changes {
        let rule = if change.rule { " rule" } else { "" };
        let attribution =
            change.author.as_ref().map_or_default(|author| format!(", by {}", escape_line(author)));
        let _ = writeln!(text, "{}  {}{rule}{attribution}", style(change.id).cyan(), change.action);
        text.extend(change.text.as_deref().map(format::indent_text));
        for (name, value) in &change.details {
            let _ = write!(text, "{}", style(format::indent_text(&format!("{name}: {value}"))).dim());
        }
    }
    text
}

fn format_exclusions(sync_report: &SyncReport) -> String {
    let line = |excluded: &memcore::Exclusion| {
        format!("{}  excluded: {}\n", style(excluded.id).cyan(), escape_line(&excluded.reason))
    };
    sync_report.excluded.iter().map(line).collect()
}

fn format_path(directory: &Path) -> String {
    escape_line(&directory.to_string_lossy())
}

/// Returns `user.name` from `git config`, which resolves includes and conditional sections.
fn read_git_user_name(context: &CommandContext) -> Option<String> {
    let directory = context
        .scope
        .get_launch()
        .workspace
        .as_ref()
        .map_or(Path::new("."), |workspace| workspace.get_directory());
    let output = Command::new("git").args(["config", "user.name"]).current_dir(directory).output().ok()?;
    String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
}

fn parse_sync_space(text: &str) -> anyhow::Result<SyncSpace> {
    match text.parse() {
        Ok(Destination::Space(Space::Project)) => Ok(SyncSpace::Project),
        Ok(Destination::Space(Space::Personal)) => Ok(SyncSpace::Personal),
        Ok(Destination::Group(name)) => Ok(SyncSpace::Group(name)),
        _ => anyhow::bail!("choose from project, personal and group:NAME"),
    }
}
