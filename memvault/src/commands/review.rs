//! `review`: lists and resolves the items that need the user's decision.

use std::fmt::Write;

use console::style;
use jiff::Timestamp;
use memcore::{GroupBinding, MemoryPatch, PendingChange, ReviewDecision, ReviewPage, ReviewReason};
use memtext::escape_line;
use serde_json::json;

use super::write_report::report_write;
use crate::context::CommandContext;
use crate::format;

#[derive(clap::Args)]
pub struct ReviewArgs {
    #[command(subcommand)]
    verdict: Option<ReviewCommand>,
    /// Maximum number of memories
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
}

#[derive(clap::Subcommand)]
enum ReviewCommand {
    /// Release it, let the rule take effect, let it win its conflict, or make it personal
    Approve { id: String },
    /// Delete it, refuse the change, let it lose its conflict, or leave it in the project
    Reject { id: String },
    /// Change nothing: both sides of a conflict are true, or a rule stays an ordinary memory
    Keep { id: String },
}

impl ReviewArgs {
    pub fn run(self, context: &CommandContext) -> anyhow::Result<()> {
        let (id, decision, action_label) = match self.verdict {
            None => return list_review_items(context, self.limit),
            Some(ReviewCommand::Approve { id }) => (id, ReviewDecision::Approve, "Approved"),
            Some(ReviewCommand::Reject { id }) => (id, ReviewDecision::Reject, "Rejected"),
            Some(ReviewCommand::Keep { id }) => (id, ReviewDecision::Keep, "Kept"),
        };
        if let Some(group) =
            context.get_vault().resolve_binding_request(id.parse()?, decision == ReviewDecision::Approve)?
        {
            return super::group::report_group(context, &group);
        }
        report_write(context, action_label, &context.scope.resolve_review_item(id.parse()?, decision)?.1)
    }
}

fn list_review_items(context: &CommandContext, limit: usize) -> anyhow::Result<()> {
    let ReviewPage { items, total_count: total, .. } =
        context.get_maintained_scope().list_review_items(limit)?;
    let remaining_count = total - items.len();
    let results = items.iter().map(|item| {
        let mut result = json!(item.memory);
        (result["concern"], result["others"]) = (json!(item.reason), json!(item.others));
        result
    });
    let groups = context.get_vault().list_groups()?;
    let requests: Vec<_> =
        groups.iter().flat_map(|group| group.requests.iter().map(|request| (&group.name, request))).collect();
    let request_results = requests.iter().map(|(group, request)| {
        json!({"id": request.derive_id(group), "concern": "binding", "group": group, "binding": request})
    });
    context.print_report(
        &json!({"results": request_results.chain(results).collect::<Vec<_>>(), "more": remaining_count}),
        || {
            let mut entries: Vec<_> = requests
                .iter()
                .map(|(group, request)| format_binding_request(context, group, request))
                .collect();
            entries.extend(
                items.iter().map(|item| format_review_item(item, context.get_vault().get_current_time())),
            );
            entries.extend(
                (remaining_count > 0)
                    .then(|| format!("{remaining_count} more wait behind these; `--limit` shows more.")),
            );
            if entries.is_empty() { "Nothing waits for you.".to_owned() } else { entries.join("\n") }
        },
    )
}

fn format_binding_request(context: &CommandContext, group: &str, request: &GroupBinding) -> String {
    format!(
        "{}\n{}{}\n",
        style(format!("An agent asks to join group {group}")).bold(),
        format::indent_text(&super::group::format_binding(context, request)),
        style(format!("memvault review approve|reject {}", request.derive_id(group))).dim()
    )
}

fn format_review_item(
    memcore::ReviewItem { reason: concern, memory, others, .. }: &memcore::ReviewItem,
    now: Timestamp,
) -> String {
    let (title, choices) = match concern {
        ReviewReason::Quarantine => {
            let reason = memory.threat.map_or_default(|threat| threat.to_string());
            (format!("Quarantined: {reason}"), "approve releases it, reject discards it")
        }
        ReviewReason::Rule => {
            ("A change to the rules".to_owned(), "approve makes the change, reject refuses it")
        }
        ReviewReason::Conflict => {
            ("These disagree".to_owned(), "approve keeps the first, reject keeps the other, keep keeps both")
        }
        ReviewReason::Personal => (
            "Your own preference?".to_owned(),
            "approve has it recalled in every project, reject leaves it here",
        ),
        ReviewReason::Stale if memory.drift.as_ref().is_some_and(|drift| !drift.has_file_changes()) => (
            format!("Could not be checked: {}", memory.drift.clone().unwrap_or_default()),
            "restore read access to check it, or approve to stop tracking the file",
        ),
        ReviewReason::Stale => (
            format!("The code has moved: {}", memory.drift.clone().unwrap_or_default()),
            "approve says that it is still true, reject deletes it",
        ),
    };
    let mut text = format!("{}\n{}", style(title).bold(), format::format_memory(memory, now));
    if let Some(pending_change) = &memory.pending_change {
        let new_text = pending_change.edit.text.as_deref().map_or_default(format::indent_text);
        let _ = write!(text, "{}:\n{new_text}", format_pending_change(pending_change));
    }
    text.extend(others.iter().map(|other| format::format_memory(other, now)));
    let _ = writeln!(
        text,
        "{}",
        style(format!("memvault review approve|reject|keep {}: {choices}", memory.id)).dim()
    );
    text
}

/// Describes every effect of approving `pending_change`. The caller appends any new text.
pub fn format_pending_change(pending_change: &PendingChange) -> String {
    let MemoryPatch { text, kind, summary, tags, files, block, always, priority, audience } =
        &pending_change.edit;
    let format_list = |name: &str, items: &Option<Vec<String>>| {
        Some(format!("set its {name} to [{}]", items.as_ref()?.join(", ")))
    };
    let actions = [
        pending_change.delete.then(|| "delete it".to_owned()),
        always.map(|always| if always { "make it a rule" } else { "stop it being a rule" }.to_owned()),
        priority
            .filter(|_| *always != Some(true) || *priority != Some(0))
            .map(|priority| format!("give it priority {priority}")),
        format_list("audience", &audience.clone().filter(|audience| !audience.is_empty())),
        kind.map(|kind| format!("call it a {kind}")),
        summary.as_ref().map(|summary| format!("summarise it as \"{summary}\"")),
        format_list("tags", tags),
        format_list("files", files),
        block.as_ref().map(|block| format!("put it in block \"{block}\"")),
        pending_change.replaces.map(|old| format!("replace {old} with it")),
        text.as_ref().map(|_| "change its text to".to_owned()),
    ];
    let actions: Vec<String> = actions.into_iter().flatten().collect();
    let requester = pending_change.host.as_deref().unwrap_or("Someone");
    escape_line(&format!("{requester} asks to {}", actions.join(", ")))
}
