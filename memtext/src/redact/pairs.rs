//! Secrets whose label is the value of a sibling field, as in Kubernetes: `{"name": "DB_PASSWORD", "value": ".."}`.

use std::ops::Range;

use super::labeled::{classify_named_value, parse_value};
use super::{Secret, get_head, get_tail, is_token_char, is_word_boundary, measure_prefix};
use crate::phrase_match::contains_word;

const NAME_FIELDS: &str = "name key parameterkey parametername";
const VALUE_FIELDS: &str = "value parametervalue";
/// The longest distance between the two fields of a record.
const MAX_DISTANCE_BYTES: usize = 256;
const MAX_VALUE_BYTES: usize = 8192;
/// What separates two records in YAML, JSON, HCL or XML.
const RECORD_SEPARATORS: [&str; 9] = ["- ", "},", "}\n", "} ", "{", "\n\n", "/>", "property>", "---"];

pub(super) fn find_value(text: &str, offset: usize) -> Option<Secret> {
    let (before, rest) = text.split_at(offset);
    let range = parse_field(before, rest, VALUE_FIELDS)?;
    let (before, after) =
        (get_tail(before, MAX_DISTANCE_BYTES), get_head(&rest[range.end..], MAX_DISTANCE_BYTES));
    let record_start = RECORD_SEPARATORS.iter().filter_map(|separator| before.rfind(separator)).max();
    let record_end = RECORD_SEPARATORS.iter().filter_map(|separator| after.find(separator)).min();
    let name = find_names(&before[record_start.unwrap_or(0)..])
        .last()
        .or_else(|| find_names(&after[..record_end.unwrap_or(after.len())]).next())?;
    let kind = classify_named_value(name, &rest[range.clone()])?;
    Some(Secret { span: offset + range.start..offset + range.end, kind })
}

fn find_names(record: &str) -> impl Iterator<Item = &str> {
    record.char_indices().filter_map(|(offset, _)| {
        let (before, rest) = record.split_at(offset);
        is_word_boundary(before.as_bytes()).then(|| Some(&rest[parse_field(before, rest, NAME_FIELDS)?]))?
    })
}

/// The range of the value, if `text` starts with one of `field_names`.
fn parse_field(before: &str, text: &str, field_names: &str) -> Option<Range<usize>> {
    if !text.starts_with(['n', 'N', 'k', 'K', 'p', 'P', 'v', 'V']) {
        return None;
    }
    let text = get_head(text, MAX_VALUE_BYTES);
    let (field, rest) = text.split_at(measure_prefix(get_head(text, 16), is_token_char));
    if !contains_word(field_names, &field.to_ascii_lowercase()) {
        return None;
    }
    let rest = rest.trim_start_matches(['"', '\'', '\\', ' ']);
    let value = match rest.strip_prefix([':', '=']) {
        Some(value) => value.trim_start_matches([' ', '\t']),
        None if before.ends_with('<') => rest.strip_prefix('>')?,
        None => text[field.len()..].strip_prefix(' ').filter(|_| before.ends_with("--"))?,
    };
    // A YAML block scalar starts on the next line.
    let block = ["|\n", "|-\n", ">\n", ">-\n"].iter().find_map(|indicator| value.strip_prefix(indicator));
    let (range, quote) = parse_value(text, text.len() - block.map_or(value, str::trim_start).len(), false)?;
    let unquoted = text[range.clone()].trim_end_matches([']', '}']);
    Some(if quote.is_some() { range } else { range.start..range.start + unquoted.len() })
}
