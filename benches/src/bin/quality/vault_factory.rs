//! Temporary vaults, written and queried through the same API as the binaries use.

use std::sync::Arc;

use anyhow::Result;
use benches::CachingEmbedder;
use memcore::{
    Briefing, Gate, Hit, ImportItem, Launch, Memory, NewMemory, Query, Scope, SearchMode, Told, Vault,
    Workspace,
};
use tempfile::TempDir;

use crate::data::Document;

const IMPORT_BATCH_SIZE: usize = 500;

/// Creates vaults that all use one model, or none.
pub struct VaultFactory {
    model: Option<Arc<CachingEmbedder>>,
    model_name: String,
}

/// A vault with one project, removed when dropped.
pub struct TemporaryVault {
    pub scope: Scope,
    /// The number of imported documents.
    pub len: usize,
    _directory: TempDir,
}

impl VaultFactory {
    pub fn new(model: Option<Arc<CachingEmbedder>>, model_name: &str) -> Self {
        Self { model, model_name: model_name.to_owned() }
    }

    pub fn has_model(&self) -> bool {
        self.model.is_some()
    }

    pub fn create_vault<'a>(
        &self,
        documents: impl IntoIterator<Item = &'a Document>,
    ) -> Result<TemporaryVault> {
        let directory = tempfile::tempdir()?;
        let builder = Vault::at(directory.path().join("vault"));
        let vault =
            self.model.iter().fold(builder, |builder, model| builder.with_embedder(model.clone())).open();
        if self.has_model() {
            vault.use_model(&self.model_name)?;
        }
        let scope = vault.scope(Launch::for_user(Workspace::find(directory.path(), None)));
        let documents: Vec<_> = documents.into_iter().collect();
        for batch in documents.chunks(IMPORT_BATCH_SIZE) {
            let to_new_memory = |document: &&Document| NewMemory {
                key: Some(document.id.clone()),
                ..NewMemory::from(&*document.text)
            };
            scope.import_items(
                batch.iter().map(to_new_memory).map(ImportItem::try_from).collect::<Result<_, _>>()?,
            )?;
            vault.update_index()?;
        }
        Ok(TemporaryVault { scope, len: documents.len(), _directory: directory })
    }
}

impl TemporaryVault {
    pub fn search_hits(&self, text: &str, mode: SearchMode, gate: Gate, limit: usize) -> Result<Vec<Hit>> {
        Ok(self.scope.search(Query { mode, gate, limit, ..text.into() })?.hits)
    }

    /// Returns the keys of the memories that the prompt hook injects for `prompt` in a new session.
    pub fn list_injected_keys(&self, prompt: &str) -> Result<Vec<String>> {
        Ok(self
            .scope
            .packet(&Briefing::prompt(prompt), &Told::default())?
            .memories
            .iter()
            .map(get_document_id)
            .collect())
    }
}

/// Returns the id of the document that `memory` was imported from.
pub fn get_document_id(memory: &Memory) -> String {
    memory.key.clone().unwrap_or_default()
}
