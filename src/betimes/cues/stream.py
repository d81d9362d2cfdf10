"""Keep a set of cues up to date for every subject in view."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Literal, NamedTuple, Protocol

import numpy as np

from betimes import boxes
from betimes.types import Floats, Observation, Track

Subject = tuple[int, ...]  # track ids: one person, or an ordered pair

_REFRESH_SECONDS = 0.2  # a body that is only carried over is still somewhere
FORGET_SECONDS = 3.0
SILENT = " "  # as a cue's words: it counts, but is a condition rather than a reason worth telling
_PAIR_REACH = 2.5  # body lengths between the centres


class Cue(NamedTuple):
    """A measurement's name, and how to say that it is low or high."""

    name: str
    low: str = ""
    high: str = ""

    @property
    def direction(self) -> int:
        """A cue with words for one end only can speak for an event only at that end."""
        return bool(self.high) - bool(self.low)

    def say(self, level: float) -> str:
        """Words for a level from 0, the lowest term, to 1."""
        if self.direction:
            return self.high or self.low
        return self.low if level < 0.4 else self.high if level > 0.6 else f"{self.name.replace('_', ' ')} middling"


class Meter(Protocol):
    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        """Every cue of its set for one subject, from this moment and earlier ones. NaN is unknown."""


@dataclass(frozen=True)
class CueSet:
    name: str
    cues: tuple[Cue, ...]
    meter: Callable[[], Meter]
    actors: Literal[1, 2] = 1

    @cached_property
    def names(self) -> list[str]:
        return [cue.name for cue in self.cues]


@dataclass
class Measurement:
    time: float  # when the values were computed
    values: Floats  # in the order of the set's cues
    meter: Meter


class CueStream:
    def __init__(self, cue_set: CueSet) -> None:
        self._set = cue_set
        self._latest: dict[Subject, Measurement] = {}

    def update(self, observation: Observation) -> dict[Subject, Measurement]:
        time, in_view = observation.time, {}
        for tracks in permutations(observation.tracks, self._set.actors):
            if len(tracks) == 2 and not _are_near(*tracks):
                continue
            subject = tuple(track.id for track in tracks)
            latest = self._latest.get(subject)
            if not latest or time - latest.time >= _REFRESH_SECONDS or any(track.measured for track in tracks):
                meter = latest.meter if latest else self._set.meter()
                named = meter.update(observation, tracks)
                latest = Measurement(time, np.array([named[name] for name in self._set.names]), meter)
            in_view[subject] = latest
        recent = {subject: m for subject, m in self._latest.items() if time - m.time < FORGET_SECONDS}
        self._latest = recent | in_view
        return in_view


def _are_near(a: Track, b: Track) -> bool:
    gap = np.linalg.norm(boxes.centre(a.xyxy) - boxes.centre(b.xyxy))
    return bool(gap < _PAIR_REACH * min(boxes.longer_side(a.xyxy), boxes.longer_side(b.xyxy)))
