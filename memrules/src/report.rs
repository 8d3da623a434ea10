//! The result of a command for each rules file.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::json;

#[derive(Default)]
pub struct RenderReport {
    /// Each file's path and state, such as `up to date`.
    pub files: Vec<(PathBuf, &'static str)>,
    pub notes: Vec<String>,
    /// Errors. If there are any, the exit status is 1.
    pub problems: Vec<String>,
}

impl RenderReport {
    pub fn print_report(&self, as_json: bool) -> anyhow::Result<ExitCode> {
        if as_json {
            let files: Vec<_> =
                self.files.iter().map(|(file, state)| json!({ "file": file, "state": state })).collect();
            memcli::print_json(&json!({ "files": files, "notes": self.notes, "problems": self.problems }))?;
        } else {
            for (file, state) in &self.files {
                writeln!(io::stdout(), "{state:10} {}", file.display())?;
            }
            self.notes.iter().chain(&self.problems).for_each(memcli::print_note);
        }
        Ok(ExitCode::from(u8::from(!self.problems.is_empty())))
    }
}
