//! Top-k selection by score, at about one comparison per rejected row.

use std::cmp::Ordering;

use super::Row;

/// The number of scores that one vectorized comparison can reject together.
const CHUNK_SIZE: usize = 32;

/// On a tie the later row wins, provided that later rows are pushed first.
pub(super) struct TopK<S> {
    count: usize,
    entries: Vec<(Row, S)>,
    /// Only a score above this can still enter the top `count`.
    threshold: S,
}

impl<S: Copy + PartialOrd> TopK<S> {
    /// Creates a collector for the `count` highest scores above `min_score`.
    pub(super) fn new(count: usize, min_score: S) -> Self {
        Self { count, entries: Vec::new(), threshold: min_score }
    }

    pub(super) fn push_row(&mut self, row: Row, score: S) {
        if score > self.threshold {
            self.entries.push((row, score));
            if self.entries.len() / 2 > self.count {
                self.threshold = self.entries.select_nth_unstable_by(self.count, Self::compare_entries).1.1;
                self.entries.truncate(self.count);
            }
        }
    }

    /// Pushes the visible rows of `scores`, whose first element belongs to `first_row`.
    pub(super) fn push_rows(&mut self, first_row: Row, scores: &[S], is_visible: impl Fn(Row) -> bool) {
        for (chunk_index, chunk) in scores.chunks(CHUNK_SIZE).enumerate().rev() {
            let threshold = self.threshold;
            if chunk.iter().fold(false, |any, score| any | (*score > threshold)) {
                for (index, score) in chunk.iter().enumerate().rev() {
                    let row = first_row + (chunk_index * CHUNK_SIZE + index) as Row;
                    if *score > threshold && is_visible(row) {
                        self.push_row(row, *score);
                    }
                }
            }
        }
    }

    /// Returns the entries in descending order of score.
    pub(super) fn into_sorted(mut self) -> Vec<(Row, S)> {
        self.entries.sort_unstable_by(Self::compare_entries);
        self.entries.truncate(self.count);
        self.entries
    }

    fn compare_entries(left: &(Row, S), right: &(Row, S)) -> Ordering {
        right.1.partial_cmp(&left.1).unwrap_or(Ordering::Equal).then(right.0.cmp(&left.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn result_matches_full_sort() {
        let mut random = fastrand::Rng::with_seed(7);
        for count in [0, 1, 5, 40, 5000, usize::MAX] {
            let scores: Vec<u16> = (0..1000).map(|_| random.u16(..50)).collect();
            let mut top_k = TopK::new(count, 3);
            top_k.push_rows(10, &scores, |row| row % 3 != 0);

            let mut sorted: Vec<_> =
                (10..).zip(scores).filter(|(row, score)| row % 3 != 0 && *score > 3).collect();
            sorted.sort_by(TopK::compare_entries);
            sorted.truncate(count);
            assert_eq!(top_k.into_sorted(), sorted);
        }
    }
}
