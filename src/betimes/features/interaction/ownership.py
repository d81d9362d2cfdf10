"""This works out whose an object is, and for how long nobody has been with it."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from betimes.features.body.movement import Mover


@dataclass(frozen=True)
class OwnershipConfig:
    """These numbers tune whose an object is taken to be."""

    putting_reach: float = 1.0  # body heights: whoever was this near may have put it down
    minding_reach: float = 1.5  # body heights: an owner this near is still with it
    moved: float = 0.5  # body heights: further than this, it lies somewhere new
    recall_seconds: float = 10.0  # an object shows only once it has lain uncovered for a while
    recall_every: float = 0.25  # seconds between the positions that are recalled
    linger_seconds: float = 2.5  # beside it, after which someone counts as with it
    succession_seconds: float = 2.0  # within which a new track may be its owner's
    still_speed: float = 0.3  # body heights a second: anyone faster is passing by


_CONFIG = OwnershipConfig()


@dataclass
class _Belonging:
    place: complex
    put_at: float
    minded_at: float
    owner: int | None = None
    stature: float = math.nan  # the owner's
    still_since: dict[int, float] = field(default_factory=dict)


class Ownership:
    """This follows each object's owner, under whatever track id."""

    def __init__(self) -> None:
        self._objects: dict[int, _Belonging] = {}
        self._passers: deque[tuple[float, list[tuple[int, complex, float]]]] = deque()
        self._time = 0.0

    def unattended(self, thing: int) -> float:
        """Seconds. Unknown for what nobody put there, such as a patch of light."""
        belonging = self._objects.get(thing)
        return self._time - belonging.minded_at if belonging and belonging.owner is not None else math.nan

    def lying(self, thing: int) -> float:
        return self._time - self._objects[thing].put_at if thing in self._objects else math.nan

    def bulk(self, thing: int, mover: Mover) -> float:
        return mover.size / self._objects[thing].stature if thing in self._objects else math.nan

    def update(self, time: float, people: Mapping[int, Mover], objects: Mapping[int, Mover]) -> None:
        self._time = time
        if not self._passers or time - self._passers[-1][0] >= _CONFIG.recall_every:
            self._passers.append((time, [(person, m.feet, m.size) for person, m in people.items()]))
        while time - self._passers[0][0] > _CONFIG.recall_seconds:
            self._passers.popleft()
        self._objects = {id: self._objects.get(id) or self._claim(thing) for id, thing in objects.items()}
        for id, belonging in self._objects.items():
            if abs(objects[id].feet - belonging.place) > _CONFIG.moved * belonging.stature:
                belonging.place, belonging.put_at = objects[id].feet, time
            self._mind(belonging, people)

    def _claim(self, thing: Mover) -> _Belonging:
        """It is whose who has lately been closest to it for longest."""
        closeness: dict[int, float] = {}
        last: dict[int, tuple[float, float]] = {}
        for time, people in self._passers:
            for person, feet, size in people:
                if (nearness := _CONFIG.putting_reach - abs(feet - thing.feet) / size) > 0:
                    closeness[person], last[person] = closeness.get(person, 0.0) + nearness, (time, size)
        if not closeness:
            return _Belonging(thing.feet, self._time, self._time)
        owner = max(closeness, key=closeness.__getitem__)
        return _Belonging(
            thing.feet,
            self._time,
            max(last[owner][0], self._time - _CONFIG.linger_seconds),
            owner,
            last[owner][1],
        )

    def _mind(self, belonging: _Belonging, people: Mapping[int, Mover]) -> None:
        """A passer-by does not mind it. Its owner does, under whatever id, and so does anyone who stays."""
        time = self._time
        near = [
            p
            for p, mover in people.items()
            if abs(mover.feet - belonging.place) < _CONFIG.minding_reach * mover.size
        ]
        was_just_lost = (
            belonging.owner not in people and time - belonging.minded_at < _CONFIG.succession_seconds
        )
        if belonging.owner is not None and was_just_lost:
            belonging.owner = next(
                (person for person in near if people[person].born_at == time), belonging.owner
            )
        belonging.still_since = {
            person: belonging.still_since.get(person, time)
            for person in near
            if people[person].speed < _CONFIG.still_speed
        }
        if (
            belonging.owner in near
            or time - min(belonging.still_since.values(), default=time) > _CONFIG.linger_seconds
        ):
            belonging.minded_at = time
