"""Whose a thing is, and for how long nobody has been with it."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from betimes.features.body.movement import Mover

# In body heights.
_PUTTING_REACH, _MINDING_REACH, _MOVED = 1.0, 1.5, 0.5
_RECALL_SECONDS, _RECALL_EVERY = 10.0, 0.25  # a thing shows only once it has lain uncovered for a while
_LINGER_SECONDS, _SUCCESSION_SECONDS, _STILL_SPEED = 2.5, 2.0, 0.3


@dataclass
class _Belonging:
    place: complex
    put_at: float
    minded_at: float
    owner: int | None = None
    stature: float = math.nan  # the owner's
    still_since: dict[int, float] = field(default_factory=dict)


class Ownership:
    def __init__(self) -> None:
        self._things: dict[int, _Belonging] = {}
        self._passers: deque[tuple[float, list[tuple[int, complex, float]]]] = deque()
        self._time = 0.0

    def unattended(self, thing: int) -> float:
        """Seconds. Unknown for what nobody put there, such as a patch of light."""
        belonging = self._things.get(thing)
        return self._time - belonging.minded_at if belonging and belonging.owner is not None else math.nan

    def lying(self, thing: int) -> float:
        return self._time - self._things[thing].put_at if thing in self._things else math.nan

    def bulk(self, thing: int, mover: Mover) -> float:
        return mover.size / self._things[thing].stature if thing in self._things else math.nan

    def update(self, time: float, people: Mapping[int, Mover], objects: Mapping[int, Mover]) -> None:
        self._time = time
        if not self._passers or time - self._passers[-1][0] >= _RECALL_EVERY:
            self._passers.append((time, [(person, m.feet, m.size) for person, m in people.items()]))
        while time - self._passers[0][0] > _RECALL_SECONDS:
            self._passers.popleft()
        self._things = {id: self._things.get(id) or self._claim(thing) for id, thing in objects.items()}
        for id, belonging in self._things.items():
            if abs(objects[id].feet - belonging.place) > _MOVED * belonging.stature:
                belonging.place, belonging.put_at = objects[id].feet, time
            self._mind(belonging, people)

    def _claim(self, thing: Mover) -> _Belonging:
        """It is whose who has lately been closest to it for longest."""
        closeness: dict[int, float] = {}
        last: dict[int, tuple[float, float]] = {}
        for time, people in self._passers:
            for person, feet, size in people:
                if (nearness := _PUTTING_REACH - abs(feet - thing.feet) / size) > 0:
                    closeness[person], last[person] = closeness.get(person, 0.0) + nearness, (time, size)
        if not closeness:
            return _Belonging(thing.feet, self._time, self._time)
        owner = max(closeness, key=closeness.__getitem__)
        return _Belonging(
            thing.feet, self._time, max(last[owner][0], self._time - _LINGER_SECONDS), owner, last[owner][1]
        )

    def _mind(self, belonging: _Belonging, people: Mapping[int, Mover]) -> None:
        """A passer-by does not mind it. Its owner does, under whatever id, and so does anyone who stays."""
        time = self._time
        near = [
            p
            for p, mover in people.items()
            if abs(mover.feet - belonging.place) < _MINDING_REACH * mover.size
        ]
        was_just_lost = belonging.owner not in people and time - belonging.minded_at < _SUCCESSION_SECONDS
        if belonging.owner is not None and was_just_lost:
            belonging.owner = next(
                (person for person in near if people[person].born_at == time), belonging.owner
            )
        belonging.still_since = {
            person: belonging.still_since.get(person, time)
            for person in near
            if people[person].speed < _STILL_SPEED
        }
        if (
            belonging.owner in near
            or time - min(belonging.still_since.values(), default=time) > _LINGER_SECONDS
        ):
            belonging.minded_at = time
