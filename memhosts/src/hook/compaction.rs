//! Finds a compaction in the transcript of a host that has no event for it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use memchr::memmem;

use super::HookRequest;

impl HookRequest {
    /// Whether the transcript records a compaction at or after byte `offset`, and the offset to resume from.
    /// `None` if the host needs no such scan, or the transcript cannot be read.
    pub fn scan_for_compaction(&self, get_offset: impl FnOnce() -> u64) -> Option<(bool, u64)> {
        let markers = &self.host.hooks.as_ref()?.compaction_markers;
        let path = self.transcript.as_deref().filter(|path| !markers.is_empty() && path.is_file())?;
        scan_lines(path, get_offset(), markers).ok()
    }
}

fn scan_lines(path: &Path, offset: u64, markers: &[String]) -> io::Result<(bool, u64)> {
    let mut file = File::open(path)?;
    // A shorter file has been rewritten.
    let start = if offset <= file.metadata()?.len() { offset } else { 0 };
    let mut offset = file.seek(SeekFrom::Start(start))?;
    let (mut reader, mut line, mut is_found) = (BufReader::with_capacity(64 << 10, file), Vec::new(), false);
    let finders: Vec<_> = markers.iter().map(memmem::Finder::new).collect();
    // An unfinished line is left for the next scan.
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        is_found |= finders.iter().any(|finder| finder.find(&line).is_some());
        offset += line.len() as u64;
        line.clear();
    }
    Ok((is_found, offset))
}
