//! Computes text embeddings in process, on the CPU, with a BERT sentence-transformers model.
//!
//! Each prompt hook runs in a new process, so loading must be very fast. A model is therefore *prepared*
//! once: its weights are quantized to 8 bits and written, with its vocabulary, to one file that is
//! memory-mapped and used in place. [`Models`] is the directory of such files, and [`Model`] is a loaded
//! one, ready to [`encode`](Embedder::encode).
//!
//! ```no_run
//! use memmodel::{DEFAULT_MODEL, Embedder, Models};
//!
//! let model = Models::new("models").load(DEFAULT_MODEL)?;
//! let encodings = model.encode(&["The API listens on 8081.", "Which port does the server use?"]);
//! let cosine: f32 = encodings[0].vector.iter().zip(&encodings[1].vector).map(|(a, b)| a * b).sum();
//! # Ok::<(), memmodel::ModelError>(())
//! ```

mod download_lock;
mod encoder;
mod error;
#[cfg(feature = "download")]
mod hub;
mod model;
mod model_file;
mod models;
mod prefixes;
mod source;
mod tokenizer;
mod verification_cache;

pub use encoder::run_in_parallel;
pub use error::{CorruptionKind, ModelError};
pub use model::Model;
pub use model_file::FORMAT as PREPARED_FORMAT;
pub use models::Models;
pub use prefixes::Prefixes;

/// The name of the model that is used unless the user selects another.
pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// The name of a larger, slower model that supports cross-language semantic search.
pub const MULTILINGUAL_MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";

/// The maximum token count of one text, including the start and end tokens.
pub const MAX_TOKENS: usize = 128;

/// The model's output for one text.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoding {
    /// The embedding of the whole text, normalized to unit length.
    pub vector: Vec<f32>,
    /// The token ids, including the start and end tokens.
    pub tokens: Vec<u32>,
    /// The last hidden state: one row of [`Embedder::get_dimensions`] values per token, not normalised.
    pub states: Vec<f32>,
}

/// Computes text embeddings.
pub trait Embedder: Send + Sync {
    /// Returns the id of the vector space. Vectors are comparable only if their fingerprints are equal.
    fn get_fingerprint(&self) -> u64;

    /// Returns the length of each vector.
    fn get_dimensions(&self) -> usize;

    /// Returns how many tokens [`encode`](Self::encode) would read from `text`, without running the model.
    fn count_tokens(&self, text: &str) -> usize;

    /// Encodes the first [`MAX_TOKENS`] tokens of each text, in order.
    ///
    /// One call with many texts is faster than many calls, and gives the same results.
    fn encode(&self, texts: &[&str]) -> Vec<Encoding>;

    /// Returns the prefixes that callers of [`encode`](Self::encode) must add to queries and stored texts.
    fn get_prefixes(&self) -> Prefixes<'_> {
        Prefixes::default()
    }

    /// Whether the data behind this embedder changed after it was loaded.
    ///
    /// A long-running process should check this before each use, and reload the embedder if it is stale.
    fn is_stale(&self) -> bool {
        false
    }
}
