//! Measures the write outcome for pairs of similar texts, and the conflict rate within each corpus.

use anyhow::Result;
use memcore::{Filter, Relation, WriteOutcome};

use crate::data::Dataset;
use crate::table::Table;
use crate::vault_factory::VaultFactory;

pub fn print_report(factory: &VaultFactory, data: &Dataset) -> Result<()> {
    for (file, pairs) in &data.pairs {
        let mut table = Table::default();
        for pair in pairs {
            let vault = factory.create_vault([])?;
            vault.scope.remember(&*pair.a)?;
            let second = vault.scope.remember(&*pair.b)?;
            let restates = second.related.iter().any(|(_, relation)| *relation == Relation::Restates);
            for (column, happened) in [
                ("merged", second.outcome == WriteOutcome::Duplicate),
                ("first superseded", second.outcome == WriteOutcome::Superseded),
                ("share a slot", restates),
                ("flagged as conflict", second.outcome == WriteOutcome::Conflict),
            ] {
                table.add_sample(&pair.class, column, happened);
            }
        }
        table.print_markdown(&format!("Pairs in {}: percent (pairs)", file.display()));
    }
    let mut table = Table::default();
    for part in data.parts.iter().filter(|part| !part.documents.is_empty()) {
        for memory in factory.create_vault(&part.documents)?.scope.list_memories(Filter::default())? {
            let is_flagged = memory.conflicts.iter().any(|conflict| !conflict.newer);
            table.add_sample(&format!("{}/{}", part.set, part.name), "flagged as conflict", is_flagged);
        }
    }
    table.print_markdown("Documents imported into one vault: percent (documents)");
    Ok(())
}
