//! Prepares a model from its source files, and loads the prepared file.

use std::fmt;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use crate::encoder::Encoder;
use crate::model_file::{self, ModelFile, SectionReader, SectionWriter};
use crate::source::SourceModel;
use crate::tokenizer::Tokenizer;
use crate::verification_cache::VerifiedMetadata;
use crate::{CorruptionKind, Embedder, Encoding, ModelError, Prefixes};

/// A sentence encoder that runs from a mapped file. [`Models::load`](crate::Models::load) returns one.
pub struct Model {
    mapped: MappedModel,
    verified_metadata: VerifiedMetadata,
}

self_cell::self_cell!(
    struct MappedModel {
        owner: ModelFile,
        #[covariant]
        dependent: ModelComponents,
    }
);

struct ModelComponents<'a> {
    fingerprint: u64,
    tokenizer: Tokenizer<'a>,
    encoder: Encoder<'a>,
    prefixes: Prefixes<'a>,
}

impl<'a> ModelComponents<'a> {
    fn read_sections(mut file: SectionReader<'a>, name: &str) -> Result<Self, CorruptionKind> {
        let (fingerprint, tokenizer, encoder) =
            (file.read_value()?, Tokenizer::read_sections(&mut file)?, Encoder::read_sections(&mut file)?);
        let prefixes = Prefixes::read_sections(&mut file, name)?;
        Ok(Self { fingerprint: prefixes.update_fingerprint(fingerprint), tokenizer, encoder, prefixes })
    }
}

impl Model {
    /// Converts a model's source files into the sections that [`Self::load_file`] reads.
    pub(crate) fn build_sections(source: &SourceModel) -> Result<SectionWriter, ModelError> {
        let mut file = SectionWriter::default();
        file.push_section(&[source.fingerprint]);
        Tokenizer::write_sections(source, &mut file)?;
        Encoder::write_sections(source, &mut file)?;
        source.prompts.get_prefixes().write_sections(&mut file);
        Ok(file)
    }

    pub(crate) fn load_file(path: &Path, name: &str) -> Result<Self, ModelError> {
        let file = File::open(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => ModelError::Missing { name: name.to_owned(), path: path.to_owned() },
            _ => ModelError::wrap_io_error(path)(error),
        })?;
        let verified_metadata =
            VerifiedMetadata::from_file(&file).map_err(ModelError::wrap_io_error(path))?;
        let to_corruption_error = |kind| ModelError::Corrupted { path: path.to_owned(), kind };
        if !verified_metadata.matches_cache_file(path) {
            // Verify through a temporary mapping, so that the whole file does not stay resident.
            model_file::verify_checksum(
                &model_file::map_file(&file).map_err(ModelError::wrap_io_error(path))?,
            )
            .map_err(to_corruption_error)?;
            verified_metadata.write_cache_file(path);
        }
        let model_file = ModelFile::new(file).map_err(ModelError::wrap_io_error(path))?;
        let mapped = MappedModel::try_new(model_file, |file| {
            ModelComponents::read_sections(file.read_sections(name)?, name)
        })
        .map_err(to_corruption_error)?;
        Ok(Self { mapped, verified_metadata })
    }

    fn get_components(&self) -> &ModelComponents<'_> {
        self.mapped.borrow_dependent()
    }
}

impl Embedder for Model {
    fn get_fingerprint(&self) -> u64 {
        self.get_components().fingerprint
    }

    fn get_dimensions(&self) -> usize {
        self.get_components().encoder.get_dimensions()
    }

    fn count_tokens(&self, text: &str) -> usize {
        self.get_components().tokenizer.tokenize_text(text).len()
    }

    fn encode(&self, texts: &[&str]) -> Vec<Encoding> {
        let ModelComponents { tokenizer, encoder, .. } = self.get_components();
        let tokens: Vec<_> = texts.iter().map(|text| tokenizer.tokenize_text(text)).collect();
        encoder.encode_texts(&tokens)
    }

    fn get_prefixes(&self) -> Prefixes<'_> {
        self.get_components().prefixes
    }

    fn is_stale(&self) -> bool {
        VerifiedMetadata::from_file(&self.mapped.borrow_owner().file).ok() != Some(self.verified_metadata)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("fingerprint", &self.get_fingerprint()).finish_non_exhaustive()
    }
}
