"""This keeps the recent past of some signals, sampled at uneven times. NaN is unknown."""

from bisect import bisect_left, bisect_right
from collections import deque
from typing import Generic, TypeVar

import numpy as np

from betimes.core.types import Floats

_BRIDGE_SECONDS = 0.6  # how far a rate may reach back over a gap in a signal
_MOST_PEAKS = 64

Item = TypeVar("Item")


class Peaks(Generic[Item]):
    """This keeps the best item of the last few seconds."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._falling: deque[tuple[float, float, Item]] = deque()

    def add(self, time: float, value: float, item: Item) -> None:
        while self._falling and self._falling[-1][1] <= value + 1e-3:
            self._falling.pop()
        if len(self._falling) == _MOST_PEAKS:
            self._falling.pop()
        self._falling.append((time, value, item))

    def best(self, time: float) -> Item | None:
        while self._falling and time - self._falling[0][0] > self._seconds + 1e-9:
            self._falling.popleft()
        return self._falling[0][2] if self._falling else None


class SignalHistory:
    """A history gives the rates, extremes and means of some signals over the last seconds."""

    def __init__(self, signals: int, seconds: float) -> None:
        self._seconds = seconds
        self._times: list[float] = []
        # Per sample: the values; the last known values; when those were known.
        self._rows = np.empty((0, 3, signals))

    def add(self, time: float, values: Floats) -> None:
        row = np.empty((1, *self._rows.shape[1:]))
        row[0, :2], row[0, 2] = values, time
        if self._times:
            np.copyto(row[0, 1:], self._rows[-1, 1:], where=np.isnan(values))
        stale = bisect_left(self._times, time - self._seconds)
        self._times = [*self._times[stale:], time]
        self._rows = np.concatenate([self._rows[stale:], row])

    def rate(self, seconds: float) -> Floats:
        """Change per second since the sample nearest to `seconds` ago."""
        now = self._times[-1]
        then = max(bisect_right(self._times, now - seconds) - 1, 0)
        if then + 2 < len(self._times) and self._times[then] + self._times[then + 1] < 2 * (now - seconds):
            then += 1
        elapsed = now - self._rows[then, 2]
        elapsed[(elapsed < seconds / 3) | (elapsed > seconds + _BRIDGE_SECONDS)] = np.nan
        return (self._rows[-1, 0] - self._rows[then, 1]) / elapsed

    def lowest(self, seconds: float) -> Floats:
        return np.fmin.reduce(self._recent(seconds))

    def highest(self, seconds: float) -> Floats:
        return np.fmax.reduce(self._recent(seconds))

    def mean(self, seconds: float) -> Floats:
        recent = self._recent(seconds)
        known = ~np.isnan(recent)
        counts = known.sum(axis=0)
        return recent.sum(axis=0, where=known) / np.where(counts, counts, np.nan)

    def when_lowest(self, signal: int, seconds: float) -> Floats:
        """All the signals at the moment when one, which must be known, was lowest."""
        recent = self._recent(seconds)
        return recent[recent[:, signal].argmin()]

    def _recent(self, seconds: float) -> Floats:
        return self._rows[bisect_left(self._times, self._times[-1] - seconds) :, 0]
