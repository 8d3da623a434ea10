//! Reads the managed hooks that are registered with a host.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::command_line::path_to_string;
use crate::config::{self, FileError, RegisteredHook};
use crate::environment::HostEnvironment;
use crate::host::Host;
use crate::shell::parse_hook_command;

/// Returns the event name and entry of each managed hook in `settings`.
pub(crate) fn iter_managed_hooks(settings: &Value) -> impl Iterator<Item = (&str, RegisteredHook<'_>)> {
    let events = settings["hooks"].as_object().into_iter().flatten();
    events.flat_map(|(event, list)| {
        config::list_managed_hooks(list).into_iter().map(|managed| (event.as_str(), managed))
    })
}

/// The managed hooks that are registered with one host.
#[derive(Debug, Default)]
pub(crate) struct RegisteredHooks {
    pub file: PathBuf,
    /// The program and arguments of each `memhooks run` command.
    pub commands: Vec<Vec<String>>,
    /// The events that would run one of them.
    pub events: Vec<String>,
}

/// Returns the registered hooks, or `None` if `host` does not support hooks.
pub(crate) fn read_hooks(
    host: &Host,
    environment: &HostEnvironment,
) -> Result<Option<RegisteredHooks>, FileError> {
    let Some(hooks) = &host.hooks else { return Ok(None) };
    let Some(file) = environment.resolve_path(host, &hooks.file) else { return Ok(None) };
    let mut registered = RegisteredHooks::default();
    if hooks.script.is_some() {
        registered
            .commands
            .extend(config::read_text(&file)?.unwrap_or_default().lines().find_map(parse_script_command));
        let is_loaded =
            match hooks.loader.as_ref().and_then(|loader| environment.resolve_path(host, &loader.file)) {
                Some(loader) => {
                    let name = Value::from(path_to_string(&file)).to_string();
                    config::read_value(&loader)?.is_some_and(|settings| settings.to_string().contains(&name))
                }
                None => true,
            };
        if is_loaded && !registered.commands.is_empty() {
            registered.events.extend(hooks.events.keys().cloned());
        }
    } else {
        let settings = config::read_value(&file)?.unwrap_or_default();
        for (event, managed) in iter_managed_hooks(&settings) {
            let is_active =
                hooks.events.get(event).is_some_and(|spec| managed.has_matcher(spec.matcher.as_deref()));
            registered.events.extend(is_active.then(|| event.to_owned()));
            registered.commands.push(managed.arguments);
        }
    }
    Ok(Some(RegisteredHooks { file, ..registered }))
}

/// Returns the user-level or `workspace` file whose setting disables all hooks.
pub(crate) fn find_disabling_file(
    host: &Host,
    environment: &HostEnvironment,
    workspace: Option<&Path>,
) -> Result<Option<PathBuf>, FileError> {
    let Some(hooks) = host.hooks.as_ref().filter(|hooks| !hooks.off_switch.is_empty()) else {
        return Ok(None);
    };
    let in_workspace = hooks.workspace_files.iter().rev().filter_map(|name| Some(workspace?.join(name)));
    for file in
        in_workspace.chain(environment.resolve_path(host, hooks.settings.as_ref().unwrap_or(&hooks.file)))
    {
        let settings = config::read_value(&file)?.unwrap_or_default();
        let mut switches =
            hooks.off_switch.iter().filter_map(|(pointer, off)| Some(settings.pointer(pointer)? == off));
        if let Some(is_off) = switches.next() {
            return Ok(is_off.then_some(file));
        }
    }
    Ok(None)
}

fn parse_script_command(line: &str) -> Option<Vec<String>> {
    match line.strip_prefix("const MEMHOOKS = ") {
        Some(list) => serde_json::from_str(list.trim_end_matches(';')).ok(),
        None => parse_hook_command(line.strip_prefix("/test ")?),
    }
}
