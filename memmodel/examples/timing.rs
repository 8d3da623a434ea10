//! Times the default model, cold and warm.
//!
//! ```text
//! cargo run --release -p memmodel --example timing -- MODEL_DIRECTORY
//! ```

use std::error::Error;
use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use memmodel::{DEFAULT_MODEL, Embedder, Models};

const WORDS: &str =
    "we moved the billing service to a new database because the nightly export kept locking tables";

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    match &arguments[1..] {
        [directory] => print_timings(&arguments[0], directory)?,
        // The two-argument forms are the child processes that measure cold-start time.
        [_, text] if text.is_empty() => {}
        [directory, text] => drop(black_box(Models::new(directory).load(DEFAULT_MODEL)?.encode(&[text]))),
        _ => return Err("usage: timing MODEL_DIRECTORY".into()),
    }
    Ok(())
}

fn print_timings(program: &str, directory: &str) -> Result<(), Box<dyn Error>> {
    let models = Models::new(directory);
    models.fetch(DEFAULT_MODEL, &mut |_, _| {})?;
    let model = models.load(DEFAULT_MODEL)?;
    let build_text = |token_count: usize| {
        let mut text = String::new();
        for word in WORDS.split(' ').cycle() {
            if model.count_tokens(&text) >= token_count {
                break;
            }
            text.extend([word, " "]);
        }
        text
    };
    let time_process = |text: &str| {
        measure_median(101, || {
            assert!(Command::new(program).args([directory, text]).status().is_ok_and(|exit| exit.success()))
        })
    };

    println!("load: {:.1?}", measure_median(101, || models.load(DEFAULT_MODEL)));
    for token_count in [12, 16, 20, 50, 128] {
        let text = build_text(token_count);
        let warm = measure_median(101, || model.encode(&[&text]));
        let cold = time_process(&text).saturating_sub(time_process(""));
        println!("{token_count} tokens: {warm:.2?} warm, {cold:.2?} added to a new process");
    }
    let huge = build_text(128).repeat(8_000);
    println!("{} MB: {:.2?}", huge.len() / 1_000_000, measure_median(21, || model.encode(&[&huge])));
    let text = build_text(50);
    println!("1,000 texts of 50 tokens: {:.2?}", measure_median(3, || model.encode(&[text.as_str(); 1_000])));
    Ok(())
}

fn measure_median<T>(run_count: usize, mut run: impl FnMut() -> T) -> Duration {
    let time = |_| {
        let start = Instant::now();
        black_box(run());
        start.elapsed()
    };
    let mut times: Vec<_> = (0..run_count).map(time).collect();
    times.sort();
    times[run_count / 2]
}
