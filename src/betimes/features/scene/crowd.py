"""How a crowd moves, from optical flow: the detector loses most people once they run."""

import math
from functools import lru_cache

import numpy as np

from betimes.core import boxes
from betimes.core.types import FLOW_GRID, Floats, Flow, Observation, as_complex
from betimes.features.signal_history import Peaks

_MEMORY_SECONDS, _SMOOTHING_SECONDS = 8.0, 0.25
_USUAL_SECONDS = 60.0
_FAIR_SCORE = 0.45
_MOVING_SPEED, _WALKING_SPEED, _RUNNING_SPEED = 0.2, 0.35, 1.1  # body heights a second, as flow reads them
_BODY_AREA = 0.35  # of a body height squared
_REACH = 2.5  # body heights from where someone was lately


class CrowdFlow:
    def __init__(self) -> None:
        self._counts: Peaks[int] = Peaks(_MEMORY_SECONDS)
        self._visited_at = np.full(FLOW_GRID[::-1], -np.inf)
        # Of whoever was last nearest each cell: near people look faster.
        self._heights = np.ones(FLOW_GRID[::-1])
        self._time = 0.0
        self._usual_speed, self._watched_for = _WALKING_SPEED, 8.0  # a guess, worth so many seconds
        self.people = 0  # the most seen at once, lately
        self.speed = self.runners = self.spread = math.nan

    def update(self, observation: Observation) -> None:
        time = observation.time
        glimpsed = (
            []
            if observation.detections is None
            else [each[:4] for each in observation.detections if each[4] > _FAIR_SCORE]
        )
        count = max(len(observation.tracks), len(glimpsed))
        self._counts.add(time, count, count)
        self.people = self._counts.best(time) or 0
        if observation.flow is None:
            return
        if not self.people or observation.is_solitary:
            self.speed = self.runners = self.spread = math.nan
            return
        cells = _cell_centres(observation.size)
        self._visit(time, [*(track.xyxy for track in observation.tracks), *glimpsed], cells)
        near = time - self._visited_at < _MEMORY_SECONDS
        heights = self._heights[near]
        speeds = np.abs(as_complex(observation.flow)[near]) / heights
        moving, running = speeds[speeds > _MOVING_SPEED], speeds > _RUNNING_SPEED
        speed, runners, spread = float(moving.sum()) / max(len(moving), 1), 0.0, 0.0
        if len(tall := heights[running]):
            runners = math.prod(observation.size) / cells.size * float((1 / tall**2).sum()) / _BODY_AREA
            spread = float(cells[near][running].std() / tall.mean())
        if len(moving):
            elapsed = min(time - self._time, 0.5)
            self._watched_for = min(self._watched_for + elapsed, _USUAL_SECONDS)
            self._usual_speed += (speed - self._usual_speed) * elapsed / self._watched_for
        share, self._time = -math.expm1((self._time - time) / _SMOOTHING_SECONDS), time
        self.speed, self.runners, self.spread = (
            share * now + (0.0 if math.isnan(before) else (1 - share) * before)
            for now, before in ((speed, self.speed), (runners, self.runners), (spread, self.spread))
        )

    @property
    def surge(self) -> float:
        """Its speed against what is usual in this view."""
        return self.speed / self._usual_speed

    def _visit(self, time: float, people: list[Floats], cells: Flow) -> None:
        if not people:
            return
        sides = np.array(list(map(boxes.longer_side, people)))
        centres = as_complex(np.array(list(map(boxes.centre, people))))
        away = np.abs(cells - centres[:, None, None]) / sides[:, None, None]
        within = away.min(axis=0) < _REACH
        self._visited_at[within], self._heights[within] = time, sides[away.argmin(axis=0)][within]


@lru_cache(32)
def _cell_centres(size: tuple[int, int]) -> Flow:
    return as_complex((np.indices(FLOW_GRID).T + 0.5) * np.divide(size, FLOW_GRID))
