//! `memgrade [HOST]`.

use std::collections::BTreeMap;

use console::{Style, style};
use jiff::Timestamp;
use memcli::format_count;
use memcore::Operation;
use memhosts::delivery::{HostSummary, IntegrationLevel};
use memtext::escape_line;
use serde_json::json;

use super::GlobalOptions;
use super::table::{format_table, get_serialized_name};

/// Prints the grades. Returns true if no host has a problem.
pub fn run(host: Option<&str>, options: &GlobalOptions) -> anyhow::Result<bool> {
    let vault = options.places.open_vault()?;
    let (report, now) = (options.build_delivery_report(&vault, host)?, vault.get_current_time());
    let hosts: Vec<_> = report.hosts.iter().map(|host| HostSummary::from_activity(host, now)).collect();
    let mut unclaimed: BTreeMap<_, _> =
        report.unmatched.iter().map(|(name, turns)| (name.as_str(), turns.len())).collect();
    unclaimed.retain(|name, _| ![memcli::CLI_HOST_NAME, memcli::RULES_FILES_HOST_NAME].contains(name));

    let json = json!({"hosts": hosts, "unclaimed": unclaimed, "newly_read": report.read_counts});
    options.print_report(&json, || {
        let is_shown = |summary: &&HostSummary| host.is_some() || summary.grade != IntegrationLevel::Absent;
        let (shown, absent): (Vec<_>, Vec<_>) = hosts.iter().partition(is_shown);
        let mut lines = match shown.as_slice() {
            [] => vec!["No host is attached yet; run `memhooks install`.".to_owned()],
            shown => [format_host_table(shown, now), vec![String::new()]].concat(),
        };
        lines.extend(shown.into_iter().flat_map(format_host_notes));
        lines.extend(format_footnote("Absent", absent.iter().map(|summary| summary.host.clone())));
        lines.extend(format_footnote(
            "Not from a known host",
            unclaimed.iter().map(|(name, count)| format!("{name} ({count})")),
        ));
        lines.pop_if(|line| line.is_empty());
        lines
    })?;
    Ok(hosts.iter().all(|host| host.problems.is_empty()))
}

fn format_host_table(hosts: &[&HostSummary], now: Timestamp) -> Vec<String> {
    let headings = [
        "HOST", "GRADE", ">TURNS", ">READ", ">PROVEN", ">DIGEST", ">RECALL", ">WRITE", ">CAPTURE", ">TOKENS",
        ">HOOK", ">SEEN",
    ];
    let row = |host: &&HostSummary| {
        let operation = |operation| host.verbs[&operation].to_string();
        let color = match host.grade {
            IntegrationLevel::Delivered => Style::new().green(),
            IntegrationLevel::Fired | IntegrationLevel::Configured => Style::new().yellow(),
            IntegrationLevel::Absent => Style::new().dim(),
        };
        [
            escape_line(&host.host),
            color.apply_to(get_serialized_name(host.grade)).to_string(),
            host.turns.to_string(),
            host.read.to_string(),
            host.delivered.to_string(),
            operation(Operation::Digest),
            operation(Operation::Recall),
            operation(Operation::Write),
            operation(Operation::Capture),
            host.tokens.to_string(),
            host.hook_ms.map_or("-".into(), |time| format!("{:.0} ms", time.median.ceil())),
            host.last_seen.map_or("-".into(), |time| memcore::format_age(time, now)),
        ]
    };
    format_table(headings, hosts.iter().map(row))
}

fn format_host_notes(host: &HostSummary) -> Vec<String> {
    let excluded = [
        (host.autonomous, "turn", "that no person started"),
        (host.unjoined, "receipt", "joined to no turn"),
    ];
    let excluded = excluded.into_iter().filter(|(count, ..)| *count > 0);
    let excluded = excluded.map(|(count, noun, description)| {
        format!("counted apart: {} {description}", format_count(count, noun))
    });
    let notes = host.notes.iter().map(|note| note.to_string()).chain(excluded);
    let problems = host
        .problems
        .iter()
        .map(|problem| format!("{} {}", style("problem:").red().bold(), escape_line(problem)));
    problems.chain(notes).map(|line| format!("{}: {line}", escape_line(&host.host))).collect()
}

fn format_footnote(label: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let list = items.reduce(|list, item| format!("{list}, {item}"))?;
    Some(style(format!("{label}: {}", escape_line(&list))).dim().to_string())
}
