"""Run one table of a model over the observations of one source."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from betimes import fuzzy
from betimes.behaviours.incidents import Course, Evidence, Incidents, WhileSeen
from betimes.behaviours.recovery import UntilUp
from betimes.behaviours.scorer import Score, Scorer
from betimes.cues.sets import CUE_SETS
from betimes.cues.stream import FORGET_SECONDS, CueStream, Measurement, Subject
from betimes.types import Alert, Observation, Reading

_COURSES: dict[str, Callable[[Subject, Observation], Course]] = {"until-up": UntilUp, "while-seen": WhileSeen}


class CueSource(Protocol):
    def update(self, observation: Observation) -> dict[Subject, Measurement]: ...


class LearnedBehaviour:
    def __init__(
        self,
        scorer: Scorer,
        source: str,
        new_id: Callable[[str, float, Subject], str],
        cues: CueSource | None = None,
    ) -> None:
        self._cues, self._scorer = cues or CueStream(CUE_SETS[scorer.table.cues]), scorer
        self._memories: dict[Subject, tuple[float, fuzzy.SpaceTime]] = {}
        self._incidents = [
            Incidents(source, action.label, action.early, action.confirmed, _COURSES[action.lasts], new_id)
            for action in scorer.table.actions
        ]

    def update(self, observation: Observation) -> tuple[list[Reading], list[Alert]]:
        measurements = self._cues.update(observation)
        degrees = {
            subject: [_Degree(self._scorer, score, *each) for each in enumerate(score.memberships.tolist())]
            for subject, score in self._score(observation.time, measurements).items()
        }
        readings, alerts = [], []
        for number, incidents in enumerate(self._incidents):
            evidence = {
                subject: Evidence(each[2 * number], each[2 * number + 1], measurements[subject].tracks[1:])
                for subject, each in degrees.items()
            }
            readings += [
                Reading(incidents.kind, (subject, *others), early.membership, confirmed.membership)
                for subject, (early, confirmed, others) in evidence.items()
            ]
            alerts += incidents.update(observation, evidence)
        # Of actions that begin in the same frame, the likeliest is told first.
        return readings, sorted(alerts, key=lambda alert: -alert.membership)

    def finish(self, time: float) -> list[Alert]:
        return [alert for incidents in self._incidents for alert in incidents.finish(time)]

    def _score(self, time: float, measurements: dict[Subject, Measurement]) -> dict[Subject, Score]:
        scores = {}
        self._memories = {s: kept for s, kept in self._memories.items() if time - kept[0] < FORGET_SECONDS}
        for subject, measurement in measurements.items():
            then, memory = self._memories.get(subject) or (time, self._scorer.new_memory())
            scores[subject] = self._scorer.score(memory, measurement.values, time - then)
            self._memories[subject] = time, memory
        return scores


@dataclass(slots=True)
class _Degree:
    scorer: Scorer
    score: Score
    detector: int
    membership: float

    def why(self) -> str:
        return self.scorer.explain(self.score, self.detector)

    def stands_alone(self) -> bool:
        return self.scorer.stands_alone(self.score, self.detector)
