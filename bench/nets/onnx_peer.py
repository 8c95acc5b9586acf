"""ONNX Runtime on PyTorch's export of our weights. As a script, it writes each case's files for the browser."""

import io
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from cases import Case, Ways, select
from torch_peer import build

OPTIONS = onnxruntime.SessionOptions()


def export(case: Case) -> bytes:
    file = io.BytesIO()
    # The tracing exporter warns that it is the older one. It keeps an LSTM as one operator, which runs fastest.
    with warnings.catch_warnings(action="ignore"):
        example = (torch.from_numpy(case.inputs[:1]),)
        torch.onnx.export(build(case), example, file, input_names=["frame"], output_names=["logits"], dynamo=False)
    return file.getvalue()


def use_threads(threads: int) -> None:
    OPTIONS.intra_op_num_threads = threads


def frame(case: Case) -> Ways:
    session = onnxruntime.InferenceSession(export(case), OPTIONS, providers=["CPUExecutionProvider"])
    # Bound arrays leave Python the least to do for each frame.
    binding, logits = session.io_binding(), np.zeros_like(case.logits[:1])
    binding.bind_cpu_input("frame", case.inputs[:1])
    binding.bind_ortvalue_output("logits", onnxruntime.OrtValue.ortvalue_from_numpy(logits))
    session.run_with_iobinding(binding)
    case.require_same("ONNX Runtime", logits)
    yield "", partial(session.run_with_iobinding, binding)


if __name__ == "__main__":
    for name in select(sys.argv[2:]):
        folder = Path(sys.argv[1], name.replace(":", "_"))
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "network.onnx").write_bytes(export(Case.export(name, folder)))
        print(name, folder.name)
