//! Splits text into token ids as Hugging Face's `tokenizers` does, using memory-mapped tables.
//!
//! Text is read lazily and only up to the token limit, so the cost per text is bounded.

mod charmap;
mod definition;
mod unigram;
mod vocabulary;
mod wordpiece;

use bytemuck::{Pod, Zeroable};

use self::definition::TokenizerAlgorithm;
pub use self::definition::TokenizerConfig;
use self::unigram::Unigram;
use self::vocabulary::Vocabulary;
use self::wordpiece::WordPiece;
use crate::model_file::{SectionReader, SectionWriter};
use crate::source::SourceModel;
use crate::{CorruptionKind, MAX_TOKENS, ModelError};

/// Bounds the work on text that yields few tokens, such as whitespace or one very long word.
const MAX_BYTES: usize = 64 * MAX_TOKENS;

const WORDPIECE: u32 = 0;
const UNIGRAM: u32 = 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    algorithm: u32,
    start: u32,
    end: u32,
    limit: u32,
}

pub struct Tokenizer<'a> {
    header: Header,
    /// Tokens such as `[SEP]`, which are recognised in the raw text.
    literals: Vocabulary<'a>,
    splitter: Splitter<'a>,
}

enum Splitter<'a> {
    WordPiece(WordPiece<'a>),
    Unigram(Unigram<'a>),
}

impl<'a> Tokenizer<'a> {
    pub fn write_sections(source: &SourceModel, file: &mut SectionWriter) -> Result<(), ModelError> {
        let TokenizerConfig { start, end, literals, pieces, algorithm } = &source.tokenizer;
        let header =
            |algorithm| [Header { algorithm, start: *start, end: *end, limit: source.token_limit as u32 }];
        match algorithm {
            TokenizerAlgorithm::WordPiece(options) => {
                file.push_section(&header(WORDPIECE));
                file.push_section(&[*options]);
            }
            TokenizerAlgorithm::Unigram { options, charmap } => {
                file.push_section(&header(UNIGRAM));
                file.push_section(&[*options]);
                file.push_section(charmap);
            }
        }
        Vocabulary::write_sections(pieces, file)?;
        Vocabulary::write_sections(literals, file)
    }

    pub fn read_sections(file: &mut SectionReader<'a>) -> Result<Self, CorruptionKind> {
        let header: Header = file.read_value()?;
        let splitter = match header.algorithm {
            WORDPIECE => Splitter::WordPiece(WordPiece::read_sections(file)?),
            UNIGRAM => Splitter::Unigram(Unigram::read_sections(file)?),
            _ => return Err(CorruptionKind::Contents),
        };
        Ok(Self { header, splitter, literals: Vocabulary::read_sections(file)? })
    }

    /// Returns the token ids of `text`, with start and end tokens, truncated to the model's limit.
    pub fn tokenize_text(&self, text: &str) -> Vec<u32> {
        let limit = self.header.limit as usize - 1;
        let mut rest = &text[..text.floor_char_boundary(MAX_BYTES)];
        let mut ids = vec![self.header.start];
        while !rest.is_empty() && ids.len() < limit {
            let (plain, literal, after) = self.split_at_literal(rest);
            match &self.splitter {
                Splitter::WordPiece(splitter) => splitter.append_token_ids(plain, limit, &mut ids),
                Splitter::Unigram(splitter) => splitter.append_token_ids(plain, limit, &mut ids),
            }
            ids.extend(literal);
            rest = after;
        }
        ids.truncate(limit);
        ids.push(self.header.end);
        ids
    }

    /// Returns the text before the first literal token, that token's id, and the text after it.
    fn split_at_literal<'t>(&self, text: &'t str) -> (&'t str, Option<u32>, &'t str) {
        let found = text.char_indices().find_map(|(offset, _)| {
            let (length, piece) = self.literals.find_prefixes("", &text[offset..]).last()?;
            Some((&text[..offset], Some(piece.id), &text[offset + length..]))
        });
        found.unwrap_or((text, None, ""))
    }
}
