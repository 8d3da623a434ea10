//! Verifies the turns against their sessions and partitions.

use std::collections::HashMap;

use redb::ReadableTable;

use super::schema::{SessionRecord, TurnRecord, get_turn_id_range};
use crate::storage::{ReadTables, TURNS, TableInconsistencies, WriteTransaction, decode_json};
use crate::types::{Error, Id, Result};

/// Reads every session and every turn.
pub(crate) fn find_inconsistencies(txn: &impl ReadTables) -> Result<TableInconsistencies> {
    let mut expected_entries = HashMap::new();
    for session in SessionRecord::load_all(txn)? {
        let mut turn_count = 0;
        for entry in txn.get_table(TURNS)?.range(get_turn_id_range(session.id, 0, usize::MAX))? {
            let (id, stored) = entry?;
            let (sequence_number, json) = stored.value();
            decode_json::<TurnRecord>(json)?;
            expected_entries.insert((session.get_partition_id().0, sequence_number), Id(id.value()));
            turn_count += 1;
        }
        if turn_count != session.turns {
            return Err(Error::from_corruption(format!(
                "session {} has {turn_count} of {} turns",
                session.id, session.turns
            )));
        }
    }
    TableInconsistencies::check_partitions(txn, expected_entries)
}

pub(crate) fn reinsert_turn(txn: &WriteTransaction, id: Id) -> Result<()> {
    SessionRecord::get(txn, id)?.map_or(Ok(()), |session| {
        TurnRecord::get_required(txn, id)?.insert_into_partition(txn, session.get_partition_id(), id)
    })
}
