//! Fits the gate's weights to the signals that memcore measures.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memcore::{Gate, Mode, Signals};

use crate::data::Data;
use crate::gate::SLOTS;
use crate::lab::{Lab, key};
use crate::logistic::{self, Sample, dot};
use crate::table::Table;
use crate::trials::{self, Situation, Trial};

/// After fitting, the constant for small vaults is shifted until the hook is this silent on unanswerable prompts.
const SILENT_UNANSWERABLE: f64 = 0.905;
/// Likewise for large vaults and prompts off their topic. Keywords alone could only match the model's
/// silence by dropping most right results.
const SILENT_OFF_TOPIC: f64 = 0.994;
const SILENT_OFF_TOPIC_BY_WORDS: f64 = 0.97;
/// A set counts as much as if it had this many queries.
const QUERIES_PER_SET: f64 = 500.0;
/// The ridge penalty, for a signal whose mean square is 1.
const RIDGE: f64 = 0.3;
/// How much each result of a prompt that wants silence counts. The first is the likeliest to get through.
const NOISE_BY_RANK: [f64; SLOTS] = [1.0, 0.3, 0.1, 0.1];
/// An unlabelled result beside a right one does little harm, and may well be useful.
const BYSTANDER: f64 = 0.03;

/// The top results for one prompt, with no gate.
struct Observation {
    situation: Situation,
    vault: String,
    answerable: bool,
    unanswerable: bool,
    /// How much it counts in the fit.
    importance: f64,
    /// Each with whether it is right.
    results: Vec<(Signals, bool)>,
}

pub fn run(lab: &Lab, data: &Data, file: &Path) -> Result<()> {
    let (mut by_meaning, mut by_words) = (Vec::new(), Vec::new());
    trials::each(lab, data, |trial| {
        if memcore::worth_recalling(&trial.prompt.text) {
            by_meaning.push(observe(trial, data, Mode::Hybrid)?);
            by_words.push(observe(trial, data, Mode::Keyword)?);
        }
        Ok(())
    })?;
    by_meaning.retain(|observation| observation.results.iter().all(|(signals, _)| signals.by_meaning));
    let has = |situation| by_meaning.iter().any(|observation| observation.situation == situation);
    ensure!(
        has(Situation::Coding) && has(Situation::OffTopic),
        "fitting needs coding vaults and two other sets"
    );

    let mut source = String::from(
        "//! The gate's weights, as written by `quality --fit`. Each signal has one for small vaults and one for large.\n\nuse super::Signals;\n",
    );
    let mut held_out = Table::default();
    for (name, about, observations) in
        [("BY_MEANING", "With a model", &by_meaning), ("BY_WORDS", "With keywords alone", &by_words)]
    {
        cross_validate(observations, data, about, &mut held_out);
        let weights = fit(&observations.iter().collect::<Vec<_>>());
        writeln!(
            source,
            "\n/// {about}.\n#[rustfmt::skip]\npub(super) const {name}: [[f32; 2]; Signals::COUNT] = ["
        )?;
        for ([small, large], signal) in weights.as_chunks().0.iter().zip(Signals::NAMES) {
            writeln!(source, "    [{small:6.1}, {large:6.1}], // {signal}")?;
        }
        source.push_str("];\n");
    }
    held_out.print("Each coding vault, with weights fitted without its prompts: percent (prompts)");
    std::fs::write(file, source).with_context(|| format!("cannot write {}", file.display()))
}

fn observe(trial: &Trial<'_>, data: &Data, mode: Mode) -> Result<Observation> {
    let hits = trial.vault.search(&trial.prompt.text, mode, Gate::Off, SLOTS)?;
    let results =
        hits.iter().filter_map(|hit| Some((hit.signals?, trial.relevant.contains(&key(&hit.memory)))));
    let unanswerable = trial.prompt.category == "unanswerable";
    Ok(Observation {
        situation: trial.situation,
        vault: trial.part.name.clone(),
        answerable: !trial.relevant.is_empty(),
        unanswerable,
        // They are a sixth of the labelled prompts, and far more of real ones.
        importance: importance(trial, data) * if unanswerable { 3.0 } else { 1.0 },
        results: results.collect(),
    })
}

