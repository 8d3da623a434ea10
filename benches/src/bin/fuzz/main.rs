//! Fuzzes Memvault's own parsers with mutated inputs: `cargo run -p benches --bin fuzz`.
//!
//! It is seeded and has no coverage feedback, so it runs on a stable toolchain with the ordinary build. The
//! debug profile is the better one, since it checks arithmetic for overflow.

mod mutate;
mod targets;

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::ensure;
use clap::Parser;

use self::mutate::Mutator;
use self::targets::{FuzzContext, Seed, TARGETS, Target};

/// Inputs have at most tens of kilobytes, so exceeding this timeout indicates an infinite loop.
const INPUT_TIMEOUT: Duration = Duration::from_secs(60);

/// Saves the shortest input for each panic location, and exits with 1 if there is any.
#[derive(Parser)]
struct Options {
    /// text, hook, fence, transcript, chats, native, import, lines or sync [default: all]
    targets: Vec<String>,
    /// Seconds to run each target
    #[arg(long, default_value_t = 180)]
    seconds: u64,
    /// Random seed for all inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Directory for failing inputs
    #[arg(long, default_value = "target/fuzz")]
    out: PathBuf,
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    ensure!(
        options.targets.iter().all(|name| TARGETS.iter().any(|(known, _)| known == name)),
        "no such target"
    );
    fs::create_dir_all(&options.out)?;
    let mut failure_count = 0;
    for (name, target) in TARGETS {
        if options.targets.is_empty() || options.targets.iter().any(|selected| selected == name) {
            failure_count += fuzz_target(name, target, &options)?;
        }
    }
    ensure!(failure_count == 0, "failures: {failure_count}");
    Ok(())
}

fn fuzz_target(name: &'static str, target: Target, options: &Options) -> anyhow::Result<usize> {
    let (seeds, context) = (Seed::load_all(name)?, FuzzContext::new());
    let mut mutator = Mutator::new(options.seed, &seeds);
    let last_panic = Arc::new(Mutex::new((String::new(), String::new())));
    let shared_panic = Arc::clone(&last_panic);
    std::panic::set_hook(Box::new(move |panic| {
        let location = panic.location().map_or_default(ToString::to_string);
        *shared_panic.lock().expect("the mutex is not poisoned") = (location, panic.to_string());
    }));
    let watchdog = start_watchdog(options.out.join(format!("{name}-hang")));
    let mut failures = BTreeMap::<String, (String, Vec<u8>)>::new();
    let (started, mut input_count, mut slowest) = (Instant::now(), 0u64, Duration::ZERO);
    while started.elapsed().as_secs() < options.seconds {
        let (input, input_started) = (mutator.generate_input(), Instant::now());
        watchdog.send(input.bytes.clone())?;
        if catch_unwind(AssertUnwindSafe(|| target(&context, &input))).is_err() {
            let (location, message) = last_panic.lock().expect("the mutex is not poisoned").clone();
            if failures.get(&location).is_none_or(|(_, previous)| input.bytes.len() < previous.len()) {
                failures.insert(location, (format!("{}: {message:.400}", input.extension), input.bytes));
            }
        }
        (input_count, slowest) = (input_count + 1, slowest.max(input_started.elapsed()));
    }
    println!(
        "{name}: {input_count} inputs, the slowest in {} ms, {} failures",
        slowest.as_millis(),
        failures.len()
    );
    for ((message, bytes), number) in failures.values().zip(1..) {
        let path = options.out.join(format!("{name}-{number}"));
        fs::write(&path, bytes)?;
        println!("{}: {message}", path.display());
    }
    Ok(failures.len())
}

/// Starts a thread that receives each input. On a timeout, it saves the last one to `path` and exits.
fn start_watchdog(path: PathBuf) -> std::sync::mpsc::Sender<Vec<u8>> {
    let (sender, inputs) = channel();
    std::thread::spawn(move || {
        let mut current = Vec::new();
        loop {
            match inputs.recv_timeout(INPUT_TIMEOUT) {
                Ok(input) => current = input,
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => exit_on_timeout(&path, &current),
            }
        }
    });
    sender
}

fn exit_on_timeout(path: &Path, input: &[u8]) -> ! {
    eprintln!(
        "{} timed out after {INPUT_TIMEOUT:?}; saving it: {:?}",
        path.display(),
        fs::write(path, input)
    );
    std::process::exit(1)
}
