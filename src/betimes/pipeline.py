"""Join the stages for one source. It sees one frame at a time, and never the future."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from betimes import limits
from betimes.behaviours.judge import Clock, CueSource, Judge, Selection
from betimes.cues.stream import Subject
from betimes.perception.factory import Perception
from betimes.perception.masks import Masks
from betimes.perception.mot import TRACK_SUFFIXES, TrackFile, is_track_file
from betimes.site.address import is_address
from betimes.types import BetimesError, Frame, InputError, Observation, Step
from betimes.video.finding import VIDEO_SUFFIXES, find_videos
from betimes.video.reader import open_video

_CANVAS_GREY = 90


class Pipeline:
    def __init__(
        self,
        source: str,
        selection: Selection,
        clock: Clock | None = None,
        cues: Mapping[str, CueSource] | None = None,
        identity: str | None = None,
    ) -> None:
        """Incidents' ids come from `identity`, which is the source's path unless given."""
        self._identity = identity or Path(source).resolve()
        self.masks = Masks(selection.camera)
        self._judge = Judge(selection, source, self._incident_id, clock, cues)
        self.incidents, self.close = self._judge.incidents, self._judge.close
        self._last: Observation | None = None

    def step(self, observation: Observation) -> Step:
        self._last = self.masks.sift(observation)
        return self._judge.update(self._last)

    def finish(self) -> Step | None:
        if not self._last:
            return None
        return Step(self._last, alerts=self._judge.finish(self._last.time), is_closing=True)

    def _incident_id(self, kind: str, time: float, subject: Subject) -> str:
        return hashlib.sha256(
            ascii((str(self._identity), kind, round(time, 3), subject)).encode()
        ).hexdigest()[:12]


def replay(
    source: str,
    observations: Iterable[Observation],
    selection: Selection,
    cues: Mapping[str, CueSource] | None = None,
) -> Iterator[Step]:
    pipeline = Pipeline(source, selection, cues=cues)
    yield from map(pipeline.step, observations)
    if closing := pipeline.finish():
        yield closing


@dataclass(frozen=True)
class Recording:
    """What a file does not say of itself."""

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
    return find_videos(path, VIDEO_SUFFIXES | TRACK_SUFFIXES if recording.rate else VIDEO_SUFFIXES)


class Scan:
    """One file through the pipeline. What was seen of a damaged one is decided before its error is raised."""

    def __init__(self, name: str, selection: Selection, perception: Perception, recording: Recording) -> None:
        self._pipeline, self._perception = Pipeline(name, selection, recording.clock), perception
        self._file = (
            TrackFile(name, recording.rate, recording.size)
            if is_track_file(name)
            else open_video(name, recording.rate)
        )
        self._name, self.duration = name, self._file.duration
        if (
            isinstance(self._file, TrackFile)
            and not self._file.size
            and (selection.camera.zones or selection.camera.lines)
        ):
            raise InputError(
                f"{name}: zones and lines need the size of its picture; give --size, such as 768x576"
            )

    def __iter__(self) -> Iterator[tuple[Frame, Step]]:
        damage = None
        try:
            for frame, observation in self._observe():
                if problem := limits.overcrowded(len(observation.tracks)):
                    raise InputError(f"{self._name}: at {frame.time:.1f} s, {problem}")
                yield frame, self._pipeline.step(observation)
        except InputError as error:
            damage = error
        if closing := self._pipeline.finish():
            yield frame, closing
        if damage:
            raise damage

    def _observe(self) -> Iterator[tuple[Frame, Observation]]:
        if isinstance(self._file, TrackFile):
            canvas = np.broadcast_to(np.uint8(_CANVAS_GREY), (*self._file.extent[::-1], 3))
            yield from ((Frame(observation.time, canvas), observation) for observation in self._file)
            return
        tracker = self._perception.new_tracker()
        with self._file as video:
            for frame in map(self._pipeline.masks.blank, video):
                yield frame, tracker.update(frame)
