//! The `memmcp` program: parses its flags and serves the tools on standard input and output.

use std::process::ExitCode;

use clap::Parser;
use memcli::DirectoryOptions;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use crate::input;
use crate::server::Server;
use crate::tools::Toolset;

const EXAMPLES: &str = "Examples:
  memmcp --agent zed --workspace ~/shop    Serve one project
  memmcp --read-only --block billing       Let an agent read one block
  memmcp --toolsets core,history,sessions  Offer more tools
  memmcp --write-personal                  For a chat app without a project";

/// Serves the vault to one agent over MCP, on standard input and output.
///
/// What the agent can read and write is fixed by these flags and its workspace. No tool call widens it.
/// `memhooks install` registers this server with your agents.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct ServerOptions {
    /// The host that runs this server, such as claude or codex [default: the MCP client's name]
    #[arg(long, value_name = "HOST")]
    pub agent: Option<String>,
    /// The toolsets to offer, separated by commas
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        ignore_case = true,
        default_value = "core,history"
    )]
    pub toolsets: Vec<Toolset>,
    /// Access only memories in this block; repeat for several
    #[arg(long = "block", value_name = "BLOCK")]
    pub blocks: Vec<String>,
    /// Offer no tool that writes
    #[arg(long, conflicts_with = "write_personal")]
    pub read_only: bool,
    /// Write to the personal space, not the project, as chat apps do
    #[arg(long)]
    pub write_personal: bool,
    #[command(flatten)]
    pub places: DirectoryOptions,
}

/// Runs the `memmcp` program with the process's arguments, and returns its exit status.
pub fn run_cli() -> ExitCode {
    memcli::report_exit_status(run_server(ServerOptions::parse()))
}

fn run_server(options: ServerOptions) -> anyhow::Result<ExitCode> {
    let vault = options.places.open_vault()?;
    let server = Server::new(options, vault.clone());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let (stdin, stdout) = rmcp::transport::io::stdio_pipes();
        match server.serve(input::create_transport(stdin, stdout)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Into::into),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(anyhow::Error::from(error)),
        }
    });
    // A read of standard input cannot be canceled, and maintenance can be interrupted at any point.
    runtime.shutdown_background();
    vault.rest();
    result.map(|()| ExitCode::SUCCESS)
}
