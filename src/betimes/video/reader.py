"""Read a video file as upright, timestamped frames."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, Self

import av

from betimes.core import limits
from betimes.core.errors import InputError
from betimes.core.types import Frame
from betimes.video.damage import Damage
from betimes.video.decoded import Decoded
from betimes.video.pictures import ASSUMED_RATE, PictureFolder

log = logging.getLogger(__name__)

# FFmpeg offers text and still pictures as "video" through these.
_NOT_VIDEO_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf", "image2", "png_pipe", "bmp_pipe"})
RAW_FORMATS = frozenset({"h264", "hevc", "mjpeg", "mpjpeg", "jpeg_pipe"})  # FFmpeg invents their timestamps
_RESTARTING_FORMATS = frozenset({"mpegts", "mpeg", "dhav"})  # a recorder's clock may be set while it records
_OPTIONS = {
    "protocol_whitelist": "file",  # a playlist could otherwise make FFmpeg fetch the addresses that it lists
    "fflags": "+sortdts",  # read AVI by its index, so that damage shows and does not shift later times
}
# PyAV 18 fails on a tag that is not UTF-8 unless it is told otherwise. PyAV 19 has no such argument.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_END_SLACK_SECONDS, _LONGEST_PAUSE = 1.0, 60.0
_MOST_FAILURES = 1000  # in a row, of reading a packet
_SUSPECT_PACKETS = 4
_LONGEST_WAIT_FOR_KEY = 5.0


def open_video(path: str | Path, rate: float | None = None) -> "VideoFile | PictureFolder":
    """`rate` is for whatever has no timestamps."""
    video = PictureFolder(Path(path), rate) if Path(path).is_dir() else VideoFile(path, rate)
    if video.is_rate_assumed:
        log.warning(
            "%s has no timestamps: taking it as %g frames a second, which --fps changes.", path, video.rate
        )
    return video


def file_and_track(name: str | Path) -> tuple[Path, int]:
    """A name such as `door.mp4#2` stands for the second video track of a file, as from a second lens."""
    found = re.fullmatch(r"(.+)#([1-9]\d?)", str(name))
    return (Path(found[1]), int(found[2])) if found and not Path(name).exists() else (Path(name), 1)


def tracks_of(name: str) -> list[str]:
    """Return a name for each video track of a file. What cannot be opened keeps its one name."""
    try:
        with VideoFile(name) as video:
            others = range(2, video.tracks + 1) if file_and_track(name)[0] == Path(name) else ()
    except InputError:
        return [name]
    return [name, *(f"{name}#{number}" for number in others)]


def is_video(file: Path) -> bool:
    """Say whether a file with an unfamiliar name holds a moving picture of its own."""
    try:
        with VideoFile(file) as video:
            return not video.is_playlist and len(list(islice(video, 2))) == 2
    except InputError:
        return False


class VideoFile:
    """This is an open video. Iterating goes round any damage, and raises `InputError` about it at the end."""

    def __init__(self, path: str | Path, rate: float | None = None) -> None:
        self.name = str(path)
        file, track = file_and_track(path)
        if not file.is_file():
            raise self._error("no such file")
        if file.stat().st_size == 0:
            raise self._error("the file is empty")
        try:
            self._container = av.open(str(file.resolve()), "r", options=dict(_OPTIONS), **ANY_TAGS)
        except av.FFmpegError as error:
            cause = error.strerror if isinstance(error, OSError) else "not a video, or truncated"
            raise self._error(str(cause)) from None
        moving = [
            stream
            for stream in self._container.streams.video
            if not stream.disposition & av.stream.Disposition.attached_pic
        ]
        if not moving or self._container.format.name in _NOT_VIDEO_FORMATS:
            cause = "audio only, no video" if self._container.streams.audio else "not a video, or truncated"
            self._container.close()
            raise self._error(cause)
        self.tracks, self.is_playlist = len(moving), self._container.format.name in ("hls", "dash", "concat")
        if track > len(moving):
            self._container.close()
            raise self._error("the file has no such video track")
        self._stream = moving[track - 1]
        decoder = self._stream.codec_context
        if (
            problem := "its codec is unknown"
            if not decoder
            else limits.oversize(decoder.width, decoder.height)
        ):
            self._container.close()
            raise self._error(problem)
        decoder.thread_count = 1  # the least CPU time; cores are better spent on other files
        self._is_raw = self._container.format.name in RAW_FORMATS
        stated = decoder.framerate if self._is_raw else self._stream.guessed_rate
        self.rate = rate if rate and self._is_raw else float(stated or ASSUMED_RATE)
        self.is_rate_assumed = self._is_raw and not rate and not stated
        self._may_restart = self._container.format.name in _RESTARTING_FORMATS
        self.duration = None if self._is_raw or self._may_restart else self._declared_duration()
        self._longest_step = _LONGEST_PAUSE if self._may_restart else float("inf")

    @property
    def length(self) -> float | None:
        """Return its duration, or else FFmpeg's estimate of it."""
        return self.duration or (self._container.duration or 0) / av.time_base or None

    @property
    def created_at(self) -> float | None:
        """Return the Unix time that its metadata gives. A camera whose clock was never set gives none."""
        with suppress(KeyError, ValueError):
            created = datetime.fromisoformat(self._container.metadata["creation_time"])
            return created.replace(tzinfo=created.tzinfo or UTC).timestamp() if created.year > 2000 else None
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[Frame]:
        damage, time, spoilt_at, pixel_shape = Damage(), None, 0.0, self._stream.sample_aspect_ratio
        for time, frame in self._timed(self._decoded(damage), damage):
            # Frames built on a damaged one are smeared, which could look like anything.
            is_sound = not damage.is_open or frame.key_frame or time - spoilt_at > _LONGEST_WAIT_FOR_KEY
            if frame.is_corrupt or not is_sound:
                damage.begin()
                continue
            if problem := limits.oversize(frame.width, frame.height):
                raise self._error(problem)
            damage.resume(spoilt_at := time)
            yield Frame(time, Decoded(frame, pixel_shape))
        if time is None:
            raise self._error("truncated: it holds no frame")
        shown_for = float((frame.duration or 0) * (self._stream.time_base or 0)) or 1 / self.rate
        if self.duration and time + shown_for < self.duration - min(_END_SLACK_SECONDS, self.duration / 4):
            damage.begin()
        if told := damage.told(self.duration):
            raise self._error(told)

    def _decoded(self, damage: Damage) -> Iterator[av.VideoFrame]:
        failures, has_begun, last_dts, suspects = 0, False, None, 0
        while failures < _MOST_FAILURES:
            try:
                for packet in self._container.demux(self._stream):
                    # Joining two recordings also marks a packet as corrupt, but then no frame is missing.
                    suspects = _SUSPECT_PACKETS if packet.is_corrupt else suspects - 1
                    if suspects > 0 and last_dts is not None and packet.dts is not None:
                        skipped = float((packet.dts - last_dts) * (packet.time_base or 0))
                        if 1.5 / self.rate < skipped < _LONGEST_PAUSE:
                            damage.begin()
                    last_dts = packet.dts
                    for frame in packet.decode():
                        failures, has_begun = 0, True
                        yield frame
                    if not packet.size:  # the decoder has been drained
                        return
                return
            except av.FFmpegError:
                # A recorder's file may start between key frames, which is no damage.
                if has_begun or not (self._is_raw or self._may_restart):
                    damage.begin()
                failures += 1

    def _timed(
        self, frames: Iterator[av.VideoFrame], damage: Damage
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """From 0, and always rising, whatever the timestamps do."""
        time, origin, step, previous = -1 / self.rate, None, 1 / self.rate, None
        # AVI keeps the times of decoding alone, so reordered frames come with each other's.
        is_in_order = self._container.format.name != "avi" or not self._stream.codec_context.has_b_frames
        tick = self._stream.time_base
        for frame in frames:
            ticks = None if self._is_raw else frame.pts if is_in_order else frame.dts
            stamp = None if ticks is None or not tick else ticks * tick.numerator / tick.denominator
            if stamp is None or stamp == previous:
                time += step
            elif origin is not None and 0 < stamp - origin - time < self._longest_step:
                time = stamp - origin
            elif origin is not None and damage.is_open and not frame.key_frame and stamp - origin <= time:
                continue  # the decoder had held it back since before the damage
            elif origin is not None and -1 < stamp - origin - time <= 0:
                time += step / 2  # a jitter, which later frames catch up with
            else:
                time += step
                origin = stamp - time  # the start, or a clock that was set
            previous = stamp
            yield time, frame

    def _declared_duration(self) -> float | None:
        """Of the picture alone, since sound may run on after it."""
        stream = self._stream
        if self._container.format.name == "avi" and stream.frames and stream.time_base:
            return float(stream.frames * stream.time_base)  # FFmpeg shortens `duration` to fit a cut file
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        if "DURATION" in stream.metadata:  # Matroska states where each stream ends
            hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
            start = float((stream.start_time or 0) * (stream.time_base or 0))
            return hours * 3600 + minutes * 60 + seconds - start
        return None

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self.name}: {cause}")
