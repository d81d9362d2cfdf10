"""Where live pictures come from: a stream, a webcam, or a file played at its own pace."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import av

from betimes.errors import BetimesError, InputError
from betimes.files import typed_path
from betimes.site.address import Address, expanded, is_address
from betimes.types import Image, Pixels
from betimes.video.decoded import Decoded
from betimes.video.reader import ANY_TAGS, RAW_FORMATS, VideoFile

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
_OPEN_SECONDS, _STALL_SECONDS = 10.0, 5.0
_STREAM_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "analyzeduration": "100000",  # the default takes seconds
    "fpsprobesize": "0",
    "protocol_whitelist": "http,https,tcp,tls,rtp,crypto",  # a playlist must not name local files
}
_WEBCAM = re.compile(r"(\d+)|/dev/(?:video\d+|v4l/.+)|webcam:(.+)")


class Picture(NamedTuple):
    stamp: float | None  # seconds, on the camera's own clock
    pixels: Image | Pixels


class Packet(NamedTuple):
    is_key: bool  # it can be decoded without those before it
    decode: Callable[[], list[Picture]]


class Source(Protocol):
    has_end: bool

    def packets(self) -> Iterator[Packet]:
        """One connection. It raises `InputError`, with a cause that is fit to show."""

    def resume_at(self, seconds: float) -> None:
        """After a restart, a file goes on from where it had got to."""


def open_source(text: str, folder: Path, username: str = "", password: str = "") -> Source:
    source = expanded(text).strip()
    if is_address(source):
        address = Address.parse(source, STREAM_SCHEMES, username, password)
        return _Stream(str(address), [address.url(each) for each in address.passwords], None)
    if webcam := _WEBCAM.fullmatch(source):
        return _webcam(webcam[1] or webcam[2] or source)
    if not source or not typed_path(folder, source).is_file():
        what = "its source" if "@" in source or "=" in source or not source else source
        raise BetimesError(f"{what} is not a video file, a webcam, or an address such as rtsp://host/path")
    return _Playback(typed_path(folder, source))


def _webcam(device: str) -> Source:
    if sys.platform == "linux":
        path = f"/dev/video{device}" if device.isdigit() else device
        return _Stream(path, [path], "v4l2")
    if sys.platform == "darwin":
        return _Stream(f"webcam {device}", [device], "avfoundation", {"framerate": "30"})
    return _Stream(f"webcam {device}", [f"video={device}"], "dshow")


class _Stream:
    has_end = False

    def __init__(
        self, shown: str, urls: list[str], device: str | None, options: dict[str, str] | None = None
    ) -> None:
        self._shown, self._urls, self._device = shown, urls, device
        self._options = options or {} if device else _STREAM_OPTIONS

    def __str__(self) -> str:
        return self._shown

    def resume_at(self, seconds: float) -> None:
        """A camera has only the present."""

    def packets(self) -> Iterator[Packet]:
        try:
            with av.open(
                self._urls[0],
                "r",
                format=self._device,
                options=self._options,
                timeout=(_OPEN_SECONDS, _STALL_SECONDS),
                **ANY_TAGS,
            ) as container:
                yield from _demux(container)
        except av.FFmpegError as error:  # its text holds the password
            cause = str(error.strerror)
            if isinstance(error, av.error.HTTPUnauthorizedError):
                self._urls.append(self._urls.pop(0))
                cause = "it refuses the user name or password"
            raise InputError(
                "it does not answer" if isinstance(error, av.error.ExitError) else cause
            ) from None
        raise InputError("the stream ended")


def _demux(container: av.container.InputContainer) -> Iterator[Packet]:
    if not container.streams.video or not container.streams.video[0].codec_context:
        raise InputError("it sends no video that can be decoded")
    stream = container.streams.video[0]
    decoder, pixel_shape = stream.codec_context, stream.sample_aspect_ratio
    decoder.thread_count = 1  # more would each hold back a frame
    is_timed = container.format.name not in RAW_FORMATS
    comes_in_bulk = container.format.name == "hls" or (container.format.name != "rtsp" and container.duration)

    def decode(packet: av.Packet) -> list[Picture]:
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            return []
        return [Picture(f.time if is_timed else None, Decoded(f, pixel_shape)) for f in frames]

    pace, has_key, video_at = _Pace(), False, time.monotonic()
    for packet in container.demux():
        if packet.stream_index == stream.index and packet.size:
            if comes_in_bulk and packet.dts is not None and packet.time_base:
                pace.wait_for(float(packet.dts * packet.time_base))
            video_at, has_key = time.monotonic(), has_key or packet.is_keyframe
            if has_key:
                yield Packet(packet.is_keyframe, partial(decode, packet))
        elif time.monotonic() - video_at > _STALL_SECONDS:
            raise InputError("it sends sound, but no video")


class _Playback:
    has_end = True

    def __init__(self, file: Path) -> None:
        with VideoFile(file):
            self._file, self._start = file.absolute(), 0.0
        self._shown = str(file)

    def __str__(self) -> str:
        return self._shown

    def resume_at(self, seconds: float) -> None:
        self._start = seconds

    def packets(self) -> Iterator[Packet]:
        pace = _Pace(longest_wait=float("inf"))
        with VideoFile(self._file) as video:
            for frame in (each for each in video if each.time >= self._start):
                pace.wait_for(frame.time)
                yield Packet(True, [Picture(frame.time, frame.pixels)].copy)


class _Pace:
    def __init__(self, longest_wait: float = _STALL_SECONDS) -> None:
        self._origin: float | None = None
        self._longest_wait = longest_wait

    def wait_for(self, stamp: float) -> None:
        now = time.monotonic()
        if self._origin is None or abs(self._origin + stamp - now) > self._longest_wait:
            self._origin = now - stamp
        time.sleep(max(self._origin + stamp - now, 0))
