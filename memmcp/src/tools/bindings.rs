//! The group tools of the `curate` toolset. A model can request a binding; only the user can grant it.

use memcore::{AccessLevel, Group, GroupBinding, Operation};

use super::ParameterType::{OneOf, Text};
use super::{Tool, ToolContext, ToolResult};
use crate::arguments::create_missing_argument_error;

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "binding_list",
        description: "List the groups, shared between projects, that this session may read or write.",
        parameters: &[],
        required: &[],
        is_write: false,
        handler: list_bindings,
    },
    Tool {
        name: "binding_request",
        description: "Ask the user to bind this project to a group. Nothing changes until they approve.",
        parameters: &[("group", Text, "Its name."), ("access", OneOf(&["read", "write"]), "Default read.")],
        required: &["group"],
        is_write: true,
        handler: request_binding,
    },
];

fn list_bindings(context: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let max_access = |bindings: &[GroupBinding]| bindings.iter().map(|binding| binding.access).max();
    let mut lines = Vec::new();
    for Group { name, bindings, requests, .. } in context.scope.list_groups()? {
        lines.extend(max_access(&bindings).map(|access| format!("- {name}: may {access}")));
        lines.extend(
            max_access(&requests).map(|access| format!("- {name}: asked to {access}; waits for the user")),
        );
    }
    let text = if lines.is_empty() {
        format!("No group is bound {}.", context.format_location()?)
    } else {
        lines.join("\n")
    };
    context.build_result(Operation::Note, text, [])
}

fn request_binding(context: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let group =
        context.arguments.get_string("group")?.ok_or_else(|| create_missing_argument_error("group"))?;
    let id = context
        .scope
        .request_binding(&group, context.arguments.parse_optional("access")?.unwrap_or(AccessLevel::Read))?;
    context.build_result(
        Operation::Note,
        format!("It waits for the user's `memvault review approve {id}`. Tell them."),
        [],
    )
}
