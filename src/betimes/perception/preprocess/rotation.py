"""This turns the picture of a camera that is mounted on its side."""

from dataclasses import dataclass

import numpy as np

from betimes.core.types import Frame, Image


@dataclass(frozen=True)
class _Turned:
    frame: Frame
    quarters: int  # clockwise

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.size[::-1] if self.quarters % 2 else self.frame.size

    def image(self) -> Image:
        return np.ascontiguousarray(np.rot90(self.frame.image, -self.quarters))

    def thumbnail(self) -> Image:
        return np.rot90(self.frame.thumbnail(), -self.quarters)


def rotated(frame: Frame, degrees: int) -> Frame:
    """Return the frame turned clockwise. Its pixels are turned only if they are asked for."""
    return Frame(frame.time, _Turned(frame, degrees // 90)) if degrees else frame
