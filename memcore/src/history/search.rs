//! History search: the query type, and the thresholds that filter ranked turns.

use std::collections::HashMap;

use super::query::ParsedHistoryQuery;
use super::rank::{self, Candidate};
use super::schema::{SessionRecord, TurnRecord, get_session_id};
use super::{History, Turn};
use crate::embedding::{CosineCalibration, ModelSelection};
use crate::index::Facet;
use crate::search::Gate;
use crate::storage::PartitionId;
use crate::types::{Error, Result};

const SNIPPET_BYTES: usize = 240;

/// A turn matches if it reaches either the coverage or the cosine.
struct MatchThreshold {
    coverage: f32,
    cosine: f32,
}

const STRONG: MatchThreshold = MatchThreshold { coverage: 0.7, cosine: 0.42 };
/// If no turn reaches this threshold, the query has no results.
const ON_TOPIC: MatchThreshold = MatchThreshold { coverage: 0.3, cosine: 0.3 };
const WEAK: MatchThreshold = MatchThreshold { coverage: f32::MIN_POSITIVE, cosine: 0.3 };

/// A history query. Convert a string to get the defaults.
#[derive(Clone, Debug)]
pub struct HistoryQuery {
    /// Plain text, without query syntax. A date in it boosts the turns of that period.
    pub text: String,
    /// The relevance threshold for results.
    pub gate: Gate,
    /// The most results to return.
    pub limit: usize,
}

impl<T: Into<String>> From<T> for HistoryQuery {
    fn from(text: T) -> Self {
        Self { text: text.into(), gate: Gate::Lenient, limit: 10 }
    }
}

/// A history search result.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct HistoryHit {
    /// The matching turn.
    #[serde(flatten)]
    pub turn: Turn,
    /// The part of its text that matches best.
    pub snippet: String,
    /// Higher is better. Scores of different searches are not comparable.
    pub score: f32,
    /// Whether the turn is below the threshold for a strong match.
    pub weak: bool,
}

impl History<'_> {
    /// Returns the turns that match `query`, best first. Without a model, it uses keyword search only.
    pub fn search_turns(&self, query: &HistoryQuery) -> Result<Vec<HistoryHit>> {
        if query.text.trim().is_empty() {
            return Err(Error::Empty { field: "query" });
        }
        let (vault, history_store, access) = (&self.scope.vault, self.get_store(), self.resolve_access()?);
        let selection = vault.get_store().read(ModelSelection::read)?;
        // An English-only model gives all non-English texts similar vectors.
        let is_supported = selection.calibration.multilingual || !memtext::is_non_english(&query.text);
        let embedder =
            is_supported.then(|| vault.get_embedder_source().load_selected(&selection).ok()).flatten();
        // Hooks defer indexing to searches. If it fails, the search is slower but still correct.
        let _ = vault.reindex_history();
        history_store.store.read(|txn| {
            let partitions = access.space_ids.iter().copied().map(PartitionId::for_history);
            let partitions = history_store.index.open_snapshot::<TurnRecord>(
                txn,
                partitions,
                ModelSelection::read(txn)?.fingerprint,
            )?;
            let mut searcher = partitions.create_searcher();
            if searcher.len() == 0 {
                return Ok(Vec::new());
            }
            if let Some(host) = access.host_filter {
                searcher.require_any(&[Facet::Owner(None), Facet::Owner(host)])?;
            }
            let parsed_query =
                ParsedHistoryQuery::new(&query.text, &searcher, embedder.as_ref(), vault.get_current_time())?;
            let mut sessions = HashMap::new();
            let is_allowed = |id| {
                let session = SessionRecord::get(txn, id)?.filter(|session| access.can_read_session(session));
                Ok(session.map(|session| sessions.insert(session.id, session)).is_some())
            };
            let candidates =
                rank::rank_turns(txn, &searcher, &parsed_query, embedder.as_ref(), query.limit, is_allowed)?;
            let build_hit = |candidate: &Candidate| {
                let record = access.withhold_threats(TurnRecord::get_required(txn, candidate.id)?);
                let snippet = build_snippet(&parsed_query, &record.text);
                let turn = sessions[&get_session_id(candidate.id)].build_turn(candidate.id, record);
                Ok(HistoryHit {
                    turn,
                    snippet,
                    score: candidate.score,
                    weak: !STRONG.is_met(candidate, selection.calibration),
                })
            };
            apply_gate(&candidates, query.gate, selection.calibration)
                .take(query.limit)
                .map(build_hit)
                .collect()
        })
    }
}

impl MatchThreshold {
    fn is_met(&self, candidate: &Candidate, calibration: CosineCalibration) -> bool {
        candidate.coverage >= self.coverage
            || candidate.cosine.is_some_and(|cosine| calibration.calibrate_cosine(cosine) >= self.cosine)
    }
}

fn apply_gate(
    candidates: &[Candidate],
    gate: Gate,
    calibration: CosineCalibration,
) -> impl Iterator<Item = &Candidate> {
    let is_on_topic = candidates.iter().any(|candidate| ON_TOPIC.is_met(candidate, calibration));
    candidates.iter().filter(move |candidate| match gate {
        Gate::Off => true,
        Gate::Lenient => is_on_topic && WEAK.is_met(candidate, calibration),
        Gate::Strict => STRONG.is_met(candidate, calibration),
    })
}

fn build_snippet(parsed_query: &ParsedHistoryQuery<'_>, text: &str) -> String {
    let (range, passage) = parsed_query.find_best_passage(text, SNIPPET_BYTES);
    let ellipsis = |is_truncated| if is_truncated { "…" } else { "" };
    [ellipsis(range.start > 0), passage.trim(), ellipsis(range.end < text.len())].concat()
}
