//! Evaluates the memories that the prompt hook injects.

use anyhow::Result;
use memcore::{Gate, SearchMode};

use crate::data::Dataset;
use crate::scenarios::{self, EvaluationCase, EvaluationScenario};
use crate::table::Table;
use crate::vault_factory::{VaultFactory, get_document_id};

/// The maximum number of memories that a hook injects for one prompt.
pub const SLOT_COUNT: usize = 4;

#[derive(Default)]
struct Tables {
    coding: Table,
    sizes: Table,
    topics: Table,
}

pub fn print_report(factory: &VaultFactory, data: &Dataset, list_mistakes: bool) -> Result<()> {
    let mut tables = Tables::default();
    scenarios::visit_cases(factory, data, |case| {
        let delivered = case.vault.list_injected_keys(&case.prompt.text)?;
        let is_correct = if case.relevant.is_empty() {
            delivered.is_empty()
        } else {
            delivered.iter().take(SLOT_COUNT).any(|key| case.relevant.contains(key))
        };
        let EvaluationCase { part, prompt, scenario, vault, .. } = case;
        // Identifier lookups should succeed in a vault of any size.
        let is_listed = matches!(scenario, EvaluationScenario::Coding | EvaluationScenario::OffTopic)
            || prompt.category == "identifier";
        if list_mistakes && !is_correct && is_listed {
            eprintln!(
                "{} {} among {}: {:?} gave {delivered:?}",
                part.name, prompt.category, vault.len, prompt.text
            );
        }
        tables.add_case(case, &delivered, is_correct)
    })?;
    tables.coding.print_markdown(
        "Coding prompts through the hook: percent given a right memory, or rightly nothing (prompts)",
    );
    tables.sizes.print_markdown("The same prompts by size of vault");
    tables.topics.print_markdown("Other topics through the hook: percent (prompts)");
    Ok(())
}

impl Tables {
    fn add_case(&mut self, case: &EvaluationCase<'_>, delivered: &[String], is_correct: bool) -> Result<()> {
        let EvaluationCase { part, prompt, relevant, .. } = case;
        let outcome = if relevant.is_empty() { &*prompt.category } else { "answerable" };
        let mut add_size_sample = |row: &str| {
            self.sizes.add_sample(row, outcome, is_correct);
            if matches!(&*prompt.category, "identifier" | "paste" | "language") {
                self.sizes.add_sample(row, &prompt.category, is_correct);
            }
            delivered.iter().for_each(|key| {
                self.sizes.add_sample(row, "labelled right, of memories given", relevant.contains(key))
            });
        };
        match case.scenario {
            EvaluationScenario::Coding => {
                add_size_sample("its own vault");
                for column in ["all", &part.name] {
                    self.coding.add_sample(outcome, column, is_correct);
                    if !relevant.is_empty() {
                        self.coding.add_sample(&format!("- {}", prompt.category), column, is_correct);
                    }
                }
            }
            EvaluationScenario::SmallVault => add_size_sample("10 memories"),
            EvaluationScenario::Merged | EvaluationScenario::Padded => {
                add_size_sample(&format!("{} memories", case.vault.len))
            }
            EvaluationScenario::Diluted => {
                add_size_sample(&format!("{} memories, mostly filler", case.vault.len))
            }
            EvaluationScenario::SmallVaultWithoutAnswer => {
                self.sizes.add_sample("10 memories", "answer left out", is_correct)
            }
            EvaluationScenario::OnTopic => {
                let ungated =
                    case.vault.search_hits(&prompt.text, SearchMode::Hybrid, Gate::Off, SLOT_COUNT)?;
                if ungated.iter().any(|hit| relevant.contains(&get_document_id(&hit.memory))) {
                    self.add_set_sample(case, "right result kept", is_correct);
                }
            }
            EvaluationScenario::OffTopic => {
                self.add_set_sample(case, "silent in other sets' vaults", is_correct)
            }
            EvaluationScenario::OffTopicToCoding => {
                self.add_set_sample(case, "silent in coding vaults", is_correct)
            }
            EvaluationScenario::CodingOffTopic => {
                self.topics.add_sample(&part.set, "silent in other sets' vaults", is_correct)
            }
        }
        Ok(())
    }

    fn add_set_sample(&mut self, case: &EvaluationCase<'_>, column: &str, is_correct: bool) {
        self.topics.add_sample("all but coding", column, is_correct);
        self.topics.add_sample(&case.part.set, column, is_correct);
    }
}
