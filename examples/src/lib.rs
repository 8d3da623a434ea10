//! Compiles the code in the manual's embedding page, as documentation tests.

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct EmbeddingPage;
