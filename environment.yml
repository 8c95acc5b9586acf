# wasm-opt, for machines that have conda. Elsewhere trunk downloads it. scripts/with-tools.sh installs it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binaryen>=121
