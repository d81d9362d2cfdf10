"""Run a selection of behaviours over the observations of one source."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Protocol

import numpy as np

from betimes.behaviours.courses import AtSpot, UntilGone, WhileSeen
from betimes.behaviours.fusion import View
from betimes.behaviours.incidents import NO_EVIDENCE, Course, Evidence, Incidents, Trigger
from betimes.behaviours.learned import TableRunner
from betimes.behaviours.recovery import UntilUp
from betimes.behaviours.rules.matching import CompiledRule, RuleRunner
from betimes.behaviours.scorer import Scorer
from betimes.cues.habits import Habits
from betimes.cues.sets import CUE_SETS
from betimes.cues.stream import SCENE, CueStream, Measurement, Subject
from betimes.cues.world import World
from betimes.site.hours import Hours
from betimes.site.settings import Camera
from betimes.types import PEOPLE, Alert, Need, Observation, PerceptionName, Reading, Spot, Step

Clock = Callable[[float], datetime]  # from a frame's time to the local time

_COURSES: dict[str, Callable[[Subject, Observation, Spot | None], Course]] = {
    "until-up": UntilUp,
    "while-seen": WhileSeen,
    "at-spot": AtSpot,
    "until-gone": UntilGone,
}


@dataclass(frozen=True)
class Kind:
    early: Trigger
    confirmed: Trigger
    lasts: str = "while-seen"
    hours: Sequence[Hours] = ()  # when it may begin; always, if there are none


@dataclass(frozen=True)
class Selection:
    """What runs on one camera. Only `kinds` raise alerts; rules may need other tables and rules besides."""

    perception: PerceptionName
    scorers: Sequence[Scorer]
    rules: Sequence[CompiledRule]  # each after those that it names
    kinds: Mapping[str, Kind]
    camera: Camera
    habits: Habits | None = None

    @property
    def cue_sets(self) -> set[str]:
        return {s.table.cues for s in self.scorers}.union(*(rule.needs.cue_sets for rule in self.rules))

    @cached_property
    def needs(self) -> frozenset[Need]:
        """What perception must follow. An object's owner is a person."""
        needs = set[Need]().union(*(rule.needs.sorts for rule in self.rules))
        if self.scorers or "object" in needs:
            needs |= PEOPLE
        if any(CUE_SETS[name].needs_limbs for name in self.cue_sets):
            needs.add("limbs")
        if self.habits and "person" in needs:
            needs.add("flow")
        return frozenset(needs)

    @property
    def thresholds(self) -> dict[str, tuple[float, float]]:
        return {name: (kind.early.threshold, kind.confirmed.threshold) for name, kind in self.kinds.items()}


def needs_of(selections: Iterable[Selection]) -> frozenset[Need]:
    return frozenset().union(*(selection.needs for selection in selections))


class CueSource(Protocol):
    def update(self, observation: Observation) -> dict[Subject, Measurement]: ...


