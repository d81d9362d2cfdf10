"""A camera's consecutive recordings are read as one video, whose times are those of the clock."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from betimes.core.errors import InputError, failing_alone
from betimes.core.types import Frame
from betimes.video.reader import open_video

_SLACK_SECONDS = 2.5  # a name holds whole seconds, and a recorder loses a moment between files


@dataclass(frozen=True)
class Segment:
    """A segment is one recording."""

    name: str
    start: float | None = None  # Unix time
    duration: float | None = None
    camera: str = ""
    series: str = ""  # only segments of one series are joined
    offset: float = 0.0  # seconds from the start of its run

    @property
    def end(self) -> float | None:
        return None if self.start is None or self.duration is None else self.start + self.duration


@dataclass(frozen=True)
class Run:
    """A run is some segments with no gap between them. It goes by the name of its first."""

    name: str
    start: float | None
    segments: tuple[Segment, ...]

    @classmethod
    def of(cls, segment: Segment) -> "Run":
        return cls(segment.name, segment.start, (segment,))

    @property
    def camera(self) -> str:
        return self.segments[0].camera

    @property
    def duration(self) -> float | None:
        last = self.segments[-1]
        return None if last.duration is None else last.offset + last.duration

    @property
    def end(self) -> float | None:
        return self.segments[-1].end

    def segment_at(self, time: float) -> Segment:
        return self.segments[max(bisect_right(self._offsets, time + 1e-6) - 1, 0)]

    def between(self, start: float, end: float) -> "Run":
        """Return the part that holds these seconds of it, with the same name and times."""
        first = self.segment_at(start).offset
        return replace(self, segments=tuple(each for each in self.segments if first <= each.offset < end))

    @cached_property
    def _offsets(self) -> list[float]:
        return [segment.offset for segment in self.segments]

    def frames(self, rate: float | None = None) -> Iterator[Frame]:
        """Yield every frame. A segment that fails leaves the rest going, and is raised at the end."""
        errors, last = list[str](), -1.0
        for segment in self.segments:
            try:
                with failing_alone(segment.name), open_video(segment.name, rate) as video:
                    for frame in video:
                        if (time := moved(frame.time, segment.offset)) > last:
                            last = time
                            yield Frame(time, frame.pixels) if segment.offset else frame
            except InputError as error:
                errors += error.args
        if errors:
            raise InputError(*errors)


def moved(time: float, seconds: float) -> float:
    """Return a later time, rounded so that a cut file's frames have the times of the uncut one."""
    return round(time + seconds, 6) if seconds else time


def runs_of(segments: Iterable[Segment]) -> list[Run]:
    """Join the segments that follow each other. Runs are in the order in which their segments were given."""
    order = {segment: at for at, segment in enumerate(dict.fromkeys(segments))}
    runs: list[tuple[int, list[Segment]]] = []
    unfinished: dict[
        str, list[list[Segment]]
    ] = {}  # several, in the hour that a change of the clocks repeats
    for segment in sorted(order, key=lambda each: each.start or 0.0):
        start = segment.start or 0.0
        own = [
            run for run in unfinished.get(segment.series, ()) if (run[-1].end or 0.0) > start - _SLACK_SECONDS
        ]
        follows = (
            run
            for run in own
            if abs((run[-1].end or 0.0) - start) < _SLACK_SECONDS and run[-1].start != start
        )
        if segment.start is not None and (run := next(follows, None)):
            unbroken, by_clock = run[-1].offset + (run[-1].duration or 0.0), start - (run[0].start or 0.0)
            offset = unbroken if abs(unbroken - by_clock) < _SLACK_SECONDS else by_clock
            run.append(replace(segment, offset=round(max(offset, run[-1].offset + 1e-3), 6)))
        else:
            runs.append((order[segment], run := [replace(segment, offset=0.0)]))
            own += [run] if segment.end else []
        unfinished[segment.series] = own
    return [Run(run[0].name, run[0].start, tuple(run)) for _, run in sorted(runs, key=lambda each: each[0])]


class Gap(NamedTuple):
    """A gap is a time for which a camera has no recording."""

    camera: str
    start: float
    end: float


def gaps_in(runs: Iterable[Run]) -> Iterator[Gap]:
    timed = sorted(
        (run.segments[0].series, run.start, run.end, run.camera) for run in runs if run.start and run.end
    )
    for (series, _, end, camera), (next_series, start, _, _) in pairwise(timed):
        if series == next_series and start - end >= _SLACK_SECONDS:
            yield Gap(camera, end, start)
