"""How hard a stretched-out body came to be where it lies, from optical flow alone.

It needs no "down" in the picture and no track from before, so it serves under a ceiling camera, and for
someone who falls into view.
"""

import math
from collections import deque

import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Observation, Track, as_complex
from betimes.features.body.parts import Body, distance, tilt

_MEMORY_SECONDS, _STILL_SECONDS = 2.8, 0.4
_STILL_SPEED, _MOVING_SPEED = 0.15, 0.3  # body lengths a second
_FAST_SHARE = 0.85  # of the cells on the body move slower than it is said to
_MOST_ELSEWHERE = (
    0.3  # moving cells away from the body, against those on it: more is a knock, or a larger thing
)


def is_stretched(body: Body) -> bool:
    """From above, someone who stands, sits or crouches is folded up."""
    is_level = min(tilt(body.hips, body.shoulders), tilt(body.legs_end, body.shoulders)) > 45
    return is_level and distance(body.shoulders, body.legs_end) > 1.4 * distance(body.shoulders, body.hips)


class Landings:
    """This keeps the last seconds of flow."""

    def __init__(self) -> None:
        self._flows: deque[tuple[float, Floats]] = deque()

    def update(self, observation: Observation) -> None:
        if observation.flow is not None and not observation.is_new_view:
            self._flows.append((observation.time, observation.flow))
        while self._flows and observation.time - self._flows[0][0] > _MEMORY_SECONDS:
            self._flows.popleft()

    def speed(self, track: Track, observation: Observation, not_after: float) -> float:
        """In body lengths a second, of the fastest movement there by some time. NaN until they are still."""
        if len(self._flows) < 5:
            return math.nan
        times, length = np.array([time for time, _ in self._flows]), Body.of(track).apparent_stature
        grids = np.abs(as_complex(np.stack([flow for _, flow in self._flows]))) / length
        on_body = grids[:, *boxes.flow_cells(track.xyxy, observation.size)].reshape(len(grids), -1)
        speeds = np.quantile(on_body, _FAST_SHARE, axis=1)
        if speeds[times > times[-1] - _STILL_SECONDS].max() > _STILL_SPEED:
            return math.nan
        moving = grids > _MOVING_SPEED
        near = moving[:, *boxes.flow_cells(boxes.grown(track.xyxy, 0.3), observation.size)].sum(axis=(1, 2))
        speeds *= (moving.sum(axis=(1, 2)) - near <= _MOST_ELSEWHERE * near) & (times <= not_after)
        # A cut in the video moves everything for one frame only.
        return float(np.median([speeds[:-2], speeds[1:-1], speeds[2:]], axis=0).max())
