"""This draws line plots as inline SVG."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from betimes.core.types import Alert, FrameResult

_LEFT, _TOP, _HEIGHT = 46, 16, 170
_TICK_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 300, 600, 3600]


@dataclass(frozen=True)
class Line:
    """A line is one named curve of a plot."""

    name: str
    points: Sequence[tuple[float, float]]
    threshold: float | None = None


@dataclass(frozen=True)
class Plot:
    """A plot holds the geometry that the `plot` macro draws."""

    lines: Sequence[Line]
    x_label: str
    y_label: str
    marks: Sequence[tuple[float, str]] = ()
    x_range: tuple[float, float] = (0.0, 1.0)
    width: int = 640
    y_range: tuple[float, float] = (0.0, 1.0)

    def x(self, value: float) -> float:
        low, high = self.x_range
        return round(_LEFT + (value - low) / max(high - low, 1e-9) * (self.width - _LEFT - 16), 1)

    def y(self, value: float) -> float:
        low, high = self.y_range
        return round(_TOP + (high - value) / (high - low) * _HEIGHT, 1)

    def path(self, line: Line) -> str:
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in line.points)

    @property
    def y_ticks(self) -> list[float]:
        return np.linspace(*self.y_range, 3).round(3).tolist()

    @property
    def x_ticks(self) -> list[float]:
        low, high = self.x_range
        step = next((step for step in _TICK_STEPS if (high - low) / step <= self.width / 70), high - low)
        return [round(float(tick), 1) for tick in np.arange(np.ceil(low / step) * step, high + 1e-6, step)]


def curve_of(alert: Alert, steps: Iterable[FrameResult]) -> list[tuple[float, float, float]]:
    """The time, and the early and confirmed memberships, of whomever an alert concerns."""
    curve = []
    for step in steps:
        of_kind = [reading for reading in step.readings if reading.kind == alert.kind]
        if theirs := [r for r in of_kind if not alert.tracks or {*r.tracks[:1]} <= {*alert.tracks}]:
            curve.append(
                (step.observation.time, max(r.early for r in theirs), max(r.confirmed for r in theirs))
            )
    return curve
