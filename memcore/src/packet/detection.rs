//! Finds packets in a host's transcript.

use memtext::{BEGIN, END};

use super::buffer::compute_checksum;

/// A complete or truncated packet found in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PacketMatch<'a> {
    /// The checksum in its opening marker, as recorded in its [`Receipt`](crate::Receipt).
    pub checksum: &'a str,
    /// Whether its body is complete and matches `checksum`.
    pub is_intact: bool,
}

/// Returns every packet that starts in `text`.
pub fn find_packets(text: &str) -> impl Iterator<Item = PacketMatch<'_>> {
    text.split(BEGIN).skip(1).filter_map(|rest| {
        let (claimed, rest) = rest.strip_prefix(' ')?.split_once("] ")?;
        let body = rest.split_once(END).and_then(|(body, _)| body.strip_suffix("\n["));
        let is_intact = body.is_some_and(|body| compute_checksum(body) == claimed);
        claimed
            .bytes()
            .all(|digit| digit.is_ascii_hexdigit())
            .then_some(PacketMatch { checksum: claimed, is_intact })
    })
}
