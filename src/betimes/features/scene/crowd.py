"""This measures how a crowd moves from optical flow, since the detector loses most people who run."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from betimes.core import boxes
from betimes.core.types import FLOW_GRID, Floats, Flow, Observation, as_complex
from betimes.features.signal_history import Peaks


@dataclass(frozen=True)
class CrowdFlowConfig:
    """These numbers tune the cues of a crowd. Speeds are in body heights a second, as flow reads them."""

    memory_seconds: float = 8.0  # people are remembered this long, since runners are lost
    smoothing_seconds: float = 0.25  # evens out single strides
    usual_seconds: float = 60.0  # over which a view's usual speed is averaged
    fair_score: float = 0.45  # a weaker detection is not counted
    moving_speed: float = 0.2  # anything slower is noise
    walking_speed: float = 0.35  # the usual speed, until one has been measured
    running_speed: float = 1.1  # a brisk walk stays under this
    body_area: float = 0.35  # of a body height squared, to turn cells into people
    reach: float = 2.5  # body heights from where someone lately was; flow beyond is not theirs


_CONFIG = CrowdFlowConfig()


class CrowdFlow:
    """This keeps a crowd's size, speed and spread up to date."""

    def __init__(self) -> None:
        self._counts: Peaks[int] = Peaks(_CONFIG.memory_seconds)
        self._visited_at = np.full(FLOW_GRID[::-1], -np.inf)
        # Of whoever was last nearest each cell: near people look faster.
        self._heights = np.ones(FLOW_GRID[::-1])
        self._time = 0.0
        self._usual_speed, self._watched_for = _CONFIG.walking_speed, 8.0  # a guess, worth so many seconds
        self.people = 0  # the most seen at once, lately
        self.speed = self.runners = self.spread = math.nan

    def update(self, observation: Observation) -> None:
        time = observation.time
        glimpsed = (
            []
            if observation.detections is None
            else [each[:4] for each in observation.detections if each[4] > _CONFIG.fair_score]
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
        near = time - self._visited_at < _CONFIG.memory_seconds
        heights = self._heights[near]
        speeds = np.abs(as_complex(observation.flow)[near]) / heights
        moving, running = speeds[speeds > _CONFIG.moving_speed], speeds > _CONFIG.running_speed
        speed, runners, spread = float(moving.sum()) / max(len(moving), 1), 0.0, 0.0
        if len(tall := heights[running]):
            runners = (
                math.prod(observation.size) / cells.size * float((1 / tall**2).sum()) / _CONFIG.body_area
            )
            spread = float(cells[near][running].std() / tall.mean())
        if len(moving):
            elapsed = min(time - self._time, 0.5)
            self._watched_for = min(self._watched_for + elapsed, _CONFIG.usual_seconds)
            self._usual_speed += (speed - self._usual_speed) * elapsed / self._watched_for
        share, self._time = -math.expm1((self._time - time) / _CONFIG.smoothing_seconds), time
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
        within = away.min(axis=0) < _CONFIG.reach
        self._visited_at[within], self._heights[within] = time, sides[away.argmin(axis=0)][within]


@lru_cache(32)
def _cell_centres(size: tuple[int, int]) -> Flow:
    return as_complex((np.indices(FLOW_GRID).T + 0.5) * np.divide(size, FLOW_GRID))
