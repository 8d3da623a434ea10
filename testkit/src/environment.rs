//! The home directory, vault and projects of one test.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::{McpClient, UiClient};

/// An isolated home directory, vault and repository for one test.
pub struct TestEnvironment {
    _directory: TempDir,
    /// The temporary directory that contains all of the test's files.
    pub root: PathBuf,
    /// `HOME`.
    pub home: PathBuf,
    /// The vault directory, at its default location.
    pub vault: PathBuf,
    /// `MEMVAULT_MODELS`.
    pub models: PathBuf,
    /// A git repository named `shop`, where programs start.
    pub project: PathBuf,
    /// Whether hooks use their default timeout instead of one minute, which tolerates a loaded machine.
    pub has_deadline: bool,
}

/// The exit code and output of a program.
#[derive(Debug)]
pub struct Output {
    /// The exit code, or `None` if a signal terminated the program.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl TestEnvironment {
    /// Creates an environment with the real model.
    pub fn new() -> Self {
        Self { models: crate::get_models_directory().to_owned(), ..Self::without_model() }
    }

    /// Creates an environment with an empty model directory, as on an offline machine.
    pub fn without_model() -> Self {
        let directory = tempfile::Builder::new().prefix("memvault-").tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let home = root.join("home");
        let data = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
        let (vault, models) = (home.join(data).join("memvault"), root.join("models"));
        let mut environment = Self {
            _directory: directory,
            project: PathBuf::new(),
            root,
            home,
            vault,
            models,
            has_deadline: false,
        };
        environment.project = environment.create_repository("shop");
        environment
    }

    /// Creates the directory `path` in the home directory.
    pub fn create_directory(&self, path: &str) -> PathBuf {
        let directory = self.home.join(path);
        std::fs::create_dir_all(&directory).unwrap();
        directory
    }

    /// Creates a git repository with one commit at `path` in the home directory.
    pub fn create_repository(&self, path: &str) -> PathBuf {
        let directory = self.create_directory(path);
        self.run_git(&directory, &["init", "--quiet", "--initial-branch=main"]);
        self.run_git(&directory, &["commit", "--quiet", "--allow-empty", "--message", path]);
        directory
    }

    /// Runs the real git, which must succeed, and returns its output.
    pub fn run_git(&self, directory: &Path, args: &[&str]) -> String {
        let identity = ["-c", "user.name=Zoe", "-c", "user.email=zoe@example.com"];
        run_command(self.build_isolated_command("git").current_dir(directory).args(identity).args(args), "")
            .assert_success()
    }

    /// Builds a command for `program` with the isolated environment variables, in the project directory.
    pub fn build_isolated_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("PATH", "/usr/local/bin:/usr/bin:/bin")
            .env("HOME", &self.home)
            .env("TZ", "UTC");
        command.env("MEMVAULT_MODELS", &self.models).env("HF_HUB_OFFLINE", "1").current_dir(&self.project);
        if !self.has_deadline {
            command.env("MEMVAULT_HOOK_TIMEOUT_MS", "60000");
        }
        command
    }

    /// Builds a command for the Memvault program `name`, to pass to [`run_command`].
    pub fn build_command(&self, name: &str, args: &[&str]) -> Command {
        let mut command = self.build_isolated_command(crate::get_program_path(name));
        command.args(args);
        command
    }

    /// Builds a command that starts the Memvault program `name` through `launcher`, such as `prlimit`.
    pub fn build_wrapped_command(&self, launcher: &[&str], name: &str, args: &[&str]) -> Command {
        let mut command = self.build_isolated_command(launcher[0]);
        command.args(&launcher[1..]).arg(crate::get_program_path(name)).args(args);
        command
    }

    /// Runs the Memvault program `name` in the project directory.
    pub fn run_program(&self, name: &str, args: &[&str]) -> Output {
        run_command(&mut self.build_command(name, args), "")
    }

    /// Runs `memvault ARGS --json` in `directory`, asserts success and parses the output.
    pub fn run_json_in(&self, directory: &Path, args: &[&str]) -> Value {
        run_command(self.build_command("memvault", args).arg("--json").current_dir(directory), "")
            .parse_json()
    }

    /// Runs `memvault ARGS --json` in the project, asserts success and parses the output.
    pub fn run_json(&self, args: &[&str]) -> Value {
        self.run_json_in(&self.project, args)
    }

    /// Runs `memvault add TEXT_QUERY FLAGS`, and returns the id.
    pub fn add_memory(&self, text: &str, flags: &[&str]) -> String {
        self.run_json(&[&["add", text], flags].concat())["id"].as_str().unwrap().to_owned()
    }

    /// Starts `memmcp ARGS` in the project, and performs the handshake.
    pub fn start_mcp(&self, args: &[&str]) -> McpClient {
        McpClient::start(&mut self.build_command("memmcp", args), None)
    }

    /// Starts `memvault ui` in the project.
    pub fn start_ui(&self) -> UiClient {
        UiClient::start(&mut self.build_command("memvault", &[]))
    }
}

impl Default for TestEnvironment {
    fn default() -> Self {
        Self::new()
    }
}

/// Runs `command` to completion, with `stdin` as its input.
pub fn run_command(command: &mut Command, stdin: impl AsRef<[u8]>) -> Output {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut input, bytes) = (child.stdin.take().unwrap(), stdin.as_ref());
    let output = std::thread::scope(|threads| {
        // The program may exit without reading all of its input.
        threads.spawn(move || input.write_all(bytes));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Output {
    /// Asserts exit code 0 and returns standard output.
    #[track_caller]
    pub fn assert_success(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts the exit code `code` and returns standard error.
    #[track_caller]
    pub fn assert_exit_code(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self.stderr
    }

    /// Asserts exit code 0 and parses standard output as JSON.
    #[track_caller]
    pub fn parse_json(self) -> Value {
        let stdout = self.assert_success();
        serde_json::from_str(&stdout).unwrap_or_else(|error| panic!("{error}: {stdout}"))
    }
}
