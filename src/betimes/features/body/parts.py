"""This measures the parts of one body at one moment."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from betimes.core.types import ANKLES, HEAD, HIPS, KNEES, SHOULDERS, Track

# Shares of standing height, on the generous side so that the box decides when all of the body is seen.
_TORSO, _LEG, _SHOULDER_WIDTH = 0.37, 0.55, 0.33
_BOX_MARGIN = 1.05
_WALKING_SPEED = 0.1


class Point(NamedTuple):
    """A point is a joint, or the middle of several, in pixels."""

    x: float
    y: float
    depth: float


UNSEEN = Point(math.nan, math.nan, math.nan)


def distance(a: Point, b: Point) -> float:
    return math.hypot(a.x - b.x, a.y - b.y)


def ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


def tilt(lower: Point, upper: Point) -> float:
    """Degrees from straight up: 90 is level, 180 upside down."""
    return math.degrees(math.atan2(abs(upper.x - lower.x), lower.y - upper.y))


@dataclass
class Body:
    """A body gives one track's parts and box as plain numbers."""

    head: Point
    shoulders: Point
    hips: Point
    knees: Point
    ankles: Point
    _joints: list[list[float]]
    left: float
    top: float
    right: float
    bottom: float
    width: float
    height: float
    flow_x: float
    flow_y: float
    flow_down: float  # of the part that sinks fastest

    @staticmethod
    @lru_cache(512)  # several cues ask of each track
    def of(track: Track) -> "Body":
        joints = track.joints.tolist()

        def middle(rows: list[int], needed: int) -> Point:
            count, x, y, depth = 0, 0.0, 0.0, 0.0
            for row in rows:
                if not math.isnan((joint := joints[row])[0]):
                    count, x, y, depth = count + 1, x + joint[0], y + joint[1], depth + joint[2]
            return Point(x / count, y / count, depth / count) if count >= needed else UNSEEN

        # One shoulder or hip is no stand-in for the pair: its loss would look like a movement.
        parts = middle(HEAD, 1), middle(SHOULDERS, 2), middle(HIPS, 2), middle(KNEES, 1), middle(ANKLES, 1)
        left, top, right, bottom = track.xyxy.tolist()
        _, (flow_x, flow_y), (_, flow_down) = track.flow.tolist()
        width, height = max(right - left, 1.0), max(bottom - top, 1.0)
        return Body(*parts, joints, left, top, right, bottom, width, height, flow_x, flow_y, flow_down)

    def joints(self, rows: list[int]) -> list[Point]:
        return [Point(*self._joints[row]) for row in rows]

    @property
    def speed(self) -> float:
        """Of its pixels."""
        return math.hypot(self.flow_x, self.flow_y)

    @property
    def legs_end(self) -> Point:
        return self.knees if math.isnan(self.ankles.x) else self.ankles

    @property
    def overhang(self) -> float:
        """Of the trunk, sideways from the feet."""
        return abs((self.shoulders.x + self.hips.x) / 2 - self.ankles.x)

    def room_at_sides(self, edges: tuple[int, int, int, int]) -> float:
        return min(self.left - edges[0], edges[2] - self.right)

    @property
    def lean(self) -> float:
        """The torso's tilt, toward the camera too. The network overstates depth about twofold."""
        reach = math.hypot(self.shoulders.x - self.hips.x, (self.shoulders.depth - self.hips.depth) / 2)
        return math.degrees(math.atan2(reach, self.hips.y - self.shoulders.y))

    @cached_property
    def apparent_stature(self) -> float:
        """Foreshortening and cropping only shrink a part, so the largest estimate is the best."""
        return max(
            max(self.width, self.height) / _BOX_MARGIN,  # first: `max` skips a NaN that comes later
            distance(self.hips, self.shoulders) / _TORSO,
            (distance(self.hips, self.knees) + distance(self.knees, self.ankles)) / _LEG,
            distance(*self.joints(SHOULDERS)) / _SHOULDER_WIDTH,
        )


class Stature:
    """A person's standing height in pixels, remembered while they sit or lie."""

    def __init__(self) -> None:
        self.pixels = math.nan

    def update(self, body: Body, elapsed: float) -> float:
        seen = body.apparent_stature
        if math.isnan(self.pixels):
            self.pixels = seen
        moving = body.speed > _WALKING_SPEED * self.pixels
        upright = body.height > 1.8 * body.width
        seconds = 0.8 if upright and (moving or seen > self.pixels) else 4.0 if seen > self.pixels else 10.0
        if moving or seen > self.pixels:
            self.pixels += (seen - self.pixels) * -math.expm1(-elapsed / seconds)
        return self.pixels
