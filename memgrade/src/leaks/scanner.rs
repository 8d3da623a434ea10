//! Traverses directories and archives. Never extracts an entry under its own name or follows a link.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use walkdir::WalkDir;

use super::{Leak, LeakFinding, LeakReport, NgramIndex, database_files, text};

/// Must cover the tar magic number at bytes 257 to 262.
const HEADER_BYTES: u64 = 512;
/// Counts each archive and each compression layer. Needed because an archive can contain itself.
const MAX_DEPTH: usize = 8;
/// The magic number and name of each format. `?` matches any byte.
const UNSUPPORTED_FORMATS: [(&[u8], &str); 7] = [
    (b"\xfd7zXZ\0", "xz"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    (b"BZh?1AY&SY", "bzip2"),
    (b"\x04\x22\x4d\x18", "lz4"),
    (b"7z\xbc\xaf\x27\x1c", "7z"),
    (b"Rar!\x1a\x07", "RAR"),
    (b"!<arch>\ndebian-binary", "Debian package"),
];

pub(super) struct LeakScanner<'a> {
    pub ngram_index: &'a NgramIndex,
    pub report: LeakReport,
}

impl LeakScanner<'_> {
    pub(super) fn scan_tree(&mut self, root: &Path) {
        // `.git` is not published with a checkout.
        let entries = WalkDir::new(root).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git") {
            match entry {
                Ok(entry) if entry.file_type().is_file() || (entry.depth() == 0 && root.is_file()) => {
                    let name = entry.path().display().to_string();
                    match File::open(entry.path()) {
                        Ok(mut file) => self.scan_file(&name, &mut file, 0),
                        Err(error) => self.record_unchecked(&name, &error),
                    }
                }
                Ok(_) => {}
                Err(error) => {
                    self.record_unchecked(&error.path().unwrap_or(root).display().to_string(), &error)
                }
            }
        }
    }

    fn scan_file(&mut self, name: &str, input: &mut dyn Read, depth: usize) {
        self.report.files += 1;
        if let Err(error) = self.scan_content(name, input, depth) {
            self.record_unchecked(name, &error);
        }
    }

    fn scan_content(&mut self, name: &str, input: &mut dyn Read, depth: usize) -> io::Result<()> {
        if depth > MAX_DEPTH {
            return Err(io::Error::other("archives are nested too deeply"));
        }
        let mut header = Vec::new();
        input.take(HEADER_BYTES).read_to_end(&mut header)?;
        let input: &mut dyn Read = &mut Cursor::new(&header).chain(input);
        if header.starts_with(b"\x1f\x8b") {
            return self.scan_content(name, &mut MultiGzDecoder::new(input), depth + 1);
        }
        if let Some(what) = database_files::identify_database_file(name.trim_suffix(".gz"), &header) {
            self.record_finding(name, None, Leak::DatabaseFile { what });
        }
        let starts_with = |magic: &[u8]| {
            header.len() >= magic.len()
                && magic.iter().zip(&header).all(|(expected, byte)| expected == byte || *expected == b'?')
        };
        if let Some((_, format)) = UNSUPPORTED_FORMATS.iter().find(|(magic, _)| starts_with(magic)) {
            Err(io::Error::other(format!("{format} is not supported; unpack it and check the directory")))
        } else if header.starts_with(b"PK\x03\x04") {
            self.scan_zip(name, input, depth)
        } else if header.get(257..262) == Some(b"ustar") {
            self.scan_tar(name, input, depth)
        } else {
            text::scan_stream(input, self.ngram_index)?
                .into_iter()
                .for_each(|(line, leak)| self.record_finding(name, line, leak));
            Ok(())
        }
    }

    fn scan_tar(&mut self, name: &str, input: &mut dyn Read, depth: usize) -> io::Result<()> {
        for entry in tar::Archive::new(input).entries()? {
            let mut entry = entry?;
            if !entry.header().entry_type().is_dir() {
                let entry_name = format!("{name}!{}", String::from_utf8_lossy(&entry.path_bytes()));
                self.scan_file(&entry_name, &mut entry, depth + 1);
            }
        }
        Ok(())
    }

    fn scan_zip(&mut self, name: &str, input: &mut dyn Read, depth: usize) -> io::Result<()> {
        // The central directory is at the end, and `input` may not be seekable.
        let mut copy = tempfile::tempfile()?;
        io::copy(input, &mut copy)?;
        let mut archive = zip::ZipArchive::new(copy)?;
        for index in 0..archive.len() {
            match archive.by_index(index) {
                Ok(entry) if entry.is_dir() => {}
                Ok(mut entry) => {
                    let entry_name = format!("{name}!{}", String::from_utf8_lossy(entry.name_raw()));
                    self.scan_file(&entry_name, &mut entry, depth + 1);
                }
                Err(error) => self.record_unchecked(name, &format_args!("entry {}: {error}", index + 1)),
            }
        }
        Ok(())
    }

    fn record_unchecked(&mut self, name: &str, reason: &dyn std::fmt::Display) {
        self.record_finding(name, None, Leak::Unchecked { reason: reason.to_string() });
    }

    fn record_finding(&mut self, name: &str, line: Option<usize>, leak: Leak) {
        self.report.findings.push(LeakFinding {
            path: memtext::redact_secrets(name).into_owned(),
            line,
            leak,
        });
    }
}
