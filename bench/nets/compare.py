"""Checks the Rust networks against PyTorch's (`check`), or times both side by side (`time`)."""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor, nn
from torch_networks import NETWORKS

# Of the largest logit.
TOLERANCE = 1e-4
SAMPLING_S = 1.0
TIMED = [
    *(f"tp-net:{shape}:20:32" for shape in ("128:16", "52:2", "60:6", "30:6")),
    *(f"{name}:128:16:20:32" for name in ("cnn-2", "gc-net", "vgg-7")),
    "conv-lstm:20:2:2:128",
    "cnn:256:1:2:128",
    "rnn:20:2:2:128",
]
CHECKED = TIMED + [f"{name}:{shape}:3:5" for name in NETWORKS for shape in ("37:5", "9:1")]


def run_example(name: str, *arguments: str) -> str:
    command = ["cargo", "run", "--quiet", "--release", "-p", "tlpha-nets", "--example", name, "--", *arguments]
    return subprocess.run(command, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(case: str) -> tuple[nn.Module, Tensor, Tensor]:
    """The network that NETWORK:ROWS:COLUMNS:CLASSES:BATCH names, and a batch of inputs and labels for it."""
    name, *sizes = case.split(":")
    rows, columns, classes, batch = map(int, sizes)
    return NETWORKS[name](rows, columns, classes), torch.randn(batch, rows, columns), torch.arange(batch) % classes


def slots(network: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """Each of the network's weights, as a view with our name and order of axes."""
    kinds = (nn.Conv1d, nn.Conv2d, nn.Linear, nn.RNNBase, nn.BatchNorm2d)
    modules = [module for module in network.modules() if isinstance(module, kinds)]
    number = 0
    for module in modules:
        state = module.state_dict()
        if isinstance(module, nn.BatchNorm2d):
            names = {"gamma": "weight", "beta": "bias", "mean": "running_mean", "variance": "running_var"}
        elif isinstance(module, nn.RNNBase):
            names = {"kernel": "weight_ih_l0", "bias": "bias_ih_l0", "recurrent": "weight_hh_l0"}
        else:
            names = {"kernel": "weight", "bias": "bias"}
        number += "kernel" in names
        layer = "output" if module is modules[-1] else f"layer{number}"
        for ours, theirs in names.items():
            weight = state[theirs]
            yield f"{layer}.{ours}", weight.permute(*range(2, weight.dim()), 1, 0) if weight.dim() > 1 else weight


def check(case: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        our_count = int(run_example("export", case, folder))
        arrays = {}
        for path in Path(folder).iterdir():
            name, shape = path.name.split("@")
            values = torch.frombuffer(bytearray(path.read_bytes()), dtype=torch.float32)
            arrays[name] = values.reshape([int(length) for length in shape.split("x")])
    network = build(case)[0].eval()
    for name, slot in slots(network):
        slot.copy_(arrays.pop(name).reshape(slot.shape))
    trained = sum(weight.numel() for weight in network.parameters() if weight.requires_grad)
    count = trained + sum(statistic.numel() for statistic in network.buffers() if statistic.is_floating_point())
    with torch.no_grad():
        logits = network(arrays.pop("inputs"))
    error = float((logits - arrays.pop("logits")).abs().max() / logits.abs().max())
    passed = count == our_count and error < TOLERANCE and not arrays
    print(case, our_count, count, trained, f"{error:.1e}", "ok" if passed else "FAILED", sep="\t", flush=True)
    return passed


def best_time_s(work: Callable[[], object]) -> float:
    began, times = time.perf_counter(), list[float]()
    while len(times) < 4 or time.perf_counter() - began < SAMPLING_S:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def time_torch(case: str, threads: int, channels_last: bool) -> tuple[float, float]:
    """Training samples a second, and microseconds for one frame."""
    torch.set_num_threads(threads)
    network, inputs, labels = build(case)
    if channels_last:
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.Adam([weight for weight in network.parameters() if weight.requires_grad], fused=True)

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(nn.functional.cross_entropy(network(inputs), labels))
        optimizer.step()

    samples_per_s = len(inputs) / best_time_s(step)
    network.eval()
    with torch.inference_mode():
        return samples_per_s, 1e6 * best_time_s(lambda: network(inputs[:1]))


def time_both(case: str) -> None:
    """PyTorch gets its better memory layout, and each side may leave its second thread unused."""
    ours, theirs, our_frame_us, their_frame_us = 0.0, 0.0, math.inf, math.inf
    for threads, execution in ((1, "fast-one-thread"), (2, "fast")):
        fields = run_example("speed", execution, case).splitlines()[1].split("\t")
        ours, our_frame_us = max(ours, float(fields[2])), min(our_frame_us, float(fields[3]))
        for channels_last in (False, True):
            samples_per_s, frame_us = time_torch(case, threads, channels_last)
            theirs, their_frame_us = max(theirs, samples_per_s), min(their_frame_us, frame_us)
        figures = f"{ours:.0f}\t{theirs:.0f}\t{ours / theirs:.1f}\t{our_frame_us:.1f}\t{their_frame_us:.1f}"
        print(case, threads, figures, sep="\t", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["check", "time"])
    parser.add_argument("cases", nargs="*", metavar="NETWORK:ROWS:COLUMNS:CLASSES:BATCH")
    arguments = parser.parse_args()
    torch.manual_seed(0)
    if arguments.job == "check":
        print("case\tparameters\ttorch_parameters\ttorch_trained\tlogit_error\tresult")
        results = [check(case) for case in arguments.cases or CHECKED]
        return 0 if all(results) else 1
    print("case\tmost_threads\tsamples_per_s\ttorch_samples_per_s\tratio\tframe_us\ttorch_frame_us")
    for case in arguments.cases or TIMED:
        time_both(case)
    return 0


if __name__ == "__main__":
    sys.exit(main())
