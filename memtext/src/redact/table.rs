//! Detects secrets in a Markdown table by the preceding cell or the column heading.

use std::ops::Range;

use super::Secret;
use super::labeled::classify_cell;
use crate::phrase_match::contains_word;

/// Headings of a column that contains the value for its row's name.
const VALUE_HEADINGS: &str = "value default example";
const MAX_CELL_BYTES: usize = 8192;

pub(super) fn find_table_secrets(text: &str) -> Vec<Secret> {
    let mut secrets = Vec::new();
    if !text.contains('|') {
        return secrets;
    }
    let (mut start, mut headings) = (0, Vec::new());
    let mut lines = text.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        let is_heading = lines.peek().is_some_and(|next| is_delimiter_row(next));
        if is_heading || !line.contains('|') {
            headings.clear();
        }
        let spans = split_cells(line, is_heading || !headings.is_empty());
        let row: Vec<&str> = spans.iter().map(|span| &line[span.clone()]).collect();
        // Pipes in the middle of a line may be a shell's, with `grep password` between them.
        let is_row = !headings.is_empty() || line.trim_start().starts_with('|');
        for (index, span) in spans.into_iter().enumerate().filter(|(_, span)| span.len() <= MAX_CELL_BYTES) {
            let heading: Option<&str> = headings.get(index).copied();
            let is_value_column =
                heading.is_some_and(|heading| contains_word(VALUE_HEADINGS, &heading.to_lowercase()));
            let before =
                index.checked_sub(1).map(|index| row[index]).filter(|name| is_row || !name.contains(' '));
            let labels =
                [(heading, true), (before, is_value_column), (is_value_column.then(|| row[0]), false)];
            let kind = labels
                .into_iter()
                .find_map(|(label, is_value_cell)| classify_cell(label?, row[index], is_value_cell));
            secrets.extend(kind.map(|kind| Secret { span: start + span.start..start + span.end, kind }));
        }
        if is_heading {
            // No label is long, and a long heading would be read again for each row.
            headings = row.into_iter().map(|heading| if heading.len() > 64 { "" } else { heading }).collect();
        }
        start += line.len();
    }
    secrets
}

/// Whether `line` is the delimiter row under a table's headings.
fn is_delimiter_row(line: &str) -> bool {
    line.contains('|')
        && line.contains('-')
        && line.chars().all(|character| "|-:".contains(character) || character.is_whitespace())
}

/// Returns each cell's byte range without padding or markup. Outer pipes are optional if `is_in_table`.
fn split_cells(line: &str, is_in_table: bool) -> Vec<Range<usize>> {
    let pipes =
        line.match_indices('|').map(|(offset, _)| offset).filter(|&offset| !line[..offset].ends_with('\\'));
    let mut start = 0;
    let next_range = |end| std::mem::replace(&mut start, end + 1)..end;
    let ranges: Vec<_> = pipes.chain([line.len()]).map(next_range).collect();
    let is_cell = |(offset, range): &(usize, &Range<usize>)| {
        (1..ranges.len() - 1).contains(offset) || (is_in_table && !line[(*range).clone()].trim().is_empty())
    };
    let is_padding = |character: char| character.is_whitespace() || "`*\"".contains(character);
    let trim_cell = |(_, range): (usize, &Range<usize>)| {
        let content = line[range.clone()].trim_start_matches(is_padding);
        let start = range.end - content.len();
        start..start + content.trim_end_matches(is_padding).len()
    };
    ranges.iter().enumerate().filter(is_cell).map(trim_cell).collect()
}
