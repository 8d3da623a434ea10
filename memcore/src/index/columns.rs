//! Columnar storage of each indexed memory's metadata and vector, in insertion order.

use super::document::Document;

/// Columns borrowed from a mapped segment file or from a [`ColumnsBuf`].
#[derive(Clone, Copy)]
pub(super) struct Columns<'a> {
    pub sequence_numbers: &'a [u64],
    pub ids: &'a [u64],
    pub times: &'a [i64],
    pub lengths: &'a [u16],
    /// Zero for a row without a vector.
    pub scales: &'a [f32],
    /// `dimensions` codes per row.
    pub codes: &'a [i8],
    pub dimensions: usize,
    /// The row of each passage, ascending.
    pub passage_rows: &'a [u32],
    pub passage_scales: &'a [f32],
    pub passage_codes: &'a [i8],
}

impl<'a> Columns<'a> {
    /// The same columns with the passages' vectors in `scales` and `codes`.
    pub(super) fn select_passages(&self) -> Self {
        Self { scales: self.passage_scales, codes: self.passage_codes, ..*self }
    }

    pub(super) fn get_vector(&self, row: usize) -> Option<(f32, &'a [i8])> {
        let scale = self.scales[row];
        (scale > 0.0).then(|| (scale, &self.codes[row * self.dimensions..][..self.dimensions]))
    }
}

#[derive(Clone, Default)]
pub(super) struct ColumnsBuf {
    sequence_numbers: Vec<u64>,
    ids: Vec<u64>,
    times: Vec<i64>,
    lengths: Vec<u16>,
    scales: Vec<f32>,
    codes: Vec<i8>,
    dimensions: usize,
    passage_rows: Vec<u32>,
    passage_scales: Vec<f32>,
    passage_codes: Vec<i8>,
    pub total_length: u64,
}

impl ColumnsBuf {
    pub(super) fn push(&mut self, document: &Document) {
        if let Some(vector) = &document.vector {
            self.dimensions = vector.codes.len();
            self.codes.resize(self.ids.len() * self.dimensions, 0);
            self.codes.extend(&vector.codes);
            for passage in &vector.passages {
                self.passage_rows.push(self.ids.len() as u32);
                self.passage_scales.push(passage.scale);
                self.passage_codes.extend(&passage.codes);
            }
        }
        self.sequence_numbers.push(document.sequence_number);
        self.ids.push(document.id.0);
        self.times.push(document.time);
        self.lengths.push(document.length);
        self.scales.push(document.vector.as_ref().map_or(0.0, |vector| vector.scale));
        self.codes.resize(self.ids.len() * self.dimensions, 0);
        self.total_length += u64::from(document.length);
    }

    pub(super) fn as_columns(&self) -> Columns<'_> {
        let Self {
            sequence_numbers,
            ids,
            times,
            lengths,
            scales,
            codes,
            passage_rows,
            passage_scales,
            passage_codes,
            ..
        } = self;
        Columns {
            sequence_numbers,
            ids,
            times,
            lengths,
            scales,
            codes,
            dimensions: self.dimensions,
            passage_rows,
            passage_scales,
            passage_codes,
        }
    }
}
