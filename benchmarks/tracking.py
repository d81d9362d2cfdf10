"""Score tracking on a video against MOT ground truth, and trespass against the true tracks' crossings."""

import sys
from collections.abc import Sequence
from pathlib import Path

import motmetrics
import numpy as np

from betimes.config.settings import Camera, Line
from betimes.core import boxes
from betimes.core.errors import InputError
from betimes.core.types import Observation
from betimes.datasets.labels import Clip
from betimes.datasets.observed import observe
from betimes.perception.factory import Perception
from betimes.perception.io.mot import TrackFile
from betimes.pipeline.camera import replay
from betimes.pipeline.plan import RunOptions, build_plan

LINES = [((x, 0.0), (x, 1.0)) for x in (0.25, 0.5, 0.75)]
_SAME_CROSSING_SECONDS = 1.0


def observe_both(video: Path, truth: Path) -> tuple[list[Observation], list[Observation]]:
    (observed,) = observe([Clip(video.name, video)], Perception.find())
    if isinstance(observed, InputError):
        raise observed
    ours = observed.observations
    return ours, list(TrackFile(truth, (len(ours) - 1) / observed.seconds, ours[0].size))


def mot_scores(ours: Sequence[Observation], truth: Sequence[Observation]) -> dict[str, float]:
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for seen, true in zip(ours, truth, strict=True):
        costs = np.array([[1 - boxes.iou(a.xyxy, b.xyxy) for b in seen.tracks] for a in true.tracks])
        accumulator.update(
            [t.id for t in true.tracks], [t.id for t in seen.tracks], np.where(costs > 0.5, np.nan, costs)
        )
    return motmetrics.metrics.create().compute(accumulator, metrics=["mota", "idf1"]).iloc[0].to_dict()


def crossings(
    ours: Sequence[Observation], truth: Sequence[Observation], points: tuple
) -> tuple[int, int, int]:
    """How many the true tracks make, how many of those ours make within a second, and our extra ones."""
    plan = build_plan(
        options=RunOptions(["trespass"], camera=Camera(lines=[Line(name="line", points=points)]))
    )
    found, true = (
        [
            alert.time
            for step in replay("tracks", each, plan)
            for alert in step.alerts
            if alert.stage == "confirmed"
        ]
        for each in (ours, truth)
    )
    left = list(found)
    for time in true:
        if close := [other for other in left if abs(other - time) <= _SAME_CROSSING_SECONDS]:
            left.remove(close[0])
    return len(true), len(found) - len(left), len(left)


def main(video: str, truth: str) -> None:
    both = observe_both(Path(video), Path(truth))
    print("MOTA {mota:.3f}, IDF1 {idf1:.3f}".format(**mot_scores(*both)))
    for points in LINES:
        print("Line {}: {} true crossings, {} found, {} extra".format(points, *crossings(*both, points)))


if __name__ == "__main__":
    main(*sys.argv[1:])
