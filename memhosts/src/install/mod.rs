//! Attaches and detaches hosts. An install also repairs an existing installation.

mod edits;
mod extension;
mod manifest;
mod report;

use std::path::{Path, PathBuf};

use self::manifest::{InstallManifest, OriginalFileState};
pub use self::report::InstallReport;
use crate::command_line::ProgramCommands;
use crate::config::{self, ConfigEdit, FileChange, FileError};
use crate::environment::HostEnvironment;
use crate::host::Host;
use crate::registry::{Registry, RegistryError};
use crate::{servers, trust};

/// Attaches or repairs exactly one host, and touches no other host's files.
///
/// `models` is the model directory, if not the default. The report's `Display` is a few plain lines.
pub fn repair_host(
    host: &str,
    environment: &HostEnvironment,
    vault: &Path,
    models: Option<&Path>,
) -> Result<InstallReport, RegistryError> {
    let host = Registry::load(vault)?.get_host(host)?;
    if host.is_web() {
        return Err(RegistryError::RequiresBrowserInstall { id: host.id });
    }
    Ok(InstallPlan::for_install(
        &host,
        environment,
        &ProgramCommands::find_programs(environment, vault, models),
    )
    .apply_changes())
}

/// The changes that would attach or detach one host. Making a plan writes nothing.
#[derive(Debug)]
pub struct InstallPlan<'a> {
    host: &'a Host,
    environment: &'a HostEnvironment,
    vault: PathBuf,
    /// The original state is `None` for an uninstall, and for a repair of a file already in the manifest.
    steps: Vec<(FileChange, Option<OriginalFileState>)>,
    /// The file to whose allowlist Memvault's tools are added.
    allowlist_file: Option<PathBuf>,
    /// The script that a browser starts.
    launcher: Option<PathBuf>,
    report: InstallReport,
}

impl<'a> InstallPlan<'a> {
    /// Plans to register the programs in `commands`.
    pub fn for_install(host: &'a Host, environment: &'a HostEnvironment, commands: &ProgramCommands) -> Self {
        let mut plan = Self::new(host, environment, &commands.vault, true);
        let programs = [
            ("memhooks", host.hooks.is_some(), &commands.memhooks),
            ("memmcp", host.mcp.is_some(), &commands.memmcp),
        ];
        plan.report.missing = programs
            .iter()
            .filter(|(_, used, path)| *used && path.is_none())
            .map(|program| program.0)
            .collect();
        let (manifest, has_server) = (
            InstallManifest::load_manifest(&commands.vault),
            servers::find_registered_server(host, environment, None).is_some(),
        );
        for (path, mut edits) in edits::build_host_edits(host, environment, commands) {
            let text = config::read_text(&path).ok().flatten().unwrap_or_default();
            // If the allowlist entry is missing after the first install, the user removed it.
            let is_repair = has_server && !text.is_empty() && manifest.files.contains_key(&path);
            edits.retain(|edit| {
                !is_allowlist_entry(edit)
                    || !(is_repair || contains_any_edit(&path, &text, std::slice::from_ref(edit)))
            });
            if edits.iter().any(is_allowlist_entry) {
                plan.allowlist_file = Some(path.clone());
            }
            plan.add_step(build_install_step(path, &edits));
        }
        plan
    }

    /// Plans to remove everything that any install of this host wrote.
    pub fn for_uninstall(host: &'a Host, environment: &'a HostEnvironment, vault: &Path) -> Self {
        let mut plan = Self::new(host, environment, vault, false);
        let manifest = InstallManifest::load_manifest(vault);
        let placeholders = ProgramCommands {
            memhooks: Some("memhooks".into()),
            memmcp: Some("memmcp".into()),
            vault: vault.into(),
            models: None,
        };
        for (path, edits) in edits::build_host_edits(host, environment, &placeholders).into_iter().rev() {
            plan.add_step(build_uninstall_step(path, &edits, &manifest).map(|change| (change, None)));
        }
        plan.remove_extension();
        plan
    }

    fn new(host: &'a Host, environment: &'a HostEnvironment, vault: &Path, is_install: bool) -> Self {
        let report = InstallReport {
            host: host.id.clone(),
            is_install,
            extension_directories: Vec::new(),
            registry_keys: Vec::new(),
            is_web: host.is_web(),
            is_preview: false,
            changes: Vec::new(),
            errors: Vec::new(),
            missing: Vec::new(),
            trust_needed: None,
            can_inject: host.can_inject(),
            note: host.note.clone().filter(|_| is_install),
        };
        Self {
            host,
            environment,
            vault: vault.into(),
            steps: Vec::new(),
            allowlist_file: None,
            launcher: None,
            report,
        }
    }

