//! Looks up a reference in git's reftable format, which gix cannot read.
//!
//! A stack is a list of immutable tables, in which later ones override earlier ones. A table starts with
//! blocks of prefix-compressed references in name order; its indexes and logs follow, and are not read.

use std::cmp::Ordering;
use std::fs;
use std::path::Path;

use gix_hash::{Kind, ObjectId};

use super::Target;

const REFERENCE_BLOCK: u8 = b'r';
/// A compaction can delete a table between the reads of the list and of that table.
const MAX_ATTEMPTS: usize = 3;

/// The value of the reference `name` in the stack in `directory`.
pub(super) fn find_reference(directory: &Path, name: &str, hash_kind: Kind) -> Option<Target> {
    let search_stack = || {
        for table_name in fs::read_to_string(directory.join("tables.list"))?.lines().rev() {
            let table = fs::read(directory.join(table_name))?;
            if let Some(value) = search_table(&table, name.as_bytes(), hash_kind) {
                return Ok(value);
            }
        }
        std::io::Result::Ok(None)
    };
    (0..MAX_ATTEMPTS).find_map(|_| search_stack().ok())?
}

/// `None` if `table` has no record for `name` or is corrupt, and `Some(None)` if it records a deletion.
fn search_table(table: &[u8], name: &[u8], hash_kind: Kind) -> Option<Option<Target>> {
    let mut header_offset = match table.strip_prefix(b"REFT")?.first()? {
        1 => 24,
        2 => 28,
        _ => return None,
    };
    // The first block's length includes the file header.
    let mut block_offset = 0;
    while *table.get(header_offset)? == REFERENCE_BLOCK {
        let block_end = block_offset + read_big_endian(table.get(header_offset + 1..header_offset + 4)?);
        let body = table.get(header_offset + 4..block_end)?;
        let (body, restart_count) = body.split_last_chunk::<2>()?;
        let mut records = body.get(..body.len().checked_sub(3 * read_big_endian(restart_count))?)?;
        let mut record_name = Vec::new();
        while !records.is_empty() {
            let value = read_record(&mut records, &mut record_name, hash_kind)?;
            match record_name.as_slice().cmp(name) {
                Ordering::Less => {}
                Ordering::Equal => return Some(value),
                Ordering::Greater => return None,
            }
        }
        let padding = table[block_end..].iter().take_while(|byte| **byte == 0).count();
        block_offset = block_end + padding;
        header_offset = block_offset;
    }
    None
}

/// Consumes one record. `name` holds the previous record's name, and is replaced with this one's.
fn read_record(input: &mut &[u8], name: &mut Vec<u8>, hash_kind: Kind) -> Option<Option<Target>> {
    name.truncate(read_varint(input)?);
    let suffix_length_and_type = read_varint(input)?;
    name.extend(input.split_off(..suffix_length_and_type >> 3)?);
    let _update_index = read_varint(input)?;
    let hash_length = hash_kind.len_in_bytes();
    Some(match suffix_length_and_type & 7 {
        0 => None,
        // An annotated tag has a second id, of its peeled target.
        id_count @ (1 | 2) => {
            let ids = input.split_off(..id_count * hash_length)?;
            Some(Target::Object(ObjectId::try_from(&ids[..hash_length]).ok()?))
        }
        3 => {
            let length = read_varint(input)?;
            Some(Target::Symbolic(String::from_utf8_lossy(input.split_off(..length)?).into_owned()))
        }
        _ => return None,
    })
}

/// The encoding of pack offsets, in which each continuation adds one before the shift.
fn read_varint(input: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *input.split_off_first()?;
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}

fn read_big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |value, byte| value << 8 | usize::from(*byte))
}
