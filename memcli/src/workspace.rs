//! Validates workspace directories.

use std::path::{Path, PathBuf};

use memcore::Workspace;
use memhosts::{HostEnvironment, Registry};

use crate::DirectoryOptions;

/// Typical working directories of hosts that are launched from the desktop.
const SYSTEM_DIRECTORIES: [&str; 7] =
    ["/Applications", "/System", "/snap", "/usr/bin", "/usr/lib", "/usr/share", "C:\\Windows"];

/// Returns the workspace that contains `directory`. `None` if it is missing, an unexpanded placeholder, the
/// home directory or its ancestor, a system directory, or a host's own directory.
pub(crate) fn resolve_workspace(directory: &Path, directories: &DirectoryOptions) -> Option<Workspace> {
    let home = std::env::home_dir().map(|home| home.canonicalize().unwrap_or(home));
    let workspace =
        Workspace::find(&expand_home(directory), home.as_deref()).filter(|_| !is_placeholder(directory))?;
    let root = workspace.get_directory();
    let contains_home = root.parent().is_none() || home.is_some_and(|home| home.starts_with(root));
    let is_system = SYSTEM_DIRECTORIES.iter().any(|prefix| root.starts_with(prefix));
    // Hosts keep worktrees of the user's repositories in their own directories, so check the origin too.
    let is_host_owned = is_host_directory(root, directories)
        && is_host_directory(workspace.get_source_directory(), directories);
    (!contains_home && !is_system && !is_host_owned).then_some(workspace)
}

pub(crate) fn expand_home(directory: &Path) -> PathBuf {
    match (directory.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => directory.to_owned(),
    }
}

/// Detects an unexpanded variable by syntax, since a tool may have created a directory with that name.
pub(crate) fn is_placeholder(directory: &Path) -> bool {
    let text = directory.to_string_lossy();
    text.contains("${") || text.contains("{{") || text.starts_with(['$', '%'])
}

fn is_host_directory(directory: &Path, directories: &DirectoryOptions) -> bool {
    let is_within = |root: PathBuf| root.canonicalize().is_ok_and(|root| directory.starts_with(root));
    // Loading the registry takes longer than a hook's search, so skip it where possible.
    let is_hidden = directory
        .iter()
        .any(|name| name.as_encoded_bytes().starts_with(b".") || name == "Library" || name == "AppData");
    let is_overridden = || {
        let is_override =
            |name: &str| name.ends_with("_HOME") || name.ends_with("_CONFIG_DIR") || name == "APPDATA";
        std::env::vars_os()
            .any(|(name, value)| name.to_str().is_some_and(is_override) && is_within(value.into()))
    };
    if !is_hidden && !is_overridden() {
        return false;
    }
    let hosts = match directories.get_vault_directory() {
        Ok(vault) => Registry::load_valid_hosts(&vault).0,
        Err(_) => Registry::default().list_hosts().unwrap_or_default(),
    };
    HostEnvironment::from_process().is_some_and(|environment| {
        hosts.iter().filter_map(|host| environment.resolve_root(host)).any(is_within)
    })
}
