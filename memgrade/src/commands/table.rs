//! Lays out columns for a terminal.

use console::{Alignment, measure_text_width, pad_str, style};

/// Formats `rows` as table lines. A heading that starts with `>` right-aligns its column.
pub fn format_table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let header = headings.map(|heading| style(heading.trim_start_matches('>')).dim().to_string());
    let rows: Vec<_> = std::iter::once(header).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0)
    });
    let format_row = |row: &[String; N]| {
        let get_alignment = |column: usize| {
            if headings[column].starts_with('>') { Alignment::Right } else { Alignment::Left }
        };
        let cells: [_; N] =
            std::array::from_fn(|column| pad_str(&row[column], widths[column], get_alignment(column), None));
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(format_row).collect()
}

/// Returns the string that `value` serializes to, or an empty string.
pub fn get_serialized_name(value: impl serde::Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(String::from)).unwrap_or_default()
}
