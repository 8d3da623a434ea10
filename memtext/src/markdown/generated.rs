//! Detects tool-generated sections between a pair of comments, so that they are not imported.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::BEGIN;

/// Blanks each generated section in `lines`, and returns the one-based line ranges.
pub(super) fn blank_generated_sections(lines: &mut [&str]) -> Vec<RangeInclusive<usize>> {
    let mut sections = Vec::new();
    let mut ends: HashMap<String, Vec<usize>> = HashMap::new();
    for (tool, index) in
        lines.iter().zip(0..).filter_map(|(line, index)| Some((parse_tool_name(line, &["end"])?, index)))
    {
        ends.entry(tool).or_default().push(index);
    }
    for start in 0..lines.len() {
        let Some(tool) = parse_tool_name(lines[start], &["begin", "start"]) else { continue };
        let closed = ends.get(&tool).and_then(|ends| ends.get(ends.partition_point(|end| *end <= start)));
        // Memvault's own section is excluded even if its closing comment is missing.
        let unclosed = lines[start].contains(BEGIN).then_some(lines.len() - 1);
        if let Some(end) = closed.copied().or(unclosed) {
            lines[start..=end].fill("");
            sections.push(start + 1..=end + 1);
        }
    }
    sections
}

/// Returns the tool name in a comment such as `<!-- tool:start -->` or `<!-- BEGIN tool -->`.
fn parse_tool_name(line: &str, keywords: &[&str]) -> Option<String> {
    let comment = line.trim().strip_circumfix("<!--", "-->")?.to_lowercase();
    let words = comment.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    let (found, names): (Vec<&str>, Vec<&str>) = words.partition(|word| keywords.contains(word));
    // The ignore comments of formatters and linters enclose hand-written text.
    let is_section_marker = !found.is_empty() && !names.contains(&"ignore");
    names.first().filter(|_| is_section_marker).map(|name| (*name).to_owned())
}
