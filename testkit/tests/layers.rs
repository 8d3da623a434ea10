//! Checks that each top-level module of memcore and memhosts refers only to the layers below it.
//!
//! ARCHITECTURE.md describes the layers.

use std::fs;
use std::path::{Path, PathBuf};

/// Lowest first, as in each list here.
const MEMCORE_LAYERS: &[&str] = &[
    "types",
    "storage",
    "embedding",
    "index",
    "vault",
    "sync_state",
    "project",
    "conflict",
    "drift",
    "access",
    "search",
    "write",
    "transfer",
    "sync",
    "history",
    "packet",
    "session",
    "session_log",
    "curation",
    "admin",
];
const MEMHOSTS_LAYERS: &[&str] = &[
    "json",
    "template",
    "shell",
    "config",
    "host",
    "environment",
    "registry",
    "command_line",
    "registered",
    "servers",
    "trust",
    "import_discovery",
    "rules",
    "headless",
    "browser",
    "hook",
    "transcript",
    "install",
    "status",
    "delivery",
];

#[test]
fn memcore_imports_only_from_lower_layers() {
    assert_layer_order("memcore", MEMCORE_LAYERS);
}

#[test]
fn memhosts_imports_only_from_lower_layers() {
    assert_layer_order("memhosts", MEMHOSTS_LAYERS);
}

/// Panics with the file and line of each path in `package` that leads to a later module of `layers`, or
/// to a re-export of the crate root, which would hide its layer. `layers` must list every top-level module.
///
/// Comments and unit test modules are exempt.
fn assert_layer_order(package: &str, layers: &[&str]) {
    let source_directory = &Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(package).join("src");
    let mut violations = Vec::new();
    for file in list_source_files(source_directory) {
        let relative_path = file.strip_prefix(source_directory).unwrap();
        let source = fs::read_to_string(&file).unwrap();
        violations.extend(list_violations(relative_path, &source, layers));
    }
    assert!(violations.is_empty(), "the layer order is {layers:?}, but:\n{}", violations.join("\n"));
}

fn list_source_files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return path
            .read_dir()
            .unwrap()
            .flat_map(|entry| list_source_files(&entry.unwrap().path()))
            .collect();
    }
    Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then(|| path.to_owned()))
}

fn list_violations(file: &Path, source: &str, layers: &[&str]) -> Vec<String> {
    let module_path = file.with_extension("");
    let modules: Vec<_> =
        module_path.iter().filter_map(|name| name.to_str()).filter(|name| *name != "mod").collect();
    let own_layer = modules[0];
    let Some(own_index) = layers.iter().position(|layer| *layer == own_layer) else {
        let violation = format!("{}: `{own_layer}` is not in the list of layers", file.display());
        return Vec::from_iter((own_layer != "lib").then_some(violation));
    };
    let code = strip_comments_and_tests(source);
    let mut violations = Vec::new();
    for root_prefix in ["crate::".to_owned(), "super::".repeat(modules.len())] {
        for (offset, _) in code.match_indices(&root_prefix) {
            for name in list_first_segments(&code[offset + root_prefix.len()..]) {
                let reason = match layers.iter().position(|layer| *layer == name) {
                    Some(index) if index <= own_index => continue,
                    Some(_) => format!("is a higher layer than `{own_layer}`"),
                    None => "is not a layer; import it from the module that defines it".to_owned(),
                };
                let line_number = code[..offset].matches('\n').count() + 1;
                violations.push(format!("{}:{line_number}: `{root_prefix}{name}` {reason}", file.display()));
            }
        }
    }
    violations
}

/// Blanks comment lines and test modules of the rustfmt-formatted `source`, preserving line numbers.
fn strip_comments_and_tests(source: &str) -> String {
    let (mut is_in_tests, mut previous_line) = (false, "");
    let lines = source.lines().map(|line| {
        is_in_tests |= previous_line == "#[cfg(test)]" && line.starts_with("mod ") && line.ends_with('{');
        is_in_tests &= line != "}";
        previous_line = line;
        if is_in_tests || line.trim_start().starts_with("//") { "" } else { line }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Returns the first segment of the path that `code` starts with, or of each path in a leading `{..}` group.
fn list_first_segments(code: &str) -> Vec<&str> {
    let (mut starts, mut depth) = (Vec::new(), 0);
    for (offset, character) in code.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (depth, character) {
            (0, '}') => break,
            (0, _) => {
                starts.push(offset);
                break;
            }
            (1, '{' | ',') => starts.push(offset + 1),
            _ => {}
        }
    }
    let is_delimiter = |character: char| !character.is_alphanumeric() && !"_*".contains(character);
    let segments =
        starts.into_iter().filter_map(|start| code[start..].trim_start().split(is_delimiter).next());
    segments.filter(|segment| !segment.is_empty()).collect()
}

fn check_source(file: &str, source: &str) -> Vec<String> {
    list_violations(Path::new(file), source, &["low", "middle", "high"])
}

#[test]
fn upward_paths_are_reported_in_every_form() {
    for (file, source, path) in [
        ("middle.rs", "\nuse crate::high::Item;", "crate::high"),
        ("middle.rs", "\nuse crate::{\n    low::{First, Second},\n    high,\n};", "crate::high"),
        ("middle/mod.rs", "\nfn run() { super::high::run() }", "super::high"),
        ("middle/child.rs", "\nuse super::super::high;", "super::super::high"),
    ] {
        assert_eq!(
            check_source(file, source),
            [format!("{file}:2: `{path}` is a higher layer than `middle`")]
        );
    }
}

#[test]
fn root_reexports_and_unlisted_modules_are_reported() {
    assert_eq!(check_source("high.rs", "use crate::Item;\nuse crate::*;").len(), 2);
    assert_eq!(check_source("other.rs", ""), ["other.rs: `other` is not in the list of layers"]);
}

#[test]
fn only_comments_and_test_modules_are_exempt() {
    let source = "/// [`crate::high`]\nuse crate::low;\n#[cfg(test)]\nmod tests {\n    use crate::high;\n}\n";
    assert_eq!(check_source("middle.rs", source), [""; 0]);
    assert_eq!(check_source("middle.rs", &format!("{source}use crate::high;")).len(), 1);
}
