//! The tantivy inverted index of a segment file: built in memory, and read from the file's mapping.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tantivy::directory::error::{DeleteError, OpenReadError, OpenWriteError};
use tantivy::directory::{FileHandle, OwnedBytes, RamDirectory, WatchCallback, WatchHandle, WritePtr};
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{
    Directory, Index, IndexSettings, InvertedIndexReader, SegmentReader, SingleSegmentIndexWriter,
    TantivyError,
};

/// The only field. Its value is pre-tokenized terms, joined by spaces.
const TERMS: Field = Field::from_field_id(0);
/// Only sizes the first hash table, which grows as needed.
const MEMORY_BUDGET: usize = 1 << 20;

pub(super) type Files = BTreeMap<PathBuf, OwnedBytes>;

pub(super) struct Builder {
    directory: RamDirectory,
    writer: SingleSegmentIndexWriter,
}

impl Builder {
    pub(super) fn new() -> tantivy::Result<Self> {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_index_option(IndexRecordOption::WithFreqs)
            .set_fieldnorms(false);
        let mut schema = Schema::builder();
        schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
        let settings =
            IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        let directory = RamDirectory::create();
        let index = Index::builder().schema(schema.build()).settings(settings);
        Ok(Self { writer: index.single_segment_index_writer(directory.clone(), MEMORY_BUDGET)?, directory })
    }

    /// Documents are numbered in insertion order, like the rows of the columns.
    pub(super) fn add_document(&mut self, terms: &str) -> tantivy::Result<()> {
        self.writer.add_document(tantivy::doc!(TERMS => terms))
    }

    pub(super) fn finish(self) -> tantivy::Result<Files> {
        let names = self.writer.finalize()?.directory().list_managed_files();
        let mut files = Files::new();
        for name in names.into_iter().chain([PathBuf::from("meta.json")]) {
            if self.directory.exists(&name)? {
                files.insert(name.clone(), self.directory.open_read(&name)?.read_bytes()?);
            }
        }
        Ok(files)
    }
}

pub(super) fn open_inverted_index(files: Files) -> tantivy::Result<Arc<InvertedIndexReader>> {
    let segments = Index::open(CompoundDirectory(Arc::new(files)))?.searchable_segments()?;
    let segment =
        segments.first().ok_or_else(|| TantivyError::InternalError("the index has no segment".into()))?;
    SegmentReader::open(segment)?.inverted_index(TERMS)
}

#[derive(Clone, Debug)]
struct CompoundDirectory(Arc<Files>);

impl CompoundDirectory {
    fn get_file(&self, path: &Path) -> Result<&OwnedBytes, OpenReadError> {
        self.0.get(path).ok_or_else(|| OpenReadError::FileDoesNotExist(path.to_owned()))
    }
}

fn create_read_only_error() -> io::Error {
    io::ErrorKind::ReadOnlyFilesystem.into()
}

impl Directory for CompoundDirectory {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        Ok(Arc::new(self.get_file(path)?.clone()))
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        Ok(self.get_file(path)?.to_vec())
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        Ok(self.0.contains_key(path))
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        Err(DeleteError::IoError { io_error: create_read_only_error().into(), filepath: path.to_owned() })
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        Err(OpenWriteError::wrap_io_error(create_read_only_error(), path.to_owned()))
    }

    fn atomic_write(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Err(create_read_only_error())
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}
