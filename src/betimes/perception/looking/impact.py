"""This measures, from optical flow alone, the movement that has ended at some place."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from betimes.core import boxes
from betimes.core.types import FLOW_GRID, LONGEST_FLOW_STEP, Floats, Flow, Impact, Observation, as_complex


@dataclass(frozen=True)
class ImpactConfig:
    """These numbers say how an impact is measured. Lengths are those of the body."""

    memory_seconds: float = 3.5  # enough to show that someone went down in stages
    peak_seconds: float = 0.3  # a cut or a glitch moves everything for less than this
    drop_seconds: float = 0.8  # a fall's descent takes about 0.6 s
    longest_step: float = 0.25  # seconds: perception sleeps in a still view, where nothing moved
    share: float = 0.06  # of a length squared: the fastest fifth of a body is what counts
    above: float = 0.4  # lengths above where it ended, from which it came
    beside: float = 0.15  # and to either side


_CONFIG = ImpactConfig()


class Movement(NamedTuple):
    """This holds an impact, when it was at its fastest, and the speeds that remain."""

    impact: Impact
    sank_at: float
    moved_at: float
    sinking_now: float
    speed_now: float


class FlowHistory:
    """This keeps the last seconds of one view's flow."""

    def __init__(self) -> None:
        self._flows: deque[tuple[float, Flow, float]] = deque()  # with the fastest speed in each

    def add(self, observation: Observation) -> None:
        if observation.flow is not None and not observation.is_new_view:
            flow = as_complex(observation.flow)
            self._flows.append((observation.time, flow, float(np.abs(flow).max())))
        while self._flows and observation.time - self._flows[0][0] > _CONFIG.memory_seconds:
            self._flows.popleft()

    @property
    def fastest(self) -> float:
        """Return the highest speed anywhere, in pixels a second."""
        return max((speed for *_, speed in self._flows), default=0.0)

    @property
    def is_sparse(self) -> bool:
        """Say whether frames are too far apart for flow to follow a falling body."""
        return all(later[0] - earlier[0] > LONGEST_FLOW_STEP for earlier, later in pairwise(self._flows))

    def at(self, xyxy: Floats, length: float, observation: Observation) -> Movement:
        size, times = observation.size, np.array([time for time, *_ in self._flows])
        grids = np.stack([flow for _, flow, _ in self._flows])
        steps = np.minimum(np.diff(times, prepend=times[0] - 0.08), _CONFIG.longest_step)
        cells = max(round(_CONFIG.share * length**2 * np.prod(FLOW_GRID) / np.prod(size)), 2)

        def travelled(speeds: Floats) -> Floats:
            fastest = np.sort(speeds.reshape(len(speeds), -1))[:, -cells:].sum(axis=1) / cells
            return np.cumsum(fastest.clip(0) * steps) / length

        def within(distance: Floats, seconds: float) -> Floats:
            return distance - np.interp(times - seconds, times, distance, left=0)

        reach = xyxy + np.array([-_CONFIG.beside, -_CONFIG.above, _CONFIG.beside, 0]) * length
        sunk = travelled(grids[:, *boxes.flow_cells(reach, size)].imag)
        moved = travelled(np.abs(grids[:, *boxes.flow_cells(xyxy, size)]))
        sinking, speed = (within(each, _CONFIG.peak_seconds) / _CONFIG.peak_seconds for each in (sunk, moved))
        is_current = observation.time - times[-1] < _CONFIG.peak_seconds
        peaks = sinking.max(), within(sunk, _CONFIG.drop_seconds).max(), sunk[-1], speed.max()
        return Movement(
            Impact(*map(float, peaks)),
            float(times[sinking.argmax()]) - _CONFIG.peak_seconds / 2,
            float(times[speed.argmax()]) - _CONFIG.peak_seconds / 2,
            float(sinking[-1]) if is_current else 0.0,
            float(speed[-1]) if is_current else 0.0,
        )
