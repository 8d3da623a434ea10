//! An isolated home directory in which tests run Memvault's programs.
//!
//! Programs run with a cleared environment and no network. They come from the target directory, so
//! tests that use another package's program need `cargo test --workspace`.

mod environment;
mod mcp;
mod ui_client;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use memmodel::{DEFAULT_MODEL, Models};

pub use self::environment::{Output, TestEnvironment, run_command};
pub use self::mcp::{McpClient, ToolReply};
pub use self::ui_client::{Response, UiClient};

/// Returns the directory of the built programs: the ancestor of this executable with Cargo's lock file.
fn get_target_directory() -> PathBuf {
    let executable = std::env::current_exe().unwrap();
    let directory = executable.ancestors().find(|directory| directory.join(".cargo-lock").exists());
    directory.expect("the executable must be in Cargo's target directory").to_owned()
}

/// The path of one of the workspace's programs.
pub fn get_program_path(name: &str) -> PathBuf {
    let path = get_target_directory().join(name).with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "{name} is not built; run `cargo test --workspace`");
    path
}

/// Returns a model directory with the real default model, which is downloaded on first use.
pub fn get_models_directory() -> &'static Path {
    static DIRECTORY: OnceLock<PathBuf> = OnceLock::new();
    DIRECTORY.get_or_init(|| {
        let shared = std::env::var_os("MEMVAULT_TEST_MODELS").map(PathBuf::from);
        let directory = shared.unwrap_or_else(|| get_target_directory().with_file_name("test-models"));
        Models::new(&directory).fetch(DEFAULT_MODEL, &mut |_, _| {}).expect("the tests need the real model");
        directory
    })
}

/// Lists the files under `directory` recursively, sorted.
pub fn list_files(directory: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in directory.read_dir().into_iter().flatten() {
        let path = entry.unwrap().path();
        if path.is_dir() { files.extend(list_files(&path)) } else { files.push(path) }
    }
    files.sort();
    files
}

/// Lists the files under `directory` that contain `text`, ignoring ASCII case.
pub fn find_files_containing(directory: &Path, text: &str) -> Vec<PathBuf> {
    let mut files = list_files(directory);
    files.retain(|path| {
        let bytes = std::fs::read(path).unwrap();
        bytes.windows(text.len()).any(|window| window.eq_ignore_ascii_case(text.as_bytes()))
    });
    files
}

/// Reads each segment file under `directory`. Terms are compressed, so [`find_files_containing`] misses them.
pub fn read_segment_files(directory: &Path) -> BTreeSet<Vec<u8>> {
    let segments = list_files(directory)
        .into_iter()
        .filter(|path| path.extension().is_some_and(|extension| extension == "run"));
    // A running server may delete a segment concurrently, after a merge.
    segments.filter_map(|path| std::fs::read(path).ok()).collect()
}
