"""This times how long someone stays about one spot. The time belongs to the spot, not to a track id."""

from collections.abc import Mapping
from dataclasses import dataclass

from betimes.features.body.movement import Mover

# In body heights.
_ROAMING, _SAME_PLACE, _NEW_TRACK_REACH, _STILL_SPEED = 1.5, 0.4, 1.0, 0.25
_VACANT_SECONDS = 4.0
_EDGE = 0.12  # of the picture's sides


@dataclass
class _Stay:
    holder: int
    since: float
    anchor: complex
    seen_at: float
    place: complex  # where they were last
    rested: tuple[float, complex] = (-float("inf"), 0j)  # when and where they last stood still


class Stays:
    """This holds every stay that is under way in one view."""

    def __init__(self) -> None:
        self._stays: list[_Stay] = []
        self._time = 0.0

    def seconds(self, person: int) -> float:
        held = (stay for stay in self._stays if stay.holder == person and stay.seen_at == self._time)
        return self._time - min((stay.since for stay in held), default=self._time)

    def update(self, time: float, in_view: Mapping[int, Mover], size: tuple[int, int]) -> None:
        self._time = time
        gone = {
            stay.holder for stay in self._stays if stay.holder not in in_view and _has_walked_out(stay, size)
        }
        self._stays = [stay for stay in self._stays if stay.holder not in gone]
        for stay in self._stays:
            holder = _holder(stay, time, in_view)
            if holder is not None:
                mover = in_view[holder]
                stay.holder, stay.seen_at, stay.place = holder, time, mover.centre
                if mover.speed < _STILL_SPEED:
                    stay.rested = time, mover.centre
        self._stays = [stay for stay in self._stays if time - stay.seen_at < _VACANT_SECONDS]
        for person, mover in in_view.items():
            held = [stay for stay in self._stays if stay.holder == person and stay.seen_at == time]
            # A stay begins at every half step of the way, so that one is centred wherever they stop.
            if all(abs(stay.anchor - mover.centre) > _ROAMING / 2 * mover.size for stay in held):
                self._stays.append(_Stay(person, time, mover.centre, time, mover.centre))


def _has_walked_out(stay: _Stay, size: tuple[int, int]) -> bool:
    """Its holder was last seen at an edge, and not where they had stayed, so the next to come is another."""

    def is_at_edge(point: complex) -> bool:
        return not (_EDGE < point.real / size[0] < 1 - _EDGE and _EDGE < point.imag / size[1] < 1 - _EDGE)

    return is_at_edge(stay.place) and not is_at_edge(stay.anchor)


def _holder(stay: _Stay, time: float, in_view: Mapping[int, Mover]) -> int | None:
    near = {
        person: mover
        for person, mover in in_view.items()
        if abs(mover.centre - stay.anchor) < _ROAMING * mover.size
    }
    rested_at, resting_place = stay.rested
    # Their id may go off with a passer-by, while someone still stands where they stood.
    standing = [
        person
        for person, mover in near.items()
        if time - rested_at < _VACANT_SECONDS and mover.speed < _STILL_SPEED
        if abs(mover.centre - resting_place) < _SAME_PLACE * mover.size
    ]
    if stay.holder in near and (not standing or stay.holder in standing):
        return stay.holder
    successors = [
        person
        for person, mover in near.items()
        if stay.holder not in in_view and mover.born_at > stay.seen_at - 0.5
        if abs(mover.centre - stay.place) < _NEW_TRACK_REACH * mover.size
    ]
    return next(iter(standing + successors), None)
