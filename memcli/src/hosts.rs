//! Loads the host environment and selects hosts for a command.

use std::path::Path;

use anyhow::Context;
use memhosts::{Host, HostEnvironment, Registry, RegistryError};

use crate::UsageError;

/// Returns the current OS, home directory and environment.
pub fn load_environment() -> anyhow::Result<HostEnvironment> {
    HostEnvironment::from_process().context("cannot locate hosts without a home directory; set HOME")
}

/// Returns the hosts in `names` or, if it is empty, those matching `default_filter`.
/// An unknown name is a usage error.
pub fn select_hosts(
    vault: &Path,
    names: &[String],
    default_filter: impl Fn(&Host) -> bool,
) -> anyhow::Result<Vec<Host>> {
    let registry = Registry::load(vault)?;
    if names.is_empty() {
        return Ok(registry.list_hosts()?.into_iter().filter(default_filter).collect());
    }
    let named_hosts = names.iter().map(|name| match registry.get_host(name) {
        Err(error @ RegistryError::UnknownHost { .. }) => Err(UsageError(error.to_string()).into()),
        host => Ok(host?),
    });
    named_hosts.collect()
}

/// Returns a usage error if `names` contains an unknown host.
pub fn validate_host_names(vault: &Path, names: &[String]) -> anyhow::Result<()> {
    if names.is_empty() { Ok(()) } else { select_hosts(vault, names, |_| false).map(drop) }
}

/// Returns all hosts with a valid definition, and prints a note for each error in `hosts.toml`.
pub fn load_valid_hosts(vault: &Path) -> Vec<Host> {
    let (hosts, errors) = Registry::load_valid_hosts(vault);
    errors.into_iter().for_each(|error| crate::print_note(crate::format_error(&error.into())));
    hosts
}
