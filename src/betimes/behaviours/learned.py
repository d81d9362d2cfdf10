"""Run one table of a model over the observations of one source."""

from collections.abc import Callable
from functools import partial

from betimes import fuzzy
from betimes.behaviours.incidents import Course, Degree, Evidence, Incidents, WhileSeen
from betimes.behaviours.model import Table
from betimes.behaviours.recovery import UntilUp
from betimes.behaviours.scorer import Score, Scorer
from betimes.cues.sets import CUE_SETS
from betimes.cues.stream import FORGET_SECONDS, CueStream, Subject
from betimes.types import Alert, Observation, Reading

_COURSES: dict[str, Callable[[Subject, Observation], Course]] = {"until-up": UntilUp, "while-seen": WhileSeen}


class LearnedBehaviour:
    def __init__(self, table: Table, source: str, new_id: Callable[[str, float, Subject], str]) -> None:
        self._cues, self._scorer = CueStream(CUE_SETS[table.cues]), Scorer(table)
        self._memories: dict[Subject, tuple[float, fuzzy.SpaceTime]] = {}
        self._incidents = [
            Incidents(source, action.label, action.early, action.confirmed, _COURSES[action.lasts], new_id)
            for action in table.actions
        ]

    def update(self, observation: Observation) -> tuple[list[Reading], list[Alert]]:
        scores = self._score(observation)
        readings, alerts = [], []
        for number, incidents in enumerate(self._incidents):
            evidence = {
                subject: Evidence(_degree(score, 2 * number), _degree(score, 2 * number + 1))
                for subject, score in scores.items()
            }
            readings += [
                Reading(incidents.kind, subject, early.membership, confirmed.membership)
                for subject, (early, confirmed) in evidence.items()
            ]
            alerts += incidents.update(observation, evidence)
        # Of actions that begin in the same frame, the likeliest is told first.
        return readings, sorted(alerts, key=lambda alert: -alert.membership)

    def finish(self, time: float) -> list[Alert]:
        return [alert for incidents in self._incidents for alert in incidents.finish(time)]

    def _score(self, observation: Observation) -> dict[Subject, Score]:
        time, scores = observation.time, {}
        self._memories = {s: kept for s, kept in self._memories.items() if time - kept[0] < FORGET_SECONDS}
        for subject, measurement in self._cues.update(observation).items():
            then, memory = self._memories.get(subject) or (time, self._scorer.new_memory())
            scores[subject] = self._scorer.score(memory, measurement.values, time - then)
            self._memories[subject] = time, memory
        return scores


def _degree(score: Score, detector: int) -> Degree:
    return Degree(float(score.memberships[detector]), partial(score.why, detector))
