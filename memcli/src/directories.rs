//! Resolves the vault, model and workspace directories.

use std::path::PathBuf;

use anyhow::Context;
use etcetera::BaseStrategy;
use memcore::{Models, Vault, Workspace};

use crate::workspace;

/// The directory flags shared by all programs.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "flags", derive(clap::Args))]
#[cfg_attr(feature = "flags", command(next_help_heading = "Directories", about = None, long_about = None))]
pub struct DirectoryOptions {
    /// The vault directory [default: $MEMVAULT_HOME, else memvault in the data directory]
    #[cfg_attr(feature = "flags", arg(long, global = true, value_name = "DIR"))]
    pub vault: Option<PathBuf>,
    /// The project directory, unless $MEMVAULT_WORKSPACE is set [default: the working directory]
    #[cfg_attr(feature = "flags", arg(long, global = true, value_name = "DIR"))]
    pub workspace: Option<PathBuf>,
    /// The model directory [default: $MEMVAULT_MODELS, else memvault-models in the data directory]
    #[cfg_attr(feature = "flags", arg(long, global = true, value_name = "DIR"))]
    pub models: Option<PathBuf>,
}

impl DirectoryOptions {
    /// Returns the options of a program that was started with only `--vault`, set to the directory of `vault`.
    pub fn for_vault(vault: &Vault) -> Self {
        Self { vault: Some(vault.get_directory().to_owned()), ..Self::default() }
    }

    /// Returns the vault directory.
    pub fn get_vault_directory(&self) -> anyhow::Result<PathBuf> {
        resolve_path_option(self.vault.as_ref(), "MEMVAULT_HOME")
            .map_or_else(|| get_data_subdirectory("memvault"), Ok)
    }

    /// Returns the default backup directory: a sibling of the vault, so that backups survive its deletion.
    pub fn get_backups_directory(&self) -> anyhow::Result<PathBuf> {
        let vault = std::path::absolute(self.get_vault_directory()?)?;
        let mut name = vault.file_name().unwrap_or("memvault".as_ref()).to_owned();
        name.push("-backups");
        Ok(vault.with_file_name(name))
    }

    /// Returns the model directory set by `--models` or `MEMVAULT_MODELS`, if any.
    pub fn get_custom_models_directory(&self) -> Option<PathBuf> {
        resolve_path_option(self.models.as_ref(), "MEMVAULT_MODELS")
    }

    /// Returns the model directory.
    pub fn get_models_directory(&self) -> anyhow::Result<PathBuf> {
        self.get_custom_models_directory().map_or_else(|| get_data_subdirectory("memvault-models"), Ok)
    }

    /// Returns the `Models` for the model directory.
    pub fn get_models(&self) -> anyhow::Result<Models> {
        self.get_models_directory().map(Models::new)
    }

    /// Returns the vault, configured with its models. Performs no I/O.
    pub fn open_vault(&self) -> anyhow::Result<Vault> {
        crate::report::hide_database_panics();
        let vault = Vault::at(self.get_vault_directory()?);
        // Without a home directory there is no model directory, but keyword search still works.
        Ok(match self.get_models() {
            Ok(models) => vault.models(models).open(),
            Err(_) => vault.open(),
        })
    }

    /// Returns the `--workspace` value if it is neither a directory nor a host's unexpanded placeholder.
    pub fn find_invalid_workspace_flag(&self) -> Option<&PathBuf> {
        self.workspace.as_ref().filter(|directory| {
            !workspace::is_placeholder(directory) && !workspace::expand_home(directory).is_dir()
        })
    }

    /// Returns the first valid workspace of `MEMVAULT_WORKSPACE` and `--workspace`.
    pub fn find_explicit_workspace(&self) -> Option<Workspace> {
        let candidates = read_path_variable("MEMVAULT_WORKSPACE").into_iter().chain(self.workspace.clone());
        candidates.into_iter().find_map(|directory| workspace::resolve_workspace(&directory, self))
    }

    /// Returns the workspace that contains `directory`, if it is valid.
    pub fn find_workspace_at(&self, directory: &std::path::Path) -> Option<Workspace> {
        workspace::resolve_workspace(directory, self)
    }

    /// Returns the first valid workspace of `MEMVAULT_WORKSPACE`, `--workspace`, `host_directories` and the
    /// working directory. If `host_directories` span several projects, the working directory must be in one.
    pub fn find_workspace(&self, host_directories: &[PathBuf]) -> Option<Workspace> {
        self.find_explicit_workspace().or_else(|| {
            let current_workspace = || workspace::resolve_workspace(&std::env::current_dir().ok()?, self);
            let mut host_workspaces: Vec<Workspace> = host_directories
                .iter()
                .filter_map(|directory| workspace::resolve_workspace(directory, self))
                .collect();
            match host_workspaces.first() {
                None => current_workspace(),
                Some(first) if host_workspaces.iter().all(|other| other.is_same_project(first)) => {
                    Some(host_workspaces.remove(0))
                }
                Some(_) => current_workspace().filter(|current_workspace| {
                    host_workspaces.iter().any(|other| other.is_same_project(current_workspace))
                }),
            }
        })
    }
}

/// Returns `MEMVAULT_TURN_ID`, the id that a program assigned to an autonomous turn.
pub fn read_turn_id_variable() -> Option<String> {
    std::env::var("MEMVAULT_TURN_ID").ok().filter(|turn| !turn.is_empty())
}

fn read_path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Returns `flag`, else the variable `name`. Expands `~`, because no shell processes a host's config.
fn resolve_path_option(flag: Option<&PathBuf>, name: &str) -> Option<PathBuf> {
    flag.cloned().or_else(|| read_path_variable(name)).map(|directory| workspace::expand_home(&directory))
}

fn get_data_subdirectory(name: &str) -> anyhow::Result<PathBuf> {
    let strategy = etcetera::base_strategy::choose_native_strategy();
    Ok(strategy.context("there is no home directory; pass --vault DIR")?.data_dir().join(name))
}
