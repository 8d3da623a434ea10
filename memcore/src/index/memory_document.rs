//! The terms and facets under which a memory is indexed.

use super::{Document, DocumentSource, Facet};
use crate::storage::ReadTables;
use crate::types::{Id, Memory, Result, hash_file_state, list_missing_fields};

impl DocumentSource for Memory {
    const IS_EMBEDDED_IN_PLACE: bool = false;

    fn read_record(txn: &impl ReadTables, id: Id) -> Result<Self> {
        Ok(txn.get_required_record(id)?.memory)
    }

    fn get_text(&self) -> &str {
        &self.text
    }

    fn fill_document(&self, document: &mut Document) {
        let script = memtext::detect_non_english_script(&self.text);
        let (cited, missing_fields) = (list_cited_states(self), list_missing_fields(self));
        let extra_facets = cited
            .iter()
            .map(|state| Facet::Cited(state))
            .chain(script.map(Facet::NonEnglish))
            .chain((!missing_fields.is_empty()).then_some(Facet::MissingFields(&missing_fields)));
        document.set_metadata(self.time, &self.text, list_facets(self).chain(extra_facets));
        list_searchable_texts(self).for_each(|text| document.add_text(text, script.is_some()));
    }
}

/// Returns the texts to index. A generated summary is omitted, because it would count terms twice.
fn list_searchable_texts(memory: &Memory) -> impl Iterator<Item = &str> {
    let own_summary = memory
        .summary
        .iter()
        .filter(|summary| Some(*summary) != memtext::summarize_text(&memory.text).as_ref());
    std::iter::once(&memory.text)
        .chain(own_summary)
        .chain(&memory.tags)
        .chain(&memory.files)
        .map(String::as_str)
}

fn list_facets(memory: &Memory) -> impl Iterator<Item = Facet<'_>> {
    [Facet::Kind(memory.kind)]
        .into_iter()
        .chain(memory.tags.iter().map(|tag| Facet::Tag(tag)))
        .chain(memory.files.iter().map(|file| Facet::File(file)))
        .chain(memory.block.as_deref().map(Facet::Block))
        .chain(memory.is_shareable().then_some(Facet::Shareable))
        .chain(
            memory
                .key
                .as_deref()
                .map(|key| Facet::Document(key.rsplit_once('#').map_or(key, |parts| parts.0))),
        )
}

fn list_cited_states(memory: &Memory) -> Vec<String> {
    let files = memory.code_snapshot.iter().flat_map(|code_snapshot| &code_snapshot.files);
    files.map(|(file, checksum)| hash_file_state(file, *checksum)).collect()
}
