//! Shared code of the benchmarks.

mod cache;
mod corpus;

pub use self::cache::CachingEmbedder;
pub use self::corpus::Corpus;
