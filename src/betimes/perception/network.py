"""Run a network on the CPU. The only module that imports OpenVINO."""

import sys
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from betimes.types import BetimesError, Floats, Image

# Importing OpenVINO loads its model converter, which sends a usage event. This makes that import fail.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

# One thread costs the least CPU time, and full precision gives the same answers on every processor.
_SETTINGS = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}


@cache
def _compiled(file: Path, outputs: tuple[str, ...]) -> Any:
    core = openvino.Core()
    try:
        model = core.read_model(file)
        if outputs:
            model = openvino.Model(
                [model.output(name).get_node() for name in outputs], model.get_parameters()
            )
        return core.compile_model(model, "CPU", _SETTINGS)
    except RuntimeError:
        raise BetimesError(f"{file}: these weights cannot be loaded; replace or remove the file") from None


class Network:
    """One user's handle on a network that is compiled once. Naming `outputs` prunes the others."""

    def __init__(self, file: Path, outputs: Sequence[str] = ()) -> None:
        self._file, self._outputs = file, tuple(outputs)

    @cached_property
    def _request(self) -> Any:
        return _compiled(self._file, self._outputs).create_infer_request()

    def __call__(self, pixels: Image) -> list[Floats]:
        results = self._request.infer(np.ascontiguousarray(pixels[None], dtype=np.float32))
        return [output[0] for output in results.values()]


def sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2
