//! Converts hosts' transcript turns to history turns.

use memcore::history::{ASSISTANT, NewTurn, USER};
use memhosts::transcript::TranscriptTurn;

/// Returns the prompts and answer of `turn` for storage. Hooks and imports share this, so their keys match.
pub fn build_history_turns(turn: TranscriptTurn) -> impl Iterator<Item = NewTurn> {
    let key = turn.get_key();
    let TranscriptTurn {
        session,
        time,
        prompt,
        prompt_time_range,
        queued_prompts,
        answer,
        answer_time_range,
        ..
    } = turn;
    let create_entry = |speaker, suffix: &str, text, time, time_range| NewTurn {
        text,
        time,
        time_range,
        ..NewTurn::new(&session, &format!("{key}/{speaker}{suffix}"), speaker, "")
    };
    let mut entries =
        Vec::from_iter(prompt.map(|text| create_entry(USER, "", text, time, prompt_time_range)));
    for (number, (queued_time, text)) in (2..).zip(queued_prompts) {
        let time_range = answer_time_range.filter(|_| queued_time.is_none());
        entries.push(create_entry(USER, &format!("/{number}"), text, queued_time.or(time), time_range));
    }
    entries.extend(answer.map(|text| create_entry(ASSISTANT, "", text, time, answer_time_range)));
    entries.into_iter()
}

/// Returns the escaped name of a session's origin: `host`, else `source`, else `imported`.
pub fn format_session_source(host: Option<&String>, source: Option<&String>) -> String {
    memtext::escape_line(host.or(source).map_or("imported", String::as_str))
}
