"""This places zones and lines in the pixels of one picture. A point is a complex number: x + y j."""

from collections.abc import Sequence
from typing import Self

Point = tuple[float, float]  # shares of the width and height


def in_pixels(points: Sequence[Point], size: tuple[int, int]) -> list[complex]:
    return [complex(x * size[0], y * size[1]) for x, y in points]


class Segment:
    """A segment is a straight line between two points."""

    def __init__(self, start: complex, end: complex) -> None:
        self.start, self.length = start, abs(end - start)
        self._direction = (end - start) / self.length if self.length else 1

    def local(self, point: complex) -> complex:
        """The real part runs along the segment; the imaginary part is the signed distance from its line."""
        return (point - self.start) / self._direction

    def distance(self, point: complex) -> float:
        local = self.local(point)
        return abs(local - min(max(local.real, 0), self.length))

    def meets(self, point: complex, step: complex) -> float | None:
        """After how many steps a point that keeps taking them is on the segment, if ever."""
        local, drift = self.local(point), step / self._direction
        if not drift.imag or local.imag / drift.imag > 0:
            return None
        steps = -local.imag / drift.imag
        return steps if 0 <= local.real + steps * drift.real <= self.length else None


class Polygon:
    """A polygon says how far inside it a point is."""

    def __init__(self, corners: list[complex]) -> None:
        self._corners = corners
        self.sides = [Segment(a, b) for a, b in zip(corners, corners[1:] + corners[:1], strict=True)]

    @classmethod
    def of(cls, points: Sequence[Point], size: tuple[int, int]) -> Self:
        """A corner on the picture's edge is put far beyond it, since feet may be there or out of view."""
        beyond = {0.0: -0.2, 1.0: 1.2}
        corners = []
        for before, (x, y), after in zip(
            [points[-1], *points[:-1]], points, [*points[1:], points[0]], strict=True
        ):
            outside = [(beyond.get(x, x), beyond.get(y, y))]
            shares_an_edge = [
                (x in beyond and x == other[0]) or (y in beyond and y == other[1])
                for other in (before, after)
            ]
            if not shares_an_edge[0]:
                corners.append((x, y))
            if any(shares_an_edge):
                corners += outside
            if shares_an_edge[0] and not shares_an_edge[1]:
                corners.append((x, y))
        return cls(in_pixels(corners, size))

    def __contains__(self, point: complex) -> bool:
        pairs = zip(self._corners, self._corners[1:] + self._corners[:1], strict=True)
        level = [(a, b) for a, b in pairs if (a.imag > point.imag) != (b.imag > point.imag)]
        return (
            sum(point.real < a.real + (point - a).imag / (b - a).imag * (b - a).real for a, b in level) % 2
            == 1
        )

    def depth(self, point: complex) -> float:
        """The distance to its outline: positive inside."""
        return min(side.distance(point) for side in self.sides) * (1 if point in self else -1)
