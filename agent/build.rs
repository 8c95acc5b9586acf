//! Finds the page that the binary carries, and builds it if `make` has not.

use std::{env, path::PathBuf, process::Command};

const WASM: &str = "wasm32-unknown-unknown";

fn main() {
    println!("cargo::rerun-if-env-changed=TLPHA_PAGE");
    match env::var_os("TLPHA_PAGE").map_or_else(build_page, |page| Ok(page.into())) {
        Ok(page) => {
            println!("cargo::rerun-if-changed={}", page.display());
            println!("cargo::rustc-env=TLPHA_PAGE={}", page.display());
        }
        Err(cause) => println!(
            "cargo::error=the page cannot be built: {cause}. Or run `make build` in a clone, which installs all it needs"
        ),
    }
}

fn missing_tools() -> Vec<String> {
    let rustc = env::var_os("RUSTC").expect("cargo sets RUSTC");
    let libraries = Command::new(rustc).args(["--print", "target-libdir", "--target", WASM]).output();
    let has_target = libraries.is_ok_and(|it| PathBuf::from(String::from_utf8_lossy(&it.stdout).trim()).is_dir());
    let has_trunk = Command::new("trunk").arg("--version").output().is_ok();
    let tools = [
        (!has_target).then(|| format!("Rust's {WASM} target is missing (`rustup target add {WASM}`)")),
        (!has_trunk).then(|| "trunk is missing (`cargo install --locked trunk`)".into()),
    ];
    tools.into_iter().flatten().collect()
}

fn build_page() -> Result<PathBuf, String> {
    let missing = missing_tools();
    if !missing.is_empty() {
        return Err(missing.join(", and "));
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for sources in ["core", "static", "web"] {
        println!("cargo::rerun-if-changed=../{sources}");
    }
    let built = Command::new("trunk")
        .args(["build", "--release", "--locked", "--dist"])
        .arg(out.join("page"))
        .current_dir("..")
        // The outer cargo holds the lock on its own folder, and its flags are for this machine, not for wasm.
        .env("CARGO_TARGET_DIR", out.join("target"))
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .status();
    let failure =
        "trunk failed, as shown below. Offline, it needs wasm-opt, and wasm-bindgen of the version in Cargo.toml";
    if built.is_ok_and(|status| status.success()) { Ok(out.join("page")) } else { Err(failure.into()) }
}
