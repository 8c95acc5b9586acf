#!/usr/bin/env bash
# Packs the built binary and the manual as target/package/tlpha-VERSION-PLATFORM.tar.gz.
set -euo pipefail
cd "$(dirname "$0")/.."

platform=${1:-$(uname -sm | tr 'A-Z ' 'a-z-')}
name=$(target/release/tlpha --version | tr -d '\r' | tr ' ' -)-$platform
binary=target/release/tlpha
if [ -e $binary.exe ]; then binary=$binary.exe; fi

rm -rf target/package
mkdir -p "target/package/$name/core"
cp -R $binary README.md CHANGELOG.md LICENSE-* docs examples packaging "target/package/$name"
cp core/README.md "target/package/$name/core"
tar -czf "target/package/$name.tar.gz" -C target/package "$name"
rm -r "target/package/$name"
echo "target/package/$name.tar.gz"
