"""Read a video file as upright, timestamped frames."""

from collections.abc import Collection, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np

from betimes.types import Frame, Image, InputError

VIDEO_SUFFIXES = frozenset(
    (
        ".3gp .asf .avi .dav .flv .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .mts "
        ".ogv .ts .webm .wmv"
    ).split()
)
PICTURE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
ANNOTATED_SUFFIX = ".annotated.mp4"  # our own output, which a folder's next scan must not take for footage
# FFmpeg offers text and still pictures as "video" through these.
_NOT_VIDEO_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf", "image2", "png_pipe", "bmp_pipe"})
_ASSUMED_RATE = 25
_END_SLACK_SECONDS = 1.0


def find_videos(path: str, suffixes: Collection[str] = VIDEO_SUFFIXES) -> list[str]:
    """The path itself, or the videos anywhere below it if it is a folder."""
    folder = Path(path)
    if not folder.is_dir():
        return [path]
    found = sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in suffixes and not file.is_dir()
        if not file.name.startswith(".") and not file.name.endswith(ANNOTATED_SUFFIX)
    )
    if not found:
        raise InputError(f"{path}: no video files in this folder")
    return [str(file) for file in found]


def read_picture(path: Path) -> Image | None:
    """None if its name is not that of a picture."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        return None
    content = np.fromfile(path, np.uint8) if path.is_file() else np.empty(0, np.uint8)
    if not content.size or (picture := cv2.imdecode(content, cv2.IMREAD_COLOR)) is None:
        raise InputError(f"{path}: missing, damaged or not a picture")
    return picture


def upright(frame: av.VideoFrame, pixel_shape: Fraction | None) -> Image:
    image = frame.to_ndarray(
        format="bgr24", width=round(frame.width * (pixel_shape or 1)), height=frame.height
    )
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))


class VideoFile:
    """An open video. Iterating raises `InputError` after the last good frame of a damaged one."""

    def __init__(self, path: str | Path) -> None:
        self.name = str(path)
        file = Path(path)
        if not file.is_file():
            raise self._error("no such file")
        if file.stat().st_size == 0:
            raise self._error("the file is empty")
        try:
            # A playlist could otherwise make FFmpeg fetch the addresses that it lists.
            self._container = av.open(
                str(file.resolve()), options={"protocol_whitelist": "file"}, metadata_errors="replace"
            )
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
        self._stream = moving[0]
        self.rate = float(self._stream.guessed_rate or _ASSUMED_RATE)
        self._frame_seconds = 1 / self.rate
        self.duration = self._declared_duration()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def __iter__(self) -> Iterator[Frame]:
        time, shown_for, origin = None, self._frame_seconds, 0.0
        try:
            for frame in self._container.decode(self._stream):
                expected = 0.0 if time is None else time + self._frame_seconds
                if frame.time is None:
                    time = expected
                else:
                    if time is None or frame.time - origin <= time:
                        origin = frame.time - expected  # the start, or a clock that was set back
                    time = frame.time - origin
                if frame.duration and frame.time_base:
                    shown_for = float(frame.duration * frame.time_base)
                yield Frame(time, upright(frame, self._stream.sample_aspect_ratio))
        except av.FFmpegError:
            raise self._error(f"truncated or damaged after {time or 0:.1f} s") from None
        if time is None:
            raise self._error("truncated: it holds no frame")
        if self.duration and time + shown_for < self.duration - min(_END_SLACK_SECONDS, self.duration / 4):
            raise self._error(f"truncated: ends at {time:.1f} s of {self.duration:.1f} s")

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
