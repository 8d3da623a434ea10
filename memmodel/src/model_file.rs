//! The prepared model file: a header, a section table and the sections.
//!
//! Sections are unnamed: each model component reads them in the order in which it wrote them.
//! Opening a file reads only the header and the table, so its cost is independent of the model size.

use std::fs::File;
use std::io::{self, Write};

use bytemuck::{Pod, Zeroable};
use memmap2::Mmap;

use crate::CorruptionKind;

/// Format version, included in file names and fingerprints. Increment it when the layout changes, or when
/// results change by more than rounding error.
pub const FORMAT: u32 = 2;

/// Also detects a byte order mismatch, which would invalidate the sections.
const MAGIC: u64 = u64::from_le_bytes(*b"memmodel");

/// Sections are aligned to cache lines, so that no SIMD load crosses a line boundary.
const ALIGNMENT: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    /// CRC-32 of everything after this field.
    checksum: u32,
    /// CRC-32 of the model name. Detects a file that belongs to another model.
    name_checksum: u32,
    magic: u64,
    size: u64,
    section_count: u64,
}

impl Header {
    fn parse_header(file: &[u8]) -> Result<Self, CorruptionKind> {
        let header: Self =
            bytemuck::pod_read_unaligned(file.get(..size_of::<Self>()).ok_or(CorruptionKind::Size)?);
        if header.magic != MAGIC {
            return Err(CorruptionKind::Contents);
        }
        if header.size != file.len() as u64 {
            return Err(CorruptionKind::Size);
        }
        Ok(header)
    }
}

/// The byte range of a section, relative to the end of the padded section table.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SectionRange {
    start: u64,
    end: u64,
}

fn compute_body_offset(section_count: usize) -> usize {
    (size_of::<Header>() + section_count * size_of::<SectionRange>()).next_multiple_of(ALIGNMENT)
}

/// Collects the sections of a new file.
#[derive(Default)]
pub struct SectionWriter {
    table: Vec<SectionRange>,
    body: Vec<u8>,
}

impl SectionWriter {
    pub fn push_section<T: Pod>(&mut self, section: &[T]) {
        self.body.resize(self.body.len().next_multiple_of(ALIGNMENT), 0);
        let start = self.body.len() as u64;
        self.body.extend_from_slice(bytemuck::cast_slice(section));
        self.table.push(SectionRange { start, end: self.body.len() as u64 });
    }

    pub fn write_file(self, name: &str, file: &mut File) -> io::Result<()> {
        let Self { table, body: mut bytes } = self;
        let offset = compute_body_offset(table.len());
        let header = Header {
            checksum: 0,
            name_checksum: crc32fast::hash(name.as_bytes()),
            magic: MAGIC,
            size: (offset + bytes.len()) as u64,
            section_count: table.len() as u64,
        };
        let mut header_bytes = [bytemuck::bytes_of(&header), bytemuck::cast_slice(&table)].concat();
        header_bytes.resize(offset, 0);
        bytes.splice(..0, header_bytes);
        let checksum = compute_checksum(&bytes);
        bytes[..size_of::<u32>()].copy_from_slice(&checksum.to_ne_bytes());
        // A single write lets the kernel cache the file in huge pages, which are much cheaper to map.
        file.write_all(&bytes)?;
        file.sync_all()
    }
}

/// An open, memory-mapped model file.
pub struct ModelFile {
    pub file: File,
    map: Mmap,
}

impl ModelFile {
    pub fn new(file: File) -> io::Result<Self> {
        let map = map_file(&file)?;
        // Only a hint: it makes the kernel read an uncached file into huge pages.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self { file, map })
    }

    /// Validates the header against the file size and the model `name`, and returns a section reader.
    pub fn read_sections(&self, name: &str) -> Result<SectionReader<'_>, CorruptionKind> {
        let header = Header::parse_header(&self.map)?;
        if header.name_checksum != crc32fast::hash(name.as_bytes()) {
            return Err(CorruptionKind::OtherModel);
        }
        let table_size = (header.section_count as usize).saturating_mul(size_of::<SectionRange>());
        let table: &[SectionRange] = cast_bytes(self.map[size_of::<Header>()..].get(..table_size))?;
        let body = cast_bytes(self.map.get(compute_body_offset(table.len())..))?;
        Ok(SectionReader { model_file: self, table: table.iter(), body })
    }

    /// Copies `part` of the mapping to `destination`, with a file read where possible.
    ///
    /// Reading through the mapping would make up to 2 MB around `part` resident.
    pub fn copy_bytes(&self, part: &[u8], destination: &mut [u8]) {
        #[cfg(unix)]
        {
            let offset = part.as_ptr().addr() - self.map.as_ptr().addr();
            if std::os::unix::fs::FileExt::read_exact_at(&self.file, destination, offset as u64).is_ok() {
                return;
            }
        }
        destination.copy_from_slice(part);
    }
}

/// Verifies the checksum of `bytes`, the contents of a whole file.
pub fn verify_checksum(bytes: &[u8]) -> Result<(), CorruptionKind> {
    if Header::parse_header(bytes)?.checksum == compute_checksum(bytes) {
        Ok(())
    } else {
        Err(CorruptionKind::Contents)
    }
}

/// Reads the sections of a mapped file in order.
pub struct SectionReader<'a> {
    pub model_file: &'a ModelFile,
    table: std::slice::Iter<'a, SectionRange>,
    body: &'a [u8],
}

impl<'a> SectionReader<'a> {
    pub fn is_exhausted(&self) -> bool {
        self.table.len() == 0
    }

    pub fn read_slice<T: Pod>(&mut self) -> Result<&'a [T], CorruptionKind> {
        cast_bytes(
            self.table.next().and_then(|range| self.body.get(range.start as usize..range.end as usize)),
        )
    }

    pub fn read_value<T: Pod>(&mut self) -> Result<T, CorruptionKind> {
        self.read_slice()?.first().copied().ok_or(CorruptionKind::Contents)
    }
}

fn cast_bytes<T: Pod>(bytes: Option<&[u8]>) -> Result<&[T], CorruptionKind> {
    bytes.and_then(|bytes| bytemuck::try_cast_slice(bytes).ok()).ok_or(CorruptionKind::Contents)
}

fn compute_checksum(file: &[u8]) -> u32 {
    crc32fast::hash(&file[size_of::<u32>()..])
}

/// Memory-maps all of `file` read-only.
#[allow(unsafe_code)]
pub fn map_file(file: &File) -> io::Result<Mmap> {
    // SAFETY: a mapping is sound while nobody writes to the file. This crate never does: it replaces
    // model files by renaming. `Embedder::is_stale` lets a long-lived caller notice other writers.
    unsafe { Mmap::map(file) }
}
