//! Identifiers that are short enough to type and random enough to be unique across machines.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::Error;
use super::hash::hash_parts;

/// Crockford's base 32, which has no letters that look like digits.
pub(crate) const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
/// The digit value of each byte. A lookup table, because a hook parses every id delivered to its session.
static DIGIT_VALUES: [Option<u8>; 256] = {
    let (mut values, mut index) = ([None; 256], 0);
    while index < ALPHABET.len() {
        values[ALPHABET[index] as usize] = Some(index as u8);
        values[ALPHABET[index].to_ascii_uppercase() as usize] = Some(index as u8);
        index += 1;
    }
    values
};
const LENGTH: usize = 10;
const BITS: u32 = 5 * LENGTH as u32;

/// The identifier of a memory, a version or a project, such as `k3v9x0q2mh`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub(crate) u64);

impl Id {
    pub(crate) fn generate_random() -> Self {
        // `fastrand` seeds itself from the clock, which two machines can share.
        Self::from_bits(getrandom::u64().expect("the system has a source of randomness"))
    }

    /// Returns a deterministic id, computed from the hash of `parts`.
    pub(crate) fn derive_from_parts(parts: &[&[u8]]) -> Self {
        Self::from_bits(hash_parts(parts) as u64)
    }

    /// Sets the top bit so that the first character is a letter and no tool parses the id as a number.
    fn from_bits(bits: u64) -> Self {
        Self(bits >> (64 - BITS) | 1 << (BITS - 1))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digit = |position: usize| char::from(ALPHABET[(self.0 >> (5 * position)) as usize % 32]);
        f.pad(&(0..LENGTH).rev().map(digit).collect::<String>())
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Id {
    type Err = Error;

    /// Accepts either letter case, and the brackets that a packet puts around an id.
    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.trim().trim_matches(['[', ']']);
        let push = |bits: u64, digit: u8| Some(bits << 5 | u64::from(DIGIT_VALUES[usize::from(digit)]?));
        (digits.len() == LENGTH)
            .then(|| digits.bytes().try_fold(0, push))
            .flatten()
            .map(Self)
            .ok_or_else(|| Error::InvalidId { text: memtext::escape_line(&memtext::truncate_text(text, 40)) })
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_start_with_letter_and_parse_case_insensitively() {
        for _ in 0..200 {
            let id = Id::generate_random();
            let text = id.to_string();
            assert!(text.starts_with(|first: char| first.is_ascii_lowercase()));
            assert_eq!(format!(" [{}] ", text.to_uppercase()).parse::<Id>().unwrap(), id);
        }
        for invalid in ["", "k3v9", "k3v9x0q2mhh", "k3v9x0q2m!", "k3v9x0q2é"] {
            assert!(invalid.parse::<Id>().is_err(), "{invalid}");
        }
    }
}
