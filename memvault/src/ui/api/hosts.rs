//! Delivery endpoints: each host's grade and daily reads, and the recipients of a memory.

use anyhow::Context;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use memhosts::delivery::{DeliveryReport, HostActivity, HostSummary};
use memhosts::{HostEnvironment, Registry};
use serde_json::{Value, json};

use super::{ApiRequest, ApiResult, EmptyRequest, IdRequest};
use crate::context::CommandContext;

/// Equal to the default of `memgrade --since`.
const REPORT_PERIOD: SignedDuration = SignedDuration::from_hours(90 * 24);
const CHARTED_DAYS: usize = 30;
const MAX_RECIPIENTS: usize = 20;

fn build_delivery_report(context: &CommandContext) -> anyhow::Result<DeliveryReport> {
    let vault = context.get_vault();
    let environment =
        HostEnvironment::from_process().context("cannot locate hosts without a home directory")?;
    Ok(DeliveryReport::build_report(
        vault,
        &environment,
        Registry::load(vault.get_directory())?.list_hosts()?,
        vault.get_current_time() - REPORT_PERIOD,
    )?)
}

pub fn list_hosts(ApiRequest { context, .. }: &ApiRequest<'_>, _: EmptyRequest) -> ApiResult {
    let (now, zone) = (context.get_vault().get_current_time(), TimeZone::system());
    let to_date = |time: Timestamp| time.to_zoned_datetime(zone.clone()).date();
    let today = to_date(now);
    let serialize_host = |activity: &HostActivity| {
        // Oldest day first. Each day counts the turns that received memories, then those that did not.
        let mut days = [[0; 2]; CHARTED_DAYS];
        for turn in activity.turns.iter().filter(|turn| turn.has_read()) {
            let age = usize::try_from(today.duration_since(to_date(turn.time)).as_hours() / 24).unwrap_or(0);
            if let Some(day) = days.iter_mut().rev().nth(age) {
                day[usize::from(turn.reads.is_empty())] += 1;
            }
        }
        let mut host = json!(HostSummary::from_activity(activity, now));
        (host["name"], host["days"]) = (json!(activity.host.name), json!(days));
        host
    };
    Ok(json!({"hosts": build_delivery_report(context)?.hosts.iter().map(serialize_host).collect::<Value>()}))
}

pub fn list_recipients(
    ApiRequest { context, .. }: &ApiRequest<'_>,
    IdRequest { id }: IdRequest,
) -> ApiResult {
    let versions = [context.scope.list_versions(id)?, vec![context.scope.get_memory(id)?]].concat();
    let report = build_delivery_report(context)?;
    let recipients = report.list_recipients(id, &versions);
    Ok(json!({"total": recipients.len(), "readers": recipients[..recipients.len().min(MAX_RECIPIENTS)]}))
}
