#!/usr/bin/env bash
# Runs actionlint on the workflows and shellcheck on the scripts, from conda-forge if they are missing.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=${XDG_CACHE_HOME:-$HOME/.cache}/tlpha/linters
export PATH=$tools/bin:$PATH
if ! command -v actionlint >/dev/null || ! command -v shellcheck >/dev/null; then
    command -v micromamba >/dev/null || { echo "Install actionlint and shellcheck, or micromamba." >&2; exit 1; }
    micromamba create --yes --quiet --prefix "$tools" --channel conda-forge actionlint shellcheck
fi
actionlint
git ls-files '*.sh' .ci/run | xargs shellcheck
