"""This turns one table of a model into evidence, frame by frame."""

from collections.abc import Mapping
from dataclasses import dataclass

from betimes import fuzzy
from betimes.engine.evidence import Evidence
from betimes.engine.scorer import Score, Scorer
from betimes.features.stream import FORGET_SECONDS, Measurement, Subject

_HINT, _HINT_SECONDS, _CLEAR = 0.25, 3.0, 0.7


class TableRunner:
    """The runner keeps each subject's space-time memory for one table."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self._hinted_at = [-float("inf")] * len(scorer.table.actions)  # by anyone: a fall may change an id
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
            self._memories[subject], memberships = (time, memory), score.memberships.tolist()
            self._hinted_at = [
                time if early >= _HINT else at
                for early, at in zip(memberships[::2], self._hinted_at, strict=True)
            ]
            degrees = [
                _Degree(self.scorer, score, at, membership, time - self._hinted_at[at // 2] < _HINT_SECONDS)
                for at, membership in enumerate(memberships)
            ]
            for of_kind, early, confirmed in zip(evidence.values(), degrees[::2], degrees[1::2], strict=True):
                of_kind[subject] = Evidence(early, confirmed, measurement.others)
        return evidence


@dataclass(slots=True)
class _Degree:
    scorer: Scorer
    score: Score
    detector: int
    membership: float
    was_hinted_at: bool

    @property
    def source(self) -> str:
        return f"{self.scorer.table.cues} table"

    def why(self) -> str:
        return self.scorer.explain(self.score, self.detector)

    def stands_alone(self) -> bool:
        """With no sign at all of a start, it must be clear: people lie down on purpose too."""
        return (self.was_hinted_at or self.membership >= _CLEAR) and self.scorer.stands_alone(
            self.score, self.detector
        )
