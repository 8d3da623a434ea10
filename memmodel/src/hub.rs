//! Downloads a model's files from a Hugging Face hub.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use crate::source::{CONFIG, MODULES, POOLING, SETTINGS, TOKENIZER, WEIGHTS};
use crate::{DEFAULT_MODEL, MULTILINGUAL_MODEL, ModelError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Timeout for each read and write. A slow download that makes progress never times out.
const STALL_TIMEOUT: Duration = Duration::from_secs(20);

/// Delays before retrying after HTTP 429, a server error or an interrupted transfer, as in the hub's clients.
const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

/// The commit and file checksums that a model name is pinned to.
struct PinnedRevision {
    name: &'static str,
    commit: &'static str,
    sha256: [(&'static str, &'static str); 6],
}

static PINNED_REVISIONS: [PinnedRevision; 2] = [
    PinnedRevision {
        name: DEFAULT_MODEL,
        commit: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        sha256: [
            (CONFIG, "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"),
            (MODULES, "84e40c8e006c9b1d6c122e02cba9b02458120b5fb0c87b746c41e0207cf642cf"),
            (POOLING, "4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23"),
            (SETTINGS, "fc1993fde0a95c24ec6c022539d41cf6e2f7c9721e5415d6fb6897472a9cd4b7"),
            (TOKENIZER, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
            (WEIGHTS, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
        ],
    },
    PinnedRevision {
        name: MULTILINGUAL_MODEL,
        commit: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        sha256: [
            (CONFIG, "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e"),
            (MODULES, "8f4b264b80206c830bebbdcae377e137925650a433b689343a63bdc9b3145460"),
            (POOLING, "4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23"),
            (SETTINGS, "70f4448f31320443fe3557cacea5abf2dcc4915dda8c80646bec9f3bb0aa5a1f"),
            (TOKENIZER, "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
            (WEIGHTS, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"),
        ],
    },
];

/// Returns `HF_ENDPOINT` or the default hub URL, as Hugging Face's clients do.
pub fn get_endpoint() -> String {
    let configured = std::env::var("HF_ENDPOINT").ok().filter(|url| !url.is_empty());
    configured.unwrap_or_else(|| "https://huggingface.co".to_owned())
}

/// One model on a hub.
pub struct Repository {
    agent: Agent,
    url: String,
    pinned_revision: Option<&'static PinnedRevision>,
}

impl Repository {
    pub fn new(endpoint: &str, name: &str) -> Self {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, which public files do not need")]
        let crypto = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(crypto))
            .build();
        // Proxies are taken from the environment by default.
        let agent = Agent::config_builder()
            .tls_config(tls)
            .user_agent(concat!("memvault/", env!("CARGO_PKG_VERSION")))
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(STALL_TIMEOUT))
            .timeout_per_write(Some(STALL_TIMEOUT))
            .build()
            .new_agent();
        let pinned_revision = PINNED_REVISIONS.iter().find(|pinned_revision| pinned_revision.name == name);
        let revision = pinned_revision.map_or("main", |pinned_revision| pinned_revision.commit);
        Self {
            agent,
            url: format!("{}/{name}/resolve/{revision}", endpoint.trim_end_matches('/')),
            pinned_revision,
        }
    }

    /// Downloads `file` to an unnamed temporary file in `directory`, which cannot outlive the process.
    pub fn download_file(
        &self,
        file: &str,
        directory: &Path,
        progress: &mut dyn FnMut(u64, Option<u64>),
    ) -> Result<File, ModelError> {
        // Treat files without a pinned checksum as absent, so that a pinned model is fully verified.
        if self
            .pinned_revision
            .is_some_and(|pinned_revision| pinned_revision.sha256.iter().all(|(pinned, _)| *pinned != file))
        {
            return Err(ModelError::wrap_io_error(Path::new(file))(ErrorKind::NotFound.into()));
        }
        for delay in RETRY_DELAYS {
            let mut has_response = false;
            match self.download_once(file, directory, &mut has_response, progress) {
                Err(ModelError::Download { status: Some(429 | 500..), .. }) => {}
                // Connection failures are not retried, so that an offline machine fails immediately.
                Err(ModelError::Download { status: None, .. }) if has_response => {}
                result => return result,
            }
            std::thread::sleep(delay);
        }
        self.download_once(file, directory, &mut false, progress)
    }

    fn download_once(
        &self,
        file: &str,
        directory: &Path,
        has_response: &mut bool,
        progress: &mut dyn FnMut(u64, Option<u64>),
    ) -> Result<File, ModelError> {
        let url = format!("{}/{file}", self.url);
        let convert_error = |error: ureq::Error| {
            let status = if let ureq::Error::StatusCode(status) = error { Some(status) } else { None };
            ModelError::Download { url: url.clone(), status, source: error.into() }
        };
        let body = self.agent.get(&url).call().map_err(convert_error)?.into_body();
        *has_response = true;
        let total = body.content_length();
        let mut body = body.into_reader();

        let mut temporary_file =
            tempfile::tempfile_in(directory).map_err(ModelError::wrap_io_error(directory))?;
        let mut sha256 = Sha256::new();
        let mut buffer = vec![0; 1 << 18];
        let mut received_bytes = 0;
        while let count @ 1.. = body.read(&mut buffer).map_err(|error| convert_error(error.into()))? {
            temporary_file.write_all(&buffer[..count]).map_err(ModelError::wrap_io_error(directory))?;
            sha256.update(&buffer[..count]);
            received_bytes += count as u64;
            if file == WEIGHTS {
                progress(received_bytes, total);
            }
        }

        let actual: String = sha256.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        match self
            .pinned_revision
            .and_then(|pinned_revision| pinned_revision.sha256.iter().find(|(pinned, _)| *pinned == file))
        {
            Some(&(_, expected)) if actual != expected => {
                Err(ModelError::ChecksumMismatch { url, expected, actual })
            }
            _ => Ok(temporary_file),
        }
    }
}
