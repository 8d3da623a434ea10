//! Memvault's MCP server, on standard input and output.

fn main() -> std::process::ExitCode {
    memmcp::run_cli()
}
