"""Forwards gr-ieee802-11's CSI, with the sender's MAC address, to `tlpha serve --source push`.

Paste this file into a Python Block in GNU Radio Companion, and connect the output of WiFi Parse MAC to it.
"""

import cmath
import json
import queue
import sys
import threading
import time
import urllib.request
from pathlib import Path
from typing import Any

import pmt
from gnuradio import gr

SUBCARRIERS = [index for index in range(-26, 27) if index != 0]
QUEUED_FRAMES = 1000
# Parse MAC gives every control frame a "ta", but in others, such as ACK and CTS, those bytes are no address.
CONTROL_WITH_SENDER = {"RTS", "PS Poll", "Block ACK", "Block ACK Request", "CF-End", "CF-End + CF-ACK"}


def to_frame(metadata: dict[str, Any]) -> dict[str, Any] | None:
    """None for a packet that has no sender or no usable CSI."""
    is_control = metadata.get("subtype") in CONTROL_WITH_SENDER
    address = metadata.get("ta" if is_control else "address 2")
    csi = [complex(value) for value in metadata.get("csi", [])]
    if address is None or len(csi) != len(SUBCARRIERS) or not all(map(cmath.isfinite, csi)):
        return None
    # Parse MAC drops leading zeros. In a control frame, the group bit only signals the bandwidth.
    mac = [int(part, 16) for part in address.split(":")]
    mac[0] &= 0xFE if is_control else 0xFF
    return {
        "id": bytes(mac).hex(":"),
        "time": time.monotonic(),
        "sequence": metadata.get("sequence number"),
        "csi": [[value.real, value.imag] for value in csi],
    }


class TlphaSink(gr.basic_block):
    """Posts from a thread of its own, so that the flowgraph never waits for the agent."""

    def __init__(self, token_file: str = "~/.local/share/tlpha/push-token", url: str = "http://127.0.0.1:8574") -> None:
        gr.basic_block.__init__(self, name="tlpha sink", in_sig=None, out_sig=None)
        self.message_port_register_in(pmt.intern("in"))
        self.set_msg_handler(pmt.intern("in"), self.forward)
        self._token_file, self._url = Path(token_file).expanduser(), url
        self._frames: queue.Queue[dict[str, Any]] = queue.Queue(QUEUED_FRAMES)
        self._stopping = threading.Event()
        self.skipped = self.dropped = 0

    def forward(self, pdu: Any) -> None:
        frame = to_frame(pmt.to_python(pmt.car(pdu)) or {})
        if frame is None:
            self.skipped += 1
        elif self._frames.full():
            self.dropped += 1
        else:
            self._frames.put(frame)

    def start(self) -> bool:
        self._stopping.clear()
        self._thread = threading.Thread(target=self._post_until_stopped, daemon=True)
        self._thread.start()
        return True

    def stop(self) -> bool:
        self._stopping.set()
        self._thread.join()
        print(f"tlpha: {self.skipped} packets had no sender or no CSI, and {self.dropped} were dropped", file=sys.stderr)
        return True

    def _post_until_stopped(self) -> None:
        while not self._stopping.wait(0.05):
            self._post()
        self._post()

    def _post(self) -> None:
        frames = [self._frames.get() for _ in range(self._frames.qsize())]
        if not frames:
            return
        body = json.dumps({"subcarriers": SUBCARRIERS, "frames": frames}).encode()
        # The token must not go to a proxy that the environment names.
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            headers = {"Authorization": f"Bearer {self._token_file.read_text().strip()}"}
            opener.open(urllib.request.Request(f"{self._url}/frames", body, headers), timeout=5).close()
        except OSError as error:
            self.dropped += len(frames)
            print(f"tlpha: dropped {len(frames)} frames: {error}", file=sys.stderr)
            self._stopping.wait(1)
