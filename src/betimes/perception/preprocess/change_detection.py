"""This tells from a tiny grey picture whether a view has changed. While it has not, perception sleeps."""

from functools import cached_property

import cv2

from betimes.core.types import Frame, Image, luma_of

_CELL = 3  # samples a side, averaged
_LEAST_LEVELS, _MOST_LEVELS, _NOISE_MARGIN = 6.0, 16.0, 6.0
_ROUNDING_LEVELS = 2  # by which a change in the decoder's grey can differ from that in the colour picture


class _Sample:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    @cached_property
    def rough(self) -> Image:
        return _cells(self.frame.thumbnail())

    @cached_property
    def exact(self) -> Image:
        return _cells(luma_of(self.frame.image))


class ChangeDetector:
    """The detector compares each frame with the last one that was kept.

    The colour picture decides, so that it does not matter who decoded it. The decoder's own grey, which costs
    nothing, settles only the frames that are plainly the same.
    """

    def __init__(self) -> None:
        self._kept: _Sample | None = None
        self._latest: _Sample | None = None

    def holds(self, frame: Frame, gain: float = 1.0, was_still: bool = False) -> bool:
        """Compare with the kept frame, so that a slow change adds up. `gain` brightens a dim view."""
        kept, self._latest = self._kept, (latest := _Sample(frame))
        if kept is None or kept.frame.size != frame.size:
            return False
        if was_still and _room(latest.rough, kept.rough, gain) >= _ROUNDING_LEVELS:
            return True
        return _room(latest.exact, kept.exact, gain) >= 0

    def keep(self) -> None:
        """Note that the frame last asked about has been looked at properly."""
        self._kept = self._latest


def _cells(thumbnail: Image) -> Image:
    rows, columns = (max(side // _CELL, 1) for side in thumbnail.shape)
    whole_cells = thumbnail[: rows * _CELL, : columns * _CELL]
    return cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA)


def _room(now: Image, then: Image, gain: float) -> float:
    """Return by how many levels the greatest change is under what counts as one."""
    noise = cv2.norm(now, then, cv2.NORM_L1) / now.size
    limit = min(max(_LEAST_LEVELS / gain, _NOISE_MARGIN * noise), _MOST_LEVELS)
    return limit - cv2.norm(now, then, cv2.NORM_INF)
