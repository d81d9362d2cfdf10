"""This runs the networks, and is the only module that imports OpenVINO."""

import hashlib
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
from betimes.perception.models.weights import cache_folder

# Importing OpenVINO loads its model converter, which sends a usage event. This makes that import fail.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402

_CPU_SETTINGS: dict[str, Any] = {"ENABLE_CPU_PINNING": False}
_CPU_SETTINGS["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 128  # it concerns only weights that are stored in 8 bits
_compiling = threading.Lock()
_mapped: list[Any] = []  # a network reads its weights from its file for as long as it runs

Shape = tuple[int, ...]


@cache
def _compiled(file: Path, outputs: tuple[str, ...], shape: Shape | None, threads: int) -> Any:
    core, device = _core(), os.environ.get("BETIMES_DEVICE", "").strip().upper() or "CPU"
    devices = ["CPU"] if device == "CPU" else core.available_devices
    if device not in [*devices, *(each.partition(".")[0] for each in devices)]:
        raise BetimesError(f"BETIMES_DEVICE is {device}, but OpenVINO finds only {', '.join(devices)}")
    if device != "CPU":
        return _compile(file, outputs, shape, device, {})
    # Streams of one thread each cost the least CPU time, and share the weights.
    settings = _CPU_SETTINGS | {"NUM_STREAMS": str(threads), "INFERENCE_NUM_THREADS": threads}
    # Half precision saves two fifths of the time, and moves a joint by a pixel or two.
    abilities = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    settings["INFERENCE_PRECISION_HINT"] = "bf16" if "BF16" in abilities else "f32"
    made_for = openvino.get_version(), core.get_property("CPU", "FULL_DEVICE_NAME"), abilities, settings
    key = ascii((file, file.stat().st_size, file.stat().st_mtime, outputs, shape, made_for))
    kept = cache_folder() / "compiled" / hashlib.sha256(key.encode()).hexdigest()[:32]
    with suppress(OSError, RuntimeError, ValueError):
        _mapped.append(blob := openvino.Tensor(np.memmap(kept, mode="c"), shared_memory=True))
        return core.import_model(blob, device, settings)
    compiled = _compile(file, outputs, shape, device, settings)
    with suppress(OSError):  # it only saves time
        kept.parent.mkdir(parents=True, exist_ok=True)
        part = kept.with_suffix(f".{os.getpid()}")
        part.write_bytes(compiled.export_model().getbuffer())
        part.replace(kept)
    return compiled


@cache
def _core() -> Any:
    return openvino.Core()


def _compile(
    file: Path, outputs: Sequence[str], shape: Shape | None, device: str, settings: dict[str, Any]
) -> Any:
    try:
        model = _core().read_model(file)
    except RuntimeError:
        raise BetimesError(f"{file}: these weights cannot be loaded; replace or remove the file") from None
    if outputs:
        model = openvino.Model([model.output(name).get_node() for name in outputs], model.get_parameters())
    if shape:
        with suppress(RuntimeError):  # some exports of a network take only their own size
            model.reshape([1, *shape])
    try:
        return _core().compile_model(model, device, settings)
    except RuntimeError:
        raise BetimesError(f"{file}: OpenVINO cannot run these weights on {device}") from None


class Network:
    """This is one user's handle on a network that is compiled once. Naming `outputs` prunes the others."""

    def __init__(
        self, file: Path, outputs: Sequence[str] = (), shape: Shape | None = None, threads: int = 1
    ) -> None:
        """It takes inputs of that `shape` if it can. As many as `threads` users can run it at one time."""
        self._key, self._is_shared = (file, tuple(outputs), shape, threads), threads > 1

    @cached_property
    def _request(self) -> Any:
        with _compiling:
            return _compiled(*self._key).create_infer_request()

    @cached_property
    def _tensors(self) -> tuple[Floats, list[Floats]]:
        return self._request.input_tensors[0].data[0], [each.data[0] for each in self._request.output_tensors]

    @property
    def shape(self) -> Shape:
        """Return the shape of its input."""
        return self._tensors[0].shape

    def __call__(self, pixels: Image, scale: float = 1.0) -> list[Floats]:
        """Run it on pixels times a scale. The results hold until the next call."""
        batch, results = self._tensors
        np.multiply(pixels, np.float32(scale), out=batch)
        if self._is_shared:  # only this way is it given to whichever stream is free
            self._request.start_async()
            self._request.wait()
        else:
            self._request.infer(share_outputs=True)
        return results


def sigmoid(logits: Floats) -> Floats:
    return (1 + np.tanh(logits / 2)) / 2
