//! Builds and parses the command lines for the shells in which hosts run hooks.

use serde::Deserialize;

/// A shell in which a host runs a hook's command.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Shell {
    Posix,
    #[default]
    #[serde(rename = "powershell")]
    Pwsh,
    Cmd,
}

impl Shell {
    /// Returns a command that runs `arguments` and exits 0 even if the program is missing, since some hosts
    /// block the turn on a failed hook.
    pub fn build_exit_zero_command(self, arguments: &[String]) -> String {
        let command = self.join_arguments(arguments);
        match self {
            Self::Posix => format!("{command} 2>/dev/null || true"),
            Self::Pwsh => format!("try {{ & {command} 2>$null }} catch {{ }}; exit 0"),
            Self::Cmd => format!("{command} 2>nul || exit /b 0"),
        }
    }

    /// Returns a command that runs `arguments` with no input, and fails if and only if there is output.
    pub fn build_fail_on_output_command(self, arguments: &[String]) -> String {
        let command = self.join_arguments(arguments);
        match self {
            Self::Posix => format!("! {command} </dev/null 2>/dev/null | grep ."),
            Self::Pwsh => format!("$text = $null | & {command} 2>$null; $text; exit [int][bool]$text"),
            Self::Cmd => format!("{command} <nul 2>nul | findstr . && exit /b 1 || exit /b 0"),
        }
    }

    pub fn join_arguments(self, arguments: &[String]) -> String {
        arguments.iter().map(|argument| self.quote_argument(argument)).collect::<Vec<_>>().join(" ")
    }

    fn quote_argument(self, argument: &str) -> String {
        let is_plain = argument.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        match self {
            Self::Posix => shlex::try_quote(argument).expect("paths hold no NUL").into_owned(),
            _ if is_plain => argument.into(),
            // PowerShell also ends a string at a typographic quote.
            Self::Pwsh => format!("'{}'", argument.replace('\'', "''").replace('’', "’’")),
            Self::Cmd => format!("\"{argument}\""),
        }
    }
}

/// Returns the arguments of `command` from `memhooks` on, if it is a `memhooks run`.
pub(crate) fn parse_hook_command(command: &str) -> Option<Vec<String>> {
    let is_powershell = command.starts_with("try {");
    let arguments =
        shlex::split(&if is_powershell { command.replace("''", r"'\''") } else { command.into() })?;
    let start = arguments.windows(2).position(|pair| is_program(&pair[0], "memhooks") && pair[1] == "run")?;
    Some(arguments[start..].to_vec())
}

/// Whether `path`, with either kind of separator, refers to the program `name`.
pub(crate) fn is_program(path: &str, name: &str) -> bool {
    path.trim_end_matches(".exe").rsplit(['/', '\\']).next() == Some(name)
}

/// Returns the values of `flag` in `arguments`, written as `--flag VALUE` or `--flag=VALUE`.
pub(crate) fn iter_flag_values<'a>(arguments: &'a [String], flag: &'a str) -> impl Iterator<Item = &'a str> {
    arguments.iter().enumerate().filter_map(move |(index, argument)| match argument.strip_prefix(flag)? {
        "" => arguments.get(index + 1).map(String::as_str),
        suffix => suffix.strip_prefix('='),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hook_command_round_trips_in_every_shell() {
        let arguments = [r"C:\Users\Zoë O'Neil (x)\memhooks.exe", "run", "cursor", "stop"].map(String::from);
        for shell in [Shell::Posix, Shell::Pwsh, Shell::Cmd] {
            let parsed = parse_hook_command(&shell.build_exit_zero_command(&arguments)).unwrap();
            assert_eq!(parsed[..4], arguments, "{shell:?}");
        }
    }

    #[test]
    fn command_that_only_mentions_memhooks_is_not_managed() {
        assert_eq!(parse_hook_command("echo 'memhooks run claude Stop'"), None);
        assert_eq!(parse_hook_command("/opt/not-memhooks run claude Stop"), None);
        assert_eq!(parse_hook_command("memhooks status"), None);
    }
}
