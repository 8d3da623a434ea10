//! Links a release build of `memhooks` statically on Linux, where the C library allows it.
//!
//! Hosts start this program before every prompt and tool call, and dynamic loading and relocation would be
//! half the cost of an idle hook. Cargo cannot enable `crt-static` for one package, so linker scripts
//! redirect the shared libraries that rustc requests to their static archives.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const SHARED_LIBRARIES: [&str; 7] = ["gcc_s", "util", "rt", "pthread", "m", "dl", "c"];
const STATIC_ARCHIVES: [&str; 7] =
    ["libgcc_eh.a", "libgcc.a", "libutil.a", "libpthread.a", "libm.a", "libdl.a", "libc.a"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // `include_dir!` does not track added or removed files.
    println!("cargo::rerun-if-changed=extension");
    let get_variable = |name| env::var(name).unwrap_or_default();
    let is_native_linux =
        get_variable("TARGET").ends_with("-linux-gnu") && get_variable("TARGET") == get_variable("HOST");
    let uses_default_linking = get_variable("RUSTC_LINKER").is_empty()
        && !get_variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    if get_variable("PROFILE") != "release" || !is_native_linux || !uses_default_linking {
        return;
    }
    let Some(archives) = STATIC_ARCHIVES.iter().map(|name| find_archive(name)).collect::<Option<Vec<_>>>()
    else {
        return;
    };
    let output_directory = PathBuf::from(get_variable("OUT_DIR"));
    for name in SHARED_LIBRARIES {
        let script = format!("GROUP({})\n", archives.join(" "));
        fs::write(output_directory.join(format!("lib{name}.so")), script).expect("OUT_DIR is writable");
    }
    for argument in [&format!("-L{}", output_directory.display()), "-no-pie", "-static"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}

/// Returns the quoted path of the archive `name`, if installed. Some distributions package it separately.
fn find_archive(name: &str) -> Option<String> {
    let output = Command::new("cc").arg(format!("-print-file-name={name}")).output().ok()?;
    let path = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim());
    (path.is_absolute() && path.exists()).then(|| format!("\"{}\"", path.display()))
}
