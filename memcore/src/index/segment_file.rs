//! A segment file: one immutable file that indexes a sequence range of a partition.
//!
//! It holds one tantivy segment, the [`Columns`] and the vectors' sign bits, so opening it is one `mmap`
//! and takes no lock. The layout is: sections, a JSON [`SegmentFooter`], the footer's length, and a CRC of
//! all preceding bytes. Numbers use native byte order, because the files are never copied between machines.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytemuck::{Pod, cast_slice};
use serde::{Deserialize, Serialize};
use tantivy::InvertedIndexReader;
use tantivy::directory::OwnedBytes;

use super::columns::{Columns, ColumnsBuf};
use super::inverted_index;
use super::sign_table::{build_sign_table, sum_vectors};
use crate::types::Result;

/// Files with another layout or tokenizer version are ignored, and therefore rebuilt.
const VERSION: (u32, u32) = (6, memtext::TERMS_VERSION);
const ALIGNMENT: usize = 64;
/// One page fault maps about this many vectors, and costs as much as several `pread` calls.
const VECTORS_PER_FAULT: usize = 32;

/// The sequence numbers that a segment file covers. They are encoded in its file name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SequenceRange {
    /// The exclusive start.
    pub after: u64,
    /// The inclusive end.
    pub to: u64,
    /// Entries removed up to this sequence number are omitted.
    pub as_of: u64,
}

impl SequenceRange {
    pub(super) fn to_path(self, directory: &Path) -> PathBuf {
        directory.join(format!("{:x}-{:x}-{:x}.run", self.after, self.to, self.as_of))
    }

    pub(super) fn from_path(path: &Path) -> Option<Self> {
        let mut sequence_numbers = path.file_name()?.to_str()?.strip_suffix(".run")?.split('-');
        let mut next = || u64::from_str_radix(sequence_numbers.next()?, 16).ok();
        Some(Self { after: next()?, to: next()?, as_of: next()? }).filter(|span| span.after < span.to)
    }
}

#[derive(Serialize, Deserialize)]
struct SegmentFooter {
    version: (u32, u32),
    span: (u64, u64, u64),
    fingerprint: u64,
    dimensions: usize,
    total_length: u64,
    /// The number of rows that have a vector.
    embedded: usize,
    /// Byte ranges of: sequence numbers, ids, times, lengths, scales, signs, codes and the vector sum; then
    /// the passages' rows, scales, codes and signs.
    columns: Vec<Range<usize>>,
    segment: BTreeMap<PathBuf, Range<usize>>,
}

pub(super) struct SegmentFile {
    pub range: SequenceRange,
    pub terms: Arc<InvertedIndexReader>,
    footer: SegmentFooter,
    bytes: OwnedBytes,
    file: File,
    change_token: (u64, SystemTime),
    /// The number of vectors requested so far.
    read_count: AtomicUsize,
}

impl SegmentFile {
    /// Maps a segment file, or fails if it is corrupt. `verify_checksum` forces the CRC check.
    pub(super) fn open(directory: &Path, range: SequenceRange, verify_checksum: bool) -> io::Result<Self> {
        let invalid = || io::Error::from(io::ErrorKind::InvalidData);
        let file = File::open(range.to_path(directory))?;
        let change_token = read_change_token(&file)?;
        #[expect(unsafe_code, reason = "mapping a file")]
        // SAFETY: segment files are created by rename and never modified. `is_unmodified` is checked before
        // each use, so a file that another program has changed is dropped and not read.
        let bytes = OwnedBytes::new(unsafe { memmap2::Mmap::map(&file)? });
        let (checked, crc) = bytes.split_last_chunk().ok_or_else(invalid)?;
        let crc = u32::from_ne_bytes(*crc);
        if (verify_checksum || change_token.1 != derive_mtime_from_checksum(crc))
            && crc32fast::hash(checked) != crc
        {
            return Err(invalid());
        }
        let (rest, length) = checked.split_last_chunk().ok_or_else(invalid)?;
        let start = rest.len().checked_sub(u32::from_ne_bytes(*length) as usize).ok_or_else(invalid)?;
        let footer: SegmentFooter = serde_json::from_slice(&rest[start..]).map_err(io::Error::other)?;
        if footer.version != VERSION {
            return Err(io::Error::other("the segment file has an unsupported version"));
        }
        if footer.span != (range.after, range.to, range.as_of) {
            return Err(invalid());
        }
        let files =
            footer.segment.iter().map(|(name, byte_range)| (name.clone(), bytes.slice(byte_range.clone())));
        let terms = inverted_index::open_inverted_index(files.collect()).map_err(io::Error::other)?;
        Ok(Self { range, terms, footer, bytes, file, change_token, read_count: AtomicUsize::new(0) })
    }

    pub(super) fn is_unmodified(&self) -> bool {
        read_change_token(&self.file).is_ok_and(|change_token| change_token == self.change_token)
    }

