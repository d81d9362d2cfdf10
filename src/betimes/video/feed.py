"""A thread drains a live source, and keeps its packets for a reader that is late, up to a limit."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betimes.core.errors import InputError
from betimes.core.types import Frame
from betimes.video.clock import ClockRate
from betimes.video.http import LoginRefused
from betimes.video.sources import Packet, Picture, Source


@dataclass(frozen=True)
class FeedConfig:
    """These numbers say how a feed keeps up, and when it gives a connection up."""

    fresh_seconds: float = 0.1  # frames that are older are thinned
    # Seconds between the frames that a reader is given when it is so many seconds late. A fall still shows
    # in five a second, but not across a hole, so a late reader stays late and gets them evenly.
    # Fewer would save next to nothing, since the networks would run as often.
    lateness: tuple[float, ...] = (0.8, 2.0, 4.0)
    steps: tuple[float, ...] = (0.06, 0.13, 0.19)
    urgent_share: float = 0.6  # of that step, while someone may be falling
    behind_seconds: float = 11.0  # then decoding jumps to a later key frame
    kept_share: float = 0.75  # of that backlog: in a short hole, the tracks and the room are not forgotten
    whole_seconds: float = 1.0  # beyond this backlog, large frames that stand alone are thinned as they come
    whole_step: float = 0.1  # seconds between those that are then kept
    backlog_packets: int = 900  # at most, which bounds the memory
    pause_seconds: float = 1.0  # between frames, beyond which timestamps are not trusted to show it
    longest_step: float = 10.0  # seconds: a longer one between timestamps is a clock being set
    undecodable_seconds: float = 20.0  # of packets that give no picture
    first_retry: float = 0.5  # seconds before the first reconnection
    last_retry: float = 5.0  # seconds between later ones
    # Seconds after each refused login. Cameras lock out an address that tries five in a few minutes.
    login_retries: tuple[float, ...] = (2, 120, 600, 1800)
    key_seconds: float = 4.0  # without a key frame, after which the user is told why they wait


_CONFIG = FeedConfig()
_NO_KEY = (
    'waiting for a key frame; turn off the camera\'s "smart" codec, such as H.264+, so that they come often'
)


class Arrival(NamedTuple):
    """An arrival is a frame, and when it came."""

    frame: Frame
    at: float  # `time.monotonic()`


class _Queued(NamedTuple):
    packet: Packet
    at: float
    connection: int


class Feed:
    """A feed reconnects by itself, and its frames' times run on through every reconnection."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.problem: str | None = None
        self.connections = self.skipped = self.failures = 0
        self._backlog: deque[_Queued] = deque()
        self._changed, self._stopped = threading.Condition(), threading.Event()
        self._is_drained = False
        self._time, self._clock, self._given_at = 0.0, ClockRate(), -math.inf
        self._stamp: float | None = None  # of the last picture decoded
        self._arrived_at, self._came_by = 0.0, 0

    def start(self) -> None:
        threading.Thread(target=self._drain, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    @property
    def has_ended(self) -> bool:
        return self._is_drained and not self._backlog

    def time_now(self) -> float:
        """The time that a frame would have if it came after a pause."""
        return self._time + time.monotonic() - self._arrived_at

    def next(self, timeout: float, is_urgent: bool = False) -> Arrival | None:
        deadline = time.monotonic() + timeout
        while queued := self._take(deadline):
            timed = [(self._time_of(picture, queued), picture) for picture in queued.packet.decode()]
            if timed and self._is_due(time.monotonic() - queued.at, is_urgent):
                self.skipped, self._given_at = self.skipped + len(timed) - 1, self._time
                return Arrival(Frame(timed[-1][0], timed[-1][1].pixels), queued.at)
            self.skipped += len(timed)
        return None

    def _is_due(self, age: float, is_urgent: bool) -> bool:
        if age < _CONFIG.fresh_seconds or not self._backlog:
            return True
        step = float(np.interp(age, _CONFIG.lateness, _CONFIG.steps))
        return self._time - self._given_at >= step * (_CONFIG.urgent_share if is_urgent else 1)

    def _take(self, deadline: float) -> _Queued | None:
        with self._changed:
            left = deadline - time.monotonic()
            self._changed.wait_for(lambda: self._backlog or self._is_drained, left)
            if left <= 0 or not self._backlog:
                return None
            if time.monotonic() - self._backlog[0].at > _CONFIG.behind_seconds:
                self._jump()
            return self._backlog.popleft()

    def _jump(self) -> None:
        """Go on from the first key frame that is recent enough, or else from the newest."""
        keys = [at for at, queued in enumerate(self._backlog) if at and queued.packet.is_key]
        oldest = time.monotonic() - _CONFIG.kept_share * _CONFIG.behind_seconds
        dropped = next((at for at in keys if self._backlog[at].at > oldest), max(keys, default=0))
        self.skipped += dropped
        for _ in range(dropped):
            self._backlog.popleft()

    def _time_of(self, picture: Picture, queued: _Queued) -> float:
        stamp, waited, connection = self._stamp, queued.at - self._arrived_at, self._came_by
        self._stamp, self._arrived_at, self._came_by = picture.stamp, queued.at, queued.connection
        stated = picture.stamp - stamp if picture.stamp is not None and stamp is not None else 0.0
        if self.source.has_end:
            self._time = picture.stamp or 0.0
        elif not connection:
            self._time = 0.0
        elif connection != queued.connection:
            self._time += max(waited, 1.1 * _CONFIG.pause_seconds)
        elif 0 < stated < _CONFIG.longest_step:
            self._clock.note(stated, waited)
            stated *= self._clock.scale
            self._time += max(stated, waited) if waited > _CONFIG.pause_seconds else stated
        else:
            self._time += max(waited, 1e-3)
        return self._time

    def _drain(self) -> None:
        retry, refusals = _CONFIG.first_retry, 0
        while not self._stopped.is_set():
            began = time.monotonic()
            try:
                self._read_one_connection()
            except Exception as error:  # whatever one camera sends, it must be tried again
                self.failures += 1
                refusals = refusals + 1 if isinstance(error, LoginRefused) else 0
                self.problem = str(error) if isinstance(error, InputError) else type(error).__name__
            if self.source.has_end:
                with self._changed:
                    self._is_drained = not self._stopped.is_set()
                    self._changed.notify()
                return
            retry = _CONFIG.first_retry if self._arrived_at > began else min(2 * retry, _CONFIG.last_retry)
            self._stopped.wait(_CONFIG.login_retries[:refusals][-1] if refusals else retry)

    def _read_one_connection(self) -> None:
        began, has_key = time.monotonic(), False
        for packet in self.source.packets():
            now = time.monotonic()
            if self._stopped.is_set():
                return
            if not has_key and not packet.is_key:
                if now - began > _CONFIG.key_seconds:
                    self.problem = _NO_KEY
                continue
            if not has_key:
                self.problem, self.connections, began, has_key = None, self.connections + 1, now, True
            if not self.source.has_end and now - max(began, self._arrived_at) > _CONFIG.undecodable_seconds:
                raise InputError("its video cannot be decoded")
            with self._changed:
                self._keep(_Queued(packet, now, self.connections))
                self._changed.notify()

    def _keep(self, queued: _Queued) -> None:
        backlog, is_key = self._backlog, queued.packet.is_key
        if is_key and len(backlog) > 2 and queued.at - backlog[0].at > _CONFIG.whole_seconds:
            before, last = backlog[-2], backlog[-1]
            if last.packet.is_key and last.at - before.at < _CONFIG.whole_step:
                backlog.pop()
                self.skipped += 1
        backlog.append(queued)
        is_full = len(backlog) > _CONFIG.backlog_packets
        if is_full or (is_key and queued.at - backlog[0].at > _CONFIG.behind_seconds):
            self._jump()
        if len(backlog) > _CONFIG.backlog_packets:
            backlog.popleft()


def first_frame(source: Source, seconds: float = 14.0) -> Frame:
    """Connect once, and return a frame, or raise why there is none."""
    feed, deadline = Feed(source), time.monotonic() + seconds
    feed.start()
    try:
        while not (arrival := feed.next(0.25)):
            # A second try may bring the other reading of a password, or another way to log in.
            if (feed.problem and feed.failures > 1) or time.monotonic() > deadline:
                raise InputError(f"its stream does not open: {feed.problem or 'it sends no picture'}")
        return arrival.frame
    finally:
        feed.stop()
