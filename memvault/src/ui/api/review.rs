//! The review queue, a page at a time.

use memcore::{Error, Id, Memory, ReviewDecision, ReviewItem};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{ApiRequest, ApiResult, EmptyRequest};
use crate::commands::{format_binding, format_pending_change};

const PAGE_SIZE: usize = 20;

pub fn list_review_items(ApiRequest { context, .. }: &ApiRequest<'_>, _: EmptyRequest) -> ApiResult {
    let page = context.scope.list_review_items(PAGE_SIZE)?;
    let serialize_item = |ReviewItem { reason: concern, memory, others, .. }: &ReviewItem| {
        json!({
            "concern": concern, "memory": memory, "others": others, "seen": compute_fingerprint(memory),
            "threat": memory.threat.map(|threat| threat.to_string()),
            "asked": memory.pending_change.as_deref().map(format_pending_change),
        })
    };
    let mut requests = Vec::new();
    for group in context.get_vault().list_groups()? {
        requests.extend(group.requests.iter().map(
            |request| json!({"id": request.derive_id(&group.name), "group": group.name, "who": format_binding(context, request)}),
        ));
    }
    let items: Value = page.items.iter().map(serialize_item).collect();
    Ok(json!({"total": page.total_count + requests.len(), "requests": requests, "reviews": items}))
}

#[derive(Deserialize)]
pub struct DecisionRequest {
    id: Id,
    verdict: ReviewDecision,
    /// The fingerprint from the listed item. A binding request has none.
    seen: Option<String>,
}

pub fn resolve_review_item(
    request: &ApiRequest<'_>,
    DecisionRequest { id, verdict: decision, seen: expected_fingerprint }: DecisionRequest,
) -> ApiResult {
    let Some(expected_fingerprint) = expected_fingerprint else {
        request
            .context
            .get_vault()
            .resolve_binding_request(id, decision == ReviewDecision::Approve)?
            .ok_or(Error::NoPendingReview { id })?;
        return Ok(json!({}));
    };
    request.execute_write(Some(id), |scope| {
        if compute_fingerprint(&scope.get_memory(id)?) != expected_fingerprint {
            return Err(Error::VersionConflict { id });
        }
        Ok(scope.resolve_review_item(id, decision)?.1)
    })
}

/// Hashes the state under review, so that the user cannot approve a change made after it was displayed.
fn compute_fingerprint(memory: &Memory) -> String {
    let state = json!([memory.version, memory.pending_change, memory.conflicts]).to_string();
    Sha256::digest(state).iter().map(|byte| format!("{byte:02x}")).collect()
}
