#!/usr/bin/env bash
# Writes small models and an agent's state in today's formats, as tests/fixtures/VERSION.
# Run it once for each new format version, and keep the older folders.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
tlpha=$root/target/release/tlpha
out=$root/tests/fixtures/${1:?name the version, such as v2}
mkdir "$out"
TLPHA_HOME=$(mktemp -d)
export TLPHA_HOME
cd "$TLPHA_HOME"

office=(simulate office --devices 2 --antennas 1)
"$tlpha" "${office[@]}" --frames 12 -o trusted.npz
"$tlpha" "${office[@]}" --frames 4 --skip 12 --attack stranger -o "$out/later.npz"
# One method for each way of storing.
for method in profile tp-net threshold conv-lstm svm pca-gmm klt-gmm; do
    "$tlpha" enroll trusted.npz --method "$method" -o "$out/$method.tlpha"
    echo "$method $("$tlpha" verify "$out/later.npz" --model "$out/$method.tlpha" | tail -n +2 | cut -d, -f4 | xargs)"
done | grep -v ' on ' >"$out/verdicts.txt"

# A device that has moved, for which somebody vouches.
"$tlpha" simulate office --devices 1 --antennas 2 --frames 12 -o here.npz
"$tlpha" simulate office --devices 1 --antennas 2 --frames 600 --seed 3 -o there.npz
"$tlpha" enroll here.npz --method threshold -o model
"$tlpha" watch --source replay:there.npz,once --model model --state "$out/state.sqlite" --port 0 >/dev/null 2>log &
sleep 1
curl --fail --silent --config - --json '{"seconds": 60}' "$(grep -o 'http://[0-9.:]*' log)/api/devices/node-1/vouch" \
    <<<"header = \"Authorization: Bearer $(cat token)\""
sleep 3
kill $!
wait
rm -r "$TLPHA_HOME" "$out/state.sqlite-journal"
