# A tag such as v0.1.0 makes a draft release, with an archive for each platform.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  page:
    uses: ./.github/workflows/page.yml

  archive:
    needs: page
    strategy:
      fail-fast: false
      matrix:
        include:
          # An old Ubuntu, so that the binary asks for no newer glibc than Raspberry Pi OS has.
          - { runner: ubuntu-22.04, platform: linux-x86_64 }
          - { runner: ubuntu-22.04-arm, platform: linux-aarch64 }
          - { runner: macos-15, platform: darwin-arm64 }
          - { runner: windows-2022, platform: windows-x86_64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: page
          path: target/page
      - run: rustup toolchain install 1.100 --profile minimal
      - run: cargo +1.100 build --release --locked --bin tlpha
        env:
          TLPHA_PAGE: ${{ github.workspace }}/target/page
      - name: Enrol and verify with the binary
        run: target/release/tlpha bench --quick "verify profile" "verify tp-net"
      - run: scripts/package.sh ${{ matrix.platform }}
      - uses: actions/upload-artifact@v4
        with:
          name: tlpha-${{ matrix.platform }}
          path: target/package/*.tar.gz
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: tlpha-*
          merge-multiple: true
      - run: sha256sum tlpha-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" --generate-notes tlpha-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
