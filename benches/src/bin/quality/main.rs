//! Measures how well recall finds relevant memories and rejects others, and fits the gate's weights.
//!
//! It uses only memcore's public API, on temporary vaults.

mod data;
mod fit;
mod gate;
mod logistic;
mod pairs;
mod ranking;
mod scenarios;
mod table;
mod vault_factory;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use benches::CachingEmbedder;
use clap::{Parser, ValueEnum};
use memcore::{DEFAULT_MODEL, Models};

use crate::data::Dataset;
use crate::vault_factory::VaultFactory;

/// Measures the quality of recall on labelled data.
#[derive(Parser)]
struct Args {
    /// Directories that contain SET/PART/{corpus,queries}.jsonl or a pairs.jsonl.
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Which tables to print.
    #[arg(long, value_delimiter = ',', default_value = "ranking,gate,pairs")]
    only: Vec<Table>,
    /// Fit the gate instead, and write its weights to this Rust file.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["only", "model", "no_model"])]
    fit: Option<PathBuf>,
    /// The directory that `memvault model fetch` writes to.
    #[arg(long, env = "MEMVAULT_MODELS")]
    models: PathBuf,
    /// The name of a model in that directory.
    #[arg(long, default_value = DEFAULT_MODEL)]
    model: String,
    /// Use keyword search only.
    #[arg(long)]
    no_model: bool,
    /// Cache vectors in this directory, so that the next run need not encode them again.
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Also evaluate the coding vaults with this many synthetic notes added.
    #[arg(long, value_delimiter = ',', default_value = "2000")]
    filler: Vec<usize>,
    /// List each prompt that the hook gets wrong.
    #[arg(long)]
    mistakes: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    Ranking,
    Gate,
    Pairs,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let data = Dataset { fillers: args.filler, ..Dataset::load_directories(&args.data)? };
    let model = (!args.no_model).then(|| Models::new(&args.models).load(&args.model)).transpose();
    let model = model.context("run `memvault model fetch` first, or pass --no-model")?;
    let model =
        model.map(|model| CachingEmbedder::new(model, args.cache.as_deref())).transpose()?.map(Arc::new);
    let factory = VaultFactory::new(model.clone(), &args.model);

    if let Some(file) = &args.fit {
        fit::fit_and_write_weights(&factory, &data, file)?;
    } else {
        for table in &args.only {
            match table {
                Table::Ranking => ranking::print_report(&factory, &data)?,
                Table::Gate => gate::print_report(&factory, &data, args.mistakes)?,
                Table::Pairs => pairs::print_report(&factory, &data)?,
            }
        }
    }
    model.map_or(Ok(()), |model| model.save())
}
