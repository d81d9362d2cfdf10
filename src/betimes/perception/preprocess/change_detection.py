"""This tells from a tiny grey picture whether a view has changed. While it has not, perception sleeps."""

import cv2

from betimes.core.types import Frame, Image

_CELL = 3  # samples a side, averaged
_LEAST_LEVELS, _MOST_LEVELS, _NOISE_MARGIN = 6.0, 16.0, 6.0


class ChangeDetector:
    """The detector compares each frame with the last one that was kept."""

    def __init__(self) -> None:
        self._kept: Image | None = None
        self._latest: Image | None = None

    def holds(self, frame: Frame, gain: float = 1.0) -> bool:
        """Against the frame that was kept, so that a slow change adds up. `gain` brightens a dim view."""
        thumbnail = frame.thumbnail()
        rows, columns = (max(side // _CELL, 1) for side in thumbnail.shape)
        whole_cells = thumbnail[: rows * _CELL, : columns * _CELL]
        self._latest = cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA)
        if self._kept is None or self._kept.shape != self._latest.shape:
            return False
        noise = cv2.norm(self._latest, self._kept, cv2.NORM_L1) / self._latest.size
        limit = min(max(_LEAST_LEVELS / gain, _NOISE_MARGIN * noise), _MOST_LEVELS)
        return cv2.norm(self._latest, self._kept, cv2.NORM_INF) <= limit

    def keep(self) -> None:
        """The frame last asked about has been looked at properly."""
        self._kept = self._latest
