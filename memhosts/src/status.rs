//! Checks a host's configuration from its files alone.
//!
//! Issues name files and entries, never commands or environment values, which may contain secrets.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::browser::{ExtensionPaths, parse_launcher_arguments};
use crate::config::{self, FileError, SERVER_NAME};
use crate::environment::HostEnvironment;
use crate::host::Host;
use crate::servers::{self, ServerEntry};
use crate::shell::iter_flag_values;
use crate::{registered, trust};

/// A configuration problem that prevents a host from using the vault correctly.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages in `Display` describe the variants and their fields")]
pub enum HostIssueKind {
    MissingBinary {
        program: &'static str,
    },
    MissingHooks {
        events: Vec<String>,
    },
    MissingServer,
    MissingForBrowser,
    #[serde(rename = "switched-off")]
    Disabled {
        program: &'static str,
    },
    Untrusted {
        how: String,
    },
    OtherVault {
        program: &'static str,
    },
    MissingVault {
        program: &'static str,
    },
    DuplicateServer {
        entry: String,
    },
    #[serde(rename = "rival-server")]
    CompetingServer {
        entry: String,
    },
    StaleRules,
    Unreadable {
        reason: String,
    },
}

/// An issue, and the file that causes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct HostIssue {
    /// The file's path.
    pub file: PathBuf,
    /// The kind of issue.
    #[serde(flatten)]
    pub issue: HostIssueKind,
}

impl From<FileError> for HostIssue {
    fn from(error: FileError) -> Self {
        Self { file: error.path, issue: HostIssueKind::Unreadable { reason: error.kind.to_string() } }
    }
}

impl fmt::Display for HostIssue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const REPAIR_HINT: &str = "run `memhooks install`";
        write!(f, "{}: ", self.file.display())?;
        match &self.issue {
            HostIssueKind::MissingBinary { program } => {
                write!(f, "the registered {program} is missing; {REPAIR_HINT}")
            }
            HostIssueKind::MissingHooks { events } => {
                write!(f, "no hook runs for {}; {REPAIR_HINT}", events.join(", "))
            }
            HostIssueKind::MissingServer => {
                write!(f, "the `{SERVER_NAME}` server is not registered; {REPAIR_HINT}")
            }
            HostIssueKind::MissingForBrowser => {
                write!(f, "a browser needs this for the extension; {REPAIR_HINT}")
            }
            HostIssueKind::Disabled { program } => {
                write!(f, "a setting here keeps {program} from running; turn it back on")
            }
            HostIssueKind::Untrusted { how: instructions } => {
                write!(f, "the hooks are untrusted, so they are skipped; {instructions}")
            }
            HostIssueKind::OtherVault { program } => {
                write!(f, "{program} is not pointed at this vault; {REPAIR_HINT}")
            }
            HostIssueKind::MissingVault { program } => {
                write!(f, "{program} is pointed at a vault that cannot be read; {REPAIR_HINT}")
            }
            HostIssueKind::DuplicateServer { entry } => {
                write!(f, "`{entry}` is a duplicate Memvault server; remove one")
            }
            HostIssueKind::CompetingServer { entry } => {
                write!(
                    f,
                    "`{entry}` is another memory server, whose notes other hosts will not see; consider removing it"
                )
            }
            HostIssueKind::StaleRules => {
                write!(f, "the digest in this rules file is stale; run `memrules render`")
            }
            HostIssueKind::Unreadable { reason } => write!(f, "could not be checked: {reason}"),
        }
    }
}

/// One host's configuration state. It does not show that anything reached a model.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct HostStatus {
    /// The host's id.
    pub host: String,
    /// Whether any managed hook is registered.
    pub hooks: bool,
    /// Whether Memvault's MCP server is registered.
    pub server: bool,
    /// Whether browsers can start `memhooks` for the extension. Only a browser knows if that is loaded.
    pub extension: bool,
    /// The issues found.
    pub findings: Vec<HostIssue>,
}

impl HostStatus {
    /// Reads the host's user-level files, and those in `workspace`.
    pub fn check_host(
        host: &Host,
        environment: &HostEnvironment,
        vault: &Path,
        workspace: Option<&Path>,
    ) -> Self {
        let mut checker = StatusChecker {
            host,
            environment,
            vault,
            status: Self { host: host.id.clone(), ..Self::default() },
        };
        let unregistered =
            [checker.check_hooks(workspace), checker.check_servers(workspace), checker.check_extension()];
        for outcome in unregistered {
            match outcome {
                // A partial install is an issue; no install at all is not.
                Ok(Some(host_issue)) if checker.status.is_attached() => checker.add_issue(host_issue),
                Ok(_) => {}
                Err(error) => checker.add_issue(error.into()),
            }
        }
        checker.status
    }

    /// Whether a hook, the server or the extension is registered.
    pub fn is_attached(&self) -> bool {
        self.hooks || self.server || self.extension
    }

    /// Whether every file could be read.
    pub fn is_complete(&self) -> bool {
        !self.findings.iter().any(|host_issue| matches!(host_issue.issue, HostIssueKind::Unreadable { .. }))
    }
}

struct StatusChecker<'a> {
    host: &'a Host,
    environment: &'a HostEnvironment,
    vault: &'a Path,
    status: HostStatus,
}

