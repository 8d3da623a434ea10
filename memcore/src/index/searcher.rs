//! Searches several partitions as one. Removed and filtered rows are excluded before top-k selection.

use std::collections::BTreeMap;
use std::ops::Range;

use tantivy::BitSet;

use super::segment_reader::{SegmentPostings, SegmentReader, SegmentSource};
use super::top_k::TopK;
use super::{Facet, IndexSnapshot};
use crate::types::{Id, LANES, Result, Vector};

/// The standard BM25 parameters: term frequency saturation and length normalization.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// The sign-bit pass keeps this many rows per requested result, plus one per [`ROWS_PER_EXTRA_CANDIDATE`].
pub(super) const SHORTLIST_PER_RESULT: usize = 2;
const ROWS_PER_EXTRA_CANDIDATE: usize = 1024;
/// Up to this many rows, comparing every vector in full costs no more than a first pass.
pub(super) const FULL_SCAN_ROWS: usize = 256;
/// From this many rows, reading their sign bits takes longer than starting a thread.
const MIN_PARALLEL_ROW_COUNT: usize = 25_000;
/// The centroid includes this many zero vectors as a prior, or the ratio below of the row count if larger.
const CENTROID_PRIOR_COUNT: f32 = 8.0;
const MIN_CENTROID_PRIOR_RATIO: f32 = 1.0 / 12.0;
const MAX_TERMS_PER_PREFIX: usize = 16;

/// A memory's row number within one searcher.
pub(crate) type Row = u32;

#[derive(Clone)]
pub(crate) struct Searcher<'a> {
    pub(super) segments: Vec<SegmentReader<'a>>,
    hidden: BitSet,
    /// A visible row is in each of these.
    required: Vec<BitSet>,
    row_count: u32,
    removed_count: usize,
    average_length: f32,
}

/// The rows that have a term.
pub(crate) struct Postings<'a> {
    /// Pairs of a segment index and that segment's postings.
    segments: Vec<(usize, SegmentPostings<'a>)>,
    /// The document frequency. It may include recently removed memories.
    pub count: usize,
}

impl IndexSnapshot {
    pub(crate) fn create_searcher(&self) -> Searcher<'_> {
        let (mut segments, mut removed, mut row_count, mut total_length) = (Vec::new(), Vec::new(), 0, 0);
        for partition in &self.0 {
            let unflushed = &partition.memory_segment;
            let files = partition.segments.iter().map(|file| {
                (
                    SegmentSource::File(file),
                    file.get_columns(),
                    file.get_fingerprint(),
                    file.get_total_length(),
                )
            });
            let unflushed = (
                SegmentSource::Memory(unflushed),
                unflushed.columns.as_columns(),
                partition.fingerprint,
                unflushed.columns.total_length,
            );
            for (source, columns, fingerprint, length) in files.chain([unflushed]) {
                let removed_in_segment = match source {
                    SegmentSource::File(file) => {
                        slice_sequence_range(&partition.removed, file.range.after, file.range.to)
                    }
                    SegmentSource::Memory(unflushed) => slice_sequence_range(
                        &partition.removed,
                        super::partition::get_last_sequence_number(&partition.segments),
                        unflushed.to,
                    ),
                };
                let found = removed_in_segment.iter().filter_map(|sequence_number| {
                    columns.sequence_numbers.binary_search(sequence_number).ok()
                });
                removed.extend(found.map(|row| row_count + row as u32));
                segments.push(SegmentReader { first_row: row_count, columns, fingerprint, source });
                row_count += columns.ids.len() as u32;
                total_length += length;
            }
        }
        segments.retain(|segment| segment.len() > 0);
        let mut hidden = BitSet::with_max_value(row_count);
        removed.iter().for_each(|row| _ = hidden.insert(*row));
        let average_length = (total_length as f32 / row_count.max(1) as f32).max(1.0);
        Searcher {
            segments,
            hidden,
            required: Vec::new(),
            row_count,
            removed_count: removed.len(),
            average_length,
        }
    }
}

fn slice_sequence_range(sequence_numbers: &[u64], after: u64, to: u64) -> &[u64] {
    &sequence_numbers[sequence_numbers.partition_point(|sequence_number| *sequence_number <= after)
        ..sequence_numbers.partition_point(|sequence_number| *sequence_number <= to)]
}

