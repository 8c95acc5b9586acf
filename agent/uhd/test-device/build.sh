#!/bin/sh
# Builds the test device into the folder given. Point UHD_MODULE_PATH at that folder, and keep nothing else in it.
# Needs g++, libuhd-dev and libboost-dev.
set -eu
here=$(dirname "$0")
module=${1:?give the folder to build into}/libtlpha_test_device.so
[ -e "$module" ] && [ -z "$(find "$here" -name '*.[ch]pp' -newer "$module")" ] && exit 0
mkdir -p "$1"
# Built beside the folder and moved in whole, so that libuhd never loads half a file.
partial=$(mktemp "${1%/}.XXXXXX")
trap 'rm -f "$partial"' EXIT
${CXX:-g++} -std=c++17 -O1 -Wall -Wextra -shared -fPIC -fcx-limited-range "$here/device.cpp" -o "$partial" -luhd
chmod 755 "$partial"
mv "$partial" "$module"
