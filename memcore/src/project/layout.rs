//! Decides whether a subdirectory of a plain project is part of it, or a project of its own.
//!
//! A memory written in `~/code` makes that directory a project, which must not include its subprojects.

use std::path::{Path, PathBuf};

/// Entries that mark the top directory of a project.
const PROJECT_MARKERS: &str = ".git .hg .jj .svn build.gradle build.gradle.kts build.sbt build.zig cargo.toml \
    cmakelists.txt compose.yaml composer.json deno.json docker-compose.yml flake.nix gemfile go.mod go.work \
    justfile makefile meson.build mix.exs package.json package.swift pom.xml pubspec.yaml pyproject.toml \
    requirements.txt settings.gradle settings.gradle.kts setup.py";
/// Conventional names for the parts of one project.
const COMPONENT_NAMES: &str = "assets bench benches bin build chapters cmd components config data dist doc docs \
    drafts examples figures images img include internal lib migrations node_modules notebooks pkg public \
    resources scripts spec src static styles target templates test tests utils";
/// Conventional names for a directory of projects.
const CONTAINER_NAMES: &str = "clients code desktop dev developer development documents downloads git github \
    playground projects repos repositories sandbox scratch sites source src temp tmp work workspace workspaces";
/// A directory of projects may have such files too, so they are no evidence of a project.
const NOTE_EXTENSIONS: &str = "md txt org pdf zip gz ini";
/// Conventional names, without the extension, for the top file of a program or document.
const ENTRY_POINT_NAMES: &str = "__init__ __main__ app index main manage server";

/// Whether `subdirectory` is part of the project in its ancestor `project_directory`.
pub(super) fn is_part_of(subdirectory: &Path, project_directory: &Path) -> bool {
    let entries = list_entries(project_directory);
    let is_visible =
        |entry: &&PathBuf| !entry.file_name().unwrap_or_default().to_string_lossy().starts_with('.');
    let list_children =
        || entries.iter().filter(is_visible).filter(|entry| !has_name(entry, COMPONENT_NAMES));
    let is_container = has_name(project_directory, CONTAINER_NAMES)
        || list_children().any(|child| child.join(".git").exists());
    let has_manifest = entries.iter().any(|entry| has_name(entry, PROJECT_MARKERS));
    if !is_container && has_manifest {
        return true;
    }
    let mut path: Vec<&Path> =
        subdirectory.ancestors().take_while(|path| *path != project_directory).collect();
    let is_component = path.last().is_some_and(|child| has_name(child, COMPONENT_NAMES));
    if is_component {
        path.pop();
    }
    if path.into_iter().any(has_project_marker) {
        return false;
    }
    let has_entry_point = || entries.iter().any(|entry| is_entry_point(entry, project_directory));
    if is_component {
        // Any of these names may also be that of a project, as in `~/code/docs`.
        let is_source = subdirectory.starts_with(project_directory.join("src"));
        return !is_container || has_manifest || is_source || has_entry_point();
    }
    !is_container && has_entry_point() && !list_children().any(|child| has_project_marker(child))
}

/// Whether `entry` is `src`, a file such as `main.py`, or a file that is named after `directory`.
/// A directory of projects may have any other stray file.
fn is_entry_point(entry: &Path, directory: &Path) -> bool {
    if entry.is_dir() {
        return has_name(entry, "src") && !has_name(directory, CONTAINER_NAMES);
    }
    let stem = entry.file_stem();
    entry.extension().is_some_and(|extension| !has_name(extension.as_ref(), NOTE_EXTENSIONS))
        && (stem == directory.file_name()
            || stem.is_some_and(|stem| has_name(stem.as_ref(), ENTRY_POINT_NAMES)))
}

fn has_project_marker(directory: &Path) -> bool {
    list_entries(directory).iter().any(|entry| has_name(entry, PROJECT_MARKERS))
}

fn has_name(path: &Path, names: &str) -> bool {
    path.file_name().is_some_and(|name| names.split(' ').any(|listed| name.eq_ignore_ascii_case(listed)))
}

/// An unreadable directory has no entries.
pub(super) fn list_entries(directory: &Path) -> Vec<PathBuf> {
    crate::storage::list_directory(directory).unwrap_or_default()
}
