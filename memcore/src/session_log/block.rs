//! Blocks. A block exists while it contains a memory, so creating one stores a description memory.

use memtext::Kind;
use serde::Serialize;

use super::build_unknown_name_error;
use crate::access::Scope;
use crate::index::{Facet, Row};
use crate::search::Filter;
use crate::storage::ReadTables;
use crate::types::{
    BLOCK_DESCRIPTION_TAG, Error, MemoryPatch, NewMemory, Result, normalize_full_label, normalize_label,
};
use crate::write::{WriteOperation, WriteResult};

/// A named topic within a space.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Block {
    /// Its name, in lower case.
    pub name: String,
    /// The text of the memory that describes it.
    pub description: Option<String>,
    /// The number of active memories in it, excluding descriptions.
    pub memories: usize,
}

impl Block {
    /// Builds the memory that creates and describes the block `name`.
    pub fn build_description_memory(name: &str, description: Option<&str>) -> NewMemory {
        let name = normalize_full_label(name);
        let text = match description.map(str::trim).filter(|description| !description.is_empty()) {
            Some(description) => format!("Block {name}: {description}"),
            None => format!("Block {name}"),
        };
        NewMemory {
            kind: Some(Kind::Fact),
            tags: vec![BLOCK_DESCRIPTION_TAG.into()],
            block: Some(name),
            ..text.into()
        }
    }

    /// Formats one escaped line with the name, memory count and description.
    pub fn format_line(&self) -> String {
        let prefix = format!("Block {}", self.name);
        let description = self.description.as_deref().unwrap_or_default();
        let description = description.trim_prefix(&prefix).trim_start_matches([':', ' ']);
        memtext::escape_line(format!("{} ({}) {description}", self.name, self.memories).trim_end())
    }
}

impl Scope {
    /// Lists the blocks in this scope, sorted by name.
    pub fn list_blocks(&self) -> Result<Vec<Block>> {
        self.with_searcher(&Filter::default(), |txn, _, searcher| {
            let mut descriptions = searcher.clone();
            descriptions.require_any(&[Facet::Tag(BLOCK_DESCRIPTION_TAG)])?;
            let descriptions = descriptions.group_by_facet(&Facet::Block(""))?;
            let block = |(value, rows): (String, Vec<Row>)| {
                let descriptions = descriptions.get(&value).map_or(&[][..], Vec::as_slice);
                let newest = descriptions.iter().max_by_key(|row| searcher.get_time(**row));
                let memory = txn.get_required_record(searcher.get_id(*newest.unwrap_or(&rows[0])))?.memory;
                Ok(Block {
                    name: memory.block.unwrap_or(value),
                    description: newest.map(|_| memory.text),
                    memories: rows.len() - descriptions.len(),
                })
            };
            searcher.group_by_facet(&Facet::Block(""))?.into_iter().map(block).collect()
        })
    }

    /// Returns the block `name`.
    pub fn get_block(&self, name: &str) -> Result<Block> {
        let (blocks, name) = (self.list_blocks()?, normalize_label(name));
        let found = blocks.iter().find(|block| block.name == name).cloned();
        found.ok_or_else(|| build_unknown_name_error("block", &name, blocks.iter().map(|block| &block.name)))
    }

    /// Creates a block, or gives it a new description.
    pub fn create_block(&self, name: &str, description: Option<&str>) -> Result<WriteResult> {
        if normalize_label(name).is_empty() {
            return Err(Error::Empty { field: "block" });
        }
        let new_memory = Block::build_description_memory(name, description);
        match self
            .list_memories(Filter {
                tags: vec![BLOCK_DESCRIPTION_TAG.into()],
                ..self.build_writable_block_filter(name)
            })?
            .first()
        {
            Some(existing) => self.edit_memory(
                existing.id,
                MemoryPatch { text: description.map(|_| new_memory.text), ..MemoryPatch::default() },
            ),
            None => self.remember(new_memory),
        }
    }

    /// Deletes the memories of block `name` in this scope's default space. Each can be restored.
    pub fn delete_block(&self, name: &str) -> Result<Vec<WriteResult>> {
        let memories = self.list_memories(self.build_writable_block_filter(&self.get_block(name)?.name))?;
        self.write_atomically(memories.iter().map(|memory| WriteOperation::Delete(memory.id)))
    }

    fn build_writable_block_filter(&self, name: &str) -> Filter {
        Filter { block: Some(name.into()), space: Some(self.launch.get_default_space()), ..Filter::default() }
    }
}
