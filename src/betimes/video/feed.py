"""Keep up with a live source. A thread drains it, so that a slow reader skips frames and never lags."""

import threading
import time
from collections import deque
from typing import NamedTuple

from betimes.core.errors import InputError
from betimes.core.types import Frame
from betimes.video.sources import Packet, Picture, Source

_FRESH_SECONDS = 0.1  # an older frame gives way to a newer one
_BEHIND_SECONDS = 0.4  # then decoding jumps to the newest key frame
_STALE_SECONDS = 0.7
_BACKLOG_SECONDS, _BACKLOG_PACKETS = 2.0, 900
_PAUSE_SECONDS = 1.0  # between frames, beyond which the camera's timestamps are not trusted to show it
_LONGEST_STEP = 10.0
_UNDECODABLE_SECONDS = 20.0
_FIRST_RETRY, _LAST_RETRY = 0.5, 5.0


class Arrival(NamedTuple):
    frame: Frame
    at: float  # `time.monotonic()`


class _Queued(NamedTuple):
    packet: Packet
    at: float
    connection: int


class Feed:
    """Frames' times run on from the first, through every reconnection."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.problem: str | None = None
        self.connections = self.skipped = 0
        self._backlog: deque[_Queued] = deque(maxlen=_BACKLOG_PACKETS)
        self._changed, self._stopped = threading.Condition(), threading.Event()
        self._is_drained = False
        self._time = 0.0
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

    def next(self, timeout: float) -> Arrival | None:
        deadline = time.monotonic() + timeout
        while queued := self._take(deadline):
            timed = [(self._time_of(picture, queued), picture) for picture in queued.packet.decode()]
            age = time.monotonic() - queued.at
            if timed and age < (_FRESH_SECONDS if self._backlog else _STALE_SECONDS):
                self.skipped += len(timed) - 1
                return Arrival(Frame(timed[-1][0], timed[-1][1].pixels), queued.at)
            self.skipped += len(timed)
        return None

    def _take(self, deadline: float) -> _Queued | None:
        with self._changed:
            left = deadline - time.monotonic()
            self._changed.wait_for(lambda: self._backlog or self._is_drained, left)
            if left <= 0 or not self._backlog:
                return None
            if time.monotonic() - self._backlog[0].at > _BEHIND_SECONDS:
                self._jump_to_last_key()
            return self._backlog.popleft()

    def _jump_to_last_key(self) -> None:
        last = max((at for at, queued in enumerate(self._backlog) if queued.packet.is_key), default=0)
        self.skipped += last
        for _ in range(last):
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
            self._time += max(waited, 1.1 * _PAUSE_SECONDS)
        elif 0 < stated < _LONGEST_STEP:
            self._time += max(stated, waited) if waited > _PAUSE_SECONDS else stated
        else:
            self._time += max(waited, 1e-3)
        return self._time

    def _drain(self) -> None:
        retry = _FIRST_RETRY
        while not self._stopped.is_set():
            began = time.monotonic()
            try:
                self._read_one_connection()
            except Exception as error:  # whatever one camera sends, it must be tried again
                self.problem = str(error) if isinstance(error, InputError) else type(error).__name__
            if self.source.has_end:
                with self._changed:
                    self._is_drained = not self._stopped.is_set()
                    self._changed.notify()
                return
            retry = _FIRST_RETRY if self._arrived_at > began else min(2 * retry, _LAST_RETRY)
            self._stopped.wait(retry)

    def _read_one_connection(self) -> None:
        began = time.monotonic()
        for number, packet in enumerate(self.source.packets()):
            now = time.monotonic()
            if not number:
                self.problem, self.connections = None, self.connections + 1
            if self._stopped.is_set():
                return
            if not self.source.has_end and now - max(began, self._arrived_at) > _UNDECODABLE_SECONDS:
                raise InputError("its video cannot be decoded")
            with self._changed:
                self._backlog.append(_Queued(packet, now, self.connections))
                if packet.is_key and now - self._backlog[0].at > _BACKLOG_SECONDS:
                    self._jump_to_last_key()
                self._changed.notify()
