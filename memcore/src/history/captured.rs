//! Matches the turns of a chat export with those that were captured live, which have other keys and no markup.

use std::collections::BTreeSet;

use jiff::Timestamp;
use redb::ReadableTable;

use super::schema::{SessionRecord, TurnRecord};
use super::{History, NewTurn, USER, sanitize};
use crate::project;
use crate::storage::{ReadTables, SESSION_NAMES, SpaceId, TOMBSTONES};
use crate::types::{Id, Result, hash_parts};

/// A prompt and its answer, each reduced to its letters and digits.
struct Exchange {
    /// The index of the prompt among the messages. The answer follows it.
    index: usize,
    time: Timestamp,
    prompt: String,
    answer: Option<String>,
}

impl History<'_> {
    /// Sets [`NewTurn::is_captured`] on those `entries` of one conversation that `host` has stored in any space.
    ///
    /// Returns `false` if the user deleted that host's session, so that none of `entries` should be recorded.
    pub fn mark_captured(&self, host: &str, entries: &mut [NewTurn]) -> Result<bool> {
        self.scope.require_user("compare an export with captured turns")?;
        let Some(first) = entries.first() else { return Ok(true) };
        let template = SessionRecord::new(
            SpaceId::PERSONAL,
            sanitize::sanitize_name(&first.session),
            Some(host.into()),
            None,
        );
        let projects = self.scope.vault.get_store().read(project::load_projects)?;
        let space_ids =
            projects.iter().flat_map(|project| project.iter_member_ids()).map(SpaceId::from_project);
        self.get_store().store.read(|txn| {
            if txn.get_table(TOMBSTONES)?.get(template.get_tombstone_key(template.space_id))?.is_some() {
                return Ok(false);
            }
            let mut messages = Vec::new();
            for space_id in space_ids.chain([SpaceId::PERSONAL]) {
                let Some(id) =
                    txn.get_table(SESSION_NAMES)?.get(template.hash_name(space_id))?.map(|id| id.value())
                else {
                    continue;
                };
                for position in 1..=SessionRecord::get(txn, Id(id))?.map_or(0, |session| session.turns) {
                    let TurnRecord { speaker, time, text, .. } =
                        TurnRecord::get_required(txn, Id(id + position))?;
                    messages.push((speaker == USER, time, template.remove_repetitions(txn, &text)?));
                }
            }
            if !messages.is_empty() {
                let exported = entries.iter().map(|entry| {
                    let text = template
                        .remove_repetitions(txn, &sanitize::sanitize_text(&entry.text).unwrap_or_default())?;
                    Ok((entry.speaker == USER, entry.time.unwrap_or_default(), text))
                });
                let exported = group_exchanges(&exported.collect::<Result<Vec<_>>>()?);
                mark_matches(group_exchanges(&messages), &exported, entries);
            }
            Ok(true)
        })
    }
}

/// Each message is (whether it is a prompt, time, text).
fn group_exchanges(messages: &[(bool, Timestamp, String)]) -> Vec<Exchange> {
    let normalize = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let prompts = messages.iter().enumerate().filter(|(_, (is_prompt, ..))| *is_prompt);
    prompts
        .map(|(index, (_, time, text))| {
            let answer = messages.get(index + 1).filter(|(is_prompt, ..)| !is_prompt);
            Exchange {
                index,
                time: *time,
                prompt: normalize(text),
                answer: answer.map(|(.., text)| normalize(text)),
            }
        })
        .collect()
}

/// Matches each captured exchange to one exported exchange: with the same answer, else the nearest in time.
fn mark_matches(mut captured: Vec<Exchange>, exported: &[Exchange], entries: &mut [NewTurn]) {
    for compare_answers in [true, false] {
        let hash_exchange = |exchange: &Exchange| {
            let answer = exchange.answer.as_deref().filter(|_| compare_answers).unwrap_or_default();
            hash_parts(&[exchange.prompt.as_bytes(), answer.as_bytes()])
        };
        let unmatched =
            exported.iter().enumerate().filter(|(_, exchange)| !entries[exchange.index].is_captured);
        let mut candidates: BTreeSet<_> =
            unmatched.map(|(index, exchange)| (hash_exchange(exchange), exchange.time, index)).collect();
        captured.retain(|exchange| {
            let key = (hash_exchange(exchange), exchange.time, usize::MAX);
            let neighbors = [candidates.range(..key).next_back(), candidates.range(key..).next()];
            let equal = neighbors.into_iter().flatten().filter(|(hash, ..)| *hash == key.0);
            let Some(&nearest) = equal.min_by_key(|(_, time, _)| time.duration_since(key.1).abs()) else {
                return true;
            };
            candidates.remove(&nearest);
            let Exchange { index, answer, .. } = &exported[nearest.2];
            entries[*index].is_captured = true;
            // If the user left the page before the answer was complete, only the export has all of it.
            if let Some((complete, captured)) = answer.as_ref().zip(exchange.answer.as_ref()) {
                entries[index + 1].is_captured = complete == captured || !complete.starts_with(captured);
            }
            false
        });
    }
}
