//! A common reader for segment files and memory segments.

use tantivy::postings::{Postings as _, TermInfo};
use tantivy::schema::IndexRecordOption::WithFreqs;
use tantivy::{DocSet, InvertedIndexReader};

use super::columns::Columns;
use super::memory_segment::MemorySegment;
use super::segment_file::SegmentFile;
use crate::types::{Error, Result, Vector};

#[derive(Clone)]
pub(super) struct SegmentReader<'a> {
    /// The searcher's row number for this segment's first row.
    pub first_row: u32,
    pub columns: Columns<'a>,
    /// The fingerprint of the model that produced its vectors.
    pub fingerprint: u64,
    pub source: SegmentSource<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum SegmentSource<'a> {
    File(&'a SegmentFile),
    Memory(&'a MemorySegment),
}

/// The postings of one term in one segment.
pub(super) enum SegmentPostings<'a> {
    File(&'a InvertedIndexReader, TermInfo),
    Memory(&'a [(u32, u32)]),
}

impl<'a> SegmentReader<'a> {
    pub(super) fn len(&self) -> usize {
        self.columns.ids.len()
    }

    pub(super) fn get_postings(&self, term: &str) -> Result<Option<SegmentPostings<'a>>> {
        Ok(match self.source {
            SegmentSource::File(file) => file
                .terms
                .terms()
                .get(term)
                .map_err(Error::from_index_error)?
                .map(|info| SegmentPostings::File(&file.terms, info)),
            SegmentSource::Memory(segment) => segment.get_postings(term).map(SegmentPostings::Memory),
        })
    }

    pub(super) fn list_terms_with_prefix(&self, prefix: &str, limit: usize) -> Result<Vec<String>> {
        Ok(match self.source {
            SegmentSource::File(file) => {
                let mut stream =
                    file.terms.terms().range().ge(prefix).into_stream().map_err(Error::from_index_error)?;
                let next = || String::from_utf8(stream.next()?.0.to_vec()).ok();
                std::iter::from_fn(next).take_while(|term| term.starts_with(prefix)).take(limit).collect()
            }
            SegmentSource::Memory(segment) => segment
                .list_terms()
                .filter(|term| term.starts_with(prefix))
                .take(limit)
                .map(String::from)
                .collect(),
        })
    }

    pub(super) fn compute_cosine(&self, row: usize, query: &Vector) -> Option<f32> {
        match self.source {
            _ if !self.has_compatible_vectors(query) => None,
            SegmentSource::File(file) => {
                file.get_vector(row).map(|(scale, codes)| query.compute_cosine(scale, &codes))
            }
            SegmentSource::Memory(_) => {
                self.columns.get_vector(row).map(|(scale, codes)| query.compute_cosine(scale, codes))
            }
        }
    }

    /// Returns the sum and the count of its vectors.
    pub(super) fn get_vector_sum(&self) -> (Vec<f32>, usize) {
        match self.source {
            SegmentSource::File(file) => (file.get_vector_sum().0.to_vec(), file.get_vector_sum().1),
            SegmentSource::Memory(_) => super::sign_table::sum_vectors(&self.columns),
        }
    }

    pub(super) fn has_compatible_vectors(&self, query: &Vector) -> bool {
        self.fingerprint == query.fingerprint && self.columns.dimensions > 0
    }
}

impl SegmentPostings<'_> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::File(_, info) => info.doc_freq as usize,
            Self::Memory(postings) => postings.len(),
        }
    }

    /// Visits each row with the term's frequency in it.
    pub(super) fn visit_rows(&self, mut visit: impl FnMut(u32, u32)) -> Result<()> {
        match self {
            Self::File(terms, info) => {
                let mut block = terms
                    .read_block_postings_from_terminfo(info, WithFreqs)
                    .map_err(Error::from_index_error)?;
                while !block.docs().is_empty() {
                    block
                        .docs()
                        .iter()
                        .zip(block.freqs())
                        .for_each(|(row, frequency)| visit(*row, *frequency));
                    block.advance();
                }
            }
            Self::Memory(postings) => postings.iter().for_each(|(row, frequency)| visit(*row, *frequency)),
        }
        Ok(())
    }

    /// Returns the term's frequency in each of `rows`, which must be ascending.
    pub(super) fn get_frequencies(&self, rows: impl Iterator<Item = u32>) -> Result<Vec<u32>> {
        Ok(match self {
            Self::File(terms, info) => {
                let mut cursor =
                    terms.read_postings_from_terminfo(info, WithFreqs).map_err(Error::from_index_error)?;
                rows.map(
                    |row| if cursor.doc() <= row && cursor.seek(row) == row { cursor.term_freq() } else { 0 },
                )
                .collect()
            }
            Self::Memory(postings) => rows
                .map(|row| {
                    postings.binary_search_by_key(&row, |(row, _)| *row).map_or(0, |index| postings[index].1)
                })
                .collect(),
        })
    }
}
