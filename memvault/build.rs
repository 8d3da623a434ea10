//! Rebuilds `memvault` when a web UI file is added or removed, which `include_dir!` does not track.

fn main() {
    println!("cargo::rerun-if-changed=src/ui/assets");
}
