#!/usr/bin/env bash
# Runs a command with Rust, its wasm target, trunk and wasm-bindgen on PATH.
# Whatever is missing is first installed into the user's cache folder.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/tlpha/toolchain
export PATH=$tools/bin:$PATH

has() { command -v "$1" >/dev/null; }

has_wasm_target() {
    has rustc && [ -d "$(rustc --print target-libdir --target wasm32-unknown-unknown 2>/dev/null)" ]
}

# The tools run for seconds, so optimising them would cost more than it saves.
install_crate() { CARGO_PROFILE_RELEASE_OPT_LEVEL=1 cargo install --locked --root "$tools" "$@"; }

install_tools() {
    if ! has_wasm_target; then
        if has micromamba; then
            micromamba create --yes --quiet --prefix "$tools" --file "$root/environment.yml"
        elif has conda; then
            conda env create --quiet --prefix "$tools" --file "$root/environment.yml"
        elif has rustup; then
            rustup target add wasm32-unknown-unknown
        else
            echo "tlpha needs Rust with its wasm target. Install rustup (https://rustup.rs) or micromamba."
            exit 1
        fi
        hash -r
    fi
    has trunk || install_crate trunk --version 0.21.14

    # The tool must be the very version of the library.
    local bindgen
    bindgen=$(sed -n 's/^wasm-bindgen = "=\(.*\)"/\1/p' "$root/Cargo.toml")
    if [ "$(wasm-bindgen --version 2>/dev/null)" != "wasm-bindgen $bindgen" ]; then
        install_crate wasm-bindgen-cli --version "$bindgen" --bin wasm-bindgen --force
    fi
}

install_tools >&2
exec "$@"
