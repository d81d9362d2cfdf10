"""Run recordings through the pipeline: one alone, or those of one place in step with each other."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, takewhile
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from betimes.config.address import is_address
from betimes.core import limits
from betimes.core.errors import BetimesError, InputError, failing_alone
from betimes.core.types import Alert, Frame, FrameResult, Observation
from betimes.engine.event_engine import Clock
from betimes.engine.fusion import CameraGroup
from betimes.perception.factory import Perception
from betimes.perception.io.mot import TRACK_SUFFIXES, TrackFile, is_track_file
from betimes.pipeline.camera import CameraPipeline, group_of, in_step
from betimes.pipeline.plan import CameraPlan
from betimes.video.finding import VIDEO_SUFFIXES, find_videos
from betimes.video.reader import is_video, open_video, tracks_of

log = logging.getLogger(__name__)

_CANVAS_GREY = 90
_PROGRESS_EVERY = 2.0  # seconds of video


@dataclass(frozen=True)
class Recording:
    """This holds what a file does not say of itself."""

    started: datetime | None = None  # local time
    rate: float | None = None  # of whatever has no timestamps
    size: tuple[int, int] | None = None

    @property
    def clock(self) -> Clock | None:
        started = self.started
        return (lambda time: started + timedelta(seconds=time)) if started else None


def find_sources(path: str, recording: Recording) -> list[str]:
    """A folder's text files are taken for tracks only with a frame rate, and with no footage beside them."""
    if is_address(path):
        raise BetimesError("scan reads files; for a camera's address, use `betimes watch`")
    suffixes = VIDEO_SUFFIXES | TRACK_SUFFIXES if recording.rate else VIDEO_SUFFIXES
    return [name for file in find_videos(path, suffixes, is_video) for name in tracks_of(file)]


class Scan:
    """A scan takes one file through the pipeline. A damaged one is decided before its error is raised."""

    def __init__(
        self,
        name: str,
        plan: CameraPlan,
        perception: Perception,
        recording: Recording,
        place: CameraGroup | None = None,
    ) -> None:
        seen_by = None if is_track_file(name) else perception.following(plan.needs)
        self._pipeline = CameraPipeline(name, plan, seen_by, clock=recording.clock, group=place)
        self._file = (
            TrackFile(name, recording.rate, recording.size)
            if is_track_file(name)
            else open_video(name, recording.rate)
        )
        self.name, self.duration = name, self._file.duration
        if (
            isinstance(self._file, TrackFile)
            and not self._file.size
            and (plan.camera.zones or plan.camera.lines)
        ):
            raise InputError(
                f"{name}: zones and lines need the size of its picture; give --size, such as 768x576"
            )

    def __iter__(self) -> Iterator[tuple[Frame, FrameResult]]:
        damage = None
        try:
            with failing_alone(self.name):
                for observation, frame in self._observe():
                    if problem := self._pipeline.past_limit or limits.overcrowded(len(observation.tracks)):
                        raise InputError(f"{self.name}: at {frame.time:.1f} s, {problem}")
                    yield frame, self._pipeline.judge(observation, frame)
        except InputError as error:
            damage = error
        if problem := self._pipeline.misalignment:
            log.warning("%s: %s.", self.name, problem)
        if closing := self._pipeline.finish():
            yield frame, closing
        if damage:
            raise damage

    def _observe(self) -> Iterator[tuple[Observation, Frame]]:
        if isinstance(self._file, TrackFile):
            canvas = np.broadcast_to(np.uint8(_CANVAS_GREY), (*self._file.extent[::-1], 3))
            yield from ((observation, Frame(observation.time, canvas)) for observation in self._file)
            return
        with self._file as video:
            yield from map(self._pipeline.observe, video)


Steps = Iterable[tuple[Frame, FrameResult]]
Group = Mapping[str, CameraPlan]  # by the names of sources that are scanned together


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
) -> Iterator[tuple[str, FrameResult | InputError]]:
    """Each step with its source's name. A file that fails leaves the others going."""
    place = group_of(plans.values())

    def steps(name: str) -> Iterator[FrameResult | InputError]:
        try:
            with failing_alone(name):
                scan = Scan(name, plans[name], perception, recording, place)
                yield from (step for _, step in passed_through(scan))
        except InputError as error:
            yield error

    return in_step({name: steps(name) for name in plans}, plans)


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
