//! An in-memory index of the entries inserted after a partition's last segment file.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::columns::ColumnsBuf;
use super::document::{Document, DocumentSource};
use crate::storage::{PartitionId, ReadTables};
use crate::types::Result;

#[derive(Clone, Default)]
pub(super) struct MemorySegment {
    /// The last sequence number that it covers.
    pub to: u64,
    pub columns: ColumnsBuf,
    /// The sum of its entries' [weights](super::document::read_entry_weight).
    pub weight: usize,
    /// Maps a term to `(row, frequency)` pairs, sorted by row.
    postings: HashMap<Box<str>, Vec<(u32, u32)>>,
}

impl MemorySegment {
    pub(super) fn from_sequence_number(sequence_number: u64) -> Self {
        Self { to: sequence_number, ..Self::default() }
    }

    pub(super) fn read_new_entries<S: DocumentSource>(
        &mut self,
        txn: &impl ReadTables,
        partition: PartitionId,
        head: u64,
        fingerprint: u64,
    ) -> Result<()> {
        txn.visit_entries_after(partition, self.to, |entry| {
            self.add_document(&Document::from_entry::<S>(txn, &entry, fingerprint)?);
            Ok(ControlFlow::Continue(()))
        })?;
        self.to = head;
        Ok(())
    }

    fn add_document(&mut self, document: &Document) {
        let row = self.columns.as_columns().ids.len() as u32;
        self.columns.push(document);
        self.weight += document.weight;
        for term in document.terms.split_ascii_whitespace() {
            match self.postings.get_mut(term) {
                Some(postings) => match postings.last_mut() {
                    Some((last, frequency)) if *last == row => *frequency += 1,
                    _ => postings.push((row, 1)),
                },
                None => drop(self.postings.insert(term.into(), vec![(row, 1)])),
            }
        }
    }

    pub(super) fn list_terms(&self) -> impl Iterator<Item = &str> {
        self.postings.keys().map(|term| &**term)
    }

    pub(super) fn get_postings(&self, term: &str) -> Option<&[(u32, u32)]> {
        self.postings.get(term).map(Vec::as_slice)
    }
}
