//! The handle to a vault.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use memmodel::{Embedder, Models};

use crate::embedding::{EmbedderSource, SharedEmbedder};
use crate::index::Index;
use crate::storage::{HISTORY_DIRECTORY, Store};
use crate::types::Result;

type Clock = Box<dyn Fn() -> Timestamp + Send + Sync>;

/// A handle to a vault directory. It is cheap to clone, and threads and processes can share the vault.
///
/// Opening does no I/O: the first write creates the directory and its database. Memories are
/// read and written through a [`Scope`](crate::Scope).
#[derive(Clone)]
pub struct Vault(Arc<VaultState>);

struct VaultState {
    directory: PathBuf,
    store: Store,
    index: Index,
    history_store: HistoryStore,
    embedder_source: EmbedderSource,
    clock: Clock,
}

/// Configures the model and clock of a [`Vault`]. Without a model, only keyword search is available.
pub struct VaultBuilder(VaultState);

impl VaultBuilder {
    /// Loads the selected model from `models` whenever it is present. Nothing is downloaded.
    pub fn models(mut self, models: Models) -> Self {
        self.0.embedder_source = EmbedderSource::Directory(models, Mutex::default());
        self
    }

    /// Uses `embedder` instead of a model directory.
    pub fn with_embedder(mut self, embedder: Arc<dyn Embedder>) -> Self {
        self.0.embedder_source = EmbedderSource::Custom(SharedEmbedder(embedder));
        self
    }

    /// Replaces the system clock. `clock` provides timestamps, and never decides whether a change applies.
    pub fn with_clock(mut self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        self.0.clock = Box::new(clock);
        self
    }

    /// Returns the configured vault, without doing any I/O.
    pub fn open(self) -> Vault {
        Vault(Arc::new(self.0))
    }
}

impl Vault {
    /// Returns a builder for the vault in `directory`.
    pub fn at(directory: impl Into<PathBuf>) -> VaultBuilder {
        let directory = directory.into();
        let (store, index, history_store) =
            (Store::new(&directory), Index::new(&directory), HistoryStore::new(&directory));
        VaultBuilder(VaultState {
            directory,
            store,
            index,
            history_store,
            embedder_source: EmbedderSource::None,
            clock: Box::new(Timestamp::now),
        })
    }

    /// Returns the vault's directory.
    pub fn get_directory(&self) -> &Path {
        &self.0.directory
    }

    /// Creates the vault's directory with owner-only access, so that a caller can store settings in it.
    pub fn create_directory(&self) -> Result<&Path> {
        crate::storage::create_private_directory(self.get_directory()).map(|()| self.get_directory())
    }

    /// Returns the current time of the vault's clock.
    pub fn get_current_time(&self) -> Timestamp {
        (self.0.clock)()
    }

    /// Closes all files and mappings until the next operation. Call it before going idle.
    pub fn rest(&self) {
        self.0.store.close_handles();
        self.0.index.close_handles();
        self.0.history_store.close_handles();
        self.0.embedder_source.close_handles();
    }

    /// Returns whether the database exists. Fails if it was created and is now missing.
    pub fn exists(&self) -> Result<bool> {
        self.get_store().exists()
    }

    /// Returns a token that changes with every write, from one `stat` call, or `None` if that is
    /// inconclusive.
    pub fn get_change_token(&self) -> Option<u64> {
        crate::storage::get_change_token(&self.get_store().get_path().metadata().ok()?)
    }

    pub(crate) fn get_store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn get_index(&self) -> &Index {
        &self.0.index
    }

    pub(crate) fn get_history_store(&self) -> &HistoryStore {
        &self.0.history_store
    }

    pub(crate) fn get_embedder_source(&self) -> &EmbedderSource {
        &self.0.embedder_source
    }
}

impl std::fmt::Debug for Vault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Vault").field(&self.get_directory()).finish()
    }
}

pub(crate) struct HistoryStore {
    pub(super) directory: PathBuf,
    pub(crate) store: Store,
    pub(crate) index: Index,
}

impl HistoryStore {
    pub(crate) fn new(vault_directory: &Path) -> Self {
        let directory = vault_directory.join(HISTORY_DIRECTORY);
        Self { store: Store::new(&directory), index: Index::new(&directory), directory }
    }

    pub(crate) fn close_handles(&self) {
        self.store.close_handles();
        self.index.close_handles();
    }
}
