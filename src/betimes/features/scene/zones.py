"""This places people against a camera's zones and lines. A person is where their feet are."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from betimes.config.settings import DIRECTIONS, Camera, Line
from betimes.core.geometry import Polygon, Segment, in_pixels
from betimes.core.types import Floats
from betimes.features.body.movement import Mover
from betimes.features.body.parts import ramp

_MARGIN = 0.05  # body heights: a box trembles by about this much
_CROSSED_SECONDS = 1.0


@dataclass
class _Side:
    sign: int  # of the side that they were last clearly on
    point: complex
    crossed_at: float = -math.inf


class ZoneIndex:
    """The index answers for a zone or line by its name, or by its kind."""

    def __init__(self, camera: Camera, size: tuple[int, int]) -> None:
        self.size = size
        self._zones = [(zone, Polygon.of(zone.points, size)) for zone in camera.zones]
        self._lines = [(line, Segment(*in_pixels(line.points, size))) for line in camera.lines]
        self.crossings: Counter[tuple[str, str]] = Counter()  # by line, and the way across the picture
        self._sides: dict[tuple[int, str], _Side] = {}

    def update(self, time: float, movers: Mapping[int, Mover]) -> None:
        self._sides = {key: side for key, side in self._sides.items() if key[0] in movers}
        for line, segment in self._lines:
            for person, mover in movers.items():
                away = segment.local(mover.feet).imag
                if abs(away) < _MARGIN * mover.size:
                    continue
                sign = 1 if away > 0 else -1
                side = self._sides.setdefault((person, line.name), _Side(sign, mover.feet))
                passes = sign != side.sign and segment.meets(side.point, mover.feet - side.point) is not None
                if passes:
                    self.crossings[line.name, _way_across(line, sign, self.size)] += 1
                if passes and line.forbidden_side in (0, sign):
                    side.crossed_at = time
                side.sign, side.point = sign, mover.feet

    def has_zone(self, place: str) -> bool:
        return bool(self._polygons(place))

    def inside(self, mover: Mover, place: str) -> float:
        depth = max((polygon.depth(mover.feet) for polygon in self._polygons(place)), default=-math.inf)
        return ramp(depth / mover.size, -_MARGIN, _MARGIN)

    def is_resting(self, xyxy: Floats) -> bool:
        """Someone on the floor before a bed hides it too, but is not on it down to their lowest point."""
        left, top, right, bottom = xyxy.tolist()
        middle, low = (complex((left + right) / 2, top + share * (bottom - top)) for share in (0.5, 0.875))
        return any(middle in polygon and low in polygon for polygon in self._polygons("rest"))

    def way_at(self, mover: Mover) -> complex | None:
        """The direction of the lane that it is in, as a unit step."""
        lanes = (zone for zone, polygon in self._zones if zone.direction and mover.feet in polygon)
        return next((complex(*DIRECTIONS[str(zone.direction)]) for zone in lanes), None)

    def crossed(self, time: float, person: int, place: str) -> float:
        sides = (self._sides.get((person, line.name)) for line, _ in self._segments(place))
        return float(any(side and time - side.crossed_at < _CROSSED_SECONDS for side in sides))

    def time_to(self, mover: Mover, place: str) -> float:
        """Seconds until they enter the zone, or cross the line its forbidden way, if they keep on."""
        segments = [
            side for polygon in self._polygons(place) if mover.feet not in polygon for side in polygon.sides
        ]
        segments += [
            segment
            for line, segment in self._segments(place)
            if not line.forbidden_side or line.forbidden_side * segment.local(mover.feet).imag < 0
        ]
        if not mover.speed > 0.15:
            return math.inf
        times = (segment.meets(mover.feet, mover.velocity * mover.size) for segment in segments)
        return min((time for time in times if time is not None), default=math.inf)

    def name_of(self, mover: Mover, place: str) -> str:
        """The nearest zone or line of a kind."""
        near = [
            (-polygon.depth(mover.feet), zone.name) for zone, polygon in self._zones if place in zone.words
        ]
        near += [(segment.distance(mover.feet), line.name) for line, segment in self._segments(place)]
        return min(near, default=(0, place))[1]

    def _polygons(self, place: str) -> list[Polygon]:
        return [polygon for zone, polygon in self._zones if place in zone.words]

    def _segments(self, place: str) -> list[tuple[Line, Segment]]:
        return [(line, segment) for line, segment in self._lines if place in line.words]


def _way_across(line: Line, side: int, size: tuple[int, int]) -> str:
    start, end = (complex(x * size[0], y * size[1]) for x, y in line.points)
    across = (end - start) * 1j * side
    return max(DIRECTIONS, key=lambda way: (across / complex(*DIRECTIONS[way])).real)
