//! The flags that `add`, `edit` and `supersede` share.

use memcli::UsageError;
use memcore::{Kind, NewMemory, Rule};

use crate::context::{CommandContext, read_text_argument};

/// The flags that describe a memory.
#[derive(clap::Args)]
pub struct MemoryFieldArgs {
    /// fact, decision, preference, procedure, gotcha, rejected, question, constraint or change
    #[arg(long)]
    pub kind: Option<Kind>,
    /// A one-line summary of a long text
    #[arg(long)]
    pub summary: Option<String>,
    /// A label to filter by; repeat for several
    #[arg(long = "tag", value_name = "TAG")]
    pub tags: Option<Vec<String>>,
    /// A related file, relative to the workspace root, or to the working directory with ./; repeat for several
    #[arg(long = "file", value_name = "FILE")]
    pub files: Option<Vec<String>>,
    /// Its domain within the project, such as auth-service
    #[arg(long)]
    pub block: Option<String>,
    /// Make it a rule, which agents get at the start of every session
    #[arg(long)]
    pub always: bool,
    /// Among rules, higher goes first
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub priority: Option<i32>,
    /// Who a rule is for: a host, main or subagents; repeat for several
    #[arg(long, value_delimiter = ',')]
    pub audience: Option<Vec<String>>,
}

impl MemoryFieldArgs {
    /// Warns about unknown hosts in `audience`. Not an error: the name may belong to an embedding program.
    pub fn warn_about_unknown_audience(&self, context: &CommandContext) {
        let is_role = |name: &str| matches!(name, "" | "main" | "subagent" | "subagents");
        let names = self.audience.iter().flatten().map(|name| name.trim().to_lowercase());
        let hosts: Vec<_> = names.filter(|name| !is_role(name)).collect();
        if let Err(error) = memcli::validate_host_names(context.get_vault().get_directory(), &hosts) {
            memcli::print_note(format_args!("the rule may reach nobody: {error}"));
        }
    }

    pub fn into_new_memory(self, context: &CommandContext, text: String) -> anyhow::Result<NewMemory> {
        if !self.always && (self.priority.is_some() || self.audience.is_some()) {
            return Err(UsageError("--priority and --audience are for rules; add --always".into()).into());
        }
        self.warn_about_unknown_audience(context);
        let rule =
            Rule { priority: self.priority.unwrap_or_default(), audience: self.audience.unwrap_or_default() };
        Ok(NewMemory {
            kind: self.kind,
            summary: self.summary,
            tags: self.tags.unwrap_or_default(),
            files: self.files.unwrap_or_default(),
            block: self.block,
            rule: self.always.then_some(rule),
            ..read_text_argument(text)?.into()
        })
    }
}
