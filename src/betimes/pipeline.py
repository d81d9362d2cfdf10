"""Join the stages for one source. It sees one frame at a time, and never the future."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from betimes.behaviours.learned import CueSource, LearnedBehaviour
from betimes.behaviours.scorer import Scorer
from betimes.cues.stream import Subject
from betimes.perception.factory import Perception
from betimes.types import Frame, InputError, Observation, Step
from betimes.video.reader import VideoFile


class Pipeline:
    def __init__(
        self, source: str, scorers: Sequence[Scorer], cues: Mapping[str, CueSource] | None = None
    ) -> None:
        """`cues` holds, by the name of their set, any that were measured already."""
        self._identity = Path(source).resolve()
        self._behaviours = [
            LearnedBehaviour(scorer, source, self._incident_id, (cues or {}).get(scorer.table.cues))
            for scorer in scorers
        ]

    def step(self, observation: Observation) -> Step:
        step = Step(observation)
        for behaviour in self._behaviours:
            readings, alerts = behaviour.update(observation)
            step.readings.extend(readings)
            step.alerts.extend(alerts)
        return step

    def finish(self, last: Observation) -> Step:
        alerts = [alert for behaviour in self._behaviours for alert in behaviour.finish(last.time)]
        return Step(last, alerts=alerts, is_closing=True)

    def _incident_id(self, kind: str, time: float, subject: Subject) -> str:
        return hashlib.sha256(
            ascii((str(self._identity), kind, round(time, 3), subject)).encode()
        ).hexdigest()[:12]


def replay(
    source: str,
    observations: Iterable[Observation],
    scorers: Sequence[Scorer],
    cues: Mapping[str, CueSource] | None = None,
) -> Iterator[Step]:
    pipeline, observation = Pipeline(source, scorers, cues), None
    for observation in observations:
        yield pipeline.step(observation)
    if observation:
        yield pipeline.finish(observation)


def scan_video(
    video: VideoFile, perception: Perception, scorers: Sequence[Scorer]
) -> Iterator[tuple[Frame, Step]]:
    """What was seen of a damaged video is decided as usual, before its error is raised."""
    pipeline, tracker = Pipeline(video.name, scorers), perception.new_tracker()
    observation, damage = None, None
    try:
        for frame in video:
            observation = tracker.update(frame)
            yield frame, pipeline.step(observation)
    except InputError as error:
        damage = error
    if observation:
        yield frame, pipeline.finish(observation)
    if damage:
        raise damage
