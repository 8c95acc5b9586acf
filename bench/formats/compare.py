"""Times tlpha's readers beside csiread, and measures their memory on large files.

Large files are made by repeating the records of real captures. Times are CPU seconds, the best of
several runs. tlpha's time includes starting its process; csiread's leaves out Python's start and imports.
"""

import argparse
import resource
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import csiread  # type: ignore[import-untyped]
import numpy as np

MEGABYTE = 1_000_000
PCAP_HEADER_BYTES = 24


class Case(NamedTuple):
    name: str
    capture: str
    header_bytes: int
    reader: Callable[[str], Any]


def picoscenes(tones: int, rx: int, tx: int) -> Callable[[str], Any]:
    return lambda path: csiread.Picoscenes(path, {"CSI": (tones, rx, tx)}, False)


def nexmon(chip: str) -> Callable[[str], Any]:
    return lambda path: csiread.Nexmon(path, chip, 80, False)


CASES = [
    Case("Intel 5300", "intel5300/sample_0x1_ap.dat", 0, lambda path: csiread.Intel(path, 3, 2, if_report=False)),
    Case("Atheros", "atheros/ath_csi_1.dat", 0, lambda path: csiread.Atheros(path, 3, 2, if_report=False)),
    Case("Nexmon 43455c0", "nexmon/example_43455c0.pcap", PCAP_HEADER_BYTES, nexmon("43455c0")),
    Case("Nexmon 4358", "nexmon/example_4358.pcap", PCAP_HEADER_BYTES, nexmon("4358")),
    Case("Nexmon 4366c0", "nexmon/example_4366c0.pcap", PCAP_HEADER_BYTES, nexmon("4366c0")),
    Case("ESP32", "esp32_csi_tool/example_csi.csv", 0, lambda path: csiread.ESP32(path, False)),
    Case("PicoScenes QCA9300", "picoscenes/rx_by_qca9300.csi", 0, picoscenes(56, 3, 1)),
    Case("PicoScenes 5300", "picoscenes/rx_by_iwl5300.csi", 0, picoscenes(30, 3, 2)),
    Case("PicoScenes AX200", "picoscenes/picoscenes_ax200_example.csi", 0, picoscenes(56, 2, 1)),
    Case("PicoScenes USRP", "picoscenes/rx_by_usrpN210.csi", 0, picoscenes(56, 1, 1)),
]


def repeat_records(captures: Path, case: Case, size_bytes: int, path: Path) -> None:
    data = (captures / case.capture).read_bytes()
    records = data[case.header_bytes :]
    with path.open("wb") as output:
        output.write(data[: case.header_bytes])
        while output.tell() < size_bytes:
            output.write(records)


def run_tlpha(binary: Path, path: Path) -> tuple[float, int]:
    """CPU seconds and frames."""

    def used_s() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before_s = used_s()
    frames = subprocess.run([binary, path, "count"], capture_output=True, check=True).stdout
    return used_s() - before_s, int(frames)


def run_csiread(case: Case, path: Path) -> tuple[float, int]:
    """CPU seconds and packets."""
    before_s = time.process_time()
    reader = case.reader(str(path))
    reader.read()
    return time.process_time() - before_s, int(reader.count)


def compare_speed(binary: Path, captures: Path, path: Path, runs: int) -> None:
    print("| 100 MB of | csiread, s | tlpha, s | times as fast |\n|---|---|---|---|")
    for case in CASES:
        repeat_records(captures, case, 100 * MEGABYTE, path)
        theirs_s, packets = min(run_csiread(case, path) for _ in range(runs))
        ours_s, frames = min(run_tlpha(binary, path) for _ in range(runs))
        # The 4358 capture has four packets to a frame.
        if packets != frames * (4 if "4358" in case.name else 1):
            raise SystemExit(f"{case.name}: csiread read {packets} packets, and tlpha {frames} frames")
        print(f"| {case.name} | {theirs_s:.3f} | {ours_s:.3f} | {theirs_s / ours_s:.1f} |", flush=True)


def write_array(output: Any, fortran_order: bool, size_bytes: int) -> None:
    block = np.random.default_rng(0).integers(-40, 40, (1000, 30, 3, 4)).astype("<f4").tobytes()
    blocks = size_bytes // len(block)
    header = {"descr": "<c8", "fortran_order": fortran_order, "shape": (1000 * blocks, 30, 3, 2)}
    np.lib.format.write_array_header_1_0(output, header)
    for _ in range(blocks):
        output.write(block)


def measure_memory(binary: Path, captures: Path, path: Path) -> None:
    size_bytes = 1000 * MEGABYTE

    def report(name: str) -> None:
        # A child of this process would count this process's memory as its own peak.
        command: list[str | Path] = ["/usr/bin/time", "-f", "%M", binary, path, "summary"]
        peak_kb = subprocess.run(command, capture_output=True, check=True).stderr.split()[-1]
        print(f"| {name} | {int(peak_kb) * 1024 / MEGABYTE:.0f} |", flush=True)

    print("| 1 GB of | peak memory, MB |\n|---|---|")
    for case in (CASES[0], CASES[2], CASES[5]):
        repeat_records(captures, case, size_bytes, path)
        report(case.name)
    for fortran_order in (False, True):
        with path.open("wb") as output:
            write_array(output, fortran_order, size_bytes)
        report(f"`.npy`, {'Fortran' if fortran_order else 'C'} order")
    for name, method in (("stored", zipfile.ZIP_STORED), ("compressed", zipfile.ZIP_DEFLATED)):
        with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive, archive.open("csi.npy", "w") as member:
            write_array(member, False, size_bytes)
        report(f"`.npz`, {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["speed", "memory"])
    parser.add_argument("captures", type=Path, help="the folder of real captures")
    parser.add_argument("--binary", type=Path, default=Path("target/release/examples/read"))
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "capture"
        if arguments.measure == "speed":
            compare_speed(arguments.binary, arguments.captures, path, arguments.runs)
        else:
            measure_memory(arguments.binary, arguments.captures, path)


if __name__ == "__main__":
    main()
