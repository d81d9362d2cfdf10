"""The evidence that one table of a model gives, frame by frame."""

from collections.abc import Mapping
from dataclasses import dataclass

from betimes import fuzzy
from betimes.behaviours.incidents import Evidence
from betimes.behaviours.scorer import Score, Scorer
from betimes.cues.stream import FORGET_SECONDS, Measurement, Subject


class TableRunner:
    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._memories: dict[Subject, tuple[float, fuzzy.SpaceTime]] = {}

    def update(
        self, time: float, measurements: Mapping[Subject, Measurement]
    ) -> dict[str, dict[Subject, Evidence]]:
        self._memories = {s: kept for s, kept in self._memories.items() if time - kept[0] < FORGET_SECONDS}
        evidence: dict[str, dict[Subject, Evidence]] = {
            action.label: {} for action in self.scorer.table.actions
        }
        for subject, measurement in measurements.items():
            then, memory = self._memories.get(subject) or (time, self.scorer.new_memory())
            score = self.scorer.score(memory, measurement.values, time - then)
            self._memories[subject] = time, memory
            degrees = [_Degree(self.scorer, score, *each) for each in enumerate(score.memberships.tolist())]
            for of_kind, early, confirmed in zip(evidence.values(), degrees[::2], degrees[1::2], strict=True):
                of_kind[subject] = Evidence(early, confirmed, measurement.others)
        return evidence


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
