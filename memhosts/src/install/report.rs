//! The user-facing report of an install or uninstall.

use std::fmt;
use std::path::PathBuf;

use crate::browser::RegistryKey;
use crate::config::{FileChange, FileError};

/// What an install or uninstall did to one host.
#[derive(Debug)]
#[non_exhaustive]
pub struct InstallReport {
    /// The host's id.
    pub host: String,
    /// The files that changed.
    pub changes: Vec<FileChange>,
    /// The errors for files that could not be changed.
    pub errors: Vec<FileError>,
    /// Memvault programs that the host could use but that were not found.
    pub missing: Vec<&'static str>,
    /// Instructions for trusting the hooks, if the host skips them until then.
    pub trust_needed: Option<String>,
    /// An additional message for the user.
    pub note: Option<String>,
    /// Generated directories, whose files are not listed individually.
    pub(super) extension_directories: Vec<PathBuf>,
    /// The keys in the Windows registry that changed.
    pub(super) registry_keys: Vec<RegistryKey>,
    pub(super) is_install: bool,
    pub(super) is_preview: bool,
    pub(super) is_web: bool,
    pub(super) can_inject: bool,
}

impl InstallReport {
    /// Returns the changes outside the extension's source directories.
    pub fn iter_config_changes(&self) -> impl Iterator<Item = &FileChange> {
        self.changes.iter().filter(|change| {
            !self.extension_directories.iter().any(|directory| change.path.starts_with(directory))
        })
    }

    /// Returns short labels for the outcome, such as `configured` and `restart needed`.
    pub fn list_states(&self) -> Vec<&'static str> {
        let changed = !self.changes.is_empty() || !self.registry_keys.is_empty();
        let outcome = match (self.is_install, changed) {
            _ if !self.errors.is_empty() || !self.missing.is_empty() => "incomplete",
            (_, true) if self.is_preview => "would change",
            (true, _) => "configured",
            (false, true) => "removed",
            (false, false) => "not installed",
        };
        let states = [
            (true, outcome),
            (changed && !self.is_preview && !self.is_web, "restart needed"),
            (self.trust_needed.is_some(), "trust needed"),
            (self.is_install && !self.can_inject && !self.is_web, "no hook (MCP and rules instead)"),
        ];
        states.into_iter().filter_map(|(applies, state)| applies.then_some(state)).collect()
    }
}

impl fmt::Display for InstallReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.host, self.list_states().join(", "))?;
        let action = match (self.is_install, self.is_preview) {
            (true, true) => "would write",
            (true, false) => "wrote",
            (false, true) => "would remove",
            (false, false) => "removed",
        };
        for directory in &self.extension_directories {
            if self.changes.iter().any(|change| change.path.starts_with(directory)) {
                write!(f, "\n  {action} the extension in {}", directory.display())?;
            }
        }
        for key in &self.registry_keys {
            write!(f, "\n  {action} {}", key.name)?;
        }
        for change in self.iter_config_changes().filter(|_| !self.is_preview) {
            write!(f, "\n  {} {}", change.get_change_kind(), change.path.display())?;
        }
        for error in &self.errors {
            write!(f, "\n  skipped {error}")?;
        }
        for program in &self.missing {
            write!(f, "\n  {program} was not found, so it is not registered; install it and run this again")?;
        }
        if let Some(instructions) = &self.trust_needed {
            write!(f, "\n  the hooks are skipped until you trust them: {instructions}")?;
        }
        self.note.iter().try_for_each(|note| write!(f, "\n  {note}"))
    }
}
