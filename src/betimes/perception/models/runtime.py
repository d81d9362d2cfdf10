"""This runs the networks, and is the only module that imports OpenVINO."""

import hashlib
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from betimes.core.errors import BetimesError
from betimes.core.types import Floats, Image
from betimes.perception.models.weights import cache_folder

# Importing OpenVINO loads its model converter, which sends a usage event. This makes that import fail.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

# Half precision would move joints by pixels, and differently on each processor.
_CPU_SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
_CPU_SETTINGS["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 128  # it concerns only weights that are stored in 8 bits
_PROCESSOR = "FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES"
_compiling = threading.Lock()


@cache
def _compiled(file: Path, outputs: tuple[str, ...], any_size: bool, threads: int) -> Any:
    core, device = openvino.Core(), os.environ.get("BETIMES_DEVICE", "").strip().upper() or "CPU"
    devices = ["CPU"] if device == "CPU" else core.available_devices
    if device not in [*devices, *(each.partition(".")[0] for each in devices)]:
        raise BetimesError(f"BETIMES_DEVICE is {device}, but OpenVINO finds only {', '.join(devices)}")
    if device != "CPU":
        return _compile(core, file, outputs, False, device, {})
    # Streams of one thread each cost the least CPU time, and share the weights.
    settings = _CPU_SETTINGS | {"NUM_STREAMS": str(threads), "INFERENCE_NUM_THREADS": threads}
    made_for = openvino.get_version(), *map(partial(core.get_property, "CPU"), _PROCESSOR), settings
    key = ascii((file, file.stat().st_size, file.stat().st_mtime, outputs, any_size, made_for))
    kept = cache_folder() / "compiled" / hashlib.sha256(key.encode()).hexdigest()[:32]
    with suppress(OSError, RuntimeError):
        return core.import_model(kept.read_bytes(), device, settings)
    compiled = _compile(core, file, outputs, any_size, device, settings)
    with suppress(OSError):  # it only saves time
        kept.parent.mkdir(parents=True, exist_ok=True)
        part = kept.with_suffix(f".{os.getpid()}")
        part.write_bytes(compiled.export_model().getbuffer())
        part.replace(kept)
    return compiled


def _compile(
    core: Any, file: Path, outputs: Sequence[str], any_size: bool, device: str, settings: dict[str, Any]
) -> Any:
    try:
        model = core.read_model(file)
    except RuntimeError:
        raise BetimesError(f"{file}: these weights cannot be loaded; replace or remove the file") from None
    if outputs:
        model = openvino.Model([model.output(name).get_node() for name in outputs], model.get_parameters())
    if any_size:  # other devices than the CPU want one size, and so do some exports of a network
        with suppress(RuntimeError):
            model.reshape([1, 3, -1, -1])
    try:
        return core.compile_model(model, device, settings)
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
