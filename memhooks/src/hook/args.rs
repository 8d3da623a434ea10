//! Parses the arguments of `memhooks run` without clap, which would slow every hook and exit 2 on an error.

use std::ffi::OsString;
use std::path::PathBuf;

use memcli::DirectoryOptions;

#[derive(Debug, Default)]
pub struct Args {
    pub host: String,
    pub event: String,
    pub directories: DirectoryOptions,
    /// Whether no argument is missing, unknown or extra.
    pub is_valid: bool,
}

impl Args {
    /// Returns `None` if the subcommand is not `run` or help is requested.
    pub fn parse_arguments(mut args: impl Iterator<Item = OsString>) -> Option<Self> {
        let mut parsed = Self { is_valid: true, ..Self::default() };
        let mut positionals = Vec::new();
        while let Some(arg) = args.next() {
            let arg = arg.to_string_lossy();
            let (name, inline_value) =
                arg.split_once('=').map_or((&*arg, None), |(name, value)| (name, Some(value)));
            let directory = match name {
                "--vault" => &mut parsed.directories.vault,
                "--workspace" => &mut parsed.directories.workspace,
                "--models" => &mut parsed.directories.models,
                "--help" | "-h" => return None,
                flag if flag.starts_with('-') => {
                    parsed.is_valid = false;
                    continue;
                }
                _ => {
                    positionals.push(arg.into_owned());
                    continue;
                }
            };
            *directory = inline_value.map(PathBuf::from).or_else(|| args.next().map(PathBuf::from));
            parsed.is_valid &= directory.is_some();
        }
        parsed.is_valid &= positionals.len() == 3;
        let mut positionals = positionals.into_iter();
        positionals.next().filter(|subcommand| subcommand == "run")?;
        parsed.host = positionals.next().unwrap_or_default();
        parsed.event = positionals.next().unwrap_or_default();
        Some(parsed)
    }
}
