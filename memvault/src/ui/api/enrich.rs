//! Enrichment endpoints: list the queue, plan what would be sent, and run exactly that plan.

use std::time::Duration;

use memcore::curation::EnrichmentTask;
use serde::Deserialize;
use serde_json::{Value, json};

use super::change::OperationId;
use super::summary::serialize_summary;
use super::{ApiRequest, ApiResult, EmptyRequest};
use crate::enrichment::{self, DEFAULT_TIMEOUT_SECONDS, EnrichmentJob};

const MAX_LISTED_TASKS: usize = 30;
const MAX_SENT_MEMORIES: usize = 100;

pub fn list_tasks(ApiRequest { context, .. }: &ApiRequest<'_>, _: EmptyRequest) -> ApiResult {
    let queue = context.scope.list_enrichment_tasks(None, MAX_LISTED_TASKS)?;
    let entry =
        |entry: &EnrichmentTask| json!({"card": serialize_summary(&entry.memory), "needs": entry.needs});
    Ok(json!({
        "agents": enrichment::list_installed_clients(context)?,
        "counts": queue.counts,
        "total": queue.total,
        "pending": queue.pending.iter().map(entry).collect::<Value>(),
    }))
}

#[derive(Deserialize)]
pub struct PlanRequest {
    host: String,
}

pub fn plan_job(
    ApiRequest { context, api }: &ApiRequest<'_>,
    PlanRequest { host }: PlanRequest,
) -> ApiResult {
    let job = EnrichmentJob::plan_requests(context, &host, None, MAX_SENT_MEMORIES)?;
    let mut plan = job.to_json();
    plan["notice"] = json!(job.format_notice());
    plan["ticket"] = json!(api.enrichment_jobs.insert_operation(job));
    Ok(plan)
}

pub fn run_job(
    ApiRequest { context, api }: &ApiRequest<'_>,
    OperationId { ticket: operation_id }: OperationId,
) -> ApiResult {
    let outcome = api.enrichment_jobs.take_operation(operation_id)?.send_requests(
        context,
        Duration::from_secs(DEFAULT_TIMEOUT_SECONDS),
        |_| {},
    );
    Ok(json!({
        "written": outcome.written.iter().map(|written| serialize_summary(&written.memory)).collect::<Value>(),
        "skipped": outcome.skipped,
        "failure": outcome.failure.as_ref().map(memcli::format_error),
    }))
}
