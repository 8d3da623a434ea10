//! The MCP protocol handler: initialization, tool listing and tool calls.

use memcli::MaintenanceWorker;
use memcore::{Scope, ToolCallToken, TurnContext, Vault};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest, CustomResult,
    DiscoverRequestMethod, DiscoverResult, ErrorCode, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Map, Value};

use crate::cli::ServerOptions;
use crate::dispatcher::ToolDispatcher;
use crate::scope_resolver::ScopeResolver;
use crate::tools::{Tool, ToolDefinition};

/// The keys in `_meta` under which hosts repeat the id that their hooks give a tool call.
const TOOL_CALL_KEYS: [&str; 2] = ["claudecode/toolUseId", "callId"];

pub struct Server {
    scope_resolver: ScopeResolver,
    dispatcher: ToolDispatcher,
    maintenance: MaintenanceWorker,
}

impl Server {
    pub fn new(options: ServerOptions, vault: Vault) -> Self {
        Self {
            dispatcher: ToolDispatcher::from_options(
                &options.toolsets,
                options.read_only,
                options.places.clone(),
            ),
            maintenance: MaintenanceWorker::start(vault.clone(), options.places.clone()),
            scope_resolver: ScopeResolver::new(options, vault),
        }
    }

    fn run_tool(
        &self,
        tool: &Tool,
        scope: &Scope,
        arguments: &Value,
        meta: &Map<String, Value>,
    ) -> anyhow::Result<String> {
        let (vault, host) = (scope.get_vault(), scope.get_launch().host.as_deref().unwrap_or_default());
        let tool_call = TOOL_CALL_KEYS.iter().find_map(|key| meta.get(*key)?.as_str());
        let mut token = vault
            .consume_token_of_call(host, tool.name, arguments, tool_call)
            .unwrap_or_else(|| parse_turn_metadata(meta.get("x-codex-turn-metadata")));
        let autonomous_turn = memcli::read_turn_id_variable();
        token.turn.id = autonomous_turn.clone().or(token.turn.id);
        self.dispatcher.run_tool(tool, scope, arguments, token, autonomous_turn.as_deref())
    }
}

fn to_mcp_tool(
    ToolDefinition { name, description, input_schema, is_write }: ToolDefinition,
) -> rmcp::model::Tool {
    // Every write can be undone. Marking it non-destructive avoids a confirmation prompt for each one.
    let annotations = ToolAnnotations::new().read_only(!is_write).open_world(false);
    let annotations = if is_write { annotations.destructive(false) } else { annotations };
    rmcp::model::Tool::new(name, description, input_schema).with_annotations(annotations)
}

/// Parses the session and turn ids that Codex sends with each call. Only a hook can report user approval.
fn parse_turn_metadata(meta: Option<&Value>) -> ToolCallToken {
    let get_field = |name: &str| Some(meta?.get(name)?.as_str()?.to_owned());
    let session = get_field("session_id");
    // A subagent is another thread of the session.
    let agent =
        get_field("thread_id").filter(|thread| session.as_ref().is_some_and(|session| session != thread));
    ToolCallToken { turn: TurnContext { session, id: get_field("turn_id"), is_user_approved: false }, agent }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(memhosts::SERVER_NAME, env!("CARGO_PKG_VERSION")))
            .with_instructions(self.dispatcher.get_instructions())
    }

    /// Rejects discovery, so that hosts fall back to `initialize`, whose revisions provide workspace roots.
    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        Err(ErrorData::method_not_found::<DiscoverRequestMethod>())
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None))
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.scope_resolver.invalidate_scope().await;
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.dispatcher.list_definitions().into_iter().map(to_mcp_tool).collect(),
        ))
    }

    /// Runs the tool on the protocol thread: calls take about a millisecond, and this preserves their order.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = self
            .dispatcher
            .find_tool(&request.name)
            .map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let scope = self.scope_resolver.resolve_scope(&context).await;
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let run = || self.run_tool(tool, &scope, &arguments, &context.meta);
        // Convert a panic to an error, because the host would otherwise block indefinitely.
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)).unwrap_or_else(|_| {
            Err(anyhow::anyhow!("the server hit an internal error; `memvault status` may say why"))
        });
        self.maintenance.notify_activity();
        Ok(match result {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!(
                "Error: {}",
                memcli::format_error(&error)
            ))]),
        }
        .into())
    }
}