impl StatusChecker<'_> {
    fn add_issue(&mut self, host_issue: HostIssue) {
        if !self.status.findings.contains(&host_issue) {
            self.status.findings.push(host_issue);
        }
    }

    fn report_issue(&mut self, file: &Path, issue: HostIssueKind) {
        self.add_issue(HostIssue { file: file.into(), issue });
    }

    /// Checks the registered hooks, and returns an issue for the missing ones.
    fn check_hooks(&mut self, workspace: Option<&Path>) -> Result<Option<HostIssue>, FileError> {
        let Some(registered) = registered::read_hooks(self.host, self.environment)? else { return Ok(None) };
        self.status.hooks = !registered.commands.is_empty();
        for arguments in &registered.commands {
            self.check_command(&registered.file, "memhooks", arguments, None);
        }
        if self.status.hooks
            && let Some(file) = registered::find_disabling_file(self.host, self.environment, workspace)?
        {
            self.report_issue(&file, HostIssueKind::Disabled { program: "memhooks" });
        }
        if let Some(instructions) = trust::get_trust_instructions(self.host, self.environment)? {
            self.report_issue(&registered.file, HostIssueKind::Untrusted { how: instructions.into() });
        }
        let expected = self.host.hooks.iter().flat_map(|hooks| hooks.events.keys());
        let events: Vec<_> = expected.filter(|event| !registered.events.contains(event)).cloned().collect();
        Ok((!events.is_empty())
            .then_some(HostIssue { file: registered.file, issue: HostIssueKind::MissingHooks { events } }))
    }

    /// Checks the registered servers, and returns an issue if Memvault's is missing.
    fn check_servers(&mut self, workspace: Option<&Path>) -> Result<Option<HostIssue>, FileError> {
        let Some(mcp) = &self.host.mcp else { return Ok(None) };
        let Some(user_file) = self.environment.resolve_path(self.host, &mcp.file) else { return Ok(None) };
        let in_workspace = mcp.workspace_files.iter().filter_map(|name| Some(workspace?.join(name)));
        let files = [user_file.clone()].into_iter().chain(in_workspace.filter(|file| *file != user_file));
        let mut all_read = true;
        for file in files {
            match servers::read_servers(mcp, &file, workspace) {
                Ok(mut listed) => {
                    listed.sort_by_key(|server| server.name != SERVER_NAME);
                    listed.into_iter().for_each(|server| self.check_server(&file, server));
                }
                Err(error) => {
                    all_read = false;
                    self.add_issue(error.into());
                }
            }
        }
        Ok((all_read && !self.status.server)
            .then_some(HostIssue { file: user_file, issue: HostIssueKind::MissingServer }))
    }

    /// Checks the extension's files, and returns an issue for the first missing one.
    fn check_extension(&mut self) -> Result<Option<HostIssue>, FileError> {
        let Some(paths) = ExtensionPaths::for_installed_browsers(self.host, self.environment) else {
            return Ok(None);
        };
        let (launcher, manifests) = (paths.get_launcher_path(), paths.list_manifests());
        let arguments = config::read_text(&launcher)?.and_then(|script| parse_launcher_arguments(&script));
        self.status.extension = arguments.is_some() || manifests.keys().any(|manifest| manifest.exists());
        arguments.iter().for_each(|arguments| self.check_command(&launcher, "memhooks", arguments, None));
        let extensions =
            manifests.values().map(|engine| paths.get_extension_directory(*engine).join("manifest.json"));
        let mut files = extensions.chain([launcher]).chain(manifests.keys().cloned());
        let key = || {
            paths
                .list_registry_keys()
                .into_iter()
                .find(|key| !key.exists(self.environment))
                .map(|key| key.name.into())
        };
        let missing = files.find(|file| !file.exists()).or_else(key);
        Ok(missing.map(|file| HostIssue { file, issue: HostIssueKind::MissingForBrowser }))
    }

    fn check_server(&mut self, file: &Path, server: ServerEntry) {
        if server.is_memvault() && !self.status.server {
            self.status.server = true;
            self.check_command(file, "memmcp", &server.arguments, server.vault.as_deref());
            if !server.enabled {
                self.report_issue(file, HostIssueKind::Disabled { program: "memmcp" });
            }
        } else if server.enabled && server.is_memvault() {
            self.report_issue(file, HostIssueKind::DuplicateServer { entry: server.name });
        } else if server.enabled && server.is_competing_server() {
            self.report_issue(file, HostIssueKind::CompetingServer { entry: server.name });
        }
    }

    fn check_command(
        &mut self,
        file: &Path,
        program: &'static str,
        arguments: &[String],
        vault_in_env: Option<&str>,
    ) {
        if !arguments.first().is_some_and(|path| servers::program_exists(self.environment, path)) {
            self.report_issue(file, HostIssueKind::MissingBinary { program });
        }
        let configured = iter_flag_values(arguments, "--vault").next().or(vault_in_env);
        let vault = configured.and_then(|directory| self.environment.expand_path(directory, None));
        let vault = vault.unwrap_or_else(|| self.environment.get_default_vault());
        if configured.is_some() && vault.read_dir().is_err() {
            self.report_issue(file, HostIssueKind::MissingVault { program });
        } else if vault.canonicalize().ok() != self.vault.canonicalize().ok() {
            self.report_issue(file, HostIssueKind::OtherVault { program });
        }
    }
}
