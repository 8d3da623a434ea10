//! Kills processes at random moments while eight work on one vault: `cargo run --release -p benches --bin soak`.
//!
//! It fails if an acknowledged write is lost, if erased text remains in a file, if a process that was not
//! killed fails with any error but a lock timeout, or if any `memvault check` reports an error.

mod roles;
mod worker;

use std::collections::BTreeSet;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

use anyhow::ensure;
use clap::Parser;
use serde_json::Value;
use testkit::{TestEnvironment, list_files};

use self::worker::{WORD_LENGTH, Worker, WriteLog};

/// Requires the workspace's programs, built with the same profile. It runs in a temporary home directory.
#[derive(Parser)]
struct Options {
    /// How many processes to kill
    #[arg(long, default_value_t = 1000)]
    kills: usize,
    /// Random seed for texts, operations and delays. Process scheduling still varies
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn main() -> anyhow::Result<()> {
    let Options { kills, seed } = Options::parse();
    let (environment, started) = (TestEnvironment::new(), Instant::now());
    environment.run_json(&["sync", "init"]);
    environment.run_json(&[
        "sync",
        "init",
        "--vault",
        &roles::get_sibling_path(&environment, roles::TEAMMATE),
    ]);
    let remaining = AtomicUsize::new(kills);
    let mut write_log = WriteLog::default();
    std::thread::scope(|threads| {
        let workers = roles::ROLES.iter().zip(seed << 8..).map(|(role, seed)| {
            let mut worker = Worker::new(&environment, &remaining, seed);
            threads.spawn(move || {
                while worker.has_kills_left() {
                    role(&mut worker);
                }
                worker.write_log
            })
        });
        for worker in workers.collect::<Vec<_>>() {
            write_log.merge_log(worker.join().expect("a worker has panicked"));
        }
    });
    println!("{:<24}{:>8}{:>8}{:>8}", "", "done", "killed", "busy");
    for (name, counts) in &write_log.counts {
        println!("{name:<24}{:>8}{:>8}{:>8}", counts.completed, counts.killed, counts.timed_out);
    }
    let failures = [write_log.failures.clone(), verify_vaults(&environment, &write_log)].concat();
    println!(
        "{} kills in {} s. Acknowledged: {} memories, {} turns, {} erasures. Faults: {}.",
        write_log.counts.values().map(|counts| counts.killed).sum::<usize>(),
        started.elapsed().as_secs(),
        write_log.memories.len(),
        write_log.turns.len(),
        write_log.erased.len(),
        failures.len()
    );
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn verify_vaults(environment: &TestEnvironment, write_log: &WriteLog) -> Vec<String> {
    let mut failures = Vec::new();
    let teammate = roles::get_sibling_path(environment, roles::TEAMMATE);
    for args in [&["check"][..], &["check", "--vault", &teammate], &["sync", "--yes"]] {
        let output = environment.run_program("memvault", args);
        failures.extend((output.code != Some(0)).then(|| format!("at the end, {args:?}: {output:?}")));
    }
    for (export, acknowledged) in
        [(&["export"][..], &write_log.memories), (&["history", "export"], &write_log.turns)]
    {
        let text = |line: &str| Some(serde_json::from_str::<Value>(line).ok()?["text"].as_str()?.to_owned());
        let stored: BTreeSet<String> =
            environment.run_program("memvault", export).assert_success().lines().filter_map(text).collect();
        failures.extend(acknowledged.difference(&stored).map(|lost| format!("{export:?} lacks {lost}")));
    }
    for word in write_log.memories.iter().step_by(write_log.memories.len() / 100 + 1) {
        let is_found = environment
            .run_program("memvault", &["search", word, "--mode", "keyword"])
            .assert_success()
            .contains(word);
        failures.extend((!is_found).then(|| format!("a search does not find {word}")));
    }
    for path in list_files(&environment.vault) {
        let bytes = std::fs::read(&path).unwrap_or_default();
        let words = bytes.windows(WORD_LENGTH).filter_map(|bytes| str::from_utf8(bytes).ok());
        let remaining_words = words.filter(|word| write_log.erased.contains(*word));
        failures.extend(remaining_words.map(|word| format!("{word} is still in {}", path.display())));
    }
    failures
}
