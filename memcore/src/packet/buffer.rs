//! A size-limited buffer of lines under headings, enclosed in the packet markers.

use memtext::{BEGIN, END};

/// Bytes reserved for both markers and the checksum.
const FRAME_BYTES: usize = BEGIN.len() + END.len() + 16;

pub(super) struct BoundedTextBuffer {
    body: String,
    header_length: usize,
    max_bytes: usize,
    heading: String,
}

impl BoundedTextBuffer {
    pub(super) fn new(header: String, max_bytes: usize) -> Self {
        Self { header_length: header.len(), body: header, max_bytes, heading: String::new() }
    }

    /// Appends `line`, preceded by `heading` if that changed, and returns whether it fit.
    pub(super) fn add_line(&mut self, heading: &str, line: &str) -> bool {
        let addition =
            if heading == self.heading { format!("\n{line}") } else { format!("\n{heading}\n{line}") };
        let fits = FRAME_BYTES + self.body.len() + addition.len() <= self.max_bytes;
        if fits {
            self.body += &addition;
            heading.clone_into(&mut self.heading);
        }
        fits
    }

    /// The text and its checksum, or `None` if no line was added.
    pub(super) fn finish(self) -> Option<(String, String)> {
        let checksum = compute_checksum(&self.body);
        (self.body.len() > self.header_length)
            .then(|| (format!("[{BEGIN} {checksum}] {}\n[{END}]", self.body), checksum))
    }
}

/// Returns the CRC of `body`. Some hosts escape angle brackets, so both spellings have the same checksum.
pub(super) fn compute_checksum(body: &str) -> String {
    format!("{:08x}", crc32fast::hash(body.replace("&lt;", "<").replace("&gt;", ">").as_bytes()))
}