    pub(super) fn get_columns(&self) -> Columns<'_> {
        Columns {
            sequence_numbers: self.get_column(0),
            ids: self.get_column(1),
            times: self.get_column(2),
            lengths: self.get_column(3),
            scales: self.get_column(4),
            codes: self.get_column(6),
            dimensions: self.footer.dimensions,
            passage_rows: self.get_column(8),
            passage_scales: self.get_column(9),
            passage_codes: self.get_column(10),
        }
    }

    pub(super) fn get_sign_bits(&self) -> &[u64] {
        self.get_column(5)
    }

    pub(super) fn get_passage_signs(&self) -> &[u64] {
        self.get_column(11)
    }

    /// Returns the scale and codes of `row`. The first requests use `pread`, which is cheaper than page
    /// faults for a hook's few scattered rows. Later requests use the mapping.
    pub(super) fn get_vector(&self, row: usize) -> Option<(f32, Cow<'_, [i8]>)> {
        let columns = self.get_columns();
        let (scale, codes) = columns.get_vector(row)?;
        #[cfg(unix)]
        if self.read_count.fetch_add(1, Ordering::Relaxed) < columns.ids.len() / VECTORS_PER_FAULT {
            let mut copy = vec![0; codes.len()];
            let offset = (self.footer.columns[6].start + row * codes.len()) as u64;
            if std::os::unix::fs::FileExt::read_exact_at(
                &self.file,
                bytemuck::cast_slice_mut(&mut copy),
                offset,
            )
            .is_ok()
            {
                return Some((scale, copy.into()));
            }
        }
        Some((scale, codes.into()))
    }

    /// Returns the sum and the count of its vectors.
    pub(super) fn get_vector_sum(&self) -> (&[f32], usize) {
        (self.get_column(7), self.footer.embedded)
    }

    /// Returns the fingerprint of the model that produced its vectors.
    pub(super) fn get_fingerprint(&self) -> u64 {
        self.footer.fingerprint
    }

    pub(super) fn get_total_length(&self) -> u64 {
        self.footer.total_length
    }

    fn get_column<T: Pod>(&self, index: usize) -> &[T] {
        cast_slice(&self.bytes[self.footer.columns[index].clone()])
    }

    pub(super) fn write_file(
        directory: &Path,
        sequence_range: SequenceRange,
        fingerprint: u64,
        rows: &ColumnsBuf,
        segment: &inverted_index::Files,
    ) -> Result<()> {
        let Columns {
            sequence_numbers,
            ids,
            times,
            lengths,
            scales,
            codes,
            dimensions,
            passage_rows,
            passage_scales,
            passage_codes,
        } = rows.as_columns();
        let (sum, embedded) = sum_vectors(&rows.as_columns());
        let mean: Vec<f32> = sum.iter().map(|sum| sum / embedded.max(1) as f32).collect();
        let signs = build_sign_table(&rows.as_columns(), &mean);
        let passage_signs = build_sign_table(&rows.as_columns().select_passages(), &mean);
        let mut bytes = Vec::new();
        let mut append = |section: &[u8]| {
            let start = bytes.len().next_multiple_of(ALIGNMENT);
            bytes.resize(start, 0);
            bytes.extend_from_slice(section);
            start..bytes.len()
        };
        let columns: [&[u8]; 12] = [
            cast_slice(sequence_numbers),
            cast_slice(ids),
            cast_slice(times),
            cast_slice(lengths),
            cast_slice(scales),
            cast_slice(&signs),
            cast_slice(codes),
            cast_slice(&sum),
            cast_slice(passage_rows),
            cast_slice(passage_scales),
            cast_slice(passage_codes),
            cast_slice(&passage_signs),
        ];
        let footer = crate::storage::encode_json(&SegmentFooter {
            version: VERSION,
            span: (sequence_range.after, sequence_range.to, sequence_range.as_of),
            fingerprint,
            dimensions,
            total_length: rows.total_length,
            embedded,
            columns: columns.map(&mut append).into(),
            segment: segment.iter().map(|(name, file)| (name.clone(), append(file))).collect(),
        });
        bytes.extend_from_slice(&footer);
        bytes.extend((footer.len() as u32).to_ne_bytes());
        let crc = crc32fast::hash(&bytes);
        bytes.extend(crc.to_ne_bytes());

        crate::storage::write_atomically(
            &sequence_range.to_path(directory),
            &tempfile::Builder::new(),
            |file| {
                file.write_all(&bytes)?;
                // Readers skip the CRC check when the mtime matches the CRC, so sync the data first.
                file.sync_data()?;
                file.set_modified(derive_mtime_from_checksum(crc))
            },
        )
    }
}

/// Returns the mtime that marks a file with `crc` as valid. Any later write changes the mtime, which
/// triggers the CRC check. The value is an even second in the past, which every file system can store.
fn derive_mtime_from_checksum(crc: u32) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_700_000_000 + 2 * u64::from(crc >> 8))
}

fn read_change_token(file: &File) -> io::Result<(u64, SystemTime)> {
    let metadata = file.metadata()?;
    Ok((metadata.len(), metadata.modified()?))
}
