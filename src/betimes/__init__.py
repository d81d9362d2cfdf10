"""Betimes says that a fall or another sudden event has begun, before it is over, and why."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from betimes.core.errors import BetimesError, InputError

if TYPE_CHECKING:
    from betimes.core.types import Alert

__all__ = ["Alert", "BetimesError", "InputError", "scan"]


def __getattr__(name: str) -> object:
    """`Alert` comes with NumPy, which `betimes --help` must not wait for."""
    if name != "Alert":
        raise AttributeError(f"module 'betimes' has no attribute {name!r}")
    from betimes.core.types import Alert

    return Alert


def scan(
    path: str | PathLike[str],
    detect: str | Sequence[str] = (),
    model: str | PathLike[str] | None = None,
    *,
    config: str | PathLike[str] | None = None,
    camera: str | None = None,
    start: datetime | None = None,
    fps: float | None = None,
    size: tuple[int, int] | None = None,
    threads: int = 1,
) -> Iterator["Alert"]:
    """Yield the alerts of a video, a track file or a folder, as they are raised.

    If any file could not be read, `InputError` names each one after the rest have been scanned.
    """
    # Imported here, so that `betimes.fuzzy` alone loads no video or network library.
    from betimes.pipeline.planner import Planner
    from betimes.pipeline.recordings import Recording, planned
    from betimes.pipeline.scanning import find_sources, scan_in_threads

    kinds = detect.split(",") if isinstance(detect, str) else detect
    planner = Planner(Path(config) if config else None, Path(model) if model else None, kinds, camera)
    recording = Recording(start, fps, size)
    names = find_sources(fspath(path), recording)
    perception, failures = planner.perception_for(names), list[str]()
    for _, _, outcome in scan_in_threads(planned(names, planner, recording), perception, recording, threads):
        if isinstance(outcome, InputError):
            failures += outcome.args
        elif outcome:
            yield outcome
    if failures:
        raise InputError(*failures)
