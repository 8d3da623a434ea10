//! Measures how well history search finds the turns that answer a question, on LoCoMo or data laid out like it.
//!
//! Each conversation is imported into its own vault, through the same API as `memvault history`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use benches::CachingEmbedder;
use clap::Parser;
use memcore::history::{HistoryHit, HistoryQuery, NewTurn};
use memcore::{DEFAULT_MODEL, Gate, Launch, Models, Vault};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Enough results to cover five sessions.
const RESULT_LIMIT: usize = 50;

/// Measures history search on labelled conversations.
#[derive(Parser)]
struct Args {
    /// A directory with one subdirectory per conversation, containing corpus.jsonl and queries.jsonl.
    data: PathBuf,
    /// The model directory of `memvault model fetch`. Without it, only keyword search is used.
    #[arg(long)]
    models: Option<PathBuf>,
    /// Disable the relevance gate.
    #[arg(long)]
    no_gate: bool,
}

#[derive(Deserialize)]
struct CorpusTurn {
    id: String,
    session: String,
    speaker: String,
    time: String,
    text: String,
}

#[derive(Deserialize)]
struct Question {
    text: String,
    relevant: Vec<String>,
    #[serde(default)]
    category: String,
}

/// For one question: turn recall@10, and whether a relevant session ranks first and in the top five.
type QueryMetrics = [f64; 3];

fn main() -> Result<()> {
    let args = Args::parse();
    let entries = fs::read_dir(&args.data).with_context(|| format!("cannot read {}", args.data.display()))?;
    let mut metrics: BTreeMap<String, Vec<QueryMetrics>> = BTreeMap::new();
    for directory in entries
        .flatten()
        .map(|build_turn| build_turn.path())
        .filter(|directory| directory.join("queries.jsonl").exists())
    {
        for (category, query_metrics) in evaluate_conversation(&directory, &args)? {
            metrics.entry(category).or_default().push(query_metrics);
        }
    }
    ensure!(!metrics.is_empty(), "no subdirectory of {} has a queries.jsonl", args.data.display());
    let all = metrics.values().flatten().copied().collect();
    println!(
        "| Questions | Count | Turn recall@10 | Right session first | In the top five |\n| --- | --- | --- | --- | --- |"
    );
    for (category, metrics) in metrics.into_iter().chain([("all".to_owned(), all)]) {
        let [recall, first, top_five] = [0, 1, 2].map(|index| {
            100.0 * metrics.iter().map(|query_metrics| query_metrics[index]).sum::<f64>()
                / metrics.len() as f64
        });
        println!("| {category} | {} | {recall:.1} | {first:.1} | {top_five:.1} |", metrics.len());
    }
    Ok(())
}

fn evaluate_conversation(directory: &Path, args: &Args) -> Result<Vec<(String, QueryMetrics)>> {
    let vault_directory = tempfile::tempdir()?;
    let mut builder = Vault::at(vault_directory.path());
    if let Some(models) = &args.models {
        builder = builder
            .with_embedder(Arc::new(CachingEmbedder::with_states(Models::new(models).load(DEFAULT_MODEL)?)));
    }
    let vault = builder.open();
    let scope = vault.scope(Launch::for_user(None));
    let corpus: Vec<CorpusTurn> = read_json_lines(&directory.join("corpus.jsonl"))?;
    let now = vault.get_current_time().to_zoned_datetime(jiff::tz::TimeZone::system());
    let build_turn = |CorpusTurn { id, session, speaker, time, text }: &CorpusTurn| {
        Ok(NewTurn {
            time: Some(memcore::parse_time(time, &now)?),
            ..NewTurn::new(session, id, speaker, text)
        })
    };
    scope.get_history().record_turns(corpus.iter().map(build_turn).collect::<Result<Vec<_>>>()?)?;
    while vault.embed_history()? > 0 {}

    let gate = if args.no_gate { Gate::Off } else { Gate::Lenient };
    let evaluate_question = |question: Question| {
        let hits = scope.get_history().search_turns(&HistoryQuery {
            text: question.text,
            gate,
            limit: RESULT_LIMIT,
        })?;
        let relevant: Vec<&CorpusTurn> =
            corpus.iter().filter(|line| question.relevant.contains(&line.id)).collect();
        ensure!(!relevant.is_empty(), "a question in {} names no turn of its corpus", directory.display());
        Ok((question.category, compute_metrics(&hits, &relevant)))
    };
    read_json_lines(&directory.join("queries.jsonl"))?.into_iter().map(evaluate_question).collect()
}

fn compute_metrics(hits: &[HistoryHit], relevant: &[&CorpusTurn]) -> QueryMetrics {
    let found_count =
        hits.iter().take(10).filter(|hit| relevant.iter().any(|line| line.id == hit.turn.key)).count();
    let mut sessions: Vec<&str> = Vec::new();
    for hit in hits {
        if !sessions.contains(&&*hit.turn.session) {
            sessions.push(&hit.turn.session);
        }
    }
    let rank = sessions.iter().position(|session| relevant.iter().any(|line| line.session == *session));
    let is_in_top = |top| f64::from(rank.is_some_and(|rank| rank < top));
    [found_count as f64 / relevant.len() as f64, is_in_top(1), is_in_top(5)]
}

fn read_json_lines<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let items = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>();
    items.with_context(|| format!("in {}", path.display()))
}
