"""Turn measurements into degrees of fuzzy terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from betimes.fuzzy.implications import Degrees


@dataclass(frozen=True)
class FuzzyNumber:
    """This is 1 on [a, b], and falls to 0 at a - alpha and b + beta. With a `period`, values wrap."""

    a: float
    b: float
    alpha: float = 0.0
    beta: float = 0.0
    period: float | None = None

    def __post_init__(self) -> None:
        if not (self.a <= self.b and self.alpha >= 0 and self.beta >= 0):
            raise ValueError(f"{self} needs a <= b, and spreads that are not negative")

    def __call__(self, values: ArrayLike) -> Degrees:
        """An unknown value (NaN) belongs to no number."""
        x = np.asarray(values, dtype=float)
        if self.period is None:
            return self._unwrapped(x)
        from_a = self.a + (x - self.a) % self.period
        return np.maximum(self._unwrapped(from_a), self._unwrapped(from_a - self.period))

    def _unwrapped(self, x: Degrees) -> Degrees:
        rising = 1 + (x - self.a) / self.alpha if self.alpha else x >= self.a
        falling = 1 + (self.b - x) / self.beta if self.beta else x <= self.b
        return np.clip(np.nan_to_num(np.minimum(rising, falling)), 0.0, 1.0)


@dataclass(frozen=True)
class QuantitySpace:
    """These overlapping fuzzy numbers cover a range. Their flat tops absorb tracking error."""

    numbers: tuple[FuzzyNumber, ...]

    @classmethod
    def linear(cls, low: float, high: float, count: int, core: float = 0.5) -> Self:
        """`count` states from `low` to `high`, whose flat tops take the share `core` of their spacing."""
        if count < 2 or not low < high:
            raise ValueError("a linear space needs at least two states, and low < high")
        spacing = (high - low) / (count - 1)
        half, spread = core * spacing / 2, (1 - core) * spacing
        starts, ends = (np.linspace(low, high, count) + offset for offset in (-half, half))
        starts[0], ends[-1] = -np.inf, np.inf
        return cls(tuple(FuzzyNumber(a, b, spread, spread) for a, b in zip(starts, ends, strict=True)))

    @classmethod
    def angular(cls, count: int, core: float = 0.5, period: float = 360.0) -> Self:
        """`count` directions round the circle, the first centred on 0."""
        if count < 2:
            raise ValueError("an angular space needs at least two states")
        spacing = period / count
        half, spread = core * spacing / 2, (1 - core) * spacing
        centres = [index * spacing for index in range(count)]
        return cls(tuple(FuzzyNumber(at - half, at + half, spread, spread, period) for at in centres))

    def __call__(self, values: ArrayLike) -> Degrees:
        """(..., states). A known value's degrees sum to 1."""
        return np.stack([number(values) for number in self.numbers], axis=-1)


class Partitions:
    """This turns (..., cues) values into (..., terms) degrees, a row of R, for many cues at once.

    Each cue has one term per peak, then an `unknown` term for NaN, and its degrees always sum to 1.
    With `core` 0 the terms are triangles; above 0 they have the flat tops of a `QuantitySpace`.
    """

    def __init__(self, peaks: Sequence[Sequence[float]], core: float = 0.0) -> None:
        if any(len(cue) < 2 or (np.diff(cue) <= 0).any() for cue in peaks):
            raise ValueError("each cue needs at least two peaks, in rising order")
        self._core = core
        self.cue_of_term = np.repeat(np.arange(len(peaks)), [len(cue) + 1 for cue in peaks])
        self.is_unknown = np.append(np.diff(self.cue_of_term) > 0, True)
        self._peaks = np.concatenate([[*cue, 0.0] for cue in peaks])
        self._most = 1.0 - self.is_unknown  # of a known value
        self._step_down = -np.concatenate([[np.inf, *np.diff(cue), np.inf] for cue in peaks])
        self._step_up = np.concatenate([[*np.diff(cue), np.inf, np.inf] for cue in peaks])

    def __call__(self, values: ArrayLike) -> Degrees:
        offsets = np.asarray(values, dtype=float)[..., self.cue_of_term] - self._peaks
        away = np.maximum(offsets / self._step_down, offsets / self._step_up)
        degrees = np.maximum(np.minimum((1 - self._core / 2 - away) / (1 - self._core), self._most), 0.0)
        return np.where(np.isnan(offsets), self.is_unknown, degrees)
