#!/bin/sh
# Builds Memvault, installs its programs in cargo's bin directory, downloads the search model and configures the
# detected hosts. Arguments are passed to `memhooks install`: `./install.sh codex` configures only Codex.
set -eu
cd "$(dirname "$0")"

programs="memvault memmcp memhooks memrules memgrade"
bin_directory="${CARGO_INSTALL_ROOT:-${CARGO_HOME:-$HOME/.cargo}}/bin"

# One build: `cargo install` would recompile the shared libraries for each program's feature set.
# shellcheck disable=SC2046,SC2086
cargo build --release --locked --target-dir target $(printf -- '--package %s ' $programs)

mkdir -p "$bin_directory"
for program in $programs; do
    # Rename atomically, so that a concurrent hook never executes a partially copied binary.
    cp "target/release/$program" "$bin_directory/$program.new"
    mv -f "$bin_directory/$program.new" "$bin_directory/$program"
done
echo "Installed $programs in $bin_directory"

"$bin_directory/memhooks" install "$@"
case ":$PATH:" in
    *":$bin_directory:"*) ;;
    *) echo "Add $bin_directory to your PATH to run memvault." ;;
esac