impl<'a> Searcher<'a> {
    /// Returns the number of memories in the partitions, ignoring filters. Term statistics use this count.
    pub(crate) fn len(&self) -> usize {
        self.row_count as usize - self.removed_count
    }

    pub(crate) fn count_visible_rows(&self) -> usize {
        (0..self.row_count).filter(|row| self.is_visible(*row)).count()
    }

    /// Returns the visible rows for each value of `facet`, which must be passed with an empty value.
    pub(crate) fn group_by_facet(&self, facet: &Facet<'_>) -> Result<BTreeMap<String, Vec<Row>>> {
        let (prefix, mut groups) = (facet.to_term(), BTreeMap::<_, Vec<Row>>::new());
        for segment in &self.segments {
            for term in segment.list_terms_with_prefix(&prefix, usize::MAX)? {
                let rows = groups.entry(term[prefix.len()..].to_owned()).or_default();
                let keep =
                    |row, _| rows.extend(Some(segment.first_row + row).filter(|row| self.is_visible(*row)));
                segment.get_postings(&term)?.map(|postings| postings.visit_rows(keep)).transpose()?;
            }
        }
        groups.retain(|_, rows| !rows.is_empty());
        Ok(groups)
    }

    /// Hides the rows that have none of `facets`.
    pub(crate) fn require_any(&mut self, facets: &[Facet<'_>]) -> Result<()> {
        let mut matching = BitSet::with_max_value(self.row_count);
        for facet in facets {
            for (segment, postings) in self.get_facet_postings(facet)?.segments {
                postings.visit_rows(|row, _| _ = matching.insert(self.segments[segment].first_row + row))?;
            }
        }
        self.required.push(matching);
        Ok(())
    }

    /// Hides every row that is not in `rows`.
    pub(crate) fn require_rows(&mut self, rows: &[Row]) {
        let mut matching = BitSet::with_max_value(self.row_count);
        rows.iter().for_each(|row| _ = matching.insert(*row));
        self.required.push(matching);
    }

    /// Hides the rows whose time is outside `time_range`, in microseconds.
    pub(crate) fn require_time(&mut self, time_range: &Range<i64>) {
        for segment in &self.segments {
            let outside = (segment.first_row..)
                .zip(segment.columns.times)
                .filter(|(_, time)| !time_range.contains(time));
            outside.for_each(|(row, _)| _ = self.hidden.insert(row));
        }
    }

    /// Returns a copy that hides the rows whose time is outside `time_range`, in microseconds.
    pub(crate) fn with_time_range(&self, time_range: &Range<i64>) -> Self {
        let mut searcher = self.clone();
        searcher.require_time(time_range);
        searcher
    }

    pub(crate) fn get_facet_postings(&self, facet: &Facet<'_>) -> Result<Postings<'a>> {
        self.get_postings(&facet.to_term())
    }

    pub(crate) fn get_postings(&self, term: &str) -> Result<Postings<'a>> {
        let mut segments = Vec::new();
        for (segment_index, segment) in self.segments.iter().enumerate() {
            segments.extend(segment.get_postings(term)?.map(|postings| (segment_index, postings)));
        }
        let count = segments.iter().map(|(_, postings)| postings.len()).sum::<usize>().min(self.len());
        Ok(Postings { segments, count })
    }

    /// Returns the most frequent of the first terms that start with `prefix`.
    pub(crate) fn find_most_frequent_term(&self, prefix: &str) -> Result<Option<String>> {
        let mut counts = BTreeMap::<String, usize>::new();
        for segment in &self.segments {
            for term in segment.list_terms_with_prefix(prefix, MAX_TERMS_PER_PREFIX)? {
                let rows = segment.get_postings(&term)?.map_or(0, |postings| postings.len());
                *counts.entry(term).or_default() += rows;
            }
        }
        // Reversed, so that the first term wins a tie.
        Ok(counts.into_iter().rev().max_by_key(|(_, rows)| *rows).map(|(term, _)| term))
    }

    /// Returns the BM25 IDF of a term that occurs in `count` memories.
    pub(crate) fn compute_idf(&self, count: usize) -> f32 {
        (1.0 + (self.len() as f32 - count as f32 + 0.5) / (count as f32 + 0.5)).ln()
    }

    /// Returns the BM25 term frequency factor for a memory of `length` terms.
    pub(crate) fn compute_saturation(&self, frequency: u32, length: u16) -> f32 {
        let frequency = frequency as f32;
        frequency * (K1 + 1.0) / (frequency + K1 * (1.0 - B + B * f32::from(length) / self.average_length))
    }

    /// Returns the top `count` visible rows by BM25 for `terms`, whose weights must be positive, best first.
    pub(crate) fn find_by_terms(
        &self,
        terms: &[(&Postings<'_>, f32)],
        count: usize,
    ) -> Result<Vec<(Row, f32)>> {
        let mut top_k = TopK::new(count, 0.0);
        let mut scores = Vec::new();
        for (segment_index, segment) in self.segments.iter().enumerate().rev() {
            scores.clear();
            for (postings, weight) in terms {
                let Some((_, postings)) =
                    postings.segments.iter().find(|(segment, _)| *segment == segment_index)
                else {
                    continue;
                };
                scores.resize(segment.len(), 0.0);
                postings.visit_rows(|row, frequency| {
                    let row = row as usize;
                    scores[row] += weight * self.compute_saturation(frequency, segment.columns.lengths[row]);
                })?;
            }
            top_k.push_rows(segment.first_row, &scores, |row| self.is_visible(row));
        }
        Ok(top_k.into_sorted())
    }

    /// Returns the `count` visible rows with the highest cosine, best first. Approximate in large segments.
    pub(crate) fn find_by_vector(&self, query: &Vector, count: usize) -> Vec<(Row, f32)> {
        let mut top_k = TopK::new(count, f32::MIN);
        let mut agreements = Vec::new();
        for segment in self.segments.iter().rev().filter(|segment| segment.has_compatible_vectors(query)) {
            let shortlist_size = count
                .saturating_mul(SHORTLIST_PER_RESULT)
                .saturating_add(segment.len() / ROWS_PER_EXTRA_CANDIDATE);
            let rows: Vec<Row> = match segment.source {
                // Each segment file needs its own shortlist, because its sign bits are centered on its mean.
                SegmentSource::File(file) if segment.len() > shortlist_size.max(FULL_SCAN_ROWS) => {
                    let mut shortlist = TopK::new(shortlist_size, 0);
                    query.count_matching_signs(file.get_sign_bits(), &mut agreements);
                    shortlist.push_rows(segment.first_row, &agreements[..segment.len()], |row| {
                        self.is_visible(row)
                    });
                    shortlist.into_sorted().into_iter().map(|(row, _)| row).collect()
                }
                _ => (segment.first_row..segment.first_row + segment.len() as u32)
                    .rev()
                    .filter(|row| self.is_visible(*row))
                    .collect(),
            };
            for row in rows {
                if let Some(cosine) = segment.compute_cosine((row - segment.first_row) as usize, query) {
                    top_k.push_row(row, cosine);
                }
            }
        }
        top_k.into_sorted()
    }

    /// Returns the newest `count` visible rows, newest first.
    pub(crate) fn list_newest(&self, count: usize) -> Vec<Row> {
        let mut top_k = TopK::new(count, i64::MIN);
        for segment in self.segments.iter().rev() {
            top_k.push_rows(segment.first_row, segment.columns.times, |row| self.is_visible(row));
        }
        top_k.into_sorted().into_iter().map(|(row, _)| row).collect()
    }

    /// Returns the newest `count` of `rows`, newest first.
    pub(crate) fn select_newest<'r>(
        &self,
        rows: impl DoubleEndedIterator<Item = &'r Row>,
        count: usize,
    ) -> Vec<Row> {
        let mut top_k = TopK::new(count, i64::MIN);
        rows.rev().take_while(|_| count > 0).for_each(|row| top_k.push_row(*row, self.get_time(*row)));
        top_k.into_sorted().into_iter().map(|(row, _)| row).collect()
    }

    /// Returns the frequency of the term of `postings` in each of `rows`, which must be ascending.
    pub(crate) fn get_frequencies(&self, postings: &Postings<'_>, rows: &[Row]) -> Result<Vec<u32>> {
        let mut frequencies = vec![0; rows.len()];
        for (segment_index, postings) in &postings.segments {
            let segment = &self.segments[*segment_index];
            let position = |row: Row| rows.partition_point(|other| *other < row);
            let within = position(segment.first_row)..position(segment.first_row + segment.len() as u32);
            if !within.is_empty() {
                let found = postings
                    .get_frequencies(rows[within.clone()].iter().map(|row| row - segment.first_row))?;
                frequencies[within].copy_from_slice(&found);
            }
        }
        Ok(frequencies)
    }

    /// Returns `None` if `row` has no vector from the model of `query` yet.
    pub(crate) fn compute_cosine(&self, row: Row, query: &Vector) -> Option<f32> {
        let (segment, row) = self.locate_row(row);
        segment.compute_cosine(row, query)
    }

    /// Returns the mean of the vectors from the model that has `fingerprint`.
    pub(crate) fn compute_centroid(&self, fingerprint: u64) -> Vector {
        let (mut mean, mut count) = (Vec::new(), 0.0);
        for (sum, rows) in self
            .segments
            .iter()
            .filter(|segment| segment.fingerprint == fingerprint)
            .map(SegmentReader::get_vector_sum)
        {
            mean.resize(sum.len().max(mean.len()), 0.0);
            mean.iter_mut().zip(sum).for_each(|(mean, sum)| *mean += sum);
            count += rows as f32;
        }
        // Shrunk toward zero, because in a tiny vault each memory would otherwise dominate the centroid.
        let divisor = f32::max(count + CENTROID_PRIOR_COUNT, count * (1.0 + MIN_CENTROID_PRIOR_RATIO));
        mean.iter_mut().for_each(|mean| *mean /= divisor);
        Vector::new(fingerprint, &mean)
    }

    /// Runs `encode` and `other`. In a large index a second thread runs `other` and prefetches the sign bits.
    pub(crate) fn run_during_encoding<A, B: Send>(
        &self,
        encode: impl FnOnce() -> A,
        other: impl Fn() -> B + Sync,
    ) -> (A, B) {
        if self.len() < MIN_PARALLEL_ROW_COUNT {
            return (encode(), other());
        }
        memmodel::run_in_parallel(encode, || (other(), self.prefetch_sign_bits()).0)
    }

    fn prefetch_sign_bits(&self) {
        for segment in &self.segments {
            if let SegmentSource::File(file) = segment.source {
                std::hint::black_box(
                    file.get_sign_bits().iter().step_by(LANES).fold(0, |all, word| all ^ word),
                );
            }
        }
    }

    /// Returns the time of `row` in microseconds.
    pub(crate) fn get_time(&self, row: Row) -> i64 {
        let (segment, row) = self.locate_row(row);
        segment.columns.times[row]
    }

    /// Returns the row of memory `id` if it was inserted at `sequence_number`.
    pub(crate) fn find_row(&self, id: Id, sequence_number: u64) -> Option<Row> {
        self.segments.iter().find_map(|segment| {
            let row = segment.columns.sequence_numbers.binary_search(&sequence_number).ok()?;
            (segment.columns.ids[row] == id.0).then_some(segment.first_row + row as u32)
        })
    }

    pub(crate) fn get_id(&self, row: Row) -> Id {
        let (segment, row) = self.locate_row(row);
        Id(segment.columns.ids[row])
    }

    /// Returns the number of terms in `row`.
    pub(crate) fn get_length(&self, row: Row) -> u16 {
        let (segment, row) = self.locate_row(row);
        segment.columns.lengths[row]
    }

    pub(super) fn is_visible(&self, row: Row) -> bool {
        !self.hidden.contains(row) && self.required.iter().all(|rows| rows.contains(row))
    }

    pub(super) fn locate_row(&self, row: Row) -> (&SegmentReader<'a>, usize) {
        let segment = &self.segments[self.segments.partition_point(|segment| segment.first_row <= row) - 1];
        (segment, (row - segment.first_row) as usize)
    }
}
