"""Live pictures come from a stream, a webcam, or a file played at its own pace."""

import re
import ssl
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

import av
import cv2
import numpy as np

from betimes.config.address import Address, expanded, is_address
from betimes.config.trust import Trust, tls_failure
from betimes.core.errors import BetimesError, InputError
from betimes.core.files import typed_path
from betimes.core.types import Image, Pixels
from betimes.video.decoded import Decoded
from betimes.video.http import LoginRefused, open_http, snapshots
from betimes.video.login import offers_only_sha256
from betimes.video.reader import ANY_TAGS, RAW_FORMATS, VideoFile, file_and_track

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
_TIMEOUT = _OPEN_SECONDS, _STALL_SECONDS = 10.0, 5.0
_STREAM_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    "analyzeduration": "100000",  # the default takes seconds
    "fpsprobesize": "0",
    "protocol_whitelist": "http,https,tcp,tls,rtp,crypto",  # a playlist must not name local files
}
_WEBCAM = re.compile(r"(\d+)|/dev/(?:video\d+|v4l/.+)|webcam:(.+)")


class Picture(NamedTuple):
    """A picture is one decoded frame, with the camera's timestamp."""

    stamp: float | None  # seconds, on the camera's own clock
    pixels: Image | Pixels


class Packet(NamedTuple):
    """A packet is a piece of a stream that has not been decoded yet."""

    is_key: bool  # it can be decoded without those before it
    decode: Callable[[], list[Picture]]


class Source(Protocol):
    """A source gives the packets of one connection at a time."""

    has_end: bool

    def packets(self) -> Iterator[Packet]:
        """One connection. It raises `InputError`, with a cause that is fit to show."""

    def resume_at(self, seconds: float) -> None:
        """After a restart, a file goes on from where it had got to."""


def is_live(text: str) -> bool:
    """Say whether a source is a camera, and not a file."""
    return is_address(text) or bool(_WEBCAM.fullmatch(text.strip()))


def open_source(
    text: str, folder: Path, username: str = "", password: str = "", trust: Trust | None = None
) -> Source:
    source = expanded(text).strip()
    if is_address(source):
        address = Address.parse(source, STREAM_SCHEMES, username, password)
        return _Stream(address, trust or Trust())
    if webcam := _WEBCAM.fullmatch(source):
        return _webcam(webcam[1] or webcam[2] or source)
    if not source or not file_and_track(typed_path(folder, source))[0].is_file():
        what = "its source" if "@" in source or "=" in source or not source else source
        raise BetimesError(f"{what} is not a video file, a webcam, or an address such as rtsp://host/path")
    return _Playback(typed_path(folder, source))


def _webcam(device: str) -> Source:
    if sys.platform == "linux":
        path = f"/dev/video{device}" if device.isdigit() else device
        return _Webcam(path, path, "v4l2", {})
    if sys.platform == "darwin":
        return _Webcam(f"webcam {device}", device, "avfoundation", {"framerate": "30"})
    return _Webcam(f"webcam {device}", f"video={device}", "dshow", {})


class _Ended(InputError):
    """The camera closed its connection in good order."""


class _Live:
    has_end = False

    def resume_at(self, seconds: float) -> None:
        """A camera has only the present."""

    def packets(self) -> Iterator[Packet]:
        try:
            with self._open() as container:
                yield from _demux(container)
        except av.error.HTTPUnauthorizedError:
            raise LoginRefused from None
        except av.error.ExitError:
            raise InputError("it does not answer") from None
        except av.FFmpegError as error:  # its text holds the password
            raise InputError(str(error.strerror)) from None
        raise _Ended("the stream ended")

    def _open(self) -> AbstractContextManager[av.container.InputContainer]:
        raise NotImplementedError


class _Webcam(_Live):
    def __init__(self, shown: str, device: str, driver: str, options: dict[str, str]) -> None:
        self._shown, self._device, self._driver, self._options = shown, device, driver, options

    def __str__(self) -> str:
        return self._shown

    def _open(self) -> av.container.InputContainer:
        return av.open(self._device, "r", self._driver, options=self._options, timeout=_TIMEOUT, **ANY_TAGS)


