"""`ClockWatch` notices when the machine's clock is set, so that no wait or age depends on it."""

import time

from betimes.service.storage.store import Store

_NOTE, _NOTE_EVERY = "clock", 600.0
_LEAST_JUMP = 5.0  # seconds; anything less is a correction
_LONGEST_STOP = 90 * 86_400.0  # a start later than this after the last stop is taken for a wrong clock


class ClockWatch:
    """The watch compares the clock with one that cannot be set, and with its reading before a restart."""

    def __init__(self, store: Store) -> None:
        self._store, self._noted_at = store, -float("inf")
        self._offset = time.time() - time.monotonic()
        stopped_for = time.time() - float(store.note(_NOTE) or time.time())
        if not 0 <= stopped_for <= _LONGEST_STOP:
            self._offset -= stopped_for

    def jump(self) -> float:
        """Return the seconds by which the clock has been set since the last call, or 0."""
        now, steady = time.time(), time.monotonic()
        jump, self._offset = now - steady - self._offset, now - steady
        jump = jump if abs(jump) > _LEAST_JUMP else 0.0
        if jump or steady - self._noted_at > _NOTE_EVERY:
            self._noted_at = steady
            self._store.set_note(_NOTE, str(now))
        return jump
