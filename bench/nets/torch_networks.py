"""The seven networks in PyTorch, written from the papers and docs/networks.md as a check on the Rust ones."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def normalized(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, padding=size // 2), nn.BatchNorm2d(outputs), nn.ELU())


def halve() -> nn.Module:
    return nn.MaxPool2d(2, ceil_mode=True)


def reduced(length: int, factor: int) -> int:
    return -(-length // factor)


class Flatten(nn.Module):
    """Flattens with the channels last, as Keras does."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.movedim(1, -1).flatten(1)


class AsImage(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return inputs.unsqueeze(1)


class Transpose(nn.Module):
    def forward(self, sequence: Tensor) -> Tensor:
        return sequence.transpose(1, 2)


class LastState(nn.Module):
    def __init__(self, recurrent: nn.RNNBase) -> None:
        super().__init__()
        self.recurrent = recurrent
        # PyTorch has two biases that are only ever added together. Keras and the papers have one.
        nn.init.zeros_(recurrent.get_parameter("bias_hh_l0")).requires_grad_(False)

    def forward(self, sequence: Tensor) -> Tensor:
        states: Tensor = self.recurrent(sequence)[0]
        return states[:, -1]


class TpNet(nn.Module):
    def __init__(self, rows: int, columns: int, classes: int) -> None:
        super().__init__()
        self.first = normalized(1, 16, 1)
        self.rest = nn.Sequential(
            normalized(16, 32, 3),
            halve(),
            normalized(32, 32, 1),
            normalized(32, 32, 3),
            halve(),
            nn.AvgPool2d(2, ceil_mode=True),
            Flatten(),
        )
        self.output = nn.Linear(reduced(rows, 8) * reduced(columns, 8) * 32 + 16, classes)

    def forward(self, inputs: Tensor) -> Tensor:
        first = self.first(inputs.unsqueeze(1))
        logits: Tensor = self.output(torch.cat([self.rest(first), first.mean((2, 3))], 1))
        return logits


class GcNet(nn.Module):
    def __init__(self, rows: int, columns: int, classes: int) -> None:
        super().__init__()
        self.first, self.second, self.third = normalized(1, 64, 3), normalized(64, 64, 3), normalized(64, 64, 3)
        self.halve = halve()
        self.head = nn.Sequential(nn.Linear(192, 64), nn.ELU(), nn.Linear(64, classes))

    def forward(self, inputs: Tensor) -> Tensor:
        first = self.first(inputs.unsqueeze(1))
        second = self.second(self.halve(first))
        third = self.third(self.halve(second))
        logits: Tensor = self.head(torch.cat([maps.mean((2, 3)) for maps in (third, first, second)], 1))
        return logits


def cnn_2(rows: int, columns: int, classes: int) -> nn.Module:
    return nn.Sequential(
        AsImage(),
        *(nn.Conv2d(1, 8, 4, padding="same"), nn.ReLU(), nn.AvgPool2d(4, ceil_mode=True)),
        *(nn.Conv2d(8, 16, 2, padding="same"), nn.ReLU(), nn.AvgPool2d(2, ceil_mode=True)),
        Flatten(),
        nn.Linear(reduced(rows, 8) * reduced(columns, 8) * 16, classes),
    )


def vgg_7(rows: int, columns: int, classes: int) -> nn.Module:
    layers: list[nn.Module] = [AsImage()]
    inputs = 1
    for stage in ([64, 64], [128, 128], [256, 256, 256]):
        for outputs in stage:
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ELU()]
            inputs = outputs
        layers.append(halve())
    features = reduced(rows, 8) * reduced(columns, 8) * 256
    return nn.Sequential(*layers, Flatten(), nn.Linear(features, 512), nn.ELU(), nn.Linear(512, classes))


def along_rows(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv1d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool1d(2, ceil_mode=True))


def head(inputs: int, hidden: int, classes: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, classes))


def conv_lstm(rows: int, columns: int, classes: int) -> nn.Module:
    memory = LastState(nn.LSTM(16, 32, batch_first=True))
    return nn.Sequential(Transpose(), along_rows(columns, 16), Transpose(), memory, head(32, 16, classes))


def cnn(rows: int, columns: int, classes: int) -> nn.Module:
    features = reduced(rows, 4) * 32
    return nn.Sequential(
        Transpose(), along_rows(columns, 16), along_rows(16, 32), Flatten(), head(features, 32, classes)
    )


def rnn(rows: int, columns: int, classes: int) -> nn.Module:
    return nn.Sequential(LastState(nn.RNN(columns, 32, batch_first=True)), head(32, 16, classes))


NETWORKS: dict[str, Callable[[int, int, int], nn.Module]] = {
    "tp-net": TpNet,
    "cnn-2": cnn_2,
    "gc-net": GcNet,
    "vgg-7": vgg_7,
    "conv-lstm": conv_lstm,
    "cnn": cnn,
    "rnn": rnn,
}