fn cross_validate(observations: &[Observation], data: &Data, about: &str, table: &mut Table) {
    for part in data.parts.iter().filter(|part| part.is_coding()) {
        let (own, others): (Vec<_>, Vec<_>) =
            observations.iter().partition(|observation| observation.vault == part.name);
        let weights = fit(&others);
        for observation in own.iter().filter(|observation| observation.situation == Situation::Coding) {
            let speaks = observation
                .results
                .iter()
                .any(|(signals, _)| signals.by_rule || dot(&inputs(signals), &weights) >= 0.0);
            for column in ["all", &part.name] {
                if observation.answerable {
                    let is_there = observation.results.iter().any(|(_, is_right)| *is_right);
                    table.add(
                        &format!("{about}: speaks, and a right memory is in the top four"),
                        column,
                        speaks && is_there,
                    );
                } else if observation.unanswerable {
                    table.add(&format!("{about}: silent on unanswerable"), column, !speaks);
                }
            }
        }
    }
}

/// Each signal twice: its share for a small vault, and for a large one.
fn inputs(signals: &Signals) -> Vec<f64> {
    let shares = [1.0 - signals.largeness, signals.largeness];
    signals.values.iter().flat_map(|value| shares.map(|share| f64::from(value * share))).collect()
}

/// Weights in the order of [`inputs`], rounded as they will be written.
fn fit(observations: &[&Observation]) -> Vec<f64> {
    let samples: Vec<Sample> = observations.iter().flat_map(|observation| observation.samples()).collect();
    let mean_square = |at: usize| {
        samples.iter().map(|sample| sample.inputs[at].powi(2)).sum::<f64>() / samples.len() as f64
    };
    // Both columns of a signal alike, or one that few samples bear on would be left free.
    let penalty = |at: usize| RIDGE * mean_square(at).midpoint(mean_square(at ^ 1)) + 1e-6;
    let penalties: Vec<f64> = (0..2 * Signals::COUNT).map(penalty).collect();
    let mut weights: Vec<f64> =
        logistic::fit(&samples, &penalties).iter().map(|weight| (weight * 10.0).round() / 10.0).collect();

    let unanswerable =
        observations.iter().filter(|one| one.situation == Situation::Coding && one.unanswerable);
    shift_until_silent(&mut weights, 0, &unanswerable.copied().collect::<Vec<_>>(), SILENT_UNANSWERABLE);
    let off_topic = observations.iter().filter(|one| one.situation == Situation::OffTopic);
    let by_meaning = observations.iter().flat_map(|one| &one.results).any(|(signals, _)| signals.by_meaning);
    let share = if by_meaning { SILENT_OFF_TOPIC } else { SILENT_OFF_TOPIC_BY_WORDS };
    shift_until_silent(&mut weights, 1, &off_topic.copied().collect::<Vec<_>>(), share);
    weights
}

/// Gives a constant the highest value, in steps of 0.1, at which this share of the prompts get nothing.
fn shift_until_silent(weights: &mut [f64], constant: usize, prompts: &[&Observation], share: f64) {
    const REACH: i32 = 40;
    let fitted = weights[constant];
    for step in (-REACH..=REACH).rev() {
        weights[constant] = fitted + f64::from(step) / 10.0;
        let passes =
            |(signals, _): &(Signals, bool)| signals.by_rule || dot(&inputs(signals), weights) >= 0.0;
        if prompts.iter().filter(|prompt| !prompt.results.iter().any(passes)).count() as f64
            >= share * prompts.len() as f64
        {
            break;
        }
    }
}

impl Observation {
    /// What rules let through is left out, since no weight changes it.
    fn samples(&self) -> impl Iterator<Item = Sample> {
        let first_right = self.results.iter().position(|(_, is_right)| *is_right);
        let judged = self.results.iter().enumerate().filter(|(_, (signals, _))| !signals.by_rule);
        judged.map(move |(rank, (signals, label))| {
            let share = match (self.answerable, label) {
                (false, _) => NOISE_BY_RANK[rank],
                (true, true) if first_right == Some(rank) => 1.0,
                (true, _) => BYSTANDER,
            };
            Sample { inputs: inputs(signals), label: *label, weight: share * self.importance }
        })
    }
}

/// Coding prompts to their own vault matter most. The rest keep the weights sound elsewhere.
fn importance(trial: &Trial<'_>, data: &Data) -> f64 {
    match trial.situation {
        Situation::Coding => 1.0,
        Situation::OffTopic => 0.7,
        Situation::Diluted => 0.5,
        Situation::Ten | Situation::Merged | Situation::Padded => 0.3,
        Situation::OffTopicToCoding | Situation::TenWithoutAnswer => 0.2,
        Situation::CodingOffTopic => 0.1,
        Situation::OnTopic => {
            let set = data.parts.iter().filter(|part| part.set == trial.part.set);
            0.15 * QUERIES_PER_SET / set.map(|part| part.prompts.len()).sum::<usize>() as f64
        }
    }
}
