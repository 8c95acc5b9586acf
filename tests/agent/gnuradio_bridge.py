"""Feeds the GNU Radio block what Parse MAC gives, with stand-ins for GNU Radio: gnuradio_bridge.py TOKEN_FILE URL"""

import sys
from types import SimpleNamespace
from unittest.mock import MagicMock


class Block(SimpleNamespace):
    message_port_register_in = set_msg_handler = MagicMock()


sys.modules["gnuradio"] = MagicMock(gr=SimpleNamespace(basic_block=Block))
sys.modules["pmt"] = MagicMock(car=lambda pdu: pdu[0], to_python=lambda value: value)

import gnuradio_block

CSI = [complex(index, 1) for index in range(-26, 27) if index]

block = gnuradio_block.TlphaSink(token_file=sys.argv[1], url=sys.argv[2])
block.start()
for metadata in [
    # Parse MAC pads only the first byte of an address.
    {"csi": CSI, "address 2": "0a:b:cc:0:1:2", "sequence number": 7},
    {"csi": CSI[1:], "address 2": "02:2:2:2:2:2"},
    {"csi": [complex("nan")] * 52, "address 2": "02:2:2:2:2:2"},
    {"address 2": "02:2:2:2:2:2"},
    {"csi": CSI, "subtype": "ACK", "ta": "de:ad:0:0:0:0"},
    {"csi": CSI, "subtype": "RTS", "ta": "03:2:2:2:2:2"},
    None,
]:
    block.forward((metadata, b""))
block.stop()
assert (block.skipped, block.dropped) == (5, 0)
