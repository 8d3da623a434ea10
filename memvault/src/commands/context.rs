//! `context`: prints the packet that an agent would receive.

use memcli::format_count;
use memcore::{Briefing, Interface, Operation, Receipt};
use serde_json::json;

use crate::context::CommandContext;

#[derive(clap::Args)]
pub struct ContextArgs {
    /// Without a prompt: the rules and digest that start a session
    #[arg(allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Show this host's view, which depends on rules' audiences
    #[arg(long, value_name = "HOST")]
    agent: Option<String>,
}

impl ContextArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let briefing = self.prompt.as_deref().map_or_else(Briefing::for_session_start, Briefing::prompt);
        // An unknown host is only a note: the name may belong to a program that embeds the vault.
        if let Err(error) =
            memcli::validate_host_names(context.get_vault().get_directory(), self.agent.as_slice())
        {
            memcli::print_note(memcli::format_error(&error));
        }
        context.get_scope_with_model()?;
        let packet = context.build_packet(self.agent, &briefing)?;
        let operation = if self.prompt.is_some() { Operation::Recall } else { Operation::Digest };
        context.record_receipt(Receipt::from_packet(Interface::Cli, operation, &packet));
        let json =
            json!({"results": packet.memories, "text": packet.text, "rules_left_out": packet.omitted_rules});
        context.print_report(&json, || packet.text.clone())?;
        if !packet.omitted_rules.is_empty() {
            let count = format_count(packet.omitted_rules.len(), "rule");
            memcli::print_note(format_args!(
                "{count} did not fit; shorten some, or order them with `memvault edit ID --priority N`"
            ));
        }
        if packet.text.is_empty() && !context.json {
            eprintln!("An agent would be told nothing.");
        }
        Ok(())
    }
}
