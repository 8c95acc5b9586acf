# A Rust toolchain with the wasm target, for machines whose own lacks it. scripts/with-tools.sh installs it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - trunk=0.21.14
  - binaryen=121
