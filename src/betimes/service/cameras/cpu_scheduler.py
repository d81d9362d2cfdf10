"""Share the cores among cameras. When there are too few, whoever may be falling comes first."""

import heapq
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count

from betimes.core.cpu import cores

_HEAD_START = 2.0  # seconds by which a calm camera may fall behind one where someone may be falling
_LATE_SECONDS, _HURRY_SECONDS = 0.4, 3.0


class CpuScheduler:
    """The scheduler lets as many cameras analyse at once as there are cores."""

    def __init__(self, cores: int) -> None:
        self._free, self._lock = cores, threading.Lock()
        self._waiting: list[tuple[float, int, threading.Event]] = []
        self._numbers = count()
        self._late_at = -math.inf

    @property
    def is_overloaded(self) -> bool:
        return time.monotonic() - self._late_at < _HURRY_SECONDS

    def note_age(self, seconds: float) -> None:
        """Of a frame, as its analysis begins."""
        if seconds > _LATE_SECONDS:
            self._late_at = time.monotonic()

    @contextmanager
    def take(self, is_urgent: bool, arrived_at: float) -> Iterator[None]:
        """Wait for a core. The oldest frame has the next one."""
        called = None
        with self._lock:
            if self._free:
                self._free -= 1
            else:
                due, called = arrived_at - (_HEAD_START if is_urgent else 0.0), threading.Event()
                heapq.heappush(self._waiting, (due, next(self._numbers), called))
        if called:
            called.wait()
        try:
            yield
        finally:
            with self._lock:
                if self._waiting:
                    heapq.heappop(self._waiting)[2].set()
                else:
                    self._free += 1


@cache
def shared_cpu() -> CpuScheduler:
    """Return the scheduler of this process, which also serves the cameras that a reload adds."""
    return CpuScheduler(cores())
