//! Runs a host's CLI non-interactively, so that the user's own model answers one prompt.
//!
//! The prompt is passed on standard input, so no shell or process list sees it. The program runs in a
//! temporary directory. Memvault's hooks are disabled in it, and transcript readers skip its turn.

mod servers;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::config::FileError;
use crate::environment::HostEnvironment;
pub use crate::host::HeadlessConfig;
use crate::host::Host;

/// The environment variable that is set for the program, and inherited by its hooks.
pub const HEADLESS_VARIABLE: &str = "MEMVAULT_ERRAND";
const PROMPT_PREFIX: &str = "This is an errand from Memvault, and needs no tools.";
const MAX_OUTPUT_BYTES: u64 = 4 << 20;
const OUTPUT_TAIL_BYTES: usize = 400;
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// An installed host that can run headless requests.
#[derive(Debug, Clone, Serialize)]
pub struct HeadlessClient {
    /// The host's id.
    pub host: String,
    /// The host's display name.
    pub name: String,
    /// The path of its program.
    pub program: PathBuf,
    /// How to invoke the program.
    #[serde(flatten)]
    pub config: HeadlessConfig,
    #[serde(skip)]
    definition: Host,
    #[serde(skip)]
    environment: HostEnvironment,
}

/// Why a headless request failed. Each message is printed after the program's name.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum HeadlessError {
    #[error("could not be run")]
    Io(#[from] io::Error),
    #[error("was not run, because its MCP servers cannot be disabled")]
    Config(#[from] FileError),
    #[error("exited with {status}: {output_tail}")]
    Failed { status: ExitStatus, output_tail: String },
    #[error("timed out after {0:?}")]
    TimedOut(Duration),
    #[error("printed more than {MAX_OUTPUT_BYTES} bytes")]
    OutputTooLarge,
}

impl HeadlessClient {
    /// Returns `None` unless `host` has an `errand` table and its program is on `PATH`.
    pub fn from_host(host: &Host, environment: &HostEnvironment) -> Option<Self> {
        let config = host.headless.clone()?;
        let program = host.programs.iter().find_map(|name| environment.find_program(name))?;
        Some(Self {
            host: host.id.clone(),
            name: host.name.clone(),
            program,
            config,
            definition: host.clone(),
            environment: environment.clone(),
        })
    }

    /// Sends `question` and returns the program's standard output. The program is killed after `timeout`.
    pub fn run_prompt(&self, question: &str, timeout: Duration) -> Result<String, HeadlessError> {
        let directory = tempfile::Builder::new().prefix("memvault-errand-").tempdir()?;
        self.config
            .files
            .iter()
            .try_for_each(|(name, text)| std::fs::write(directory.path().join(name), text))?;
        // Unlike pipes, anonymous files neither fill up nor block when child processes keep them open.
        let (mut input, output, errors) =
            (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(build_prompt(question).as_bytes())?;
        input.rewind()?;
        let mut command = Command::new(&self.program);
        command.args(&self.config.args).envs(&self.config.env);
        if let Some(servers) = &self.config.servers {
            servers.disable_all(&self.definition, &self.environment, &mut command)?;
        }
        let mut child = command
            .env(HEADLESS_VARIABLE, "1")
            // Some hosts prefer this variable to their actual working directory.
            .env("PWD", directory.path())
            .current_dir(&directory)
            .stdin(input)
            .stdout(output.try_clone()?)
            .stderr(errors.try_clone()?)
            .spawn()?;

        let start_time = Instant::now();
        let mut wait_for_exit = || loop {
            let exit_status = child.try_wait()?;
            if output.metadata()?.len() + errors.metadata()?.len() > MAX_OUTPUT_BYTES {
                return Err(HeadlessError::OutputTooLarge);
            }
            match exit_status {
                Some(status) => return Ok(status),
                None if start_time.elapsed() > timeout => return Err(HeadlessError::TimedOut(timeout)),
                None => std::thread::sleep(POLL_INTERVAL),
            }
        };
        let status = wait_for_exit().inspect_err(|_| drop(child.kill().and_then(|()| child.wait())))?;
        let answer = read_output(output)?;
        if status.success() {
            return Ok(answer);
        }
        let combined = answer + &read_output(errors)?;
        let output_tail =
            &combined[combined.ceil_char_boundary(combined.len().saturating_sub(OUTPUT_TAIL_BYTES))..];
        Err(HeadlessError::Failed { status, output_tail: output_tail.trim().to_owned() })
    }
}

/// Returns the full prompt that is sent for `question`.
pub fn build_prompt(question: &str) -> String {
    format!("{PROMPT_PREFIX}\n\n{question}")
}

pub(crate) fn is_headless_prompt(prompt: &str) -> bool {
    prompt.starts_with(PROMPT_PREFIX)
}

fn read_output(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy_owned(bytes))
}
