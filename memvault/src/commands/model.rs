//! `model fetch` and `model use`.

use std::path::Path;

use serde_json::json;

use crate::context::CommandContext;

#[derive(clap::Subcommand)]
pub enum ModelCommand {
    /// Download the vault's model if it is missing, and embed pending memories
    Fetch,
    /// Switch to another model and re-embed every memory. It can be interrupted and run again
    Use {
        /// A sentence-transformers model: its name on huggingface.co, or a directory
        model: String,
    },
}

impl ModelCommand {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let name = self.prepare_model(context)?;
        context.print_report(&json!({"model": name}), || format!("{name} is ready."))
    }

    /// Installs the model, selects it for `use`, and embeds pending memories. Returns its full name.
    pub fn prepare_model(self, context: &CommandContext) -> anyhow::Result<String> {
        let (vault, models) = (context.get_vault(), context.directories.get_models()?);
        let name = match &self {
            Self::Fetch => vault.get_model_name()?,
            Self::Use { model } if Path::new(model).is_dir() => models.add_directory(Path::new(model))?,
            Self::Use { model } if model.contains('/') => model.clone(),
            Self::Use { model } => format!("sentence-transformers/{model}"),
        };
        memcli::fetch_model(&models, &name)?;
        if matches!(self, Self::Use { .. }) {
            vault.use_model(&name)?;
        }
        memcli::embed_pending_memories(vault).map(|()| name)
    }
}
