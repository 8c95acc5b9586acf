"""The cases that every peer runs, with our weights, inputs and logits for each."""

import json
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The benchmark's rows, and what Keras and TensorFlow.js cannot tell of each network from its weights.
TABLES = json.loads(Path(__file__).with_name("networks.json").read_text())
# Of the largest logit.
TOLERANCE = 1e-4

# Each way that a peer can do a job: its name, and one step or one frame.
Ways = Iterator[tuple[str, Callable[[], object]]]


def select(filters: list[str]) -> list[str]:
    """The usual cases that contain a filter. A filter that is a whole case stands for itself."""
    selected = []
    for word in filters or [""]:
        matches = [word] if word.count(":") == 4 else [case for case in TABLES["cases"] if word in case]
        if not matches:
            raise SystemExit(f"{word} is not NETWORK:ROWS:COLUMNS:CLASSES:BATCH, nor part of one of {TABLES['cases']}")
        selected += matches
    return selected


def run_example(name: str, *arguments: str) -> str:
    command = ["cargo", "run", "--quiet", "--release", "-p", "tlpha-nets", "--example", name, "--", *arguments]
    return subprocess.run(command, cwd=Path(__file__).parent, check=True, stdout=subprocess.PIPE, text=True).stdout


@dataclass
class Case:
    name: str
    parameter_count: int
    weights: dict[str, NDArray[np.float32]]
    inputs: NDArray[np.float32]
    logits: NDArray[np.float32]

    @staticmethod
    def export(name: str, folder: Path) -> "Case":
        """Trains our network briefly, and leaves its arrays in `folder`."""
        parameter_count = int(run_example("export", name, str(folder)))
        arrays = {}
        for path in folder.glob("*@*"):
            array, shape = path.name.split("@")
            arrays[array] = np.fromfile(path, "<f4").reshape([int(length) for length in shape.split("x")])
        inputs, logits = arrays.pop("inputs"), arrays.pop("logits")
        return Case(name, parameter_count, arrays, inputs, logits)

    @property
    def network(self) -> str:
        return self.name.split(":")[0]

    @property
    def labels(self) -> NDArray[np.int64]:
        return np.arange(len(self.logits)) % self.logits.shape[1]

    def error(self, logits: ArrayLike) -> float:
        """How far a peer's logits for the first inputs are from ours."""
        theirs = np.asarray(logits)
        return float(np.abs(theirs - self.logits[: len(theirs)]).max() / np.abs(self.logits).max())

    def require_same(self, peer: str, logits: ArrayLike) -> None:
        if not self.error(logits) < TOLERANCE:
            raise ValueError(f"{peer} runs another network for {self.name}: its error is {self.error(logits):.1e}")
