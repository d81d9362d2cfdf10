"""These whole runs of cues and memberships are made by the same code that runs live."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from betimes.core.types import Floats, Observation
from betimes.engine.scorer import Scorer
from betimes.features.body.tracker import with_bodies
from betimes.features.stream import CueSet, CueStream, Measurement, Subject


@dataclass(frozen=True)
class Series:
    """A series holds one subject's cues over time."""

    subject: Subject
    times: Floats  # (n,)
    values: Floats  # (n, cues)

    def memberships(self, scorer: Scorer) -> Floats:
        """(n, detectors)"""
        memory, steps = scorer.new_memory(), np.diff(self.times, prepend=self.times[0])
        return np.array(
            [scorer.score(memory, *moment).memberships for moment in zip(self.values, steps, strict=True)]
        )


class RecordedCues:
    """This replays what a `CueStream` gave for one clip, so that cues are measured once."""

    def __init__(self, observations: Sequence[Observation], cue_set: CueSet) -> None:
        stream = CueStream(cue_set)
        judged = (
            seen
            for seen in with_bodies(observations)
            if seen.has_update or seen.time == observations[-1].time
        )
        self._frames = {observation.time: stream.update(observation) for observation in judged}

    def update(self, observation: Observation) -> dict[Subject, Measurement]:
        return self._frames[observation.time]

    @cached_property
    def series(self) -> list[Series]:
        runs: dict[Subject, dict[float, Floats]] = defaultdict(dict)
        for frame in self._frames.values():
            for subject, measurement in frame.items():
                runs[subject][measurement.time] = measurement.values
        return [
            Series(subject, np.array(list(run)), np.array(list(run.values())))
            for subject, run in runs.items()
        ]


def measure(observations: Sequence[Observation], cue_set: CueSet) -> list[Series]:
    return RecordedCues(observations, cue_set).series
