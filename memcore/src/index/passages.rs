//! Searches the vectors of long memories' later passages. A row scores as its best passage does.

use super::searcher::{FULL_SCAN_ROWS, SHORTLIST_PER_RESULT};
use super::segment_reader::{SegmentReader, SegmentSource};
use super::top_k::TopK;
use super::{Row, Searcher};
use crate::types::Vector;

impl Searcher<'_> {
    /// Returns the `count` visible rows with the nearest passages, best first. Approximate in large segments.
    pub(crate) fn find_by_passage(&self, query: &Vector, count: usize) -> Vec<(Row, f32)> {
        let mut top_k = TopK::new(count, f32::MIN);
        let mut agreements = Vec::new();
        for segment in self.segments.iter().rev().filter(|segment| segment.has_compatible_vectors(query)) {
            let passage_rows = segment.columns.passage_rows;
            let mut shortlist = TopK::new(usize::MAX, -1);
            agreements.clear();
            if let (SegmentSource::File(file), true) = (segment.source, passage_rows.len() > FULL_SCAN_ROWS) {
                shortlist = TopK::new(count.saturating_mul(SHORTLIST_PER_RESULT), -1);
                query.count_matching_signs(file.get_passage_signs(), &mut agreements);
            }
            agreements.resize(passage_rows.len(), 0);
            let mut end = passage_rows.len();
            for group in passage_rows.chunk_by(u32::eq).rev() {
                let (row, start) = (segment.first_row + group[0], end - group.len());
                if self.is_visible(row) {
                    shortlist
                        .push_row(row, agreements[start..end].iter().copied().max().map_or(0, i32::from));
                }
                end = start;
            }
            for (row, _) in shortlist.into_sorted() {
                let cosine = segment.compute_passage_cosine(row - segment.first_row, query);
                cosine.into_iter().for_each(|cosine| top_k.push_row(row, cosine));
            }
        }
        top_k.into_sorted()
    }

    /// `None` for a row without passages.
    pub(crate) fn compute_passage_cosine(&self, row: Row, query: &Vector) -> Option<f32> {
        let (segment, index) = self.locate_row(row);
        segment.compute_passage_cosine(index as u32, query)
    }
}

impl SegmentReader<'_> {
    fn compute_passage_cosine(&self, row: u32, query: &Vector) -> Option<f32> {
        let (rows, passages) = (self.columns.passage_rows, self.columns.select_passages());
        let indexes = rows.partition_point(|other| *other < row)..rows.partition_point(|other| *other <= row);
        let vectors = indexes
            .filter(|_| self.has_compatible_vectors(query))
            .filter_map(|index| passages.get_vector(index));
        vectors.map(|(scale, codes)| query.compute_cosine(scale, codes)).reduce(f32::max)
    }
}
