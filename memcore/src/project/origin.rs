//! The repository that a checkout was cloned from, in a form that is equal for all of its URLs.

use std::path::Path;

use gix_url::{Scheme, Url};
use serde::{Deserialize, Serialize};

use super::git::{RemoteUrl, resolve_ssh_host};

/// Forges offer SSH on port 443 under these host prefixes.
const SSH_HOST_PREFIXES: [&str; 2] = ["ssh.", "altssh."];
const DEFAULT_SSH_PORT: u16 = 22;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// `host/path`, after `insteadOf` and SSH aliases. It has no scheme, credentials or port.
    pub address: String,
    /// The address as it is configured, if that differs. HTTPS clones and format-1 records may use it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<Endpoint>,
}

/// The port of a server. One server has one port for each protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Endpoint {
    Ssh(u16),
    Http(u16),
    Https(u16),
}

impl Endpoint {
    /// Whether the two are different servers.
    pub(crate) fn conflicts_with(self, other: Self) -> bool {
        self != other && std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

impl Origin {
    pub(super) fn from_address(address: String) -> Self {
        Self { address, alias: None, endpoint: None }
    }

    /// `url` is the parsed form of `remote.rewritten`. A local path must be absolute.
    pub(super) fn from_url(remote: &RemoteUrl, url: &Url, home_directory: Option<&Path>) -> Self {
        let (mut host, mut port) = (url.host().unwrap_or_default().to_lowercase(), url.port);
        if let Some(home_directory) = home_directory.filter(|_| url.scheme == Scheme::Ssh) {
            let (host_name, configured_port) = resolve_ssh_host(&host, home_directory);
            (host, port) = (host_name.to_lowercase(), port.or(configured_port));
        }
        let is_forge_fallback =
            port == Some(443) && SSH_HOST_PREFIXES.iter().any(|prefix| host.starts_with(prefix));
        let endpoint = match url.scheme {
            Scheme::Ssh => {
                Some(Endpoint::Ssh(port.filter(|_| !is_forge_fallback).unwrap_or(DEFAULT_SSH_PORT)))
            }
            Scheme::Http => url.port_or_default().map(Endpoint::Http),
            Scheme::Https => url.port_or_default().map(Endpoint::Https),
            _ => None,
        };
        let address = format_address(&host, &url.path.to_string());
        let alias = gix_url::parse(remote.configured.as_str())
            .ok()
            .and_then(|configured| Some(format_address(configured.host()?, &configured.path.to_string())));
        Self { alias: alias.filter(|alias| *alias != address), address, endpoint }
    }

    /// Whether the two name one repository, ports aside. Two equal aliases may resolve differently.
    pub(super) fn has_same_address(&self, other: &Self) -> bool {
        self.address == other.address
            || self.alias.as_ref() == Some(&other.address)
            || other.alias.as_ref() == Some(&self.address)
    }

    /// Whether the two have one address on different ports of one protocol.
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        let endpoints = self.endpoint.zip(other.endpoint);
        self.has_same_address(other) && endpoints.is_some_and(|(own, other)| own.conflicts_with(other))
    }

    pub(super) fn matches(&self, other: &Self) -> bool {
        self.has_same_address(other) && !self.conflicts_with(other)
    }

    /// Whether this is a repository without a remote, of which the checkout is a local clone.
    pub(crate) fn is_local_checkout(&self) -> bool {
        !self.address.contains('/')
    }
}

/// Omits what forges add to one of their two URLs. An empty `host` is a local path, which keeps its case.
fn format_address(host: &str, path: &str) -> String {
    let path = if host.is_empty() { path.to_owned() } else { path.to_lowercase() };
    let host = host.to_lowercase();
    let mut prefixes = SSH_HOST_PREFIXES.iter().chain(&["www."]);
    let host = prefixes.find_map(|prefix| host.strip_prefix(prefix)).unwrap_or(&host);
    let path = path.trim_matches('/').trim_end_matches(".git");
    let path = match host {
        "dev.azure.com" => path.trim_start_matches("v3/").replace("/_git/", "/"),
        _ => path.trim_start_matches("scm/").to_owned(),
    };
    format!("{host}/{}", memtext::redact_secrets(&path))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_origin(url: &str) -> Origin {
        let remote = RemoteUrl { configured: url.into(), rewritten: url.into() };
        Origin::from_url(&remote, &gix_url::parse(url).unwrap(), None)
    }

    #[test]
    fn every_url_of_a_repository_gives_one_address_without_credentials() {
        let expected = parse_origin("git@forge.example:acme/api.git");
        for url in [
            "ssh://git@forge.example:22/acme/api",
            "ssh://git@ssh.forge.example:443/acme/api",
            "https://Forge.example/Acme/API/",
            "https://zoe:made-up@forge.example/scm/acme/api.git",
        ] {
            assert_eq!(parse_origin(url).address, "forge.example/acme/api", "{url}");
            assert!(parse_origin(url).matches(&expected), "{url}");
        }
        assert!(
            parse_origin("git@ssh.dev.azure.com:v3/acme/shop/api")
                .matches(&parse_origin("https://acme@dev.azure.com/acme/shop/_git/api"))
        );
        for url in ["git@forge.example:other/api", "ssh://git@forge.example:2222/acme/api"] {
            assert!(!parse_origin(url).matches(&expected), "{url}");
        }
    }
}