class Judge:
    def __init__(
        self,
        selection: Selection,
        source: str,
        new_id: Callable[[str, float, Subject], str],
        clock: Clock | None = None,
        cues: Mapping[str, CueSource] | None = None,
        view: View | None = None,
    ) -> None:
        """`cues` holds any sets already measured."""
        self._kinds, self._clock, self._view = selection.kinds, clock, view
        self._tables, self._rules = (
            list(map(TableRunner, selection.scorers)),
            list(map(RuleRunner, selection.rules)),
        )
        self._cues = {
            name: (cues or {}).get(name) or CueStream(CUE_SETS[name]) for name in selection.cue_sets
        }
        self._readings: list[Reading] = []
        times_stays = any(rule.needs.stays for rule in selection.rules)
        self._world = (
            World(selection.camera, selection.needs, selection.habits, times_stays)
            if selection.rules or selection.camera.zones
            else None
        )
        actions = [action for scorer in selection.scorers for action in scorer.table.actions]
        self._ways_down = {action.label for action in actions if action.lasts == "until-up"}
        self.incidents = {
            name: Incidents(source, name, kind.early, kind.confirmed, _COURSES[kind.lasts], new_id)
            for name, kind in selection.kinds.items()
        }

    def update(self, observation: Observation) -> Step:
        if not observation.is_news:
            if self._world and observation.flow is not None:
                self._world.floor.landings.update(observation)
            return Step(observation, self._readings)
        step, evidence = Step(observation), self._fused_evidence(observation)
        self._readings = step.readings
        for incidents in self.incidents.values():
            of_kind = evidence[incidents.kind]
            for subject, (early, confirmed, others) in of_kind.items():
                people = others if subject == SCENE else (subject, *others)
                step.readings.append(Reading(incidents.kind, people, early.membership, confirmed.membership))
            may_begin = self._is_on(incidents.kind, observation.time)
            step.alerts.extend(incidents.update(observation, of_kind, may_begin))
        # Of actions that begin in the same frame, the likeliest is told first.
        step.alerts.sort(key=lambda alert: (alert.stage == "confirmed", -alert.membership))
        return step

    def finish(self, last: Observation) -> list[Alert]:
        if not last.is_news:
            evidence = self._fused_evidence(last)
            for kind, incidents in self.incidents.items():
                incidents.watch(last.time, evidence[kind])
        return [alert for incidents in self.incidents.values() for alert in incidents.finish(last.time)]

    def is_sudden(self, kind: str, subject: Subject) -> bool:
        """Whether an incident opening now was seen to start, and was not just found."""
        if kind in self._ways_down:
            return not self._world or self._world.floor.was_upright(subject)
        return False  # an incident of any other kind is open only while it goes on

    def close(self, incident_id: str) -> None:
        """A person has closed it, so it ends with no alert, and is not found again while it lasts."""
        for kind, incidents in self.incidents.items():
            if self._world and kind in self._ways_down and (spot := incidents.spots().get(incident_id)):
                self._world.floor.excuse(np.array(spot.xyxy))
            incidents.forget(incident_id)

    def _fused_evidence(self, observation: Observation) -> dict[str, dict[Subject, Evidence]]:
        evidence = self._evidence(observation)
        if self._view:
            evidence |= self._view.fuse(observation, {kind: evidence[kind] for kind in self._kinds})
        return evidence

    def _evidence(self, observation: Observation) -> dict[str, dict[Subject, Evidence]]:
        measurements = {name: stream.update(observation) for name, stream in self._cues.items()}
        evidence: dict[str, dict[Subject, Evidence]] = defaultdict(dict)
        for table in self._tables:
            if measured := measurements[table.scorer.table.cues]:
                for kind, found in table.update(observation.time, measured).items():
                    evidence[kind] = _stronger(evidence[kind], found)
        if not self._world:
            return evidence
        self._world.update(observation)
        for kind in self._ways_down:
            for person in self._world.resting & evidence[kind].keys():
                evidence[kind][person] = NO_EVIDENCE
            for spot in filter(None, self.incidents[kind].spots().values() if kind in self.incidents else ()):
                self._world.floor.restart(np.array(spot.xyxy))
        for runner in self._rules:
            if found := runner.update(self._world, evidence, measurements):
                kind = runner.rule.rule.name
                evidence[kind] = _stronger(evidence[kind], found)
        return evidence

    def _is_on(self, kind: str, time: float) -> bool:
        hours = self._kinds[kind].hours
        return not hours or not self._clock or any(self._clock(time) in each for each in hours)


def _stronger(first: dict[Subject, Evidence], second: dict[Subject, Evidence]) -> dict[Subject, Evidence]:
    """Several tables and a rule may speak of one kind."""
    if not first or not second:
        return first or second
    return first | {
        subject: _joined(first[subject], found) if subject in first else found
        for subject, found in second.items()
    }


def _joined(a: Evidence, b: Evidence) -> Evidence:
    """Stage by stage, or one's clear start would hide the other's confirmation."""
    return Evidence(
        a.early if a.early.membership >= b.early.membership else b.early,
        a.confirmed if a.confirmed.membership >= b.confirmed.membership else b.confirmed,
        a.others if a.strength() >= b.strength() else b.others,
    )
