//! `backup create`, `list` and `restore`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use memcli::{format_count, print_note};
use memcore::BackupSummary;
use memtext::escape_line;
use serde_json::json;

use crate::context::CommandContext;

/// The name suffix of the backup that a restore makes of the replaced vault.
const REPLACED_SUFFIX: &str = "-replaced";

#[derive(clap::Subcommand)]
pub enum BackupCommand {
    /// Copy memories, history, receipts and settings to a directory, and verify the copy
    Create {
        /// A new or empty directory [default: a timestamped one beside the vault]
        dir: Option<PathBuf>,
    },
    /// List the backups that are beside the vault, oldest first
    List,
    /// Verify and restore a backup, keeping later restrictions. The replaced vault is kept as a backup
    Restore {
        /// Its directory, or its name in the list [default: the latest that `create` made there]
        backup: Option<PathBuf>,
    },
}

impl BackupCommand {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        match self {
            Self::Create { dir: directory } => {
                let directory = directory.map_or_else(|| build_backup_path(context, ""), Ok)?;
                let summary = context.get_vault().create_backup(&directory)?;
                // A vault on a full or read-only disk can still be backed up.
                if let Err(error) = memcli::record_location(
                    context.get_vault(),
                    memcli::LocationKind::Backup,
                    &directory,
                    None,
                ) {
                    print_note(format_args!(
                        "a later purge may not name this backup: {}",
                        memcli::format_error(&error)
                    ));
                }
                let BackupSummary { memories, turns, .. } = summary;
                context.print_report(
                    &json!({"path": directory.to_string_lossy(), "memories": memories, "turns": turns}),
                    || format!("Backed up {} to {}.", format_summary(summary), format_path(&directory)),
                )
            }
            Self::List => {
                let backups = list_backups(context)?;
                let paths: Vec<_> = backups.iter().map(|directory| directory.to_string_lossy()).collect();
                context.print_report(&json!({"backups": paths}), || match &backups[..] {
                    [] => "There is no backup beside the vault. `memvault backup create` makes one.".into(),
                    backups => backups.iter().map(|directory| format_path(directory) + "\n").collect(),
                })
            }
            Self::Restore { backup } => restore_backup(context, &resolve_backup(context, backup)?),
        }
    }
}

fn restore_backup(context: &CommandContext, backup: &Path) -> anyhow::Result<()> {
    let restored =
        context.get_vault().restore_backup(backup, &build_backup_path(context, REPLACED_SUFFIX)?)?;
    context.print_report(&restored, || {
        let replaced_notes = restored
            .replaced
            .iter()
            .map(|directory| format!("\nWhat it replaced is in {}.", format_path(directory)));
        format!(
            "Restored {} from {}.{}",
            format_summary(restored.summary),
            format_path(backup),
            String::from_iter(replaced_notes)
        )
    })?;
    if restored.restrictions_lost {
        print_note(
            "the replaced vault was damaged, so any later `project off`, `project hosts`, `history off` or `history delete` may be undone; repeat those commands",
        );
    }
    if !restored.unpurged.is_empty() {
        let ids: Vec<_> = restored.unpurged.iter().map(ToString::to_string).collect();
        print_note(format_args!(
            "these were purged after the backup was made, and are back: {}",
            ids.join(", ")
        ));
    }
    Ok(())
}

fn resolve_backup(context: &CommandContext, requested: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    let mut latest_first = list_backups(context)?.into_iter().rev();
    match requested {
        Some(path) => {
            Ok(latest_first.find(|directory| !path.exists() && directory.ends_with(&path)).unwrap_or(path))
        }
        None => latest_first
            .find(|directory| !directory.to_string_lossy().ends_with(REPLACED_SUFFIX))
            .context("there is no backup beside the vault; pass the directory of one"),
    }
}

fn list_backups(context: &CommandContext) -> anyhow::Result<Vec<PathBuf>> {
    let entries = context.directories.get_backups_directory()?.read_dir().into_iter().flatten().flatten();
    let is_complete = |directory: &PathBuf| directory.join("vault.redb").is_file();
    let mut backups: Vec<_> = entries.map(|entry| entry.path()).filter(is_complete).collect();
    backups.sort();
    Ok(backups)
}

/// Returns a timestamped backup path. UTC keeps the names in chronological order across time zones.
fn build_backup_path(context: &CommandContext, suffix: &str) -> anyhow::Result<PathBuf> {
    let now = context.get_vault().get_current_time();
    let name = format!("{}-{:03}{suffix}", now.strftime("%Y-%m-%d-%H%M%S"), now.subsec_millisecond());
    Ok(context.directories.get_backups_directory()?.join(name))
}

/// Warns, after an erasure, that existing backups are unchanged.
pub fn warn_about_backups(context: &CommandContext) {
    let has_entries =
        |directory: &PathBuf| directory.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    if let Some(directory) = context.directories.get_backups_directory().ok().filter(has_entries) {
        print_note(format_args!(
            "the backups in {} are unchanged, and may still hold it",
            format_path(&directory)
        ));
    }
}

fn format_summary(BackupSummary { memories, turns, .. }: BackupSummary) -> String {
    format!("{} and {} of history", format_count(memories, "memory"), format_count(turns, "turn"))
}

fn format_path(directory: &Path) -> String {
    escape_line(&directory.to_string_lossy())
}
