"""A track file holds another program's boxes or keypoints, and stands in for a video."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from betimes.core.types import Observation
from betimes.perception.io.mot import TrackFile

if TYPE_CHECKING:
    from betimes.perception.io.keypoints import KeypointFile

BOX_SUFFIXES = frozenset({".txt", ".mot"})
KEYPOINT_SUFFIXES = frozenset({".json", ".npy", ".npz"})


def is_track_file(path: str | Path) -> bool:
    return Path(path).suffix.lower() in BOX_SUFFIXES | KEYPOINT_SUFFIXES


def has_boxes_only(path: str | Path) -> bool:
    return Path(path).suffix.lower() in BOX_SUFFIXES


def open_tracks(
    path: str | Path, rate: float | None = None, size: tuple[int, int] | None = None
) -> "TrackFile | KeypointFile":
    if has_boxes_only(path):
        return TrackFile(path, rate, size)
    from betimes.perception.io.keypoints import KeypointFile  # which loads SciPy

    return KeypointFile(Path(path), rate, size)


def extent_of(observations: Iterable[Observation]) -> tuple[int, int]:
    """Return a picture's size that holds every box, for drawing."""
    corners = [(16, 16), *(track.xyxy[2:] for seen in observations for track in seen.everything)]
    right, bottom = (min(math.ceil(max(each)), 4096) for each in zip(*corners, strict=True))
    return right, bottom
