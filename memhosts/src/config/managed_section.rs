//! A marker-delimited section that Memvault manages in another program's or the user's file.

use std::ops::Range;

use super::ConfigErrorKind;

/// The section's markers. A marker matches only if it is alone on its line.
pub(crate) struct ManagedSection {
    pub begin: String,
    pub end: String,
    /// Whether to ignore markers inside Markdown code blocks.
    pub in_markdown: bool,
}

impl ManagedSection {
    /// Returns the section's byte range, including markers. Fails unless there is no marker or exactly one
    /// pair.
    pub fn find_range(&self, text: &str) -> Result<Option<Range<usize>>, ConfigErrorKind> {
        let mut markers = Vec::new();
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            if line.trim() == self.begin || line.trim() == self.end {
                markers.push((line.trim() == self.begin, start..start + line.len()));
            }
            start += line.len();
        }
        if self.in_markdown && !markers.is_empty() {
            let code_blocks = memtext::find_closed_code_blocks(text);
            markers.retain(|(_, line)| !code_blocks.iter().any(|block| block.contains(&line.start)));
        }
        match &markers[..] {
            [] => Ok(None),
            [(true, begin), (false, end)] => Ok(Some(begin.start..end.end)),
            _ => Err(ConfigErrorKind::UnbalancedMarkers),
        }
    }

    /// Returns `text` with `lines` as the section's content. A missing section is appended.
    pub fn set_content(&self, text: &str, lines: &str) -> Result<String, ConfigErrorKind> {
        let section = format!("{}\n{}\n{}", self.begin, lines.trim_end(), self.end);
        Ok(match self.find_range(text)? {
            Some(range) => {
                let line_ending = if text[..range.end].ends_with('\n') { "\n" } else { "" };
                [&text[..range.start], &section, line_ending, &text[range.end..]].concat()
            }
            None if text.is_empty() || text.ends_with('\n') => format!("{text}{section}\n"),
            // The missing final newline tells `remove_section` that the newline before the section was added.
            None => format!("{text}\n{section}"),
        })
    }

    /// Returns `text` as it was before `set_content`.
    pub fn remove_section(&self, text: &str) -> Result<String, ConfigErrorKind> {
        let Some(range) = self.find_range(text)? else { return Ok(text.into()) };
        let before = &text[..range.start];
        Ok(match text[..range.end].ends_with('\n') {
            true => [before, &text[range.end..]].concat(),
            false => before.trim_suffix('\n').into(),
        })
    }
}
