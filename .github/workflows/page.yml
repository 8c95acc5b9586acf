# Builds the page, for the hosted demo and for every release's binary.
name: page

on: workflow_call

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/tlpha
            target/web
          key: page-${{ hashFiles('Cargo.lock', 'Cargo.toml', 'scripts/with-tools.sh') }}
      - run: rustup toolchain install 1.100 --profile minimal && rustup default 1.100
      - run: make site
      - uses: actions/upload-artifact@v4
        with:
          name: page
          path: target/site
          if-no-files-found: error
