"""The event engine runs some kinds of event over the observations of one camera."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from betimes.core.errors import isolated
from betimes.core.types import Alert, FrameResult, Observation, OpenIncident, Reading
from betimes.engine.evidence import NO_EVIDENCE, Evidence, combined
from betimes.engine.fusion import View
from betimes.engine.incidents import Incidents
from betimes.engine.rules.matching import RuleRunner
from betimes.engine.spec import KindSpec
from betimes.engine.table_runner import TableRunner
from betimes.features.cue_sets import CUE_SETS
from betimes.features.scene_state import SceneState
from betimes.features.stream import SCENE, CueStream, Measurement, Subject

Clock = Callable[[float], datetime]  # from a frame's time to the local time


class CueSource(Protocol):
    """A cue source measures one set of cues for every subject in view."""

    def update(self, observation: Observation) -> dict[Subject, Measurement]: ...


class EventEngine:
    """The engine turns each observation into evidence for every kind, and the evidence into alerts."""

    def __init__(
        self,
        specs: Sequence[KindSpec],
        alerting: Collection[str],
        scene: SceneState | None,
        source: str,
        new_id: Callable[[str, float, Subject], str],
        clock: Clock | None = None,
        cues: Mapping[str, CueSource] | None = None,
        view: View | None = None,
    ) -> None:
        """Each spec follows those that its rule names. `cues` holds any sets that are already measured."""
        self._specs, self._scene = {spec.name: spec for spec in specs}, scene
        self._clock, self._view = clock, view
        self._tables = {scorer: TableRunner(scorer) for spec in specs for scorer in spec.scorers}
        self._rules = {spec.name: list(map(RuleRunner, spec.rules)) for spec in specs}
        self._scorers = {spec.name: spec.scorers for spec in specs}
        self._cues = {
            name: (cues or {}).get(name) or CueStream(CUE_SETS[name])
            for name in set[str]().union(*(spec.cue_sets for spec in specs))
        }
        self._readings: list[Reading] = []
        self.measurements: Mapping[str, Mapping[Subject, Measurement]] = {}  # the latest, by set of cues
        self.incidents = {name: Incidents(source, self._specs[name], new_id) for name in alerting}

    def take_over(self, earlier: "EventEngine") -> None:
        """Carry on with the cues and incidents of an engine that had another model or other settings."""
        self._cues |= {name: stream for name, stream in earlier._cues.items() if name in self._cues}
        if self._scene and earlier._scene:
            self._scene.take_over(earlier._scene)
        for kind in self.incidents.keys() & earlier.incidents.keys():
            self.incidents[kind] = earlier.incidents[kind]
            self.incidents[kind].take_up(self._specs[kind])

    def update(self, observation: Observation) -> FrameResult:
        if not observation.has_update:
            return FrameResult(observation, self._readings)
        result, evidence = FrameResult(observation), self._fused_evidence(observation)
        self._readings = result.readings
        for kind, incidents in self.incidents.items():
            result.readings.extend(_reading(kind, *each) for each in evidence[kind].items())
            may_begin = self._is_on(kind, observation.time)
            with isolated(f"judging {kind}"):
                result.alerts.extend(incidents.update(observation, evidence[kind], may_begin))
        # Of actions that begin in the same frame, the likeliest is told first.
        result.alerts.sort(key=lambda alert: (alert.stage == "confirmed", -alert.membership))
        return result

    def finish(self, last: Observation) -> list[Alert]:
        """Decide and end every incident, since the input has ended."""
        if not last.has_update:
            evidence = self._fused_evidence(last)
            for kind, incidents in self.incidents.items():
                incidents.watch(last.time, evidence[kind])
        return [
            alert
            for incidents in self.incidents.values()
            for alert in incidents.finish(last, self._is_on(incidents.spec.name, last.time))
        ]

    @property
    def crossings(self) -> Mapping[tuple[str, str], int]:
        """Return how often each line has been crossed, by its name and the way across."""
        return self._scene.places.crossings if self._scene else {}

    def open_incidents(self) -> tuple[OpenIncident, ...]:
        return tuple(each for incidents in self.incidents.values() for each in incidents.snapshot())

    def is_sudden(self, kind: str, subject: Subject) -> bool:
        """Say whether an incident that opens now was seen to start, and was not just found."""
        return self._specs[kind].lifecycle.was_seen_to_start(self._scene, subject)

    def close(self, incident_id: str) -> None:
        """End an incident with no alert, since a person has dealt with it."""
        for incidents in self.incidents.values():
            incidents.close(incident_id)

    def _fused_evidence(self, observation: Observation) -> dict[str, dict[Subject, Evidence]]:
        evidence = self._evidence(observation)
        if self._view:
            evidence |= self._view.fuse(observation, {kind: evidence[kind] for kind in self.incidents})
        return evidence

    def _evidence(self, observation: Observation) -> dict[str, dict[Subject, Evidence]]:
        measurements: dict[str, dict[Subject, Measurement]] = {name: {} for name in self._cues}
        scored, self.measurements = {}, measurements
        for name, stream in self._cues.items():
            with isolated(f"measuring {name}"):
                measurements[name] = measured = stream.update(observation)
                for scorer, table in self._tables.items():
                    if measured and scorer.table.cues == name:
                        scored[scorer] = table.update(observation.time, measured)
        if self._scene:
            with isolated("measuring the scene"):
                self._scene.update(observation)
        evidence: dict[str, dict[Subject, Evidence]] = {}
        for kind in self._specs:
            evidence[kind] = {}
            for scorer in filter(scored.__contains__, self._scorers[kind]):
                evidence[kind] = combined(evidence[kind], scored[scorer][kind])
            if self._scene:
                with isolated(f"judging {kind}"):
                    evidence[kind] = _gated(evidence[kind], self._specs[kind], self._scene)
                    for rule in self._rules[kind]:
                        evidence[kind] = combined(
                            evidence[kind], rule.update(self._scene, evidence, measurements)
                        )
        return evidence

    def _is_on(self, kind: str, time: float) -> bool:
        hours = self._specs[kind].hours
        return not hours or not self._clock or any(self._clock(time) in each for each in hours)


def _gated(evidence: dict[Subject, Evidence], spec: KindSpec, scene: SceneState) -> dict[Subject, Evidence]:
    def passed(subject: Subject, found: Evidence) -> Evidence:
        if not (gate := next((gate for gate in spec.gates if gate.blocks(scene, subject)), None)):
            return found
        early = found.early if gate.spares_early else NO_EVIDENCE.early
        return found._replace(early=early, confirmed=NO_EVIDENCE.confirmed, blocked_by=gate.name)

    return (
        {subject: passed(subject, found) for subject, found in evidence.items()} if spec.gates else evidence
    )


def _reading(kind: str, subject: Subject, evidence: Evidence) -> Reading:
    early, confirmed, others, blocked_by = evidence
    people = others if subject == SCENE else (subject, *others)
    return Reading(kind, people, early.membership, confirmed.membership, evidence.source, blocked_by)
