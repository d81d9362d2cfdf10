"""Identify the code that turns a video into observations, so that a cache never outlives it."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import av
import cv2

_PACKAGE = Path(__file__).parents[1]
# Everything that perception imports, but for the settings, whose values enter the key by themselves.
SOURCES = (
    "perception",
    "video",
    "core",
    *(f"features/body/{name}.py" for name in ("parts", "posture", "state", "tracker")),
    "features/signal_history.py",
)


@cache
def code_version(package: Path = _PACKAGE) -> str:
    """Return a hash of perception's source and data files, and of the versions of its libraries."""
    libraries = av.__version__, cv2.__version__, *map(version, ("numpy", "openvino", "scipy"))
    digest = hashlib.sha256(str(libraries).encode())
    for source in (package / name for name in SOURCES):
        for file in sorted([source, *source.rglob("*")]):
            if file.is_file() and "__pycache__" not in file.parts:
                digest.update(file.read_bytes())
    return digest.hexdigest()
