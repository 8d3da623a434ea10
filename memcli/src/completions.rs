//! The `completions` command shared by all user-facing programs.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

/// Print a script that completes this program's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Load it from your shell's start-up file, with this program's name for PROGRAM:
  bash, zsh   source <(PROGRAM completions SHELL)
  fish        PROGRAM completions fish | source")]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    /// Prints the script for the program whose options are `Cli`.
    pub fn print_script<Cli: CommandFactory>(&self) -> anyhow::Result<()> {
        let mut command = Cli::command();
        let (name, mut script) = (command.get_name().to_owned(), Vec::new());
        // The generator panics on a closed pipe, so it writes to a buffer.
        clap_complete::generate(self.shell, &mut command, name, &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
