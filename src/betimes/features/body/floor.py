"""Who is on the floor, and for how long. The time belongs to the spot, so it outlives a track's id."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Observation, Track
from betimes.features.body.landing import Landings, is_stretched
from betimes.features.body.parts import Body, Stature, Uprightness, tilt

_STEP_SECONDS = 0.15
_UP_SECONDS, _UNSEEN_SECONDS = 3.0, 30.0
_LYING_DEGREES, _HEAP_DEGREES = 50, 45
_SITTING_HEIGHT, _SITTING_HIPS = 0.55, 0.14  # standing heights
_SUNK, _SUNK_HEIGHT = 0.55, 0.6
_SETTLING_SECONDS, _LANDING_SECONDS, _WHOLE_SHARE = 1.0, 4.0, 0.6
_RESTED_SECONDS, _ROLL_SECONDS, _ROLL_DROP = 1.0, 4.0, 0.4


@dataclass
class _Stay:
    xyxy: Floats
    since: float
    seen_at: float
    up_for: float = 0.0
    has_rolled_out: bool = False
    owner: int | None = None
    stretched: tuple[float, Floats] | None = None  # since when they have lain in this box


@dataclass
class _Person:
    stature: Stature = field(default_factory=Stature)
    uprightness: Uprightness = field(default_factory=Uprightness)
    standing: Body | None = None  # as they last stood
    was_upright: bool = False
    landing: float = math.nan
    stay: _Stay | None = None  # only while they are surely a person, and down


def is_lying(body: Body) -> bool:
    """Someone who bends over has a level torso too, but their legs are under them."""
    whole = tilt(body.legs_end, body.shoulders)
    is_level = body.width > body.height if math.isnan(whole) else whole > _LYING_DEGREES
    return tilt(body.hips, body.shoulders) > _LYING_DEGREES and is_level


def _is_low(body: Body, stature: float) -> bool:
    """Sitting on the floor, or lying along the line of sight."""
    is_whole = not math.isnan(body.ankles.x + body.knees.x + body.shoulders.x)
    return (
        is_whole
        and body.height < _SITTING_HEIGHT * stature
        and body.bottom - body.hips.y < _SITTING_HIPS * stature
    )


def _has_sunk(body: Body, standing: Body) -> bool:
    """A chair leaves the head far higher than this, and furniture that hides the legs does not lower it."""
    return body.top - standing.top > _SUNK * standing.height and body.height < _SUNK_HEIGHT * standing.height


class Floor:
    """This times each stay on the floor."""

    def __init__(self) -> None:
        self._time = -math.inf
        self.landings = Landings()
        self._stays: list[_Stay] = []
        self._people: dict[int, _Person] = {}
        self._furniture: Floats = np.empty((0, 4))
        self._rested: list[tuple[float, Floats]] = []  # when and where someone lately lay on a bed

    def update(self, observation: Observation, in_rest_zone: Collection[int]) -> None:
        self.landings.update(observation)
        if observation.furniture is not None:
            self._furniture = observation.furniture
        if observation.is_new_view:
            self._rested = []
        time, elapsed = observation.time, min(observation.time - self._time, 1.0)
        if elapsed < _STEP_SECONDS:
            return
        self._time = time
        self._rested = [rest for rest in self._rested if time - rest[0] < _ROLL_SECONDS]
        self._stays = [
            s for s in self._stays if time - s.seen_at < _UNSEEN_SECONDS and s.up_for < _UP_SECONDS
        ]
        self._people = {track.id: self._people.get(track.id) or _Person() for track in observation.tracks}
        for track in observation.tracks:
            self._follow(track, elapsed, track.id in in_rest_zone or self._is_on_furniture(track.xyxy))
            self._judge_landing(track, observation, elapsed)

    def seconds(self, person: int) -> float:
        stay = self._stay_of(person)
        return self._time - stay.since if stay else 0.0

    def since_rolling_out(self, person: int) -> float:
        stay = self._stay_of(person)
        return self._time - stay.since if stay and stay.has_rolled_out else math.nan

    def landing_speed(self, person: int) -> float:
        return self._people[person].landing if self._stay_of(person) else math.nan

    def was_upright(self, person: int) -> bool:
        return person in self._people and self._people[person].was_upright

    def _follow(self, track: Track, elapsed: float, is_resting: bool) -> None:
        person, body, stay = self._people[track.id], Body.of(track), self._stay_at(track.xyxy)
        stature = person.stature.update(body, elapsed)
        if body.height > max(0.85 * stature, 1.8 * body.width):
            person.standing = body
        lying = is_lying(body) or is_stretched(body) or _is_low(body, stature)
        has_sunk = person.standing is not None and _has_sunk(body, person.standing)
        # Seen from its foot, a bed's sleeper looks like a heap, and so they do on the floor beside it.
        is_heap = lying or (body.lean > _HEAP_DEGREES and body.height < 1.3 * body.width)
        above = sum(_is_below(track.xyxy, rest) for _, rest in self._rested)
        has_rolled = is_heap and (above * elapsed >= _RESTED_SECONDS or bool(stay and stay.has_rolled_out))
        is_down = (lying or has_sunk or has_rolled) and not is_resting
        if is_heap and is_resting:
            self._rested.append((self._time, track.xyxy))
        if is_down:
            if not stay:
                self._stays.append(stay := _Stay(track.xyxy, self._time, self._time))
            stay.has_rolled_out |= has_rolled and self._time - stay.since < 1.0
            stay.xyxy, stay.seen_at, stay.up_for = track.xyxy, self._time, max(stay.up_for - 2 * elapsed, 0)
            stay.owner = track.id
        elif stay and math.isnan(body.lean) and not is_resting:
            stay.seen_at = self._time  # a body without a skeleton is still where it lay
        elif stay:
            stay.up_for += elapsed  # a helper's counts too, but the one still down outweighs it
        for left in self._stays:
            left.up_for += elapsed * (left.owner == track.id and left is not stay)
        person.stay = stay if is_down and track.is_sure else None

    def _judge_landing(self, track: Track, observation: Observation, elapsed: float) -> None:
        """What passes someone who already lay there is not their landing."""
        person, body = self._people[track.id], Body.of(track)
        person.was_upright, person.landing = (
            person.uprightness.update(body, elapsed, observation.edges),
            math.nan,
        )
        # A skeleton on someone's hands alone looks stretched out too.
        is_whole = body.apparent_stature > _WHOLE_SHARE * person.stature.pixels
        if (stay := person.stay) and is_stretched(body) and is_whole:
            is_same = stay.stretched and boxes.iou(stay.stretched[1], track.xyxy) > 0.5
            since = stay.stretched[0] if stay.stretched and is_same else self._time
            stay.stretched = since, track.xyxy
            if _SETTLING_SECONDS < self._time - since < _LANDING_SECONDS:
                person.landing = self.landings.speed(track, observation, since + 1.0)

    def _is_on_furniture(self, xyxy: Floats) -> bool:
        """Someone on the floor before a sofa hides it too, but is not on it all the way down."""
        x, middle = boxes.centre(xyxy)
        low = (middle + 3 * xyxy[3]) / 4
        return any(
            left < x < right and low < bottom and top < xyxy[3]
            for left, top, right, bottom in self._furniture
        )

    def _stay_of(self, person: int) -> _Stay | None:
        return self._people[person].stay if person in self._people else None

    def _stay_at(self, xyxy: Floats) -> _Stay | None:
        near = [stay for stay in self._stays if boxes.iou(stay.xyxy, xyxy) > 0.2]
        return max(near, key=lambda stay: boxes.iou(stay.xyxy, xyxy), default=None)


def _is_below(xyxy: Floats, rest: Floats) -> bool:
    across, down = (boxes.centre(xyxy) - boxes.centre(rest)) / boxes.longer_side(rest)
    has_dropped = xyxy[1] - rest[1] > _ROLL_DROP * boxes.extent(rest)[1]
    return bool(has_dropped and abs(across) < 0.7 and 0.12 < down < 1.2)
