//! An embedding cache that encodes each text once across all vaults.

use std::collections::HashMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use memcore::{Embedder, Encoding};

/// An embedder that caches each encoding by the hash of its text.
pub struct CachingEmbedder {
    model: Box<dyn Embedder>,
    file: Option<PathBuf>,
    keeps_states: bool,
    encodings: Mutex<HashMap<u64, Encoding>>,
}

impl CachingEmbedder {
    /// Also caches the token states, which history search needs. That takes about 75 KB per text.
    pub fn with_states(model: impl Embedder + 'static) -> Self {
        Self { model: Box::new(model), file: None, keeps_states: true, encodings: Mutex::default() }
    }

    /// Caches only vectors, and loads those that an earlier run saved in `directory`.
    pub fn new(model: impl Embedder + 'static, directory: Option<&Path>) -> Result<Self> {
        directory.map(fs::create_dir_all).transpose().context("cannot create the cache directory")?;
        let file =
            directory.map(|directory| directory.join(format!("{:016x}.vectors", model.get_fingerprint())));
        let saved = file.as_ref().and_then(|file| fs::read(file).ok()).unwrap_or_default();
        let records =
            saved.chunks_exact(8 + 4 * model.get_dimensions()).filter_map(<[u8]>::split_first_chunk);
        let floats = |bytes: &[u8]| bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        let encodings = records
            .map(|(key, vector)| (u64::from_le_bytes(*key), build_vector_encoding(floats(vector))))
            .collect();
        Ok(Self { model: Box::new(model), file, keeps_states: false, encodings: Mutex::new(encodings) })
    }

    /// Saves the vectors for the next run.
    pub fn save(&self) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let mut bytes = Vec::new();
        for (key, Encoding { vector, .. }) in
            self.encodings.lock().unwrap_or_else(PoisonError::into_inner).iter()
        {
            bytes.extend(key.to_le_bytes());
            bytes.extend(vector.iter().flat_map(|value| value.to_le_bytes()));
        }
        fs::write(file, bytes).with_context(|| format!("cannot write {}", file.display()))
    }
}

impl Embedder for CachingEmbedder {
    fn get_fingerprint(&self) -> u64 {
        self.model.get_fingerprint()
    }

    fn get_dimensions(&self) -> usize {
        self.model.get_dimensions()
    }

    fn count_tokens(&self, text: &str) -> usize {
        self.model.count_tokens(text)
    }

    fn encode(&self, texts: &[&str]) -> Vec<Encoding> {
        let mut encodings = self.encodings.lock().unwrap_or_else(PoisonError::into_inner);
        let uncached: Vec<&str> =
            texts.iter().copied().filter(|text| !encodings.contains_key(&hash_text(text))).collect();
        for (text, encoding) in uncached.iter().zip(self.model.encode(&uncached)) {
            encodings.insert(
                hash_text(text),
                if self.keeps_states { encoding } else { build_vector_encoding(encoding.vector) },
            );
        }
        texts.iter().map(|text| encodings[&hash_text(text)].clone()).collect()
    }
}

fn build_vector_encoding(vector: Vec<f32>) -> Encoding {
    Encoding { vector, tokens: Vec::new(), states: Vec::new() }
}

fn hash_text(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}
