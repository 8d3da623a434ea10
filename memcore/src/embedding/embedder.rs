//! Loads and caches the embedder, and embeds texts in batches.

use std::sync::{Arc, Mutex, PoisonError};

use memmodel::{Embedder, Models};

use super::passages::{is_truncated, split_passages};
use super::selection::ModelSelection;
use crate::types::{ModelUnavailable, Result, Vector};

/// Bounds the memory that the token states of one call take.
const ENCODE_BATCH_SIZE: usize = 256;

#[derive(Default)]
pub(crate) enum EmbedderSource {
    #[default]
    None,
    Custom(SharedEmbedder),
    Directory(Models, Mutex<Option<(String, SharedEmbedder)>>),
}

#[derive(Clone)]
pub(crate) struct SharedEmbedder(pub Arc<dyn Embedder>);

impl EmbedderSource {
    /// Returns the embedder for `selection`. Failures are not cached, so a later download takes effect.
    pub(crate) fn load_selected(
        &self,
        selection: &ModelSelection,
    ) -> Result<SharedEmbedder, ModelUnavailable> {
        let embedder = self.load_by_name(&selection.name)?;
        if selection.fingerprint != 0 && selection.fingerprint != embedder.0.get_fingerprint() {
            self.close_handles();
            return Err(ModelUnavailable::FingerprintMismatch { name: selection.name.clone() });
        }
        Ok(embedder)
    }

    pub(crate) fn load_by_name(&self, name: &str) -> Result<SharedEmbedder, ModelUnavailable> {
        match self {
            Self::None => Err(ModelUnavailable::NotConfigured),
            Self::Custom(embedder) => Ok(embedder.clone()),
            Self::Directory(models, loaded) => {
                let mut loaded = loaded.lock().unwrap_or_else(PoisonError::into_inner);
                let embedder =
                    match loaded.take().filter(|(loaded, embedder)| loaded == name && !embedder.0.is_stale())
                    {
                        Some((_, embedder)) => embedder,
                        None => SharedEmbedder(Arc::new(
                            models.load(name).map_err(|error| ModelUnavailable::Unusable(error.into()))?,
                        )),
                    };
                Ok(loaded.insert((name.to_owned(), embedder)).1.clone())
            }
        }
    }

    pub(crate) fn close_handles(&self) {
        if let Self::Directory(_, loaded) = self {
            loaded.lock().unwrap_or_else(PoisonError::into_inner).take();
        }
    }
}

impl SharedEmbedder {
    pub(crate) fn count_tokens(&self, text: &str) -> usize {
        self.0.count_tokens(text)
    }

    /// Whether `text` needs passages beside its first vector.
    pub(crate) fn is_truncated(&self, text: &str) -> bool {
        is_truncated(&*self.0, text)
    }

    /// Returns one vector for the start of each of `texts`, or none at all if the embedder fails.
    pub(crate) fn embed_documents(&self, texts: &[&str]) -> Vec<Vector> {
        self.embed_prefixed(self.0.get_prefixes().document, texts)
    }

    pub(crate) fn embed_queries(&self, texts: &[&str]) -> Vec<Vector> {
        self.embed_prefixed(self.0.get_prefixes().query, texts)
    }

    /// Like [`Self::embed_documents`], with up to `max_passages` for the rest of each long text.
    pub(crate) fn embed_memories(&self, texts: &[&str], max_passages: usize) -> Vec<Vector> {
        let mut vectors = self.embed_documents(texts);
        for (vector, text) in vectors.iter_mut().zip(texts) {
            let passages = split_passages(&*self.0, text);
            vector.is_partial = passages.len() > max_passages;
            vector.passages = self
                .embed_documents(&passages.iter().take(max_passages).map(String::as_str).collect::<Vec<_>>());
        }
        vectors
    }

    fn embed_prefixed(&self, prefix: &str, texts: &[&str]) -> Vec<Vector> {
        let mut vectors = Vec::new();
        for texts in texts.chunks(ENCODE_BATCH_SIZE) {
            let prefixed: Vec<_> = texts.iter().map(|text| format!("{prefix}{text}")).collect();
            let encodings = self.0.encode(&prefixed.iter().map(String::as_str).collect::<Vec<_>>());
            if encodings.len() != texts.len() || encodings.iter().any(|encoding| encoding.vector.is_empty()) {
                return Vec::new();
            }
            vectors.extend(
                encodings.iter().map(|encoding| Vector::new(self.0.get_fingerprint(), &encoding.vector)),
            );
        }
        vectors
    }
}
