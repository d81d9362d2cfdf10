"""This learns where things usually move in a view, how fast and which way, and measures departures.

Speeds are in lengths of the picture's longer side a second, so that a change of resolution keeps them.
"""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # its modules load when first used, which most runs never do

from betimes.core import boxes
from betimes.core.types import FLOW_GRID, Bools, Floats, Ints, Observation

WAYS = ("right", "down and right", "down", "down and left", "left", "up and left", "up", "up and right")
_CELLS = FLOW_GRID[::-1]
_SPEED_BOUNDS = np.geomspace(0.01, 2.0, 49)  # anything slower is not movement


@dataclass(frozen=True)
class MotionBaselineConfig:
    """These numbers tune what counts as usual movement in a view."""

    brisk_share: float = 0.9  # of a cell's movement is no faster than its `brisk` speed
    rare_share: float = 0.998  # of all movement is slower than what is rare
    rare_margin: float = 1.6  # times the rare speed, to allow for footage that was not seen
    pause_seconds: float = 1.0  # after which a cell is passed anew
    passage_seconds: float = 4.0  # of unbroken movement that count as one passage
    telling_cells: int = 6  # fewer may be a swinging leg, or a flicker
    smoothing_seconds: float = 0.25  # evens out single strides
    few_passages: int = 3  # tell nothing of a usual way
    enough_passages: int = 8  # establish a usual way
    lane_cells: int = 3  # the neighbourhood of a vehicle, which keeps to its lane
    roaming_cells: int = 15  # the neighbourhood of a person, who does not


_CONFIG = MotionBaselineConfig()


