//! Resolves the server's scope from its flags and the host's client info. Tool calls cannot change it.

use std::path::PathBuf;
use std::time::Duration;

use memcore::{Launch, Scope, Vault, WriteTarget};
use memhosts::Registry;
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use tokio::sync::Mutex;

use crate::cli::ServerOptions;

/// Limits the delay of the first call if a host advertises roots but does not respond.
const ROOTS_TIMEOUT: Duration = Duration::from_secs(2);

pub struct ScopeResolver {
    options: ServerOptions,
    vault: Vault,
    scope: Mutex<Option<Scope>>,
}

impl ScopeResolver {
    pub fn new(options: ServerOptions, vault: Vault) -> Self {
        Self { options, vault, scope: Mutex::new(None) }
    }

    pub async fn resolve_scope(&self, context: &RequestContext<RoleServer>) -> Scope {
        let mut scope = self.scope.lock().await;
        match &*scope {
            Some(scope) => scope.clone(),
            None => scope.insert(self.vault.scope(self.build_launch(context).await)).clone(),
        }
    }

    /// Clears the cached scope after the host's roots change.
    pub async fn invalidate_scope(&self) {
        self.scope.lock().await.take();
    }

    async fn build_launch(&self, context: &RequestContext<RoleServer>) -> Launch {
        let ServerOptions { places: directories, agent, blocks, read_only, write_personal, .. } =
            &self.options;
        let workspace = match directories.find_explicit_workspace() {
            None => directories.find_workspace(&request_roots(&context.peer).await),
            explicit => explicit,
        };
        let writes = match (read_only, write_personal) {
            (true, _) => WriteTarget::Nothing,
            (_, true) => WriteTarget::Personal,
            _ => WriteTarget::Project,
        };
        let host = agent.clone().unwrap_or_else(|| self.identify_host(context)).to_lowercase();
        Launch { workspace, host: Some(host), is_user: false, write_target: writes, blocks: blocks.clone() }
    }

    /// Returns the host id. In protocol revisions without a handshake, each request carries the client name.
    fn identify_host(&self, context: &RequestContext<RoleServer>) -> String {
        let client = context.client_info().map_or_default(|info| info.name);
        let registered_host =
            Registry::load(self.vault.get_directory()).unwrap_or_default().find_host_by_client(&client);
        registered_host.map_or(client, |host| host.id)
    }
}

#[expect(deprecated, reason = "roots are how hosts name their workspace in the revisions that we serve")]
async fn request_roots(peer: &Peer<RoleServer>) -> Vec<PathBuf> {
    if peer.peer_info().is_none_or(|info| info.capabilities.roots.is_none()) {
        return Vec::new();
    }
    let Ok(Ok(response)) = tokio::time::timeout(ROOTS_TIMEOUT, peer.list_roots()).await else {
        return Vec::new();
    };
    response.roots.iter().filter_map(|root| parse_root_uri(&root.uri)).collect()
}

fn parse_root_uri(uri: &str) -> Option<PathBuf> {
    let path = uri.strip_prefix("file://").map_or(uri, |rest| rest.trim_start_matches("localhost"));
    let path = percent_encoding::percent_decode_str(path).decode_utf8().ok()?;
    Some(if cfg!(windows) { path.trim_start_matches('/').into() } else { path.as_ref().into() })
}
