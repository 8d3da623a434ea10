//! Extraction and enrichment of memories. The host's model is the only language model used.
//!
//! [`Scope::extract_suggestions`](crate::Scope::extract_suggestions) returns [`MemorySuggestion`]s without writing, and
//! [`Scope::accept_suggestions`](crate::Scope::accept_suggestions) stores the selected ones.
//! [`Scope::list_enrichment_tasks`](crate::Scope::list_enrichment_tasks) lists the memories that lack a kind, a summary
//! or a translation, and [`Scope::enrich_memory`](crate::Scope::enrich_memory) stores those fields.
//! An [`EnrichmentRequest`] requests them from a model in a batch, and validates the response.

mod enrichment;
mod enrichment_request;
mod extraction;

pub use self::enrichment::{Enrichment, EnrichmentQueue, EnrichmentTask};
pub use self::enrichment_request::{EnrichmentRequest, EnrichmentResult};
pub use self::extraction::{ExtractionSource, MemorySuggestion};
pub use crate::types::MissingField;
