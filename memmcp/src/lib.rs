//! Memvault's tools for models, with or without MCP.
//!
//! A [`ToolDispatcher`] holds the tools of the chosen [`Toolset`]s for one conversation. Give its
//! [`ToolDefinition`]s to a model, and pass each of the model's tool calls to [`ToolDispatcher::call_tool`].
//! No transport or async runtime is needed. [`run_cli`] serves the same tools over MCP.
//!
//! ```
//! use memcore::{Launch, TurnContext, Vault};
//! use memmcp::{ToolDispatcher, Toolset};
//! use serde_json::json;
//!
//! # let environment = testkit::TestEnvironment::without_model();
//! # let (vault_directory, project_directory) = (&environment.vault, &environment.project);
//! let scope = Vault::at(vault_directory).open().scope(Launch::agent("my-agent", project_directory));
//! let tools = ToolDispatcher::new(&[Toolset::Core]);
//! assert!(tools.list_definitions().iter().any(|tool| tool.name == "memory_search"));
//!
//! let turn = TurnContext { session: Some("conversation-1".into()), ..TurnContext::default() };
//! tools.call_tool(&scope, &turn, "remember", &json!({"content": "Deploys need the staging VPN."}))?;
//! let reply = tools.call_tool(&scope, &turn, "memory_search", &json!({"query": "staging VPN"}))?;
//! assert!(reply.contains("Deploys need the staging VPN."));
//! # anyhow::Ok(())
//! ```

mod arguments;
mod cli;
mod connection_state;
mod dispatcher;
mod input;
mod scope_resolver;
mod server;
mod tools;

pub use self::cli::run_cli;
pub use self::dispatcher::ToolDispatcher;
pub use self::tools::{ToolDefinition, Toolset};
