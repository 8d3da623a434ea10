//! Attaches coding agents to Memvault and handles their hooks.

fn main() -> std::process::ExitCode {
    memhooks::run_cli()
}
