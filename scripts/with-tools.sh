#!/usr/bin/env bash
# Runs a command with Rust's wasm target, trunk, wasm-bindgen and wasm-opt at hand.
# Whatever is missing is first installed: the target by rustup, and the rest into the user's cache folder.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tlpha
export PATH=$cache/tools/bin:$cache/binaryen/bin:$PATH

trunk_version=0.22.1
# The tool must be the very version of the library.
bindgen_version=$(sed -n 's/^wasm-bindgen = "=\(.*\)"/\1/p' "$root/Cargo.toml")

has() { command -v "$1" >/dev/null; }

has_wasm_target() {
    has rustc && [ -d "$(rustc --print target-libdir --target wasm32-unknown-unknown 2>/dev/null)" ]
}

# Takes a program, its version, its crate and how far to optimise it. These run for seconds, so more would not pay.
need_crate() {
    [ "$("$1" --version 2>/dev/null)" = "$1 $2" ] ||
        CARGO_PROFILE_RELEASE_OPT_LEVEL=${4:-0} CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 \
            cargo install --locked --force --root "$cache/tools" --bin "$1" --version "$2" "$3"
}

install_tools() {
    if ! has_wasm_target; then
        has rustup || { echo "tlpha needs Rust with its wasm32-unknown-unknown target: see https://rustup.rs"; exit 1; }
        rustup target add wasm32-unknown-unknown
    fi
    if ! has wasm-opt && has micromamba; then
        micromamba create --yes --quiet --prefix "$cache/binaryen" --file "$root/environment.yml"
    elif ! has wasm-opt && has conda; then
        conda env create --quiet --prefix "$cache/binaryen" --file "$root/environment.yml"
    fi
    need_crate trunk $trunk_version trunk
    need_crate wasm-bindgen "$bindgen_version" wasm-bindgen-cli 1
}

install_tools >&2
exec "$@"
