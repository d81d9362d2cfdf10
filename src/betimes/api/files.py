"""These functions run videos, track files and folders through the pipeline."""

from collections.abc import Callable, Iterator
from datetime import datetime

from betimes.api.analysis import Analysis, Moment
from betimes.api.arguments import File, Names, path_of, planner_of, with_own
from betimes.core.errors import InputError
from betimes.core.types import Alert
from betimes.engine.model import Model
from betimes.perception.factory import Detector, PoseNetwork
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Recording, planned
from betimes.pipeline.scanning import Scan, Steps, find_sources, scan_in_threads


def scan(
    path: File,
    detect: Names = (),
    model: File | Model | None = None,
    *,
    config: File | None = None,
    camera: str | None = None,
    start: datetime | str | None = None,
    fps: float | None = None,
    size: tuple[int, int] | str | None = None,
    threads: int = 1,
    detector: Detector | None = None,
    pose: PoseNetwork | None = None,
) -> Iterator[Alert]:
    """Yield the alerts of a video, a track file or a folder, as they are raised.

    If any file could not be read, `InputError` names each one after the rest have been scanned.
    """
    planner, recording = planner_of(detect, model, config, camera), Recording.typed(start, fps, size)
    return _alerts(path, planner, recording, threads, detector, pose, iter)


def analyse(
    path: File,
    detect: Names = (),
    model: File | Model | None = None,
    *,
    config: File | None = None,
    camera: str | None = None,
    start: datetime | str | None = None,
    fps: float | None = None,
    size: tuple[int, int] | str | None = None,
    detector: Detector | None = None,
    pose: PoseNetwork | None = None,
) -> Analysis:
    """Return the alerts that `scan` gives, with the tracks, cues and memberships of every frame."""
    planner, recording = planner_of(detect, model, config, camera), Recording.typed(start, fps, size)
    moments: list[Moment] = []

    def noted(scan: Scan) -> Steps:
        number, name = 0, scan.name
        for frame, result in scan:
            segment = scan.run.segment_at(frame.time)
            number, name = number if segment.name == name else 0, segment.name
            if not result.is_closing:
                time = frame.time - segment.offset
                moments.append(Moment.of(name, number, time, result, scan.pipeline.measurements))
            number += 1
            yield frame, result

    return Analysis(list(_alerts(path, planner, recording, 1, detector, pose, noted)), moments)


def _alerts(
    path: File,
    planner: Planner,
    recording: Recording,
    threads: int,
    detector: Detector | None,
    pose: PoseNetwork | None,
    passed_through: Callable[[Scan], Steps],
) -> Iterator[Alert]:
    names = find_sources(path if isinstance(path, str) else str(path_of(path, "path")), recording)
    perception, failures = with_own(planner.perception_for(names), detector, pose), list[str]()
    groups = planned(names, planner, recording)
    for _, _, outcome in scan_in_threads(groups, perception, recording, threads, passed_through):
        if isinstance(outcome, InputError):
            failures += outcome.args
        elif outcome:
            yield outcome
    if failures:
        raise InputError(*failures)
