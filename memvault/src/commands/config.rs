//! `config`: one interface to all user settings. Each is stored where its own command stores it.

use std::path::Path;

use clap::ValueEnum;
use memcli::{HookMode, UsageError};
use serde_json::{Map, Value};

use super::history::Toggle;
use super::model::ModelCommand;
use crate::context::CommandContext;
use crate::format;

/// The value of `hosts` that removes the restriction.
const ALL_HOSTS: &str = "all";

#[derive(clap::Args)]
pub struct ConfigArgs {
    #[command(subcommand)]
    action: Option<ConfigCommand>,
}

#[derive(clap::Subcommand)]
enum ConfigCommand {
    /// Show every setting [default]
    #[command(alias = "list")]
    Show,
    /// Print one setting's value
    Get { key: ConfigKey },
    /// Change a setting
    Set { key: ConfigKey, value: String },
}

#[derive(Clone, Copy, ValueEnum)]
enum ConfigKey {
    /// What hooks may do: enforce, observe or paused
    HookMode,
    /// The model for semantic search: its name on huggingface.co, or a directory
    Model,
    /// Whether agents may access this project: on or off
    Agents,
    /// The hosts that may access this project, separated by commas, or all
    Hosts,
    /// Whether this project's history is kept: on or off
    History,
    /// Whether agents read each other's sessions in this project: on or off
    HistoryShare,
    /// The vault directory, from --vault or MEMVAULT_HOME
    Vault,
    /// The model directory, from --models or MEMVAULT_MODELS
    Models,
    /// The backup directory, beside the vault
    Backups,
    /// The project directory, from MEMVAULT_WORKSPACE, --workspace or the working directory
    Workspace,
}

impl ConfigArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let keys = match &self.action {
            None | Some(ConfigCommand::Show) => ConfigKey::value_variants(),
            Some(ConfigCommand::Get { key }) => std::slice::from_ref(key),
            Some(ConfigCommand::Set { key, value }) => {
                key.set_value(context, value).map(|()| std::slice::from_ref(key))?
            }
        };
        let values = keys
            .iter()
            .map(|key| Ok((get_value_name(key), key.get_value(context)?)))
            .collect::<anyhow::Result<Vec<_>>>()?;
        let json: Map<_, _> =
            values.iter().map(|(name, value)| (name.clone(), Value::from(value.clone()))).collect();
        context.print_report(&json, || match (&self.action, &values[..]) {
            (Some(ConfigCommand::Get { .. }), [(_, value)]) => {
                memtext::escape_line(value.as_deref().unwrap_or_default())
            }
            _ => format::format_fields(
                values.iter().filter_map(|(name, value)| Some((&**name, value.clone()?))),
            ),
        })
    }
}

impl ConfigKey {
    /// Returns the setting's value, or `None` for a project setting if there is no workspace.
    fn get_value(self, context: &CommandContext) -> anyhow::Result<Option<String>> {
        let (vault, workspace) = (context.get_vault(), context.scope.get_launch().workspace.as_ref());
        let format_path = |directory: &Path| Some(directory.display().to_string());
        // An unregistered project has the default settings.
        let format_toggle = |predicate: fn(memcore::Project) -> bool, default: bool| {
            let is_on = context.scope.get_project()?.map_or(default, predicate);
            anyhow::Ok(workspace.map(|_| get_value_name(if is_on { &Toggle::On } else { &Toggle::Off })))
        };
        Ok(match self {
            Self::HookMode => Some(HookMode::read_from_vault(vault.get_directory()).to_string()),
            Self::Model => Some(vault.get_model_name()?),
            Self::Agents => format_toggle(|project| !project.off, true)?,
            Self::Hosts => {
                let hosts = context.scope.get_project()?.map(|project| project.hosts.join(","));
                workspace.map(|_| hosts.filter(|hosts| !hosts.is_empty()).unwrap_or(ALL_HOSTS.into()))
            }
            Self::History => format_toggle(|project| !project.history.is_off(), true)?,
            Self::HistoryShare => format_toggle(|project| project.history.shared, false)?,
            Self::Vault => format_path(vault.get_directory()),
            Self::Models => {
                context.directories.get_models_directory().ok().and_then(|directory| format_path(&directory))
            }
            Self::Backups => format_path(&context.directories.get_backups_directory()?),
            Self::Workspace => workspace.and_then(|workspace| format_path(workspace.get_directory())),
        })
    }

    fn set_value(self, context: &CommandContext, value: &str) -> anyhow::Result<()> {
        let (vault, get_project_id) = (context.get_vault(), || {
            super::project::resolve_project(context, None).map(|project| project.id)
        });
        let apply_toggle = |setter: fn(&memcore::Vault, memcore::Id, bool) -> memcore::Result<_>,
                            true_state: Toggle| {
            let requested = self.parse_value::<Toggle>(value)?;
            anyhow::Ok(setter(vault, get_project_id()?, requested == true_state).map(drop)?)
        };
        match self {
            Self::HookMode => self.parse_value::<HookMode>(value)?.write_to_vault(vault),
            Self::Model => ModelCommand::Use { model: value.to_owned() }.prepare_model(context).map(drop),
            Self::Agents => apply_toggle(memcore::Vault::set_project_off, Toggle::Off),
            Self::Hosts => {
                let names =
                    value.split(',').map(str::trim).filter(|_| !value.eq_ignore_ascii_case(ALL_HOSTS));
                let hosts: Vec<String> = names.map(String::from).collect();
                memcli::validate_host_names(vault.get_directory(), &hosts)?;
                Ok(vault.set_project_hosts(get_project_id()?, &hosts).map(drop)?)
            }
            Self::History => apply_toggle(memcore::Vault::set_history_off, Toggle::Off),
            Self::HistoryShare => apply_toggle(memcore::Vault::set_history_shared, Toggle::On),
            Self::Vault | Self::Models | Self::Backups | Self::Workspace => {
                let help = self.to_possible_value().and_then(|key| key.get_help().map(ToString::to_string));
                Err(UsageError(format!(
                    "{} is not stored. {}",
                    get_value_name(&self),
                    help.unwrap_or_default()
                ))
                .into())
            }
        }
    }

    fn parse_value<T: ValueEnum>(self, value: &str) -> Result<T, UsageError> {
        T::from_str(value.trim(), true).map_err(|_| {
            let choices: Vec<_> = T::value_variants().iter().map(get_value_name).collect();
            UsageError(format!(
                "\"{value}\" is no value for {}; choose from {}",
                get_value_name(&self),
                choices.join(", ")
            ))
        })
    }
}

fn get_value_name(value: &impl ValueEnum) -> String {
    value.to_possible_value().map_or_default(|value| value.get_name().to_owned())
}
