//! Instruction files, Claude Code's auto-memory, and other Markdown.

use std::path::PathBuf;

use anyhow::Context;
use memcore::{Kind, NewMemory};
use memtext::{FrontMatter, Markdown, Note};

use super::ParsedImport;
use super::parsed::MAX_SHARED_BYTES;
use super::source::Source;

/// Auto-memory's index, beside its topic files.
const INDEX_FILE: &str = "MEMORY.md";
/// Instruction files that apply only to their own directory.
const DIRECTORY_SCOPED_FILES: [&str; 3] = ["/AGENTS.md", "/CLAUDE.md", "/GEMINI.md"];

/// Reads one file, and returns the files that it includes.
pub fn read_markdown(source: &Source, parsed: &mut ParsedImport) -> anyhow::Result<Vec<PathBuf>> {
    let bytes = memcli::read_text_bytes(&source.path)?;
    let is_valid_utf8 = str::from_utf8(&bytes).is_ok();
    anyhow::ensure!(is_valid_utf8 || !bytes.contains(&0), memcli::INVALID_UTF8);
    let Markdown { front_matter, mut notes, generated, includes } =
        Markdown::parse(&String::from_utf8_lossy(&bytes));
    for lines in generated {
        parsed.record_skipped(
            format!("{}, lines {} to {}", source.name, lines.start(), lines.end()),
            "a tool generated them",
        );
    }
    let mut included = Vec::new();
    for include in includes {
        match source.path.with_file_name(&include) {
            path if path.is_file() => included.push(path),
            _ if include.starts_with("~/") => {
                parsed.record_skipped(
                    format!("{}, @{include}", source.name),
                    "it is in the home directory; import it by its own path",
                );
            }
            _ => {}
        }
    }
    let is_index = source.path.ends_with(INDEX_FILE);
    if is_index {
        // A line that links to a topic file duplicates that file.
        notes.retain(|note| find_linked_file(source, note).map(|topic| included.push(topic)).is_none());
    }
    let is_topic = !is_index && is_auto_memory(source, &front_matter);
    let topic_type = front_matter.get("type").filter(|_| is_topic).map(str::to_lowercase);
    if let Some(unknown) =
        topic_type.as_deref().filter(|name| !matches!(*name, "user" | "feedback" | "project" | "reference"))
    {
        parsed.record_skipped(source.name.clone(), format!("its type \"{unknown}\" is not known"));
        return Ok(included);
    }
    let modified = front_matter.get("modified").map(|time| memcli::parse_time(time, parsed.now));
    let time = modified.transpose().context("in \"modified\"")?.or_else(|| source.get_modified_time());
    let path_suffix = get_applicable_paths(source, &front_matter)
        .map_or_default(|path_suffix| format!(" (applies to {path_suffix})"));
    anyhow::ensure!(
        path_suffix.len() <= MAX_SHARED_BYTES,
        "its front matter has over {MAX_SHARED_BYTES} bytes of paths"
    );
    let is_one_memory = is_topic && notes.len() == 1;
    parsed.documents.push(source.name.clone());
    for Note { line, text, kind } in notes {
        let is_feedback =
            topic_type.as_deref() == Some("feedback") && !matches!(kind, Kind::Rejected | Kind::Gotcha);
        let new_memory = NewMemory {
            kind: Some(if is_feedback { Kind::Preference } else { kind }),
            tags: topic_type.iter().cloned().collect(),
            time,
            local: is_topic || is_index,
            ..format!("{text}{path_suffix}").into()
        };
        if !is_valid_utf8 && new_memory.text.contains(char::REPLACEMENT_CHARACTER) {
            parsed.record_error(source.format_location(line), anyhow::anyhow!(memcli::INVALID_UTF8));
        } else if is_one_memory {
            parsed.add_keyed(
                source,
                source.format_location(line),
                NewMemory { key: Some(source.name.clone()), ..new_memory },
            );
        } else {
            parsed.add_to_document(&source.name, source, source.format_location(line), new_memory);
        }
    }
    Ok(included)
}

fn is_auto_memory(source: &Source, front_matter: &FrontMatter) -> bool {
    let has_required_fields =
        ["name", "description", "type"].iter().all(|field| front_matter.get(field).is_some());
    let in_memory_directory = source.path.parent().is_some_and(|directory| directory.ends_with("memory"));
    has_required_fields || (in_memory_directory && source.path.with_file_name(INDEX_FILE).is_file())
}

fn find_linked_file(source: &Source, note: &Note) -> Option<PathBuf> {
    let (target, _) = note.text.split_once("](")?.1.split_once(')')?;
    Some(source.path.with_file_name(target)).filter(|path| path.is_file() && !note.text.contains('\n'))
}

/// Returns the globs or directory to which the instruction file `source` is limited.
fn get_applicable_paths(source: &Source, front_matter: &FrontMatter) -> Option<String> {
    if front_matter.get("alwaysApply").is_some_and(|always| always.eq_ignore_ascii_case("true")) {
        return None;
    }
    let globs = ["globs", "applyTo", "paths"].iter().find_map(|field| front_matter.get(field));
    let directory = DIRECTORY_SCOPED_FILES.iter().find_map(|name| source.name.strip_suffix(name));
    let directory = directory.filter(|directory| !source.is_private && !directory.starts_with('.'));
    globs
        .filter(|globs| !matches!(*globs, "*" | "**" | "**/*"))
        .map(Into::into)
        .or(directory.map(|directory| format!("{directory}/")))
}
