//! Size-limited parsing of the JSON that hosts and other tools write.

use std::io::{self, BufRead};

use serde::de::Error;
use serde_json::Value;

/// A parsed value uses about 100 bytes of memory, regardless of its size in the text.
const MAX_VALUE_COUNT: usize = 1_000_000;
/// The maximum size of one line of a file, or one item of an array.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

/// Parses `text`, with up to a million values and 127 levels. An unpaired surrogate becomes U+FFFD.
pub fn parse_value(text: &str) -> serde_json::Result<Value> {
    let mut scanner = JsonScanner::default();
    let starts_value = |byte: &u8| scanner.is_syntax(*byte) && matches!(byte, b',' | b'[' | b'{');
    if text.len() > MAX_VALUE_COUNT && text.bytes().filter(starts_value).nth(MAX_VALUE_COUNT).is_some() {
        return Err(Error::custom(format_args!("the JSON text has over {MAX_VALUE_COUNT} values")));
    }
    serde_json::from_str(text).or_else(|error| {
        if !text.contains("\\u") {
            return Err(error);
        }
        let mut repaired = text.as_bytes().to_vec();
        replace_unpaired_surrogates(&mut repaired);
        serde_json::from_slice(&repaired)
    })
}

/// Reads the next item of an array whose `[` has been read, or `None` at its `]`. Arrays can be gigabytes.
pub fn read_next_item(input: &mut impl BufRead) -> io::Result<Option<Value>> {
    try_read_next_item(input)?.transpose()
}

/// Like [`read_next_item`], but an invalid item is the inner error, after which the next item can be read.
pub fn try_read_next_item(input: &mut impl BufRead) -> io::Result<Option<io::Result<Value>>> {
    let (mut item, mut scanner, mut depth) = (Vec::new(), JsonScanner::default(), 0usize);
    loop {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            return Err(io::Error::other("the file ends before the list does"));
        }
        let is_end = |byte: &u8| {
            match (scanner.is_syntax(*byte), byte) {
                (true, b',' | b']') if depth == 0 => return true,
                (true, b'[' | b'{') => depth += 1,
                (true, b']' | b'}') => depth = depth.saturating_sub(1),
                _ => {}
            }
            false
        };
        let end = chunk.iter().position(is_end).map(|offset| (offset, chunk[offset] == b','));
        let length = chunk.len();
        if item.len() <= MAX_RECORD_BYTES {
            item.extend_from_slice(&chunk[..end.map_or(length, |(offset, _)| offset)]);
        }
        // The closing bracket stays, for the next call to find.
        input.consume(end.map_or(length, |(offset, is_comma)| offset + usize::from(is_comma)));
        match (end, item.trim_ascii()) {
            (None, _) => {}
            _ if item.len() > MAX_RECORD_BYTES => {
                return Ok(Some(Err(io::Error::other(format!(
                    "the item has over {MAX_RECORD_BYTES} bytes"
                )))));
            }
            (Some((_, false)), []) => return Ok(None),
            (Some(_), text) => {
                return Ok(Some(
                    str::from_utf8(text).map_err(io::Error::other).and_then(|text| Ok(parse_value(text)?)),
                ));
            }
        }
    }
}

#[derive(Default)]
struct JsonScanner {
    in_string: bool,
    escaped: bool,
}

impl JsonScanner {
    /// Consumes `byte`, and returns whether it is outside every string.
    fn is_syntax(&mut self, byte: u8) -> bool {
        self.in_string ^= byte == b'"' && !self.escaped;
        self.escaped = self.in_string && byte == b'\\' && !self.escaped;
        !self.in_string
    }
}

/// JavaScript can truncate a string inside a surrogate pair, which `serde_json` rejects.
fn replace_unpaired_surrogates(json: &mut [u8]) {
    const ESCAPE_LENGTH: usize = br"\ud800".len();
    let parse_code_unit = |json: &[u8], offset: usize| {
        let digits = json.get(offset..offset + ESCAPE_LENGTH)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut start = 0;
    while let Some(offset) = json.get(start..).and_then(|rest| Some(start + memchr::memchr(b'\\', rest)?)) {
        start = match (parse_code_unit(json, offset), parse_code_unit(json, offset + ESCAPE_LENGTH)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => offset + 2 * ESCAPE_LENGTH,
            (Some(0xd800..=0xdfff), _) => {
                json[offset..offset + ESCAPE_LENGTH].copy_from_slice(br"\ufffd");
                offset + ESCAPE_LENGTH
            }
            _ => offset + 2,
        };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn delimiters_in_strings_do_not_end_items_at_any_buffer_size() {
        let text = br#" {"a": ["],\"", "\\"]} ,7,"\ud83d", ] "#;
        for capacity in 1..8 {
            let mut input = io::BufReader::with_capacity(capacity, &text[..]);
            let items: Vec<_> = std::iter::from_fn(|| read_next_item(&mut input).unwrap()).collect();
            assert_eq!(items, [json!({"a": ["],\"", "\\"]}), json!(7), json!("\u{fffd}")]);
        }
        read_next_item(&mut &b"{}"[..]).unwrap_err();
    }

    #[test]
    fn commas_in_strings_do_not_count_as_values() {
        assert!(parse_value(&format!("\"{}\"", ",".repeat(2 * MAX_VALUE_COUNT))).unwrap().is_string());
    }
}
