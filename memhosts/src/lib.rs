//! Integration with the coding agents and chat apps that use Memvault, its *hosts*.
//!
//! Each host is declared once, as data: the [`Registry`] returns a [`Host`], and a [`HostEnvironment`] resolves that
//! host's paths. Everything else builds on those two:
//!
//! - a [`InstallPlan`] attaches or detaches a host, changing only the managed entries in its files;
//! - [`HostStatus`] checks the configuration, and [`delivery`] verifies delivery;
//! - [`hook`] translates between each host's hook format and Memvault's;
//! - [`browser`] reads the messages of the browser extension;
//! - [`rules`] keeps a digest in the rules files that hosts read;
//! - [`headless`] sends one prompt to a host's model;
//! - [`import_discovery`] finds hosts' existing memory and rules files;
//! - [`transcript`] reads the turns of their sessions.
//!
//! ```
//! use memhosts::{HostEnvironment, InstallPlan, Os, ProgramCommands, Registry};
//!
//! let home = tempfile::tempdir()?;
//! let environment = HostEnvironment::new(Os::Linux, home.path());
//! let vault = home.path().join("vault");
//! let commands = ProgramCommands { memhooks: None, memmcp: Some("/opt/bin/memmcp".into()), vault, models: None };
//! let zed = Registry::load(&commands.vault)?.get_host("zed")?;
//!
//! let report = InstallPlan::for_install(&zed, &environment, &commands).apply_changes();
//! assert_eq!(report.changes[0].path, home.path().join(".config/zed/settings.json"));
//! assert!(InstallPlan::for_install(&zed, &environment, &commands).preview_changes().changes.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod browser;
mod command_line;
mod config;
pub mod delivery;
mod environment;
pub mod headless;
pub mod hook;
mod host;
pub mod import_discovery;
mod install;
pub mod json;
mod registered;
mod registry;
pub mod rules;
mod servers;
mod shell;
mod status;
mod template;
pub mod transcript;
mod trust;

pub use self::command_line::ProgramCommands;
pub use self::config::{ConfigErrorKind, FileChange, FileError, SERVER_NAME};
pub use self::environment::HostEnvironment;
pub use self::host::{EventSpec, HookConfig, HookEventKind, Host, McpConfig, Os, PathTemplate, RulesConfig};
pub use self::install::{InstallPlan, InstallReport, repair_host};
pub use self::registry::{Registry, RegistryError, SCHEMA_VERSION};
pub use self::servers::can_remember;
pub use self::status::{HostIssue, HostIssueKind, HostStatus};
