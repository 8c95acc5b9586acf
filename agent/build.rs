//! Finds the page that the binary carries, and builds it if `make` has not.

use std::{env, path::PathBuf, process::Command};

fn main() {
    println!("cargo::rerun-if-env-changed=TLPHA_PAGE");
    let page = env::var_os("TLPHA_PAGE").map_or_else(build_page, PathBuf::from);
    println!("cargo::rerun-if-changed={}", page.display());
    println!("cargo::rustc-env=TLPHA_PAGE={}", page.display());
}

fn build_page() -> PathBuf {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for sources in ["core", "static", "web"] {
        println!("cargo::rerun-if-changed=../{sources}");
    }
    let built = Command::new("trunk")
        .args(["build", "--release", "--dist"])
        .arg(out.join("page"))
        .current_dir("..")
        // The outer cargo holds the lock on its own folder, and its flags are for this machine, not for wasm.
        .env("CARGO_TARGET_DIR", out.join("target"))
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .status();
    if !built.is_ok_and(|status| status.success()) {
        println!(
            "cargo::error=the page could not be built. It needs trunk and Rust's wasm32-unknown-unknown target: \
             install both, or run `make build` in a clone, which installs them for you"
        );
    }
    out.join("page")
}
