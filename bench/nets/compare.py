"""Times the networks beside their peers (`training`, `frame`, or `time` for both), or checks them against PyTorch's."""

import argparse
import importlib
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from cases import TABLES, TOLERANCE, Case, run_example, select

# As in the `speed` example: the best of many short readings, which other load on the machine disturbs least.
SAMPLING_S = 1.0
READING_S = 0.001
PEERS = {"ONNX Runtime": "onnx_peer", "PyTorch": "torch_peer", "Keras": "keras_peer"}
PEER_ENVIRONMENT = {
    "KERAS_BACKEND": "tensorflow",
    "TF_CPP_MIN_LOG_LEVEL": "2",
    # Like our kernels, the peers reuse their large buffers and do not ask the system for fresh pages.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
}


def best_time_s(work: Callable[[], object]) -> float:
    work()
    began, readings = time.perf_counter(), list[float]()
    while len(readings) < 3 or time.perf_counter() - began < SAMPLING_S:
        start, calls = time.perf_counter(), 0
        while time.perf_counter() - start < READING_S:
            work()
            calls += 1
        readings.append((time.perf_counter() - start) / calls)
    return min(readings)


def time_ways(peer: str, threads: int, job: str, case: Case) -> list[tuple[float, str]]:
    module = importlib.import_module(PEERS[peer])
    module.use_threads(threads)
    return [(best_time_s(work), way) for way, work in getattr(module, job)(case)]


@cache
def process(peer: str, threads: int) -> ProcessPoolExecutor:
    """A process for each, since TensorFlow fixes its threads once and the peers' thread pools would meet."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def fastest(peer: str, most_threads: int, job: str, case: Case) -> tuple[float, str]:
    """A peer's best time in seconds, and how it got it. Every time goes to the standard error."""
    results = []
    for threads in range(1, most_threads + 1):
        for seconds, way in process(peer, threads).submit(time_ways, peer, threads, job, case).result():
            results.append((seconds, way if most_threads == 1 else f"{way}, {threads}"))
            print(f"{case.name} {job}: {peer} {way} on {threads} takes {1e6 * seconds:.1f} µs", file=sys.stderr)
    return min(results)


def ours(job: str, execution: str, case: Case) -> float:
    return float(run_example("speed", f"--only={job}", execution, case.name))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def export(name: str) -> Case:
    with tempfile.TemporaryDirectory() as folder:
        return Case.export(name, Path(folder))


def time_training(cases: list[Case], threads: int) -> None:
    header("training, samples/s", "tlpha, one thread", "tlpha", "PyTorch", "Keras", "ratio")
    for case in cases:
        alone = ours("training", "fast-one-thread", case)
        rate = ours("training", "fast", case) if threads > 1 else alone
        peers = [fastest(peer, threads, "training", case) for peer in ("PyTorch", "Keras")]
        cells = [f"{len(case.inputs) / seconds:,.0f} ({way})" for seconds, way in peers]
        row(f"`{case.name}`", f"{alone:,.0f}", f"{rate:,.0f}", *cells, f"{rate * min(peers)[0] / len(case.inputs):.1f}")


def time_frames(cases: list[Case]) -> None:
    header("one frame, µs", "tlpha", *PEERS, "ratio")
    for case in cases:
        frame_us = ours("frame", "fast-one-thread", case)
        peers_us = [1e6 * fastest(peer, 1, "frame", case)[0] for peer in PEERS]
        row(f"`{case.name}`", *(f"{value:,.1f}" for value in (frame_us, *peers_us)), f"{min(peers_us) / frame_us:.1f}")


def check(names: list[str]) -> bool:
    import torch_peer

    header("case", "parameters", "PyTorch's", "logit error", "result")
    passes = []
    for case in map(export, names):
        count, error = torch_peer.check(case)
        passes.append(count == case.parameter_count and error < TOLERANCE)
        row(f"`{case.name}`", case.parameter_count, count, f"{error:.1e}", "ok" if passes[-1] else "FAILED")
    return all(passes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["check", "time", "training", "frame"])
    parser.add_argument("filters", nargs="*", help="NETWORK:ROWS:COLUMNS:CLASSES:BATCH, or part of a usual one")
    parser.add_argument("--threads", type=int, choices=[1, 2], default=2, help="the most that training may use")
    arguments = parser.parse_args()
    names = select(arguments.filters)
    if arguments.job == "check":
        odd = [f"{network}:{shape}:3:5" for network in TABLES["layers"] for shape in ("37:5", "9:1")]
        return 0 if check(names if arguments.filters else names + odd) else 1
    os.environ.update(PEER_ENVIRONMENT)
    cases = [export(name) for name in names]
    if arguments.job != "frame":
        time_training(cases, arguments.threads)
    if arguments.job != "training":
        time_frames(cases)
    return 0


if __name__ == "__main__":
    sys.exit(main())
