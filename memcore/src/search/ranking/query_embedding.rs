//! Query embeddings and their similarity to memories.

use super::features::SimilarityFeatures;
use crate::embedding::{CosineCalibration, SharedEmbedder};
use crate::index::{Row, Searcher};
use crate::search::Gate;
use crate::types::Vector;

/// The sign-bit pass misses weak matches in a large vault unless it retrieves this many rows. The strict
/// gate would reject those matches, so it skips that cost.
const LENIENT_SEARCH_DEPTH: usize = 240;

pub(super) struct QueryEmbedding {
    /// One for each of the selected texts. A memory's similarity is its maximum over them.
    vectors: Vec<Vector>,
    centroid: Vector,
    query_centroid_cosine: f32,
    calibration: CosineCalibration,
    depth: usize,
}

impl QueryEmbedding {
    pub(super) fn new(
        searcher: &Searcher<'_>,
        embedder: &SharedEmbedder,
        calibration: CosineCalibration,
        texts: &[String],
        gate: Gate,
    ) -> Self {
        let centroid = searcher.compute_centroid(embedder.0.get_fingerprint());
        let vectors = embedder.embed_queries(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        let query_centroid_cosine = calibration
            .calibrate_cosine(vectors.first().map_or(0.0, |vector| vector.compute_dot_product(&centroid)));
        Self {
            vectors,
            centroid,
            query_centroid_cosine,
            calibration,
            depth: if gate == Gate::Strict { 0 } else { LENIENT_SEARCH_DEPTH },
        }
    }

    /// Returns the `count` nearest rows to each query vector.
    pub(super) fn find_top_rows(&self, searcher: &Searcher<'_>, count: usize) -> impl Iterator<Item = Row> {
        self.vectors
            .iter()
            .flat_map(move |vector| {
                let depth = count.max(self.depth);
                let nearest =
                    [searcher.find_by_vector(vector, depth), searcher.find_by_passage(vector, depth)];
                nearest.into_iter().flat_map(move |rows| rows.into_iter().take(count))
            })
            .map(|(row, _)| row)
    }

    /// Returns `None` if `row` is pending embedding.
    pub(super) fn compute_similarity(&self, searcher: &Searcher<'_>, row: Row) -> Option<SimilarityFeatures> {
        let compute_cosines =
            |vector| [searcher.compute_cosine(row, vector), searcher.compute_passage_cosine(row, vector)];
        let cosine = self.vectors.iter().flat_map(compute_cosines).flatten().reduce(f32::max)?;
        let memory_centroid_cosine =
            self.calibration.calibrate_cosine(searcher.compute_cosine(row, &self.centroid)?);
        Some(SimilarityFeatures {
            cosine: self.calibration.calibrate_cosine(cosine),
            memory_centroid_cosine,
            query_centroid_cosine: self.query_centroid_cosine,
        })
    }
}
