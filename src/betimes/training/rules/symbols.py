"""This turns clips into strings for a grammar: the degree of each simple condition, ten times a second."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import permutations
from typing import NamedTuple

import numpy as np

from betimes.config.settings import Camera
from betimes.core.types import PEOPLE, Floats, Ints, Sort
from betimes.datasets.observed import ObservedClip
from betimes.engine.rules.language import Compiler
from betimes.engine.rules.matching import casts_in
from betimes.engine.rules.truth import Moment
from betimes.engine.rules.vocabulary import WORDS
from betimes.features.body.tracker import with_bodies
from betimes.features.scene_state import SceneState

TICK = 0.1  # seconds
ROLES = {1: ("person",), 2: ("one", "other")}
_CUES = "speed", "speed_gain", "jolt", "turmoil", "gap", "heading", "together"
_SYMMETRIC = "gap", "together"
_BEFORE, _AFTER = 0.5, 2.0  # seconds round an event in which a match is right
_UNSURE, _SPAN_SECONDS = 3.0, 5.0  # round an event, which teach nothing; of each stretch of other footage
_PADDING = 70  # ticks between two casts, which is more than a step can wait and hold


@cache
def symbols_for(actors: int) -> list[str]:
    """Return the conditions that are measured. A grammar may also use the opposite of each."""
    return [
        f"{cue}({', '.join(roles)}) is {term}"
        for cue in _CUES
        for roles in list(permutations(ROLES[actors], WORDS[cue].roles))[: 1 if cue in _SYMMETRIC else None]
        for term in WORDS[cue].terms
    ]


class Strings(NamedTuple):
    """These are one clip's casts, end to end, and the spans of time that they are judged in."""

    degrees: Floats  # (ticks, symbols); NaN between casts
    span_of: Ints  # (ticks,): -1 where a match is neither right nor wrong
    is_event: list[bool]  # for each span


def strings_of(observed: ObservedClip, label: str, actors: int) -> Strings:
    events = [event.span or (0.0, observed.seconds) for event in observed.clip.events if event.label == label]
    times = np.arange(int(observed.seconds / TICK) + 2) * TICK
    spans = len(events) + (times // _SPAN_SECONDS).astype(int)
    for start, end in events:
        spans[(times > start - _UNSURE) & (times < end + _AFTER + _UNSURE)] = -1
    for at, (start, end) in enumerate(events):
        spans[(times >= start - _BEFORE) & (times <= end + _AFTER)] = at
    degrees, span_of = [np.full((_PADDING, len(symbols_for(actors))), np.nan)], [np.full(_PADDING, -1)]
    for run in _runs(observed, actors):
        known = np.array(list(run))
        ticks = np.arange(known[0], known[-1] + 1)
        degrees += [np.array(list(run.values()))[known.searchsorted(ticks, "right") - 1], degrees[0]]
        span_of += [spans[ticks], span_of[0]]
    is_event = [at < len(events) for at in range(max(spans.max() + 1, len(events)))]
    return Strings(np.concatenate(degrees).astype(np.float32), np.concatenate(span_of), is_event)


def _runs(observed: ObservedClip, actors: int) -> list[dict[int, list[float]]]:
    """Return, for each stay of each cast, the degrees by tick."""
    roles: dict[str, Sort] = dict.fromkeys(ROLES[actors], "person")
    conditions = list(map(Compiler(roles, {}, {}, ()).compile, symbols_for(actors)))
    scene, last_tick, runs = SceneState(Camera(), PEOPLE, None, False), -1, []
    present: dict[tuple[int, ...], dict[int, list[float]]] = defaultdict(dict)
    for seen in (seen for seen in with_bodies(observed.observations) if seen.has_update):
        scene.update(seen)
        if (tick := round(seen.time / TICK)) == last_tick:
            continue
        last_tick, casts = tick, list(casts_in(scene, list(roles.values())))
        runs += [present.pop(cast) for cast in sorted(present.keys() - casts)]
        for cast in (cast for cast in casts if cast[0] in scene.in_view):
            moment = Moment(scene, {}, {}, cast, {})
            present[cast][tick] = [condition(moment).degree for condition in conditions]
    return [*runs, *present.values()]


@dataclass(frozen=True)
class Corpus:
    """A corpus joins the strings of some clips. Its literals are the symbols, and then their opposites."""

    actors: int
    clips: Sequence[Strings]

    @cached_property
    def literals(self) -> list[str]:
        symbols = symbols_for(self.actors)
        return [*symbols, *(symbol.replace(" is ", " is not ") for symbol in symbols)]

    @cached_property
    def degrees(self) -> Floats:
        """(literals, ticks)"""
        degrees = np.concatenate([clip.degrees for clip in self.clips]).T
        return np.ascontiguousarray(np.nan_to_num(np.vstack([degrees, 1 - degrees])))

    @cached_property
    def is_event(self) -> Floats:
        return np.concatenate([clip.is_event for clip in self.clips]).astype(float)

    @cached_property
    def span_of(self) -> Ints:
        firsts = np.cumsum([0, *(len(clip.is_event) for clip in self.clips)])
        parts = (
            np.where(c.span_of < 0, -1, c.span_of + first)
            for c, first in zip(self.clips, firsts, strict=False)
        )
        return np.concatenate(list(parts))

    @cached_property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.span_of, prepend=-2))

    def peaks(self, degrees: Floats) -> Floats:
        """Return the highest of some (ticks,) degrees in each span, by anyone, since labels name no actor."""
        peaks = np.zeros(len(self.is_event) + 1, degrees.dtype)
        np.maximum.at(peaks, self.span_of[self._starts], np.maximum.reduceat(degrees, self._starts))
        return peaks[:-1]
