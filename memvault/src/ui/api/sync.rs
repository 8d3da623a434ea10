//! The read-only sync status of the project's repository.

use memcore::{ChangeSummary, SyncReport};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ApiRequest, ApiResult};

/// A comparison reads every memory and every file, so a larger project is compared on request.
const MAX_AUTO_COMPARE_COUNT: usize = 500;
const MAX_LISTED_CHANGES: usize = 50;
const MAX_TEXT_BYTES: usize = 600;

#[derive(Deserialize)]
pub struct SyncStatusRequest {
    /// Compare even a large project.
    #[serde(default)]
    all: bool,
}

pub fn get_status(
    ApiRequest { context, .. }: &ApiRequest<'_>,
    SyncStatusRequest { all }: SyncStatusRequest,
) -> ApiResult {
    if context.scope.get_launch().workspace.is_none() {
        return Ok(json!({"state": "no project"}));
    }
    let target = context.scope.open_repository_sync()?;
    let directory = target.get_directory().to_string_lossy();
    Ok(if !target.is_enabled()? {
        json!({"state": if target.get_directory().exists() { "offered" } else { "off" }, "dir": directory})
    } else if !all && context.scope.get_counts()?.project > MAX_AUTO_COMPARE_COUNT {
        json!({"state": "large", "dir": directory})
    } else {
        json!({"state": "on", "dir": directory, "incoming": serialize_sync_report(target.list_incoming_changes()?), "outgoing": serialize_sync_report(target.list_outgoing_changes()?)})
    })
}

fn serialize_sync_report(SyncReport { changes, problems, excluded, .. }: SyncReport) -> Value {
    let serialize_change = |ChangeSummary { action, author, text, rule, .. }: &ChangeSummary| {
        let text = text.as_deref().map(|text| memtext::truncate_text(text, MAX_TEXT_BYTES));
        json!({"action": action, "author": author, "text": text, "rule": rule})
    };
    json!({
        "total": changes.len(),
        "changes": changes.iter().take(MAX_LISTED_CHANGES).map(serialize_change).collect::<Value>(),
        "problems": problems.iter().take(MAX_LISTED_CHANGES).map(ToString::to_string).collect::<Value>(),
        "excluded": excluded.len(),
    })
}
