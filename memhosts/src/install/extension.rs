//! Install plans for the browser extension, which has its own directory and no config to edit.

use std::path::Path;

use super::manifest::InstallManifest;
use super::{InstallPlan, build_install_step, build_uninstall_step};
use crate::browser::{ExtensionPaths, ExtensionSources};
use crate::command_line::ProgramCommands;
use crate::config::{ConfigEdit, ConfigErrorKind, FileError};
use crate::environment::HostEnvironment;
use crate::host::{Engine, Host};

impl<'a> InstallPlan<'a> {
    /// Like [`Self::for_install`]; for the `browser` host, also plans to write the extension's `sources`.
    pub fn for_install_with_extension(
        host: &'a Host,
        environment: &'a HostEnvironment,
        commands: &ProgramCommands,
        sources: ExtensionSources<'_>,
    ) -> Self {
        let mut plan = Self::for_install(host, environment, commands);
        let Some(paths) = ExtensionPaths::for_installed_browsers(host, environment) else { return plan };
        let Some(program) = commands.memhooks.as_deref().filter(|_| !paths.browsers.is_empty()) else {
            plan.report.missing.push(if paths.browsers.is_empty() { "a browser" } else { "memhooks" });
            return plan;
        };
        let files = paths.build_files(program, commands, sources);
        let mut obsolete = paths.list_installed_files();
        obsolete.retain(|path| files.iter().all(|(expected, _)| expected != path));
        for (path, text) in files {
            plan.add_step(build_install_step(path, &[ConfigEdit::WholeFile(text)]));
        }
        obsolete.iter().for_each(|path| plan.remove_generated_file(path));
        plan.report.extension_directories =
            Engine::ALL.map(|engine| paths.get_extension_directory(engine)).into();
        plan.report.note = Some(paths.format_load_instructions());
        plan.report.registry_keys =
            paths.list_registry_keys().into_iter().filter(|key| !key.exists(environment)).collect();
        plan.launcher = Some(paths.get_launcher_path());
        plan
    }

    pub(super) fn remove_extension(&mut self) {
        let Some(paths) = ExtensionPaths::for_all_browsers(self.host, self.environment) else { return };
        let files = paths
            .list_manifests()
            .into_keys()
            .chain([paths.get_launcher_path()])
            .chain(paths.list_installed_files());
        files.for_each(|path| self.remove_generated_file(&path));
        self.report.extension_directories =
            Engine::ALL.map(|engine| paths.get_extension_directory(engine)).into();
        self.report.registry_keys =
            paths.list_registry_keys().into_iter().filter(|key| key.exists(self.environment)).collect();
        let advice = "Remove Memvault on your browser's page of extensions too, which drops its settings.";
        self.report.note = (!self.steps.is_empty()).then(|| advice.into());
    }

    fn remove_generated_file(&mut self, path: &Path) {
        let step = build_uninstall_step(
            path.into(),
            &[ConfigEdit::WholeFile(String::new())],
            &InstallManifest::default(),
        );
        self.add_step(step.map(|change| (change, None)));
    }
}

/// Sets mode 0755 on Unix, because a browser executes `launcher` directly.
pub(super) fn make_executable(launcher: &Path) -> Result<(), FileError> {
    #[cfg(unix)]
    std::fs::set_permissions(launcher, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .map_err(|error| ConfigErrorKind::Io(error).with_path(launcher))?;
    Ok(())
}
