"""Whole runs of cues and memberships, made by the same code that runs live."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from betimes.behaviours.scorer import Scorer
from betimes.cues.stream import CueSet, CueStream, Subject
from betimes.types import Floats, Observation


@dataclass(frozen=True)
class Series:
    subject: Subject
    times: Floats  # (n,)
    values: Floats  # (n, cues)

    def memberships(self, scorer: Scorer) -> Floats:
        """(n, detectors)"""
        memory, steps = scorer.new_memory(), np.diff(self.times, prepend=self.times[0])
        return np.array([scorer.score(memory, *moment).memberships for moment in zip(self.values, steps, strict=True)])


def measure(observations: Iterable[Observation], cue_set: CueSet) -> list[Series]:
    stream = CueStream(cue_set)
    runs: dict[Subject, dict[float, Floats]] = defaultdict(dict)
    for observation in observations:
        for subject, measurement in stream.update(observation).items():
            runs[subject][measurement.time] = measurement.values
    return [Series(subject, np.array(list(run)), np.array(list(run.values()))) for subject, run in runs.items()]
