//! Decodes bytes as UTF-16 and UTF-32. A byte order mark is optional, so every plausible encoding is tried.

/// Decodes `bytes` in each wide encoding. Returns nothing if they are UTF-8 text.
pub(super) fn decode_wide_encodings(bytes: &[u8]) -> Vec<String> {
    if !bytes.contains(&0) && str::from_utf8(bytes).is_ok() {
        return Vec::new();
    }
    let utf16 = [u16::from_le_bytes, u16::from_be_bytes].map(|read_unit| {
        let units = bytes.as_chunks().0.iter().copied().map(read_unit);
        char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    });
    // Other data is almost never valid UTF-32, so the first invalid unit rules that encoding out.
    let utf32 = [u32::from_le_bytes, u32::from_be_bytes]
        .map(|read_unit| bytes.as_chunks().0.iter().map(|unit| char::from_u32(read_unit(*unit))).collect());
    utf16.into_iter().map(Some).chain(utf32).flatten().collect()
}
