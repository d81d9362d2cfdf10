"""This rates how well a camera sees each person or object, from 0 to 1."""

import math

import numpy as np

from betimes.core import boxes
from betimes.core.types import Observation, Track
from betimes.features.body.parts import ramp
from betimes.features.stream import Subject

_LEAST, _FADE_SECONDS = 0.4, 5.0
_FEW_PIXELS, _ENOUGH_PIXELS, _ENOUGH_JOINTS = 15, 60, 10


class Visibility:
    """This remembers how well each track has lately been seen."""

    def __init__(self) -> None:
        self._of: dict[Subject, float] = {}
        self._time = 0.0

    def update(self, observation: Observation) -> None:
        """It fades slowly, since a skeleton is often lost by the very fall that was well seen."""
        kept = math.exp((self._time - observation.time) / _FADE_SECONDS)
        self._of = {t.id: max(_clarity(t), kept * self._of.get(t.id, 0.0)) for t in observation.everything}
        self._time = observation.time

    def of(self, subject: Subject) -> float:
        """The whole view counts as well seen."""
        return _LEAST + (1 - _LEAST) * self._of.get(subject, 1.0)


def _clarity(track: Track) -> float:
    size = ramp(boxes.longer_side(track.xyxy), _FEW_PIXELS, _ENOUGH_PIXELS)
    if track.sort != "person":
        return size
    return (size + ramp(float(np.isfinite(track.joints[:, 0]).sum()), 0, _ENOUGH_JOINTS)) / 2
