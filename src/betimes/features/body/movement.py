"""This measures where each person is and how they move, from boxes alone. A point is x + y j, in pixels."""

import math
from collections import deque
from typing import NamedTuple

from betimes.core.types import Track
from betimes.features.signal_history import Peaks

_MEMORY_SECONDS, _SPEED_SECONDS, _SIZE_SECONDS = 3.0, 0.4, 2.0


class _Sample(NamedTuple):
    time: float
    centre: complex
    extent: complex
    velocity: complex  # body heights a second; NaN at first


class Mover:
    """A mover keeps one track's recent course."""

    def __init__(self, time: float, track: Track) -> None:
        self._samples: deque[_Sample] = deque()
        self._slowest: Peaks[float] = Peaks(_MEMORY_SECONDS)
        self.born_at = self.seen_at = time
        self.size = 0.0  # their height in pixels, remembered through a stoop
        self.sort = track.sort
        self.update(time, track)

    def update(self, time: float, track: Track) -> None:
        self.xyxy = track.xyxy
        left, top, right, bottom = track.xyxy.tolist()
        self.centre, self.feet = complex(left + right, top + bottom) / 2, complex((left + right) / 2, bottom)
        side = max(right - left, bottom - top, 1.0)
        self.size += (side - self.size) * (
            -math.expm1((self.seen_at - time) / _SIZE_SECONDS) if self.size else 1
        )
        self.size, self.seen_at = max(self.size, 0.8 * side), time
        then = self._at(time - _SPEED_SECONDS)
        self.velocity = complex(math.nan, math.nan)
        if then and time - then.time >= _SPEED_SECONDS / 2:
            self.velocity = (self.centre - then.centre) / (time - then.time) / self.size
        self._samples.append(_Sample(time, self.centre, complex(right - left, bottom - top), self.velocity))
        while time - self._samples[0].time > _MEMORY_SECONDS:
            self._samples.popleft()
        if not math.isnan(self.speed):
            self._slowest.add(time, -self.speed, self.speed)

    def lose(self) -> None:
        """Where they were is still known, but no longer how they move."""
        self._samples.clear()
        self._slowest = Peaks(_MEMORY_SECONDS)
        self.velocity = complex(math.nan, math.nan)

    @property
    def speed(self) -> float:
        return abs(self.velocity)

    @property
    def speed_gain(self) -> float:
        """Over their slowest lately."""
        slowest = self._slowest.best(self.seen_at)
        return math.nan if slowest is None else self.speed - slowest

    @property
    def jolt(self) -> float:
        then = self._at(self.seen_at - _SPEED_SECONDS)
        return abs(self.velocity - then.velocity) if then else math.nan

    @property
    def turmoil(self) -> float:
        """How fast their course and outline keep changing, lately, beyond what walking brings."""
        if not self._samples:
            return math.nan
        moments = [self._at(self.seen_at - back * _SPEED_SECONDS) for back in range(4)]
        changes = [
            abs(new.velocity - old.velocity) + abs(new.extent - old.extent) / self.size / _SPEED_SECONDS
            for new, old in zip(moments, moments[1:], strict=False)
            if new and old
        ]
        # A walker's box swings and slides too, in step with the ground that they cover.
        first = moments[-1] or self._samples[0]
        travel = abs(self.centre - first.centre) / self.size / max(self.seen_at - first.time, _SPEED_SECONDS)
        return sum(changes) / len(changes) - travel / 2

    def _at(self, time: float) -> _Sample | None:
        """The last sample by then, or else the first."""
        earlier = (sample for sample in reversed(self._samples) if sample.time <= time + 1e-6)
        return next(earlier, self._samples[0] if self._samples else None)


def gap(a: Mover, b: Mover) -> float:
    """In body heights. Up the picture is mostly further off, and the ground there is foreshortened."""
    offset = b.feet - a.feet
    return math.hypot(offset.real, 1.5 * offset.imag) / ((a.size + b.size) / 2)


def approach(a: Mover, b: Mover) -> float:
    """How fast the first is going toward the second."""
    offset = b.centre - a.centre
    return (a.velocity * offset.conjugate()).real / max(abs(offset), 1e-6)
