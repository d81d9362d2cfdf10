"""Keep a set of cues up to date for every subject in view."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Protocol, cast

import numpy as np

from betimes.core import boxes
from betimes.core.types import GAP_SECONDS, HIPS, REFRESH_SECONDS, SHOULDERS, Floats, Observation, Track
from betimes.features.body.parts import Body

Subject = int  # a track id
SCENE: Subject = -1  # stands in for a person, in what concerns the whole view

FORGET_SECONDS = 3.0
SILENT = " "  # as a cue's words: it counts, but is a condition rather than a reason worth telling
_PAIR_REACH = 2.0  # body lengths


class Cue(NamedTuple):
    """A cue names a measurement, and says how to tell that it is low or high."""

    name: str
    low: str = ""
    high: str = ""
    middle: str = ""
    topic: str = ""  # cues of one topic are told once

    @property
    def direction(self) -> int:
        """A cue with words for one end only can speak for an event only at that end."""
        return bool(self.high) - bool(self.low)

    def say(self, level: float) -> str:
        """Words for a level from 0, the lowest term, to 1."""
        if self.direction:
            return self.high or self.low
        return self.low if level < 0.4 else self.high if level > 0.6 else self.middle


def tell(signs: Iterable[tuple[Cue, float, float]], most: int, least_share: float = 0.0) -> str:
    """The strongest few of some cues in words, given each one's level and strength."""
    strengths: dict[str, float] = {}
    phrases: dict[str, str] = {}
    for cue, level, strength in sorted(signs, key=lambda sign: -sign[2]):
        phrase = cue.say(level)
        if strength > 0 and phrase != SILENT:
            phrase = phrases.setdefault(cue.topic or phrase, phrase)
            strengths[phrase] = strengths.get(phrase, 0.0) + strength
    ranked = sorted(strengths, key=lambda phrase: -strengths[phrase])[:most]
    strong = [phrase for phrase in ranked if strengths[phrase] >= least_share * strengths[ranked[0]]]
    return "; ".join(strong) or "no single cue stands out"


class Meter(Protocol):
    """A meter measures one set of cues for one subject."""

    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        """Every cue of its set for one subject, from this moment and earlier ones. NaN is unknown."""


class SceneMeter(Protocol):
    """A meter of the whole view also says whom it concerns."""

    def involved(self, observation: Observation) -> tuple[int, ...]:
        """Whom the last measurement concerns."""


@dataclass(frozen=True)
class CueSet:
    """A cue set lists some cues, makes their meters, and says what they need."""

    name: str
    cues: tuple[Cue, ...]
    meter: Callable[[], Meter]
    actors: Literal[0, 1, 2] = 1  # 0: the scene
    effort: tuple[str, ...] = ()  # the cues that say how much someone is doing, and so who acts and when
    reads_joints: bool = False  # any of which may be hidden
    needs_company: bool = False  # nobody is measured alone
    needs_limbs: bool = False  # a lone person's skeleton is wanted several times a second, even when calm
    needs_looks: bool = False  # only someone who has been looked at is measured
    needs_fixed_view: bool = False  # it compares places in the picture over seconds

    @cached_property
    def names(self) -> list[str]:
        return [cue.name for cue in self.cues]


@dataclass
class Measurement:
    """A measurement holds one subject's latest cues."""

    time: float  # when the values were computed
    values: Floats  # in the order of the set's cues
    meter: Meter
    others: tuple[int, ...] = ()  # whom it concerns, besides the subject
    joined_at: float = -np.inf  # when they were last seen apart from the subject


class CueStream:
    """A stream keeps a meter for each subject. A pair's cues belong to its actor."""

    def __init__(self, cue_set: CueSet) -> None:
        self._set = cue_set
        self._latest: dict[Subject, Measurement] = {}
        self._time = -np.inf

    def update(self, observation: Observation) -> dict[Subject, Measurement]:
        time = observation.time
        if self._set.needs_company and observation.is_solitary and not self._latest:
            return {}
        if (observation.is_new_view and self._set.needs_fixed_view) or time - self._time > GAP_SECONDS + 1e-6:
            self._latest = {}
        self._time = time
        self._latest = {subject: m for subject, m in self._latest.items() if time - m.time < FORGET_SECONDS}
        if self._set.actors:
            measured = {track.id: self._of_person(observation, track) for track in observation.tracks}
        else:
            measured = {SCENE: self._of_scene(observation)}
        in_view = {subject: measurement for subject, measurement in measured.items() if measurement}
        self._latest |= in_view
        return in_view

    def _of_scene(self, observation: Observation) -> Measurement | None:
        latest = self._latest.get(SCENE)
        if self._set.needs_company and observation.is_solitary:
            return None
        if observation.flow is None:
            return latest
        measurement = self._measure(observation, observation.tracks, latest)
        measurement.others = cast(SceneMeter, measurement.meter).involved(observation)
        return measurement

    def _of_person(self, observation: Observation, track: Track) -> Measurement | None:
        time, latest = observation.time, self._latest.get(track.id)
        others = nearest_other(track, observation) if self._set.actors == 2 else []
        was_joined = latest is not None and time - latest.joined_at < FORGET_SECONDS
        if self._set.needs_company and not was_joined and not (others and _are_a_pair(track, others[0])):
            return None
        if self._set.needs_looks and not observation.bodies[track.id].landing:
            return None
        is_new = observation.looks or any(each.measured for each in (track, *others))
        if latest and time - latest.time < REFRESH_SECONDS and not is_new:
            return latest
        measurement = self._measure(observation, [track, *others], latest)
        if others:
            measurement.others, measurement.joined_at = (others[0].id,), time
        elif latest and was_joined:
            measurement.others, measurement.joined_at = latest.others, latest.joined_at
        return measurement

    def _measure(
        self, observation: Observation, tracks: Sequence[Track], latest: Measurement | None
    ) -> Measurement:
        meter = latest.meter if latest else self._set.meter()
        named = meter.update(observation, tracks)
        return Measurement(
            observation.time, np.fromiter(map(named.__getitem__, self._set.names), float), meter
        )


def _are_a_pair(a: Track, b: Track) -> bool:
    """Two bodies of a like size, each upright: not one body and a piece of it, or someone far behind."""
    sides = sorted(map(boxes.longer_side, (a.xyxy, b.xyxy)))
    has_torsos = all(np.isfinite(track.joints[SHOULDERS + HIPS, 0]).sum() >= 3 for track in (a, b))
    are_tall = all(boxes.extent(track.xyxy)[1] > 0.9 * boxes.extent(track.xyxy)[0] for track in (a, b))
    return has_torsos and are_tall and sides[0] > 0.6 * sides[1]


def nearest_other(track: Track, observation: Observation) -> list[Track]:
    """The one who is within reach and at about the same distance from the camera, if any."""

    body = Body.of(track)

    def gap(other: Track) -> float:
        them = Body.of(other)
        across = abs(them.left + them.right - body.left - body.right) / 2
        least = min(max(body.width, body.height), max(them.width, them.height))
        return (across + 2 * abs(them.bottom - body.bottom)) / least

    others = [other for other in observation.tracks if other is not track and gap(other) < _PAIR_REACH]
    return sorted(others, key=gap)[:1]
