//! Error messages, hints and exit statuses.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use console::style;
use memcore::{Error, ModelError, Status};

/// A usage error that the argument parser cannot detect. The exit status is 2.
#[derive(Debug)]
pub struct UsageError(pub String);

impl Display for UsageError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// Converts `result` to an exit status and prints any error with its hint. A broken pipe counts as success.
pub fn report_exit_status(result: anyhow::Result<ExitCode>) -> ExitCode {
    let error = match result {
        Ok(code) => return code,
        Err(error) => error,
    };
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    print_error(&error);
    if let Some(hint) = get_error_hint(&error) {
        print_labeled_message(style("hint:").cyan().bold(), hint);
    }
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
}

/// Suppresses redb's panic messages for corrupt pages. memcore converts those panics to errors.
pub(crate) fn hide_database_panics() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        let previous_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !panic.location().is_some_and(|location| location.file().contains("redb-")) {
                previous_hook(panic);
            }
        }));
    });
}

/// Prints `error` to standard error.
pub fn print_error(error: &anyhow::Error) {
    print_labeled_message(style("error:").red().bold(), format_error(error));
}

/// Prints `message` as a note to standard error.
pub fn print_note(message: impl Display) {
    print_labeled_message(style("note:").yellow().bold(), message);
}

fn print_labeled_message(label: console::StyledObject<&str>, message: impl Display) {
    // A failure to write to standard error cannot be reported.
    let _ = writeln!(io::stderr(), "{} {message}", label.for_stderr());
}

/// Formats `error` with its causes, redacted and escaped because it may quote user input.
pub fn format_error(error: &anyhow::Error) -> String {
    memtext::escape_multiline(&memtext::redact_secrets(&format!("{error:#}")))
}

/// Returns advice on how to resolve `error`, if there is any.
pub fn get_error_hint(error: &anyhow::Error) -> Option<&'static str> {
    if let Some(ModelError::Download { .. }) = error.downcast_ref() {
        return Some(
            "check the connection, HTTPS_PROXY and HF_ENDPOINT; keyword search works without the model",
        );
    }
    Some(match error.downcast_ref()? {
        Error::InvalidId { .. } => "`memvault list` and `memvault search` show ids",
        Error::NotFound { .. } => {
            "only this project's and personal memories are found here; see `memvault list`"
        }
        Error::NotInHistory { .. } => "`memvault history list` shows this project's sessions",
        Error::NoSuchVersion { .. } => "`memvault show ID` lists its versions",
        Error::NotActive { status: Status::Quarantined, .. } => {
            "the user can inspect it with `memvault review`"
        }
        Error::NotActive { successor: None, .. } => "`memvault restore ID` brings it back",
        Error::NotActive { .. } => "change its successor, or bring it back with `memvault restore ID`",
        Error::NoPendingReview { .. } => "`memvault review` lists the pending items",
        Error::NotARule => "make it a rule with `--always`",
        Error::TooLarge { field: "tag" | "block" | "audience", .. } => return None,
        Error::TooLarge { .. } => {
            "split it into several memories, or keep it in a file and remember the path"
        }
        Error::NoProject => "run this in a project directory, or pass `--workspace DIR`",
        Error::NoSuchProject { .. } | Error::AmbiguousProject { .. } => {
            "`memvault project list` shows their ids"
        }
        Error::ProjectAccessDenied { .. } => "`memvault project list` shows which hosts are allowed",
        Error::NoSuchGroup { .. } => "`memvault group list` shows the groups, and `group create` makes one",
        Error::GroupNotEmpty { .. } => "`memvault group show NAME` lists them; delete or move them first",
        Error::SyncDirectoryNotFound { .. } | Error::SyncNotEnabled { .. } => {
            "run `memvault sync init` first, with the same `--via` if you gave one"
        }
        Error::InsideProject { .. } => {
            "give `--via` a directory or private repository that no agent works in"
        }
        Error::SyncedFile(_) => "repair the file, or restore it from git; nothing was exported",
        Error::ModelUnavailable(_) => "run `memvault model fetch`, or search by keyword",
        Error::LockTimeout => "nothing was changed; end any Memvault process that is stopped, then try again",
        Error::NewerFormat { .. } => "upgrade Memvault, then try again; the vault was left as it is",
        Error::Corrupted(_) => {
            "`memvault backup restore` replaces it with a backup, and keeps the damaged file"
        }
        Error::LockProtocolMismatch => {
            "restart your agents, so that all of them run the release that is installed"
        }
        Error::NotAVault { .. } => "set `--vault` or MEMVAULT_HOME to a dedicated directory",
        Error::NotABackup { .. } => "`memvault backup list` shows the backups",
        Error::InvalidBackup { source, .. } if matches!(**source, Error::NewerFormat { .. }) => {
            "upgrade Memvault, then try again; the vault was left as it is"
        }
        Error::InvalidBackup { .. } => {
            "the vault was left as it is; `memvault backup list` shows other backups"
        }
        Error::InsideVault { .. } | Error::DestinationNotEmpty { .. } => {
            "pass a new directory outside the vault, or omit it to create one beside the vault"
        }
        Error::Store(_) | Error::File { .. } => {
            "check the free disk space and the permissions of the vault directory"
        }
        Error::Index(_) => "`memvault check --repair` rebuilds it",
        _ => return None,
    })
}

/// Prints `value` as one line of JSON. Also escapes the control characters that JSON allows unescaped.
pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    let mut line = String::new();
    for character in serde_json::to_string(value)?.chars() {
        if character.is_control() {
            line += &format!("\\u{:04x}", character as u32)
        } else {
            line.push(character)
        }
    }
    Ok(writeln!(io::stdout(), "{line}")?)
}

/// Formats `count` with the singular or plural of `noun`: `1 memory`, `2 memories`, `3 rules`.
pub fn format_count(count: usize, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}
