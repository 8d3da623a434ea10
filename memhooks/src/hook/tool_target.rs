//! Decides whether a memory refers to the file or command that a tool call targets.

use std::path::{Path, PathBuf};

/// Programs that run their first argument, and so do not identify a command.
const WRAPPER_COMMANDS: [&str; 6] = ["sudo", "time", "env", "nice", "npx", "uvx"];
/// Subcommands that identify a command only together with the next word.
const RUNNER_SUBCOMMANDS: [&str; 4] = ["run", "exec", "compose", "-m"];
/// A here-document or a generated script can be megabytes long.
const MAX_COMMAND_BYTES: usize = 1000;
/// The maximum number of option words between a program and its subcommand.
const MAX_LEADING_OPTIONS: usize = 8;

#[derive(Debug)]
pub struct ToolTarget<'a> {
    files: Vec<PathBuf>,
    /// The parent directories of `files`, relative to the workspace root.
    directories: Vec<PathBuf>,
    /// The words of each simple command.
    commands: Vec<Vec<&'a str>>,
}

impl<'a> ToolTarget<'a> {
    pub fn new(files: &[PathBuf], command_line: &'a str) -> Self {
        let truncated = &command_line[..command_line.floor_char_boundary(MAX_COMMAND_BYTES)];
        let is_prefix = |word: &&str| WRAPPER_COMMANDS.contains(word) || word.contains('=');
        let commands = truncated
            .split(['\n', ';', '&', '|'])
            .map(|command| split_words(command).skip_while(is_prefix).collect());
        let commands: Vec<Vec<_>> = commands.filter(|words: &Vec<_>| !words.is_empty()).collect();
        let path_arguments =
            commands.iter().flatten().filter(|word| word.contains(['.', '/'])).map(PathBuf::from);
        Self {
            files: files.iter().cloned().chain(path_arguments).collect(),
            directories: Vec::new(),
            commands,
        }
    }

    /// Whether the tool call has no file and no command.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.commands.is_empty()
    }

    /// Adds each file's parent directories below the first of `roots` that contains it. Directories above a
    /// root belong to no project.
    pub fn with_parent_directories<'t>(mut self, roots: impl Iterator<Item = &'t Path> + Clone) -> Self {
        for file in &self.files {
            let relative = roots.clone().find_map(|root| file.strip_prefix(root).ok());
            let relative = relative.or(file.is_relative().then_some(file));
            self.directories
                .extend(relative.iter().flat_map(|path| path.ancestors().skip(1)).map(PathBuf::from));
        }
        self
    }

    /// Returns the keywords with which to search for candidate memories.
    pub fn build_search_query(&self) -> String {
        let names = self.files.iter().chain(&self.directories).filter_map(|file| file.file_name()?.to_str());
        names
            .chain(self.commands.iter().flat_map(|command| list_command_prefixes(command)).flatten())
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Whether a memory with `text` and `cited_files` refers to this target.
    pub fn is_referenced_by(&self, text: &str, cited_files: &[String]) -> bool {
        let text_words: Vec<_> = split_words(text).collect();
        // A plain lower-case word such as "build" is prose, even if a file has that name.
        let mentioned = text_words
            .iter()
            .copied()
            .filter(|word| word.contains(|character: char| !character.is_lowercase()));
        let cited_files = cited_files.iter().map(String::as_str);
        let mut directories = cited_files.clone().chain(mentioned.clone().filter(|word| word.contains('/')));
        cited_files.chain(mentioned).any(|reference| matches_any_path(reference, &self.files))
            || directories.any(|reference| matches_any_path(reference, &self.directories))
            || self.commands.iter().any(|command| {
                list_command_prefixes(command)
                    .any(|prefix| mentions_command(text, &text_words, command, &prefix))
            })
    }
}

