//! An agent with memory: `cargo run -p examples -- VAULT_DIR MODELS_DIR`.
//!
//! It stores a decision for the current directory's project, then builds the text that it would inject
//! before a prompt that paraphrases that decision.

use std::path::PathBuf;

use memcore::{Briefing, DEFAULT_MODEL, Launch, Models, Told, Vault};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut folders = std::env::args_os().skip(1).map(PathBuf::from);
    let (vault, models) = folders.next().zip(folders.next()).ok_or("usage: agent VAULT_DIR MODELS_DIR")?;

    let models = Models::new(models);
    models.fetch(DEFAULT_MODEL, &mut |_, _| {})?; // Downloads only the first time.
    let memory = Vault::at(vault).models(models).open().scope(Launch::agent("my-agent", "."));

    memory.remember("Prices are stored as integer cents, because floats caused rounding errors.")?;
    let packet =
        memory.packet(&Briefing::prompt("which type should I use for a price?"), &Told::default())?;
    println!("{}", packet.text);
    Ok(())
}
