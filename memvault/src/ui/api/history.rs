//! History endpoints: list sessions, search turns and read a range of turns.

use memcore::history::{HistoryHit, HistoryQuery};
use memcore::{Gate, Id};
use serde::Deserialize;
use serde_json::{Value, json};

use super::find::{collect_terms, find_matching_words};
use super::{ApiRequest, ApiResult, IdRequest};

const MAX_SESSIONS: usize = 1000;
const MAX_HITS: usize = 30;
const CONTEXT_TURN_COUNT: usize = 20;

#[derive(Deserialize)]
pub struct SessionListRequest {
    limit: usize,
}

pub fn list_sessions(
    ApiRequest { context, .. }: &ApiRequest<'_>,
    SessionListRequest { limit }: SessionListRequest,
) -> ApiResult {
    let limit = limit.min(MAX_SESSIONS);
    let sessions = context.scope.get_history().list_sessions(limit + 1)?;
    Ok(json!({"more": sessions.len() > limit, "sessions": sessions[..sessions.len().min(limit)]}))
}

#[derive(Deserialize)]
pub struct HistorySearchRequest {
    query: String,
}

pub fn search_turns(
    ApiRequest { context, .. }: &ApiRequest<'_>,
    HistorySearchRequest { query }: HistorySearchRequest,
) -> ApiResult {
    let terms = collect_terms(&query);
    let hits = context.scope.get_history().search_turns(&HistoryQuery {
        text: query,
        gate: Gate::Lenient,
        limit: MAX_HITS,
    })?;
    let serialize_hit = |HistoryHit { turn, snippet, weak, .. }: &HistoryHit| {
        json!({
            "id": turn.id, "speaker": turn.speaker, "time": turn.time, "host": turn.host, "source": turn.source,
            "snippet": snippet, "weak": weak, "words": find_matching_words(&terms, [snippet.as_str()].into_iter()),
        })
    };
    Ok(json!({"results": hits.iter().map(serialize_hit).collect::<Value>()}))
}

pub fn read_turn_range(
    ApiRequest { context, .. }: &ApiRequest<'_>,
    IdRequest { id }: IdRequest,
) -> ApiResult {
    let history = context.scope.get_history();
    let session = history.get_session(id)?;
    let turn: Id = if id == session.id { session.get_first_turn_id() } else { id };
    Ok(json!(history.read_turns(turn, CONTEXT_TURN_COUNT)?))
}
