//! Rejects requests from other sites and other local users.
//!
//! The token is the first path segment. A cookie would also be sent to every other port on this machine.

use axum::http::HeaderMap;
use axum::http::header::{self, HeaderName};
use sha2::{Digest, Sha256};

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// Headers set on every response.
pub const SECURITY_HEADERS: [(HeaderName, &str); 6] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

pub struct RequestValidator {
    port: u16,
    token: String,
}

impl RequestValidator {
    pub fn new(port: u16) -> anyhow::Result<Self> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| anyhow::anyhow!("could not make a token: {error}"))?;
        Ok(Self { port, token: format!("{:032x}", u128::from_le_bytes(bytes)) })
    }

    pub fn format_url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Validates the host, origin and token. The error is the message for the client.
    pub fn validate_request(&self, path: &str, headers: &HeaderMap) -> Result<(), &'static str> {
        let get_header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
        // Any other host name could be DNS rebinding. Any port is allowed, to support tunnels.
        let host = get_header(header::HOST).unwrap_or_default();
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        if !matches!(name, "127.0.0.1" | "localhost") || port.parse::<u16>().is_err() {
            return Err("Memvault answers only to 127.0.0.1 and localhost.");
        }
        if get_header(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err("Memvault answers only its own page.");
        }
        // Compare hashes, so that timing reveals nothing about the token.
        let provided_token = path.split('/').nth(1).unwrap_or_default();
        if Sha256::digest(provided_token) != Sha256::digest(&self.token) {
            return Err("Open the whole address that `memvault ui` printed. Each run has a new one.");
        }
        Ok(())
    }
}
