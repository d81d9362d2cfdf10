"""Run recordings through the pipeline: one alone, or those of one place in step with each other."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from itertools import chain, takewhile
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from betimes.config.address import is_address
from betimes.config.settings import Camera
from betimes.core import limits
from betimes.core.errors import BetimesError, InputError, failing_alone
from betimes.core.types import Alert, Frame, FrameResult, Observation
from betimes.engine.event_engine import Clock
from betimes.engine.fusion import CameraGroup
from betimes.perception.factory import Perception
from betimes.perception.io.track_files import (
    BOX_SUFFIXES,
    KEYPOINT_SUFFIXES,
    extent_of,
    is_track_file,
    open_tracks,
)
from betimes.pipeline.camera import CameraPipeline, group_of, in_step
from betimes.pipeline.plan import CameraPlan
from betimes.pipeline.recordings import Group, Recording
from betimes.video.finding import VIDEO_SUFFIXES, find_videos
from betimes.video.reader import is_video, tracks_of
from betimes.video.timeline import Run, Segment, moved

log = logging.getLogger(__name__)

_CANVAS_GREY = 90
_NO_PICTURE = np.full((1, 1, 3), _CANVAS_GREY, np.uint8)
_PROGRESS_EVERY = 2.0  # seconds of video


Saved = Callable[[Run], Iterator[Observation]]  # gives a run's observations, in place of its frames


def find_sources(path: str, recording: Recording) -> list[str]:
    """A folder's text files are taken for tracks only with a frame rate, and with no footage beside them."""
    if is_address(path):
        raise BetimesError("scan reads files; for a camera's address, use `betimes watch`")
    suffixes = VIDEO_SUFFIXES | BOX_SUFFIXES if recording.rate else VIDEO_SUFFIXES
    return [
        name for file in find_videos(path, suffixes, is_video, KEYPOINT_SUFFIXES) for name in tracks_of(file)
    ]


def clock_of(start: float | None, camera: Camera) -> Clock | None:
    """Return the wall clock of a recording, if its start is known."""
    if start is None:
        return None
    return lambda time: datetime.fromtimestamp(start + time, camera.zone).replace(tzinfo=None)


class Scan:
    """A scan takes one run through the pipeline. A damaged one is decided before its error is raised."""

    def __init__(
        self,
        source: str | Run,
        plan: CameraPlan,
        perception: Perception,
        recording: Recording,
        place: CameraGroup | None = None,
        saved: Saved | None = None,
    ) -> None:
        self.run = Run.of(Segment(source)) if isinstance(source, str) else source
        self.name, self.plan, self._rate, self._saved = self.run.name, plan, recording.rate, saved
        self._tracks = (
            open_tracks(self.name, recording.rate, recording.size) if is_track_file(self.name) else None
        )
        seen_by = None if self._tracks or saved else perception.following(plan.needs)
        clock = clock_of(self.run.start, plan.camera)
        self.pipeline = CameraPipeline(self.name, plan, seen_by, clock=clock, group=place)
        if self._tracks and not self._tracks.size and (plan.camera.zones or plan.camera.lines):
            raise InputError(
                f"{self.name}: zones and lines need the size of its picture; give --size, such as 768x576"
            )

    def __iter__(self) -> Iterator[tuple[Frame, FrameResult]]:
        damage = None
        try:
            with failing_alone(self.name):
                for observation, frame in self._observe():
                    if problem := self.pipeline.past_limit or limits.overcrowded(len(observation.tracks)):
                        segment = self.run.segment_at(frame.time)
                        raise InputError(f"{segment.name}: at {frame.time - segment.offset:.1f} s, {problem}")
                    yield frame, self._located(self.pipeline.judge(observation, frame))
        except InputError as error:
            damage = error
        if problem := self.pipeline.misalignment:
            log.warning("%s: %s.", self.name, problem)
        if closing := self.pipeline.finish():
            yield frame, self._located(closing)
        if damage:
            raise damage

    def _observe(self) -> Iterator[tuple[Observation, Frame]]:
        if self._tracks:
            width, height = self._tracks.size or extent_of(self._tracks)
            canvas = np.broadcast_to(np.uint8(_CANVAS_GREY), (height, width, 3))
            return ((observation, Frame(observation.time, canvas)) for observation in self._tracks)
        if self._saved:
            return (
                (observation, Frame(observation.time, _NO_PICTURE)) for observation in self._saved(self.run)
            )
        return map(self.pipeline.observe, self.run.frames(self._rate))

    def _located(self, result: FrameResult) -> FrameResult:
        """An alert that is told names the file of its frame, and its time there and on the clock."""

        def located(alert: Alert) -> Alert:
            segment, start = self.run.segment_at(alert.time), self.run.start
            time, utc = moved(alert.time, -segment.offset), None if start is None else start + alert.time
            return replace(alert, source=segment.name, time=time, utc=utc, camera=segment.camera)

        if result.told:
            result.fused = list(map(located, result.told))
        return result


Steps = Iterable[tuple[Frame, FrameResult]]


class Finding(NamedTuple):
    """A finding says how far one source has got, with any alert or failure."""

    name: str
    reached: float  # seconds
    outcome: Alert | InputError | None = None


def scan_together(
    plans: Group,
    perception: Perception,
    recording: Recording,
    passed_through: Callable[[Scan], Steps] = iter,
    saved: Saved | None = None,
) -> Iterator[tuple[str, FrameResult | InputError]]:
    """Each step with its source's name. A file that fails leaves the others going."""
    place = group_of(plans.values())

    def steps(run: Run) -> Iterator[FrameResult | InputError]:
        try:
            with failing_alone(run.name):
                scan = Scan(run, plans[run], perception, recording, place, saved)
                yield from (step for _, step in passed_through(scan))
        except InputError as error:
            yield error

    return in_step({run.name: steps(run) for run in plans}, {run.name: plan for run, plan in plans.items()})


def findings(steps: Iterable[tuple[str, FrameResult | InputError]]) -> Iterator[Finding]:
    """The alerts and failures, and now and then how far each source has got."""
    told_at: dict[str, float] = {}
    for name, step in steps:
        if isinstance(step, InputError):
            yield Finding(name, 0.0, step)
            continue
        if (time := step.observation.time) >= told_at.get(name, -_PROGRESS_EVERY) + _PROGRESS_EVERY:
            told_at[name] = time
            yield Finding(name, time)
        for alert in step.told:
            yield Finding(name, time, alert)


def scan_in_threads(
    groups: Sequence[Group],
    perception: Perception,
    recording: Recording,
    threads: int,
    passed_through: Callable[[Scan], Steps] = iter,
) -> Iterator[Finding]:
    """In order, and those of the group whose turn it is as they are made."""
    perception, stopped = perception.shared_by(min(threads, len(groups))), threading.Event()

    def of(group: Group) -> Iterator[Finding]:
        return findings(scan_together(group, perception, recording, passed_through))

    def pour(group: Group, into: SimpleQueue[Finding | None]) -> None:
        try:
            for finding in takewhile(lambda _: not stopped.is_set(), of(group)):
                into.put(finding)
        finally:
            into.put(None)

    if perception.threads == 1:
        yield from chain.from_iterable(map(of, groups))
        return
    pool, queues = ThreadPoolExecutor(perception.threads), [SimpleQueue[Finding | None]() for _ in groups]
    try:
        for queue, job in zip(
            queues, [pool.submit(pour, *each) for each in zip(groups, queues, strict=True)], strict=True
        ):
            yield from iter(queue.get, None)
            job.result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
