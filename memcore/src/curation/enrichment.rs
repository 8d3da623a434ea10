//! The queue of memories to enrich. It is derived from the memories on each read, so it is never stale.

use std::collections::BTreeMap;

use memtext::Kind;
use serde::{Deserialize, Serialize};

use crate::access::Scope;
use crate::index::Facet;
use crate::search::Filter;
use crate::storage::ReadTables;
use crate::types::{
    Error, Id, KIND_CONFIRMED_TAG, Memory, MemoryPatch, MissingField, Result, TRANSLATION_SEPARATOR,
    has_extractive_summary, list_missing_fields,
};
use crate::write::WriteResult;

/// A memory to enrich.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EnrichmentTask {
    /// The memory's current version.
    #[serde(flatten)]
    pub memory: Memory,
    /// The fields that the memory lacks.
    pub needs: Vec<MissingField>,
}

/// The memories to enrich, with their counts.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EnrichmentQueue {
    /// The number of memories in the queue.
    pub total: usize,
    /// The number of memories that lack each field.
    pub counts: BTreeMap<MissingField, usize>,
    /// The first tasks, ordered by their first missing field and then newest first.
    pub pending: Vec<EnrichmentTask>,
}

/// The field values that a model or the user supplies for a memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Enrichment {
    /// The memory's kind.
    pub kind: Option<Kind>,
    /// A one-line summary.
    pub summary: Option<String>,
    /// The text in English, which is appended to the original.
    pub translation: Option<String>,
}

impl EnrichmentQueue {
    /// Formats `total` and `counts` as one line.
    pub fn format_counts(&self) -> String {
        let counts = self.counts.iter().map(|(field, count)| format!("{count} a {field}"));
        format!("{} to enrich; of them need {}", self.total, counts.collect::<Vec<_>>().join(", "))
    }
}

impl EnrichmentTask {
    /// Formats one escaped line: the id, the missing fields and the text truncated to `max_bytes`.
    pub fn format_line(&self, max_bytes: usize) -> String {
        let fields: Vec<_> = self.needs.iter().map(|field| field.as_str()).collect();
        let text = memtext::escape_line(&memtext::truncate_text(&self.memory.text, max_bytes));
        format!("- [{}] needs {}: {text}", self.memory.id, fields.join(", "))
    }
}

impl Scope {
    /// Lists up to `limit` writable memories that lack `required_field`, or any field if it is `None`.
    pub fn list_enrichment_tasks(
        &self,
        required_field: Option<MissingField>,
        limit: usize,
    ) -> Result<EnrichmentQueue> {
        let space = (!self.launch.is_user).then(|| self.launch.get_default_space());
        self.with_searcher(&Filter { space, ..Filter::default() }, |txn, _, searcher| {
            let mut groups = searcher.group_by_facet(&Facet::MissingFields(&[]))?;
            let contains_field = |fields: &str, field: MissingField| fields.contains(field.as_str());
            groups.retain(|fields, _| {
                required_field.is_none_or(|required_field| contains_field(fields, required_field))
            });
            let count = |field: &MissingField| {
                (
                    *field,
                    groups
                        .iter()
                        .filter(|(fields, _)| contains_field(fields, *field))
                        .map(|(_, rows)| rows.len())
                        .sum(),
                )
            };
            let mut tasks = Vec::new();
            for field in MissingField::ALL {
                let matching_groups = groups.iter().filter(|(fields, _)| fields.starts_with(field.as_str()));
                for row in
                    searcher.select_newest(matching_groups.flat_map(|(_, rows)| rows), limit - tasks.len())
                {
                    let memory = txn.get_required_record(searcher.get_id(row))?.memory;
                    tasks.push(EnrichmentTask { needs: list_missing_fields(&memory), memory });
                }
            }
            let total = groups.values().map(Vec::len).sum();
            Ok(EnrichmentQueue {
                total,
                counts: MissingField::ALL.iter().map(count).collect(),
                pending: tasks,
            })
        })
    }

    /// Stores `enrichment` as a new version of memory `id`, and preserves the memory's `time`.
    pub fn enrich_memory(&self, id: Id, enrichment: Enrichment) -> Result<WriteResult> {
        let filter_blank = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let (kind, summary, translation) =
            (enrichment.kind, filter_blank(enrichment.summary), filter_blank(enrichment.translation));
        if kind.is_none() && summary.is_none() && translation.is_none() {
            return Err(Error::Empty { field: "enrichment" });
        }
        let memory = self.get_memory(id)?;
        let original = memory.text.split(TRANSLATION_SEPARATOR).next().unwrap_or_default();
        let confirms_kind =
            kind == Some(Kind::Fact) && list_missing_fields(&memory).contains(&MissingField::Kind);
        let patch = MemoryPatch {
            text: translation.map(|english| format!("{original}{TRANSLATION_SEPARATOR}{}", english.trim())),
            kind,
            summary: summary.or_else(|| memory.summary.clone().filter(|_| !has_extractive_summary(&memory))),
            tags: confirms_kind.then(|| [&memory.tags[..], &[KIND_CONFIRMED_TAG.to_owned()]].concat()),
            ..MemoryPatch::default()
        };
        self.edit_memory_as_of(id, patch, Some(memory.time))
    }
}
