"""PyTorch on our weights: eager in either memory layout, and compiled."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch
from cases import Case, Ways
from torch import Tensor, nn
from torch._inductor import config as inductor_config
from torch_networks import NETWORKS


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


def build(case: Case, channels_last: bool = False) -> nn.Module:
    network = NETWORKS[case.network](case.inputs.shape[1], case.inputs.shape[2], case.logits.shape[1]).eval()
    weights = dict(case.weights)
    for name, slot in slots(network):
        slot.copy_(torch.from_numpy(weights.pop(name)).reshape(slot.shape))
    if weights:
        raise ValueError(f"PyTorch's {case.network} has no place for {list(weights)}")
    if channels_last:
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network


def checked(case: Case, channels_last: bool) -> nn.Module:
    network = build(case, channels_last)
    with torch.no_grad():
        case.require_same("PyTorch", network(torch.from_numpy(case.inputs[:2])).numpy())
    return network


def check(case: Case) -> tuple[int, float]:
    """PyTorch's count of the parameters, with batch norm's statistics, and its logits' error."""
    network = build(case)
    trained = sum(weight.numel() for weight in network.parameters() if weight.requires_grad)
    count = trained + sum(statistic.numel() for statistic in network.buffers() if statistic.is_floating_point())
    with torch.no_grad():
        return count, case.error(network(torch.from_numpy(case.inputs)).numpy())


def use_threads(threads: int) -> None:
    torch.set_num_threads(threads)


def batch_loss(network: nn.Module, inputs: Tensor, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(network(inputs), labels)


def trainer(case: Case, channels_last: bool, loss: Callable[[nn.Module, Tensor, Tensor], Tensor]) -> Callable[[], None]:
    network = checked(case, channels_last).train()
    inputs, labels = torch.from_numpy(case.inputs), torch.from_numpy(case.labels)
    optimizer = torch.optim.Adam([weight for weight in network.parameters() if weight.requires_grad], fused=True)

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(loss(network, inputs, labels))
        optimizer.step()

    return step


def allow_vector_code() -> None:
    """conda-forge's PyTorch does not link what it compiles with SLEEF. So it fails its own probe for vector
    instructions, and unaided it compiles scalar code."""
    for library in Path(sys.prefix, "lib").glob("libsleef.so"):
        ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
        inductor_config.cpp.vec_isa_ok = True


def training(case: Case) -> Ways:
    allow_vector_code()
    yield "eager", trainer(case, False, batch_loss)
    yield "channels last", trainer(case, True, batch_loss)
    torch.compiler.reset()
    yield "compiled", trainer(case, True, torch.compile(batch_loss, dynamic=False))


def frame(case: Case) -> Ways:
    for name, channels_last in (("eager", False), ("channels last", True)):
        network = checked(case, channels_last)
        with torch.inference_mode():
            yield name, partial(network, torch.from_numpy(case.inputs[:1]))