    fn add_step(&mut self, step: Result<(FileChange, Option<OriginalFileState>), FileError>) {
        match step {
            Ok((change, _)) if change.is_empty() => {}
            Ok(step) => self.steps.push(step),
            Err(error) => self.report.errors.push(error),
        }
    }

    /// Returns the report of what `apply_changes` would do, without writing.
    pub fn preview_changes(self) -> InstallReport {
        InstallReport {
            is_preview: true,
            changes: self.steps.into_iter().map(|(change, _)| change).collect(),
            ..self.report
        }
    }

    /// Writes the changes. A file that cannot be changed is named in the report and does not stop the others.
    pub fn apply_changes(self) -> InstallReport {
        let Self { host, environment, vault, steps, allowlist_file, launcher, mut report } = self;
        let mut manifest = InstallManifest::load_manifest(&vault);
        for (change, original_state) in steps {
            manifest.record_created_directories(&change.path);
            if let Err(error) = change.write_file() {
                report.errors.push(error);
                continue;
            }
            manifest.allowed.extend(allowlist_file.clone().filter(|file| *file == change.path));
            if !report.is_install || change.after.is_none() {
                manifest.files.remove(&change.path);
                manifest.allowed.remove(&change.path);
                manifest.remove_created_directories(&change.path);
            }
            manifest.files.extend(original_state.map(|original_state| (change.path.clone(), original_state)));
            report.changes.push(change);
        }
        let launcher = launcher.filter(|_| report.errors.is_empty());
        report.errors.extend(launcher.and_then(|launcher| extension::make_executable(&launcher).err()));
        report.registry_keys.retain(|key| {
            let outcome =
                if report.is_install { key.write_key(environment) } else { key.delete_key(environment) };
            outcome.map_err(|error| report.errors.push(error)).is_ok()
        });
        report.errors.extend(manifest.save_manifest(&vault).err());
        report.trust_needed =
            trust::get_trust_instructions(host, environment).ok().flatten().map(String::from);
        report
    }
}

fn revert_edits(path: &Path, text: &str, edits: &[ConfigEdit]) -> Result<String, FileError> {
    edits
        .iter()
        .rev()
        .try_fold(text.to_owned(), |text, edit| edit.revert_edit(path, &text))
        .map_err(|error| error.with_path(path))
}

fn contains_any_edit(path: &Path, text: &str, edits: &[ConfigEdit]) -> bool {
    revert_edits(path, text, edits).is_ok_and(|reverted| reverted != text)
}

/// Whether `edit` is an allowlist entry which, unlike other entries, the user may have written.
fn is_allowlist_entry(edit: &ConfigEdit) -> bool {
    matches!(edit, ConfigEdit::ArrayElement { .. })
}

fn build_install_step(
    path: PathBuf,
    edits: &[ConfigEdit],
) -> Result<(FileChange, Option<OriginalFileState>), FileError> {
    let before = config::read_text(&path)?;
    let initial_text = before.clone().unwrap_or_default();
    let after = edits
        .iter()
        .try_fold(initial_text, |text, edit| edit.apply_edit(&path, &text))
        .map_err(|error| error.with_path(&path))?;
    let original_state = match &before {
        None => Some(OriginalFileState::Absent),
        Some(text) if revert_edits(&path, text, edits)? == *text => {
            let keys: Vec<_> = edits.iter().flat_map(ConfigEdit::list_parent_keys).collect();
            Some(OriginalFileState::from_original(text, &revert_edits(&path, &after, edits)?, &keys))
        }
        Some(_) => None,
    };
    Ok((FileChange { path, before, after: Some(after) }, original_state))
}

fn build_uninstall_step(
    path: PathBuf,
    edits: &[ConfigEdit],
    manifest: &InstallManifest,
) -> Result<FileChange, FileError> {
    let Some(text) = config::read_text(&path)? else {
        return Ok(FileChange { path, before: None, after: None });
    };
    let original_state = manifest.files.get(&path);
    let others: Vec<_> = edits.iter().filter(|edit| !is_allowlist_entry(edit)).cloned().collect();
    // Without a manifest record, an allowlist entry next to other managed entries counts as managed.
    let is_managed = manifest.allowed.contains(&path)
        || (original_state.is_none() && contains_any_edit(&path, &text, &others));
    let reverted = revert_edits(&path, &text, if is_managed { edits } else { &others })?;
    let after = match original_state {
        _ if reverted == text => Some(reverted),
        Some(original_state) => original_state.restore_text(reverted),
        None if matches!(edits, [ConfigEdit::WholeFile(_)]) => None,
        None => Some(reverted),
    };
    Ok(FileChange { path, before: Some(text), after })
}