fn matches_any_path(reference: &str, paths: &[PathBuf]) -> bool {
    let without_line =
        reference.trim_end_matches(|character: char| character.is_ascii_digit()).strip_suffix(':');
    let reference = Path::new(without_line.unwrap_or(reference).trim_start_matches("./"));
    reference.file_name().is_some() && paths.iter().any(|path| path.ends_with(reference))
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| character.is_whitespace() || "`\"'(),;".contains(character));
    words.map(|word| word.trim_end_matches(['.', ':', '!', '?'])).filter(|word| !word.is_empty())
}

/// Returns the word sequences that identify `command`, such as `git push` or `npm run build`.
///
/// Options may precede the subcommand and may take a value, so every possible parse is returned.
fn list_command_prefixes<'a>(command: &[&'a str]) -> impl Iterator<Item = Vec<&'a str>> {
    let is_option = |index: usize| command[index].starts_with(['-', '+']);
    let may_be_value =
        move |index: usize| index > 1 && is_option(index - 1) && !command[index - 1].contains('=');
    let after_options = (2..command.len().min(MAX_LEADING_OPTIONS + 2))
        .take_while(move |&index| is_option(index - 1) || may_be_value(index - 1))
        .filter(move |&index| !is_option(index));
    std::iter::once(1).chain(after_options).map(|index| {
        let length =
            if command.get(index).is_some_and(|word| RUNNER_SUBCOMMANDS.contains(word)) { 2 } else { 1 };
        command[..1].iter().chain(command[index..].iter().take(length)).copied().collect()
    })
}

/// Whether `text` mentions `prefix`, followed by no flag that `command` lacks.
fn mentions_command(text: &str, text_words: &[&str], command: &[&str], prefix: &[&str]) -> bool {
    let matches_at = |index: usize| {
        let mut flags = text_words[index..]
            .iter()
            .skip(prefix.len())
            .take_while(|word| word.starts_with('-') && word.len() > 1);
        text_words[index..]
            .iter()
            .zip(prefix)
            .filter(|(text_word, prefix_word)| text_word.eq_ignore_ascii_case(prefix_word))
            .count()
            == prefix.len()
            && flags.all(|flag| command.contains(flag))
    };
    // A single word, such as "make", matches only in backticks.
    text.contains(&format!("`{}`", command[0])) || (prefix.len() > 1 && (0..text_words.len()).any(matches_at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_matches_only_complete_path_components() {
        let target = ToolTarget::new(&["/shop/db/schema.sql".into()], "");
        assert!(target.is_referenced_by("Generated.", &["./db/schema.sql:12".into()]));
        assert!(target.is_referenced_by("Never edit `schema.sql`.", &[]));
        assert!(!target.is_referenced_by("Generated.", &["tests/schema.sql".into()]));
        assert!(!target.is_referenced_by("The schema in old_schema.sql is SQL.", &[]));
    }

    #[test]
    fn command_matches_by_prefix_and_mentioned_flags() {
        let cases = [
            ("cd web && CI=1 npm run build", "npm run build needs 8 GB.", true),
            ("git push origin --force", "Never use `git push --force` here.", true),
            ("pytest -x tests", "`pytest` hangs without a terminal.", true),
            ("bash ./scripts/deploy.sh", "scripts/deploy.sh ignores its flags.", true),
            ("terraform -chdir=infra/prod apply", "terraform apply needs the lock table.", true),
            ("git -C web -c core.pager=cat push --force", "Never use `git push --force` here.", true),
            ("npm --silent --prefix web run build", "npm run build needs 8 GB.", true),
            ("cargo +nightly fmt", "cargo fmt reorders the imports.", true),
            ("terraform -chdir=infra plan apply", "terraform apply needs the lock table.", false),
            ("git log --grep push", "git push is slow.", false),
            ("npm run dev", "npm run build needs 8 GB.", false),
            ("git push origin", "Never use `git push --force` here.", false),
            ("make", "We make releases on Mondays.", false),
        ];
        for (command, text, expected) in cases {
            assert_eq!(ToolTarget::new(&[], command).is_referenced_by(text, &[]), expected, "{command}");
        }
    }
}
