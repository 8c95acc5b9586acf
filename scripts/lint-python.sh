#!/usr/bin/env bash
# Runs ruff and mypy on the Python in the repository, from an environment in the user's cache folder.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=${XDG_CACHE_HOME:-$HOME/.cache}/tlpha/python
if [ ! -x "$venv/bin/mypy" ]; then
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet mypy==2.5.0 ruff==0.17.9 numpy
fi
"$venv/bin/ruff" check --no-cache .
# Each folder of scripts stands alone. The peers that benchmarks import are not installed.
git ls-files '*.py' | grep -v '^tests/' | xargs -n1 dirname | sort -u |
    xargs -n1 "$venv/bin/mypy" --cache-dir "$venv/mypy" --disallow-untyped-defs --ignore-missing-imports
