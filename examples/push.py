"""Pushes frames to `tlpha serve --source push`.

python3 push.py ~/.local/share/tlpha/push-token [URL]
"""

import cmath
import json
import random
import sys
import time
import urllib.request
from pathlib import Path

SUBCARRIERS = [index for index in range(-26, 27) if index != 0]
# The token must not go to a proxy that the environment names.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def push(url: str, token: str, sender: str, csi: list[complex]) -> None:
    frame = {"id": sender, "csi": [[value.real, value.imag] for value in csi]}
    body = json.dumps({"subcarriers": SUBCARRIERS, "frames": [frame]}).encode()
    request = urllib.request.Request(f"{url}/frames", body, {"Authorization": f"Bearer {token}"})
    OPENER.open(request, timeout=5).close()


if __name__ == "__main__":
    token = Path(sys.argv[1]).read_text().strip()
    url = sys.argv[2] if len(sys.argv) > 2 else "http://127.0.0.1:8574"
    for _ in range(100):
        # A direct path, an echo and some noise, in place of your radio's values.
        csi = [1 + 0.5 * cmath.exp(-0.3j * index) + random.gauss(0, 0.02) for index in SUBCARRIERS]
        push(url, token, "demo", csi)
        time.sleep(0.01)
