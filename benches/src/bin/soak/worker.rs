//! Runs one process at a time, kills about a third of them, and records the outcomes.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use fastrand::Rng;
use testkit::TestEnvironment;

/// Random words of this length are dissimilar, so no memory is linked to another.
pub const WORD_LENGTH: usize = 14;

#[derive(Default)]
pub struct WriteLog {
    /// Texts whose write was acknowledged.
    pub memories: BTreeSet<String>,
    pub turns: BTreeSet<String>,
    /// Texts whose erasure was acknowledged.
    pub erased: BTreeSet<String>,
    pub failures: Vec<String>,
    pub counts: BTreeMap<&'static str, OperationCounts>,
}

#[derive(Default)]
pub struct OperationCounts {
    pub completed: usize,
    pub killed: usize,
    pub timed_out: usize,
    /// The duration of the last completed run.
    last_duration: Duration,
}

impl WriteLog {
    pub fn merge_log(&mut self, other: Self) {
        self.memories.extend(other.memories);
        self.turns.extend(other.turns);
        self.erased.extend(other.erased);
        self.failures.extend(other.failures);
        for (name, OperationCounts { completed, killed, timed_out, .. }) in other.counts {
            let sum = self.counts.entry(name).or_default();
            (sum.completed, sum.killed, sum.timed_out) =
                (sum.completed + completed, sum.killed + killed, sum.timed_out + timed_out);
        }
    }
}

pub struct Worker<'a> {
    pub environment: &'a TestEnvironment,
    pub rng: Rng,
    pub write_log: WriteLog,
    remaining_kills: &'a AtomicUsize,
}

impl<'a> Worker<'a> {
    pub fn new(environment: &'a TestEnvironment, remaining_kills: &'a AtomicUsize, seed: u64) -> Self {
        Self { environment, rng: Rng::with_seed(seed), write_log: WriteLog::default(), remaining_kills }
    }

    pub fn has_kills_left(&self) -> bool {
        self.remaining_kills.load(Ordering::Relaxed) > 0
    }

    pub fn generate_word(&mut self) -> String {
        std::iter::repeat_with(|| self.rng.lowercase()).take(WORD_LENGTH).collect()
    }

    /// Runs `memvault ARGS --json`, and returns its output if it succeeded.
    pub fn run_command(&mut self, name: &'static str, args: &[&str]) -> Option<serde_json::Value> {
        // Output goes to a file, because a full pipe would block the process.
        let output_file =
            tempfile::NamedTempFile::new_in(&self.environment.root).expect("cannot create a file");
        let stream = || output_file.as_file().try_clone().expect("a free descriptor");
        let mut command = self.environment.build_command("memvault", args);
        command.arg("--json").stdin(Stdio::null()).stdout(stream()).stderr(stream());
        let (mut child, started) = (command.spawn().expect("memvault starts"), Instant::now());
        if self.rng.u8(..3) == 0 {
            let max_delay = self.get_counts(name).last_duration;
            self.kill_within(&mut child, max_delay);
        }
        let status = child.wait().expect("cannot wait for the child process");
        let output = std::fs::read_to_string(&output_file).unwrap_or_default();
        match status.code() {
            Some(0) => {
                let counts = self.get_counts(name);
                (counts.completed, counts.last_duration) = (counts.completed + 1, started.elapsed());
                return output.lines().find_map(|line| serde_json::from_str(line).ok());
            }
            None if was_killed(status) => self.record_kill(name),
            _ => self.record_failure(name, &format!("{status}: {output}")),
        }
        None
    }

    pub fn kill_within(&mut self, child: &mut Child, max_delay: Duration) {
        std::thread::sleep(max_delay.mul_f32(self.rng.f32()));
        child.kill().expect("cannot kill the child process");
    }

    pub fn record_kill(&mut self, name: &'static str) {
        self.get_counts(name).killed += 1;
        let _ = self
            .remaining_kills
            .try_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1));
    }

    pub fn record_failure(&mut self, name: &'static str, message: &str) {
        if message.contains("release the vault lock") {
            self.get_counts(name).timed_out += 1;
        } else {
            eprintln!("{name}: {message}");
            self.write_log.failures.push(format!("{name}: {message}"));
        }
    }

    pub fn get_counts(&mut self, name: &'static str) -> &mut OperationCounts {
        self.write_log.counts.entry(name).or_default()
    }
}

/// Returns whether SIGKILL terminated the process.
pub fn was_killed(status: ExitStatus) -> bool {
    status.to_string().contains("SIGKILL")
}
