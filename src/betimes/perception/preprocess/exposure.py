"""Brighten a dim view, as the camera would have if it could."""

import math

import cv2
import numpy as np

from betimes.core.quantiles import quantile
from betimes.core.types import Frame

_WANTED_WHITE, _MOST_GAIN = 170.0, 5.0
_SETTLING_SECONDS, _JUMP = 10.0, 1.6


class Exposure:
    """This keeps the gain that brightens one view."""

    def __init__(self) -> None:
        self.gain, self._time = 1.0, -math.inf

    def meter(self, frame: Frame) -> None:
        """The gain drifts too slowly to look like movement, but follows a light switch at once."""
        stride = max(frame.image.shape[:2]) // 48 + 1
        blue, green, red = frame.image[::stride, ::stride].T
        white = quantile(np.maximum(np.maximum(blue, green), red).astype(np.int32), 0.95)
        wanted = min(max(_WANTED_WHITE / max(white, 1.0), 1.0), _MOST_GAIN)
        if not 1 / _JUMP < wanted / self.gain < _JUMP:
            self.gain = wanted
        self.gain += (self.gain - wanted) * math.expm1((self._time - frame.time) / _SETTLING_SECONDS)
        self._time = frame.time

    def __call__(self, frame: Frame) -> Frame:
        return (
            frame
            if self.gain < 1.001
            else Frame(frame.time, cv2.convertScaleAbs(frame.image, alpha=self.gain))
        )
