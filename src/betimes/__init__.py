"""Betimes says that a fall or another sudden event has begun, before it is over, and why."""

from collections.abc import Iterator, Sequence
from os import PathLike, fspath
from pathlib import Path

from betimes.types import Alert, BetimesError, InputError

__all__ = ["Alert", "BetimesError", "InputError", "scan"]


def scan(
    path: str | PathLike[str], detect: str | Sequence[str] = (), model: str | PathLike[str] | None = None
) -> Iterator[Alert]:
    """Yield the alerts of a video, or of all those in a folder, as they are raised.

    If any video could not be read, `InputError` names each one after the rest have been scanned.
    """
    # Imported here, so that `betimes.fuzzy` alone loads no video or network library.
    from betimes.library import Selection, load_model
    from betimes.perception.factory import Perception
    from betimes.pipeline import scan_video
    from betimes.video.reader import VideoFile, find_videos

    kinds = detect.split(",") if isinstance(detect, str) else detect
    selection = Selection.of(load_model(Path(model)) if model else None, kinds)
    names, failures = find_videos(fspath(path)), []
    perception = Perception.find(selection.perception)
    for name in names:
        try:
            with VideoFile(name) as video:
                for _, step in scan_video(video, perception, selection.scorers):
                    yield from step.alerts
        except InputError as error:
            failures.append(str(error))
    if failures:
        raise InputError("; ".join(failures))
