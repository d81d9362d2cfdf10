"""How a crowd moves, from optical flow: the detector loses most people once they run."""

import math
from collections import deque
from statistics import median

import numpy as np

from betimes import boxes
from betimes.types import FLOW_GRID, Observation

_MEMORY_SECONDS, _SMOOTHING_SECONDS = 8.0, 0.25
_MOVING_SPEED, _RUNNING_SPEED = 0.2, 1.1  # body heights a second, as flow reads them
_BODY_AREA = 0.35  # of a body height squared
_REACH = 2.0  # body heights from where someone was lately


class CrowdFlow:
    def __init__(self) -> None:
        self._seen: deque[tuple[float, int]] = deque()
        self._visited_at = np.full(FLOW_GRID[::-1], -np.inf)
        self._heights = np.full(FLOW_GRID[::-1], np.nan)  # of whoever was last near each cell
        self._time: float | None = None
        self.people = 0  # the most seen at once, lately
        self.speed = self.runners = self.spread = math.nan

    def update(self, observation: Observation) -> None:
        time, cell = observation.time, np.divide(observation.size, FLOW_GRID)
        self._seen.append((time, len(observation.tracks)))
        while time - self._seen[0][0] > _MEMORY_SECONDS:
            self._seen.popleft()
        self.people = max(count for _, count in self._seen)
        if observation.flow is None:
            return
        for track in sorted(observation.tracks, key=lambda track: boxes.longer_side(track.xyxy)):
            around = boxes.clipped(boxes.grown(track.xyxy, _REACH), observation.size) / np.tile(cell, 2)
            left, top, right, bottom = around.astype(int)
            self._visited_at[top : bottom + 1, left : right + 1] = time
        if observation.tracks:
            self._height = median(boxes.longer_side(track.xyxy) for track in observation.tracks)
        near = time - self._visited_at < _MEMORY_SECONDS
        if not near.any():
            self.speed = self.runners = self.spread = math.nan
            return
        flow = observation.flow[near].astype(float) / self._height
        speeds = np.linalg.norm(flow, axis=1)
        moving, running = speeds > _MOVING_SPEED, speeds > _RUNNING_SPEED
        speed = float(speeds[moving].mean()) if moving.any() else 0.0
        runners = running.sum() * cell.prod() / (_BODY_AREA * self._height**2)
        spread = (
            float(np.linalg.norm((np.argwhere(near)[running] * cell[::-1]).std(axis=0))) / self._height
            if running.any()
            else 0.0
        )
        share = -math.expm1(-(time - (self._time or 0.0)) / _SMOOTHING_SECONDS)
        self.speed, self.runners, self.spread = (
            new * share + (1 - share) * np.nan_to_num(old)
            for new, old in ((speed, self.speed), (runners, self.runners), (spread, self.spread))
        )
        self._time = time
