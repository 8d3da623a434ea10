//! Measures ungated ranking against standard baselines, and the results of explicit searches.

use anyhow::Result;
use memcore::{Gate, SearchMode};

use crate::data::{Dataset, Prompt};
use crate::table::Table;
use crate::vault_factory::{TemporaryVault, VaultFactory, get_document_id};

/// Reciprocal rank fusion as it is usually done: the top 100 of each list, with a constant of 60.
const FUSION_DEPTH: usize = 100;
const FUSION_CONSTANT: f64 = 60.0;

pub fn print_report(factory: &VaultFactory, data: &Dataset) -> Result<()> {
    let (mut ranking, mut search_table) = (Table::default(), Table::default());
    for part in data.parts.iter().filter(|part| !part.documents.is_empty()) {
        let vault = factory.create_vault(&part.documents)?;
        for prompt in &part.prompts {
            let found = vault.search_hits(&prompt.text, SearchMode::Hybrid, Gate::Lenient, 5)?;
            let row = format!("{} {}", part.set, prompt.category).trim_end().to_owned();
            if prompt.relevant.is_empty() {
                search_table.add_sample(&row, "nothing", found.is_empty());
                search_table.add_sample(&row, "nothing, or only weak", found.iter().all(|hit| hit.weak));
            } else {
                search_table.add_sample(
                    &row,
                    "found",
                    found.iter().any(|hit| prompt.relevant.contains(&get_document_id(&hit.memory))),
                );
                for (system, keys) in compute_rankings(factory, &vault, prompt)? {
                    ranking.add_sample(&part.set, system, compute_ndcg_at_10(&keys, &prompt.relevant));
                }
            }
        }
    }
    ranking.print_markdown("Ranking: nDCG@10 (queries)");
    search_table.print_markdown("A search that someone asked for, five results at most: percent (queries)");
    Ok(())
}

fn compute_rankings(
    factory: &VaultFactory,
    vault: &TemporaryVault,
    prompt: &Prompt,
) -> Result<Vec<(&'static str, Vec<String>)>> {
    let keys = |mode, limit| -> Result<Vec<String>> {
        Ok(vault
            .search_hits(&prompt.text, mode, Gate::Off, limit)?
            .iter()
            .map(|hit| get_document_id(&hit.memory))
            .collect())
    };
    let keyword = keys(SearchMode::Keyword, FUSION_DEPTH)?;
    if !factory.has_model() {
        return Ok(vec![("keyword", keyword)]);
    }
    let semantic = keys(SearchMode::Semantic, FUSION_DEPTH)?;
    let fused = fuse_rankings([&keyword, &semantic]);
    Ok(vec![
        ("keyword", keyword),
        ("semantic", semantic),
        ("rank fusion", fused),
        ("hybrid", keys(SearchMode::Hybrid, 10)?),
    ])
}

fn fuse_rankings(lists: [&[String]; 2]) -> Vec<String> {
    let mut scores = std::collections::BTreeMap::<&String, f64>::new();
    for (rank, key) in lists.iter().flat_map(|list| (1..).zip(*list)) {
        *scores.entry(key).or_default() += 1.0 / (FUSION_CONSTANT + f64::from(rank));
    }
    let mut fused: Vec<_> = scores.into_iter().collect();
    fused.sort_by(|left, right| right.1.total_cmp(&left.1));
    fused.into_iter().map(|(key, _)| key.clone()).collect()
}

fn compute_ndcg_at_10(ranked: &[String], relevant: &[String]) -> f64 {
    let discounts = || (2..12).map(|rank| 1.0 / f64::from(rank).log2());
    let gained: f64 =
        discounts().zip(ranked).filter(|(_, key)| relevant.contains(key)).map(|(gain, _)| gain).sum();
    gained / discounts().take(relevant.len()).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_keys(letters: &str) -> Vec<String> {
        letters.chars().map(String::from).collect()
    }

    #[test]
    fn ndcg_discounts_by_rank_and_stops_at_ten() {
        assert_eq!(compute_ndcg_at_10(&split_keys("abc"), &split_keys("ba")), 1.0);
        assert_eq!(compute_ndcg_at_10(&split_keys("abc"), &split_keys("c")), 0.5);
        assert_eq!(compute_ndcg_at_10(&split_keys("abcdefghijk"), &split_keys("k")), 0.0);
    }

    #[test]
    fn fusion_prefers_what_both_lists_have() {
        assert_eq!(fuse_rankings([&split_keys("ab"), &split_keys("cb")])[0], "b");
    }
}
