//! `group`: named spaces that several projects share.

use console::style;
use memcore::{AccessLevel, GroupBinding, Id};
use memtext::escape_line;
use serde_json::json;

use crate::context::CommandContext;
use crate::format;

#[derive(clap::Subcommand)]
pub enum GroupCommand {
    /// List the groups and their bindings
    List,
    /// Create a group
    Create { name: String },
    /// List a group's memories
    Show { name: String },
    /// Let this project, another project or an agent recall a group's memories
    Bind {
        #[command(flatten)]
        subject: BindingArgs,
        /// Let its agents add to the group and change it too
        #[arg(long)]
        write: bool,
    },
    /// Remove a binding. The group's memories stay
    Unbind(BindingArgs),
    /// Remove a group that has no active memories
    Remove { name: String },
}

#[derive(clap::Args)]
pub struct BindingArgs {
    /// The group name
    name: String,
    /// A project's name, id or directory [default: this one, or with --agent every one]
    #[arg(long)]
    project: Option<String>,
    /// Only this host
    #[arg(long, value_name = "HOST")]
    agent: Option<String>,
}

impl BindingArgs {
    fn resolve_project_id(&self, context: &CommandContext) -> anyhow::Result<Option<Id>> {
        // First, so that a mistyped group name does not register the workspace as a project.
        context.get_vault().find_group(&self.name)?;
        let has_project = self.project.is_some() || self.agent.is_none();
        has_project
            .then(|| Ok(super::project::resolve_project(context, self.project.clone())?.id))
            .transpose()
    }
}

impl GroupCommand {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let vault = context.get_vault();
        let group = match self {
            Self::List => return list_groups(context),
            Self::Show { name } => return show_group(context, &name),
            Self::Remove { name } => {
                vault.remove_group(&name)?;
                return context.print_report(&json!({"removed": name}), || {
                    format!("Removed group {}.", escape_line(&name))
                });
            }
            Self::Create { name } => vault.create_group(&name)?,
            Self::Bind { subject: arguments, write } => {
                memcli::validate_host_names(vault.get_directory(), arguments.agent.as_slice())?;
                let access = if write { AccessLevel::Write } else { AccessLevel::Read };
                let binding = GroupBinding {
                    project: arguments.resolve_project_id(context)?,
                    host: arguments.agent,
                    access,
                };
                vault.bind_group(&arguments.name, binding)?
            }
            Self::Unbind(arguments) => vault.unbind_group(
                &arguments.name,
                arguments.resolve_project_id(context)?,
                arguments.agent.as_deref(),
            )?,
        };
        report_group(context, &group)
    }
}

pub fn report_group(context: &CommandContext, group: &memcore::Group) -> anyhow::Result<()> {
    context.print_report(group, || format_group(context, group))
}

/// Formats a binding, such as `every agent in project shop, to read`.
pub fn format_binding(
    context: &CommandContext,
    GroupBinding { project, host, access }: &GroupBinding,
) -> String {
    let name = |id: Id| {
        context
            .get_vault()
            .get_project_by_name(&id.to_string())
            .map_or(id.to_string(), |project_record| project_record.name)
    };
    let location = project.map_or("every project".to_owned(), |id| format!("project {}", name(id)));
    escape_line(&format!("{} in {location}, to {access}", host.as_deref().unwrap_or("every agent")))
}

fn list_groups(context: &CommandContext) -> anyhow::Result<()> {
    let groups = context.get_vault().list_groups()?;
    context.print_report(&json!({"groups": groups}), || match &groups[..] {
        [] => "There are no groups. `memvault group create NAME` makes one.".to_owned(),
        groups => groups.iter().map(|group| format_group(context, group)).collect(),
    })
}

fn show_group(context: &CommandContext, name: &str) -> anyhow::Result<()> {
    let memories = context.get_vault().list_group_memories(name)?;
    let format_row =
        |memory| format::format_row(memory, false, context.get_vault().get_current_time()) + "\n";
    context.print_report(&json!({"results": memories}), || memories.iter().map(format_row).collect())
}

fn format_group(context: &CommandContext, memcore::Group { name, bindings, .. }: &memcore::Group) -> String {
    let lines: Vec<String> = bindings.iter().map(|binding| format_binding(context, binding)).collect();
    let unbound_message = format!("nobody is bound yet; run `memvault group bind {name}` in a project");
    format!(
        "{}\n{}",
        style(name).cyan(),
        format::indent_text(&if lines.is_empty() { unbound_message } else { lines.join("\n") })
    )
}
