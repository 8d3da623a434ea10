//! Records the workspace and imports team memory at session start, and notifies the user.

use std::time::Duration;

use memcore::{AutoImportOutcome, Scope};

/// Leaves most of the hook's deadline for the last batch and the packet.
const IMPORT_TIMEOUT: Duration = Duration::from_millis(250);

/// Returns the notices for the user. Errors are not propagated, so the session still gets its packet.
pub fn run_auto_import(scope: &Scope) -> Option<String> {
    // If the vault is read-only, each read resolves the same project again.
    _ = scope.get_vault().record_workspace(scope.get_launch().workspace.as_ref()?);
    let suggestion = scope.find_link_suggestion().ok().flatten().map(|suggestion| suggestion.to_string());
    let notices = suggestion.into_iter().chain(import_team_memory(scope));
    notices.map(|notice| format!("Memvault: {notice}.")).reduce(|first, second| format!("{first} {second}"))
}

fn import_team_memory(scope: &Scope) -> Option<String> {
    let notice = match scope.import_repository_changes(IMPORT_TIMEOUT) {
        Ok(AutoImportOutcome::NotEnabled) => {
            "this repository has team memory; run `memvault sync init` to have it imported".to_owned()
        }
        Ok(AutoImportOutcome::Imported(report)) if !report.problems.is_empty() => {
            "some team memory cannot be read; `memvault sync status` names the files".to_owned()
        }
        Ok(AutoImportOutcome::Imported(report)) if report.unfinished => {
            "there is more team memory than a session's start can import; run `memvault sync import`"
                .to_owned()
        }
        Ok(AutoImportOutcome::Imported(report)) if !report.changes.is_empty() => format!(
            "imported {} to team memory; `memvault sync undo` reverts it",
            memcli::format_count(report.changes.len(), "change")
        ),
        Ok(_) | Err(memcore::Error::ProjectAccessDenied { .. }) => return None,
        Err(_) => "team memory was not imported; `memvault sync status` says why".to_owned(),
    };
    Some(notice)
}