class _Stream(_Live):
    def __init__(self, address: Address, trust: Trust) -> None:
        self._address, self._trust, self._passwords = address, trust, list(address.passwords)
        self._gives_stills, self._needs_own_client = False, address.scheme == "https"

    def __str__(self) -> str:
        return str(self._address)

    def packets(self) -> Iterator[Packet]:
        try:
            yield from self._polled() if self._gives_stills else self._streamed()
        except LoginRefused:
            if not self._needs_own_client and offers_only_sha256(self._address, _OPEN_SECONDS):
                if self._address.scheme == "rtsp":
                    raise LoginRefused(
                        "it offers only SHA-256 digests, which cannot be answered over RTSP; "
                        "in the camera's settings, allow MD5 digests too"
                    ) from None
                self._needs_own_client = True
                raise InputError("it asks for a SHA-256 digest") from None
            self._passwords.append(self._passwords.pop(0))
            raise LoginRefused("it refuses the user name or password") from None

    def _streamed(self) -> Iterator[Packet]:
        count = 0
        try:
            for packet in super().packets():
                count += 1
                yield packet
        except _Ended:
            if count != 1 or not self._address.scheme.startswith("http"):
                raise
        yield from self._polled()

    def _polled(self) -> Iterator[Packet]:
        """A camera that gives one picture for each request is asked again and again."""
        self._gives_stills = False  # until it is seen to, since it may be a stream that broke off
        for content in snapshots(self._address, self._passwords[0], self._trust, _TIMEOUT):
            if not content.startswith((b"\xff\xd8", b"\x89PNG")):
                raise InputError("it sends neither a stream nor a picture")
            self._gives_stills = True
            yield Packet(True, partial(_still, content))

    def _open(self) -> AbstractContextManager[av.container.InputContainer]:
        address, trust, password = self._address, self._trust, self._passwords[0]
        if self._needs_own_client:
            return open_http(address, password, trust, _STREAM_OPTIONS, _TIMEOUT)
        # A plain address needs these too, since it may redirect.
        options = _STREAM_OPTIONS | {"tls_verify": str(int(trust.verify)), "ca_file": trust.bundle}
        if address.scheme == "rtsps" and trust.verify and (name := self._listed_name()):
            options["verifyhost"] = name
        return av.open(address.url(password), "r", options=options, timeout=_TIMEOUT, **ANY_TAGS)

    def _listed_name(self) -> str | None:
        """FFmpeg checks the certificate again, but gives "Input/output error" for every cause."""
        try:
            name = self._trust.listed_name(self._address.hostname, self._address.port or 322, _OPEN_SECONDS)
        except ssl.SSLError as error:
            raise InputError(tls_failure(error)) from None
        except OSError as error:
            raise InputError(error.strerror or "it does not answer") from None
        if name in ("", "*"):  # GnuTLS matches these with nothing
            raise InputError(
                "its certificate names no host, so RTSPS cannot check it against ca_file; "
                "give it one with a name, or set verify = false"
            )
        return name


def _still(content: bytes) -> list[Picture]:
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
    return [] if image is None else [Picture(None, image)]


def _waiting_for(container: av.container.InputContainer) -> Iterator[av.Packet]:
    """A webcam answers EAGAIN while it has no new frame, which is no lost connection."""
    read_at = time.monotonic()
    while True:
        try:
            for packet in container.demux():
                read_at = time.monotonic()
                yield packet
            return
        except av.error.BlockingIOError:
            if time.monotonic() - read_at > _STALL_SECONDS:
                raise InputError("it does not answer") from None
            time.sleep(0.005)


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

    pace, video_at = _Pace(), time.monotonic()
    for packet in _waiting_for(container):
        if packet.stream_index == stream.index and packet.size:
            if comes_in_bulk and packet.dts is not None and packet.time_base:
                pace.wait_for(float(packet.dts * packet.time_base))
            video_at = time.monotonic()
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
