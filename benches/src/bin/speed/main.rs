//! Times every interface at several vault sizes: `cargo run --release -p benches --bin speed`.

mod all_operations;
mod measure;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use clap::Parser;

use self::measure::{Bench, Measurements};

/// Prints a table of medians in milliseconds. Each vault is synthetic, in a temporary home directory.
#[derive(Parser)]
struct Options {
    /// Sizes of the vaults that are filled by import
    #[arg(long, value_delimiter = ',', default_value = "1000,10000,100000")]
    sizes: Vec<usize>,
    /// Size of the vault that is filled by single writes, or 0 for none
    #[arg(long, default_value_t = 10_000)]
    grown: usize,
    /// Samples for each measurement
    #[arg(long, default_value = "101")]
    runs: NonZeroUsize,
    /// Random seed for memories and prompts
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// What to time
    #[arg(value_enum, default_value = "recall")]
    suite: Suite,
    /// Cache the imported vaults in this directory and reuse them. Imports are then not timed
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Suite {
    /// Hooks, searches, writes and import
    Recall,
    /// Every command, tool, hook event and web UI request
    Everywhere,
    /// Team memory
    Sync,
}

fn main() -> anyhow::Result<()> {
    let Options { sizes, grown, runs, seed, suite, keep } = Options::parse();
    anyhow::ensure!(!cfg!(debug_assertions), "timings need --release");
    if let Some(cargo) = std::env::var_os("CARGO") {
        let build_arguments = ["build", "--release", "--workspace", "--bins"];
        anyhow::ensure!(
            Command::new(cargo).args(build_arguments).status()?.success(),
            "the programs did not build"
        );
    }

    let mut columns: Vec<(String, Measurements)> = Vec::new();
    let vaults = sizes.iter().map(|size| (*size, false)).chain((grown > 0).then_some((grown, true)));
    for (size, is_incremental) in vaults {
        let title = if is_incremental { format!("{size}, grown") } else { size.to_string() };
        eprintln!("filling and timing {title}");
        let mut bench = Bench::new(seed, runs.get());
        let import_measurements = match &keep {
            _ if is_incremental => bench.fill_incrementally(size),
            Some(directory) => bench.import_cached(size, &directory.join(format!("{size}-{seed}")))?,
            None => bench.measure_import(size)?,
        };
        let measurements = match suite {
            Suite::Recall => [
                bench.measure_hooks(),
                bench.measure_server(),
                bench.measure_library_and_cli(),
                import_measurements,
            ]
            .concat(),
            Suite::Everywhere => bench.measure_all_operations()?,
            Suite::Sync => bench.measure_sync()?,
        };
        columns.push((title, measurements));
    }

    let print_row = |label: &str, cell: &dyn Fn(&(String, Measurements)) -> String| {
        println!("| {label} | {} |", columns.iter().map(cell).collect::<Vec<_>>().join(" | "));
    };
    print_row("ms", &|(title, _)| title.clone());
    print_row("---", &|_| "---:".into());
    for (index, (label, _)) in
        columns.first().iter().flat_map(|(_, measurements)| measurements.iter().enumerate())
    {
        print_row(label, &|(_, measurements)| {
            measurements.get(index).map_or(String::new(), |(_, value)| format!("{value:.2}"))
        });
    }
    Ok(())
}
