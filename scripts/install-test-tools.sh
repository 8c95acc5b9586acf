#!/usr/bin/env bash
# Installs the programs that the tests drive, if they are missing.
set -euo pipefail

node -e 'process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)' 2>/dev/null || { echo "The tests need Node.js 26." >&2; exit 1; }

missing=()
need() { command -v "$1" >/dev/null || missing+=("${@:2}"); }

need "${CHROMIUM:-chromium}" chromium fonts-dejavu-core fonts-liberation
need "${FIREFOX:-firefox-esr}" firefox-esr
need g++ g++
need ip iproute2
need openssl openssl
need mosquitto_passwd mosquitto
need mosquitto_sub mosquitto-clients
[ -e /usr/include/uhd.h ] || missing+=(libuhd-dev)
[ -e /usr/include/boost/version.hpp ] || missing+=(libboost-dev)

[ ${#missing[@]} -gt 0 ] || exit 0
if ! command -v apt-get >/dev/null; then
    echo "The tests need what Debian calls: ${missing[*]}" >&2
    exit 1
fi
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
as_root apt-get update -qq
as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
