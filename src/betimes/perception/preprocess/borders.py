"""Black bars round a picture are cut off for perception, so that the view ends where they start."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from betimes.core.types import FLOW_GRID, Floats, Image, Observation

_BLACK, _FLAT, _STEP = 20, 4, 15  # levels of 255
_THINNEST, _THICKEST = 0.01, 0.4  # of a side
_SAMPLES = 48


@dataclass(frozen=True)
class Borders:
    """This gives the part of a picture that lies inside any black bars."""

    size: tuple[int, int]
    inside: tuple[int, int, int, int]  # left, top, right, bottom

    @classmethod
    def of(cls, image: Image) -> Self:
        height, width = image.shape[:2]
        columns = image[:: height // _SAMPLES + 1, :, 1].T
        rows = image[:, :: width // _SAMPLES + 1, 1]
        return cls(
            (width, height),
            (_bar(columns), _bar(rows), width - _bar(columns[::-1]), height - _bar(rows[::-1])),
        )

    def still_hold(self, image: Image) -> bool:
        """A dark corner that was taken for a bar is given up once anything shows in it."""
        left, top, right, bottom = self.inside
        stride = max(self.size) // 160 + 1
        bars = (
            image[:, : left * 3 // 4],
            image[: top * 3 // 4],
            image[:, (3 * right + self.size[0]) // 4 + 1 :],
            image[(3 * bottom + self.size[1]) // 4 + 1 :],
        )
        is_dark = all(not bar.size or (bar[::stride, ::stride] > 2 * _BLACK).mean() < 0.02 for bar in bars)
        return image.shape[1::-1] == self.size and is_dark

    def cut(self, image: Image) -> Image:
        left, top, right, bottom = self.inside
        return image[top:bottom, left:right]

    def restore(self, seen: Observation) -> Observation:
        """From the pixels of the cut picture to those of the whole."""
        if seen.size == self.size:
            return seen
        left, top = self.inside[:2]
        shift = np.array([left, top, left, top, 0], np.float32)
        tracks, objects = (
            tuple(replace(t, xyxy=t.xyxy + shift[:4], joints=t.joints + shift[2:]) for t in each)
            for each in (seen.tracks, seen.objects)
        )
        return replace(
            seen,
            size=self.size,
            view=self.inside,
            tracks=tracks,
            objects=objects,
            flow=None if seen.flow is None else self._placed(seen.flow),
            detections=None if seen.detections is None else seen.detections + shift,
            furniture=None if seen.furniture is None else seen.furniture + shift[:4],
        )

    def _placed(self, grid: Floats) -> Floats:
        left, top, right, bottom = (
            round(edge * cells / side)
            for edge, cells, side in zip(self.inside, FLOW_GRID * 2, self.size * 2, strict=True)
        )
        whole = np.zeros_like(grid)
        size = int(right - left), int(bottom - top)
        whole[top:bottom, left:right] = cv2.resize(
            grid.astype(np.float32), size, interpolation=cv2.INTER_AREA
        )
        return whole


def _bar(lines: Image) -> int:
    """How many of the first lines are flat black, if the picture then starts sharply."""
    low, high = np.quantile(lines, [0.05, 0.95], axis=1)
    black = int(np.argmin((high <= _BLACK) & (high - low <= _FLAT)))
    if not _THINNEST <= black / len(lines) <= _THICKEST:
        return 0
    # Compression blurs the step over a few lines.
    lit = np.median(lines[black : black + 9], axis=1) > high[0] + _STEP
    return black + int(lit.argmax()) if lit.any() else 0
