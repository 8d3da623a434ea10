//! `project`: user commands that apply to whole projects.

use std::path::Path;

use console::style;
use memcli::format_count;
use memcore::{Error, Workspace};
use memhosts::rules::RulesFile;
use memtext::escape_line;
use serde_json::json;

use crate::context::CommandContext;
use crate::erasure::Erasure;

#[derive(clap::Subcommand)]
pub enum ProjectCommand {
    /// List the projects that have been written to
    List,
    /// Merge two projects, such as a copy and its original
    Link {
        /// A project's name, id or directory
        other: String,
        /// The project that it joins [default: this one]
        into: Option<String>,
    },
    /// Deny all agents access to a project
    Off(ProjectArgs),
    /// Allow agents to access a project again
    On(ProjectArgs),
    /// Allow only these hosts, or show which are allowed
    Hosts {
        #[arg(value_name = "HOST", value_delimiter = ',')]
        hosts: Vec<String>,
        /// Remove the restriction
        #[arg(long, conflicts_with = "hosts")]
        all: bool,
        /// A project's name, id or directory [default: this one]
        #[arg(long)]
        project: Option<String>,
    },
    /// Erase a project's memories, history and receipts permanently
    Forget {
        #[command(flatten)]
        target: ProjectArgs,
        /// Do not ask first
        #[arg(long)]
        yes: bool,
    },
}

#[derive(clap::Args)]
pub struct ProjectArgs {
    /// A project's name, id or directory [default: this one]
    project: Option<String>,
}

impl ProjectCommand {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let vault = context.get_vault();
        let project = match self {
            Self::List => return list_projects(context),
            Self::Forget { target, yes } => {
                return purge_project(context, &resolve_project(context, target.project)?, yes);
            }
            Self::Link { other, into } => {
                // Resolving a directory registers it, so a mistyped name in either argument must fail first.
                for name in into.iter().filter(|name| !Path::new(name).is_dir()) {
                    vault.get_project_by_name(name)?;
                }
                let other = resolve_project(context, Some(other))?;
                vault.link_projects(resolve_project(context, into)?.id, other.id)?
            }
            Self::Off(target) => vault.set_project_off(resolve_project(context, target.project)?.id, true)?,
            Self::On(target) => vault.set_project_off(resolve_project(context, target.project)?.id, false)?,
            Self::Hosts { hosts, all: false, project } if hosts.is_empty() => {
                resolve_project(context, project)?
            }
            Self::Hosts { hosts, project, .. } => {
                memcli::validate_host_names(vault.get_directory(), &hosts)?;
                vault.set_project_hosts(resolve_project(context, project)?.id, &hosts)?
            }
        };
        context.print_report(&project, || format_project_row(&project))?;
        let is_denied = |reading_host: Option<&String>| {
            project.off
                || !(project.hosts.is_empty()
                    || reading_host.is_some_and(|host| project.hosts.contains(host)))
        };
        warn_about_rendered_files(
            list_rendered_files(context, &project)?.iter().filter(|file| is_denied(file.only_host.as_ref())),
        );
        Ok(())
    }
}

pub fn resolve_project(context: &CommandContext, name: Option<String>) -> anyhow::Result<memcore::Project> {
    let vault = context.get_vault();
    let Some(name) = name else {
        return Ok(
            vault.register_project(context.scope.get_launch().workspace.as_ref().ok_or(Error::NoProject)?)?
        );
    };
    match (
        vault.get_project_by_name(&name),
        Workspace::find(Path::new(&name), std::env::home_dir().as_deref()),
    ) {
        (Err(Error::NoSuchProject { .. }), Some(workspace)) => Ok(vault.register_project(&workspace)?),
        (result, _) => Ok(result?),
    }
}

fn list_projects(context: &CommandContext) -> anyhow::Result<()> {
    let projects = context.get_vault().list_projects()?;
    context.print_report(&json!({"projects": projects}), || match &projects[..] {
        [] => "No project has been written to yet.".to_owned(),
        projects => projects.iter().map(|project| format_project_row(project) + "\n").collect(),
    })
}

fn purge_project(
    context: &CommandContext,
    project: &memcore::Project,
    is_confirmed: bool,
) -> anyhow::Result<()> {
    let name = escape_line(&project.name);
    if !is_confirmed {
        crate::context::confirm_erasure(&format!("project {name}"), &name)?;
    }
    let erasure = Erasure::for_project(context, project)?;
    let count = context.get_vault().purge_project(project.id)?;
    let copies = erasure.remove_copies();
    context.print_report(&copies.extend_report(json!({"id": project.id, "purged": count})), || {
        format!("Erased project {name}: {}.", format_count(count, "memory"))
    })?;
    copies.print_notes();
    Ok(())
}

/// Returns the rules files with a digest of `project`, in its last recorded directory and this worktree.
fn list_rendered_files(
    context: &CommandContext,
    project: &memcore::Project,
) -> anyhow::Result<Vec<RulesFile>> {
    let hosts = memcli::load_valid_hosts(context.get_vault().get_directory());
    let is_current = context.scope.get_project()?.is_some_and(|current| current.id == project.id);
    let current_directory = context
        .scope
        .get_launch()
        .workspace
        .iter()
        .map(Workspace::get_directory)
        .filter(|directory| is_current && *directory != project.dir);
    let files = current_directory
        .chain([&*project.dir])
        .flat_map(|directory| RulesFile::list_project_files(&hosts, &hosts, directory));
    Ok(files.filter(RulesFile::has_markers).collect())
}

/// Warns about `files` without editing them: a restriction is reversible, so that is left to `memrules`.
fn warn_about_rendered_files<'a>(files: impl IntoIterator<Item = &'a RulesFile>) {
    for file in files {
        memcli::print_note(format_args!(
            "{} still holds this project's memories, and agents read it; `memrules render` in that project takes them out",
            escape_line(&file.path.to_string_lossy())
        ));
    }
}

fn format_project_row(project: &memcore::Project) -> String {
    let location = project.remote.clone().unwrap_or_else(|| project.dir.display().to_string());
    let restrictions =
        format_restrictions(project).map_or_default(|restrictions| format!("  [{restrictions}]"));
    format!(
        "{}  {}  {}{}",
        style(project.id).cyan(),
        escape_line(&project.name),
        style(escape_line(&location)).dim(),
        style(restrictions).yellow()
    )
}

/// Formats the access restrictions of `project`, if it has any.
pub fn format_restrictions(project: &memcore::Project) -> Option<String> {
    match (project.off, &project.hosts[..]) {
        (true, _) => Some("off".to_owned()),
        (false, []) => None,
        (false, hosts) => Some(escape_line(&format!("only {}", hosts.join(", ")))),
    }
}

/// Suggests linking a project that may be the same as this one, whose memories would otherwise seem lost.
pub fn suggest_link(context: &CommandContext) -> anyhow::Result<()> {
    if let Some(suggestion) = context.scope.find_link_suggestion()? {
        memcli::print_note(suggestion);
    }
    Ok(())
}
