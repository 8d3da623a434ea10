//! The top-level help, which groups the commands by task. clap supports only one heading for subcommands.

use clap::error::ErrorKind;
use clap::{Command, CommandFactory, Parser};

use crate::Cli;

/// Each heading with its commands, in display order.
const COMMAND_GROUPS: [(&str, &[&str]); 7] = [
    ("Find memories", &["search", "list", "show", "context"]),
    ("Write memories", &["add", "edit", "supersede", "delete", "restore", "move"]),
    ("Review and curate", &["review", "ui", "extract", "enrich", "block"]),
    ("Past sessions", &["history", "session"]),
    ("Import and share", &["import", "export", "sync", "group"]),
    ("Maintain the vault", &["status", "check", "backup", "project"]),
    ("Set up and get help", &["config", "model", "completions", "help"]),
];

/// Parses the process's arguments, or prints the help or a usage error and exits.
pub fn parse_arguments() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| match error.kind() {
        // The groups are rendered only on request, so that they do not slow other commands.
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            build_grouped_command().try_get_matches().err().unwrap_or(error).exit()
        }
        _ => error.exit(),
    })
}

fn build_grouped_command() -> Command {
    let mut command = Cli::command();
    // Adds the `help` subcommand.
    command.build();
    let groups = COMMAND_GROUPS.map(|(heading, names)| render_group(&command, heading, names)).join("\n");
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{groups}\n{{all-args}}{{after-help}}"
    );
    command
        .mut_subcommands(|subcommand| subcommand.hide(true))
        .override_usage("memvault [OPTIONS] <COMMAND>")
        .help_template(template)
}

/// Renders the subcommands `names` of `command` under `heading`, with clap's styles and line wrapping.
fn render_group(command: &Command, heading: &'static str, names: &[&'static str]) -> String {
    let rows = names.iter().map(|name| {
        let about = command.find_subcommand(name).and_then(Command::get_about);
        Command::new(name).about(about.cloned().unwrap_or_default())
    });
    let mut group = Command::new("group")
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .subcommand_help_heading(heading)
        .subcommands(rows)
        .help_template("{all-args}");
    group.render_help().ansi().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let command = build_grouped_command();
        let mut defined: Vec<_> = command.get_subcommands().map(Command::get_name).collect();
        let mut grouped = COMMAND_GROUPS.map(|(_, names)| names).concat();
        defined.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, defined);
    }
}
