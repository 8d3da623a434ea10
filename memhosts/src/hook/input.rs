//! Reads a hook's payload from its pipe. Strings are kept whole: a truncated one could lose a `<private>` tag.

use std::io::{self, Read};

use serde_json::Value;

use crate::config::strip_bom;
use crate::json::MAX_RECORD_BYTES;

/// The size of a pipe's buffer.
const CHUNK_BYTES: usize = 64 * 1024;

/// Reads one JSON object from `input` without waiting for EOF. Returns `null` for empty input.
pub fn read_payload(mut input: impl Read) -> io::Result<Value> {
    let mut json = PartialJson::default();
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        let byte_count = match input.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            result => result?,
        };
        json.push_chunk(&chunk[..byte_count]);
        if json.bytes.len() > MAX_RECORD_BYTES {
            // A host may count a closed pipe as a failed hook.
            io::copy(&mut input, &mut io::sink())?;
            return Err(io::Error::other(format!("the payload has over {MAX_RECORD_BYTES} bytes")));
        }
        if byte_count > 0 && (json.is_in_string || !json.bytes.trim_ascii_end().ends_with(b"}")) {
            continue;
        }
        match strip_bom(&String::from_utf8_lossy(&json.bytes)).trim() {
            "" => return Ok(Value::Null),
            text => match crate::json::parse_value(text) {
                Err(error) if error.is_eof() && byte_count > 0 => {}
                result => return Ok(result?),
            },
        }
    }
}

#[derive(Default)]
struct PartialJson {
    bytes: Vec<u8>,
    is_in_string: bool,
}

impl PartialJson {
    fn push_chunk(&mut self, chunk: &[u8]) {
        let offset = self.bytes.len();
        self.bytes.extend_from_slice(chunk);
        for quote in memchr::memchr_iter(b'"', chunk).map(|index| offset + index) {
            if self.bytes[..quote].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0 {
                self.is_in_string ^= true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unpaired_surrogates_are_replaced() {
        let json = br#"{"prompt": "\ude00 \ud83d\ud83d\ude00 \\ud83d \ud83d"}"#;
        assert_eq!(read_payload(&json[..]).unwrap()["prompt"], "\u{fffd} \u{fffd}😀 \\ud83d \u{fffd}");
    }

    #[test]
    fn large_string_and_following_fields_are_read_completely() {
        for unit in ["word ", "é", "\\\"}\\n", "\\\\x", "\\ud83d\\ude00"] {
            let json = format!(r#"{{"prompt": "{}", "cwd": "/shop"}}"#, unit.repeat((1 << 20) / unit.len()));
            assert!(read_payload(json.as_bytes()).unwrap() == json.parse::<Value>().unwrap(), "{unit}");
        }
    }
}
