"""How a crowd moves, from optical flow: the detector loses most people once they run."""

import math
from collections import deque

import numpy as np

from betimes import boxes
from betimes.types import FLOW_GRID, Floats, Observation

_MEMORY_SECONDS, _SMOOTHING_SECONDS = 8.0, 0.25
_USUAL_SECONDS = 60.0
_FAIR_SCORE = 0.45
_MOVING_SPEED, _WALKING_SPEED, _RUNNING_SPEED = 0.2, 0.35, 1.1  # body heights a second, as flow reads them
_BODY_AREA = 0.35  # of a body height squared
_REACH = 2.5  # body heights from where someone was lately


class CrowdFlow:
    def __init__(self) -> None:
        self._seen: deque[tuple[float, int]] = deque()  # counts, each larger than all after it
        self._visited_at = np.full(FLOW_GRID[::-1], -np.inf)
        self._heights = np.ones(
            FLOW_GRID[::-1]
        )  # of whoever was last nearest each cell: near people look faster
        self._time = 0.0
        self._usual_speed, self._watched_for = _WALKING_SPEED, 8.0  # a guess, worth so many seconds
        self.people = 0  # the most seen at once, lately
        self.speed = self.runners = self.spread = math.nan

    def update(self, observation: Observation) -> None:
        time = observation.time
        glimpsed = (
            []
            if observation.sightings is None
            else [each[:4] for each in observation.sightings if each[4] > _FAIR_SCORE]
        )
        count = max(len(observation.tracks), len(glimpsed))
        while self._seen and self._seen[-1][1] <= count:
            self._seen.pop()
        self._seen.append((time, count))
        while time - self._seen[0][0] > _MEMORY_SECONDS:
            self._seen.popleft()
        self.people = self._seen[0][1]
        if observation.flow is None:
            return
        if not self.people or observation.is_solitary:
            self.speed = self.runners = self.spread = math.nan
            return
        cell = np.divide(observation.size, FLOW_GRID)
        self._visit(time, [*(track.xyxy for track in observation.tracks), *glimpsed], cell)
        near = time - self._visited_at < _MEMORY_SECONDS
        heights = self._heights[near]
        speeds = np.linalg.norm(observation.flow[near].astype(float), axis=1) / heights
        moving, running = speeds > _MOVING_SPEED, speeds > _RUNNING_SPEED
        speed = speeds[moving].mean() if moving.any() else 0.0
        runners = (cell.prod() / (_BODY_AREA * heights[running] ** 2)).sum()
        places = np.argwhere(near)[running] * cell[::-1]
        spread = np.linalg.norm(places.std(axis=0)) / heights[running].mean() if running.any() else 0.0
        if moving.any():
            elapsed = min(time - self._time, 0.5)
            self._watched_for = min(self._watched_for + elapsed, _USUAL_SECONDS)
            self._usual_speed += (speed - self._usual_speed) * elapsed / self._watched_for
        share, self._time = -math.expm1((self._time - time) / _SMOOTHING_SECONDS), time
        smoothed = share * np.array([speed, runners, spread]) + (1 - share) * np.nan_to_num(
            [self.speed, self.runners, self.spread]
        )
        self.speed, self.runners, self.spread = smoothed.tolist()

    @property
    def surge(self) -> float:
        """Its speed against what is usual in this view."""
        return self.speed / self._usual_speed

    def _visit(self, time: float, people: list[Floats], cell: Floats) -> None:
        if not people:
            return
        sides = np.array(list(map(boxes.longer_side, people)))
        centres = np.array(list(map(boxes.centre, people)))[:, None, None]
        cells = (np.indices(FLOW_GRID).T + 0.5) * cell
        away = np.linalg.norm(cells - centres, axis=-1) / sides[:, None, None]
        within = away.min(axis=0) < _REACH
        self._visited_at[within], self._heights[within] = time, sides[away.argmin(axis=0)][within]
