//! The scenarios in which the gate is evaluated and fitted.

use anyhow::Result;

use crate::data::{Dataset, DatasetPart, Document, Prompt};
use crate::vault_factory::{TemporaryVault, VaultFactory};

const SMALL_VAULT_SIZE: usize = 10;
/// The number of a set's prompts that are run against each vault of another set.
const OFF_TOPIC_SAMPLE_SIZE: usize = 150;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EvaluationScenario {
    /// Coding prompts to their own vault.
    Coding,
    /// Coding prompts to ten memories of their vault that include the answer, if the prompt has one.
    SmallVault,
    /// Coding prompts to ten memories of their vault that exclude the answer.
    SmallVaultWithoutAnswer,
    /// Coding prompts to all coding vaults in one.
    Merged,
    /// Coding prompts to the documents of every set in one vault.
    Padded,
    /// Coding prompts to all coding vaults among filler.
    Diluted,
    /// Another set's queries to their own vault.
    OnTopic,
    /// Those queries, and prompts off every topic, to the vault of a different set.
    OffTopic,
    /// The same, to a coding vault.
    OffTopicToCoding,
    /// Coding prompts to the vault of another set.
    CodingOffTopic,
}

/// One prompt run against one vault.
pub struct EvaluationCase<'a> {
    pub scenario: EvaluationScenario,
    pub vault: &'a TemporaryVault,
    /// The part that contains the prompt.
    pub part: &'a DatasetPart,
    pub prompt: &'a Prompt,
    /// The ids of the relevant documents. Empty if no result is expected.
    pub relevant: &'a [String],
}

pub fn visit_cases(
    factory: &VaultFactory,
    data: &Dataset,
    mut visit: impl FnMut(&EvaluationCase<'_>) -> Result<()>,
) -> Result<()> {
    let coding = || data.parts.iter().filter(|part| part.is_coding());
    let mut visit_case =
        |scenario, vault: &TemporaryVault, part: &DatasetPart, prompt: &Prompt, answerable: bool| {
            visit(&EvaluationCase {
                scenario,
                vault,
                part,
                prompt,
                relevant: if answerable { &prompt.relevant } else { &[] },
            })
        };

    for part in data.parts.iter().filter(|part| !part.documents.is_empty()) {
        let vault = factory.create_vault(&part.documents)?;
        let own_scenario =
            if part.is_coding() { EvaluationScenario::Coding } else { EvaluationScenario::OnTopic };
        part.prompts.iter().try_for_each(|prompt| visit_case(own_scenario, &vault, part, prompt, true))?;
        for other in data.parts.iter().filter(|other| other.set != part.set) {
            let scenario = match (part.is_coding(), other.is_coding()) {
                (true, _) => EvaluationScenario::OffTopicToCoding,
                (_, true) => EvaluationScenario::CodingOffTopic,
                _ => EvaluationScenario::OffTopic,
            };
            // The sample size is per set, regardless of its number of parts.
            let sibling_count = data.parts.iter().filter(|sibling| sibling.set == other.set).count();
            let stride = (other.prompts.len() * sibling_count).div_ceil(OFF_TOPIC_SAMPLE_SIZE).max(1);
            other
                .prompts
                .iter()
                .step_by(stride)
                .try_for_each(|prompt| visit_case(scenario, &vault, other, prompt, false))?;
        }
    }

    for part in coding() {
        let vault_count = part.documents.len().div_ceil(SMALL_VAULT_SIZE);
        for (vault_index, documents) in part.documents.chunks(SMALL_VAULT_SIZE).enumerate() {
            let vault = factory.create_vault(documents)?;
            for (index, prompt) in part.prompts.iter().enumerate() {
                let contains_document = |id: &String| documents.iter().any(|document| document.id == *id);
                let is_assigned = index % vault_count == vault_index;
                if prompt.relevant.first().map_or(is_assigned, contains_document) {
                    visit_case(EvaluationScenario::SmallVault, &vault, part, prompt, true)?;
                } else if is_assigned && !prompt.relevant.iter().any(contains_document) {
                    visit_case(EvaluationScenario::SmallVaultWithoutAnswer, &vault, part, prompt, false)?;
                }
            }
        }
    }

    let merged: Vec<&Document> = coding().flat_map(|part| &part.documents).collect();
    let padded: Vec<&Document> = data.parts.iter().flat_map(|part| &part.documents).collect();
    let more_than_coding = !merged.is_empty() && padded.len() > merged.len();
    let filler = Document::generate_filler(data.fillers.iter().copied().max().unwrap_or(0));
    let diluted = data.fillers.iter().map(|count| {
        (
            EvaluationScenario::Diluted,
            filler[..*count].iter().chain(merged.clone()).collect(),
            !merged.is_empty(),
        )
    });
    let large = [
        (EvaluationScenario::Merged, merged.clone(), coding().count() > 1),
        (EvaluationScenario::Padded, padded, more_than_coding),
    ];
    for (scenario, documents, _) in large.into_iter().chain(diluted).filter(|(_, _, is_new)| *is_new) {
        let vault = factory.create_vault(documents)?;
        for part in coding() {
            part.prompts.iter().try_for_each(|prompt| visit_case(scenario, &vault, part, prompt, true))?;
        }
    }
    Ok(())
}
