"""This measures how vehicles move. A length is the root of a box's area: about 2.5 m for a car."""

import cmath
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from betimes.core import boxes
from betimes.core.types import Floats, Track
from betimes.features.body.movement import Mover


@dataclass(frozen=True)
class TrafficConfig:
    """These numbers tune the cues of vehicles. Speeds are in lengths a second."""

    memory_seconds: float = 4.0  # of velocities kept, enough for a stop
    span_seconds: float = 0.3  # over which a jolt is measured
    braking_seconds: float = 1.0  # over which braking is measured
    standing_speed: float = 0.25  # anything slower is a trembling box
    queue_reach: float = 3.0  # lengths ahead in which a standing vehicle explains a stop
    roof_share: float = 0.35  # of a box's height is above the ground that the vehicle covers


_CONFIG = TrafficConfig()
DRIVING_SPEED = 0.4


class _Sample(NamedTuple):
    time: float
    velocity: complex  # pixels a second
    length: float
    shape: float  # the logarithm of its box's width over its height


class Vehicle(Mover):
    """A vehicle takes its velocity from its pixels, which are far steadier than its box."""

    def __init__(self, time: float, track: Track) -> None:
        self._ride: deque[_Sample] = deque()
        self._moved_at = self._doubted_at = time
        self.shock = self.braking = self.spin = math.nan
        super().__init__(time, track)

    def update(self, time: float, track: Track) -> None:
        super().update(time, track)
        self.size = max(math.sqrt(boxes.area(track.xyxy)), 1.0)
        if track.measured and not cmath.isnan(velocity := complex(*track.flow[1])):
            width, height = boxes.extent(track.xyxy).clip(1).tolist()
            self._ride.append(_Sample(time, velocity, self.size, math.log(width / height)))
            while time - self._ride[0].time > _CONFIG.memory_seconds:
                self._ride.popleft()
        now, lately = self._mean(0), self._mean(_CONFIG.span_seconds)
        self.spin = abs(now.shape - lately.shape) / _CONFIG.span_seconds
        self.velocity = now.velocity / now.length
        self.shock = abs(self.velocity - self._expected(now, lately)) / _CONFIG.span_seconds
        self.braking = (
            abs(self._expected(now, self._mean(_CONFIG.braking_seconds))) - self.speed
        ) / _CONFIG.braking_seconds
        # A box that the detector does not bear out may have stuck on whatever hid the vehicle.
        if not track.is_sure:
            self._doubted_at = time
        if time - self._doubted_at < 2 * _CONFIG.span_seconds:
            self.spin = self.braking = math.nan
        if not (self.speed < _CONFIG.standing_speed and track.is_sure):
            self._moved_at = time

    def lose(self) -> None:
        super().lose()
        self.shock = self.braking = self.spin = math.nan
        self._moved_at = self.seen_at

    @property
    def standing(self) -> float:
        return self.seen_at - self._moved_at

    @property
    def lifecycle(self) -> complex:
        """The way it last drove, as a unit step."""
        ways = (each.velocity for each in reversed(self._ride) if abs(each.velocity) > 0.7 * each.length)
        return (way := next(ways, complex(math.nan))) / abs(way)

    def _mean(self, back: float) -> _Sample:
        end = self.seen_at - back + 1e-6
        span = [each for each in self._ride if end - _CONFIG.span_seconds < each.time <= end]
        if len(span) < 2:
            return _Sample(end, complex(math.nan, math.nan), 1.0, math.nan)
        return _Sample(*(sum(values) / len(span) for values in zip(*span, strict=True)))

    @staticmethod
    def _expected(now: _Sample, then: _Sample) -> complex:
        """At a steady speed, what recedes slows in the picture with up to the square of its size."""
        growth = now.length / then.length
        ways = (then.velocity * growth**power for power in (1, 1.5, 2, 2.5))
        return min(ways, key=lambda way: abs(way - now.velocity)) / now.length


def _footprint(mover: Mover) -> Floats:
    ground = mover.xyxy.copy()
    ground[1] += (_CONFIG.roof_share if isinstance(mover, Vehicle) else 0.85) * (ground[3] - ground[1])
    return ground


def _apart(a: Mover, b: Mover) -> list[tuple[float, float]]:
    """Across, then down: the range of shifts of the first that make their footprints meet."""
    first, second = _footprint(a).tolist(), _footprint(b).tolist()
    return [(second[axis] - first[axis + 2], second[axis + 2] - first[axis]) for axis in (0, 1)]


def _length(a: Mover, b: Mover) -> float:
    return (a.size + b.size) / 2


def clearance(a: Mover, b: Mover) -> float:
    return math.hypot(*(max(low, -high, 0.0) for low, high in _apart(a, b))) / _length(a, b)


def closing(a: Mover, b: Mover) -> float:
    offset = b.centre - a.centre
    relative = a.velocity * a.size - b.velocity * b.size
    return (relative * offset.conjugate()).real / max(abs(offset), 1e-6) / _length(a, b)


def time_to_contact(a: Mover, b: Mover) -> float:
    """Seconds until their footprints meet, if both keep on."""
    relative = a.velocity * a.size - b.velocity * b.size
    if cmath.isnan(relative):
        return math.nan
    first, last = 0.0, math.inf
    for (low, high), speed in zip(_apart(a, b), (relative.real, relative.imag), strict=True):
        enters, leaves = sorted((low / (speed or 1e-9), high / (speed or 1e-9)))
        first, last = max(first, enters), min(last, leaves)
    return first if first <= last else math.inf


def may_touch(a: Mover, b: Mover) -> bool:
    return closing(a, b) > 2 * DRIVING_SPEED and time_to_contact(a, b) < _CONFIG.braking_seconds


def crossing_angle(a: Mover, b: Mover) -> float:
    """Degrees between the lines of their courses: 0 for following or oncoming, 90 for across."""
    if not min(a.speed, b.speed) > _CONFIG.standing_speed:
        return math.nan
    return math.degrees(math.asin(abs((a.velocity / a.speed * (b.velocity / b.speed).conjugate()).imag)))


def is_queuing(vehicle: Vehicle, everyone: Iterable[Mover]) -> bool:
    """Another vehicle is standing, or crawling, just ahead of it."""
    for other in everyone:
        if isinstance(other, Vehicle) and other is not vehicle and other.speed < 2 * _CONFIG.standing_speed:
            ahead = (other.centre - vehicle.centre) / vehicle.lifecycle / _length(vehicle, other)
            if 0 < ahead.real < _CONFIG.queue_reach and abs(ahead.imag) < 0.6:
                return True
    return False
