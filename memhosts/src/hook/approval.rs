//! Decides whether a hook may approve a tool call. That approval overrides the user's deny rules, which the
//! host does not pass to hooks, so they are detected from the host's command line.

use std::ffi::OsString;
use std::path::Path;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::HookRequest;

/// A hook is started by a shell, which the host starts, and either may have a launcher.
const MAX_ANCESTORS: usize = 4;

impl HookRequest {
    /// True only if the host's process is found, and has no flag by which tools can be denied.
    pub fn can_approve(&self) -> bool {
        let Some(hooks) = self.host.hooks.as_ref().filter(|hooks| hooks.output.allow.is_some()) else {
            return false;
        };
        let is_host_program = |argument: &OsString| {
            Path::new(argument)
                .file_stem()
                .is_some_and(|stem| self.host.programs.iter().any(|name| stem == &**name))
        };
        let is_deny_flag = |argument: &OsString| {
            let argument = argument.to_string_lossy();
            hooks.deny_flags.iter().any(|flag| argument.split('=').next() == Some(flag))
        };
        let mut command_lines = list_ancestor_command_lines();
        // Under an interpreter, the program is the second argument.
        command_lines.retain(|arguments| arguments.iter().take(2).any(is_host_program));
        !command_lines.is_empty() && !command_lines.iter().flatten().any(is_deny_flag)
    }
}

fn list_ancestor_command_lines() -> Vec<Vec<OsString>> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    let refresh_kind = ProcessRefreshKind::nothing().without_tasks().with_cmd(UpdateKind::Always);
    let mut read_process = |pid: Pid| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh_kind);
        system.process(pid).map(|process| (process.parent(), process.cmd().to_vec()))
    };
    let current = read_process(Pid::from_u32(std::process::id()));
    let processes = std::iter::successors(current, |(parent, _)| read_process((*parent)?));
    processes.skip(1).take(MAX_ANCESTORS).map(|(_, arguments)| arguments).collect()
}
