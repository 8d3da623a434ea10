//! Benchmarks reports over 10,000 and 100,000 synthetic Claude Code turns, each with a receipt and a packet.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use memcore::{Briefing, Interface, Launch, Operation, Packet, Receipt, Told, Vault};
use memhosts::delivery::{DeliveryReport, HostSummary};
use memhosts::{HostEnvironment, Os, Registry};
use serde_json::json;

const TURNS_PER_SESSION: usize = 50;
const RUN_COUNT: usize = 3;

fn main() -> Result<()> {
    println!("  turns  first report  nothing new  one new turn");
    for turn_count in [10_000, 100_000] {
        let home = tempfile::tempdir()?;
        let vault = Vault::at(home.path().join("vault")).open();
        let scope = vault.scope(Launch::default());
        scope.remember("Invoices are stored in PostgreSQL.")?;
        let packet = scope.packet(&Briefing::for_session_start(), &Told::default())?;
        for session in 0..turn_count / TURNS_PER_SESSION {
            simulate_session(&vault, home.path(), &format!("session-{session}"), TURNS_PER_SESSION, &packet)?;
        }

        let mut best = [f64::MAX; 3];
        for run in 0..RUN_COUNT {
            _ = fs::remove_dir_all(vault.get_derived_directory());
            let first = measure_report(&vault, home.path(), turn_count + run)?;
            let unchanged = measure_report(&vault, home.path(), turn_count + run)?;
            simulate_session(&vault, home.path(), &format!("late-{run}"), 1, &packet)?;
            let times = [first, unchanged, measure_report(&vault, home.path(), turn_count + run + 1)?];
            best = std::array::from_fn(|index| best[index].min(times[index]));
        }
        println!("{turn_count:7}  {:9.0} ms  {:8.0} ms  {:9.0} ms", best[0], best[1], best[2]);
    }
    Ok(())
}

fn simulate_session(
    vault: &Vault,
    home: &Path,
    session: &str,
    turn_count: usize,
    packet: &Packet,
) -> Result<()> {
    let directory = home.join(".claude/projects/shop");
    fs::create_dir_all(&directory)?;
    let mut transcript = BufWriter::new(File::create(directory.join(session).with_extension("jsonl"))?);
    for turn in (0..turn_count).map(|turn| format!("{session}-turn-{turn}")) {
        let hook =
            vault.open_session("claude", Some(session)).with_turn(Some(&turn)).with_event("UserPromptSubmit");
        hook.record_receipt(Receipt::from_packet(Interface::Hook, Operation::Recall, packet))?;
        let (time, prompt) = (vault.get_current_time(), json!({"content": "Where are the invoices?"}));
        let attachment = json!({"type": "hook_additional_context", "content": [packet.text]});
        let rows = [
            json!({"type": "user", "sessionId": session, "promptId": turn, "timestamp": time, "message": prompt}),
            json!({"type": "attachment", "attachment": attachment}),
            json!({"type": "assistant", "message": {"content": "In PostgreSQL."}}),
        ];
        rows.iter().try_for_each(|row| writeln!(transcript, "{row}"))?;
    }
    Ok(transcript.flush()?)
}

/// Returns the time to build a report, in milliseconds. Fails unless `turn_count` turns are delivered.
fn measure_report(vault: &Vault, home: &Path, turn_count: usize) -> Result<f64> {
    let start_time = Instant::now();
    let hosts = Registry::default().list_hosts()?;
    let evidence =
        DeliveryReport::build_report(vault, &HostEnvironment::new(Os::Linux, home), hosts, Timestamp::MIN)?;
    let delivered_count: usize = evidence
        .hosts
        .iter()
        .map(|host| HostSummary::from_activity(host, vault.get_current_time()).delivered)
        .sum();
    ensure!(delivered_count == turn_count, "{delivered_count} of {turn_count} turns were proven");
    Ok(start_time.elapsed().as_secs_f64() * 1000.0)
}
