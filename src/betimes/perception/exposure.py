"""Brighten a dim view, as the camera would have if it could."""

import math

import cv2
import numpy as np

from betimes.types import Frame

_WANTED_WHITE, _MOST_GAIN = 170.0, 5.0
_SETTLING_SECONDS, _JUMP = 10.0, 1.6


class Exposure:
    def __init__(self) -> None:
        self._gain, self._time = math.nan, 0.0

    def __call__(self, frame: Frame) -> Frame:
        """The gain drifts too slowly to look like movement, but follows a light switch at once."""
        stride = max(frame.image.shape[:2]) // 48 + 1
        white = np.quantile(frame.image[::stride, ::stride].max(axis=2), 0.95)
        wanted = min(max(_WANTED_WHITE / max(float(white), 1.0), 1.0), _MOST_GAIN)
        if not 1 / _JUMP < wanted / self._gain < _JUMP:
            self._gain = wanted
        self._gain += (self._gain - wanted) * math.expm1((self._time - frame.time) / _SETTLING_SECONDS)
        self._time = frame.time
        return (
            frame
            if self._gain < 1.001
            else Frame(frame.time, cv2.convertScaleAbs(frame.image, alpha=self._gain))
        )
