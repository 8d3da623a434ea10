//! Mutates seeds randomly: as bytes, as text, or as JSON that stays valid and so passes the JSON parser.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::targets::Seed;

const MAX_BYTES: usize = 32 << 10;
/// Characters whose case, width or normal form has another length, and keywords of the parsers.
#[rustfmt::skip]
const DICTIONARY: &[&str] = &[
    "\n", "\r\n", "\r", "\n\n", " ", "\t", "\0", "\u{1b}[31m", "\u{a0}", "\u{feff}", "\u{200b}", "\u{202e}", "\u{2028}",
    "é", "e\u{301}", "İ", "ẞ", "\u{212a}", "ﬃ", "ǅ", "ﷺ", "中", "。", "😀", "’", "\u{fe0f}", "\u{e0041}", "٣", "²",
    "\"", "'", "`", "```", "\\", "\\ud83d", "=", ":", "://", "@", "/", "..", ".", ",", ";", "|", "-", "---", "#", "*",
    "(", ")", "[", "]", "{", "}", "<", ">", "<!--", "-->", "${", "~/", "%", "+", "_", "?", "!",
    "0", "-1", "1.5", "99999999999999999999", "9999-12-31", "0000-01-01", "-9999", "24:60", "1e308", "7d", "ago",
    "memvault:begin", "memvault:end", "<!-- memvault:begin -->", "<!-- memvault:end -->", "[redacted:token]",
    "not ", "never ", "no longer ", " instead of ", " from ", " to ", " and ", " is ", "last ", "password", "token", "ghp_",
];

pub struct Mutator<'a> {
    rng: Rng,
    seeds: &'a [Seed],
}

impl<'a> Mutator<'a> {
    pub fn new(seed: u64, seeds: &'a [Seed]) -> Self {
        Self { rng: Rng::with_seed(seed), seeds }
    }

    pub fn generate_input(&mut self) -> Seed {
        let mut input = self.choose_seed().clone();
        for _ in 0..=self.choose_count(4) {
            let as_json = (self.rng.u8(..4) > 0).then(|| self.mutate_json(&input.bytes)).flatten();
            input.bytes = as_json.unwrap_or_else(|| self.mutate_bytes(&input.bytes));
            input.bytes.truncate(MAX_BYTES);
        }
        input
    }

    fn choose_seed(&mut self) -> &'a Seed {
        &self.seeds[self.rng.usize(..self.seeds.len())]
    }

    /// Returns a random number below two to the power of `bits`, biased toward small values.
    fn choose_count(&mut self, bits: u8) -> usize {
        let end = 1 << self.rng.u8(..=bits);
        self.rng.usize(..end)
    }

    fn choose_range(&mut self, length: usize) -> std::ops::Range<usize> {
        let start = self.rng.usize(..=length);
        start..length.min(start + self.choose_count(7))
    }

    fn mutate_bytes(&mut self, bytes: &[u8]) -> Vec<u8> {
        let (range, other) = (self.choose_range(bytes.len()), &self.choose_seed().bytes);
        let token = DICTIONARY[self.rng.usize(..DICTIONARY.len())].as_bytes();
        let middle = match self.rng.u8(..16) {
            0 => return bytes[..range.start].to_vec(),
            1 => return bytes[range.end..].to_vec(),
            2 => vec![self.rng.u8(..)],
            3 => token.repeat(self.choose_count(10)),
            4 => bytes[range.clone()].repeat(self.choose_count(7)),
            5..=6 => Vec::new(),
            7..=9 => other[self.choose_range(other.len())].to_vec(),
            10..=11 => token.to_vec(),
            _ => [token, &bytes[range.clone()]].concat(),
        };
        [&bytes[..range.start], &middle, &bytes[range.end..]].concat()
    }

    /// Returns `None` unless `bytes` are one or more JSON values.
    fn mutate_json(&mut self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut values = parse_json_values(bytes)?;
        let mut donors = parse_json_values(&self.choose_seed().bytes).unwrap_or_else(|| values.clone());
        let (index, donor_index) = (self.rng.usize(..values.len()), self.rng.usize(..donors.len()));
        let donor = self.choose_node(&mut donors[donor_index]).take();
        let edge_values = [
            json!(null),
            json!(true),
            json!(0),
            json!(-1),
            json!(u64::MAX),
            json!(1e308),
            json!(""),
            json!([]),
        ];
        let node = self.choose_node(&mut values[index]);
        match (self.rng.u8(..8), node) {
            (0, node) => *node = edge_values[self.rng.usize(..edge_values.len())].clone(),
            (1..=3, Value::String(text)) => {
                *text = String::from_utf8_lossy(&self.mutate_bytes(text.as_bytes())).into()
            }
            (1..=3, Value::Array(items)) => items.push(donor),
            (1..=3, Value::Object(fields)) => fields.retain(|_, _| self.rng.u8(..6) > 0),
            (4, _) => values.push(values[index].clone()),
            (_, node) => *node = donor,
        }
        Some(values.iter().flat_map(|value| format!("{value}\n").into_bytes()).collect())
    }

    fn choose_node<'v>(&mut self, value: &'v mut Value) -> &'v mut Value {
        let count =
            value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or(0);
        if count == 0 || self.rng.u8(..8) == 0 {
            return value;
        }
        let index = self.rng.usize(..count);
        match value {
            Value::Array(items) => self.choose_node(&mut items[index]),
            Value::Object(fields) => {
                self.choose_node(fields.values_mut().nth(index).expect("index is in range"))
            }
            scalar => scalar,
        }
    }
}

pub fn parse_json_values(bytes: &[u8]) -> Option<Vec<Value>> {
    let values: Vec<Value> =
        serde_json::Deserializer::from_slice(bytes).into_iter().collect::<Result<_, _>>().ok()?;
    Some(values).filter(|values| !values.is_empty())
}