@dataclass(frozen=True)
class MotionBaseline:
    """A baseline holds the usual speed and ways of each cell of a view."""

    passages: Floats  # (24, 32, 8): how many times something has gone through each cell, each way
    brisk: Floats  # (24, 32)

    @cached_property
    def contrariness(self) -> Floats:
        """(24, 32, 8), from 0 to 1: how surely all else there goes the opposite way."""
        return self._contrariness(_CONFIG.roaming_cells)

    @cached_property
    def _lane_contrariness(self) -> Floats:
        return self._contrariness(_CONFIG.lane_cells)

    def _contrariness(self, reach: int) -> Floats:
        alike, near = (
            scipy.ndimage.maximum_filter(
                self.passages, (cells, cells, 3), mode=("nearest", "nearest", "wrap")
            )
            for cells in (reach, _CONFIG.lane_cells)
        )
        opposite = np.roll(near, len(WAYS) // 2, axis=2)
        sureness = (opposite - _CONFIG.few_passages) / (_CONFIG.enough_passages - _CONFIG.few_passages)
        # One passage is forgiven: it may be the very one that is being judged.
        return sureness.clip(0, 1) * (1 - 5 * (alike - 1) / np.maximum(opposite, 1)).clip(0, 1)

    @cached_property
    def emptiness(self) -> Floats:
        """(24, 32), from 0 to 1: how surely nothing moves there. That takes much movement elsewhere."""
        visits = self.passages.sum(axis=2)
        sureness = min(visits.max() / (8 * _CONFIG.enough_passages), 1.0)
        return sureness * (scipy.ndimage.maximum_filter(visits, 5) <= visits.max() / 200)

    def against(self, xyxy: Floats, velocity: complex, size: tuple[int, int]) -> float:
        way = round(cmath.phase(velocity) / math.tau * len(WAYS)) % len(WAYS)
        rows, columns = boxes.flow_cells(np.tile(boxes.centre(xyxy), 2), size)
        return float(self._lane_contrariness[rows.start, columns.start, way])


class Census:
    """A census counts movement as it comes, in fixed memory."""

    def __init__(self) -> None:
        self.passages = np.zeros((*_CELLS, len(WAYS)))
        # Of each cell, and of the slowest in each block of four: one cell alone may be a glitch of the flow.
        self._speeds, self._block_speeds = np.zeros((2, *_CELLS, len(_SPEED_BOUNDS)))
        self.begin_recording()

    def begin_recording(self) -> None:
        self._moved_at, self._counted_at = np.full((2, *self.passages.shape), -np.inf)
        self._ways: Ints = np.zeros(_CELLS, int)
        self._was_moving: Bools = np.zeros(_CELLS, bool)

    def note(self, observation: Observation) -> None:
        if observation.flow is None or observation.is_new_view:
            return
        time, (speed, way) = observation.time, _movement(observation)
        (rows, columns), of_blocks = np.nonzero(speed), scipy.ndimage.grey_opening(speed, 2)
        for counts, speeds in ((self._speeds, speed), (self._block_speeds, of_blocks)):
            counts[rows, columns, np.searchsorted(_SPEED_BOUNDS[1:], speeds[rows, columns])] += 1
        # A trembling camera goes this way and that; what passes keeps its way from one look to the next.
        rows, columns = np.nonzero(of_blocks * ((way - self._ways + 1) % len(WAYS) <= 2) * self._was_moving)
        at, self._ways, self._was_moving = (rows, columns, way[rows, columns]), way, speed > 0
        is_new = (time - self._moved_at[at] > _CONFIG.pause_seconds) | (
            time - self._counted_at[at] > _CONFIG.passage_seconds
        )
        self.passages[at] += is_new
        self._moved_at[at], self._counted_at[at] = time, np.where(is_new, time, self._counted_at[at])

    def motion_baseline(self) -> MotionBaseline:
        brisk, rare = (
            _quantile(self._speeds, _CONFIG.brisk_share),
            _quantile(self._block_speeds, _CONFIG.rare_share),
        )
        # The one bus an hour must not be unusual, though walkers make nearly all the movement.
        return MotionBaseline(self.passages.copy(), np.maximum(brisk, rare / _CONFIG.rare_margin))


class Departure:
    """A departure says by how much the view differs from its baseline in one way, and where most."""

    def __init__(self) -> None:
        self.amount, self.where, self.way = math.nan, "", ""

    def update(self, by_cell: Floats, ways: Ints, share: float) -> None:
        telling = np.argpartition(by_cell.ravel(), -_CONFIG.telling_cells)[-_CONFIG.telling_cells :]
        amounts = by_cell.ravel()[telling]
        now = float(amounts.mean())
        self.amount = now if math.isnan(self.amount) else self.amount + share * (now - self.amount)
        if now > 0:
            row, column = divmod(int(telling[amounts.argmax()]), _CELLS[1])
            across = ("left", "", "right")[3 * column // _CELLS[1]]
            self.where = f"{('top', '', 'bottom')[3 * row // _CELLS[0]]} {across}".strip() or "middle"
            self.way = WAYS[ways[row, column]]


class Oddness:
    """This keeps the departures in speed, way and place up to date."""

    def __init__(self, motion_baseline: MotionBaseline) -> None:
        self._motion_baseline, self._time = motion_baseline, -math.inf
        self.speed, self.way, self.place = Departure(), Departure(), Departure()

    def update(self, observation: Observation) -> None:
        if observation.flow is None or observation.is_new_view:
            return
        (speed, ways), motion_baseline = _movement(observation), self._motion_baseline
        share, self._time = (
            -math.expm1((self._time - observation.time) / _CONFIG.smoothing_seconds),
            observation.time,
        )
        purpose = (2 * speed / motion_baseline.brisk).clip(0, 1)  # a shuffle has no way to speak of
        contrary = np.take_along_axis(motion_baseline.contrariness, ways[..., None], axis=2)[..., 0]
        self.speed.update(speed / motion_baseline.brisk, ways, share)
        self.way.update(contrary * purpose, ways, share)
        self.place.update(motion_baseline.emptiness * purpose, ways, share)


def _quantile(counts: Floats, share: float) -> Floats:
    """A cell with little movement of its own borrows from its neighbours, and from the whole view."""
    whole = counts.sum(axis=(0, 1)) + 1e-9
    below = (scipy.ndimage.gaussian_filter(counts, (1.5, 1.5, 0)) + 2 * whole / whole.sum()).cumsum(axis=2)
    return _SPEED_BOUNDS[(below < share * below[..., -1:]).sum(axis=2)] * _SPEED_BOUNDS[1] / _SPEED_BOUNDS[0]


def _movement(observation: Observation) -> tuple[Floats, Ints]:
    """Each cell's speed, which is 0 where nothing moves, and its way."""
    assert observation.flow is not None
    across, down = np.moveaxis(observation.flow.astype(float), 2, 0) / max(observation.size)
    speed = np.hypot(across, down)
    way = np.rint(np.arctan2(down, across) / math.tau * len(WAYS)).astype(int) % len(WAYS)
    return speed * (speed >= _SPEED_BOUNDS[0]), way
