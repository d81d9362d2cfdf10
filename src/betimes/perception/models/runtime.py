"""This runs the networks, and is the only module that imports OpenVINO."""

import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from betimes.core.errors import BetimesError
from betimes.core.types import Floats, Image

# Importing OpenVINO loads its model converter, which sends a usage event. This makes that import fail.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

# Half precision would move joints by pixels, and differently on each processor.
_CPU_SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
_CPU_SETTINGS["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 128  # it concerns only weights that are stored in 8 bits
_compiling = threading.Lock()


@cache
def _compiled(file: Path, outputs: tuple[str, ...], any_size: bool, threads: int) -> Any:
    core, device = openvino.Core(), os.environ.get("BETIMES_DEVICE", "").strip().upper() or "CPU"
    devices = ["CPU"] if device == "CPU" else core.available_devices
    if device not in [*devices, *(each.partition(".")[0] for each in devices)]:
        raise BetimesError(f"BETIMES_DEVICE is {device}, but OpenVINO finds only {', '.join(devices)}")
    try:
        model = core.read_model(file)
    except RuntimeError:
        raise BetimesError(f"{file}: these weights cannot be loaded; replace or remove the file") from None
    if outputs:
        model = openvino.Model([model.output(name).get_node() for name in outputs], model.get_parameters())
    if any_size and device == "CPU":  # other devices want one size, and so do some exports of a network
        with suppress(RuntimeError):
            model.reshape([1, 3, -1, -1])
    try:
        # Streams of one thread each cost the least CPU time, and share the weights.
        settings = _CPU_SETTINGS | {"NUM_STREAMS": str(threads), "INFERENCE_NUM_THREADS": threads}
        return core.compile_model(model, device, settings if device == "CPU" else {})
    except RuntimeError:
        raise BetimesError(f"{file}: OpenVINO cannot run these weights on {device}") from None


class Network:
    """This is one user's handle on a network that is compiled once. Naming `outputs` prunes the others."""

    def __init__(
        self, file: Path, outputs: Sequence[str] = (), any_size: bool = False, threads: int = 1
    ) -> None:
        """As many as `threads` of its users can run it at one time."""
        self._key, self._is_shared = (file, tuple(outputs), any_size, threads), threads > 1

    @cached_property
    def _request(self) -> Any:
        with _compiling:
            return _compiled(*self._key).create_infer_request()

    @cached_property
    def takes_any_size(self) -> bool:
        return bool(self._request.model_inputs[0].get_partial_shape().is_dynamic)

    def __call__(self, pixels: Image) -> list[Floats]:
        """The results hold until the next call."""
        batch = np.ascontiguousarray(pixels[None], dtype=np.float32)
        if self._is_shared:  # only this way is it given to whichever stream is free
            self._request.start_async(batch, share_inputs=True)
            self._request.wait()
        else:
            self._request.infer(batch, share_inputs=True, share_outputs=True)
        return [tensor.data[0] for tensor in self._request.output_tensors]


def sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2
