//! The `setup` toolset: an agent can repair the installation of its own host only.

use memcore::{Interface, Operation, OperationStatus, Receipt};

use super::{Tool, ToolContext, ToolResult};

pub const TOOLS: &[Tool] = &[Tool {
    name: "host_install",
    description: "Install or repair Memvault's hooks and server entry for the host that you are running in.",
    parameters: &[],
    required: &[],
    is_write: true,
    handler: install_host,
}];

fn install_host(ToolContext { scope, directories, .. }: &ToolContext<'_>) -> anyhow::Result<ToolResult> {
    let host = scope.get_launch().host.as_deref().unwrap_or_default();
    let environment = memcli::load_environment()?;
    let report = memhosts::repair_host(
        host,
        &environment,
        scope.get_vault().create_directory()?,
        directories.get_custom_models_directory().as_deref(),
    )?;
    Ok(ToolResult {
        text: report.to_string(),
        receipt: Receipt::new(Interface::Mcp, Operation::Note, OperationStatus::Done),
    })
}
