//! Converts a host's registry entry into the edits that attach it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::command_line::{ProgramCommands, path_to_string};
use crate::config::{ConfigEdit, HookEntry, SERVER_NAME};
use crate::environment::HostEnvironment;
use crate::host::{HookConfig, Host, McpConfig, Os, PathTemplate, Script};
use crate::servers;
use crate::shell::Shell;
use crate::template::{fill_template, fill_text_template, merge_patch};

const SKILL: &str = include_str!("../../assets/SKILL.md");

/// Returns the edits for the programs in `commands`, grouped by file, each script before its loader.
pub(super) fn build_host_edits(
    host: &Host,
    environment: &HostEnvironment,
    commands: &ProgramCommands,
) -> Vec<(PathBuf, Vec<ConfigEdit>)> {
    let mut builder = EditListBuilder { host, environment, commands, files: Vec::new() };
    if let Some((hooks, program)) = host.hooks.as_ref().zip(commands.memhooks.as_deref()) {
        builder.add_hook_edits(hooks, program);
    }
    if let Some((mcp, program)) = host.mcp.as_ref().zip(commands.memmcp.as_deref()) {
        builder.add_server_edits(mcp, program);
        // The skill is about the server's tools.
        if let Some(directory) =
            host.skills.as_ref().and_then(|skills| environment.resolve_path(host, skills))
        {
            builder.files.push((
                directory.join(SERVER_NAME).join("SKILL.md"),
                vec![ConfigEdit::WholeFile(SKILL.into())],
            ));
        }
    }
    builder.files
}

struct EditListBuilder<'a> {
    host: &'a Host,
    environment: &'a HostEnvironment,
    commands: &'a ProgramCommands,
    files: Vec<(PathBuf, Vec<ConfigEdit>)>,
}

impl EditListBuilder<'_> {
    fn add_edit(&mut self, file: &PathTemplate, edit: ConfigEdit) {
        let Some(path) = self.environment.resolve_path(self.host, file) else { return };
        match self.files.iter_mut().find(|(known, _)| *known == path) {
            Some((_, edits)) => edits.push(edit),
            None => self.files.push((path, vec![edit])),
        }
    }

    fn add_server_edits(&mut self, mcp: &McpConfig, program: &Path) {
        let registered = servers::find_registered_server(self.host, self.environment, None);
        let existing_args = registered.as_ref().and_then(|server| server.arguments.get(1..));
        let args = self.commands.build_server_arguments(self.host, mcp, existing_args.unwrap_or_default());
        let argv = [&[path_to_string(program)], &args[..]].concat();
        let models = self.commands.models.as_deref().map(path_to_string);
        let mut values =
            json!({ "program": argv[0], "args": args, "argv": argv, "env": { "MEMVAULT_MODELS": models } });
        let edit = match &mcp.entry {
            Value::String(yaml) => {
                if models.is_none() {
                    values["env"] = json!({});
                }
                ConfigEdit::YamlSection { label: "server", lines: fill_text_template(yaml, &values) }
            }
            entry => {
                let mut patch = fill_template(entry, &values);
                if registered.is_none() {
                    merge_patch(&mut patch, &mcp.initial.clone().into());
                }
                ConfigEdit::Server { table: mcp.key.clone(), patch }
            }
        };
        self.add_edit(&mcp.file, edit);
        if let Some(allow) = &mcp.allow {
            self.add_edit(
                &allow.file,
                ConfigEdit::ArrayElement { key: allow.key.clone(), value: allow.value.clone() },
            );
        }
    }

    fn add_hook_edits(&mut self, hooks: &HookConfig, program: &Path) {
        let shell = if self.environment.get_os() == Os::Windows { hooks.windows_shell } else { Shell::Posix };
        let build_arguments =
            |event: Option<&str>| self.commands.build_hook_arguments(program, self.host, event);
        let build_plugin = |body: &str| {
            fill_text_template(include_str!("../../assets/ask.js"), &json!({ "argv": build_arguments(None) }))
                + body
        };
        let edit = match hooks.script {
            Some(Script::Opencode) => {
                ConfigEdit::WholeFile(build_plugin(include_str!("../../assets/opencode.js")))
            }
            Some(Script::Dsh) => ConfigEdit::WholeFile(build_plugin(include_str!("../../assets/dsh.js"))),
            Some(Script::Aider) => {
                let command = shell.build_fail_on_output_command(&build_arguments(
                    hooks.events.keys().next().map(String::as_str),
                ));
                ConfigEdit::WholeFile(
                    include_str!("../../assets/aider.commands").replace("{fails_on_output}", &command),
                )
            }
            None => {
                let entries = hooks.events.iter().map(|(event, spec)| {
                    let [command, posix, powershell] = [shell, Shell::Posix, Shell::Pwsh]
                        .map(|shell| shell.build_exit_zero_command(&build_arguments(Some(event))));
                    let values = json!({ "command": command, "posix": posix, "powershell": powershell });
                    let hook = hooks
                        .entry
                        .iter()
                        .map(|(key, part)| (key.clone(), fill_template(part, &values)))
                        .collect();
                    HookEntry { event: event.clone(), matcher: spec.matcher.clone(), hook }
                });
                ConfigEdit::Hooks {
                    base: hooks.base.clone(),
                    grouped: hooks.grouped,
                    entries: entries.collect(),
                }
            }
        };
        self.add_edit(&hooks.file, edit);
        if let Some((loader, script)) =
            hooks.loader.as_ref().zip(self.environment.resolve_path(self.host, &hooks.file))
        {
            let lines = fill_text_template(&loader.yaml, &json!({ "file": path_to_string(&script) }));
            self.add_edit(&loader.file, ConfigEdit::YamlSection { label: "hooks", lines });
        }
    }
}
