//! The command lines with which hosts start Memvault's programs.

use std::path::{Path, PathBuf};

use crate::environment::HostEnvironment;
use crate::host::{Host, McpConfig};

/// The programs to register, and the directories that they must use.
///
/// The directories are part of the registration: desktop apps lack the shell's environment, and Codex filters
/// it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProgramCommands {
    /// The absolute path of `memhooks`. Without it no hook is registered.
    pub memhooks: Option<PathBuf>,
    /// The absolute path of `memmcp`. Without it no server is registered.
    pub memmcp: Option<PathBuf>,
    /// The absolute path of the vault directory.
    pub vault: PathBuf,
    /// The absolute path of the model directory, unless it is the default.
    pub models: Option<PathBuf>,
}

impl ProgramCommands {
    /// Looks for the programs in the running executable's directory, then on `PATH`.
    pub fn find_programs(environment: &HostEnvironment, vault: &Path, models: Option<&Path>) -> Self {
        let current_executable = std::env::current_exe().ok();
        let find_executable = |name| {
            let sibling = current_executable
                .as_deref()
                .and_then(|program| environment.find_program_in(program.parent()?, name));
            let on_path = environment.find_program(name);
            // A package manager's link on PATH outlives the versioned directory that it points into.
            let is_link_to_sibling = on_path.as_ref().is_some_and(|path| path.canonicalize().ok() == sibling);
            if is_link_to_sibling { on_path } else { sibling.or(on_path) }
        };
        let to_absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        Self {
            memhooks: find_executable("memhooks"),
            memmcp: find_executable("memmcp"),
            vault: to_absolute(vault),
            models: models.map(to_absolute),
        }
    }

    /// Returns `memhooks run HOST [EVENT] --vault ..`. Scripts omit `event` and append it themselves.
    pub(crate) fn build_hook_arguments(
        &self,
        program: &Path,
        host: &Host,
        event: Option<&str>,
    ) -> Vec<String> {
        self.build_arguments(program, ["run", &host.id].into_iter().chain(event))
    }

    /// Returns `program` and `command`, followed by the directory flags.
    pub(crate) fn build_arguments<'a>(
        &self,
        program: &Path,
        command: impl IntoIterator<Item = &'a str>,
    ) -> Vec<String> {
        let mut arguments = vec![path_to_string(program)];
        arguments.extend(command.into_iter().map(String::from));
        arguments.extend(["--vault".into(), path_to_string(&self.vault)]);
        arguments.extend(self.models.iter().flat_map(|models| ["--models".into(), path_to_string(models)]));
        arguments
    }

    /// Returns the server's arguments. Those the user added to `registered` stay, so a repair never widens a
    /// scope.
    pub(crate) fn build_server_arguments(
        &self,
        host: &Host,
        mcp: &McpConfig,
        registered: &[String],
    ) -> Vec<String> {
        let mut added = Vec::new();
        let mut registered = registered.iter();
        while let Some(arg) = registered.next() {
            match arg.split_once('=').map_or(arg.as_str(), |(flag, _)| flag) {
                "--agent" | "--vault" if arg.contains('=') => {}
                "--agent" | "--vault" => _ = registered.next(),
                _ => added.push(arg.clone()),
            }
        }
        let lacks_flag = |flag: &str| !added.iter().any(|arg| arg.starts_with(flag));
        let mut args = vec!["--agent".into(), host.id.clone(), "--vault".into(), path_to_string(&self.vault)];
        if let Some(placeholder) = mcp.workspace.as_ref().filter(|_| lacks_flag("--workspace")) {
            args.extend(["--workspace".into(), placeholder.clone()]);
        }
        if mcp.chat && lacks_flag("--write-personal") && lacks_flag("--read-only") {
            args.push("--write-personal".into());
        }
        args.extend(added);
        args
    }
}

pub(crate) fn path_to_string(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
